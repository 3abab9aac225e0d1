"""Convolutions and pools."""

import math
from collections.abc import Sequence
from typing import Any, Final

from typeir import Dim, InferenceError, shapes
from typeir.passes.onnx._call import UNCHECKED, Node
from typeir.passes.onnx._errors import MalformedError
from typeir.passes.onnx._operators.declaration import partial_if, rule
from typeir.passes.onnx._values import Item, PartialShape, Shape, Size, Value

_ARGUMENTS: Final = "size", "kernel", "stride", "dilation", "padding", "sizes"


def _windows(call: Node, sizes: Sequence[Size], kernel: Sequence[Size]) -> list[dict[str, Any]]:
    """Return the arguments of `shapes.window` for each axis."""
    rank = len(sizes)
    strides, dilations = (call.get(name) or [1] * rank for name in ("strides", "dilations"))
    pads = (call.get("auto_pad") != "VALID" and call.get("pads")) or [0] * 2 * rank
    if {len(kernel), len(strides), len(dilations), len(pads) / 2} != {rank}:
        raise InferenceError(f"the kernel, strides, dilations and pads must suit {rank} axes")
    if min(*strides, *dilations, 1, 1) < 1:
        raise MalformedError("its strides and dilations must be positive")
    is_same = call.get("auto_pad") in ("SAME_UPPER", "SAME_LOWER")
    partial_if(call, is_same and any(dilation > 1 for dilation in dilations))
    paddings = ["same" if is_same else (pads[n], pads[rank + n]) for n in range(rank)]
    rows = zip(sizes, kernel, strides, dilations, paddings, [call.sizes] * rank, strict=True)
    return [dict(zip(_ARGUMENTS, row, strict=True)) for row in rows]


def _operands(call: Node, x: Value, weights: Value) -> tuple[Shape, Shape]:
    """Return the shapes of a convolution's input and weights, whose ranks are equal."""
    rank = len(call.shape(weights if x.dims is None else x, 3))
    kernel = call.get("kernel_shape") or [None] * (rank - 2)
    return call.expect(x, *[None] * rank), call.expect(weights, None, None, *kernel)


@rule("Conv")
@rule("ConvInteger", takes=[0, 1], needs_items=True)
@rule("DeformConv", takes=[0, 1, 3], is_partial=True)
@rule("QLinearConv", takes=[0, 3, 8, 4, 5], needs_items=True)
def conv(call: Node, x: Value, weights: Value, bias: Value | None = None, *scales: Any) -> Shape:
    (batch, channels, *sizes), (maps, depth, *kernel) = _operands(call, x, weights)
    group = call.positive("group")
    if group != 1:
        call.divide(maps, group)
    call.require(channels, "==", depth * group)
    call.expect(bias, maps)
    call.per_channel(maps, *scales)
    places = [_positive(call, shapes.window(**window)) for window in _windows(call, sizes, kernel)]
    return batch, maps, *places


def _positive(call: Node, size: Item) -> Item:
    call.require(size, ">=", 1)
    return size


@rule("ConvTranspose", needs_items=True)
def conv_transpose(call: Node, x: Value, weights: Value, bias: Value | None = None) -> PartialShape:
    (batch, channels, *sizes), (depth, maps, *kernel) = _operands(call, x, weights)
    call.divide(call.merge(channels, depth), call.positive("group"))
    shape: list[Any] = [batch, *call.expect(bias, maps * call["group"])]
    if stated := call.get("output_shape"):
        call.sizes.drop(UNCHECKED)
        return *shape, *stated[-len(sizes) :]
    extras = call.get("output_padding") or [0] * len(sizes)
    for window, extra in zip(_windows(call, sizes, kernel), extras, strict=True):
        partial_if(call, extra >= window["stride"])
        size = shapes.window_transpose(**window, extra=extra)
        if window["padding"] == "same":  # Runtimes only crop, so a narrow kernel gives less.
            window["padding"] = 0
            size = Dim.min(size, shapes.window_transpose(**window, extra=extra))
        shape.append(_positive(call, size))
    return tuple(shape)


@rule("CausalConvWithState", is_partial=True)
def _causal_conv(call: Node, x: Value, weights: Value, *more: Any) -> list[Shape]:
    batch, channels, length = call.expect(x, None, None, None)
    history = (call.expect(weights, channels, 1, None)[2] - 1) * call.get("dilation", 1)
    return [(batch, channels, length), (batch, channels, call.size(history))]


def _pooled(call: Node, x: Value) -> tuple[Shape, list[dict[str, Any]]]:
    kernel = call["kernel_shape"]
    shape = call.expect(x, None, None, *[None] * len(kernel))
    return shape[:2], _windows(call, shape[2:], kernel)


@rule("AveragePool LpPool MaxPool")
def pool(call: Node, x: Value) -> Shape:
    outer, windows = _pooled(call, x)
    with call.unless_empty(outer[:1]):
        for size in outer[1], *(window["size"] for window in windows):
            call.require(size, ">=", 1)
    return *outer, *[_pool_places(call, window) for window in windows]


def _pool_places(call: Node, window: dict[str, Any]) -> Any:
    """Count as onnxruntime does, which also pools an input that is smaller than the kernel."""
    size, kernel, stride, dilation, padding, _ = window.values()
    extent = (kernel - 1) * dilation + 1
    if padding == "same":  # With dilations, it pads less than the specification says.
        most = shapes.window(**window)
        return most if extent == kernel else call.fresh(0, most)
    room = size + sum(padding) - extent
    if call.get("ceil_mode"):  # Even so, no window starts in the padding at the end.
        return call.size(Dim.min(room + stride - 1, size + padding[0] - 1) // stride + 1)
    call.require(room, ">", -2 * stride)
    places: Any = shapes.arange(0, room + 1, stride, sizes=call.sizes)
    if call.proves(room, ">=", 0):
        return places
    return Dim.max(places, Dim.min(room + stride, 1))  # It rounds toward 0, not down.


@rule("MaxUnpool", keeps_rank=True, is_partial=True)
def _unpool(call: Node, x: Value, indices: Value, target: Value | None = None) -> PartialShape:
    if target:
        return tuple(map(call.size, target.items))
    outer, windows = _pooled(call, x)
    return *outer, *[shapes.window_transpose(**window) for window in windows]


@rule("Col2Im", is_partial=True)
def _columns_to_image(call: Node, x: Value, image: Value, block: Value) -> Shape:
    batch, stacked, _ = call.expect(x, None, None, None)
    channels = call.fresh() if None in block.items else call.divide(stacked, math.prod(block.items))
    return batch, channels, *map(call.size, image.items)
