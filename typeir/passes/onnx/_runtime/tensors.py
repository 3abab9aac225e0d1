"""Operators that work item by item, or pick and move items."""

from typing import Any

import typeir as ti
from typeir import InferenceError, shapes
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._errors import MalformedError
from typeir.passes.onnx._operators.creation import arange
from typeir.passes.onnx._operators.elementwise import broadcast, quantize, same_shape
from typeir.passes.onnx._operators.indexing import gather_nd, strided
from typeir.passes.onnx._operators.layout import concatenated, pad, replaced
from typeir.passes.onnx._runtime.declaration import NO_KERNEL, contrib
from typeir.passes.onnx._values import UNKNOWN, Output, PartialShape, Shape, Value

_QUANTIZED = "x:Q (x_scale:float x_zero:Q? y_scale:float y_zero:Q?) -> Q"
_SOFTMAX = "x:Q (x_scale:float x_zero:Q? scale:float zero:Q)"
_BOTH = "a:Q (a_scale:float a_zero:Q?) b:Q (b_scale:float b_zero:Q? c_scale:float c_zero:Q?) -> Q"
_CHOICE = "flags:bool x:Q (x_scale:float x_zero:Q) y:Q (y_scale:float y_zero:Q scale:float zero:Q)"

contrib("Gelu QuickGelu", "x:F -> F", needs_items=False)(same_shape)
contrib("Affine ParametricSoftplus Scale ScaledTanh", "x:F -> F", domain="")(same_shape)
contrib("MemcpyFromHost MemcpyToHost", "x:T -> T", domain="")(same_shape)
contrib("ScaledSiLU", "x:F (scale:F2?) -> F", is_partial=True)(same_shape)
contrib("Trilu", "x:T (k:int64?) -> T", is_partial=True)(same_shape)
contrib("Inverse", "x:F -> F", is_partial=True)(same_shape)
contrib("NGramRepeatBlock", "(ids:int64) scores:float -> float", is_partial=True)(same_shape)
contrib("QLinearLeakyRelu QLinearSigmoid", _QUANTIZED)(same_shape)
contrib("QLinearSoftmax", f"{_SOFTMAX} -> Q; opset axis=-1")(same_shape)
contrib("QLinearAdd QLinearMul", _BOTH)(broadcast)
contrib("QLinearWhere", f"{_CHOICE} -> Q")(broadcast)
contrib("QuantizeLinear", "x:F scale:F zero:T? -> T; axis=1")(quantize)
contrib("DequantizeLinear", "x:T scale:F zero:T? -> F; axis=1")(quantize)
contrib("GatherND", "x:T indices:I -> T")(gather_nd)
contrib("DynamicSlice", "x:T starts:I ends:I axes:I? -> T", domain="", takes=range(5))(strided)
contrib("Pad", "x:F pads:int64 value:F? -> F; mode=constant", takes=range(4), keeps_rank=True)(pad)
contrib("Range", "start:T limit:T delta:T? -> T")(arange)


@contrib("BiasGelu", "x:F bias:F -> F")
@contrib("FastGelu", "x:F bias:F? -> F")
def _biased(call: Node, x: Value, bias: Value | None) -> Shape:
    *outer, width = call.shape(x, 1)
    return *outer, *call.expect(bias, width)


@contrib("MurmurHash3", "x:T -> T2; positive=1")
def _hash(call: Node, x: Value) -> Output:
    return Output(x.dims, element=ti.uint32 if call["positive"] == 1 else ti.int32)


@contrib("QLinearConcat", "scale:float zero:Q inputs:T* -> Q; axis")
def _concat(call: Node, scale: Value, zero: Value, *inputs: Value) -> PartialShape:
    if len(inputs) % 3:
        raise MalformedError("each of its tensors needs a scale and a zero point")
    for index, x in enumerate(inputs, 2):
        wanted = zero.element if index % 3 else ti.float32
        if x.element is not wanted and UNKNOWN not in (x.element, wanted):
            raise InferenceError(f"the input {index} must hold {wanted}, not {x.element}")
    for x in scale, zero, *inputs[1::3], *inputs[2::3]:
        call.usual(x, (), (1,))
    return concatenated(call, [x.dims for x in inputs[::3]])  # type: ignore[no-any-return]


@contrib("ExpandDims", "x:T axis:int32 -> T")
def _expand_dims(call: Node, x: Value, axis: Value) -> PartialShape:
    call.usual(axis, ())
    is_known = isinstance(axis.item, int)
    return shapes.expand_dims(x.shape, [axis.item]) if is_known else (None,) * (x.rank + 1)


@contrib("Unique", "x:T -> T int64 int64")
def _unique(call: Node, x: Value) -> list[Shape]:
    (size,) = call.expect(x, None)
    count = call.fresh(0, size)
    return [(count,), (size,), (count,)]


@contrib("UnfoldTensor", "x:T -> T; size dim=-1 step=1")
def _unfold(call: Node, x: Value) -> Shape:
    axis, size = shapes.axis(call["dim"], x.rank), call.size(call["size"])
    call.require(size, "<=", x.shape[axis])
    if x.element not in (ti.float32, ti.float64, ti.int32, ti.int64, UNKNOWN):
        call.sizes.drop(NO_KERNEL)
    count = (x.shape[axis] - size) // call.positive("step") + 1
    return *replaced(x.shape, axis, count), size


@contrib("DynamicTimeWarping", "x:float -> int32", is_partial=True)
def _warp(call: Node, x: Value) -> Shape:
    return 2, call.fresh(0, sum(call.shape(x, 2)[-2:]))


@contrib(
    "GatherBlockQuantized",
    "x:T indices:I scales:F zeros:T? -> F; bits=4 block_size=128 gather_axis=0 quantize_axis=1",
)
def _gather_blocks(call: Node, x: Value, indices: Value, scales: Value, zeros: Any) -> Shape:
    # Any index will do: one that is out of range gives zeros.
    per_byte = 8 // call.positive("bits") if x.element is ti.uint8 else 1
    shape = *call.shape(x, 1)[:-1], x.shape[-1] * per_byte
    axis = shapes.axis(call["quantize_axis"], x.rank)
    count = -(-shape[axis] // call["block_size"]) if call["block_size"] else 1
    if x.element is ti.uint8 and (call["gather_axis"] % x.rank, axis) != (0, x.rank - 1):
        raise MalformedError("bytes are gathered on their first axis, and quantized on their last")
    blocks = replaced(shape, axis, count)
    call.usual(scales, blocks)
    call.usual(zeros, replaced(blocks, axis, -(-blocks[axis] // max(per_byte, 1))))
    return replaced(shape, shapes.axis(call["gather_axis"], x.rank), *indices.shape)


@contrib("GatherPacked", "x:uint8 indices:I -> F; K packed_type output_dtype=16", is_partial=True)
def _gather_packed(call: Node, x: Value, indices: Value) -> Shape:
    return *indices.shape, call["K"]
