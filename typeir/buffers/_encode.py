"""`encode`: from Python numbers to a buffer."""

import array
import contextlib
import decimal
import itertools
import math
import numbers
import re
import struct
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from typeir._formats.rounding import Exact, ValueKind, exact_value, random_words, round_to_code
from typeir._support.errors import ConversionError, brief
from typeir._support.symbolic import is_symbolic
from typeir._types.number_table import float64, int64
from typeir._types.numbers import Number
from typeir.buffers import _conversion as request
from typeir.buffers._convert import convert
from typeir.buffers._storage import STORAGES, as_codes, storage_of

# More than any type and 32 random bits hold, so the last bit only says whether it was exact.
_QUOTIENT_BITS = 128
# Past every format's range, and more digits than any point where rounding changes has.
_MAX_DECIMAL_EXPONENT, _MAX_BINARY_EXPONENT, _DIGITS = 400, 1400, 1000
_HEXADECIMAL = re.compile(r"([-+]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([-+]?\d+))?")
_RATIO = re.compile(r"([-+]?\d+)\s*/\s*(\d+)")
_DIGIT_SEPARATOR = re.compile(r"(?<=[\da-f])_(?=[\da-f])")
_VALUES = "a number, or a numeral such as 3, -1.5e3, 0x1.8p3, 1/3, inf or nan"


def encode(
    values: Iterable[object],
    t: Number,
    *,
    rounding: str | None = None,
    overflow: str = "default",
    random: object = None,
) -> "array.array[Any]":
    """Return an array of type `t` that holds the values, each rounded once, as `convert` rounds.

    A value is a bool, an int of any size, a float, a complex, a `Fraction`, a `Decimal`, or a
    numeral as text, such as `"0.1"`, `"-1e-400"`, `"0x1.8p3"`, `"1/3"` or `"inf"`. The options are
    those of `convert`. Raises `ConversionError`, with the value's `index`, for a value that is no
    number.

    >>> from typeir import buffers, float16
    >>> buffers.decode(encode(["0.1"], float16), float16)
    [0.0999755859375]
    """
    target = storage_of(t, "t")
    overflow = request.choice(overflow, request.OVERFLOWS, "overflow")
    mode = request.checked_rounding(rounding, target)
    if (
        is_symbolic(values)
        or isinstance(values, str)
        or not isinstance(values, Iterable)
        or getattr(values, "ndim", None) == 0
    ):
        raise ConversionError(f"values must be an iterable of numbers, got {brief(values)}")
    items: list[Any] = list(values)
    if packed := _pack_uniform(items):
        return convert(*packed, t, rounding=rounding, overflow=overflow, random=random)

    with request.checked_random(random, mode, count := len(items)) as bits:
        words = [0] * count if random is None else [*itertools.islice(random_words(bits), count)]
    saturate = overflow == "saturate"
    result = target.zeros(count)
    codes = as_codes(memoryview(result).cast("B"), target.encoding)
    for index, value in enumerate(items):
        if not (parts := _exact_parts(value)):
            raise ConversionError(f"element {index} is {brief(value)}, not {_VALUES}", index)
        if len(parts) == 2:
            request.check_keeps_imaginary(f"element {index}, {brief(value)},", target)
        for position, part in enumerate(parts):
            code, out_of_range = round_to_code(part, target.encoding, mode, saturate, words[index])
            if out_of_range and overflow == "error":
                raise request.overflow_error(index, value, t)
            # Both parts of a complex land on one bool.
            codes[index * target.parts + position % target.parts] |= code
    return result


def _pack_uniform(items: list[Any]) -> "tuple[array.array[Any], Number] | None":
    """Return the items as a buffer and its type, if one type holds them all as they are."""
    classes = set(map(type, items))
    if classes == {float}:
        return array.array("d", items), float64
    if classes == {int}:
        with contextlib.suppress(OverflowError):
            return array.array("q", items), int64
    return None


def _exact_parts(value: Any) -> list[Exact]:
    """Return a number's value, or its two parts. What is no number has none."""
    if is_symbolic(value):
        return []
    if getattr(value, "ndim", None) == 0 and not isinstance(value, numbers.Number):
        value = value.item()  # As NumPy's bool and the scalars of ml_dtypes are.
    if isinstance(value, str | decimal.Decimal):
        value = _numeral_value(value)
    if isinstance(value, numbers.Integral):  # So is NumPy's timedelta64, which has no __index__.
        return [Exact.of_integer(int(value))] if hasattr(value, "__index__") else []
    if isinstance(value, numbers.Rational):
        return [_exact_ratio(int(value.numerator), int(value.denominator))]
    if isinstance(value, numbers.Real):
        return [_exact_real(value)]
    is_complex = isinstance(value, numbers.Complex)
    return [_exact_real(value.real), _exact_real(value.imag)] if is_complex else []


def _exact_real(value: Any) -> Exact:
    nearest = float(value)
    if nearest != value and not math.isnan(nearest):  # Wider than a float, as a long double is.
        return _exact_ratio(*value.as_integer_ratio())
    return exact_value(int.from_bytes(struct.pack(">d", nearest)), STORAGES[float64].encoding)


def _exact_ratio(numerator: int, denominator: int) -> Exact:
    """Return a binary value that rounds as the ratio does, to any type and in any mode."""
    shift = denominator.bit_length() + _QUOTIENT_BITS
    quotient, remainder = divmod(abs(numerator) << shift, denominator)
    return Exact(ValueKind.FINITE, numerator < 0, quotient | (remainder != 0), -shift)


def _numeral_value(numeral: str | decimal.Decimal) -> Fraction | float | None:
    """Return the value, or one that always rounds alike, quickly whatever the exponent.

    It is a float for a zero, an infinity or NaN, and `None` if the text is no numeral.
    """
    # ROUND_05UP is decimal's round to odd: it gives no infinity, no zero and no false tie.
    context = decimal.Context(
        _DIGITS,
        decimal.ROUND_05UP,
        -_MAX_DECIMAL_EXPONENT,
        _MAX_DECIMAL_EXPONENT,
        clamp=0,
        traps=[decimal.InvalidOperation, decimal.DivisionByZero],
    )
    text = _DIGIT_SEPARATOR.sub("", str(numeral).strip().lower())
    try:
        if match := _HEXADECIMAL.fullmatch(text):
            return _hexadecimal_value(*match.groups(""))
        if match := _RATIO.fullmatch(text):
            value = context.divide(*map(decimal.Decimal, match.groups()))
        else:
            value = context.create_decimal(text)
    except (ArithmeticError, ValueError):
        return None
    if value.is_nan():
        return float("-nan" if value.is_signed() else "nan")
    return Fraction(value) if value.is_finite() and value else float(value)


def _hexadecimal_value(sign: str, whole: str, fraction: str, power: str) -> Fraction | float:
    digits = int(sign + whole + fraction, 16)
    if not digits:
        return float(f"{sign}0")
    # A float reads an exponent of any length, and is exact wherever that matters.
    exponent, length = float(power or 0) - 4 * len(fraction), digits.bit_length()
    top = int(min(max(exponent + length, -_MAX_BINARY_EXPONENT), _MAX_BINARY_EXPONENT))
    return digits * Fraction(2) ** (top - length)
