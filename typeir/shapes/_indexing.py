"""The shape of `x[key]`, and what `x[key] = value` needs."""

from typing import Any

from typeir._sizes.dims import Dimension
from typeir._sizes.shapes import Shape, ShapeLike, brief_shape, element_count
from typeir._support.errors import InferenceError
from typeir.shapes._broadcasting import stretched
from typeir.shapes._keys import Mask, Positions, read_key
from typeir.shapes._operator import Operator
from typeir.shapes._ranges import slice_length
from typeir.shapes._sizes import Sizes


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


def _indexed(op: Operator, shape: Shape | None, items: list[Any]) -> Shape | None:
    if (ellipses := sum(item is ... for item in items)) > 1:
        raise InferenceError("a key can have only one ...")
    if shape is None or any(type(x) is Positions and x.shape is None for x in items):
        return op.shape(None)
    spare = len(shape) - sum(map(_axes_taken, items))
    if spare < 0:
        taken = len(shape) - spare
        raise InferenceError(f"the key takes {taken} axes, too many for {brief_shape(shape)}")
    result: list[Dimension] = []
    arrays: dict[int, Shape] = {}
    """The shape of each index that is no slice, by its place in the key."""
    positions: list[tuple[Positions, int]] = []
    axis = start = 0
    for place, item in enumerate(items if ellipses else [*items, ...]):
        sizes = shape[axis : axis + (spare if item is ... else _axes_taken(item))]
        if item is None or item is ...:
            result += (1,) if item is None else sizes
        elif isinstance(item, slice):
            result.append(slice_length(op, sizes[0], item, axis))
        else:
            start = start if arrays else len(result)
            if isinstance(item, Mask):
                arrays[place] = (_masked(op, sizes, item, axis),)
            else:
                arrays[place] = op.shape(item.shape) or ()
                positions.append((item, axis))
        axis += len(sizes)
    picked = op.broadcast(*arrays.values()) or () if any(arrays.values()) else ()
    for item, axis in positions:
        # NumPy looks at the items of an array only if the arrays together pick any.
        _check_range(op, element_count(picked) if item.shape else 1, shape[axis], item, axis)
    if picked and max(arrays) - min(arrays) >= len(arrays):  # They are apart, so they go first.
        start = 0
    return op.result([*result[:start], *picked, *result[start:]])


def _check_range(
    op: Operator, count: Dimension, size: Dimension, item: Positions, axis: int
) -> None:
    where = f"on axis {axis}, in the index"
    for position in map(op.length, item.extremes or (0,)):  # An empty axis has no position at all.
        op.require_unless_empty(count, position, "<", size, where)
        if not op.sizes.proves(position, ">=", 0):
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


def _axes_taken(item: object) -> int:
    return len(item.shape) if isinstance(item, Mask) else int(item is not None and item is not ...)
