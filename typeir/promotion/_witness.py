"""Values that prove a cast lossy."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from typeir._types import number_table as n
from typeir._types.casting import reach_of
from typeir._types.numbers import Complex, Float, Number, real_part

WIDE_DEFAULTS: dict[Number, Number] = {
    n.weak_int: n.int64,
    n.weak_float: n.float64,
    n.weak_complex: n.complex128,
}


def witness(source: Number, target: Number) -> complex | None:
    """Return a value of one concrete type that another lacks, or None if it has them all."""
    if isinstance(source, Complex):
        if not isinstance(target, Complex):
            return 1j
        part = witness(source.component, target.component)
        return None if part is None else complex(part)
    target = real_part(target)
    lost = (x for x in _candidates(source, target) if _has(source, x) and not _has(target, x))
    return next(lost, None)


def _candidates(source: Any, target: Any) -> Iterator[float]:
    """Yield a value for each way to lose one, the most telling first."""
    if isinstance(source, Float):
        yield from (0.5, 1 + source.eps, source.max, source.min, source.smallest_subnormal)
        yield from (math.inf, math.nan, -0.0, 0.0, -source.smallest_subnormal)
        # The most precise values, where the range does not include 1.
        for sign in (1, -1):
            yield source.smallest_normal + sign * source.smallest_subnormal
    else:
        first_gap = 2 << target.format.mantissa_bits if isinstance(target, Float) else target.max
        yield from (-1, first_gap + 1, source.max, source.min, 0, 1)


def _has(t: Any, value: float) -> bool:
    if isinstance(t, Float):
        return _float_has(t, value)
    return bool(t.min <= value <= t.max and value % 1 == 0 and not _is_negative_zero(value))


def _float_has(t: Float, value: float) -> bool:
    layout = t.format
    if not math.isfinite(value):
        return layout.has_nan if math.isnan(value) else layout.has_infinity
    if value == 0:
        return layout.has_negative_zero if _is_negative_zero(value) else layout.has_zero
    if reach_of(t).highest_negative < value < 0:
        return False
    # The odd part of a value is what its mantissa must hold.
    units = Fraction(value) / Fraction(layout.smallest_subnormal)
    odd_part = units.numerator // (units.numerator & -units.numerator)
    fits = units.denominator == 1 and odd_part.bit_length() <= layout.mantissa_bits + 1
    return fits and layout.min <= value <= layout.max


def _is_negative_zero(value: float) -> bool:
    return value == 0 and math.copysign(1, value) < 0
