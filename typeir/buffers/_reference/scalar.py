"""A conversion of one code at a time. Everything else is a faster way to the same bits."""

from typing import NamedTuple

from typeir._formats.encodings import Encoding, exact_value
from typeir._formats.rounding import Rounding, round_to_code


class ScalarCast(NamedTuple):
    """One conversion between real types."""

    source: Encoding
    target: Encoding
    rounding: Rounding
    saturate: bool

    def apply(self, code: int, random: int = 0) -> tuple[int, bool]:
        """Return the code of the result, and whether the value is out of range."""
        source, target, rounding, saturate = self
        return round_to_code(exact_value(code, source), target, rounding, saturate, random)
