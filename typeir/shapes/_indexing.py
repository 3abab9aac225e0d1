"""The shape of `x[key]`, what `x[key] = value` needs, and the lengths of slices and ranges."""

from typing import Any, NamedTuple

from typeir._sizes import polynomial
from typeir._sizes.dims import Dim, Dimension, DimensionLike, to_polynomial
from typeir._sizes.shapes import Shape, ShapeLike, brief_shape, element_count, floor_of
from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir._support.limits import MAX_DIMENSION, MAX_RANK, TOO_MANY_DIMENSIONS
from typeir._support.symbolic import is_symbolic
from typeir._types.base import Type
from typeir._types.meta_types import AnyType, Literal, Unknown
from typeir._types.numbers import Bool, Int, Number, UInt
from typeir._types.tensors import Tensor
from typeir.shapes._broadcasting import stretched
from typeir.shapes._operator import Operator
from typeir.shapes._sizes import MAX_WEIGHT, Sizes

_FIXED = (int, type(None))


class Positions(NamedTuple):
    """An integer, or an array of them. `extremes` has the values that decide whether all fit."""

    shape: Shape | None
    extremes: tuple[Dim | int | None, ...] = ()


class Mask(NamedTuple):
    """A bool, or an array of them, with the number that are true if that is known."""

    shape: Shape
    trues: int | None = None


def index(shape: ShapeLike | None, key: object, *, sizes: Sizes | None = None) -> Shape | None:
    """Return the shape of `x[key]`, as NumPy has it.

    The key is one item or a tuple of them: an int, a `Dim`, a slice of those, None, `...`, a list,
    a `range`, a NumPy array, or the type of an integer or of a tensor of integers or bools. How
    much a mask's type takes, or a slice with a type for an end, is a fresh size under `sizes` and
    else None.

    Raises `InferenceError` if an index is out of range, or the key does not fit the shape.

    >>> from typeir import Dim
    >>> print(*index((512, 4), (slice(0, Dim("S")), None)))
    min(S,512) 1 4
    """
    with Operator("index", sizes) as op:
        return _indexed(op, op.shape(shape), read_key(key))


def assign(
    shape: ShapeLike | None,
    key: object,
    value_shape: ShapeLike | None,
    *,
    sizes: Sizes | None = None,
) -> Shape | None:
    """Check `x[key] = value` as NumPy would, with the key of `index`, and return the shape of `x`.

    Raises `InferenceError` as `index` does, or if the value does not broadcast to `x[key]`.
    """
    with Operator("assign", sizes) as op:
        given, items, value = op.shape(shape), read_key(key), op.shape(value_shape)
        target = _indexed(op, given, items)
        if given is None or target is None or value is None:
            return given
        if None not in value and value == target[len(target) - len(value) :]:
            return op.result(given)
        where = f"to store {brief_shape(value)} in {brief_shape(target)}"
        is_one_item = not target and ... not in items
        is_one_mask = [type(x) for x in items] == [Mask] and len(target) == 1
        spare = max(len(value) - len(target), 0)
        if spare and (is_one_item or is_one_mask):
            raise InferenceError(f"{where}, the value has too many axes")
        # An array in the key makes NumPy reshape the value, which any empty one survives.
        is_reshaped = any(type(x) is Mask or (type(x) is Positions and x.shape) for x in items)
        count = element_count(value[spare:]) if is_reshaped else 1
        for size in value[:spare]:
            op.require_unless_empty(count, size, "==", 1, where)
        for size, wanted in zip(reversed(value), reversed(target), strict=False):
            op.at(where, stretched, op.sizes, size, wanted)
        return op.result(given)


def arange(
    start: DimensionLike,
    stop: DimensionLike,
    step: DimensionLike = 1,
    *,
    sizes: Sizes | None = None,
) -> Dimension:
    """Return the length of `range(start, stop, step)`. Raises `InferenceError` for a step of 0.

    >>> print(arange(5, "N"))
    max(N-5,0)
    """
    with Operator("arange", sizes) as op:
        first, last, stride = op.integer(start), op.integer(stop), op.integer(step)
        op.require(stride, "!=", 0, "in the step")
        if first is None or last is None or stride is None:
            return None
        return op.length(_steps(op, last - first, stride))


def _indexed(op: Operator, shape: Shape | None, items: list[Any]) -> Shape | None:
    if items.count(...) > 1:
        raise InferenceError("a key can have only one ...")
    taken = 0
    for item in items:
        if type(item) is Positions and item.shape is None:
            shape = None
        elif item is not None and item is not ...:
            taken += len(item.shape) if type(item) is Mask else 1
    if shape is None:
        return op.shape(None)
    if (spare := len(shape) - taken) < 0:
        raise InferenceError(f"the key takes {taken} axes, too many for {brief_shape(shape)}")
    result: list[Dimension] = []
    arrays: dict[int, Shape] = {}
    """The shape of each index that is no slice, by its place in the key."""
    positions: list[tuple[Positions, int]] = []
    axis = start = 0
    for place, item in enumerate(items):
        start = start if arrays else len(result)
        if type(item) is slice:
            result.append(_slice_length(op, shape[axis], item, axis))
            axis += 1
        elif item is None:
            result.append(1)
        elif item is ...:
            result += shape[axis : axis + spare]
            axis += spare
        elif type(item) is Mask:
            arrays[place] = (_masked(op, shape[axis : axis + len(item.shape)], item, axis),)
            axis += len(item.shape)
        else:
            arrays[place] = op.shape(item.shape) or ()
            positions.append((item, axis))
            axis += 1
    result += shape[axis:]
    picked = op.broadcast(*arrays.values()) or () if any(arrays.values()) else ()
    for item, axis in positions:
        # NumPy looks at the items of an array only if the arrays together pick any.
        _check_range(op, element_count(picked) if item.shape else 1, shape[axis], item, axis)
    if picked and max(arrays) - min(arrays) >= len(arrays):  # They are apart, so they go first.
        start = 0
    result[start:start] = picked
    return op.result(result)


