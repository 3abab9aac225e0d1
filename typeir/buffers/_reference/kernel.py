"""Whole buffers, a block at a time, so that memory stays bounded."""

import array
import itertools
from collections.abc import Iterator

from typeir._formats.rounding import (
    Encoding,
    Random,
    Rounding,
    ScalarCast,
    ValueKind,
    exact_value,
    random_from,
    random_words,
)
from typeir.buffers._reference.bulk import Bulk, bulk_for
from typeir.buffers._storage import as_codes, unsigned_typecode

_Parts = tuple[int, int]

_BLOCK_COUNT = 4096
# A block with an awkward value is split into this many, to keep the rest off the scalar path.
_PIECES = 16


class Kernel:
    """One conversion. `parts` is the number of values in a source element and in a result."""

    def __init__(
        self, source: Encoding, target: Encoding, rounding: Rounding, saturate: bool, parts: _Parts
    ) -> None:
        self.source, self.target, self.rounding, self.parts = source, target, rounding, parts
        self._cast = ScalarCast(source, target, rounding, saturate)

    def try_convert(
        self, source: memoryview, out: memoryview, count: int, random: Random = 0, /
    ) -> bool:
        """Convert flat bytes that hold `count` elements, unless `out` overlaps another buffer."""
        if overlap(source, out) or (isinstance(random, memoryview) and overlap(random, out)):
            return False
        is_stochastic = self.rounding is Rounding.STOCHASTIC
        bulk = None if is_stochastic else bulk_for(self._cast, count * self.parts[0])
        done = 0
        for start, block in _split(as_codes(source, self.source), _BLOCK_COUNT):
            if is_stochastic:
                codes = [code for code, _ in self._apply_randomly(block, start, random)]
                results = array.array(unsigned_typecode(self.target), codes).tobytes()
            else:
                results = self._convert(block, bulk)
            results = self._change_parts(results)
            out[done : done + len(results)] = results
            done += len(results)
        return True

    def find_out_of_range(self, source: memoryview, random: Random = 0, /) -> int | None:
        """Return the index of the first element that the target has no room for."""
        return next(self._misfits(source, random), None)

    def count_out_of_range(self, source: memoryview, random: Random = 0, /) -> int:
        return sum(1 for _ in itertools.groupby(self._misfits(source, random)))

    def _misfits(self, source: memoryview, random: Random) -> Iterator[int]:
        """Yield an element's index for each of its parts that is out of range."""
        for start, block in _split(as_codes(source, self.source), _BLOCK_COUNT):
            if not self._may_be_out_of_range(block):
                continue
            if self.rounding is Rounding.STOCHASTIC:
                flags = [flag for _, flag in self._apply_randomly(block, start, random)]
            else:
                misfits = set(filter(self._can_overflow, set(block)))
                flags = [code in misfits for code in block]
            for index in itertools.compress(itertools.count(start), flags):
                yield index // self.parts[0]

    def _apply_randomly(
        self, block: memoryview, start: int, random: Random
    ) -> Iterator[tuple[int, bool]]:
        parts = self.parts[0]
        words = random_words(random_from(random, start // parts))
        return map(self._cast.apply, block, (word for word in words for _ in range(parts)))

    def _can_overflow(self, code: int) -> bool:
        """Whether a value is out of range, with the random bits that round it farthest."""
        return self._cast.apply(code, 0xFFFF_FFFF)[1]

    def _convert(self, block: memoryview, bulk: Bulk | None) -> bytes:
        if bulk and (results := bulk(block.tobytes())):
            return results
        if bulk and len(block) > _PIECES:
            pieces = _split(block, max(len(block) // _PIECES, _PIECES))
            return b"".join(self._convert(piece, bulk) for _, piece in pieces)
        known = {code: self._cast.apply(code)[0] for code in set(block)}
        return array.array(unsigned_typecode(self.target), map(known.__getitem__, block)).tobytes()

    def _change_parts(self, results: bytes) -> bytes:
        if self.parts == (1, 2):
            pairs = array.array(unsigned_typecode(self.target), bytes(2 * len(results)))
            pairs[::2] = array.array(pairs.typecode, results)
            return pairs.tobytes()
        if self.parts == (2, 1):  # To bool: true if either part is.
            either = int.from_bytes(results[::2]) | int.from_bytes(results[1::2])
            return either.to_bytes(len(results) // 2)
        return results

    def _may_be_out_of_range(self, block: memoryview) -> bool:
        """Judge a block by its extremes: between two numbers of one sign that fit, all do."""
        if self.source.size == 1:
            return any(map(self._can_overflow, set(block)))
        if spare := self.source.spare_bits:  # Move the sign to the top, where `array` reads it.
            mask = (1 << self.source.bits) - 1
            block = memoryview(array.array(block.format, [(c & mask) << spare for c in block]))
        unsigned, signed = block.tolist(), array.array(block.format.lower(), block.tobytes())
        extremes = min(unsigned), max(unsigned), min(signed), max(signed)
        return any(
            self._can_overflow(code)
            or exact_value(code, self.source).category in (ValueKind.INFINITE, ValueKind.NAN)
            for code in (extreme >> spare for extreme in extremes)
        )


def _split(codes: memoryview, count: int) -> Iterator[tuple[int, memoryview]]:
    for start in range(0, len(codes), count):
        yield start, codes[start : start + count]


def overlap(a: memoryview, b: memoryview) -> bool:
    from typeir.buffers._abi import address_of  # Late, as it needs ctypes.

    a_start, b_start = address_of(a), address_of(b)
    return a_start < b_start + len(b) and b_start < a_start + len(a)
