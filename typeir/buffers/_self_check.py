"""A few hard cases, which catch a C module whose compiler took liberties with arithmetic."""

import array

from typeir._formats.encodings import Encoding
from typeir._formats.rounding import Rounding
from typeir._types.number_encodings import encoding_of
from typeir._types.number_table import (
    bfloat16,
    float8_e4m3fn,
    float8_e8m0fnu,
    float16,
    float32,
    float64,
    int32,
    int64,
)
from typeir._types.numbers import Float
from typeir.buffers._interface import Backend
from typeir.buffers._reference.scalar import ScalarCast
from typeir.buffers._storage import unsigned_typecode

# One for each kind of loop that does floating-point arithmetic.
_CASES = (
    (float64, int32, Rounding.NEAREST_EVEN),
    (float32, int64, Rounding.NEAREST_EVEN),
    (float64, float16, Rounding.TOWARD_POSITIVE),
    (float64, float8_e8m0fnu, Rounding.NEAREST_EVEN),
    (float32, float8_e4m3fn, Rounding.NEAREST_EVEN),
    (float8_e4m3fn, float32, Rounding.NEAREST_EVEN),
    (bfloat16, float64, Rounding.NEAREST_EVEN),
    (float32, Float.of(9, 6), Rounding.NEAREST_EVEN),
    (Float.of(9, 6), float32, Rounding.NEAREST_EVEN),
)


def first_wrong_case(backend: Backend) -> str | None:
    """Name a conversion in which the backend differs from the reference, if there is one."""
    for from_type, to_type, rounding in _CASES:
        cast = ScalarCast(encoding_of(from_type), encoding_of(to_type), rounding, False)
        codes = _hard_codes(cast.source)
        given = array.array(unsigned_typecode(cast.source), codes)
        right = array.array(unsigned_typecode(cast.target), [cast.apply(c)[0] for c in codes])
        out = bytearray(len(codes) * cast.target.size)
        kernel = backend.Kernel(*cast, (1, 1))
        kernel.try_convert(memoryview(given).cast("B"), memoryview(out), len(codes))
        if out != right.tobytes():
            return f"{cast.source.name} to {cast.target.name}"
    return None


def _hard_codes(source: Encoding) -> list[int]:
    """Return the least subnormal, -0, 1.75, -2.5, the largest value, the code after it, and NaN.

    They are made with integers, which no setting of the processor affects.
    """
    binade = 1 << source.mantissa_bits
    one = (1 - source.min_exponent) * binade
    fractions = [one + binade * 3 // 4, source.sign_bit | one + binade * 5 // 4]
    return [1, source.sign_bit, *fractions, source.max_code, source.max_code + 1, source.nan_code]
