"""Convolutions and pools."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from typeir import Dim, InferenceError, shapes
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._errors import MalformedError
from typeir.passes.onnx._operators.declaration import rule
from typeir.passes.onnx._values import Shape, Size, Value


class Window(NamedTuple):
    """How a kernel slides along one axis of `size`."""

    size: Size
    kernel: Size
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def extent(self) -> Size:
        """The distance that the kernel covers."""
        return (self.kernel - 1) * self.dilation + 1


def _windows(call: Node, sizes: Sequence[Size], kernel: Sequence[Size]) -> list[Window]:
    rank = len(sizes)
    strides, dilations = (call.get(name) or [1] * rank for name in ("strides", "dilations"))
    pads = (call.get("auto_pad") != "VALID" and call.get("pads")) or [0] * 2 * rank
    if {len(kernel), len(strides), len(dilations), len(pads) / 2} != {rank}:
        raise InferenceError(f"the kernel, strides, dilations and pads must suit {rank} axes")
    if min(*strides, *dilations, 1, 1) < 1:
        raise MalformedError("its strides and dilations must be positive")
    return list(map(Window, sizes, kernel, strides, dilations, pads[:rank], pads[rank:]))


def _is_same(call: Node) -> bool:
    return call.get("auto_pad") in ("SAME_UPPER", "SAME_LOWER")


def _places(call: Node, w: Window) -> Any:
    padding: Any = "same" if _is_same(call) else (w.before, w.after)
    return shapes.window(
        w.size, w.kernel, stride=w.stride, padding=padding, dilation=w.dilation, sizes=call.sizes
    )


def _operands(call: Node, x: Value, weights: Value) -> tuple[Shape, Shape]:
    """Return the shapes of a convolution's input and weights, whose ranks are equal."""
    rank = len(call.shape(weights if x.dims is None else x, 3))
    kernel = call.get("kernel_shape") or [None] * (rank - 2)
    return call.expect(x, *[None] * rank), call.expect(weights, None, None, *kernel)


@rule("Conv")
def _conv(call: Node, x: Value, weights: Value, bias: Value | None = None) -> Shape:
    (batch, channels, *sizes), (maps, depth, *kernel) = _operands(call, x, weights)
    group = call.positive("group")
    if group != 1:
        call.divide(maps, group)
    call.require(channels, "==", depth * group)
    call.expect(bias, maps)
    return batch, maps, *[_places(call, window) for window in _windows(call, sizes, kernel)]


@rule("ConvInteger")
def _integer_conv(call: Node, x: Value, weights: Value, *zeros: Value | None) -> Shape:
    return _conv(call, x, weights)


@rule("QLinearConv")
def _quantized_conv(call: Node, *inputs: Value) -> Shape:
    return _conv(call, inputs[0], inputs[3], *inputs[8:])


@rule("DeformConv")
def _deformable_conv(call: Node, x: Value, weights: Value, offsets: Value, *more: Any) -> Shape:
    return _conv(call, x, weights, *more[:1])


@rule("ConvTranspose")
def _conv_transpose(call: Node, x: Value, weights: Value, bias: Value | None = None) -> Shape:
    (batch, channels, *sizes), (depth, maps, *kernel) = _operands(call, x, weights)
    call.divide(call.merge(channels, depth), call.positive("group"))
    shape = [batch, *call.expect(bias, maps * call["group"])]
    if stated := call.get("output_shape"):
        return *shape, *stated[-len(sizes) :]
    extras = call.get("output_padding") or [0] * len(sizes)
    for w, extra in zip(_windows(call, sizes, kernel), extras, strict=True):
        full = (w.size - 1) * w.stride + w.extent + extra
        # Runtimes only crop, so a kernel narrower than its stride gives less than the text says.
        size = Dim.min(full, w.size * w.stride) if _is_same(call) else full - w.before - w.after
        shape.append(call.size(size))
    return tuple(shape)


@rule("CausalConvWithState")
def _causal_conv(call: Node, x: Value, weights: Value, *more: Any) -> list[Shape]:
    batch, channels, length = call.expect(x, None, None, None)
    history = (call.expect(weights, channels, 1, None)[2] - 1) * call.get("dilation", 1)
    return [(batch, channels, length), (batch, channels, call.size(history))]


def _pooled(call: Node, x: Value) -> tuple[Shape, list[Window]]:
    kernel = call["kernel_shape"]
    shape = call.expect(x, None, None, *[None] * len(kernel))
    return shape[:2], _windows(call, shape[2:], kernel)


@rule("AveragePool LpPool MaxPool")
def _pool(call: Node, x: Value) -> Shape:
    outer, windows = _pooled(call, x)
    return *outer, *[_pool_places(call, window) for window in windows]


def _pool_places(call: Node, w: Window) -> Any:
    """Count as onnxruntime does, which also pools an input that is smaller than the kernel."""
    if _is_same(call):  # With dilations, it pads less than the specification says.
        return _places(call, w) if w.extent == w.kernel else call.fresh(0, _places(call, w))
    room = w.size + w.before + w.after - w.extent
    if call.get("ceil_mode"):  # Even so, no window starts in the padding at the end.
        return call.size(Dim.min(room + w.stride - 1, w.size + w.before - 1) // w.stride + 1)
    call.require(room, ">", -2 * w.stride)
    places: Any = shapes.arange(0, room + 1, w.stride, sizes=call.sizes)
    if call.sizes.proves(room, ">=", 0):
        return places
    return Dim.max(places, Dim.min(room + w.stride, 1))  # It rounds toward 0, not down.


@rule("MaxUnpool", keeps_rank=True)
def _unpool(call: Node, x: Value, indices: Value, target: Value | None = None) -> Shape:
    if target:
        return tuple(map(call.size, target.items))
    outer, windows = _pooled(call, x)
    sizes = ((w.size - 1) * w.stride + w.kernel - w.before - w.after for w in windows)
    return *outer, *map(call.size, sizes)


@rule("Col2Im")
def _columns_to_image(call: Node, x: Value, image: Value, block: Value) -> Shape:
    batch, stacked, _ = call.expect(x, None, None, None)
    channels = call.fresh() if None in block.items else call.divide(stacked, math.prod(block.items))
    return batch, channels, *map(call.size, image.items)
