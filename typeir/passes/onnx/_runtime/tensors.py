"""Operators that work item by item, or pick and move items."""

from typing import Any

import typeir as ti
from typeir import shapes
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._errors import MalformedError
from typeir.passes.onnx._operators import creation, elementwise, indexing, layout
from typeir.passes.onnx._runtime.declaration import contrib
from typeir.passes.onnx._values import Output, PartialShape, Shape, Value

_QUANTIZED = "x:Q (x_scale:float x_zero:Q? y_scale:float y_zero:Q?) -> Q"
_BOTH = "a:Q (a_scale:float a_zero:Q?) b:Q (b_scale:float b_zero:Q? c_scale:float c_zero:Q?) -> Q"
_CHOICE = "flags:bool x:Q (x_scale:float x_zero:Q) y:Q (y_scale:float y_zero:Q scale:float zero:Q)"

contrib("Gelu QuickGelu", "x:F -> F", needs_items=False)(elementwise.same_shape)
contrib("Affine ParametricSoftplus Scale ScaledTanh", "x:F -> F", domain="")(elementwise.same_shape)
contrib("MemcpyFromHost MemcpyToHost", "x:T -> T", domain="")(elementwise.same_shape)
contrib("ScaledSiLU", "x:F (scale:F2?) -> F", is_partial=True)(elementwise.same_shape)
contrib("Trilu", "x:T (k:int64?) -> T", is_partial=True)(elementwise.same_shape)
contrib("Inverse", "x:F -> F", is_partial=True)(elementwise.same_shape)
contrib("NGramRepeatBlock", "(ids:int64) scores:float -> float", is_partial=True)(
    elementwise.same_shape
)
contrib("QLinearLeakyRelu QLinearSigmoid", _QUANTIZED)(elementwise.same_shape)
contrib("QLinearAdd QLinearMul", _BOTH)(elementwise.broadcast)
contrib("QLinearWhere", f"{_CHOICE} -> Q")(elementwise.broadcast)
contrib("QuantizeLinear", "x:F scale:F zero:T? -> T; axis=1")(elementwise.quantize)
contrib("DequantizeLinear", "x:T scale:F zero:T? -> F; axis=1")(elementwise.dequantize)
contrib("GatherND", "x:T indices:I -> T")(indexing.gather_nd)
contrib("DynamicSlice", "x:T starts:I ends:I axes:I? -> T", domain="", takes=range(5))(
    indexing.strided
)


@contrib("QLinearSoftmax", "x:Q (x_scale:float x_zero:Q? scale:float zero:Q) -> Q; opset axis=-1")
def _softmax(call: Node, x: Value) -> Shape:
    call.axis(x)
    return x.shape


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
    for x in scale, zero, *inputs[1::3], *inputs[2::3]:
        call.usual(x, (), (1,))
    return layout.concatenated(call, [x.dims for x in inputs[::3]])  # type: ignore[no-any-return]


@contrib("ExpandDims", "x:T axis:int32 -> T")
def _expand_dims(call: Node, x: Value, axis: Value) -> PartialShape:
    call.usual(axis, ())
    is_known = isinstance(axis.item, int)
    return shapes.expand_dims(x.shape, [axis.item]) if is_known else (None,) * (x.rank + 1)


@contrib("Pad", "x:F pads:int64 (value:F?) -> F; mode=constant", keeps_rank=True)
def _pad(call: Node, x: Value, pads: Value) -> PartialShape:
    return layout.pad(call, x, pads, None, None).shape  # type: ignore[return-value]


@contrib("Range", "start:T limit:T delta:T? -> T")
def _range(call: Node, start: Value, limit: Value, delta: Value | None) -> Output:
    return creation.arange(call, start, limit, delta or Value(start.type, (1,)))


@contrib("Unique", "x:T -> T int64 int64")
def _unique(call: Node, x: Value) -> list[Shape]:
    (size,) = call.expect(x, None)
    count = call.fresh(0, size)
    return [(count,), (size,), (count,)]


@contrib("UnfoldTensor", "x:T -> T; size dim=-1 step=1")
def _unfold(call: Node, x: Value) -> Shape:
    axis, size = shapes.axis(call["dim"], x.rank), call.size(call["size"])
    call.require(size, "<=", x.shape[axis])
    count = (x.shape[axis] - size) // call.positive("step") + 1
    return *layout.replaced(x.shape, axis, count), size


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
    blocks = layout.replaced(shape, axis, count)
    call.usual(scales, blocks)
    call.usual(zeros, layout.replaced(blocks, axis, -(-blocks[axis] // max(per_byte, 1))))
    return layout.replaced(shape, shapes.axis(call["gather_axis"], x.rank), *indices.shape)


@contrib("GatherPacked", "x:uint8 indices:I -> F; K packed_type output_dtype=16", is_partial=True)
def _gather_packed(call: Node, x: Value, indices: Value) -> Shape:
    return *indices.shape, call["K"]
