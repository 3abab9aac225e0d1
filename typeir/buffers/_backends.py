"""The choice between the C module and the Python reference, which have the same functions."""

import array
import functools
import itertools
import os
import warnings
from types import ModuleType
from typing import Literal

from typeir._formats.rounding import Encoding, Rounding, ScalarCast
from typeir._support.errors import ConversionError, brief
from typeir._types import number_table as n
from typeir._types.numbers import Float
from typeir.buffers import _reference
from typeir.buffers._storage import encoding_of, unsigned_typecode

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
_LARGE_COUNT = 1 << 16
_slow_conversions = itertools.count()  # Counts atomically, with no lock for a fork to copy.


@functools.cache
def _choice() -> tuple[ModuleType, str | None]:
    """Return the backend, and why the C module is not it, if the user did not ask for that."""
    wanted = os.environ.get("TYPEIR_BACKEND", "").strip().lower()
    if wanted not in ("", "native", "python"):
        raise ConversionError(f"TYPEIR_BACKEND must be native or python, got {brief(wanted)}")
    if wanted == "python":
        return _reference, None
    try:
        import typeir.buffers._native as native
    except ImportError as error:
        fault = f"the C module cannot be loaded ({error}); reinstall typeir with a C compiler"
    else:
        if not (case := first_wrong_case(native)):
            return native, None
        fault = f"the C module converts {case} wrongly; rebuild typeir with other compiler flags"
    if wanted == "native":
        raise ConversionError(f"TYPEIR_BACKEND is native, but {fault}, or unset the variable")
    return _reference, fault


def first_wrong_case(backend: ModuleType) -> str | None:
    """Name a hard case that the backend gets wrong, as when its compiler took liberties."""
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


def active_backend() -> ModuleType:
    """Return the backend of this process, which is chosen on first use."""
    return _choice()[0]


def backend() -> Literal["native", "python"]:
    """Return `"native"` if the C module converts buffers, and `"python"` if the reference does.

    Raises `ConversionError` if `TYPEIR_BACKEND` names neither, or one that does not work.
    """
    return "python" if active_backend() is _reference else "native"


def warn_if_slow(count: int) -> None:
    """Before the first large conversion, tell a user who has lost the C module."""
    if count >= _LARGE_COUNT and (fault := _choice()[1]) and next(_slow_conversions) == 0:
        warnings.warn(
            f"typeir is converting in plain Python, which is far slower, because {fault}, "
            "or set TYPEIR_BACKEND=python to accept this",
            RuntimeWarning,
            stacklevel=4,  # The caller of `convert`.
        )
