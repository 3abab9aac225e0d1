"""Operators that sample an image or a signal: resizing, regions, grids and Fourier transforms."""

import math
from fractions import Fraction
from typing import Any

import typeir as ti
from typeir import InferenceError, shapes
from typeir.passes.onnx import _arithmetic as items
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._operators.declaration import partial_if, rule
from typeir.passes.onnx._operators.layout import replaced
from typeir.passes.onnx._values import Item, NotKnownError, Shape, Size, Value


@rule("Resize Upsample", takes=range(4), keeps_rank=True)
def _resize(call: Node, x: Value, *more: Any) -> tuple[Size | None, ...]:
    first, scales, target = (v if v and v.dims != (0,) else None for v in more)
    if call.opset < 11 or call.name == "Upsample":
        scales = first
    if not (target or scales or "scales" in call.attributes):
        raise InferenceError("it needs either scales or sizes")
    given = source.items if (source := target or scales) else call["scales"]
    before = x.shape if "axes" in call.attributes else call.expect(x, *[None] * len(given))
    axes = [shapes.axis(axis, len(before)) for axis in call.get("axes") or range(len(before))]
    shape: list[Any] = list(before)
    old = [before[axis] for axis in axes]
    new: list[Any]
    if not target:
        new = [_scaled(call, n, scale) for n, scale in zip(old, given, strict=True)]
    elif (policy := call.get("keep_aspect_ratio_policy", "stretch")) == "stretch":
        new = list(map(call.size, given))
    else:
        new = _in_proportion(old, given, min if policy == "not_larger" else max)
    for axis, size in zip(axes, new, strict=True):
        if target and size is not None:  # An axis is empty both before and after, or neither.
            call.require(ti.Dim.min(size, 1), "==", ti.Dim.min(shape[axis], 1))
        shape[axis] = size
    if call["mode"] != "nearest":  # Only the nearest item can be taken along any axes.
        partial_if(call, x.dims and x.dims[:-2][:2] != tuple(shape[:-2][:2]))
    return tuple(shape)


def _scaled(call: Node, size: Size, scale: Item) -> Size | None:
    if not items.is_number(scale):
        call.require(scale := items.whole(scale), ">", 0)
        return None if scale is None else size * scale
    if scale <= 0:
        raise InferenceError(f"a scale must be positive, and one is {scale}")
    if scale == 1:
        return size
    if not isinstance(size, int):
        return items.scaled(call, size, scale)
    product = items.rounded(_single(size) * scale, ti.float32)
    return None if product is None else int(product)


def _in_proportion(old: list[Any], wanted: Any, pick: Any) -> list[int | None]:
    if not all(type(size) is int and size > 0 for size in (*old, *wanted)):
        return [None] * len(old)
    scale = pick(map(Fraction, wanted, old))
    exact = [math.floor(scale * size + Fraction(1, 2)) for size in old]
    near = [math.floor(_single(_single(scale) * size) + 0.5) for size in old]
    return [a if a == b else None for a, b in zip(exact, near, strict=True)]


def _single(number: Any) -> float:
    return items.rounded(float(number), ti.float32) or 0.0


@rule("RoiAlign", is_partial=True)
def _align_regions(call: Node, x: Value, regions: Value, batches: Value) -> Shape:
    (count,) = call.expect(batches, call.expect(regions, None, 4)[0])
    channels = call.expect(x, None, None, None, None)[1]
    return count, channels, call["output_height"], call["output_width"]


@rule("MaxRoiPool", is_partial=True)
def _pool_regions(call: Node, x: Value, regions: Value) -> Shape:
    channels = call.expect(x, None, None, None, None)[1]
    return call.expect(regions, None, 5)[0], channels, *call["pooled_shape"]


@rule("GridSample", needs_items=True)
def grid_sample(call: Node, x: Value, grid: Value) -> Shape:
    rank = len(call.shape(grid if x.dims is None else x, 3))
    batch, channels, *_ = call.expect(x, *[None] * rank)
    batch, *sizes, _ = call.expect(grid, batch, *[None] * (rank - 2), rank - 2)
    return batch, channels, *sizes


@rule("AffineGrid")
def _affine_grid(call: Node, theta: Value, target: Value) -> Shape:
    batch, _, *sizes = target.items
    batch = call.expect(theta, batch, len(sizes), len(sizes) + 1)[0]
    return batch, *map(call.size, sizes), len(sizes)


@rule("DFT", keeps_rank=True, is_partial=True)
def _fourier(call: Node, x: Value, length: Value | None = None, given: Value | None = None) -> Any:
    is_real = call["onesided"] and call["inverse"]
    shape = (*call.shape(x, 2)[:-1], 1 if is_real else 2)
    if not (length or call["onesided"]):
        return shape
    chosen = given.item if given else call.get("axis", -2)
    if not isinstance(chosen, int):
        raise NotKnownError
    axis = shapes.axis(chosen, x.rank)
    size = call.size(length.item if length else 2 * shape[axis] - 2 if is_real else shape[axis])
    return replaced(shape, axis, size // 2 + 1 if call["onesided"] and not is_real else size)


@rule("STFT", is_partial=True)
def _short_time_fourier(
    call: Node, x: Value, step: Value, window: Value | None = None, frame: Value | None = None
) -> tuple[Size | None, ...]:
    batch, samples, *_ = call.expect(x, None, None, None) if x.dims is None else call.shape(x, 2)
    (width,) = call.expect(window, frame.item if frame else None) if window or frame else (samples,)
    frames = shapes.window(samples, width, stride=step.item, sizes=call.sizes)
    return batch, frames, width // 2 + 1 if call["onesided"] else width, 2
