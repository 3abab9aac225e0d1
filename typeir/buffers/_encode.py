"""`encode`: from Python numbers to a buffer."""

import array
import contextlib
import decimal
import itertools
import math
import numbers
import struct
from collections.abc import Iterable
from typing import Any

from typeir._formats.encodings import Exact, ValueKind, exact_value
from typeir._formats.rounding import round_to_code
from typeir._support.errors import ConversionError
from typeir._support.symbolic import is_symbolic
from typeir._support.writer import brief
from typeir._types.number_table import float64, int64
from typeir._types.numbers import Number
from typeir.buffers._convert import convert
from typeir.buffers._numerals import numeral_value
from typeir.buffers._options import (
    check_keeps_imaginary,
    checked_overflow,
    checked_random,
    checked_rounding,
    overflow_error,
)
from typeir.buffers._random import random_words
from typeir.buffers._storage import as_codes, encoding_of, storage_of

# More than any type and 32 random bits hold, so the last bit only says whether it was exact.
_QUOTIENT_BITS = 128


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
    overflow = checked_overflow(overflow)
    mode = checked_rounding(rounding, target)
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

    with checked_random(random, mode, len(items)) as bits:
        words = (
            [0] * len(items)
            if random is None
            else list(itertools.islice(random_words(bits), len(items)))
        )
    saturate = overflow == "saturate"
    result = target.zeros(len(items))
    codes = as_codes(memoryview(result).cast("B"), target.encoding)
    for index, value in enumerate(items):
        parts = _exact_parts(value, index)
        if len(parts) == 2:
            check_keeps_imaginary(f"element {index}, {brief(value)},", target)
        for position, part in enumerate(parts):
            code, out_of_range = round_to_code(part, target.encoding, mode, saturate, words[index])
            if out_of_range and overflow == "error":
                raise overflow_error(index, value, t)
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


def _exact_parts(value: Any, index: int) -> list[Exact]:
    if is_symbolic(value):
        raise _no_number(value, index)
    if getattr(value, "ndim", None) == 0 and not isinstance(value, numbers.Number):
        value = value.item()  # As NumPy's bool and the scalars of ml_dtypes are.
    if isinstance(value, str | decimal.Decimal):
        if (number := numeral_value(value)) is None:
            raise ConversionError(
                f"element {index} is {brief(value)}, not a numeral such as 3, -1.5e3, 0x1.8p3, "
                "1/3, inf or nan",
                index,
            )
        value = number
    if isinstance(value, numbers.Integral) and hasattr(value, "__index__"):
        return [Exact.of_integer(int(value))]
    if isinstance(value, numbers.Integral):  # NumPy calls a span of time one.
        raise _no_number(value, index)
    if isinstance(value, numbers.Rational):
        return [_exact_ratio(int(value.numerator), int(value.denominator))]
    if isinstance(value, numbers.Real):
        return [_exact_real(value)]
    if isinstance(value, numbers.Complex):
        return [_exact_real(value.real), _exact_real(value.imag)]
    raise _no_number(value, index)


def _no_number(value: object, index: int) -> ConversionError:
    return ConversionError(
        f"element {index} is {brief(value)}, not a bool, int, float, complex, Fraction, Decimal "
        "or numeral",
        index,
    )


def _exact_real(value: Any) -> Exact:
    nearest = float(value)
    if nearest != value and not math.isnan(nearest):  # Wider than a float, as a long double is.
        return _exact_ratio(*value.as_integer_ratio())
    return exact_value(int.from_bytes(struct.pack(">d", nearest)), encoding_of(float64))


def _exact_ratio(numerator: int, denominator: int) -> Exact:
    """Return a binary value that rounds as the ratio does, to any type and in any mode."""
    shift = denominator.bit_length() + _QUOTIENT_BITS
    quotient, remainder = divmod(abs(numerator) << shift, denominator)
    return Exact(ValueKind.FINITE, numerator < 0, quotient | (remainder != 0), -shift)
