"""The lattice of types: its order, its bounds, and a join that cannot climb for ever."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final

from typeir._support.caches import memoized
from typeir._types.base import Role, Type, leaves, map_leaves, refill, require_type
from typeir._types.meta_types import Optional, TypeVar
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor, make_tensor
from typeir._types.user_types import same_value
from typeir.inference._facets import (
    BOTTOM,
    NONE,
    TOP,
    Facet,
    Repeated,
    facets,
    from_facets,
    generic_of_class,
    is_leaf,
    lineage,
)
from typeir.inference._parts import columns, paired, stretched
from typeir.promotion import RuleSet, get_rules

_NO_BOUND: Final = object()
_TENSORS: Final = {Tensor}
_FREE_DEPTH: Final = 6


def is_subtype(lower: Type, upper: Type) -> bool:
    """Whether `upper` describes every value that `lower` does, by structure alone.

    A generic is above its instances, and what is unknown is above what is known. All is covariant
    but a function's parameters. A `Dim` or a `TypeVar` stands only for itself.
    """
    role = "each argument of is_subtype"
    return Order().below(require_type(lower, role), require_type(upper, role))


def join(*types: Type, rules: str | RuleSet | None = None) -> Type:
    """Return the least type above all of these: `join(int32, float32)` is `Number()`.

    With `rules`, numbers that differ are promoted instead, wherever the rules accept them. A type
    and `NoneType()` give a `kernel.Optional`. Raises `InvalidTypeError` for what is no type.

    >>> from typeir import parse
    >>> print(join(parse("Tensor[f32,(2,3)]"), parse("Tensor[f32,(5,3)]")))
    Tensor[Float32,(?,3)]
    """
    promote = None if rules is None else get_rules(rules).try_promote
    return _Bounds(promote).of([require_type(t, "each argument of join") for t in types], True)


def meet(*types: Type) -> Type:
    """Return the greatest type below all of these, which is `Never()` if there is no other.

    Raises `InvalidTypeError` for an argument that is no type.
    """
    return _Bounds().of([require_type(t, "each argument of meet") for t in types], upper=False)


def widen(previous: Type, current: Type, rules: str | RuleSet | None = None) -> Type:
    """Return a type at or above the `join` with the same arguments, for the head of a loop.

    Feeding each result back as `previous` always reaches a fixed point, because whatever would
    nest more than 6 deep, and deeper than `previous`, becomes `AnyType()`.
    """
    types = [require_type(t, "each argument of widen") for t in (previous, current)]
    promote = None if rules is None else functools.partial(_promote_upwards, get_rules(rules))
    joined = _Bounds(promote).of(types, upper=True)
    depth = joined._depth if previous is BOTTOM else max(previous._depth, _FREE_DEPTH)
    pruned: Type = _Pruner().prune(depth, True, joined)
    return pruned


def is_variable(t: object) -> bool:
    """Whether `t` is a named `TypeVar`, and not the generic one."""
    return type(t) is TypeVar and t.name is not None


def choices(variable: Type) -> tuple[Type, ...]:
    """Return the types that a variable must be below one of."""
    bound: Type | tuple[Type, ...] = getattr(variable, "bound", None) or TOP
    return bound if isinstance(bound, tuple) else (bound,)


def present(t: Type) -> Type:
    """Return the element of an optional, or any other type as it is."""
    return t.element if isinstance(t, Optional) else t


class Order:
    """Compares types, and each distinct pair only once."""

    def __init__(self) -> None:
        self._known: dict[tuple[Type, Type], bool] = {}

    def below(self, lower: Type, upper: Type) -> bool:
        """Whether `lower` is a subtype of `upper`."""
        if lower is upper or lower is BOTTOM or upper is TOP:
            return True
        if (answer := self._known.get((lower, upper))) is None:
            answer = self._known[lower, upper] = self._compare(lower, upper)
        return answer

    def _compare(self, lower: Type, upper: Type) -> bool:
        cls = type(upper)
        if isinstance(upper, Optional) and not isinstance(lower, Optional):
            return lower is NONE or self.below(lower, upper.element)
        if is_leaf(upper) or cls not in lineage(type(lower)):
            parent = lower._supertype()
            return parent is not None and self.below(parent, upper)
        return all(self._facet_below(f, f.of(lower), f.of(upper)) for f in facets(cls))

    def _facet_below(self, facet: Facet, low: Any, high: Any) -> bool:
        if high is None and facet.is_optional:
            return True
        pairs = paired(facet.name, low, stretched(high, low))
        return all(self._part_below(x, y, facet.role) for x, y, _ in pairs)

    def _part_below(self, low: Any, high: Any, role: Role) -> bool:
        if isinstance(low, Type) and isinstance(high, Type):
            return self.below(high, low) if role is Role.CONTRAVARIANT else self.below(low, high)
        return (high is None and role is Role.SHAPE) or same_value(low, high)


class BoundedOrder(Order):
    """The order in which a variable is also below whatever all of its bound is below."""

    def _compare(self, lower: Type, upper: Type) -> bool:
        if super()._compare(lower, upper):
            return True
        return is_variable(lower) and all(self.below(t, upper) for t in choices(lower))

    def below_any(self, t: Type, bounds: tuple[Type, ...]) -> bool:
        """Whether `t` is below one of the bounds. A variable's choices need not share that one."""
        return any(self.below(t, bound) for bound in bounds) or (
            is_variable(t) and all(self.below_any(own, bounds) for own in choices(t))
        )


