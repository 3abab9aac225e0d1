"""Conversion of one or two bytes by table."""

import array
import functools
from collections.abc import Callable

from typeir.buffers._reference.scalar import Cast
from typeir.buffers._storage import unsigned_typecode


def table_length(cast: Cast) -> int:
    """Return the number of codes that the source has room for."""
    return 1 << 8 * cast.source.size


@functools.lru_cache(maxsize=8)
def look_up(cast: Cast) -> Callable[[bytes], bytes]:
    """Work out the result of every code, and return a function that converts a block by them."""
    results = (cast.apply(code)[0] for code in range(table_length(cast)))
    table = array.array(unsigned_typecode(cast.target), results)
    if cast.source.size == 2:
        return lambda block: array.array(
            table.typecode, [table[code] for code in array.array("H", block)]
        ).tobytes()

    size = cast.target.size
    planes = [table.tobytes()[byte::size] for byte in range(size)]

    def translate(block: bytes) -> bytes:
        out = bytearray(size * len(block))
        for byte, plane in enumerate(planes):
            out[byte::size] = block.translate(plane)
        return bytes(out)

    return translate
