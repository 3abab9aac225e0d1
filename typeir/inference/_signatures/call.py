"""One call of a signature: matching each argument with its parameter, and building the result."""

import contextlib
import functools
from typing import Any, Final

from typeir._sizes.dims import Dim, plain_name
from typeir._support.errors import InferenceError, TypeIRError
from typeir._support.places import Place, error_at
from typeir._support.writer import brief
from typeir._types.base import Type, from_fields, leaves, map_leaves
from typeir._types.meta_types import TypeVar
from typeir._types.numbers import Number
from typeir._types.objects import Function
from typeir._types.roles import Role
from typeir._types.tensors import Tensor
from typeir._types.user_keys import same_value
from typeir.inference._facets import BOTTOM, Facet, Repeated, are_sizes, facets, lineage
from typeir.inference._order import is_variable
from typeir.inference._pairing import paired
from typeir.inference._signatures.abstract import PossibleOrder, SizedOrder, is_abstract, may_fit
from typeir.inference._signatures.patterns import Batch, Patterns, ShapePattern
from typeir.inference._signatures.size_values import SizeValues
from typeir.inference._signatures.text import brief_pattern
from typeir.inference._signatures.type_values import PLACEHOLDERS, UNKNOWN, value_of
from typeir.inference._signatures.uses import Use
from typeir.inference._wording import shown
from typeir.promotion import RuleSet

# Matching a pair of types again changes only how often a type is promoted with itself. Stopping
# keeps heavily shared types quick.
_MAX_REPEATS: Final = 16