def _check_range(
    op: Operator, count: Dimension, size: Dimension, item: Positions, axis: int
) -> None:
    where = f"on axis {axis}, in the index"
    for position in map(op.length, item.extremes or (0,)):  # An empty axis has no position at all.
        op.require_unless_empty(count, position, "<", size, where)
        if not op.proves(position, ">=", 0):
            op.require_unless_empty(count, position, ">=", None if size is None else -size, where)


def _masked(op: Operator, sizes: Shape, mask: Mask, axis: int) -> Dimension:
    """Return how many items a mask picks. NumPy lets an axis of length 0 fit any other."""
    shape = op.shape(mask.shape) or ()
    for n, (size, length) in enumerate(zip(sizes, shape, strict=True), axis):
        op.require_unless_empty(length, size, "==", length, f"on axis {n}, under the mask")
    if mask.trues is not None:
        return mask.trues
    most = element_count(tuple([b if a is None else a for a, b in zip(shape, sizes, strict=True)]))
    return 0 if most == 0 else op.fresh(most)


def _slice_length(op: Operator, size: Dimension, key: slice, axis: int) -> Dimension:
    """Return how much of an axis a slice takes. An end that is a type is known only at run time."""
    if type(size) is int and _is_fixed(key) and key.step != 0:
        return len(range(size)[key])
    parts = key.start, key.stop, key.step
    start, stop, step = [None if x is None or isinstance(x, Type) else op.integer(x) for x in parts]
    if step is not None:
        op.require(step, "!=", 0, f"on axis {axis}, in the step")
    if (start, stop, step).count(None) > sum(part is None for part in parts):
        return op.fresh(size)
    step = 1 if step is None else step
    if size is None or (start is None and stop is None and step in (1, -1)):
        return size
    if op.proves(step, ">=", 0):
        low = 0 if start is None else _position(op, start, size)
        high = size if stop is None else _position(op, stop, size)
    elif op.proves(step, "<=", 0):  # It takes from what the opposite slice would cover.
        low = 0 if stop is None else _position(op, stop, size) + 1
        high, step = size if start is None else _position(op, start, size) + 1, -step
    else:
        return op.fresh(size)
    spans = high - low, high, size - low, size  # Each end is inside the axis, or stops at its edge.
    length = _steps(op, Dim.min(*spans), step)
    is_long = op._given and polynomial.weight(to_polynomial(length)) > MAX_WEIGHT
    return op.sizes._ledger.abbreviated(length) if is_long else length


def _position(op: Operator, end: Dim | int, size: Dim | int) -> Dim | int:
    """Return an end of a slice counted from the start, but not yet clamped."""
    if isinstance(end, int) and abs(end) >= MAX_DIMENSION:
        return size if end > 0 else -1
    if op.proves(end, ">=", 0):
        return end
    return end + size * (1 if op.proves(end, "<", 0) else Dim.min(Dim.max(-end, 0), 1))


def _steps(op: Operator, span: Dim | int, step: Dim | int) -> Dim | int:
    length = op.sizes.simplify(span)
    if step != 1 and op.proves(step, ">=", 1):
        return floor_of(op.sizes.simplify(Dim.max(length, 0)) + step - 1, step)
    return op.sizes.simplify(Dim.max(length if step == 1 else -(-length // step), 0))


def read_key(key: object) -> list[Any]:
    """Return each item as None, `...`, a slice, `Positions` or a `Mask`."""
    parts = key if isinstance(key, tuple) else (key,)
    if len(parts) > 2 * MAX_RANK:
        raise InvalidTypeError(TOO_MANY_DIMENSIONS)
    return list(map(_item, parts))


def _is_fixed(key: slice) -> bool:
    """Whether a slice has nothing but ints and None."""
    return type(key.start) in _FIXED and type(key.stop) in _FIXED and type(key.step) in _FIXED


def _item(item: Any) -> Any:
    if item is None or item is ...:
        return item
    if type(item) is slice:
        return item if _is_fixed(item) else slice(*map(_end, (item.start, item.stop, item.step)))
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
    row_shape, *others = {getattr(row, "shape", None) for row in rows} or {()}
    if others or row_shape is None:
        raise InvalidTypeError(f"a list in a key must be an array of integers, got {brief(items)}")
    shape = len(rows), *row_shape
    counts: list[Any] = [row.trues for row in rows if isinstance(row, Mask)]
    if rows and len(counts) == len(rows):
        return Mask(shape, None if None in counts else sum(counts))
    values = {x for row in rows if isinstance(row, Positions) for x in row.extremes}
    values.update(count and 1 for count in counts)  # Among integers, a bool is 0 or 1.
    numbers = [x for x in values if type(x) is int]
    ends = (min(numbers), max(numbers)) if numbers else ()
    return Positions(shape, (*ends, *sorted(values.difference(numbers), key=str)))
