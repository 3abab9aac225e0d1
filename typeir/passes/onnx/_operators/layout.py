"""Operators that rearrange a tensor's items: reshaping, joining, splitting and padding."""

import math
from collections import Counter
from typing import Any

import numpy

from typeir import Dim, InferenceError, shapes
from typeir.passes.onnx._call import UNCHECKED, Node
from typeir.passes.onnx._errors import MalformedError
from typeir.passes.onnx._operators.declaration import partial_if, rule
from typeir.passes.onnx._operators.elementwise import stretched
from typeir.passes.onnx._values import Item, NotKnownError, Output, Shape, Size, Value, small_count


@rule("Reshape", keeps_items=True)
def _reshape(call: Node, x: Value, target: Value) -> Output:
    wanted = list(call.vector(target))
    for axis, size in enumerate(wanted):
        if isinstance(size, Dim) and x.dims and x.dims[axis : axis + 1] == (size,):
            continue
        if isinstance(size, Dim) and not call.proves(size, ">", 0):
            wanted[axis] = _doubtful_size(call, x, target, axis)
        elif size == 0 and not call.get("allowzero"):
            wanted[axis] = x.dims and call.shape(x, axis + 1)[axis]
    if call.get("allowzero") and wanted.count(-1) == 1:
        others = [size for size in wanted if size != -1]
        if not all(call.proves(size, ">", 0) for size in others):
            wanted[wanted.index(-1)] = _beside_zeros(call, x.dims, others)
            if 0 not in others:
                return Output(wanted, x.known, x.span)
    return Output(shapes.reshape(x.dims, wanted, sizes=call.sizes), x.known, x.span)


def _beside_zeros(call: Node, shape: Any, others: list[Item]) -> Size | None:
    """Return the -1 beside sizes that may be 0. If one is, onnxruntime leaves all zeros out."""
    if shape is None or None in others:
        return None
    given, taken = Counter(shape), Counter(others)
    divisors = [size for size in (taken - given).elements() if size != 0]
    if not all(call.proves(size, ">", 0) for size in divisors):
        return None
    least = 1 - Dim.min(*others, 1)
    count = math.prod(Dim.max(size, least) for size in (given - taken).elements())
    return call.divide(call.sizes.simplify(count), math.prod(divisors))


def _doubtful_size(call: Node, x: Value, target: Value, axis: int) -> Item:
    """Return what a size in a target comes to, if it may be -1, or 0, which copies the input's."""
    size = target.items[axis]
    if -1 in target.items:
        call.require(size, ">=", 0)
    elif not call.proves(size, ">=", 0):
        return None
    if call.get("allowzero"):
        return size
    if x.dims is None:
        return None
    if axis >= x.rank:
        call.require(size, ">=", 1)
        return size
    if_zero = call.sizes.copy()
    try:
        if_zero.assume(size, "==", 0)
        if if_zero.proves(x.dims[axis], "==", 0):
            return size
        wanted = [if_zero.simplify(item) for item in target.items]
        wanted = [x.dims[i] if item == 0 else item for i, item in enumerate(wanted[: x.rank])]
        wanted += target.items[x.rank :]
        sure = [n if n == -1 or if_zero.proves(n, ">", 0) else None for n in wanted]
        shapes.reshape(x.dims, sure, sizes=if_zero)
    except InferenceError:
        if not call.sizes.rigid:
            call.require(size, ">=", 1)
            return size
    return size + (1 - Dim.min(size, 1)) * x.dims[axis]


@rule("Flatten", keeps_items=True)
def _flatten(call: Node, x: Value) -> Output:
    if x.dims is None:
        return Output((None if call["axis"] else 1, None))
    axis = x.rank if call["axis"] == x.rank else call.axis(x)
    return Output((math.prod(x.dims[:axis]), math.prod(x.dims[axis:])), x.known, x.span)


@rule("Squeeze")
def _squeeze(call: Node, x: Value, given: Value | None = None) -> Output:
    if given and given.dims == (1,) and given.known is None:  # Of more axes, two may be the same.
        return Output([None] * (x.rank - 1))
    axes = call.integers("axes", given)
    if not axes:
        ones = [axis for axis, size in enumerate(x.shape) if not call.proves(size, "!=", 1)]
        # An empty list means no axes to ONNX's own inference, and all of them to onnxruntime.
        if ones and (axes is not None or any(x.shape[axis] != 1 for axis in ones)):
            raise NotKnownError
        axes = ones
    distinct = {shapes.axis(axis, x.rank) for axis in axes}
    return Output(shapes.squeeze(x.shape, sorted(distinct), sizes=call.sizes), x.known, x.span)


