"""Converting one real number: its bits are decoded exactly, and rounded once to another type's."""

import enum
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from typeir._formats.float_format import FloatFormat, bytes_for


class Kind(enum.IntEnum):
    """The three ways to read bits."""

    BOOL = 0
    INTEGER = 1
    FLOAT = 2


class Encoding(NamedTuple):
    """All that a conversion knows of a type. A code is a bit pattern, as an unsigned integer.

    The C kernel takes this tuple as it is, so its fields and their order are mirrored there.
    """

    name: str
    kind: Kind
    size: int
    bits: int
    sign_bit: int  # This and the special codes are 0 where the type has no such thing.
    max_code: int
    infinity_code: int = 0
    nan_code: int = 0
    mantissa_bits: int = 0
    min_exponent: int = 0
    has_zero: bool = True
    has_negative_zero: bool = False

    @property
    def spare_bits(self) -> int:
        """The high bits of a value's storage, which are ignored when read and written as zero."""
        return 8 * self.size - self.bits


class ValueKind(enum.Enum):
    """What sort of value an `Exact` is. Only a value of an integer type wraps on overflow."""

    INTEGER = enum.auto()
    FINITE = enum.auto()
    INFINITE = enum.auto()
    NAN = enum.auto()


class Exact(NamedTuple):
    """A value of no particular type: if finite, `magnitude * 2**exponent`, with a sign.

    Only a zero has magnitude 0.
    """

    category: ValueKind
    negative: bool
    magnitude: int = 1
    exponent: int = 0

    @classmethod
    def of_integer(cls, value: int) -> "Exact":
        return cls(ValueKind.INTEGER, value < 0, abs(value))


def float_encoding(name: str, layout: FloatFormat) -> Encoding:
    sign_bit = layout.signed << (layout.bits - 1)
    past_max = layout._max_code + 1
    nans = {"ieee": past_max | (1 << layout.mantissa_bits) >> 1, "fn": past_max, "finite": 0}
    return Encoding(
        name,
        Kind.FLOAT,
        bytes_for(layout.bits),
        layout.bits,
        sign_bit,
        layout._max_code,
        past_max if layout.has_infinity else 0,
        sign_bit if layout._nan_is_negative_zero else nans[layout.specials],
        layout.mantissa_bits,
        layout.min_exponent,
        layout.has_zero,
        layout.has_negative_zero,
    )


def exact_value(code: int, source: Encoding) -> Exact:
    """Return the value of a code. Bits above the type's width are ignored."""
    code &= (1 << source.bits) - 1
    sign = code & source.sign_bit
    if source.kind is Kind.BOOL:
        return Exact.of_integer(code != 0)
    if source.kind is Kind.INTEGER:
        return Exact.of_integer(code - 2 * sign)

    negative, unsigned_code = sign != 0, code - sign
    if unsigned_code > source.max_code:
        infinite = unsigned_code == source.infinity_code
        return Exact(ValueKind.INFINITE if infinite else ValueKind.NAN, negative)
    if code == source.nan_code != 0:
        return Exact(ValueKind.NAN, negative)

    # Count codes from zero, whether or not the format has it.
    unsigned_code += not source.has_zero
    binade = max((unsigned_code >> source.mantissa_bits) - 1, 0)
    magnitude = unsigned_code - (binade << source.mantissa_bits)
    exponent = source.min_exponent + binade - source.mantissa_bits
    return Exact(ValueKind.FINITE, negative, magnitude, exponent)


Random = int | memoryview
"""A seed of SplitMix64, or the flat bytes of one uint32 an element."""

MAX_SEED = (1 << 64) - 1
_STEP = 0x9E3779B97F4A7C15


class Rounding(enum.IntEnum):
    """The five rounding modes of IEEE 754, and two more. The C kernel mirrors these numbers."""

    NEAREST_EVEN = 0
    NEAREST_AWAY = 1
    TOWARD_ZERO = 2
    TOWARD_POSITIVE = 3
    TOWARD_NEGATIVE = 4
    ODD = 5
    STOCHASTIC = 6

    def truncates(self, negative: bool) -> bool:
        """Whether values of this sign are always rounded towards zero."""
        inward = Rounding.TOWARD_POSITIVE if negative else Rounding.TOWARD_NEGATIVE
        return self in (Rounding.TOWARD_ZERO, inward)

    def stays_finite(self, negative: bool) -> bool:
        """Whether a finite value of this sign stops at the largest float, however large it is."""
        return self is Rounding.ODD or self.truncates(negative)


