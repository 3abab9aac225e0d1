"""The Python backend: the core's scalar rounding, and the standard library where it is exact."""

import array
import contextlib
import itertools
import math
import operator
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from typeir._formats.rounding import (
    Encoding,
    Kind,
    Random,
    Rounding,
    ScalarCast,
    ValueKind,
    exact_value,
    random_from,
    random_words,
)
from typeir._support.caches import memoized
from typeir._types.number_table import bfloat16, float32
from typeir.buffers._storage import STRUCT_CODES, as_codes, encoding_of, pieces, unsigned_typecode

Bulk = Callable[[bytes, ScalarCast], bytes | None]
"""A way to convert a block with a few calls. It declines one that it could get wrong."""

_Parts = tuple[int, int]

_BLOCK_COUNT = 4096
# A block with an awkward value is split into this many, to keep the rest off the scalar path.
_PIECES = 16
# Eight codes fill as many bytes as each has bits. A block to repack is this many such groups.
_GROUPS = 512
_BFLOAT16, _FLOAT32 = encoding_of(bfloat16), encoding_of(float32)
_LOWEST, _HIGHEST = (0, -1) if sys.byteorder == "little" else (-1, 0)
_SIGN_FILLS = bytes(128) + b"\xff" * 128
_SMALLEST_FLOAT32 = struct.pack("=I", 1)
_ROUNDERS: dict[Rounding, Callable[[float], int]] = {
    Rounding.NEAREST_EVEN: round,
    Rounding.TOWARD_ZERO: math.trunc,
    Rounding.TOWARD_POSITIVE: math.ceil,
    Rounding.TOWARD_NEGATIVE: math.floor,
}