@rule("Unsqueeze")
def _unsqueeze(call: Node, x: Value, given: Value | None = None) -> Output:
    if given and given.known is None:
        return Output([None] * (x.rank + len(given.items)))
    return Output(shapes.expand_dims(x.shape, call.integers("axes", given)), x.known, x.span)


@rule("Transpose")
def _transpose(call: Node, x: Value) -> Output:
    order = call.get("perm") or None
    shape = shapes.transpose(call.expect(x, *[None] * len(order)) if order else x.shape, order)
    return Output(shape, x.known and x.array.transpose(order).flat, x.span)


@rule("Expand", keeps_items=True)
def _expand(call: Node, x: Value, target: Value) -> Output:
    wanted = call.vector(target)
    sizes = tuple(1 if size is None else call.size(size) for size in wanted)
    shape: Any = call.broadcast([x.shape, sizes])
    if None in wanted:  # A size that is not known can widen only an axis of 1.
        pairs = zip(shape, (1,) * (len(shape) - len(wanted)) + wanted, strict=True)
        shape = [None if n is None and not call.proves(m, "!=", 1) else m for m, n in pairs]
    return Output(shape, x.known and stretched(x, shape), x.span or x.bounds)


@rule("Tile", keeps_rank=True, keeps_items=True)
def _tile(call: Node, x: Value, repeats: Value) -> Output:
    counts = [call.size(count) for count in call.vector(repeats)]
    shape: Any = shapes.tile(call.expect(x, *[None] * len(counts)), counts, sizes=call.sizes)
    is_small = x.known and small_count(shape)
    return Output(shape, numpy.tile(x.array, counts).flat if is_small else None, x.span)


@rule("Concat")
def _concat(call: Node, *inputs: Value) -> Output:
    if call["axis"] in (0, -1) and all(x.known and x.dims == (len(x.known),) for x in inputs):
        known = [item for x in inputs for item in x.items]  # Most often, it builds a shape.
        return Output((len(known),), known)
    kept = tuple(x for x in inputs if not x.dims or x.dims[call.axis(x)] != 0)
    if kept != inputs and any(x.dims and call.proves(shapes.count(x.dims), ">", 0) for x in kept):
        inputs = kept
    shape = concatenated(call, [x.dims for x in inputs])
    if shape is None or not any(x.known for x in inputs) or not small_count(shape):
        spans: Any = [x.span for x in inputs if x.span and x.dims and x.dims[-1] == 1]
        are_columns = shape and shape[-1] == len(spans) == len(inputs)
        return Output(shape, span=tuple(spans) if are_columns else None)
    if call.axis(inputs[0]) == 0:
        return Output(shape, [item for x in inputs for item in x.items])
    return Output(shape, numpy.concatenate([x.array for x in inputs], call["axis"]).flat)


def concatenated(call: Node, operands: list[Any]) -> Any:
    """Join shapes as onnxruntime does, which does not look at the other sizes of an empty tensor.

    It takes them from the tensors that have items, or else from the first.
    """
    if len(ranks := {len(shape) for shape in operands if shape is not None}) == 1:
        rank = ranks.pop()
        operands = [shape or (None,) * rank for shape in operands]
        differing = {n for n, sizes in enumerate(zip(*operands, strict=True)) if len({*sizes}) > 1}
        if differing := differing - {call["axis"], call["axis"] + rank}:
            zeros = [{n for n in shape if not call.proves(n, ">", 0)} for shape in operands]
            if all(zeros[0] <= others - {None} for others in zeros):
                zeros[0] = set()  # If the first is empty, all are.
            operands = [
                [None if may_be_empty and n in differing else size for n, size in enumerate(shape)]
                for shape, may_be_empty in zip(operands, zeros, strict=True)
            ]
    return shapes.concat(operands, call["axis"], sizes=call.sizes)


