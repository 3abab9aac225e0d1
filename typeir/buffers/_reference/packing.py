"""Between a bit stream and codes in 1, 2, 4 or 8 bytes each."""

import array
import sys

# Eight codes fill as many bytes as each has bits. A block is this many such groups.
_GROUPS = 512
_TYPECODES = {8: "B", 16: "H", 32: "I", 64: "Q"}


def repack(source: memoryview, from_bits: int, out: memoryview, to_bits: int, /) -> None:
    """Fill `out` with the codes of `source`. On the wider side they are not packed."""
    for group in range(0, -(-len(out) // to_bits), _GROUPS):
        block = _little_endian(
            source[group * from_bits :][: _GROUPS * from_bits], from_bits, to_bits
        )
        room = out[group * to_bits :][: _GROUPS * to_bits]
        count = -(-len(room) // to_bits) * 8
        # As binary digits, the codes' bits of one weight are a slice.
        digits = f"{int.from_bytes(block, 'little'):0{count * from_bits}b}".encode()
        moved = bytearray(b"0" * (count * to_bits))
        for bit in range(1, min(from_bits, to_bits) + 1):
            moved[to_bits - bit :: to_bits] = digits[from_bits - bit :: from_bits]
        results = int(moved, 2).to_bytes(len(moved) // 8, "little")
        room[:] = _little_endian(memoryview(results), to_bits, from_bits)[: len(room)]


def _little_endian(data: memoryview, bits: int, other_bits: int) -> bytes:
    """Swap the bytes of codes that are not packed, if the machine's order is not a stream's."""
    if sys.byteorder == "little" or bits < other_bits:
        return data.tobytes()
    codes = array.array(_TYPECODES[bits], data.tobytes())
    codes.byteswap()
    return codes.tobytes()
