"""Between a bit stream and codes in 1, 2, 4 or 8 bytes each."""

import sys

from typeir._support.caches import memoized

# Eight codes fill as many bytes as each has bits. A block is this many such groups.
_GROUPS = 4096


def repack(source: memoryview, from_bits: int, out: memoryview, to_bits: int, /) -> None:
    """Fill `out` with the codes of `source`. On the wider side they are not packed."""
    # A byte of a group is one lane, which gathers its bits from the lanes on the other side.
    moves = _moves(from_bits, to_bits)
    for group in range(0, -(-len(out) // to_bits), _GROUPS):
        size = min(_GROUPS * to_bits, len(out) - group * to_bits)
        groups = -(-size // to_bits)
        block = source[group * from_bits :][: groups * from_bits].tobytes()
        results = bytearray(groups * to_bits)
        for to_byte, tables in enumerate(moves):
            lane = 0
            for from_byte, table in tables.items():
                column = block[_place(from_byte, from_bits, to_bits) :: from_bits]
                lane |= int.from_bytes(column.translate(table), "little")
            results[_place(to_byte, to_bits, from_bits) :: to_bits] = lane.to_bytes(
                groups, "little"
            )
        out[group * to_bits :][:size] = results[:size]


def _place(byte: int, bits: int, other_bits: int) -> int:
    """Return where a byte of a group is. Codes that are not packed have the machine's order."""
    is_reversed = bits > other_bits and sys.byteorder == "big"
    return byte ^ (bits // 8 - 1) if is_reversed else byte


@memoized(count=8)
def _moves(from_bits: int, to_bits: int) -> list[dict[int, bytes]]:
    """For each byte of a result group, the source bytes that it draws on, and a table for each."""
    mask = (1 << min(from_bits, to_bits)) - 1

    def repack_group(group: int) -> bytes:
        codes = ((group >> index * from_bits & mask) << index * to_bits for index in range(8))
        return sum(codes).to_bytes(to_bits, "little")

    alone = [
        b"".join(repack_group(value << 8 * byte) for value in range(256))
        for byte in range(from_bits)
    ]
    return [
        {
            from_byte: table
            for from_byte, results in enumerate(alone)
            if any(table := results[to_byte::to_bits])
        }
        for to_byte in range(to_bits)
    ]