class _Bounds:
    """Finds the bound of a whole group of types at once, as promotion does, and only once.

    `promote` gives the common type of numbers, or None to leave them to the lattice.
    """

    def __init__(self, promote: Callable[..., Type | None] | None = None) -> None:
        self._promote = promote
        self._unpromoted = None if promote is None else _Bounds()
        self._found: dict[tuple[tuple[Type, ...], bool], Type] = {}

    def of(self, types: Iterable[Any], upper: bool) -> Type:
        """Return the least upper bound, or else the greatest lower one."""
        neutral = BOTTOM if upper else TOP
        group: tuple[Type, ...] = tuple([t for t in dict.fromkeys(types) if t is not neutral])
        if len(group) < 2:
            return group[0] if group else neutral
        if (bound := self._found.get((group, upper))) is None:
            bound = self._found[group, upper] = self._above(group) if upper else self._below(group)
        return bound

    def _above(self, group: tuple[Type, ...]) -> Type:
        classes = set(map(type, group))
        if classes == _TENSORS and (tensor := _above_tensors(*group)):
            return tensor
        if Optional in classes or NONE in group:
            return Optional(self.of([present(t) for t in group if t is not NONE], upper=True))
        if (parents := tuple(t._supertype() or t for t in group)) != group:
            return self.of(parents, upper=True)
        are_numbers = all(issubclass(cls, Number) for cls in classes)
        if self._promote and are_numbers and (promoted := self._promote(*group)):
            return promoted
        for cls in lineage(type(group[0])):
            if all(cls in lineage(other) for other in classes):
                values = [self._facet_above(facet, group) for facet in facets(cls)]
                # The fields of some classes are known all together or not at all.
                if bound := _built(cls, values) or generic_of_class(cls):
                    return bound
        return TOP

    def _below(self, group: tuple[Type, ...]) -> Type:
        if least := [t for t in group if is_leaf(t) or t._supertype()]:
            order = Order()
            return next((t for t in least if all(order.below(t, u) for u in group)), BOTTOM)
        classes = set(map(type, group))
        if Optional in classes and len(classes) > 1:
            is_none = classes == {Optional, type(NONE)}
            return NONE if is_none else self.of(map(present, group), upper=False)
        lowest = max(classes, key=lambda cls: len(lineage(cls)))
        if not classes.issubset(lineage(lowest)):
            return BOTTOM
        values = [self._facet_below(facet, group) for facet in facets(lowest)]
        bound = _built(lowest, values)
        if not bound and issubclass(lowest, Tensor) and values[0] and values[0]._is_quantized:
            bound = _built(lowest, [BOTTOM, *values[1:]])  # The shape does not suit the element.
        return bound or BOTTOM

    def _facet_above(self, facet: Facet, group: tuple[Type, ...]) -> object:
        bounds = (self._unpromoted or self) if facet.role is Role.UNPROMOTED else self
        bound = bounds._of_values([facet.of(t) for t in group], facet.role, upper=True)
        return None if bound is _NO_BOUND and facet.is_optional else bound

    def _facet_below(self, facet: Facet, group: tuple[Type, ...]) -> Any:
        values = [facet.of(t) for t in group if any(f.name == facet.name for f in facets(type(t)))]
        return self._of_values(_known(values) if facet.is_optional else values, facet.role, False)

    def _of_values(self, values: Sequence[Any], role: Role, upper: bool) -> object:
        """Return the upper or the lower bound of the values of one field, or `_NO_BOUND`."""
        if role is Role.SHAPE and not upper:
            values = _known(values)
        if all(isinstance(value, Type) for value in values):
            return self.of(values, upper != (role is Role.CONTRAVARIANT))
        if role is Role.SEQUENCE and not upper:
            fixed = next((value for value in values if type(value) is tuple), None)
            values = [stretched(value, fixed) for value in values]
        if (items := columns(values)) is not None:
            bounds = [self._of_values(column, role, upper) for column in items]
            is_bounded = all(bound is not _NO_BOUND for bound in bounds)
            return refill(values[0], bounds) if is_bounded else _NO_BOUND
        if role is Role.SEQUENCE and upper and None not in values:
            return Repeated(self.of(leaves(values), upper))
        if all(same_value(values[0], value) for value in values):
            return values[0]
        return None if role is Role.SHAPE and upper else _NO_BOUND


