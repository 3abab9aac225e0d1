"""Which number types hold which values, and every value of which others."""

import math
import operator
from typing import Any, NamedTuple

from typeir._types.base import Type
from typeir._types.number_table import NUMBER_TYPES
from typeir._types.numbers import Complex, Float, Number, require_concrete


class Reach(NamedTuple):
    """How far a type's values go, in each of the ways in which one can be lost.

    A type has every value that is within all of these limits, and has a value at each limit. So
    one type holds another exactly when none of its limits is the smaller.
    """

    highest: float
    minus_lowest: float
    minus_step: float
    """The step is the power of two of which all values are multiples."""
    highest_negative: float
    precision: int
    """The most bits that a value has from its first 1 to its last."""
    has_zero: bool = True
    has_negative_zero: bool = False
    has_infinity: bool = False
    has_nan: bool = False
    is_complex: bool = False


def can_cast(from_type: Type, to_type: Type) -> bool:
    """Whether every value of `from_type` is a value of `to_type`: -0, infinities and NaN too.

    Raises `InvalidTypeError` unless both are concrete numbers. `kernel.Index()` counts as `int64`.

    >>> from typeir import float64, int32, int64
    >>> can_cast(int32, float64), can_cast(int64, float64)
    (True, False)
    """
    source, target = (
        require_concrete(t._operand() if isinstance(t, Number) else t, "each argument of can_cast")
        for t in (from_type, to_type)
    )
    return is_within(reach_of(source), reach_of(target))


def has_value(t: Number, value: float) -> bool:
    """Whether a real number is exactly one of the values of a concrete type."""
    reach = reach_of(t)
    if isinstance(value, float) and not math.isfinite(value):
        return reach.has_nan if math.isnan(value) else reach.has_infinity
    if value == 0:
        return reach.has_negative_zero if math.copysign(1, value) < 0 else reach.has_zero
    numerator, denominator = value.as_integer_ratio()
    last_bit = numerator & -numerator
    step = last_bit if denominator == 1 else 1 / denominator
    precision = (numerator // last_bit).bit_length()
    negative = value if value < 0 else -math.inf
    return is_within(Reach(value, -value, -step, negative, precision, has_zero=False), reach)


def is_within(inner: tuple[float, ...], outer: tuple[float, ...]) -> bool:
    """Whether no limit of `inner` is past that of `outer`."""
    return all(map(operator.le, inner, outer))


def reach_of(t: Number) -> Reach:
    return _BUILT_IN.get(t) or _derive(t)


def _derive(t: Any) -> Reach:
    if isinstance(t, Complex):
        return _derive(t.component)._replace(is_complex=True)
    if not isinstance(t, Float):
        return Reach(t.max, -t.min, -1, -1 if t.min else -math.inf, max(t.max.bit_length(), 1))
    layout = t.format
    step = layout.smallest_subnormal
    # With no zero, the pattern that `fnuz` takes for NaN would have been that of -step.
    lacks_minus_step = layout._nan_is_negative_zero and not layout.has_zero
    highest_negative = -2 * step if lacks_minus_step else -step
    # If the only normal value is a power of two, the subnormals are the most precise.
    has_one_normal = layout.has_zero and layout.max == layout.smallest_normal
    return Reach(
        layout.max,
        -layout.min,
        -step,
        highest_negative if layout.signed else -math.inf,
        layout.mantissa_bits if has_one_normal else layout.mantissa_bits + 1,
        layout.has_zero,
        layout.has_negative_zero,
        layout.has_infinity,
        layout.has_nan,
    )


# Only these are kept, so that a format that is dropped is freed.
_BUILT_IN = {t: _derive(t) for t in NUMBER_TYPES}
