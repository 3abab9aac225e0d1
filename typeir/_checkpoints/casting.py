"""Converting a tensor a chunk at a time, and refusing what would lose its values."""

from collections.abc import Iterable, Iterator

import attrs

from typeir import Number, buffers
from typeir.buffers._loss import Meter
from typeir.buffers._options import does_not_fit, overflow_error
from typeir.buffers._random import random_from
from typeir.buffers._tally import Tally
from typeir.cli._command import CommandError, counted
from typeir.cli._streams import Write


def is_mostly_zeroed(tally: Tally) -> bool:
    """Whether over half of the values that were not zero become zero."""
    return 2 * tally.zeroed > tally.nonzero


@attrs.frozen
class Cast:
    """How to convert. Unless it `measures`, a tally is sure only of the overflows and the zeros."""

    to_type: Number
    rounding: str | None
    overflow: str
    seed: int
    allows_zeros: bool
    packs: bool
    measures: bool

    def run(
        self, name: str, from_type: Number, chunks: Iterable[memoryview], write: Write, hint: str
    ) -> Tally:
        """Convert and write flat bytes. A refusal gives the `name`, and ends in the `hint`."""
        meter, tally = Meter(from_type, self.to_type, self.rounding, self.overflow), Tally()
        conversion, room = meter.conversion, bytearray()
        for data in chunks:
            size = len(data) // conversion.source.size * conversion.target.size
            room = room or bytearray(size)  # No chunk is longer than the first.
            out, random = memoryview(room)[:size], random_from(self.seed, tally.count)
            found = (meter.measure if self.measures else meter.screen)(data, random, out)
            if found.overflowed and conversion.refuses_overflow:
                at = conversion.kernel.find_out_of_range(data, random) or 0
                value = buffers.decode(data, from_type)[at]
                raise CommandError(
                    f"in {name!r}, {overflow_error(tally.count + at, value, self.to_type)}; "
                    f"pass --overflow saturate to clamp it{hint}"
                )
            tally += found
            is_tight = self.packs and conversion.target.encoding.spare_bits
            write(memoryview(buffers.pack(out, self.to_type)) if is_tight else out)
        if is_mostly_zeroed(tally) and not self.allows_zeros:
            raise CommandError(f"{_zeroed(name, tally)}; pass --allow-zeros to accept that{hint}")
        return tally

    def warnings(self, name: str, tally: Tally) -> Iterator[str]:
        """Say what a tensor lost because the flags allowed it."""
        if tally.overflowed:
            yield (
                f"warning: {name!r} overflows: {tally.overflowed:,} of "
                f"{counted(tally.count, 'value')} {does_not_fit(self.to_type, tally.overflowed)}"
            )
        if is_mostly_zeroed(tally):
            yield f"warning: {_zeroed(name, tally)}"


def _zeroed(name: str, tally: Tally) -> str:
    amount = f"{tally.zeroed:,} of {counted(tally.nonzero, 'non-zero value')}"
    return f"{name!r} mostly turns to zero: {amount}"
