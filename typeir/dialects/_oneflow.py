"""The types that OneFlow takes from DLPack."""

from collections.abc import Sequence
from typing import Final

from typeir._support.errors import UnsupportedTypeError, one_of
from typeir._support.writer import brief
from typeir._types import number_table as n
from typeir._types.numbers import Complex
from typeir.dialects._dialect import Dialect
from typeir.dialects._dlpack import CLASS_CODES, as_data_type, dlpack


class _OneFlow(Dialect[str]):
    def from_dlpack(self, data_type: Sequence[int]) -> str:
        """Return the spelling of DLPack's `(code, bits, lanes)`, or refuse with the cause."""
        code, bits, lanes = triple = as_data_type(data_type)
        known = {dlpack.spell(t): spelling for t, spelling in self._spellings.items()}
        if triple in known:
            return known[triple]
        if lanes != 1:
            cause = f"the lanes must be 1, got {brief(lanes)}"
        elif widths := [width for other, width, _ in known if other == code]:
            cause = f"the width must be {one_of(widths)} bits, got {brief(bits)}"
        elif code == CLASS_CODES[Complex]:
            cause = "it takes no complex numbers"
        else:
            codes = sorted({other for other, _, _ in known})
            cause = f"the code must be {one_of(codes)}, got {brief(code)}"
        raise UnsupportedTypeError(f"oneflow has no type for DLPack's {brief(triple)}: {cause}")


# The members of OneFlow's DataType that its DLPack import gives.
oneflow: Final = _OneFlow(
    "oneflow",
    {
        n.uint8: "kUInt8",
        n.int8: "kInt8",
        n.int16: "kInt16",
        n.int32: "kInt32",
        n.int64: "kInt64",
        n.float16: "kFloat16",
        n.float32: "kFloat",
        n.float64: "kDouble",
        n.bfloat16: "kBFloat16",
    },
)
