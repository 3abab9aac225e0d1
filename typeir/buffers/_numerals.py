"""The values of `Decimal`s and of numerals, in time that does not grow with the exponent.

A value is exact, or else no type and no mode of rounding can tell it from the exact one.
"""

import decimal
import re
from fractions import Fraction

# Past every format's range, and more digits than any point where rounding changes has.
_MAX_DECIMAL_EXPONENT, _MAX_BINARY_EXPONENT, _DIGITS = 400, 1400, 1000
_HEXADECIMAL = re.compile(r"([-+]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([-+]?\d+))?")
_RATIO = re.compile(r"([-+]?\d+)\s*/\s*(\d+)")
_DIGIT_SEPARATOR = re.compile(r"(?<=[\da-f])_(?=[\da-f])")


def numeral_value(numeral: str | decimal.Decimal) -> Fraction | float | None:
    """Return a float for a zero, an infinity or NaN, and `None` if the text is no numeral."""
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
