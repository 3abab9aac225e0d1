"""How each number type lies in memory: its bits, and its names in `array` and `struct`."""

import array
import struct
from collections.abc import Iterator
from typing import Any

import attrs

from typeir._formats.float_format import bytes_for
from typeir._formats.rounding import Encoding, Kind, float_encoding
from typeir._support.caches import memoized
from typeir._support.errors import ConversionError
from typeir._types.number_table import NUMBER_TYPES, item_type
from typeir._types.numbers import Bool, Complex, Float, Number, real_part, require_concrete

# The types that `struct` can read and write.
STRUCT_CODES = {
    t.name: code for code in "?bhiqBHIQefd" if (t := item_type(code, struct.calcsize(code)))
}
PLAIN_BYTES = "uint8"
_NOT_TYPECODES = "?e"
_UNSIGNED_TYPECODES = {1: "B", 2: "H", 4: "I", 8: "Q"}


@attrs.frozen(eq=False)
class Storage:
    """A number type in memory. An element is one part, or two for a complex type."""

    name: str
    encoding: Encoding  # Of one part, as the typecode is.
    typecode: str
    parts: int
    size: int  # Of one element, in bytes.
    item_types: tuple[str, ...]  # The names of the types that a buffer of this one may hold.
    known_dtypes: set[object] = attrs.field(factory=set, init=False)  # NumPy's, of those names.

    def zeros(self, count: int) -> "array.array[Any]":
        """Return a new array of `count` elements, all bits clear."""
        return array.array(self.typecode, [0]) * (count * self.parts)


def encoding_of(number: Number) -> Encoding:
    """Return the encoding of a concrete number type, or of each part of a complex one."""
    t: Any = real_part(number)
    if isinstance(t, Float):
        return float_encoding(t.name, t.format)
    kind = Kind.BOOL if isinstance(t, Bool) else Kind.INTEGER
    return Encoding(t.name, kind, bytes_for(t.bits), t.bits, -int(t.min), int(t.max))


def unsigned_typecode(encoding: Encoding) -> str:
    """Return the typecode of the unsigned integers that hold an encoding's codes."""
    return _UNSIGNED_TYPECODES[encoding.size]


def _derive_storage(name: str, encoding: Encoding, parts: int) -> Storage:
    typecode = STRUCT_CODES.get(encoding.name)
    if typecode is None or typecode in _NOT_TYPECODES:
        typecode = unsigned_typecode(encoding)
    in_array = next(held for held, code in STRUCT_CODES.items() if code == typecode)
    item_types = tuple(dict.fromkeys([name, encoding.name, in_array, PLAIN_BYTES]))
    return Storage(name, encoding, typecode, parts, parts * encoding.size, item_types)


STORAGES = {
    t: _derive_storage(t.name, encoding_of(t), 2 if isinstance(t, Complex) else 1)
    for t in NUMBER_TYPES
}
# Any other type is found by its parameters, so that nothing here keeps it alive.
_recent_storage = memoized(count=32)(_derive_storage)


def storage_of(number: Number, role: str) -> Storage:
    """Return the storage of what a caller passed as `role`, if it is a concrete number type."""
    if isinstance(number, Number) and number in STORAGES:  # Several times quicker than the check.
        return STORAGES[number]
    encoding = encoding_of(require_concrete(number, role, ConversionError))
    return _recent_storage(encoding.name, encoding, 1)


def flat(items: Any) -> memoryview:
    """View a contiguous buffer as flat bytes."""
    return memoryview(items).cast("B")


def as_codes(data: memoryview, encoding: Encoding) -> memoryview:
    """View flat bytes as the codes of an encoding."""
    return data.cast(unsigned_typecode(encoding))  # type: ignore[call-overload,no-any-return]


def pieces(items: memoryview, length: int) -> Iterator[memoryview]:
    """Yield slices of a view. Each is released before the next, so that no traceback holds it."""
    for start in range(0, len(items), length):
        with items[start : start + length] as piece:
            yield piece
