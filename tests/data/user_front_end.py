"""A user's file on sizes, kernel types and quantization. Each `ignore` marks a mistake."""

from array import array
from typing import assert_type

import typeir as ti
from typeir import kernel, quant, shapes
from typeir.buffers import TensorView, cast, loss
from typeir.inference import Overloads, Signature
from typeir.promotion import RuleSet, get_rules
from typeir.shapes import Condition, Sizes

seq, sizes = ti.Dim("seq"), Sizes({"seq": (1, 512), "past": (0, None)})
sizes.require(seq % 8, "==", 0)
rows = ti.Tensor(ti.Float.of(8, 10), shapes.index((512, 4), slice(0, seq), sizes=sizes))
assert_type(sizes.simplify(rows), ti.Tensor)
assert_type(sizes.simplify(ti.Dim.min(seq, 512)), ti.Dim | int)
assert_type(sizes.bounds(seq), tuple[int | None, int | None])
assert_type(sizes.conditions, tuple[Condition, ...])
assert_type(sizes.fresh(0, seq), ti.Dim)
assert_type(shapes.axis(-1, 2), int)
assert_type(shapes.window(seq, 3, stride=2, padding="same"), int | ti.Dim | None)
assert_type(ti.promote(rows, rows, rules="exact", sizes=sizes), ti.Tensor)
joined = shapes.concat([rows.shape, ("past", 4)], sizes=sizes)
assert ti.Tensor(ti.float32, shapes.reshape(joined, (-1,))).rank == 1

point = kernel.Struct({"tag": ti.uint8, "next": kernel.Pointer(ti.float32, "shared")}, "Point")
assert_type(ti.dialects.cuda.layout(point).size, int)
load = Overloads(Signature.parse("(p: Pointer[T], other: T | None = None) -> T"))
assert_type(load.infer(kernel.Pointer(ti.int8), named={"other": kernel.Literal(0)}), ti.Type)
assert_type(get_rules("jax").extend("wide", {ti.Int(24): [ti.int32]}), RuleSet)

weights = array("f", [0.5, -1.25])
q = quant.quantize(weights, ti.Tensor(quant.Affine(ti.int8, scale=0.25), (2,)), rules="onnx")
assert_type(q.type, ti.Tensor)
assert_type(q.tobytes(), bytes)
assert list(quant.dequantize(q)) == list(weights)
assert_type(cast(weights, ti.bfloat16, rounding="odd"), TensorView)
assert_type(loss(weights, ti.float32, ti.float16).exact, bool)


def onnx_output(path: str) -> ti.Type:
    from typeir.passes import onnx

    def rule(call: onnx.Call) -> ti.Type:
        return call.inputs[0] or ti.Unknown()

    result = onnx.infer(path, {"x": rows}, sizes=sizes, rules={("mine", "Same"): rule})
    assert_type(result.sizes, Sizes)
    return result.types["y"]


def mistakes() -> None:
    Sizes(rigid="yes")  # type: ignore[arg-type]
    sizes.require(seq, "<=", 1.5)  # type: ignore[arg-type]
    shapes.matmul(rows, rows)  # type: ignore[arg-type]
    kernel.Pointer("float32")  # type: ignore[arg-type]
    quant.Affine("int8")  # type: ignore[arg-type]
