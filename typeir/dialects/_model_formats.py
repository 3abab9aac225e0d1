"""The type codes that model files store."""

from typing import Final

from typeir._mindspore import type_from_id
from typeir._types import number_table as n
from typeir._types.ids import TypeId
from typeir._types.objects import String
from typeir.dialects._dialect import Dialect

# TensorProto.DataType, in onnx.proto of ONNX 1.24.
onnx: Final[Dialect[int]] = Dialect(
    "onnx",
    {
        n.float32: 1,
        n.uint8: 2,
        n.int8: 3,
        n.uint16: 4,
        n.int16: 5,
        n.int32: 6,
        n.int64: 7,
        String(): 8,
        n.bool_: 9,
        n.float16: 10,
        n.float64: 11,
        n.uint32: 12,
        n.uint64: 13,
        n.complex64: 14,
        n.complex128: 15,
        n.bfloat16: 16,
        n.float8_e4m3fn: 17,
        n.float8_e4m3fnuz: 18,
        n.float8_e5m2: 19,
        n.float8_e5m2fnuz: 20,
        n.uint4: 21,
        n.int4: 22,
        n.float4_e2m1fn: 23,
        n.float8_e8m0fnu: 24,
        n.uint2: 25,
        n.int2: 26,
        n.float6_e2m3fn: 27,
        n.float6_e3m2fn: 28,
    },
)

# TensorType, in the schema of LiteRT 2.4. RESOURCE (13) and VARIANT (14) have no type here.
tflite: Final[Dialect[int]] = Dialect(
    "tflite",
    {
        n.float32: 0,
        n.float16: 1,
        n.int32: 2,
        n.uint8: 3,
        n.int64: 4,
        String(): 5,
        n.bool_: 6,
        n.int16: 7,
        n.complex64: 8,
        n.int8: 9,
        n.float64: 10,
        n.complex128: 11,
        n.uint64: 12,
        n.uint32: 15,
        n.uint16: 16,
        n.int4: 17,
        n.bfloat16: 18,
        n.int2: 19,
        n.uint4: 20,
        n.float8_e4m3fn: 21,
        n.float8_e5m2: 22,
    },
)

# TypeId, in MindSpore 2.10. Ours start at NEVER. The id of a class is that of its generic type.
mindspore: Final[Dialect[int]] = Dialect(
    "mindspore",
    {
        type_from_id(type_id): type_id.value
        for type_id in TypeId
        if type_id < TypeId.NEVER and type_id not in (TypeId.TYPE, TypeId.OBJECT)
    },
)

# The dtypes of a header, in safetensors 0.8.
safetensors: Final[Dialect[str]] = Dialect(
    "safetensors",
    {
        n.bool_: "BOOL",
        n.int8: "I8",
        n.int16: "I16",
        n.int32: "I32",
        n.int64: "I64",
        n.uint8: "U8",
        n.uint16: "U16",
        n.uint32: "U32",
        n.uint64: "U64",
        n.float16: "F16",
        n.float32: "F32",
        n.float64: "F64",
        n.bfloat16: "BF16",
        n.float8_e4m3fn: "F8_E4M3",
        n.float8_e4m3fnuz: "F8_E4M3FNUZ",
        n.float8_e5m2: "F8_E5M2",
        n.float8_e5m2fnuz: "F8_E5M2FNUZ",
        n.float8_e8m0fnu: "F8_E8M0",
        n.float6_e2m3fn: "F6_E2M3",
        n.float6_e3m2fn: "F6_E3M2",
        n.float4_e2m1fn: "F4",
        n.complex64: "C64",
    },
)
