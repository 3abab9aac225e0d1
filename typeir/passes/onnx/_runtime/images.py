"""Convolutions and pools that are fused or quantized, or that keep channels last or in blocks."""

import functools
from collections.abc import Callable
from typing import Any

from typeir import Tensor
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._operators import sampling, windows
from typeir.passes.onnx._operators.declaration import partial_if
from typeir.passes.onnx._operators.reductions import global_pool
from typeir.passes.onnx._runtime.declaration import contrib
from typeir.passes.onnx._values import NotKnownError, Shape, Size, Value

_WINDOW = "auto_pad=NOTSET strides=[] dilations=[] pads=[]"
_CONV, _POOL = f"{_WINDOW} kernel_shape=[] group=1", f"{_WINDOW} kernel_shape[] ceil_mode=0"
_QUANTIZED = "x:Q (x_scale:float x_zero:Q? y_scale:float y_zero:Q?) -> Q; channels_last=0"
_BLOCK = 16
"""The most channels in a block. How many depends on the processor that optimized the model."""
_blocked = functools.partial(contrib, domain="com.microsoft.nchwc")


def _any_layout(function: Callable[..., Shape]) -> Callable[..., Shape]:
    """Return a rule that also takes the channels last."""

    def turned(call: Node, x: Value, *more: Any) -> Shape:
        if not call["channels_last"]:
            return function(call, x, *more)
        batch, *sizes, channels = call.shape(x, 2)
        first = Value(Tensor(x.element, (batch, channels, *sizes)))
        batch, channels, *sizes = function(call, first, *more)
        return batch, *sizes, channels

    return turned


def _fills_blocks(call: Node, channels: Size) -> None:
    partial_if(call, not call.proves(channels % _BLOCK, "==", 0))


def _in_blocks(function: Callable[..., Shape]) -> Callable[..., Shape]:
    """Return a rule for an image whose channels fill whole blocks."""

    def checked(call: Node, x: Value, *more: Any) -> Shape:
        _fills_blocks(call, call.expect(x, None, None, None, None)[1])
        return function(call, x, *more)

    return checked


def _pool(call: Node, x: Value) -> Shape:
    shape = windows.pool(call, x)
    partial_if(call, len(shape) > 5 or not all(call.proves(size, ">", 0) for size in shape))
    return shape


contrib("NhwcMaxPool", f"x:Q -> Q; {_POOL} channels_last=1")(_any_layout(_pool))
contrib("QLinearAveragePool", f"{_QUANTIZED} {_POOL}")(_any_layout(_pool))
contrib("QLinearGlobalAveragePool", _QUANTIZED.replace("?", ""))(_any_layout(global_pool))
contrib("MaxpoolWithMask", f"x:float (mask:int32) -> float; {_POOL}", is_partial=True)(_pool)
contrib("GridSample", "x:F grid:F -> F", is_partial=True)(sampling.grid_sample)
contrib(
    "QLinearConv",
    "x:Q x_scale:float x_zero:Q w:Q2 w_scale:float w_zero:Q2 y_scale:float y_zero:Q3 bias:int32? "
    f"-> Q3; {_CONV} channels_last=0",
    takes=[0, 3, 8, 4, 5],
)(_any_layout(windows.conv))
_blocked("AveragePool MaxPool", f"x:F -> F; {_POOL}")(_in_blocks(_pool))
_blocked("GlobalAveragePool GlobalMaxPool", "x:F -> F")(_in_blocks(global_pool))


@contrib("FusedConv", f"x:F w:F bias:F? sum:F? -> F; {_CONV}")
def _conv(call: Node, x: Value, weights: Value, bias: Value | None, added: Value | None) -> Shape:
    shape = windows.conv(call, x, weights, bias)
    with call.unless_empty(shape if added else ()):
        call.expect(added, *shape)
    return shape


@_blocked("Conv", f"x:F w:F bias:F? sum:F? -> F; {_CONV}")
def _blocked_conv(call: Node, x: Value, *more: Any) -> Shape:
    channels, groups = call.expect(x, None, None, None, None)[1], call.positive("group")
    shape = _conv(call, x, *more)
    parts = 1 if channels == groups == shape[1] else groups  # Each group fills whole blocks.
    if not (groups == 1 and call.proves(channels, "<", 8)):
        _fills_blocks(call, channels // parts)
    _fills_blocks(call, shape[1] // parts)
    return shape


@_blocked("ReorderInput", "x:F -> F; channels_last=0")
def _to_blocks(call: Node, x: Value) -> Shape:
    batch, *sizes = call.expect(x, None, None, None, None)
    channels = sizes.pop(-1 if call["channels_last"] else 0)
    call.divide(channels, 4)
    most = call.sizes.simplify(-(-channels // _BLOCK) * _BLOCK)
    return batch, most if call.proves(most, "==", channels) else call.fresh(channels, most), *sizes


@_blocked("ReorderOutput", "x:F -> F; channels channels_last=0")
def _from_blocks(call: Node, x: Value) -> Shape:
    batch, padded, *sizes = call.expect(x, None, None, None, None)
    call.require(channels := call.positive("channels"), "<=", padded)
    call.usual(x, (batch, -(-channels // _BLOCK) * _BLOCK, *sizes))
    return (batch, *sizes, channels) if call["channels_last"] else (batch, channels, *sizes)


@_blocked("Upsample", "x:F -> F; scales[]")
@_in_blocks
def _upsample(call: Node, x: Value) -> Shape:
    return tuple(size * scale for size, scale in zip(x.shape, call["scales"], strict=True))


@contrib(
    "ConvTransposeWithDynamicPads",
    f"x:F w:F pads:int64? bias:F? -> F; {_CONV} output_padding=[]",
    keeps_rank=True,
    is_partial=True,
)
def _conv_transpose(call: Node, x: Value, weights: Value, pads: Any, bias: Any) -> Any:
    if pads is None:
        raise NotKnownError
    call.attributes["pads"] = call.integers("pads", pads)
    return windows.conv_transpose(call, x, weights, bias)


@contrib("CropAndResize", "x:F regions:F batches:int32 size:int32 -> F", is_partial=True)
def _crop_regions(call: Node, x: Value, regions: Value, batches: Value, size: Value) -> Shape:
    channels = call.expect(x, None, None, None, None)[1]
    return call.expect(regions, None, 4)[0], channels, *map(call.size, size.items)


@contrib("ImageScaler", "x:F -> F", domain="", is_partial=True)
def _scale(call: Node, x: Value) -> Shape:
    return call.shape(x, 4)[:4]


@contrib("Crop", "x:F -> F; border[] scale=[]", domain="", is_partial=True)
def _crop(call: Node, x: Value) -> Shape:
    batch, channels, height, width = call.expect(x, None, None, None, None)
    left, top, right, bottom = call["border"]
    sizes = call["scale"] or (height - top - bottom, width - left - right)
    return batch, channels, *map(call.size, sizes)
