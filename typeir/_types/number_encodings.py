"""From a number type to the layout of its bits."""

import functools

from typeir._formats.encodings import Encoding, Kind, bytes_for, float_encoding
from typeir._types.numbers import Bool, Complex, Float, Int, Number, UInt


@functools.cache
def encoding_of(number: Number) -> Encoding:
    """Return the encoding of a concrete number type, or of each part of a complex one."""
    if isinstance(number, Complex):
        return encoding_of(number.component)
    if isinstance(number, Float):
        return float_encoding(number.name, number.format)
    assert isinstance(number, Bool | Int | UInt)
    kind, bits = Kind.BOOL if isinstance(number, Bool) else Kind.INTEGER, number.bits
    return Encoding(number.name, kind, bytes_for(bits), bits, -int(number.min), int(number.max))
