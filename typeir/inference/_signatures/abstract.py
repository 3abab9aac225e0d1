"""An abstract type as the concrete types that it stands for.

A type is abstract if it holds a generic, an unknown size or rank, or a sequence of any length.
A function's parameters are taken as they are declared, so a generic among them is no unknown.
"""

from collections.abc import Iterator
from typing import Any

from typeir._sizes.dims import Dim
from typeir._sizes.shapes import never_equal
from typeir._types.base import Role, Type, leaves
from typeir._types.meta_types import Optional
from typeir._types.objects import Function
from typeir._types.tensors import Tensor
from typeir.inference._facets import (
    BOTTOM,
    NONE,
    TOP,
    Facet,
    Repeated,
    are_sizes,
    facets,
    is_generic,
    lineage,
)
from typeir.inference._order import BoundedOrder, is_variable
from typeir.inference._pairing import stretched
from typeir.inference._signatures.literals import adopt, literals_below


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


def may_fit(t: Type, wanted: Type, order: SizedOrder) -> bool:
    """Whether `t` stands for a type that is below `wanted`, or for a literal that adopts it."""
    if order.below(t, wanted):
        return True
    t = t._supertype() or t
    literals = literals_below(t) if isinstance(order, PossibleOrder) else [t]
    return any(adopt(literal, wanted) for literal in literals)


def is_abstract(t: Type) -> bool:
    """Whether `t` stands for more than one concrete type, given the values of its `Dim`s."""
    return any(map(_leaves_something_open, _covariant_parts(t)))


def has_concrete_supertype(t: Type) -> bool:
    """Whether a concrete type may be above `t`, as a plain tensor is above a `Ref`."""
    return any(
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
    pending, seen = [t], {t}
    for part in pending:
        yield part
        values = [f.of(part) for f in facets(type(part)) if f.role is not Role.CONTRAVARIANT]
        for leaf in leaves(values):
            child = leaf.element if isinstance(leaf, Repeated) else leaf
            if isinstance(child, Type) and child not in seen:
                seen.add(child)
                pending.append(child)
