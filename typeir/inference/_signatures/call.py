"""One call of a signature: matching each argument with its parameter."""

import contextlib
from typing import Any, Final

from typeir._sizes.dims import Dim, plain_name
from typeir._support.errors import InferenceError, Place, brief, error_at, in_words
from typeir._types.base import Role, Type, map_leaves
from typeir._types.meta_types import Literal, Optional, TypeVar
from typeir._types.notation import Content
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir._types.user_types import same_value
from typeir.inference._facets import (
    NONE,
    TOP,
    Facet,
    Repeated,
    are_sizes,
    facets,
    is_generic,
    lineage,
)
from typeir.inference._order import is_variable
from typeir.inference._pairing import paired, stretched
from typeir.inference._signatures.abstract import PossibleOrder, SizedOrder, may_fit
from typeir.inference._signatures.literals import holds, without_constants
from typeir.inference._signatures.patterns import (
    Batch,
    Node,
    Pattern,
    ShapePattern,
    type_of_pattern,
    value_fields,
    variables_of,
)
from typeir.inference._signatures.size_values import SizeValues
from typeir.inference._signatures.type_values import PLACEHOLDERS, UNKNOWN
from typeir.inference._signatures.uses import Use
from typeir.inference._signatures.writing import brief_pattern
from typeir.inference._wording import shown, shown_name
from typeir.kernel import Pointer

# Matching a pair of types again changes only how often a type is promoted with itself. Stopping
# keeps heavily shared types quick.
_MAX_REPEATS: Final = 16


