"""Matrix products that are fused or quantized, and the layers that are made of them."""

from typing import Any

import typeir as ti
from typeir import Tensor, shapes
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._operators import elementwise, layers, products
from typeir.passes.onnx._runtime.declaration import NO_KERNEL, contrib
from typeir.passes.onnx._values import Output, PartialShape, Shape, Value

_TURNS = "transA=0 transB=0"
_EXPERTS = "x:F (router:F weights:F bias:F? weights2:F bias2:F? weights3:F? bias3:F?) -> F"
_PACKED_EXPERTS = " ".join(f"number{n}:T{n}?" for n in range(1, 21))

contrib("MoE", _EXPERTS)(elementwise.same_shape)
contrib("QMoE", f"x:F ({_PACKED_EXPERTS}) -> F")(elementwise.same_shape)


@contrib("FusedGemm", f"a:T b:T c:T? -> T; {_TURNS}")
def _gemm(call: Node, a: Value, b: Value, bias: Value | None) -> Shape:
    shape = (1, *a.shape) if a.dims and a.rank == 1 else call.expect(a, None, None)
    return products.gemm(call, Value(Tensor(a.element, shape)), b, bias)


@contrib(
    "QGemm",
    "a:Q (a_scale:float a_zero:Q) b:Q2 b_scale:float b_zero:Q2 c:int32? y_scale:float? y_zero:Q3? "
    f"-> T; {_TURNS}",
)
def _quantized_gemm(call: Node, a: Value, b: Value, scale: Value, *more: Any) -> Output:
    zero, bias, y_scale, y_zero = more
    shape = _gemm(call, a, b, bias)
    _scales(call, shape, scale, zero)
    call.usual(y_scale, (), (1,))
    call.usual(y_zero, (), (1,))
    return Output(shape, element=y_zero.element if y_zero else ti.float32)


def _scales(call: Node, shape: Any, scale: Value, zero: Value | None) -> None:
    call.usual(scale, (), (1,), shape[-1:])
    call.usual(zero, scale.dims, *[(), (1,)] * (scale.dims in ((), (1,))))


@contrib("FusedMatMul TransposeMatMul", f"a:F b:F -> F; {_TURNS} transBatchA=0 transBatchB=0")
def _fused_matmul(call: Node, a: Value, b: Value) -> PartialShape:
    def turned(shape: Shape, side: str) -> Shape:
        if call[f"transBatch{side}"]:
            call.expect(b, *[None] * len(call.shape(a, 3)))
            shape = *shape[1:-1], shape[0], shape[-1]
        return (*shape[:-2], *shape[:-3:-1]) if call[f"trans{side}"] else shape

    return shapes.matmul(turned(a.shape, "A"), turned(b.shape, "B"), sizes=call.sizes)


@contrib("MatMulInteger16", "a:T b:T2 -> I")
def _wide_matmul(call: Node, a: Value, b: Value) -> Output:
    element = ti.uint32 if a.element is b.element is ti.uint16 else ti.int32
    return Output(shapes.matmul(a.dims, b.dims, sizes=call.sizes), element=element)


@contrib("DynamicQuantizeMatMul", "a:float b:Q b_scale:float b_zero:Q? bias:float? -> float")
@contrib(
    "MatMulIntegerToFloat", "a:Q b:Q2 (a_scale:F) b_scale:F (a_zero:Q?) b_zero:Q2? bias:F? -> F"
)
def _scaled_matmul(call: Node, a: Value, b: Value, scale: Value, zero: Any, bias: Any) -> Any:
    columns = b.shape[-1:] if b.rank > 1 else (1,)
    _scales(call, columns if b.rank == 2 else (1,), scale, zero)
    call.usual(bias, columns)
    return shapes.matmul(a.shape, b.shape, sizes=call.sizes)


@contrib(
    "MatMulNBits", "a:F b:uint8 scales:F zeros:Z? groups:int32? bias:F? -> F; K N block_size bits=4"
)
def _packed_matmul(call: Node, a: Value, b: Value, scales: Value, *more: Any) -> PartialShape:
    zeros, groups, bias = more
    columns, bits, block = call["N"], call["bits"], call.positive("block_size")
    is_packed = not zeros or zeros.element is ti.uint8
    if bits not in ((2, 4, 8) if is_packed else (2, 4)) or block < 16 or block.bit_count() > 1:
        call.sizes.drop(NO_KERNEL)
    blocks = -(-call["K"] // block)
    call.usual(b, (columns, blocks, block * bits // 8))
    call.usual(scales, (columns, blocks), (columns * blocks,))
    width = -(-blocks * bits // 8) if is_packed else blocks
    call.usual(zeros, (columns, width), (columns * width,))
    call.usual(groups)
    call.usual(bias, (columns,))
    return shapes.matmul(a.shape, (call.size(call["K"]), call.size(columns)), sizes=call.sizes)


@contrib("MatMulBnb4", "a:F b:uint8 absmax:F -> F; K N block_size quant_type transB=1")
def _bnb_matmul(call: Node, a: Value, b: Value, scales: Value) -> PartialShape:
    inner, columns = call.size(call["K"]), call.size(call["N"])
    call.usual(b, ((inner * columns + 1) // 2,))
    call.usual(scales, (-(-inner * columns // call.positive("block_size")),))
    weights = (inner, columns) if call["transB"] else (columns, inner)
    return shapes.matmul(a.shape, weights, sizes=call.sizes)


@contrib("CDist", "a:F b:F -> F")
def _distances(call: Node, a: Value, b: Value) -> Shape:
    rows, width = call.expect(a, None, None)
    return rows, call.expect(b, None, width)[0]


@contrib(
    "DynamicQuantizeLSTM",
    "x:float w:Q r:Q bias:float? lengths:int32? h:float? c:float? peepholes:float? w_scale:float "
    "w_zero:Q r_scale:float r_zero:Q -> float float float; hidden_size direction=forward",
)
def _lstm(call: Node, x: Value, *more: Any) -> list[Shape]:
    weights = [call.expect(w, None, None, None) for w in more[:2]]
    for scale in more[7:]:
        call.usual(scale, more[7].dims)
    call.usual(more[7], weights[0][:1], weights[0][::2])
    turned = [Value(Tensor(x.element, (a, c, b))) for a, b, c in weights]
    return layers.recurrent(call, x, *turned, *more[2:7])


@contrib("MoEGroupRouter", "x:F bias:float weights:F? -> F float float; top_k", is_partial=True)
def _router(call: Node, x: Value, bias: Value, weights: Value | None) -> Any:
    return shapes.count(call.shape(x, 1)[:-1]), shapes.count(bias.dims)
