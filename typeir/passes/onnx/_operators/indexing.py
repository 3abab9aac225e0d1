"""Operators that pick items by position or by value, or put them in."""

import math
from typing import Any, Final

from typeir import Dim, InferenceError, int64, shapes
from typeir.passes.onnx._arithmetic import greatest, least
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._operators.declaration import partial_if, rule
from typeir.passes.onnx._operators.layout import replaced
from typeir.passes.onnx._values import FED, Item, Output, Shape, Size, Value, small_count

_FAR: Final = (1 << 31) - 1
"""Exporters write this, or more, for the end of an axis."""
_ENDS: Final = (_FAR, (1 << 63) - 1)
_WHOLE: Final = slice(None)
_ANY_SLICE: Final = slice(int64, None)


@rule("Slice", takes=range(5), keeps_rank=True)
def strided(call: Node, x: Value, *given: Any) -> Output:
    first, last, chosen, strides = given
    starts, ends = map(call.vector, (first, last)) if first else (call["starts"], call["ends"])
    axes = call.integers("axes", chosen) or range(len(starts))
    steps = call.vector(strides) if strides else [1] * len(starts)
    key: list[Any] = [_WHOLE] * x.rank
    if not len(starts) == len(ends) == len(axes) == len(steps):
        raise InferenceError("its starts, ends, axes and steps must be equally many")
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if key[axis := shapes.axis(axis, x.rank)] is not _WHOLE:
            raise InferenceError(f"axis {axis} is given twice")
        key[axis] = _as_python_slice(call, x.shape[axis], start, end, step) or _ANY_SLICE
    shape = shapes.index(x.shape, tuple(key), sizes=call.sizes)
    parts = (part for item in key for part in (item.start, item.stop, item.step))
    is_known = x.known and all(isinstance(part, int | None) for part in parts)
    return Output(shape, x.array[(*key, ...)].flat if is_known else None, x.bounds)


def _as_python_slice(call: Node, size: Size, start: Item, end: Item, step: Item) -> slice | None:
    if step == 0:
        raise InferenceError("a step is 0")
    call.require(step, "!=", 0)
    if None in (start, end, step):
        return None
    if call.proves(step, ">", 0):
        is_open = type(start) is int and start <= -_FAR and isinstance(size, Dim)
        return slice(None if is_open or start == 0 else start, None if end in _ENDS else end, step)
    # Stepping back to such an end, the specification takes nothing, and onnxruntime everything.
    if end in _ENDS or not call.proves(step, "<", 0):
        return None
    if start == -1 or start in _ENDS:
        start = None
    elif call.proves(start, "<", 0):  # From before the first item, NumPy would take nothing.
        start = greatest(call, start + size, 0)
    elif not call.proves(start, ">=", 0):
        return None
    return slice(start, None if type(end) is int and end <= -_FAR else end, step)


def check_positions(call: Node, indices: Value, size: Size, read: Shape) -> None:
    """Require that the indices are within an axis, unless a shape is empty."""
    span = indices.span
    positions: Any = dict.fromkeys(indices.known or (span[:2] if span else [None]))
    if all(type(item) is int for item in positions):
        positions = dict.fromkeys((min(positions), max(positions)))
    if span == FED:  # That a token is in the vocabulary is no matter of sizes.
        positions = {0: None}
    elif span and not span.is_reached:
        positions = {} if _is_inside(call, span.low, span.high, size) else {None: None}
    if None in positions and 0 not in read:
        call.sizes.drop("its indices are not known to be in range")
    doubtful = [n for n in positions if n is not None and not _is_inside(call, n, n, size)]
    with call.unless_empty(read if doubtful else ()):
        for position in doubtful:
            if type(position) is type(size) is int:
                raise InferenceError(f"the index {position} is out of range for the size {size}")
            if not call.proves(position, "<", 0):
                call.require(position + 1, "<=", size)
            if not call.proves(position, ">=", 0):
                call.require(-position, "<=", size)


def _is_inside(call: Node, low: Item, high: Item, size: Size) -> bool:
    return call.proves(high, "<", size) and (
        call.proves(low, ">=", 0) or call.proves(low, ">=", -size)
    )


@rule("Gather")
def _gather(call: Node, x: Value, indices: Value) -> Output | Shape:
    axis = call.axis(x)
    shape = replaced(x.shape, axis, *indices.shape)
    check_positions(call, indices, x.shape[axis], indices.shape)
    if not (x.known and indices.known and small_count(shape)):
        return Output(shape, span=x.bounds)
    if x.rank == 1:
        return Output(shape, [x.known[i] if type(i) is int else None for i in indices.known])
    return Output(shape, x.array.take(indices.known, axis).flat) if _are_ints(indices) else shape