class Call:
    """What the arguments show of a signature's variables. What is not known fits anything."""

    __slots__ = (
        "_is_fixed",
        "_is_repeated",
        "_matched",
        "integers",
        "scaled_axes",
        "sizes",
        "uses",
        "values",
    )

    def __init__(self, sizes: SizeValues) -> None:
        self.sizes = sizes
        self.uses: dict[Type, list[Use]] = {}
        self.values: dict[str, tuple[object, Place]] = {}
        """By name, each variable that met a value that is no type and no size."""
        self.integers: dict[str, tuple[Dim | int, Place]] = {}
        """By name, each variable that met an integer outside a shape, which may be negative."""
        self.scaled_axes: tuple[tuple[Any, ShapePattern | None, Tensor, Place], ...] = ()
        """Each variable that met an element with scales along an axis, and in which tensor."""
        self._matched: dict[tuple[Node, Type, bool, bool, bool], int] = {}
        self._is_repeated = False
        """Whether the match is in a part that may be absent, as an item of an empty list is."""
        self._is_fixed = False
        """Whether the match is in a field that rules never promote."""

    def match(self, pattern: Pattern, t: Type, place: Place, flipped: bool = False) -> None:
        """Require `t` to fit `pattern`, or to be above it if `flipped`."""
        if not isinstance(pattern, Node):
            if is_variable(pattern):
                self._use(pattern, t, place, is_upper=flipped)
            elif t is not pattern:
                self._match_whole(pattern, t, place, flipped)
        elif pattern.cls is Optional and not flipped:
            if t is TOP or isinstance(t, Optional):
                self._match_if_present(pattern.fields.element, getattr(t, "element", t), place)
            elif t is not NONE:
                self.match(pattern.fields.element, t, place)
        elif isinstance(t, Optional) and pattern.cls is not Optional:
            self.match(pattern, t.element, place, flipped)
        elif flipped or pattern.cls is not Tensor or not self._match_tensor(pattern, t, place):
            self._match_fields(pattern, t, place, flipped)

    def _use(
        self,
        variable: Type,
        t: Type,
        place: Place,
        is_upper: bool = False,
        has_rank_0: bool | None = False,
    ) -> None:
        constant = t if isinstance(t, Literal) and not is_upper else None
        if not (is_upper or self._is_fixed or isinstance(t, Number)):
            t = without_constants(t)
        use = Use(t, place, self._is_repeated, is_upper, has_rank_0, self._is_fixed, constant)
        self.uses.setdefault(variable, []).append(use)

    def _match_if_present(self, pattern: Pattern, t: Type, place: Place) -> None:
        was_repeated, was_fixed, self._is_repeated = self._is_repeated, self._is_fixed, True
        with contextlib.suppress(InferenceError):  # Then the call fits when this part is absent.
            self.match(pattern, t, place)
        self._is_repeated, self._is_fixed = was_repeated, was_fixed

    def _match_tensor(self, pattern: Node, t: Type, place: Place) -> bool:
        """Match the usual cases quickly, and a bare number or pointer. Return whether it was."""
        shape, fields = pattern.shape, pattern.fields
        if shape is None or fields.layout is not None:
            return False
        if isinstance(t, Tensor) and t.element is not None:
            self._match_element(pattern, t, place)
            self.sizes.match_shape(shape, t.shape, place, self._is_repeated)
        elif shape.is_any_shape and isinstance(t._supertype() or t, Number | Pointer):
            self.match(fields.element, t, place)
            self.sizes.match_shape(shape, (), place, self._is_repeated)
        else:
            return False
        return True

    def _match_element(self, pattern: Node, t: Any, place: Place) -> None:
        """Match the elements of two tensors, noting the rank, on which promotion may depend."""
        element, inner = pattern.fields.element, (place, "element", None)
        if is_variable(element):
            has_rank_0 = _has_rank_0(pattern.shape) if t.shape is None else not t.shape
            self._use(element, t.element, inner, False, has_rank_0)
            if t.element._is_quantized and getattr(t.element, "axis", None) is not None:
                self.scaled_axes += ((element, pattern.shape, t, inner),)
        else:
            self.match(element, t.element, inner)

    def _match_fields(self, pattern: Node, t: Type, place: Place, flipped: bool) -> None:
        low, high = (pattern.cls, type(t)) if flipped else (type(t), pattern.cls)
        if high not in lineage(low):
            self._match_whole(pattern, t, place, flipped)
            return
        key = pattern, t, flipped, self._is_repeated, self._is_fixed
        repeats = self._matched.get(key, 0)
        if t._depth > 1:
            self._matched[key] = repeats + 1
        was_fixed = self._is_fixed
        for facet in facets(high) if repeats < _MAX_REPEATS else ():
            self._is_fixed = was_fixed or facet.role is Role.UNPROMOTED
            self._match_facet(facet, pattern, t, place, flipped)
        self._is_fixed = was_fixed

    def _match_whole(self, pattern: Pattern, t: Type, place: Place, flipped: bool) -> None:
        """Match a type that has no fields in common with the pattern."""
        wanted = type_of_pattern(pattern)
        if t in PLACEHOLDERS:
            fits = True
        elif isinstance(pattern, Node) and wanted is TOP:  # No type is near the pattern.
            fits = t is TOP or (is_generic(t) and type(t) in lineage(pattern.cls))
        else:
            fits = (
                may_fit(wanted, t, SizedOrder()) if flipped else may_fit(t, wanted, PossibleOrder())
            )
        if not fits or (isinstance(t, Literal) and not flipped and not holds(wanted, t)):
            raise _misfit(pattern, t, place)
        placeholder = t if t in PLACEHOLDERS else UNKNOWN if is_variable(t) else None
        self._match_nothing(pattern, placeholder, place)

    def _match_facet(
        self, facet: Facet, pattern: Node, t: Type, place: Place, flipped: bool
    ) -> None:
        wanted, given = facet.of(pattern.fields), facet.of(t)
        flipped ^= facet.role is Role.CONTRAVARIANT
        content = value_fields(pattern.cls).get(facet.name)
        if facet.role is Role.SHAPE and pattern.shape:
            self.sizes.match_shape(pattern.shape, given, place, self._is_repeated)
        elif facet.is_optional and (wanted is None or given is None):
            if content in (None, Content.VALUE):
                self._match_nothing(wanted, None, place)
        elif issubclass(pattern.cls, Tensor) and facet.name == "element" and not flipped:
            self._match_element(pattern, t, place)
        elif isinstance(wanted, Repeated) and isinstance(given, Repeated) and not flipped:
            self._match_if_present(wanted.element, given.element, (place, "each item", None))
        else:
            wanted, given = stretched(wanted, given), stretched(given, wanted)
            for x, y, inner in paired(facet.name, wanted, given, place):
                if isinstance(x, Type | Node) and isinstance(y, Type):
                    self.match(x, y, inner, flipped)
                elif isinstance(x, tuple):
                    raise _misfit(pattern, t, place)
                else:
                    self._match_value(x, y, inner)

    def _match_value(self, wanted: Any, value: Any, place: Place) -> None:
        """Match a part of a field that is no type."""
        is_size = type(value) in (int, Dim)
        if is_variable(wanted):
            if self._is_repeated:
                return
            name: str = wanted.name
            if is_size and name not in self.values:
                self.sizes.match(name, value, place)
                self.integers[name] = value, place
                return
            known, source = self.sizes.known(name) or self.values.setdefault(name, (value, place))
            if not same_value(known, value):
                expected = f"{shown_name(name)} = {shown(known)} (from {in_words(source)})"
                raise error_at(place, f"expected {expected}, got {shown(value)}", known, value)
        elif are_sizes(wanted, value):
            if not self._is_repeated:
                size_name = plain_name(wanted)
                self.sizes.match(wanted if size_name is None else size_name, value, place)
        elif not same_value(wanted := _as_value(wanted), value):
            raise error_at(place, f"expected {shown(wanted)}, got {shown(value)}", wanted, value)

    def _match_nothing(self, part: object, placeholder: Type | None, place: Place) -> None:
        """Note that the variables in part of a pattern met a placeholder, or a generic's gap."""
        variables = variables_of([part.element if isinstance(part, Repeated) else part])
        for variable in variables:
            if isinstance(variable, TypeVar):
                self.uses.setdefault(variable, []).append(Use(placeholder, place))
        if isinstance(part, Node | Repeated | tuple):
            self.sizes.forget((v for v in variables if isinstance(v, Batch)), place)


def _as_value(part: Any) -> object:
    """Return a part of a field with types in the place of its nodes."""
    if isinstance(part, Repeated):
        return Repeated(type_of_pattern(part.element))
    return map_leaves(part, type_of_pattern)


def _misfit(pattern: Pattern, t: Type, place: Place) -> InferenceError:
    cause = f"expected {brief_pattern(pattern)}, got {brief(t)}"
    return error_at(place, cause, type_of_pattern(pattern), t)


def _has_rank_0(shape: ShapePattern | None) -> bool | None:
    """Whether a tensor that fits this shape has no dimensions, or None if it may or may not."""
    return None if shape is None or shape.is_any_shape else not shape.axes
