"""One call of a signature: matching its arguments, and then filling in its result."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any, Final

import attrs

from typeir._sizes.dims import Dim, plain_name
from typeir._sizes.shapes import never_same_shape
from typeir._support.errors import InferenceError, Place, TypeIRError, brief, error_at, in_words
from typeir._types.base import Role, Type, from_fields, map_leaves
from typeir._types.meta_types import Literal, Optional
from typeir._types.notation import Content
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir._types.user_types import same_value
from typeir.inference._facets import BOTTOM, NONE, TOP, Facet, Repeated, facets, is_generic, lineage
from typeir.inference._lattice import is_variable, present
from typeir.inference._parts import are_sizes, paired, shown, shown_name, stretched
from typeir.inference._signatures import fitting, patterns
from typeir.inference._signatures.patterns import Batch, Named, Node, Pattern, ShapePattern
from typeir.inference._signatures.size_values import SizeValues
from typeir.inference._signatures.text import brief_pattern
from typeir.inference._signatures.type_values import PLACEHOLDERS, UNKNOWN, Solver, Use
from typeir.kernel import Pointer
from typeir.promotion import RuleSet

# Matching a pair of types again changes only how often a type is promoted with itself. Stopping
# keeps heavily shared types quick.
_MAX_REPEATS: Final = 16


def result_of(
    values: SizeValues, arguments: Sequence[Type], named: Named, rules: RuleSet | None
) -> Type:
    """Return the type of a call's result, or raise `InferenceError`. `values` is still empty."""
    matcher, declaration, can_happen = Matcher(values), values.declaration, True
    for pattern, argument, place in declaration.assign(arguments, named):
        matcher.match(pattern, argument, place)
        if declaration.new:
            values.simplified(argument)  # So that it meets these names, and takes none as fresh.
        can_happen &= argument is not BOTTOM  # No value has the type Never.
    if not can_happen:
        return BOTTOM
    values.settle()
    types = {v: Solver(v, rules, values).value(uses) for v, uses in matcher.uses.items()}
    for scaled in matcher.scaled:
        _check_scaled_axis(declaration.result, values, *scaled)
    try:
        result: Type = _Builder(values, matcher.uses, types).build(declaration.result, True)
        return values.simplified(result)
    except TypeIRError as error:
        raise error_at((None, "the result", None), str(error)) from None


