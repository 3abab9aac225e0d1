"""A program that reaches all that typeir loads lazily, and imports none of it by name."""

import pickle
from array import array

import typeir as ti

print(*(ti.promote(ti.int8, ti.uint8, rules=name) for name in ti.promotion.RULE_SETS))
print(pickle.loads(pickle.dumps(ti.dialects.mlir)).spell(ti.parse("Tensor[f32,(N,3)]")))
print(ti.inference.Signature.parse("(T, T) -> T").infer(ti.int8, ti.int16, rules="jax"))
print(ti.codegen.micro.__name__, ti.codegen.tflite_gpu.__name__)
print(
    ti.shapes.reshape(("N", 8), (-1, 2)), ti.parse("Pointer[f32] | None"), ti.parse("quant.mxfp4")
)
codes = ti.Tensor(ti.quant.Affine(ti.int8, scale=1), (1,))
print(ti.quant.quantize(array("f", [3]), codes, rules="onnx").codes)
view = ti.buffers.TensorView(bytearray(b"ab"), ti.Tensor(ti.uint8, (2,)))
print(ti.buffers.backend(), ti.buffers.decode(ti.buffers.from_dlpack(view.__dlpack__()), ti.uint8))
