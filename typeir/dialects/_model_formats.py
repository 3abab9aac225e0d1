"""The type codes that model files store."""

from operator import itemgetter
from typing import Any, Final

from typeir._mindspore import type_from_id
from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.ids import TypeId
from typeir._types.objects import String
from typeir.dialects._dialect import Dialect

# The columns are TensorProto.DataType, in onnx.proto of ONNX 1.24; TensorType, in the schema of
# LiteRT 2.4, whose RESOURCE (13) and VARIANT (14) have no type here; and safetensors 0.8's dtypes.
_CODES: Final[dict[Type, tuple[int, int | None, str | None]]] = {
    n.bool_: (9, 6, "BOOL"),
    n.int8: (3, 9, "I8"),
    n.int16: (5, 7, "I16"),
    n.int32: (6, 2, "I32"),
    n.int64: (7, 4, "I64"),
    n.uint8: (2, 3, "U8"),
    n.uint16: (4, 16, "U16"),
    n.uint32: (12, 15, "U32"),
    n.uint64: (13, 12, "U64"),
    n.float16: (10, 1, "F16"),
    n.float32: (1, 0, "F32"),
    n.float64: (11, 10, "F64"),
    n.bfloat16: (16, 18, "BF16"),
    n.float8_e4m3fn: (17, 21, "F8_E4M3"),
    n.float8_e4m3fnuz: (18, None, "F8_E4M3FNUZ"),
    n.float8_e5m2: (19, 22, "F8_E5M2"),
    n.float8_e5m2fnuz: (20, None, "F8_E5M2FNUZ"),
    n.float8_e8m0fnu: (24, None, "F8_E8M0"),
    n.float6_e2m3fn: (27, None, "F6_E2M3"),
    n.float6_e3m2fn: (28, None, "F6_E3M2"),
    n.float4_e2m1fn: (23, None, "F4"),
    n.complex64: (14, 8, "C64"),
    n.int2: (26, 19, None),
    n.int4: (22, 17, None),
    n.uint2: (25, None, None),
    n.uint4: (21, 20, None),
    n.complex128: (15, 11, None),
    String(): (8, 5, None),
}


def _column(index: int) -> dict[Type, Any]:
    return {t: row[index] for t, row in _CODES.items() if row[index] is not None}


def _by_code(index: int) -> dict[Type, int]:
    return dict(sorted(_column(index).items(), key=itemgetter(1)))


onnx: Final[Dialect[int]] = Dialect("onnx", _by_code(0))
tflite: Final[Dialect[int]] = Dialect("tflite", _by_code(1))
safetensors: Final[Dialect[str]] = Dialect("safetensors", _column(2))

# TypeId, in MindSpore 2.10. Ours start at NEVER. The id of a class is that of its generic type.
mindspore: Final[Dialect[int]] = Dialect(
    "mindspore",
    {
        type_from_id(type_id): type_id.value
        for type_id in TypeId
        if type_id < TypeId.NEVER and type_id not in (TypeId.TYPE, TypeId.OBJECT)
    },
)