class Call:
    """What the arguments show of a signature's variables. What is not known fits anything."""

    __slots__ = ("_built", "_is_repeated", "_matched", "_patterns", "_sizes", "_uses")

    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._sizes = SizeValues()
        self._uses: dict[Type, list[Use]] = {}
        self._matched: dict[tuple[Type, Type, bool, bool], int] = {}
        self._is_repeated = False
        """Whether the match is inside a tuple or list of any length, which may be empty."""
        self._built: dict[tuple[Type, bool], Type] = {}

    def match(self, pattern: Type, t: Type, place: Place, flipped: bool = False) -> None:
        """Require `t` to fit `pattern`, or to be above it if `flipped`."""
        if type(pattern) is Tensor and not flipped and self._match_tensor(pattern, t, place):
            return
        if type(pattern) is TypeVar and pattern.name is not None:
            self._uses.setdefault(pattern, []).append(Use(t, place, self._is_repeated, flipped))
        else:
            self._match_fields(pattern, t, place, flipped)

    def result(self, pattern: Type, rules: RuleSet | None) -> Type:
        """Return `pattern` with the variables filled in."""
        self._sizes.settle(self._patterns.formulas)
        for variable, uses in self._uses.items():
            self._built[variable, True] = value_of(variable, uses, rules, self._sizes)
        try:
            return self._sizes.simplified(self._build(pattern))
        except TypeIRError as error:
            raise error_at((None, "the result", None), str(error)) from None

    def _match_tensor(self, pattern: Tensor, t: Type, place: Place) -> bool:
        """Match the usual cases quickly, and bare numbers. Return whether this was one."""
        shape = self._patterns.shapes.get(pattern)
        if shape is None or pattern.element is None or pattern.layout is not None:
            return False
        if isinstance(t, Tensor) and t.element is not None:
            self._match_element(pattern, t, place)
            self._sizes.match_shape(shape, t.shape, place, self._is_repeated)
        elif isinstance(t, Number) and shape.is_any_shape:
            self.match(pattern.element, t, place)
        else:
            return False
        return True

    def _match_element(self, pattern: Any, t: Any, place: Place) -> None:
        """Match the elements of two tensors, noting the rank, on which promotion may depend."""
        if not is_variable(pattern.element):
            self.match(pattern.element, t.element, (place, "element", None))
            return
        has_rank_0: bool | None = not t.shape
        if t.shape is None:
            has_rank_0 = _has_rank_0(self._patterns.shapes.get(pattern))
        use = Use(t.element, (place, "element", None), self._is_repeated, False, has_rank_0)
        self._uses.setdefault(pattern.element, []).append(use)

    def _match_fields(self, pattern: Type, t: Type, place: Place, flipped: bool) -> None:
        low, high = (pattern, t) if flipped else (t, pattern)
        if t in PLACEHOLDERS:
            self._match_nothing(pattern, t, place)
        elif not facets(type(pattern)) or type(high) not in lineage(type(low)):
            if not may_fit(low, high, SizedOrder() if flipped else PossibleOrder()):
                raise error_at(place, f"expected {brief_pattern(pattern)}, got {brief(t)}")
            self._match_nothing(pattern, UNKNOWN if is_variable(t) else None, place)
        else:
            key = pattern, t, flipped, self._is_repeated
            repeats = self._matched.get(key, 0)
            if pattern._depth > 1:
                self._matched[key] = repeats + 1
            for facet in facets(type(high)) if repeats < _MAX_REPEATS else ():
                self._match_facet(facet, pattern, t, place, flipped)

    def _match_facet(
        self, facet: Facet, pattern: Type, t: Type, place: Place, flipped: bool
    ) -> None:
        wanted, given = facet.of(pattern), facet.of(t)
        flipped ^= facet.role is Role.CONTRAVARIANT
        if facet.role is Role.SHAPE and wanted is not None:
            self._sizes.match_shape(self._patterns.shapes[pattern], given, place, self._is_repeated)
        elif facet.is_optional and (wanted is None or given is None):
            for leaf in leaves([wanted]):
                self._match_nothing(leaf, None, place)
        elif isinstance(pattern, Tensor) and facet.name == "element" and not flipped:
            self._match_element(pattern, t, place)
        elif isinstance(wanted, Repeated) and isinstance(given, Repeated) and not flipped:
            was_repeated, self._is_repeated = self._is_repeated, True
            with contextlib.suppress(InferenceError):  # Then it fits when it is empty.
                self.match(wanted.element, given.element, (place, "each item", None))
            self._is_repeated = was_repeated
        else:
            if isinstance(wanted, Repeated) and isinstance(given, tuple):
                wanted = (wanted.element,) * len(given)
            elif isinstance(given, Repeated) and isinstance(wanted, tuple):
                given = (given.element,) * len(wanted)
            for x, y, inner in paired(facet.name, wanted, given, place):
                if isinstance(x, Type) and isinstance(y, Type):
                    self.match(x, y, inner, flipped)
                elif are_sizes(x, y):
                    name = plain_name(x)
                    if not self._is_repeated:
                        self._sizes.match(x if name is None else name, y, inner)
                elif isinstance(x, tuple):
                    raise error_at(place, f"expected {brief_pattern(pattern)}, got {brief(t)}")
                elif not same_value(x, y):
                    raise error_at(inner, f"expected {shown(x)}, got {shown(y)}")

    def _match_nothing(self, part: object, placeholder: Type | None, place: Place) -> None:
        """Note that the variables in part of a pattern met a placeholder, or a generic's gap."""
        pattern = part.element if isinstance(part, Repeated) else part
        for variable in self._patterns.variables[pattern] if isinstance(pattern, Type) else ():
            if isinstance(variable, TypeVar):
                self._uses.setdefault(variable, []).append(Use(placeholder, place))
            elif isinstance(variable, Batch):
                self._sizes.forget(variable)

    def _build(self, part: Any, upper: bool = True) -> Any:
        """Fill in part of the result, to be above that of every concrete call, or else below."""
        if not isinstance(part, Type):
            return self._sizes.evaluate(part) if isinstance(part, Dim) else part
        if not self._patterns.variables[part]:
            return part
        if (built := self._built.get((part, upper))) is None:
            built = self._built[part, upper] = self._fill(part, upper)
        return built

    def _fill(self, pattern: Type, upper: bool) -> Type:
        if isinstance(pattern, TypeVar):
            # One that has no value was met nowhere, as in a tuple of no items.
            value = self._built.get((pattern, True), BOTTOM)
            return value if _is_exact(value, self._uses.get(pattern, [])) else BOTTOM
        axes = self._patterns.shapes.get(pattern)
        shape = None if axes is None else self._sizes.shape(axes)
        if not upper and axes and (shape is None or shape.count(None) > axes.axes.count(None)):
            return BOTTOM
        if type(pattern) is Tensor:
            return Tensor(self._build(pattern.element, upper), shape, pattern.layout)
        values = []
        for field in pattern._schema.fields:
            is_flipped = isinstance(pattern, Function) and field.name == "parameters"
            build = functools.partial(self._build, upper=upper != is_flipped)
            is_shape = axes and field.name == "shape"
            values.append(shape if is_shape else map_leaves(getattr(pattern, field.name), build))
        return from_fields(type(pattern), values)


def _has_rank_0(shape: ShapePattern | None) -> bool | None:
    """Whether a tensor that fits this shape has no dimensions, or None if it may or may not."""
    return None if shape is None or shape.is_any_shape else not shape.axes


def _is_exact(value: Type, uses: list[Use]) -> bool:
    """Whether no concrete call gives a variable a type below this value."""
    if all(use.is_ceiling and not use.is_repeated for use in uses):
        return True
    return not is_abstract(value) and not all(use.is_repeated for use in uses)