def _above_tensors(first: Any, *others: Any) -> Tensor | None:
    """Do quickly what the facets would, for tensors of one rank and element."""
    element, shape, layout = first.element, first.shape, first.layout
    for t in others:
        if t.element is not element or None in (shape, t.shape) or len(t.shape) != len(shape):
            return None
        shape = tuple(
            [a if a is b or a == b else None for a, b in zip(shape, t.shape, strict=True)]
        )
        layout = layout if t.layout is layout else None
    return make_tensor(element, shape, layout)


def _known(values: Sequence[object]) -> list[object]:
    """Drop each None, which is above all else, unless there is nothing else."""
    return [value for value in values if value is not None] or [None]


def _built(cls: type[Type], values: list[object]) -> Type | None:
    return None if any(value is _NO_BOUND for value in values) else from_facets(cls, values)


def _promote_upwards(rules: RuleSet, previous: Number, *others: Number) -> Type | None:
    """Promote, unless the rules could lead back from the result, as a user's table may."""
    result = rules.try_promote(previous, *others)
    leads_back = result and result is not previous and previous in _reachable(rules, result)
    return Number() if leads_back else result


@memoized()
def _reachable(rules: RuleSet, start: Number) -> frozenset[Number]:
    reached = [start]
    for t in reached:
        results = {rules.try_promote(t, other) for other in rules.types}
        reached += [result for result in results if result and result not in reached]
    return frozenset(reached)


class _Pruner:
    def __init__(self) -> None:
        self._order = Order()
        self._pruned: dict[tuple[Type, int, bool], Type] = {}

    def prune(self, depth: int, upper: bool, t: Any) -> Any:
        """Return a type of at most this depth that is above `t`, or else below it."""
        if not isinstance(t, Type) or t._depth <= depth:
            return t
        if (key := (t, depth, upper)) not in self._pruned:
            pruned = self._with_pruned_fields(t, depth, upper) if depth else None
            self._pruned[key] = pruned or (TOP if upper else BOTTOM)
        return self._pruned[key]

    def _with_pruned_fields(self, t: Type, depth: int, upper: bool) -> Type | None:
        values = []
        for facet in facets(type(t)):
            direction = upper != (facet.role is Role.CONTRAVARIANT)
            prune = functools.partial(self.prune, depth - 1, direction)
            values.append(map_leaves(facet.of(t), prune))
        # What cannot be pruned in place, such as a set of types, takes its owner with it.
        if (pruned := from_facets(type(t), values)) is None or pruned._depth > depth:
            return None
        low, high = (t, pruned) if upper else (pruned, t)
        return pruned if self._order.below(low, high) else None