class ScalarCast(NamedTuple):
    """One conversion, a code at a time. Every other way is a faster way to the same bits."""

    source: Encoding
    target: Encoding
    rounding: Rounding
    saturate: bool

    def apply(self, code: int, random: int = 0) -> tuple[int, bool]:
        """Return the code of the result, and whether the value is out of range."""
        source, target, rounding, saturate = self
        return round_to_code(exact_value(code, source), target, rounding, saturate, random)


def round_to_code(
    value: Exact, target: Encoding, rounding: Rounding, saturate: bool, random: int = 0
) -> tuple[int, bool]:
    """Return the code for `value`, and whether it is out of the target's range.

    `random` is the 32 bits that stochastic rounding adds to the fraction.
    """
    if target.kind is Kind.FLOAT:
        return _round_to_float(value, target, rounding, saturate, random)
    if target.kind is Kind.INTEGER:
        return _round_to_integer(value, target, rounding, saturate, random)
    return int(value.magnitude != 0), False


def _round_to_integer(
    value: Exact, target: Encoding, rounding: Rounding, saturate: bool, random: int
) -> tuple[int, bool]:
    if value.category is ValueKind.NAN:
        return 0, True
    # The lowest value's code is also its magnitude.
    limit = target.sign_bit if value.negative else target.max_code
    if value.category is ValueKind.INFINITE:
        return limit, True

    units = _round_to_units(value, 0, 0, rounding, random)
    wraps = value.category is ValueKind.INTEGER and not saturate
    if units > limit and not wraps:
        return limit, True
    return (-units if value.negative else units) % (1 << target.bits), units > limit


def _round_to_float(
    value: Exact, target: Encoding, rounding: Rounding, saturate: bool, random: int
) -> tuple[int, bool]:
    sign = target.sign_bit if value.negative else 0
    if value.category is ValueKind.NAN:
        return (sign | target.nan_code, False) if target.nan_code else (0, True)

    below_range = value.negative and not target.sign_bit if value.magnitude else not target.has_zero
    if below_range:
        return 0 if saturate else target.nan_code, True

    finite = value.category is not ValueKind.INFINITE
    if finite and (code := _unbounded_code(value, target, rounding, random)) <= target.max_code:
        if sign and sign | code == target.nan_code:
            # The pattern is taken: give +0, or in a format with no zero the next negative value.
            return 0 if target.has_zero else sign | 1, False
        return sign | code, False

    beyond = target.infinity_code or target.nan_code
    clamps = saturate or not beyond or (finite and rounding.stays_finite(value.negative))
    return sign | (target.max_code if clamps else beyond), finite or not target.infinity_code


def _unbounded_code(value: Exact, target: Encoding, rounding: Rounding, random: int) -> int:
    """Return the code of the magnitude, as if the exponent field had no upper end."""
    if not value.magnitude:
        return 0
    top = value.exponent + value.magnitude.bit_length() - 1
    binade = max(top - target.min_exponent, 0)
    quantum = target.min_exponent + binade - target.mantissa_bits
    # A mantissa that rounds up to the next power of two carries into the exponent.
    base = (binade << target.mantissa_bits) - (not target.has_zero)
    return max(_round_to_units(value, quantum, base, rounding, random), 0)


def _round_to_units(value: Exact, quantum: int, base: int, rounding: Rounding, random: int) -> int:
    """Return the magnitude in units of `2**quantum`, rounded, plus `base`."""
    shift = quantum - value.exponent
    if shift <= 0:
        return base + (value.magnitude << -shift)
    units = value.magnitude >> shift
    below, rest, half = base + units, value.magnitude - (units << shift), 1 << (shift - 1)
    if rounding is Rounding.NEAREST_EVEN:
        return below + (rest > half - units % 2)
    if rounding is Rounding.NEAREST_AWAY:
        return below + (rest >= half)
    if rounding is Rounding.ODD:
        return below | (rest != 0)
    if rounding is Rounding.STOCHASTIC:
        return below + ((rest << 32 >> shift) + random >> 32)
    return below + (rest != 0 and not rounding.truncates(value.negative))


def random_from(random: Random, index: int) -> Random:
    """Return the bits of the elements from `index` on, so that work can be cut anywhere."""
    return (random + index * _STEP) & MAX_SEED if isinstance(random, int) else random[4 * index :]


def random_words(random: Random) -> Iterator[int]:
    """Yield the 32 random bits of each element in turn. `buffers/_c/random.h` mirrors this."""
    if isinstance(random, int):
        return map(_top_of_output, itertools.count(random + _STEP, _STEP))
    return iter(random.cast("I"))


def _top_of_output(state: int) -> int:
    mixed = state & MAX_SEED
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 & MAX_SEED
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & MAX_SEED
    return (mixed ^ mixed >> 31) >> 32
