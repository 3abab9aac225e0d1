"""Floating-point formats: a few parameters, from which every limit and the text are derived."""

import math
import re
from typing import Any, Final, NoReturn, SupportsIndex

import attrs

from typeir._support.coercion import as_flag, bounded_int, exact_int
from typeir._support.errors import InvalidTypeError, brief, one_of

SPECIALS: Final = ("ieee", "fn", "fnuz", "finite", "p3109")

# The limits of float64, in which every value of every format is exact.
_MAX_EXPONENT_BITS, _MAX_MANTISSA_BITS = 11, 52
_HIGHEST_POWER, _LOWEST_POWER = 1023, -1074


def bytes_for(bits: int) -> int:
    """Return the bytes in which one value of this width is stored: 1, 2, 4 or 8."""
    return 1 << ((bits - 1) // 8).bit_length()


def ieee_bias(exponent_bits: int) -> int:
    """Return the bias that IEEE 754 gives an exponent of this width."""
    return (1 << (exponent_bits - 1)) - 1


@attrs.frozen(match_args=False)
class FloatFormat:
    """The layout of a binary float: sign bit, biased exponent, mantissa, from the top down.

    It is what `Float.format` gives. The constructor is not public: `Float.of` takes the same
    parameters, and says what each kind of `specials` means.
    """

    exponent_bits: int
    mantissa_bits: int
    specials: str = "ieee"
    bias: int = attrs.field(kw_only=True)
    signed: bool = attrs.field(default=True, kw_only=True)

    @bias.default
    def _ieee_bias(self) -> int:
        return ieee_bias(self.exponent_bits)

    @property
    def bits(self) -> int:
        """The width of one value."""
        return self.signed + self.exponent_bits + self.mantissa_bits

    @property
    def has_infinity(self) -> bool:
        """Whether the infinities are values."""
        return self.specials in ("ieee", "p3109")

    @property
    def has_nan(self) -> bool:
        """Whether NaN is a value."""
        return self.specials != "finite"

    @property
    def has_zero(self) -> bool:
        """Whether zero is a value. It is a subnormal, and those need a mantissa."""
        return self.mantissa_bits > 0

    @property
    def has_negative_zero(self) -> bool:
        """Whether zero comes with both signs."""
        return self.signed and self.has_zero and not self._nan_is_negative_zero

    @property
    def _nan_is_negative_zero(self) -> bool:
        """Whether the sign bit alone is NaN. With no zero, that costs the least negative value."""
        return self.specials in ("fnuz", "p3109")

    @property
    def min_exponent(self) -> int:
        """The power of two of the smallest normal value."""
        return self.has_zero - self.bias

    @property
    def max_exponent(self) -> int:
        """The power of two of the largest finite value: 127 for float32."""
        return (self._max_code >> self.mantissa_bits) - self.bias

    @property
    def _max_code(self) -> int:
        """The bit pattern of the largest finite value."""
        reserved = {"ieee": 1 << self.mantissa_bits, "fn": 1, "p3109": 1}
        magnitudes = 1 << (self.exponent_bits + self.mantissa_bits)
        return magnitudes - 1 - reserved.get(self.specials, 0)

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


def checked_format(
    exponent_bits: SupportsIndex,
    mantissa_bits: SupportsIndex,
    bias: SupportsIndex | None = None,
    signed: bool = True,
    specials: str = "ieee",
) -> FloatFormat:
    """Return the format of a user's parameters, or raise `InvalidTypeError` with the remedy."""
    exponent = bounded_int(exponent_bits, "exponent_bits", 1, _MAX_EXPONENT_BITS)
    mantissa = bounded_int(mantissa_bits, "mantissa_bits", 0, _MAX_MANTISSA_BITS)
    offset = ieee_bias(exponent) if bias is None else exact_int(bias)
    if offset is None:
        _refuse(f"the bias must be an integer, or None for IEEE's, got {brief(bias)}")
    kind = specials.strip().lower() if isinstance(specials, str) else None
    if kind not in SPECIALS:
        _refuse(f"specials must be {one_of(map(repr, SPECIALS))}, got {brief(specials)}")
    layout = FloatFormat(exponent, mantissa, kind, bias=offset, signed=as_flag(signed, "signed"))
    if conflict := conflict_in(layout):
        _refuse(f"{kind!r} {conflict}; add that, or use specials 'fn' or 'finite'")
    if offset not in (biases := biases_for(layout)):
        remedy = f"a bias from {biases[0]} to {biases[-1]}" if biases else "fewer bits"
        problem = f"with a bias of {brief(offset)} some are out of its range"
        _refuse(f"every value must be a float64, and {problem}; use {remedy}")
    return layout


def conflict_in(layout: FloatFormat) -> str | None:
    """Say what a format's kind of specials needs that it lacks, if anything."""
    if layout._nan_is_negative_zero and not layout.signed:
        return "takes the pattern of -0 for NaN, so it needs a sign"
    if layout.specials == "ieee" and not layout.mantissa_bits:
        return "tells NaN from infinity by the mantissa, so it needs a mantissa bit"
    if layout.specials == "p3109" and not layout.mantissa_bits:
        return "has a zero, which is a subnormal, so it needs a mantissa bit"
    if layout.specials == "ieee" and layout.exponent_bits == 1:
        return "reserves the top exponent, so it needs 2 exponent bits to have a normal value"
    return None


def biases_for(layout: FloatFormat) -> range:
    """Return the biases with which all of a format's values would be float64 values."""
    lowest = layout.bias + layout.max_exponent - _HIGHEST_POWER
    highest = layout.bias + layout.min_exponent - layout.mantissa_bits - _LOWEST_POWER
    return range(lowest, highest + 1)


def _refuse(problem: str) -> NoReturn:
    raise InvalidTypeError(f"no such Float: {problem}")


NAMED_FORMATS: Final = {
    "tf32": FloatFormat(8, 10),
    "float8_e5m3fnu": FloatFormat(5, 3, "fn", signed=False),
}
"""Formats that are not built in, but that other systems have a name for."""

VARIANT_SYNTAX: Final = (
    "its widths, such as e5m3, and then any of bias=8, unsigned, and one of " + ", ".join(SPECIALS)
)


def variant_of(layout: FloatFormat) -> str:
    """Return the one canonical text of a format, which leaves out the defaults."""
    parts = [f"e{layout.exponent_bits}m{layout.mantissa_bits}"]
    if layout.bias != ieee_bias(layout.exponent_bits):
        parts.append(f"bias={layout.bias}")
    if not layout.signed:
        parts.append("unsigned")
    if layout.specials != "ieee":
        parts.append(layout.specials)
    return ",".join(parts)


def arguments_of(layout: FloatFormat) -> str:
    """Return the arguments that make `Float.of` give a format, as Python source."""
    defaults = {"bias": ieee_bias(layout.exponent_bits), "signed": True, "specials": "ieee"}
    given = {name: getattr(layout, name) for name in defaults}
    keywords = [f"{name}={value!r}" for name, value in given.items() if value != defaults[name]]
    return ", ".join([str(layout.exponent_bits), str(layout.mantissa_bits), *keywords])


def read_variant(text: str) -> FloatFormat | None:
    """Return the format that lower-case text describes, or None if it is not such text.

    Raises `InvalidTypeError` if the format makes no sense.
    """
    first, *options = (part.strip() for part in text.split(",", 4))
    widths = re.fullmatch(r"e([0-9]{1,9})m([0-9]{1,9})", first)
    given: dict[str, Any] = {}
    for option in options:
        if bias := re.fullmatch(r"bias\s*=\s*([-+]?)\s*([0-9]{1,9})", option):
            given["bias"] = int(bias[1] + bias[2])
        elif option in ("signed", "unsigned"):
            given["signed"] = option == "signed"
        elif option in SPECIALS:
            given["specials"] = option
    if widths is None or len(given) < len(options):  # An option is unknown, or given twice.
        return None
    return checked_format(int(widths[1]), int(widths[2]), **given)
