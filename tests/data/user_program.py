"""A user's file for type checkers. Each `ignore` marks a mistake that they must find."""

from array import array
from typing import Any, assert_type

import attrs

import typeir as ti
from typeir.buffers import TensorView, convert, from_dlpack
from typeir.inference import Signature, join, unify
from typeir.promotion import get_rules, result_type


@ti.define_type
class Pointer(ti.Object):
    pointee: ti.Type
    space: int = 0


def rank_of(t: ti.Type) -> int | None:
    match t:
        case ti.Tensor(ti.Float(), shape) if shape is not None:
            return len(shape)
        case Pointer(pointee):
            return rank_of(pointee)
    return None


image = ti.Tensor(ti.float32, ["N", 3, None, ti.Dim("W") // 2], ti.Layout.NCHW)
assert_type(attrs.evolve(image, element=ti.Int(8)), ti.Tensor)
assert_type(ti.substitute(ti.Tuple([image, Pointer(image)]), {"N": 8}), ti.Tuple)
assert_type(ti.promote(ti.int8, ti.weak_float), ti.Number)
assert_type(ti.promote(image, image), ti.Tensor)
assert_type(ti.promote(image, ti.weak_float), ti.Tensor)
assert_type(get_rules("jax").try_promote(ti.int8, image), ti.Tensor | None)
assert_type(result_type("divide", ti.weak_int, image, rules="torch"), ti.Tensor)
assert_type(ti.float16.eps * ti.int8.max, float)
assert_type(ti.storage_size(ti.parse("f32")), int | ti.Dim)
halves: "array[Any]" = convert(b"", ti.float32, ti.float16)
assert_type(convert(b"", ti.float32, ti.float16, out=bytearray()), bytearray)
assert_type(from_dlpack(TensorView(b"", ti.Tensor(ti.int8, [0]))).type, ti.Tensor)
assert_type(ti.dialects.onnx.spell(ti.type_of(True)), int)
assert_type(ti.dialects.dlpack.spell(ti.int8), tuple[int, int, int])
assert_type(ti.dialects.oneflow.from_dlpack((2, 16, 1)), str)
assert_type(Signature.parse("(T) -> T").infer(join(image, image, rules="jax")), ti.Type)
assert_type(unify(ti.TypeVar("T"), image)[ti.TypeVar("T")], ti.Type)


def mistakes() -> None:
    ti.Tensor("float32")  # type: ignore[arg-type]
    ti.Tuple(ti.int8)  # type: ignore[arg-type]
    Pointer(ti.int8, "shared")  # type: ignore[arg-type]
    ti.dialects.onnx.read("FLOAT")  # type: ignore[arg-type]
    join(ti.int8, "float32")  # type: ignore[arg-type]
    image.shape = ()  # type: ignore[misc]
    print(ti.flaot32)  # type: ignore[attr-defined]