@attrs.define
class Matcher:
    """Collects what the arguments show of the variables. What is not known fits anything.

    Its flags are those of a `Use`. A part that has other flags is matched by a copy, which shares
    all that is collected.
    """

    sizes: SizeValues
    uses: dict[Type, list[Use]] = attrs.Factory(dict)
    scaled: list[tuple[Type, ShapePattern | None, Tensor, Place]] = attrs.Factory(list)
    """Each variable that met an element with scales along an axis, and in which tensor."""
    repeats: dict[tuple[Node, Type, bool, bool, bool], int] = attrs.Factory(dict)
    is_upper: bool = False
    is_repeated: bool = False
    is_fixed: bool = False

    def match(self, pattern: Pattern, t: Type, place: Place) -> None:
        """Require `t` to fit `pattern`, or to be above it if `is_upper`."""
        if not isinstance(pattern, Node):
            if is_variable(pattern):
                self._use(pattern, t, place)
            elif t is not pattern:
                self._match_whole(pattern, t, place)
        elif pattern.cls is Optional and not self.is_upper:
            if t is TOP or isinstance(t, Optional):
                self._match_if_present(pattern.fields.element, present(t), place)
            elif t is not NONE:
                self.match(pattern.fields.element, t, place)
        elif isinstance(t, Optional) and pattern.cls is not Optional:
            self.match(pattern, t.element, place)
        elif (
            self.is_upper or pattern.cls is not Tensor or not self._match_tensor(pattern, t, place)
        ):
            self._match_fields(pattern, t, place)

    def _use(self, variable: Type, t: Type, place: Place, has_rank_0: bool | None = False) -> None:
        constant = t if isinstance(t, Literal) and not self.is_upper else None
        if not (self.is_upper or self.is_fixed or isinstance(t, Number)):
            t = fitting.ConstantForgetter()(t)
        use = Use(t, place, self.is_upper, self.is_repeated, self.is_fixed, has_rank_0, constant)
        self.uses.setdefault(variable, []).append(use)

    def _match_if_present(self, pattern: Pattern, t: Type, place: Place) -> None:
        with contextlib.suppress(InferenceError):  # Then the call fits when this part is absent.
            attrs.evolve(self, is_repeated=True).match(pattern, t, place)

    def _match_tensor(self, pattern: Node, t: Type, place: Place) -> bool:
        """Match the usual cases quickly, and a bare number or pointer. Return whether it was."""
        shape, fields = pattern.shape, pattern.fields
        if shape is None or fields.layout is not None:
            return False
        if isinstance(t, Tensor) and t.element is not None:
            self._match_element(pattern, t, place)
            self.sizes.match_shape(shape, t.shape, place, self.is_repeated)
        elif shape.is_any_shape and isinstance(t._supertype() or t, Number | Pointer):
            self.match(fields.element, t, place)
            self.sizes.match_shape(shape, (), place, self.is_repeated)
        else:
            return False
        return True

    def _match_element(self, pattern: Node, t: Any, place: Place) -> None:
        """Match the elements of two tensors, noting the rank, on which promotion may depend."""
        element, shape, inner = pattern.fields.element, pattern.shape, (place, "element", None)
        if not is_variable(element):
            self.match(element, t.element, inner)
            return
        axes = shape.axes if t.shape is None and shape and not shape.is_any_shape else t.shape
        self._use(element, t.element, inner, None if axes is None else not axes)
        if t.element._is_quantized and getattr(t.element, "axis", None) is not None:
            self.scaled.append((element, shape, t, inner))

    def _match_fields(self, pattern: Node, t: Type, place: Place) -> None:
        low, high = (pattern.cls, type(t)) if self.is_upper else (type(t), pattern.cls)
        if high not in lineage(low):
            self._match_whole(pattern, t, place)
            return
        key = pattern, t, self.is_upper, self.is_repeated, self.is_fixed
        repeats = self.repeats.get(key, 0)
        if t._depth > 1:
            self.repeats[key] = repeats + 1
        for facet in facets(high) if repeats < _MAX_REPEATS else ():
            matcher = self
            if facet.role is Role.UNPROMOTED:
                matcher = attrs.evolve(self, is_fixed=True)
            elif facet.role is Role.CONTRAVARIANT:
                matcher = attrs.evolve(self, is_upper=not self.is_upper)
            matcher._match_facet(facet, pattern, t, place)

    def _match_whole(self, pattern: Pattern, t: Type, place: Place) -> None:
        """Match a type that has no fields in common with the pattern."""
        wanted = patterns.type_of_pattern(pattern)
        if t in PLACEHOLDERS:
            self._match_nothing(pattern, t, place)
            return
        if isinstance(pattern, Node) and wanted is TOP:  # No type is near the pattern.
            fits = t is TOP or (is_generic(t) and type(t) in lineage(pattern.cls))
        elif self.is_upper:
            adopted = fitting.adopt(wanted._supertype() or wanted, t)
            fits = bool(adopted) or fitting.SizedOrder().below(wanted, t)
        else:
            is_held = not isinstance(t, Literal) or fitting.holds(wanted, t)
            fits = is_held and fitting.PossibleOrder().fits(t, wanted)
        if not fits:
            raise _misfit(pattern, t, place)
        self._match_nothing(pattern, UNKNOWN if is_variable(t) else None, place)

    def _match_facet(self, facet: Facet, pattern: Node, t: Type, place: Place) -> None:
        wanted, given = facet.of(pattern.fields), facet.of(t)
        if facet.role is Role.SHAPE and pattern.shape:
            self.sizes.match_shape(pattern.shape, given, place, self.is_repeated)
        elif facet.is_optional and (wanted is None or given is None):
            if patterns.value_fields(pattern.cls).get(facet.name) in (None, Content.VALUE):
                self._match_nothing(wanted, None, place)
        elif issubclass(pattern.cls, Tensor) and facet.name == "element" and not self.is_upper:
            self._match_element(pattern, t, place)
        elif type(wanted) is type(given) is Repeated and not self.is_upper:
            self._match_if_present(wanted.element, given.element, (place, "each item", None))
        else:
            wanted, given = stretched(wanted, given), stretched(given, wanted)
            for x, y, inner in paired(facet.name, wanted, given, place):
                if isinstance(x, Type | Node) and isinstance(y, Type):
                    self.match(x, y, inner)
                elif isinstance(x, tuple):
                    raise _misfit(pattern, t, place)
                else:
                    self._match_value(x, y, inner)

    def _match_value(self, wanted: Any, value: Any, place: Place) -> None:
        """Match a part of a field that is no type."""
        if is_variable(wanted):
            if not self.is_repeated:
                self.sizes.match_value(wanted.name, value, place)
        elif are_sizes(wanted, value):
            if not self.is_repeated:
                name = plain_name(wanted)
                self.sizes.match(wanted if name is None else name, value, place)
        elif not same_value(wanted := map_leaves(wanted, patterns.type_of_pattern), value):
            raise error_at(place, f"expected {shown(wanted)}, got {shown(value)}", wanted, value)

    def _match_nothing(self, part: object, placeholder: Type | None, place: Place) -> None:
        """Note that the variables in part of a pattern met a placeholder, or a generic's gap."""
        variables = patterns.variables_of([part])
        for variable in filter(is_variable, variables):
            self.uses.setdefault(variable, []).append(Use(placeholder, place))
        if isinstance(part, Node | tuple):
            self.sizes.forget((v for v in variables if isinstance(v, Batch)), place)


