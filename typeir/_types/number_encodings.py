"""From a number type to the layout of its bits."""

from typeir._formats.encodings import Encoding, Kind, bytes_for, float_encoding
from typeir._types.number_table import NUMBER_TYPES
from typeir._types.numbers import Bool, Complex, Float, Int, Number, UInt


def encoding_of(number: Number) -> Encoding:
    """Return the encoding of a concrete number type, or of each part of a complex one."""
    return _BUILT_IN.get(number) or _derive(number)


def _derive(number: Number) -> Encoding:
    if isinstance(number, Complex):
        return _derive(number.component)
    if isinstance(number, Float):
        return float_encoding(number.name, number.format)
    assert isinstance(number, Bool | Int | UInt)
    kind, bits = Kind.BOOL if isinstance(number, Bool) else Kind.INTEGER, number.bits
    return Encoding(number.name, kind, bytes_for(bits), bits, -int(number.min), int(number.max))


# Only these are kept, so that a format that is dropped is freed.
_BUILT_IN = {number: _derive(number) for number in NUMBER_TYPES}
