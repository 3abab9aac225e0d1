"""What a conversion must give, in exact arithmetic. It shares no code or table with typeir.

The backends shift bits. This finds the two neighbours of a value by search, and compares distances.
A type is given as a built-in's name, or as the facts that `float_facts` or `integer_facts` returns.
"""

import bisect
import functools
import math
from fractions import Fraction
from typing import NamedTuple

IEEE_MODES = ("nearest_even", "nearest_away", "toward_zero", "toward_positive", "toward_negative")
MODES = (*IEEE_MODES, "odd")


class Stochastic(NamedTuple):
    """The mode of one value that has these 32 random bits."""

    word: int


class Value(NamedTuple):
    negative: bool
    size: Fraction | str  # "inf" and "nan" for those.


class Result(NamedTuple):
    default: int
    saturate: int
    out_of_range: bool = False


class FloatFacts(NamedTuple):
    bits: int
    mantissa_bits: int
    bias: int
    largest: int
    infinity: int | None
    nan: int | None
    signed: bool = True

    @property
    def sign(self):
        return 2 ** (self.bits - 1) if self.signed else 0


class IntegerFacts(NamedTuple):
    low: int
    high: int

    @property
    def bits(self):
        return (self.high - self.low).bit_length()


def float_facts(exponent_bits, mantissa_bits, bias, signed, specials):
    """The codes that each kind of specials reserves, as docs/types.md defines them."""
    count, binade = 2 ** (exponent_bits + mantissa_bits), 2**mantissa_bits
    largest, infinity, nan = {
        "ieee": (count - binade - 1, count - binade, count - binade // 2),
        "fn": (count - 2, None, count - 1),
        "fnuz": (count - 1, None, count),
        "p3109": (count - 2, count - 1, count),
        "finite": (count - 1, None, None),
    }[specials]
    bits = signed + exponent_bits + mantissa_bits
    return FloatFacts(bits, mantissa_bits, bias, largest, infinity, nan, signed)


def integer_facts(bits, signed):
    low = -(2 ** (bits - 1)) if signed else 0
    return IntegerFacts(low, low + 2**bits - 1)


# Codes as the standards list them: IEEE 754, OCP's 8-bit and microscaling formats, and ml_dtypes.
FLOATS = {
    "float16": FloatFacts(16, 10, 15, 0x7BFF, 0x7C00, 0x7E00),
    "float32": FloatFacts(32, 23, 127, 0x7F7FFFFF, 0x7F800000, 0x7FC00000),
    "float64": FloatFacts(64, 52, 1023, 0x7FEFFFFFFFFFFFFF, 0x7FF << 52, 0x7FF8 << 48),
    "bfloat16": FloatFacts(16, 7, 127, 0x7F7F, 0x7F80, 0x7FC0),
    "float8_e3m4": FloatFacts(8, 4, 3, 0x6F, 0x70, 0x78),
    "float8_e4m3": FloatFacts(8, 3, 7, 0x77, 0x78, 0x7C),
    "float8_e4m3fn": FloatFacts(8, 3, 7, 0x7E, None, 0x7F),
    "float8_e4m3fnuz": FloatFacts(8, 3, 8, 0x7F, None, 0x80),
    "float8_e4m3b11fnuz": FloatFacts(8, 3, 11, 0x7F, None, 0x80),
    "float8_e5m2": FloatFacts(8, 2, 15, 0x7B, 0x7C, 0x7E),
    "float8_e5m2fnuz": FloatFacts(8, 2, 16, 0x7F, None, 0x80),
    "float8_e8m0fnu": FloatFacts(8, 0, 127, 0xFE, None, 0xFF, signed=False),
    "float6_e2m3fn": FloatFacts(6, 3, 1, 0x1F, None, None),
    "float6_e3m2fn": FloatFacts(6, 2, 3, 0x1F, None, None),
    "float4_e2m1fn": FloatFacts(4, 1, 1, 0x7, None, None),
}
SCALE = "float8_e8m0fnu"
INTEGERS = {
    f"{prefix}{bits}": integer_facts(bits, prefix == "int")
    for prefix in ("int", "uint")
    for bits in (2, 4, 8, 16, 32, 64)
}
BITS = {"bool": 8} | {name: facts.bits for name, facts in (INTEGERS | FLOATS).items()}


def facts_of(t):
    """The facts about a type. Those of bool are its name."""
    return FLOATS.get(t) or INTEGERS.get(t) or t


def bits_of(t):
    return BITS.get(t) or t.bits


def is_float(t):
    return isinstance(facts_of(t), FloatFacts)


@functools.cache
def size_of_code(code: int, t) -> Fraction:
    """The value of a float code with no sign, as if no code were special."""
    facts = facts_of(t)
    exponent, mantissa = divmod(code, 2**facts.mantissa_bits)
    fraction = Fraction(mantissa, 2**facts.mantissa_bits)
    if exponent == 0 and facts.mantissa_bits:
        return fraction * Fraction(2) ** (1 - facts.bias)
    return (1 + fraction) * Fraction(2) ** (exponent - facts.bias)


@functools.cache
@functools.lru_cache(maxsize=1 << 14)
def value_of(code: int, t) -> Value:
    code, facts = code % 2 ** bits_of(t), facts_of(t)
    if t == "bool":
        return Value(False, Fraction(code != 0))
    if not is_float(t):
        whole = code if code <= facts.high else code - 2**facts.bits
        return Value(whole < 0, Fraction(abs(whole)))
    negative, unsigned = divmod(code, facts.sign) if facts.signed else (0, code)
    if unsigned == facts.infinity:
        return Value(bool(negative), "inf")
    if code == facts.nan or unsigned > facts.largest:
        return Value(bool(negative), "nan")
    return Value(bool(negative), size_of_code(unsigned, t))


@functools.cache
def code_at_or_below(size: Fraction, t) -> int:
    """Up to one past the largest code, and -1 if even the first is too large."""
    key = functools.partial(size_of_code, t=t)
    return bisect.bisect_right(range(facts_of(t).largest + 2), size, key=key) - 1


def expected(code: int, source, target, mode: str | None = None) -> Result:
    return rounded(value_of(code, source), target, mode, wraps=not is_float(source))


def rounded(value: Value, target, mode: str | None, wraps: bool = False) -> Result:
    if target == "bool":
        return Result(int(value.size != 0), int(value.size != 0))
    if not is_float(target):
        return _to_integer(value, target, mode or "toward_zero", wraps)
    return _to_float(value, target, mode or "nearest_even")


def words_at_the_edge(value: Value, target) -> list[int]:
    """The most random bits that round a value towards zero, and the least that do not."""
    if isinstance(value.size, str) or not is_float(target):
        fraction = 0 if isinstance(value.size, str) else value.size % 1
    else:
        code = max(code_at_or_below(value.size, target), 0)
        below, above = size_of_code(code, target), size_of_code(code + 1, target)
        fraction = (value.size - below) / (above - below)
    least = 2**32 - math.floor(fraction * 2**32)
    return [(least - 1) % 2**32, least % 2**32]


@functools.lru_cache(maxsize=1 << 16)
def _place(numerator: int, denominator: int, target) -> tuple[int, int, int]:
    """The code at or below a size, and how far the size is on the way to the next, as a ratio."""
    size = Fraction(numerator, denominator)
    code = code_at_or_below(size, target)
    below, above = size_of_code(max(code, 0), target), size_of_code(max(code, 0) + 1, target)
    return code, *((size - below) / (above - below)).as_integer_ratio()


def _goes_outward(negative: bool, past: int, step: int, odd: bool, mode: str) -> bool:
    if not past:
        return False
    if isinstance(mode, Stochastic):
        return past * 2**32 // step + mode.word >= 2**32
    if mode == "odd":
        return not odd
    if mode.startswith("toward"):
        return mode == ("toward_negative" if negative else "toward_positive")
    return 2 * past > step or (2 * past == step and (odd or mode == "nearest_away"))


def _ratio(value: Value) -> tuple[int | str, int]:
    """Integers, since comparing Fractions would take most of the tests' time."""
    return (value.size, 1) if isinstance(value.size, str) else value.size.as_integer_ratio()


def _to_integer(value: Value, target, mode: str, wraps: bool) -> Result:
    size, unit = _ratio(value)
    if size == "nan":
        return Result(0, 0, True)
    below, past = divmod(2**70 if size == "inf" else size, unit)
    outward = _goes_outward(value.negative, past, unit, below % 2 == 1, mode)
    whole = (below + outward) * (-1 if value.negative else 1)
    low, high = facts_of(target)
    clamped = min(max(whole, low), high)
    modulus = 2 ** bits_of(target)
    return Result((whole if wraps else clamped) % modulus, clamped % modulus, whole != clamped)


def _to_float(value: Value, target, mode: str) -> Result:
    facts, (size, unit) = facts_of(target), _ratio(value)
    sign = facts.sign if value.negative else 0
    if size == "nan":
        return Result(0, 0, True) if facts.nan is None else Result(*[sign | facts.nan] * 2)
    has_zero = facts.mantissa_bits > 0
    if not has_zero if size == 0 else value.negative and not facts.signed:
        return Result(facts.nan or 0, 0, True)
    beyond = facts.infinity or facts.nan or facts.largest
    if size == "inf":
        return Result(sign | beyond, sign | facts.largest, facts.infinity is None)

    code, past, step = _place(size, unit, target)
    # Where the sign bit alone is NaN and there is no zero, negative values start one code later.
    first = 1 if sign == facts.nan and not has_zero else 0
    if code < first:
        return Result(sign | first, sign | first)
    # With no mantissa, a tie goes up whatever the code.
    is_odd = code % 2 == 1 or (mode == "nearest_even" and not has_zero)
    code += _goes_outward(value.negative, past, step, is_odd, mode)
    if code > facts.largest:
        inward = ("toward_zero", "odd", "toward_positive" if value.negative else "toward_negative")
        return Result(
            sign | (facts.largest if mode in inward else beyond), sign | facts.largest, True
        )
    signed = 0 if code == 0 and sign == facts.nan else sign | code
    return Result(signed, signed)
