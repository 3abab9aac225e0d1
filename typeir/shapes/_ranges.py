"""The lengths of ranges and of slices."""

from typeir._sizes.dims import Dim, Dimension, DimensionLike
from typeir._support.limits import MAX_DIMENSION
from typeir._types.base import Type
from typeir.shapes._operator import Operator, floor_of
from typeir.shapes._sizes import Sizes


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


def slice_length(op: Operator, size: Dimension, key: slice, axis: int) -> Dimension:
    """Return how much of an axis a slice takes. An end that is a type is known only at run time."""
    parts = key.start, key.stop, key.step
    start, stop, step = (None if isinstance(x, Type) else op.integer(x) for x in parts)
    if step is not None:
        op.require(step, "!=", 0, f"on axis {axis}, in the step")
    if (start, stop, step).count(None) > sum(part is None for part in parts):
        return op.fresh(size)
    step = 1 if step is None else step
    if size is None:
        return None
    if start is None and stop is None and step in (1, -1):
        return size
    if type(size) is int and not any(isinstance(x, Dim) for x in (start, stop, step)):
        return len(range(size)[start:stop:step])  # type: ignore[index]
    if op.sizes.proves(step, ">=", 0):
        low = 0 if start is None else _position(op, start, size)
        high = size if stop is None else _position(op, stop, size)
    elif op.sizes.proves(step, "<=", 0):  # It takes from what the opposite slice would cover.
        low = 0 if stop is None else _position(op, stop, size) + 1
        high, step = size if start is None else _position(op, start, size) + 1, -step
    else:
        return op.fresh(size)
    spans = high - low, high, size - low, size  # Each end is inside the axis, or stops at its edge.
    return op.shortened(_steps(op, Dim.min(*spans), step))


def _position(op: Operator, end: Dim | int, size: Dim | int) -> Dim | int:
    """Return an end of a slice counted from the start, but not yet clamped."""
    if isinstance(end, int) and abs(end) >= MAX_DIMENSION:
        return size if end > 0 else -1
    if op.sizes.proves(end, ">=", 0):
        return end
    return end + size * (1 if op.sizes.proves(end, "<", 0) else Dim.min(Dim.max(-end, 0), 1))


def _steps(op: Operator, span: Dim | int, step: Dim | int) -> Dim | int:
    length = op.sizes.simplify(span)
    if step != 1 and op.sizes.proves(step, ">=", 1):
        return floor_of(op.sizes.simplify(Dim.max(length, 0)) + step - 1, step)
    return op.sizes.simplify(Dim.max(length if step == 1 else -(-length // step), 0))
