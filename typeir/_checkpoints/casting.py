"""Converting a tensor a chunk at a time, and refusing what would lose its values."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

import attrs

from typeir import Number, buffers
from typeir._support.errors import counted
from typeir._support.files import FileError, Write
from typeir.buffers._conversion import does_not_fit, overflow_error
from typeir.buffers._loss import Meter, Tally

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
        to_type = self.to_type
        meter = Meter(from_type, to_type, self.rounding, self.overflow, self.seed, self.measures)
        conversion = meter.conversion
        is_packed = self.packs and conversion.target.encoding.spare_bits
        for data in chunks:
            start, random = meter.total.count, meter.random  # As they are before this chunk.
            out = meter.convert(data)
            if meter.total.overflowed and conversion.refuses_overflow:
                at = conversion.kernel.find_out_of_range(data, random) or 0
                error = overflow_error(start + at, buffers.decode(data, from_type)[at], to_type)
                raise FileError(f"in {name!r}, {error}; pass --overflow saturate to clamp it{hint}")
            write(memoryview(buffers.pack(out, to_type)) if is_packed else out)
        if (total := meter.total).is_mostly_zeroed and not self.allows_zeros:
            raise FileError(f"{_zeroed(name, total)}; pass --allow-zeros to accept that{hint}")
        return total

    def warnings(self, name: str, tally: Tally) -> Iterator[str]:
        """Say what a tensor lost because the flags allowed it."""
        if count := tally.overflowed:
            amount = f"{count:,} of {counted(tally.count, 'value')}"
            yield f"warning: {name!r} overflows: {amount} {does_not_fit(self.to_type, count)}"
        if tally.is_mostly_zeroed:
            yield f"warning: {_zeroed(name, tally)}"


def _zeroed(name: str, tally: Tally) -> str:
    amount = f"{tally.zeroed:,} of {counted(tally.nonzero, 'non-zero value')}"
    return f"{name!r} mostly turns to zero: {amount}"
