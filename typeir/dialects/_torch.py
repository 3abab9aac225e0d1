"""PyTorch's dtypes."""

from typing import TYPE_CHECKING, Any, Final

from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.numbers import Int, UInt
from typeir._types.tensors import Vector
from typeir.dialects._dialect import Dialect, import_type, is_dtype_of

_NAMED_AS_IN_NUMPY = (
    *(n.bool_, n.int2, n.int4, n.int8, n.int16, n.int32, n.int64),
    *(n.uint2, n.uint4, n.uint8, n.uint16, n.uint32, n.uint64),
    *(n.float16, n.float32, n.float64, n.bfloat16),
    *(n.float8_e4m3fn, n.float8_e4m3fnuz, n.float8_e5m2, n.float8_e5m2fnuz, n.float8_e8m0fnu),
    *(n.complex32, n.complex64, n.complex128),
    *(cls(bits) for cls in (Int, UInt) for bits in (1, 3, 5, 6, 7)),
)


class _Torch(Dialect[str]):
    if TYPE_CHECKING:

        def read(self, spelling: object) -> Type: ...

    def _fold(self, text: str) -> str:
        return super()._fold(text).removeprefix("torch.")

    def _read_other(self, spelling: object) -> Type:
        if not is_dtype_of("torch", spelling):
            return super()._read_other(spelling)
        return self._read_object(spelling, self._fold(str(spelling)))


# PyTorch 2.13, whose only fp4 is a pair in one byte.
torch: Final = _Torch(
    "torch",
    {**{t: t.name for t in _NAMED_AS_IN_NUMPY}, Vector(n.float4_e2m1fn, 2): "float4_e2m1fn_x2"},
    {
        "bit": UInt(1),
        "short": n.int16,
        "int": n.int32,
        "long": n.int64,
        "half": n.float16,
        "float": n.float32,
        "double": n.float64,
        "chalf": n.complex32,
        "cfloat": n.complex64,
        "cdouble": n.complex128,
    },
)


def to_torch(t: Type) -> Any:
    """Return the `torch.dtype` of `t`. Imports PyTorch.

    Raises `UnsupportedTypeError` if PyTorch has no such type.
    """
    return import_type("torch", torch.spell(t))