@rule("Split", keeps_rank=True)
def _split(call: Node, x: Value, given: Value | None = None) -> list[Output]:
    axis, count = call.axis(x), call.outputs
    size = x.shape[axis]
    if given and given.dims != (0,):
        lengths: Any = given.known or [None] * count
    elif "split" in call.attributes:
        lengths = call["split"]
    elif "num_outputs" in call.attributes:
        count = min(call.positive("num_outputs"), count + 1)
        part = (size + count - 1) // count
        lengths = [part] * (count - 1) + [size - part * (count - 1)]
    else:
        lengths = [call.divide(size, count)] * count
    if len(lengths) != call.outputs:
        raise MalformedError(f"it has {call.outputs} outputs, and another number of parts")
    return parts(call, x, axis, lengths)


def parts(call: Node, x: Value, axis: int, lengths: Any) -> list[Output]:
    """Return the pieces of a tensor, whose lengths on one axis must add up."""
    # Each unknown length but the last gets a name, and that one is what they leave.
    named = [
        call.fresh() if n is None and None in lengths[i + 1 :] else n for i, n in enumerate(lengths)
    ]
    pieces: list[Any] = shapes.split(x.shape, named, axis, sizes=call.sizes)
    if not (x.known and all(type(size) is int for size in named)):
        return list(map(Output, pieces))
    arrays = numpy.split(x.array, numpy.cumsum(named[:-1], dtype=int), axis)
    return [Output(shape, array.flat) for shape, array in zip(pieces, arrays, strict=True)]


def replaced(shape: Shape, axis: int, *sizes: Any) -> Shape:
    """Return a shape with some sizes in the place of one axis."""
    return *shape[:axis], *sizes, *shape[axis + 1 :]


@rule("Pad", takes=range(4), keeps_rank=True)
def pad(call: Node, x: Value, pads: Value | None, fill: Any, axes: Value | None) -> Output:
    listed = call.integers("axes", axes)
    chosen = [shapes.axis(axis, x.rank) for axis in (range(x.rank) if listed is None else listed)]
    widths = call.vector(pads) if pads else call["pads"]
    if len(widths) != 2 * len(chosen):
        raise InferenceError(f"{len(chosen)} axes need {2 * len(chosen)} pads, not {len(widths)}")
    pairs = dict(zip(chosen, zip(widths, widths[len(chosen) :], strict=False), strict=True))
    shape = shapes.pad(x.shape, [pairs.get(n, (0, 0)) for n in range(x.rank)], sizes=call.sizes)
    partial_if(call, fill and fill.dims not in (None, (), (1,)))
    if call["mode"] != "constant":  # It pads with its own items, so it must have them.
        is_filled = all(call.proves(size, ">", 0) for size in x.shape)
        if not (is_filled and all(call.proves(width, ">=", 0) for width in widths)):
            call.sizes.drop(UNCHECKED)
        elif call["mode"] == "reflect":
            for axis, width in zip(chosen * 2, widths, strict=True):
                call.require(width, "<", x.shape[axis])
    is_plain = call["mode"] == "constant" and all(type(n) is int and n >= 0 for n in widths)
    if x.known and pads and len(widths) == 2 == 2 * x.rank and is_plain and small_count(shape):
        item = [fill.item if fill else 0]
        return Output(shape, [*item * widths[0], *x.known, *item * widths[1]])
    return Output(shape)


@rule("CenterCropPad", keeps_rank=True)
def _center_crop(call: Node, x: Value, target: Value) -> Shape:
    shape = x.shape
    for axis, size in zip(call.get("axes") or range(x.rank), target.items, strict=True):
        shape = replaced(shape, shapes.axis(axis, x.rank), call.size(size))
    return shape


@rule("DepthToSpace SpaceToDepth")
def _move_blocks(call: Node, x: Value) -> Shape:
    batch, channels, height, width = call.expect(x, None, None, None, None)
    block = call.positive("blocksize")
    if call.name == "DepthToSpace":
        return batch, call.divide(channels, block * block), height * block, width * block
    return batch, channels * block * block, call.divide(height, block), call.divide(width, block)


@rule("Pack", is_partial=True)
def _pack(call: Node, x: Value) -> Shape:
    axis = call.axis(x)
    word = 32 if call["output_type"] == 12 else 8
    if "bits" in call.attributes:
        group, width = 1, call.positive("bits")
    else:
        group = call.positive("group_size")
        width = (call.positive("radix") ** min(group, 64) - 1).bit_length()
    groups = (x.shape[axis] + group - 1) // group
    return replaced(x.shape, axis, (groups * width + word - 1) // word)


@rule("Unpack", is_partial=True)
def _unpack(call: Node, x: Value, count: Value) -> Shape:
    return replaced(x.shape, call.axis(x), call.size(count.item))
