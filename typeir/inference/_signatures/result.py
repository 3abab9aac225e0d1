"""The result of one call: its pattern, with the variables filled in."""

import functools
from typing import Any

from typeir._sizes.dims import Dim
from typeir._support.errors import TypeIRError, brief, error_at, in_words
from typeir._types.base import Role, Type, from_fields, map_leaves
from typeir._types.notation import Content
from typeir._types.tensors import Tensor
from typeir.inference._facets import BOTTOM, TOP, facets
from typeir.inference._order import is_variable
from typeir.inference._signatures.abstract import is_abstract
from typeir.inference._signatures.call import Call
from typeir.inference._signatures.declaration import Declaration
from typeir.inference._signatures.patterns import Node, value_fields
from typeir.inference._signatures.scaled_axes import check_scaled_axes
from typeir.inference._signatures.type_values import PLACEHOLDERS, value_of
from typeir.inference._wording import shown, shown_name
from typeir.promotion import RuleSet


def result_of(call: Call, declaration: Declaration, rules: RuleSet | None) -> Type:
    """Return the type of the result, or raise `InferenceError` if the variables have no values."""
    for name, (value, place) in call.values.items():
        if name in declaration.sizes:
            cause = f"expected an integer for the size {shown_name(name)}, got {shown(value)}"
            raise error_at(place, cause, Dim(name), value)
    for name, (number, place) in call.integers.items():
        if name in declaration.axes:
            call.sizes.require(number, ">=", 0, place)
    call.sizes.settle(declaration.formulas)
    types = {v: value_of(v, uses, rules, call.sizes) for v, uses in call.uses.items()}
    call.sizes.add_new(declaration.new)
    if call.scaled_axes:
        check_scaled_axes(call, declaration.result)
    try:
        result: Type = _Builder(call, types).build(declaration.result, True)
        return call.sizes.simplified(result)
    except TypeIRError as error:
        raise error_at((None, "the result", None), str(error)) from None


def _is_vague(value: object) -> bool:
    return isinstance(value, Type) and (value in PLACEHOLDERS or is_abstract(value))


class _Builder:
    """Builds types that are above those of every concrete call if `upper`, and else below."""

    __slots__ = ("_built", "_call", "_types")

    def __init__(self, call: Call, types: dict[Type, Type]) -> None:
        self._call = call
        self._types = types
        self._built: dict[tuple[Node, bool], Type] = {}

    def build(self, part: Any, upper: bool) -> Any:
        if not isinstance(part, Node):
            if is_variable(part):
                return self._type_of(part, upper)
            return self._call.sizes.evaluate(part) if isinstance(part, Dim) else part
        if not part.variables:
            return part.type
        if (built := self._built.get((part, upper))) is None:
            built = self._built[part, upper] = self._fill(part, upper)
        return built

    def _type_of(self, variable: Any, upper: bool) -> Type:
        if variable not in self._types:
            if bound := self._value_of(variable):
                name, source = shown_name(variable.name), in_words(bound[1])
                raise TypeIRError(f"{name} must be a type, got {shown(bound[0])} from {source}")
            return BOTTOM  # It was met nowhere, as in a tuple of no items.
        value = self._types[variable]
        uses = self._call.uses[variable]
        if upper or all(use.is_upper and not use.is_repeated for use in uses):
            return value
        # It is exact only if an argument is sure to give it, and leaves nothing open.
        is_given = any(use.type and not (use.is_upper or use.is_repeated) for use in uses)
        return value if is_given and not is_abstract(value) else BOTTOM

    def _value_of(self, variable: Any) -> Any:
        return self._call.values.get(variable.name) or self._call.sizes.known(variable.name)

    def _fill(self, node: Node, upper: bool) -> Type:
        axes, fields = node.shape, node.fields
        shape = None if axes is None else self._call.sizes.shape(axes)
        for formula in axes.doubtful if upper and axes else ():
            if isinstance(size := self._call.sizes.evaluate(formula), Dim):
                self._call.sizes.require(size, ">=", 0)
        if not upper and axes and (shape is None or shape.count(None) > axes.axes.count(None)):
            return BOTTOM
        if node.cls is Tensor and not node.value_variables:
            return Tensor(self.build(fields.element, upper), shape, fields.layout)
        unknown: list[str] = []
        values = [
            shape
            if axes and name == "shape"
            else map_leaves(pattern, functools.partial(self._leaf, node, name, upper, unknown))
            for name, pattern in vars(fields).items()
        ]
        if unknown and not upper:
            return BOTTOM
        if any(not facet.is_optional for facet in facets(node.cls) if facet.name in unknown):
            return node.type._supertype() or TOP
        if node.cls._is_quantized and any(map(_is_vague, values)):  # It has no such instances.
            return TOP if upper else BOTTOM
        try:
            return from_fields(node.cls, values)
        except TypeIRError:
            raise
        except Exception as error:  # A user's converters and validators may raise anything.
            raise TypeIRError(f"not a valid {node.cls.__name__}: {brief(error)}") from None

    def _leaf(self, node: Node, field: str, upper: bool, unknown: list[str], leaf: Any) -> Any:
        """Build one leaf of a field, and add the field to `unknown` if its value is not known."""
        content = value_fields(node.cls).get(field)
        if content and is_variable(leaf):
            bound = self._value_of(leaf)
            if bound and content is Content.COUNT and isinstance(bound[0], Dim):
                self._call.sizes.require(bound[0], ">=", 1)
                count = self._call.sizes.simplified(bound[0])
                bound = (count,) if isinstance(count, int) else None
            if bound:
                return bound[0]
            uses = self._call.uses.get(leaf, ())
            met_type = any(use.type is not None and use.type not in PLACEHOLDERS for use in uses)
            is_type = content is Content.VALUE and node.cls._schema.user_defined
            if not (is_type and (met_type or self._types.get(leaf) in PLACEHOLDERS)):
                unknown.append(field)
                return None
        is_flipped = node.cls._roles.get(field) is Role.CONTRAVARIANT
        value = self.build(leaf, upper != is_flipped)
        # In a user's field, None serves as the unknown size.
        if value is None and isinstance(leaf, Dim) and not node.cls._schema.user_defined:
            unknown.append(field)
        return value
