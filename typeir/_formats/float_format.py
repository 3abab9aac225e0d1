"""Floating-point formats: a few parameters, from which every limit is derived."""

import enum
import math

import attrs


class Specials(enum.Enum):
    """Which bit patterns a format spends on values that are not finite."""

    IEEE = "ieee"
    """The top exponent holds the infinities and the NaNs."""
    TOP_NAN = "fn"
    """No infinities; the largest magnitude is NaN."""
    NEGATIVE_ZERO_NAN = "fnuz"
    """No infinities; the pattern of negative zero is NaN."""
    NONE = "finite"
    """Every pattern is a finite number."""


@attrs.frozen(match_args=False, repr=False)
class FloatFormat:
    """The layout of a binary float: sign bit, biased exponent, mantissa, from the top down.

    It is what `Float.format` gives. The constructor is not public.
    """

    exponent_bits: int
    mantissa_bits: int
    _specials: Specials = attrs.field(default=Specials.IEEE, converter=Specials)
    bias: int = attrs.field(kw_only=True)
    signed: bool = attrs.field(default=True, kw_only=True)

    @bias.default
    def _ieee_bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    def __repr__(self) -> str:
        return (
            f"FloatFormat(exponent_bits={self.exponent_bits}, mantissa_bits={self.mantissa_bits}, "
            f"specials={self._specials.value!r}, bias={self.bias}, signed={self.signed})"
        )

    @property
    def bits(self) -> int:
        """The width of one value."""
        return self.signed + self.exponent_bits + self.mantissa_bits

    @property
    def has_infinity(self) -> bool:
        """Whether the infinities are values."""
        return self._specials is Specials.IEEE

    @property
    def has_nan(self) -> bool:
        """Whether NaN is a value."""
        return self._specials is not Specials.NONE

    @property
    def has_zero(self) -> bool:
        """Whether zero is a value. It is a subnormal, and those need a mantissa."""
        return self.mantissa_bits > 0

    @property
    def has_negative_zero(self) -> bool:
        """Whether zero comes with both signs."""
        return self.signed and self.has_zero and self._specials is not Specials.NEGATIVE_ZERO_NAN

    @property
    def min_exponent(self) -> int:
        """The power of two of the smallest normal value."""
        return self.has_zero - self.bias

    @property
    def _max_code(self) -> int:
        """The bit pattern of the largest finite value."""
        reserved = {Specials.IEEE: 1 << self.mantissa_bits, Specials.TOP_NAN: 1}
        magnitudes = 1 << (self.exponent_bits + self.mantissa_bits)
        return magnitudes - 1 - reserved.get(self._specials, 0)

    @property
    def max(self) -> float:
        """The largest finite value."""
        exponent, mantissa = divmod(self._max_code, 1 << self.mantissa_bits)
        return math.ldexp(1 + mantissa * self.eps, exponent - self.bias)

    @property
    def min(self) -> float:
        """The lowest finite value."""
        if self.signed:
            return -self.max
        return 0.0 if self.has_zero else self.smallest_normal

    @property
    def eps(self) -> float:
        """The gap between 1 and the next value."""
        return math.ldexp(1, -self.mantissa_bits)

    @property
    def smallest_normal(self) -> float:
        """The smallest positive value with full precision."""
        return math.ldexp(1, self.min_exponent)

    @property
    def smallest_subnormal(self) -> float:
        """The smallest positive value. Every finite value is a multiple of it."""
        return math.ldexp(1, self.min_exponent - self.mantissa_bits)
