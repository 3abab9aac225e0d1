"""Reading the key of `x[key]`."""

from typing import Any, NamedTuple

from typeir._sizes.dims import Dim
from typeir._sizes.shapes import Shape
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.limits import MAX_RANK, TOO_MANY_DIMENSIONS
from typeir._support.symbolic import is_symbolic
from typeir._types.base import Type
from typeir._types.meta_types import AnyType, Literal, Unknown
from typeir._types.numbers import Bool, Int, Number, UInt
from typeir._types.tensors import Tensor

_FIXED = (int, type(None))


class Positions(NamedTuple):
    """An integer, or an array of them. `extremes` has the values that decide whether all fit."""

    shape: Shape | None
    extremes: tuple[Dim | int | None, ...] = ()


class Mask(NamedTuple):
    """A bool, or an array of them, with the number that are true if that is known."""

    shape: Shape
    trues: int | None = None


def read_key(key: object) -> list[Any]:
    """Return each item as None, `...`, a slice, `Positions` or a `Mask`."""
    parts = key if isinstance(key, tuple) else (key,)
    if len(parts) > 2 * MAX_RANK:
        raise InvalidTypeError(TOO_MANY_DIMENSIONS)
    return list(map(_item, parts))


def is_fixed(key: slice) -> bool:
    """Whether a slice has nothing but ints and None."""
    return type(key.start) in _FIXED and type(key.stop) in _FIXED and type(key.step) in _FIXED


def _item(item: Any) -> Any:
    if item is None or item is ...:
        return item
    if type(item) is slice:
        return item if is_fixed(item) else slice(*map(_end, (item.start, item.stop, item.step)))
    if type(item) is int:
        return Positions((), (item,))
    if isinstance(item := _constant(item), Type):
        return _of_type(item)
    if isinstance(item, range):
        return Positions((len(item),), (*item[:1], *item[-1:]))
    if isinstance(item, list | tuple):
        return _of_list(item, 1)
    kind = None if is_symbolic(item) else getattr(getattr(item, "dtype", None), "kind", None)
    if isinstance(item, bool):
        return Mask((), int(item))
    if kind == "b":
        return Mask(item.shape, int(item.sum()))
    if kind in ("i", "u"):
        return Positions(item.shape, (int(item.min()), int(item.max())) if item.size else ())
    return Positions((), (Dim.of(item),))


def _constant(item: Any) -> Any:
    is_integer = isinstance(item, Literal) and isinstance(item.value, int | Dim)
    return item.value if is_integer else item


def _end(end: object) -> object:
    """Check the end of a slice. It stays a type if it is known only at run time."""
    if isinstance(end := _constant(end), Type):
        _of_type(end)
    return end


def _of_type(t: Type) -> Positions | Mask:
    tensor = t if isinstance(t, Tensor) else Tensor(t, ())
    if tensor.element in (Number(), Unknown(), AnyType(), None):
        return Positions(None)  # It may be a mask too, so not even the result's rank is known.
    element = tensor.element and tensor.element._operand()
    if not isinstance(element, Bool | Int | UInt):
        raise InvalidTypeError(f"an index must hold integers or bools, got {brief(t)}")
    is_mask = isinstance(element, Bool) and tensor.shape is not None
    return Mask(tensor.shape or ()) if is_mask else Positions(tensor.shape)


def _of_list(items: Any, depth: int) -> Positions | Mask:
    if depth > MAX_RANK:
        raise InvalidTypeError(TOO_MANY_DIMENSIONS)
    rows = [_of_list(x, depth + 1) if isinstance(x, list | tuple) else _item(x) for x in items]
    shapes = {getattr(row, "shape", None) for row in rows} or {()}
    if len(shapes) > 1 or None in shapes:
        raise InvalidTypeError(f"a list in a key must be an array of integers, got {brief(items)}")
    shape = len(rows), *shapes.pop()  # type: ignore[misc]
    counts: list[Any] = [row.trues for row in rows if isinstance(row, Mask)]
    if rows and len(counts) == len(rows):
        return Mask(shape, None if None in counts else sum(counts))
    # Among integers, a bool is 0 or 1.
    values = {x for row in rows for x in _extremes(row)}
    numbers = [x for x in values if type(x) is int]
    ends = (min(numbers), max(numbers)) if numbers else ()
    return Positions(shape, (*ends, *sorted(values.difference(numbers), key=str)))


def _extremes(row: Positions | Mask) -> tuple[Dim | int | None, ...]:
    return row.extremes if isinstance(row, Positions) else (row.trues and 1,)
