"""The shape of `x[key]`."""

from typing import Any

from typeir._sizes.dims import Dim, Dimension
from typeir._sizes.shapes import Shape, ShapeLike, brief_shape, element_count
from typeir._support.coercion import bounded_tuple
from typeir._support.errors import InferenceError, InvalidTypeError
from typeir._support.limits import MAX_RANK, TOO_MANY_DIMENSIONS
from typeir._support.writer import brief
from typeir._types.base import Type
from typeir._types.meta_types import AnyType, Unknown
from typeir._types.numbers import Bool, Int, Number, UInt
from typeir._types.tensors import Tensor
from typeir.kernel import Literal
from typeir.shapes._operator import Operator
from typeir.shapes._ranges import slice_length
from typeir.shapes._sizes import Sizes


def index(shape: ShapeLike | None, key: object, *, sizes: Sizes | None = None) -> Shape | None:
    """Return the shape of `x[key]`, as NumPy has it.

    The key is one item or a tuple of them: an int, a `Dim`, a slice of those, None, `...`, or the
    type of an integer, or of a tensor of integers or bools. How much a mask takes, or a slice with
    a type for an end, is a fresh size under `sizes` and else None.

    Raises `InferenceError` if an index is out of range, or the key does not fit the shape.

    >>> print(*index((512, 4), (slice(0, Dim("S")), None)))
    min(S,512) 1 4
    """
    with Operator("index", sizes) as op:
        given = op.shape(shape)
        parts = key if isinstance(key, tuple) else (key,)
        items = list(map(_item, bounded_tuple(parts, "a key", 2 * MAX_RANK, TOO_MANY_DIMENSIONS)))
        ellipses = sum(item is ... for item in items)
        if ellipses > 1:
            raise InferenceError("a key can have only one ...")
        if given is None or any(isinstance(x, Tensor) and x.shape is None for x in items):
            return None
        spare = len(given) - sum(map(_axes_taken, items))
        if spare < 0:
            taken = len(given) - spare
            raise InferenceError(f"the key takes {taken} axes, too many for {brief_shape(given)}")
        return _indexed(op, given, items if ellipses else [*items, ...], spare)


def _indexed(op: Operator, shape: Shape, items: list[Any], spare: int) -> Shape | None:
    result: list[Dimension] = []
    arrays: dict[int, Shape] = {}
    """The shape of each index that is no slice, by its place in the key."""
    axis = start = 0
    for place, item in enumerate(items):
        taken = shape[axis : axis + (spare if item is ... else _axes_taken(item))]
        if item is None or item is ...:
            result += (1,) if item is None else taken
        elif isinstance(item, slice):
            result.append(slice_length(op, taken[0], item, axis))
        else:
            start = start if arrays else len(result)
            arrays[place] = _picked(op, taken, item, axis)
        axis += len(taken)
    if not any(arrays.values()):
        return op.result(result)
    picked = op.broadcast(*arrays.values()) or ()
    if max(arrays) - min(arrays) >= len(arrays):  # They are not side by side, so they go first.
        start = 0
    return op.result([*result[:start], *picked, *result[start:]])


def _picked(op: Operator, taken: Shape, item: Any, axis: int) -> Shape:
    """Return the shape of the positions that an integer, an array or a mask picks."""
    if isinstance(item, bool):
        return (int(item),)
    if not isinstance(item, Tensor):
        position, size = op.integer(item), taken[0]
        if size is not None:
            op.require(position, "<", size, f"on axis {axis}, in the index")
            op.require(position, ">=", -size, f"on axis {axis}, in the index")
        return ()
    given = op.shape(item.shape) or ()
    if not isinstance(item.element, Bool):
        return given
    pairs = enumerate(zip(taken, given, strict=True), axis)
    mask = tuple([op.merge(a, b, f"on axis {n}, under the mask") for n, (a, b) in pairs])
    return (op.fresh(element_count(mask)),)


def _item(item: object) -> Any:
    """Return an item of a key, with a tensor of rank 0 in the place of a number's type."""
    if isinstance(item, slice):
        return slice(
            *[_item(x) if isinstance(x, Type) else x for x in (item.start, item.stop, item.step)]
        )
    if not isinstance(item, Type):
        return item
    if isinstance(item, Literal) and isinstance(item.value, int | Dim):
        return item.value
    tensor = item if isinstance(item, Tensor) else Tensor(item, ())
    element = tensor.element and tensor.element._operand()
    if tensor.element in (Number(), Unknown(), AnyType()):
        return Tensor()  # It may be a mask or positions, so not even the result's rank is known.
    if element is not None and not isinstance(element, Bool | Int | UInt):
        raise InvalidTypeError(f"an index must hold integers or bools, got {brief(item)}")
    return Tensor(element, tensor.shape)


def _axes_taken(item: object) -> int:
    if isinstance(item, Tensor) and isinstance(item.element, Bool):
        return item.rank or 0
    return int(not (item is None or item is ... or isinstance(item, bool)))
