"""Conversion of one or two bytes by table."""

import array
from collections.abc import Callable

import attrs

from typeir._support.caches import memoized
from typeir.buffers._reference.scalar import ScalarCast
from typeir.buffers._storage import unsigned_typecode


@attrs.define
class _Demand:
    """How many values of one cast have gone without a table, until it has one."""

    count: int = 0
    convert: Callable[[bytes], bytes] | None = None


@memoized(count=16)
def _demand(cast: ScalarCast) -> _Demand:
    return _Demand()


def look_up(cast: ScalarCast, count: int) -> Callable[[bytes], bytes] | None:
    """Return a function that converts by table, once as many values have come as it has entries."""
    demand, length = _demand(cast), 1 << 8 * cast.source.size
    demand.count += count
    if demand.convert is None and demand.count >= length:
        demand.count = 0  # Other threads go on without the table, and do not each build it.
        demand.convert = _tabulate(cast, length)
    return demand.convert


def _tabulate(cast: ScalarCast, length: int) -> Callable[[bytes], bytes]:
    results = (cast.apply(code)[0] for code in range(length))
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
