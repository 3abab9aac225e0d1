"""`join` and `meet`. They take all of their operands at once, as promotion does."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final, TypeAlias

from typeir._types.base import Role, Type, require_type
from typeir._types.meta_types import Optional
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
from typeir.inference._order import Order
from typeir.inference._pairing import columns, stretched, with_items
from typeir.promotion import RuleSet, get_rules

Promote: TypeAlias = Callable[..., Type | None]
"""Gives the common type of numbers, or None to leave them to the lattice."""

_NO_BOUND: Final = object()
_TENSORS: Final = {Tensor}


def join(*types: Type, rules: str | RuleSet | None = None) -> Type:
    """Return the least type above all of these: `join(int32, float32)` is `Number()`.

    With `rules`, numbers that differ are promoted instead, wherever the rules accept them. A type
    and `NoneType()` give a `kernel.Optional`. Raises `InvalidTypeError` for what is no type.

    >>> from typeir import parse
    >>> print(join(parse("Tensor[f32,(2,3)]"), parse("Tensor[f32,(5,3)]")))
    Tensor[Float32,(?,3)]
    """
    promote = None if rules is None else get_rules(rules).try_promote
    return Bounds(promote).join(require_type(t, "each argument of join") for t in types)


def meet(*types: Type) -> Type:
    """Return the greatest type below all of these, which is `Never()` if there is no other.

    Raises `InvalidTypeError` for an argument that is no type.
    """
    return Bounds(None).meet(require_type(t, "each argument of meet") for t in types)


class Bounds:
    """Finds bounds, and that of each distinct group of types only once."""

    def __init__(self, promote: Promote | None) -> None:
        self._promote = promote
        self._joins: dict[tuple[Type, ...], Type] = {}
        self._meets: dict[tuple[Type, ...], Type] = {}
        self._unpromoted = None if promote is None else Bounds(None)

    def join(self, types: Iterable[Type]) -> Type:
        """Return the least upper bound."""
        group = tuple([t for t in dict.fromkeys(types) if t is not BOTTOM])
        if len(group) < 2:
            return group[0] if group else BOTTOM
        if group not in self._joins:
            self._joins[group] = self._above(group)
        return self._joins[group]

    def meet(self, types: Iterable[Type]) -> Type:
        """Return the greatest lower bound."""
        group = tuple(t for t in dict.fromkeys(types) if t is not TOP)
        if len(group) < 2:
            return group[0] if group else TOP
        if group not in self._meets:
            self._meets[group] = self._below(group)
        return self._meets[group]

    def _above(self, group: tuple[Type, ...]) -> Type:
        classes = set(map(type, group))
        if classes == _TENSORS and (tensor := self._above_tensors(*group)):
            return tensor
        if Optional in classes or NONE in group:
            return Optional(self.join(_present(t) for t in group if t is not NONE))
        if (parents := tuple(t._supertype() or t for t in group)) != group:
            return self.join(parents)
        are_numbers = all(issubclass(cls, Number) for cls in classes)
        if self._promote and are_numbers and (promoted := self._promote(*group)):
            return promoted
        for cls in lineage(type(group[0])):
            if all(cls in lineage(other) for other in classes):
                bound = _built(cls, [self._facet_above(facet, group) for facet in facets(cls)])
                if bound is not None:
                    return bound
                if generic := generic_of_class(cls):
                    return generic  # Its fields are known all together or not at all.
        return TOP

    def _above_tensors(self, first: Any, *others: Any) -> Tensor | None:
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

    def _below(self, group: tuple[Type, ...]) -> Type:
        if leaves := [t for t in group if is_leaf(t) or t._supertype()]:
            order = Order()
            return next((t for t in leaves if all(order.below(t, u) for u in group)), BOTTOM)
        classes = set(map(type, group))
        if Optional in classes and len(classes) > 1:
            is_none = classes == {Optional, type(NONE)}
            return NONE if is_none else self.meet(map(_present, group))
        lowest = max(classes, key=lambda cls: len(lineage(cls)))
        if not classes.issubset(lineage(lowest)):
            return BOTTOM
        values = [self._facet_below(facet, group) for facet in facets(lowest)]
        bound = _built(lowest, values)
        if bound is None and issubclass(lowest, Tensor) and _is_quantized(values[0]):
            bound = _built(lowest, [BOTTOM, *values[1:]])  # The shape does not suit the element.
        return bound or BOTTOM

    def _facet_above(self, facet: Facet, group: tuple[Type, ...]) -> object:
        bounds = (self._unpromoted or self) if facet.role is Role.UNPROMOTED else self
        bound = bounds._bound([facet.of(t) for t in group], facet.role, upper=True)
        return None if bound is _NO_BOUND and facet.is_optional else bound

    def _facet_below(self, facet: Facet, group: tuple[Type, ...]) -> object:
        values = [facet.of(t) for t in group if any(f.name == facet.name for f in facets(type(t)))]
        if facet.is_optional:
            values = _known(values)
        return self._bound(values, facet.role, upper=False)

    def _bound(self, values: Sequence[Any], role: Role, upper: bool) -> object:
        """Return the upper or the lower bound of the values of one field, or `_NO_BOUND`."""
        if role is Role.SHAPE and not upper:
            values = _known(values)
        first = values[0]
        if all(isinstance(value, Type) for value in values):
            return self.join(values) if upper != (role is Role.CONTRAVARIANT) else self.meet(values)
        if role is Role.SEQUENCE and not upper:
            fixed = next((value for value in values if isinstance(value, tuple)), None)
            values = [stretched(value, fixed) for value in values]
        if (items := columns(values)) is not None:
            bounds = [self._bound(column, role, upper) for column in items]
            is_bounded = all(bound is not _NO_BOUND for bound in bounds)
            return with_items(values[0], bounds) if is_bounded else _NO_BOUND
        if role is Role.SEQUENCE and upper and None not in values:
            return self._any_length(values)
        if all(same_value(first, value) for value in values):
            return first
        return None if role is Role.SHAPE and upper else _NO_BOUND

    def _any_length(self, sequences: Sequence[Repeated | tuple[Type, ...]]) -> Repeated:
        rows = (row if isinstance(row, tuple) else [row.element] for row in sequences)
        return Repeated(self.join(t for row in rows for t in row))


def _is_quantized(element: object) -> bool:
    return isinstance(element, Type) and element._is_quantized


def _present(t: Type) -> Type:
    return t.element if isinstance(t, Optional) else t


def _known(values: Sequence[object]) -> list[object]:
    """Drop each None, which is above all else, unless there is nothing else."""
    return [value for value in values if value is not None] or [None]


def _built(cls: type[Type], values: list[object]) -> Type | None:
    return None if any(value is _NO_BOUND for value in values) else from_facets(cls, values)
