"""Numbers as people type them, read exactly, so that a cast rounds only once."""

import contextlib
import decimal
import re
from fractions import Fraction

from typeir._support.writer import brief
from typeir.cli._command import CommandError

Real = int | float | Fraction

_MAX_LENGTH = 2000
_MAX_EXPONENT = 2000
_BOOLS = {"true": True, "false": False}
# The sign of an exponent does not start the imaginary part.
_COMPLEX = re.compile(r"(?:(.+)(?<!e)(?=[-+]))?(.+)j")


def read_number(text: str) -> tuple[Real, ...]:
    """Return the exact value of a number, or the two parts of a complex one."""
    if len(text) > _MAX_LENGTH:
        raise CommandError(f"the value is past the limit of {_MAX_LENGTH:,} characters")
    word = re.sub(r"\s*([-+/])\s*", r"\1", text.strip().lower())
    if word.startswith("(") and word.endswith(")"):  # As Python prints a complex number.
        word = word[1:-1].strip()
    parts = _COMPLEX.fullmatch(word)
    try:
        return tuple(map(_read_real, parts.groups("0") if parts else [word]))
    except (ArithmeticError, ValueError):
        raise CommandError(
            f"expected a number such as 3, 0xff, -1.5e3, 1/3, 1+2j, inf, nan or true, "
            f"got {brief(text.strip())}"
        ) from None


def _read_real(word: str) -> Real:
    if word in _BOOLS:
        return _BOOLS[word]
    for base in (10, 0):
        with contextlib.suppress(ValueError):
            # As an int, -0 would lose its sign.
            return int(word, base) or (-0.0 if word.startswith("-") else 0)
    if "/" in word:
        return Fraction(word)
    value = decimal.Decimal(word)
    if not value.is_finite() or value.is_zero():
        return float(word)
    if abs(value.adjusted()) > _MAX_EXPONENT:
        raise CommandError(f"the exponent of {brief(word)} is past the limit of {_MAX_EXPONENT:,}")
    return Fraction(value)