class Kernel:
    """One conversion. `parts` is the number of values in a source element and in a result."""

    def __init__(
        self, source: Encoding, target: Encoding, rounding: Rounding, saturate: bool, parts: _Parts
    ) -> None:
        self.source, self.target, self.saturate, self.parts = source, target, saturate, parts
        self._cast = ScalarCast(source, target, rounding, saturate)

    def try_convert(
        self, source: memoryview, out: memoryview, count: int, random: Random = 0, /
    ) -> bool:
        """Convert flat bytes that hold `count` elements, unless `out` overlaps another buffer."""
        if overlap(source, out) or (isinstance(random, memoryview) and overlap(random, out)):
            return False
        done = 0
        for results in self.converted(source, random):
            out[done : done + len(results)] = results
            done += len(results)
        return True

    def converted(self, source: memoryview, random: Random = 0) -> Iterator[bytes]:
        """Yield the results a block at a time, so that memory stays bounded."""
        bulk = _bulk_for(self._cast, len(source) // self.source.size)
        for _, block, bits in self._blocks(source, random):
            results = self._convert(block, bits, bulk)
            if self.parts == (1, 2):
                pairs = array.array(unsigned_typecode(self.target), bytes(2 * len(results)))
                pairs[::2] = array.array(pairs.typecode, results)
                results = pairs.tobytes()
            elif self.parts == (2, 1):  # To bool: true if either part is.
                results = bytes(map(operator.or_, results[::2], results[1::2]))
            yield results

    def find_out_of_range(self, source: memoryview, random: Random = 0, /) -> int | None:
        """Return the index of the first element that the target has no room for."""
        return next(self._misfits(source, random), None)

    def count_out_of_range(self, source: memoryview, random: Random = 0, /) -> int:
        return sum(1 for _ in itertools.groupby(self._misfits(source, random)))

    def _blocks(self, data: memoryview, random: Random) -> Iterator[tuple[int, memoryview, Random]]:
        """Yield where each block of codes starts, the block, and its random bits."""
        codes = as_codes(data, self.source)
        for start in range(0, len(codes), _BLOCK_COUNT):
            yield start, codes[start:][:_BLOCK_COUNT], random_from(random, start // self.parts[0])

    def _convert(self, block: memoryview, random: Random, bulk: Bulk | None) -> bytes:
        if bulk and (results := bulk(block.tobytes(), self._cast)):
            return results
        if bulk and len(block) > _PIECES:
            smaller = pieces(block, max(len(block) // _PIECES, _PIECES))
            return b"".join(self._convert(piece, random, bulk) for piece in smaller)
        codes = [code for code, _ in self._outcomes(block, random)]
        return _write(codes, unsigned_typecode(self.target))

    def _outcomes(self, block: memoryview, random: Random) -> Iterator[tuple[int, bool]]:
        """Yield the code of each result, and whether the value is out of range."""
        if self._cast.rounding is Rounding.STOCHASTIC:
            words = (word for word in random_words(random) for _ in range(self.parts[0]))
            return map(self._cast.apply, block, words)
        known = {code: self._cast.apply(code) for code in set(block)}
        return (known[code] for code in block)

    def _misfits(self, source: memoryview, random: Random) -> Iterator[int]:
        """Yield an element's index for each of its parts that is out of range."""
        for start, block, bits in self._blocks(source, random):
            if self._may_be_out_of_range(block):
                outcomes = enumerate(self._outcomes(block, bits), start)
                yield from (index // self.parts[0] for index, (_, is_out) in outcomes if is_out)

    def _may_be_out_of_range(self, block: memoryview) -> bool:
        """Judge a block by its extremes: between two numbers of one sign that fit, all do."""
        if spare := self.source.spare_bits:  # Move the sign to the top, where `array` reads it.
            mask = (1 << self.source.bits) - 1
            block = memoryview(array.array(block.format, [(c & mask) << spare for c in block]))
        unsigned, signed = block.tolist(), array.array(block.format.lower(), block.tobytes())
        extremes = min(unsigned), max(unsigned), min(signed), max(signed)
        return any(
            self._cast.apply(code, 0xFFFF_FFFF)[1]  # These random bits round it farthest.
            or exact_value(code, self.source).category in (ValueKind.INFINITE, ValueKind.NAN)
            for code in (extreme >> spare for extreme in extremes)
        )


def overlap(a: memoryview, b: memoryview) -> bool:
    """Whether two runs of flat bytes share any."""
    from typeir.buffers._abi import address_of  # Late, as it needs ctypes.

    a_start, b_start = address_of(a), address_of(b)
    return a_start < b_start + len(b) and b_start < a_start + len(a)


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
    return _interleaved(_planes(data.tobytes(), bits // 8)[::-1])


def _bulk_for(cast: ScalarCast, count: int) -> Bulk | None:
    """Return the quickest way to convert `count` values, if there is one."""
    source, target, rounding, saturate = cast
    if rounding is Rounding.STOCHASTIC:
        return None
    wraps = source.kind is target.kind is Kind.INTEGER and not saturate
    if wraps and not (source.spare_bits or target.spare_bits):
        return _resize
    if source.size <= 2 and _earns_table(source, count):
        return _through_table
    if source.name not in STRUCT_CODES or not _fpu_is_default():
        return None
    if target.kind is Kind.INTEGER:
        return _to_integers if source.kind is not Kind.FLOAT or rounding in _ROUNDERS else None
    # Among the types of `struct` and bfloat16, a wider float holds every value, in any mode.
    nearest = rounding is Rounding.NEAREST_EVEN or target.size > source.size
    if target.kind is Kind.BOOL or (nearest and target.name in STRUCT_CODES):
        return _through_struct
    has_table = _is_coarser_than_bfloat16(target) and _earns_table(_BFLOAT16, count)
    return _through_top_half if has_table or (nearest and target == _BFLOAT16) else None


def _earns_table(source: Encoding, count: int) -> bool:
    """Whether the values are many enough to repay a table of every code, which is kept."""
    return 8 * count >= 1 << 8 * source.size


def _is_coarser_than_bfloat16(target: Encoding) -> bool:
    """Whether a bfloat16 has two more bits at every size, as rounding to odd needs."""
    extra_bits = _BFLOAT16.mantissa_bits - target.mantissa_bits
    extra_subnormal_bits = extra_bits + target.min_exponent - _BFLOAT16.min_exponent
    return min(extra_bits, extra_subnormal_bits) >= 2


def _fpu_is_default() -> bool:
    """Whether this thread rounds to nearest and keeps subnormals. A library may change either."""
    (tiny,) = struct.unpack("=f", _SMALLEST_FLOAT32)
    return struct.pack("=2f", 0.75 * tiny, 1.25 * tiny) == 2 * _SMALLEST_FLOAT32


def _part_of_each(block: bytes, size: int, part: Encoding, which: int) -> bytes:
    step = size // part.size
    return array.array(unsigned_typecode(part), block)[which % step :: step].tobytes()


def _read(block: bytes, source: Encoding) -> Sequence[Any]:
    return struct.unpack(f"={len(block) // source.size}{STRUCT_CODES[source.name]}", block)


def _write(values: Sequence[Any], code: str) -> bytes:
    return struct.pack(f"={len(values)}{code}", *values)


def _are_finite_floats(values: Sequence[Any], source: Encoding) -> bool:
    """Whether Python's floats hold the values exactly, and none is infinite or NaN."""
    if source.kind is Kind.FLOAT:
        return math.isfinite(sum(values))
    digits = sys.float_info.mant_dig
    return source.bits <= digits or bool(max(-min(values), max(values)) <= 1 << digits)


def _planes(items: bytes, size: int) -> list[bytes]:
    """Return the first bytes of all items, then the second bytes, and so on."""
    return [items[byte::size] for byte in range(size)]


def _interleaved(planes: Sequence[bytes]) -> bytes:
    out = bytearray(len(planes) * len(planes[0]))
    for byte, plane in enumerate(planes):
        out[byte :: len(planes)] = plane
    return bytes(out)


def _resize(block: bytes, cast: ScalarCast) -> bytes:
    """Drop the high bytes of integers, or extend them."""
    if (extra := cast.target.size - cast.source.size) <= 0:
        return _part_of_each(block, cast.source.size, cast.target, _LOWEST)
    planes = _planes(block, cast.source.size)
    fill = [planes[_HIGHEST].translate(_SIGN_FILLS if cast.source.sign_bit else bytes(256))] * extra
    return _interleaved(planes + fill if sys.byteorder == "little" else fill + planes)


@memoized(count=16)
def _table(cast: ScalarCast) -> "array.array[int]":
    codes = (cast.apply(code)[0] for code in range(256**cast.source.size))
    return array.array(unsigned_typecode(cast.target), codes)


def _through_table(block: bytes, cast: ScalarCast) -> bytes:
    table = _table(cast)
    if cast.source.size == 1:
        return _interleaved([block.translate(p) for p in _planes(table.tobytes(), table.itemsize)])
    return _write([table[code] for code in array.array("H", block)], table.typecode)


def _through_struct(block: bytes, cast: ScalarCast) -> bytes | None:
    values = _read(block, cast.source)
    keeps_infinity = cast.source.kind is Kind.FLOAT and not cast.saturate
    if (
        cast.target.kind is Kind.BOOL
        or _are_finite_floats(values, cast.source)
        or (keeps_infinity and not any(map(math.isnan, values)))
    ):
        with contextlib.suppress(OverflowError, struct.error):
            return _write(values, STRUCT_CODES[cast.target.name])
    return None


def _to_integers(block: bytes, cast: ScalarCast) -> bytes | None:
    source, target, rounding, saturate = cast
    values = _read(block, source)
    if source.kind is Kind.FLOAT:
        if not _are_finite_floats(values, source):
            return None
        values = list(map(_ROUNDERS[rounding], values))
    if target.name in STRUCT_CODES:
        with contextlib.suppress(struct.error):  # A value is out of range.
            return _write(values, STRUCT_CODES[target.name])
    if saturate or source.kind is Kind.FLOAT:
        low, high = -target.sign_bit, target.max_code
        values = [value if low <= value <= high else min(max(value, low), high) for value in values]
    mask = (1 << target.bits) - 1
    return _write([value & mask for value in values], unsigned_typecode(target))


def _through_top_half(block: bytes, cast: ScalarCast) -> bytes | None:
    """Round to bfloat16. For a coarser target, round to it in the odd mode, and use a table."""
    if cast.source != _FLOAT32:
        if not _are_finite_floats(values := _read(block, cast.source), cast.source):
            return None
        doubles = array.array("d", _round_to_odd(_write(values, "d"), 8, 52 - 23)).tolist()
        floats = array.array("f", doubles)
        if floats.tolist() != doubles:
            return None
        block = floats.tobytes()
    if cast.target != _BFLOAT16:
        halves = _part_of_each(_round_to_odd(block, 4, 16), 4, _BFLOAT16, _HIGHEST)
        return _through_table(halves, cast._replace(source=_BFLOAT16))
    lanes, ones = _lanes(block, 4)
    if (lanes & ones * 0x7F00_0000) + (ones << 24) & ones << 31:  # 2**127 or more, or NaN.
        return None
    lanes += ones * 0x7FFF + (lanes >> 16 & ones)
    return _part_of_each(lanes.to_bytes(len(block), sys.byteorder), 4, _BFLOAT16, _HIGHEST)


def _lanes(block: bytes, lane_size: int) -> tuple[int, int]:
    """Return the block as one integer, to work on all its lanes at once, and one with 1 in each."""
    ones = (1).to_bytes(lane_size, sys.byteorder) * (len(block) // lane_size)
    return int.from_bytes(block, sys.byteorder), int.from_bytes(ones, sys.byteorder)


def _round_to_odd(block: bytes, lane_size: int, dropped: int) -> bytes:
    """Clear low bits, and set the next if any was set. Rounding again is then rounding once."""
    lanes, ones = _lanes(block, lane_size)
    low = ones * ((1 << dropped) - 1)
    return ((lanes | (lanes & low) + low) & ~low).to_bytes(len(block), sys.byteorder)
