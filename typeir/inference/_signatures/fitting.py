"""Whether an argument may fit a type that it is not below: as a literal, or by being abstract.

A literal gives way to the type that is asked for. An abstract type holds a generic, an unknown size
or rank, or a sequence of any length, and fits if one of the concrete types that it stands for does.
A function's parameters are taken as they are declared, so a generic among them is no unknown.
"""

import math
from collections.abc import Iterator
from typing import Any

from typeir._sizes.bounds import ANY_SIZES
from typeir._sizes.dims import Dim, to_polynomial
from typeir._sizes.shapes import never_equal
from typeir._types.base import Role, Type, leaves
from typeir._types.meta_types import Literal, Optional
from typeir._types.number_table import WEAK_TYPES
from typeir._types.numbers import Bool, Complex, Float, Int, Number, UInt, real_part
from typeir._types.objects import Function
from typeir._types.rewriting import Rewriter
from typeir._types.tensors import Tensor
from typeir.inference._facets import BOTTOM, NONE, TOP, Facet, Repeated, facets, is_generic, lineage
from typeir.inference._lattice import BoundedOrder, is_subtype, is_variable, present
from typeir.inference._parts import are_sizes, stretched
from typeir.promotion._operands import category

_KINDS = Bool | Int | UInt | Float | Complex
_WEAK_UNDER: dict[Type, Type] = {type(t)(): t for t in WEAK_TYPES}


def literals_below(t: Type) -> list[Type]:
    """Return the types of the literals that `t` stands for."""
    if isinstance(t, Optional):
        t = t.element._supertype() or t
    return [weak for weak in WEAK_TYPES if is_subtype(weak, t)]


def adopt(literal: Type, wanted: Type) -> Type | None:
    """Return what a literal becomes where a number is wanted, or None if that would drop a part."""
    wanted = present(wanted)
    number = wanted._operand() if isinstance(wanted, Number) else None
    if not (isinstance(literal, Number) and literal.weak and isinstance(number, _KINDS)):
        return None
    return _WEAK_UNDER.get(wanted, wanted) if category(literal) <= category(number) else None


def holds(t: Type, literal: Literal) -> bool:
    """Whether a constant may be within the range of `t`. Only a number of known width has one."""
    operand: Any = present(t)._operand()
    number, value = real_part(operand), literal.value
    if not isinstance(number, Int | UInt | Float) or not number.bits or isinstance(value, str):
        return True
    if isinstance(value, Dim):
        low, high = ANY_SIZES.bounds(to_polynomial(value))
        return low <= number.max and high >= number.min
    if isinstance(number, Float) and isinstance(value, float) and not math.isfinite(value):
        return number.format.has_nan if math.isnan(value) else number.format.has_infinity
    return number.min <= value <= number.max


class ConstantForgetter(Rewriter):
    """Puts its supertype in the place of each `Literal`, as a variable takes it."""

    def replace(self, part: Type | Dim) -> object:
        if isinstance(part, Dim) or Role.CONTRAVARIANT in part._roles.values():
            return part
        return part._supertype() or super().replace(part)


class SizedOrder(BoundedOrder):
    """Whether one type is below another for some values of their `Dim`s."""

    def __init__(self) -> None:
        super().__init__()
        self.sizes: list[tuple[Dim | int, Dim | int]] = []
        """The pairs of sizes that were taken to be equal."""

    def _part_below(self, low: Any, high: Any, role: Role) -> bool:
        if not are_sizes(low, high) or low is None or high is None or low == high:
            return super()._part_below(low, high, role)
        self.sizes.append((low, high))
        return not never_equal(low, high)


class PossibleOrder(SizedOrder):
    """Whether any of the concrete types that one type stands for is below another."""

    def __init__(self) -> None:
        super().__init__()
        self._declared = SizedOrder()

    def fits(self, t: Type, wanted: Type) -> bool:
        """Whether `t` stands for a type that is below `wanted`, or for a literal that adopts it."""
        return self.below(t, wanted) or any(
            adopt(weak, wanted) for weak in literals_below(t._supertype() or t)
        )

    def _compare(self, lower: Type, upper: Type) -> bool:
        if lower is TOP or (is_generic(lower) and type(lower) in lineage(type(upper))):
            return True
        if is_variable(lower):  # The caller's own variable stands only for itself.
            return self._declared.below(lower, upper)
        if isinstance(lower, Optional):
            return self.below(NONE, upper) or self.below(lower.element, upper)
        if (parent := upper._supertype()) and _leaves_something_open(lower):
            return self.below(lower, parent)
        return super()._compare(lower, upper)

    def _facet_below(self, facet: Facet, low: Any, high: Any) -> bool:
        # Whatever their items, two sequences of any length share the empty one.
        if (low is None and facet.is_optional) or type(low) is type(high) is Repeated:
            return True
        if facet.role is Role.CONTRAVARIANT:
            return self._declared._facet_below(facet, low, high)
        return super()._facet_below(facet, stretched(low, high), high)

    def _part_below(self, low: Any, high: Any, role: Role) -> bool:
        return (low is None and role is Role.SHAPE) or super()._part_below(low, high, role)


def is_abstract(t: Type) -> bool:
    """Whether `t` stands for more than one concrete type, given the values of its `Dim`s."""
    return any(map(_leaves_something_open, _covariant_parts(t)))


def is_maximal(t: Type) -> bool:
    """Whether `t` gives way to no other concrete type. A literal does, and so does a `Ref`."""
    return not literals_below(t) and not any(
        part is BOTTOM
        or part._supertype() is not None
        or isinstance(part, Function)
        or any(facet.role is Role.OPEN for facet in facets(type(part)))
        or (isinstance(part, Tensor) and part.layout is not None)
        or any(map(facets, lineage(type(part))[1:]))
        for part in _covariant_parts(t)
    )


def _leaves_something_open(t: Type) -> bool:
    if t is TOP or isinstance(t, Optional):
        return True
    if is_generic(t) and (t._schema.fields or type(t).__subclasses__()):
        return True
    if isinstance(t, Tensor):  # Most tensors never get a layout, so that one does not count.
        return t.shape is None or None in t.shape
    return any(
        isinstance(value := facet.of(t), Repeated) or (value is None and facet.is_optional)
        for facet in facets(type(t))
    )


def _covariant_parts(t: Type) -> Iterator[Type]:
    """Yield `t` and each distinct type in it, but for the parameters of functions."""
    pending: list[object] = [t]
    seen = set()
    for part in pending:
        if isinstance(part, Type) and part not in seen:
            seen.add(part)
            yield part
            covariant = (f for f in facets(type(part)) if f.role is not Role.CONTRAVARIANT)
            pending += leaves([facet.of(part) for facet in covariant])