def _misfit(pattern: Pattern, t: Type, place: Place) -> InferenceError:
    cause = f"expected {brief_pattern(pattern)}, got {brief(t)}"
    return error_at(place, cause, patterns.type_of_pattern(pattern), t)


def _check_scaled_axis(
    result: Pattern, sizes: SizeValues, variable: Any, met: Any, tensor: Tensor, place: Place
) -> None:
    """Refuse a result that may have moved the axis of an element's scales, as a transpose does."""
    shapes = [node.shape for node in patterns.nodes_in([result]) if variable in node.parts]
    for shape in [None] if result is variable else shapes:
        is_kept = shape and met and shape.axes == met.axes and None not in met.axes
        if not is_kept or never_same_shape(sizes.shape(met), tensor.shape):
            cause = (
                f"{shown_name(variable.name)} cannot be {brief(tensor.element)}, as the result "
                "does not keep this shape, and so may move the scales' axis; dequantize first"
            )
            raise error_at(place, cause, variable, tensor.element)


@attrs.define
class _Builder:
    """Builds types that are above those of every concrete call if `upper`, and else below."""

    sizes: SizeValues
    uses: dict[Type, list[Use]]
    types: dict[Type, Type]
    built: dict[tuple[Node, bool], Type] = attrs.Factory(dict)

    def build(self, part: Any, upper: bool) -> Any:
        if not isinstance(part, Node):
            if is_variable(part):
                return self._type_of(part, upper)
            return self.sizes.evaluate(part) if isinstance(part, Dim) else part
        if not part.variables:
            return part.type
        if (built := self.built.get((part, upper))) is None:
            built = self.built[part, upper] = self._fill(part, upper)
        return built

    def _type_of(self, variable: Any, upper: bool) -> Type:
        if variable not in self.types:
            if known := self.sizes.known(variable.name):
                name, source = shown_name(variable.name), in_words(known[1])
                raise TypeIRError(f"{name} must be a type, got {shown(known[0])} from {source}")
            return BOTTOM  # It was met nowhere, as in a tuple of no items.
        value, uses = self.types[variable], self.uses[variable]
        if upper or all(use.is_upper and not use.is_repeated for use in uses):
            return value
        # It is exact only if an argument is sure to give it, and leaves nothing open.
        is_given = any(use.type and not (use.is_upper or use.is_repeated) for use in uses)
        return value if is_given and not fitting.is_abstract(value) else BOTTOM

    def _fill(self, node: Node, upper: bool) -> Type:
        axes, fields = node.shape, node.fields
        shape = None if axes is None else self.sizes.shape(axes)
        for formula in axes.doubtful if upper and axes else ():
            if isinstance(size := self.sizes.evaluate(formula), Dim):
                self.sizes.require(size, ">=", 0)
        if not upper and axes and (shape is None or shape.count(None) > axes.axes.count(None)):
            return BOTTOM
        if node.cls is Tensor and not is_variable(fields.layout):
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
        parts = (t for t in values if isinstance(t, Type))
        vague = (t in PLACEHOLDERS or fitting.is_abstract(t) for t in parts)
        if node.cls._is_quantized and any(vague):
            return TOP if upper else BOTTOM  # A quantized type has no such instances.
        try:
            return from_fields(node.cls, values)
        except TypeIRError:
            raise
        except Exception as error:  # A user's converters and validators may raise anything.
            raise TypeIRError(f"not a valid {node.cls.__name__}: {brief(error)}") from None

    def _leaf(self, node: Node, field: str, upper: bool, unknown: list[str], leaf: Any) -> Any:
        """Build one leaf of a field, and add the field to `unknown` if its value is not known."""
        content = patterns.value_fields(node.cls).get(field)
        if content and is_variable(leaf):
            if known := self.sizes.known(leaf.name):
                if not (content is Content.COUNT and isinstance(known[0], Dim)):
                    return known[0]
                self.sizes.require(known[0], ">=", 1)
                if isinstance(count := self.sizes.simplified(known[0]), int):
                    return count
            met_type = any(u.type not in (None, *PLACEHOLDERS) for u in self.uses.get(leaf, ()))
            is_type = content is Content.VALUE and node.cls._schema.user_defined
            if not (is_type and (met_type or self.types.get(leaf) in PLACEHOLDERS)):
                unknown.append(field)
                return None
        value = self.build(leaf, upper != (node.cls._roles.get(field) is Role.CONTRAVARIANT))
        # In a user's field, None serves as the unknown size.
        if value is None and isinstance(leaf, Dim) and not node.cls._schema.user_defined:
            unknown.append(field)
        return value