def _are_ints(x: Value) -> bool:
    return x.known is not None and all(type(item) is int for item in x.known)


@rule("GatherElements")
def _gather_elements(call: Node, x: Value, indices: Value) -> Output | Shape:
    shape = call.expect(indices, *[None] * x.rank) if x.dims else indices.shape
    if x.dims:
        axis = call.axis(x)
        check_positions(call, indices, x.dims[axis], shape)
        for size, most in zip(replaced(shape, axis), replaced(x.dims, axis), strict=True):
            call.require(size, "<=", most)
    return _gather(call, x, indices) if x.known and x.rank == 1 else shape


@rule("GatherND", needs_items=True)
def gather_nd(call: Node, x: Value, indices: Value) -> Shape | None:
    *outer, depth = call.shape(indices, 1)
    if not isinstance(depth, int):
        return None
    batches = call.get("batch_dims", 0)
    shape = *outer, *call.shape(x, batches + depth)[batches + depth :]
    spans: Any = indices.columns or [None] * depth
    columns = [indices] if depth == 1 else [Value(indices.type, span=span) for span in spans]
    for column, size in zip(columns, x.shape[batches:], strict=False):
        check_positions(call, column, size, shape)
    partial_if(call, batches > 0)
    return shape


@rule("ScatterND", is_partial=True)
def _scatter_nd(call: Node, x: Value, indices: Value, updates: Value) -> Output:
    if x.dims and indices.dims and isinstance(depth := indices.dims[-1], int):
        call.expect(updates, *indices.dims[:-1], *call.shape(x, depth)[depth:])
    return _scattered(call, x, indices, updates)


@rule("Scatter ScatterElements", is_partial=True)
def _scattered(call: Node, x: Value, indices: Value, updates: Value) -> Output:
    is_plain = call.get("reduction", "none") == "none" and _are_ints(indices)
    is_paired = updates.dims and updates.known and len(indices.known or ()) == len(updates.known)
    if not (x.known and x.rank == 1 and is_plain and is_paired):
        return Output(x.shape)
    known = list(x.known)
    for position, item in zip(indices.items, updates.items, strict=True):
        known[position] = item
    is_ordered = len({position % len(known) for position in indices.items}) == len(indices.items)
    return Output(x.shape, known if is_ordered else None)


def _count_true(call: Node, x: Value, most: Size | None) -> Size:
    if x.known is not None and all(isinstance(item, (int, float)) for item in x.known):
        return sum(map(bool, x.known))
    if x.span and most is not None and call.proves(x.span[0], ">", 0):
        return most  # Before `Range`, exporters counted with the positions of ones.
    return call.fresh(0, most)


@rule("NonZero")
def _nonzero(call: Node, x: Value) -> Output:
    count = _count_true(call, x, shapes.count(x.dims))
    if x.known and isinstance(count, int) and x.rank == 1:
        return Output((1, count), [index for index, item in enumerate(x.known) if item])
    return Output(((x.dims and x.rank) or None, count))  # For a scalar, runtimes give 0 rows or 1.


@rule("Compress")
def _compress(call: Node, x: Value, condition: Value) -> Shape:
    axis = call.axis(x) if "axis" in call.attributes else None
    size = shapes.count(x.dims) if axis is None else x.shape[axis]
    flags = shapes.count(condition.dims)
    if call.proves(flags, "<=", size):
        count = _count_true(call, condition, flags)
    else:
        count = call.fresh(0, None if flags is None else least(call, size, flags))
    return (count,) if axis is None else replaced(x.shape, axis, count)


@rule("Unique", needs_items=True)
def _unique(call: Node, x: Value) -> list[Any]:
    axis = call.axis(x) if "axis" in call.attributes and x.dims is not None else None
    size = shapes.count(x.dims) if axis is None else x.shape[axis]
    count = call.fresh(int(call.proves(size, ">", 0)), size)
    flat = None if "axis" in call.attributes else (count,)
    return [flat if axis is None else replaced(x.shape, axis, count), (count,), (size,), (count,)]


@rule("TopK")
def _top_k(call: Node, x: Value, k: Value | None = None) -> Shape:
    axis = call.axis(x)
    call.expect(k, 1)
    count = k.item if k else call["k"]
    call.require(count, "<=", x.shape[axis])
    count = call.fresh(0, x.shape[axis]) if count is None else call.size(count)
    return replaced(x.shape, axis, count)


@rule("NonMaxSuppression", is_partial=True)
def _suppress(call: Node, boxes: Value, scores: Value, *options: Value | None) -> Shape:
    batch, count, _ = call.expect(boxes, None, None, 4)
    return call.fresh(0, math.prod(call.expect(scores, batch, None, count))), 3
