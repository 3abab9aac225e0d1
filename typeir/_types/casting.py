"""Which number types hold every value of which others."""

import functools

from typeir._formats.float_format import FloatFormat
from typeir._types.base import Type
from typeir._types.numbers import (
    Bool,
    Complex,
    Float,
    Int,
    Number,
    UInt,
    real_part,
    require_concrete,
)

_INTEGERS = (Bool, Int, UInt)


def can_cast(from_type: Type, to_type: Type) -> bool:
    """Whether every value of `from_type` is a value of `to_type`: -0, infinities and NaN too."""
    source = require_concrete(from_type, "each argument of can_cast")
    return _holds(require_concrete(to_type, "each argument of can_cast"), source)


@functools.cache
def _holds(target: Number, source: Number) -> bool:
    if isinstance(target, Complex):
        source, target = real_part(source), target.component
    if isinstance(source, _INTEGERS) and isinstance(target, _INTEGERS):
        return target.min <= source.min and source.max <= target.max
    if isinstance(source, _INTEGERS) and isinstance(target, Float):
        return _holds_integers(target.format, source.min, source.max)
    if isinstance(source, Float) and isinstance(target, Float):
        return _holds_floats(target.format, source.format)
    return False


def _holds_integers(target: FloatFormat, low: int, high: int) -> bool:
    return (
        target.min <= low
        and high <= target.max
        and max(-low, high) <= 2 << target.mantissa_bits
        and target.smallest_subnormal <= 1
    )


def _holds_floats(target: FloatFormat, source: FloatFormat) -> bool:
    return (
        target.min <= source.min
        and source.max <= target.max
        and source.mantissa_bits <= target.mantissa_bits
        and target.smallest_subnormal <= source.smallest_subnormal
        and source.has_negative_zero <= target.has_negative_zero
        and source.has_infinity <= target.has_infinity
        and source.has_nan <= target.has_nan
    )
