"""One call of a signature: matching each argument with its parameter, and building the result."""

from typing import Any

from typeir._core.base import Type, from_fields, leaves, map_leaves
from typeir._core.dims import Dim, plain_name
from typeir._core.errors import TypeIRError
from typeir._core.meta_types import TypeVar
from typeir._core.numbers import Number
from typeir._core.tensors import Tensor
from typeir._core.text import brief
from typeir._core.user_keys import same_value
from typeir.inference._facets import BOTTOM, Facet, Repeated, Role, are_sizes, facets, lineage
from typeir.inference._order import BoundedOrder
from typeir.inference._patterns import Batch, Patterns
from typeir.inference._places import Place, error_at, paired, shown
from typeir.inference._signature_text import brief_pattern
from typeir.inference._size_values import Sizes
from typeir.inference._type_values import PLACEHOLDERS, UNKNOWN, Use, value_of
from typeir.inference._weak import adopt
from typeir.promotion import RuleSet


class Call:
    """What the arguments show of a signature's variables. What is not known fits anything."""

    __slots__ = ("_built", "_matched", "_patterns", "_sizes", "_uses")

    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._sizes = Sizes()
        self._uses: dict[Type, list[Use]] = {}
        self._matched: set[tuple[Type, Type, bool]] = set()
        self._built: dict[Type, Type] = {}

    def match(self, pattern: Type, t: Type, place: Place, flipped: bool = False) -> None:
        """Require `t` to fit `pattern`, or to be above it if `flipped`."""
        if type(pattern) is Tensor and not flipped:
            self._match_tensor(pattern, t, place)
        elif type(pattern) is TypeVar and pattern.name is not None:
            self._uses.setdefault(pattern, []).append(Use(t, place, flipped))
        else:
            self._match_fields(pattern, t, place, flipped)

    def result(self, pattern: Type, rules: RuleSet | None) -> Type:
        """Return `pattern` with the variables filled in."""
        if self._patterns.formulas:
            self._sizes.settle(self._patterns.formulas)
        for variable, uses in self._uses.items():
            self._built[variable] = value_of(variable, uses, rules)
        try:
            built: Type = self._build(pattern)
        except TypeIRError as error:
            raise error_at((None, "the result", None), str(error)) from None
        return built

    def _match_tensor(self, pattern: Tensor, t: Type, place: Place) -> None:
        """Do what `_match_fields` would, more quickly in the usual case, and take scalars too."""
        shape = self._patterns.shapes.get(pattern)
        element = pattern.element
        if shape is None or element is None or pattern.layout is not None:
            self._match_fields(pattern, t, place, False)
        elif isinstance(t, Tensor) and t.element is not None:
            if element in self._patterns.variables[element]:  # It is itself a variable.
                use = Use(t.element, (place, "element", None), False, t.shape == ())
                self._uses.setdefault(element, []).append(use)
            else:
                self.match(element, t.element, (place, "element", None))
            self._sizes.match_shape(shape, t.shape, place)
        elif isinstance(t, Number) and len(shape.axes) == len(shape.batches) == 1:
            self.match(element, t, place)
        else:
            self._match_fields(pattern, t, place, False)

    def _match_fields(self, pattern: Type, t: Type, place: Place, flipped: bool) -> None:
        low, high = (pattern, t) if flipped else (t, pattern)
        if t in PLACEHOLDERS:
            self._match_nothing(pattern, t, place)
        elif not facets(type(pattern)) or type(high) not in lineage(type(low)):
            if not (BoundedOrder().below(low, high) or adopt(low, high)):
                raise error_at(place, f"expected {brief_pattern(pattern)}, got {brief(t)}")
            self._match_nothing(pattern, UNKNOWN, place)
        elif (pattern, t, flipped) not in self._matched:
            # Once is enough, which keeps heavily shared types quick.
            if pattern._depth > 1:
                self._matched.add((pattern, t, flipped))
            for facet in facets(type(high)):
                self._match_facet(facet, pattern, t, place, flipped)

    def _match_facet(
        self, facet: Facet, pattern: Type, t: Type, place: Place, flipped: bool
    ) -> None:
        wanted, given = facet.of(pattern), facet.of(t)
        flipped ^= facet.role is Role.CONTRAVARIANT
        if facet.role is Role.SHAPE and wanted is not None:
            self._sizes.match_shape(self._patterns.shapes[pattern], given, place)
        elif facet.is_optional and (wanted is None or given is None):
            for leaf in leaves([wanted]):
                self._match_nothing(leaf, UNKNOWN, place)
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
                    self._sizes.match(x if name is None else name, y, inner)
                elif isinstance(x, tuple):
                    raise error_at(place, f"expected {brief_pattern(pattern)}, got {brief(t)}")
                elif not same_value(x, y):
                    raise error_at(inner, f"expected {shown(x)}, got {shown(y)}")

    def _match_nothing(self, part: object, placeholder: Type, place: Place) -> None:
        """Note that the variables in a part of a pattern met something that is not known."""
        pattern = part.element if isinstance(part, Repeated) else part
        for variable in self._patterns.variables[pattern] if isinstance(pattern, Type) else ():
            if isinstance(variable, TypeVar):
                self._uses.setdefault(variable, []).append(Use(placeholder, place))
            elif isinstance(variable, Batch):
                self._sizes.forget(variable)

    def _build(self, part: Any) -> Any:
        if not isinstance(part, Type):
            return self._sizes.evaluate(part) if isinstance(part, Dim) else part
        if (built := self._built.get(part)) is None:
            built = self._built[part] = self._fill(part) if self._patterns.variables[part] else part
        return built

    def _fill(self, pattern: Type) -> Type:
        if isinstance(pattern, TypeVar):
            return BOTTOM  # It was met nowhere, as in a tuple of no items.
        shape = self._patterns.shapes.get(pattern)
        if shape is not None and type(pattern) is Tensor:
            return Tensor(self._build(pattern.element), self._sizes.shape(shape), pattern.layout)
        values = [
            self._sizes.shape(shape)
            if shape is not None and field.name == "shape"
            else map_leaves(getattr(pattern, field.name), self._build)
            for field in pattern._schema.fields
        ]
        return from_fields(type(pattern), values)
