"""DLPack's `DLDataType`, of a code, a width and lanes, and those that OneFlow takes."""

from collections.abc import Sequence
from typing import Final, TypeAlias

from typeir._support.coercion import exact_int
from typeir._support.errors import UnsupportedTypeError, brief, one_of
from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.numbers import MAX_WIDTH, BFloat, Bool, Complex, Float, Int, Number, UInt
from typeir._types.tensors import Vector
from typeir.dialects._dialect import Dialect, is_sized_integer

DataType: TypeAlias = tuple[int, int, int]

_MAX_LANES = 0xFFFF

# DLDataTypeCode, in dlpack.h 1.3. An opaque handle (3) has no type here.
_CLASS_CODES: Final[dict[type[Number], int]] = {
    Int: 0,
    UInt: 1,
    Float: 2,
    BFloat: 4,
    Complex: 5,
    Bool: 6,
}
_INTEGERS: Final = {_CLASS_CODES[Int]: Int, _CLASS_CODES[UInt]: UInt}
_OWN_CODES: Final[dict[Number, int]] = {
    n.float8_e3m4: 7,
    n.float8_e4m3: 8,
    n.float8_e4m3b11fnuz: 9,
    n.float8_e4m3fn: 10,
    n.float8_e4m3fnuz: 11,
    n.float8_e5m2: 12,
    n.float8_e5m2fnuz: 13,
    n.float8_e8m0fnu: 14,
    n.float6_e2m3fn: 15,
    n.float6_e3m2fn: 16,
    n.float4_e2m1fn: 17,
}


def _as_data_type(value: object) -> DataType:
    """Return a sequence of three integers as a tuple of plain ones."""
    if isinstance(value, tuple | list) and len(value) == 3:
        code, bits, lanes = map(exact_int, value)
        if code is not None and bits is not None and lanes is not None:
            return code, bits, lanes
    raise UnsupportedTypeError(
        f"a type of dlpack is (code, bits, lanes), such as (2, 32, 1), got {brief(value)}"
    )


class _DLPack(Dialect[DataType]):
    def _spell_other(self, t: Type) -> DataType:
        if is_sized_integer(t):
            return _CLASS_CODES[type(t)], t.bits, 1
        if not (isinstance(t, Vector) and t.element):
            return super()._spell_other(t)
        # One lane is the number itself, which is another type.
        if t.lanes is None or not 2 <= t.lanes <= _MAX_LANES:
            raise self._cannot_spell(t, f"; its vectors have 2 to {_MAX_LANES:,} lanes")
        code, bits, _ = self.spell(t.element)
        return code, bits, t.lanes

    def _read_other(self, spelling: object) -> Type:
        code, bits, lanes = _as_data_type(spelling)
        element = self._readings[tuple].get((code, bits, 1))
        if element is None and code in _INTEGERS:
            if not 1 <= bits <= MAX_WIDTH:
                raise self._cannot_read(spelling, f": the code {code} has 1 to {MAX_WIDTH} bits")
            element = _INTEGERS[code](bits)
        if element is None:
            widths = [width for known, width, _ in self._spellings.values() if known == code]
            if not widths:
                raise self._cannot_read(spelling, f": the code {brief(code)} is no known number's")
            raise self._cannot_read(spelling, f": the code {code} has {one_of(widths)} bits")
        if not 1 <= lanes <= _MAX_LANES:
            raise self._cannot_read(spelling, f": the lanes must be 1 to {_MAX_LANES:,}")
        return element if lanes == 1 else Vector(element, lanes)


dlpack: Final[Dialect[DataType]] = _DLPack(
    "dlpack", {t: (_OWN_CODES.get(t, _CLASS_CODES[type(t)]), t.bits, 1) for t in n.NUMBER_TYPES}
)


class _OneFlow(Dialect[str]):
    def from_dlpack(self, data_type: Sequence[int]) -> str:
        """Return the spelling of DLPack's `(code, bits, lanes)`. Raises `UnsupportedTypeError`."""
        code, bits, lanes = triple = _as_data_type(data_type)
        known = {dlpack.spell(t): spelling for t, spelling in self._spellings.items()}
        if triple in known:
            return known[triple]
        if lanes != 1:
            cause = f"the lanes must be 1, got {brief(lanes)}"
        elif widths := [width for other, width, _ in known if other == code]:
            cause = f"the width must be {one_of(widths)} bits, got {brief(bits)}"
        elif code == _CLASS_CODES[Complex]:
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
