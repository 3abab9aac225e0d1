"""A few hard cases, which catch a C module whose compiler took liberties with arithmetic."""

import array
from types import ModuleType

from typeir._formats.encodings import Encoding
from typeir._formats.rounding import Rounding
from typeir._types import number_table as n
from typeir._types.number_encodings import encoding_of
from typeir._types.numbers import Float
from typeir.buffers._reference.scalar import ScalarCast
from typeir.buffers._storage import unsigned_typecode

# One for each kind of loop that does floating-point arithmetic.
_CASES = (
    (n.float64, n.int32, Rounding.NEAREST_EVEN),
    (n.float32, n.int64, Rounding.NEAREST_EVEN),
    (n.float64, n.float16, Rounding.TOWARD_POSITIVE),
    (n.float64, n.float8_e8m0fnu, Rounding.NEAREST_EVEN),
    (n.float32, n.float8_e4m3fn, Rounding.NEAREST_EVEN),
    (n.float8_e4m3fn, n.float32, Rounding.NEAREST_EVEN),
    (n.bfloat16, n.float64, Rounding.NEAREST_EVEN),
    (n.float32, Float.of(9, 6), Rounding.NEAREST_EVEN),
    (Float.of(9, 6), n.float32, Rounding.NEAREST_EVEN),
)


def first_wrong_case(backend: ModuleType) -> str | None:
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
