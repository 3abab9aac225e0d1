"""Converting a tensor a chunk at a time, and refusing what would lose its values."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator

import attrs

from typeir import Number, bool_, buffers
from typeir._support.errors import counted
from typeir._support.files import FileError, Write
from typeir.buffers._conversion import conversion_for, does_not_fit, overflow_error
from typeir.buffers._loss import Comparer, Tally, tallied

Advance = Callable[[int], object]
"""Counts some more bytes as read."""
Progress = Callable[[int], contextlib.AbstractContextManager[Advance]]
"""Starts counting up to a total, which is 0 if it is not known."""


@attrs.frozen
class Cast:
    """How to convert. Unless it `measures`, a tally has only the overflows and the zeros."""

    to_type: Number
    rounding: str | None
    overflow: str
    seed: int
    allows_zeros: bool = False
    measures: bool = False
    packs: bool = True

    def run(
        self, name: str, from_type: Number, chunks: Iterable[memoryview], write: Write, hint: str
    ) -> Tally:
        """Convert and write flat bytes. A refusal gives the `name`, and ends in the `hint`."""
        to_type, total = self.to_type, Tally()
        conversion = conversion_for(from_type, to_type, self.rounding, self.overflow)
        count_zeros = functools.partial(_count_zeros, from_type, to_type)
        compare = Comparer(from_type, to_type).compare if self.measures else count_zeros
        is_packed = self.packs and conversion.target.encoding.spare_bits
        for data, random, out, tally in tallied(chunks, conversion, self.seed, compare):
            if tally.overflowed and conversion.refuses_overflow:
                at = conversion.kernel.find_out_of_range(data, random) or 0
                error = overflow_error(
                    total.count + at, buffers.decode(data, from_type)[at], to_type
                )
                raise FileError(f"in {name!r}, {error}; pass --overflow saturate to clamp it{hint}")
            total += tally
            write(memoryview(buffers.pack(out, to_type)) if is_packed else out)
        if total.is_mostly_zeroed and not self.allows_zeros:
            raise FileError(f"{_zeroed(name, total)}; pass --allow-zeros to accept that{hint}")
        return total

    def warnings(self, name: str, tally: Tally) -> Iterator[str]:
        """Say what a tensor lost because the flags allowed it."""
        if count := tally.overflowed:
            amount = f"{count:,} of {counted(tally.count, 'value')}"
            yield f"warning: {name!r} overflows: {amount} {does_not_fit(self.to_type, count)}"
        if tally.is_mostly_zeroed:
            yield f"warning: {_zeroed(name, tally)}"


def _count_zeros(from_type: Number, to_type: Number, data: memoryview, out: memoryview) -> Tally:
    """This is several times as fast as comparing each value with its result."""
    results = bytes(buffers.convert(out, to_type, bool_))
    if 0 not in results:
        return Tally(len(results), nonzero=len(results))
    zeros = bytes(buffers.convert(data, from_type, bool_)).count(0)
    return Tally(len(results), nonzero=len(results) - zeros, zeroed=results.count(0) - zeros)


def _zeroed(name: str, tally: Tally) -> str:
    amount = f"{tally.zeroed:,} of {counted(tally.nonzero, 'non-zero value')}"
    return f"{name!r} mostly turns to zero: {amount}"
