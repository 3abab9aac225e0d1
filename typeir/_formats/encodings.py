"""How a real number type lays its values out in bits, and the exact value of each pattern."""

import enum
from typing import NamedTuple

from typeir._formats.float_format import FloatFormat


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


def bytes_for(bits: int) -> int:
    """Return the bytes in which one value of this width is stored: 1, 2, 4 or 8."""
    return 1 << ((bits - 1) // 8).bit_length()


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
