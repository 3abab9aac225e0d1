"""`loss`: what a conversion would do to the values."""

import attrs

from typeir._types.number_table import bool_
from typeir._types.numbers import Number
from typeir.buffers._conversion import conversion_for
from typeir.buffers._convert import convert
from typeir.buffers._memory import count_elements
from typeir.buffers._options import checked_random
from typeir.buffers._random import Random, random_from
from typeir.buffers._sources import readable_bytes
from typeir.buffers._tally import CHUNK_COUNT, Comparer, Tally


@attrs.frozen
class Loss:
    """What `loss` found among `count` elements.

    `inexact` of them change their value. Of those, `overflowed` are out of range, as
    `overflow="error"` judges it, and `zeroed` become zero. `max_error` is the largest distance from
    a value to its result, and `relative_rms` the root mean square of those distances over that of
    the finite values. Both are infinite if an infinity or a NaN comes or goes.
    """

    count: int
    inexact: int
    overflowed: int
    zeroed: int
    max_error: float
    relative_rms: float

    @property
    def exact(self) -> bool:
        """Whether every value is kept. NaN counts as equal to NaN, and -0 to 0."""
        return not self.inexact

    @classmethod
    def _of(cls, tally: Tally) -> "Loss":
        return cls(*(getattr(tally, field.name) for field in attrs.fields(cls)))


def loss(
    source: object,
    from_type: Number,
    to_type: Number,
    *,
    rounding: str | None = None,
    overflow: str = "default",
    random: object = None,
) -> Loss:
    """Return what `convert` would do to the values of `source`, without keeping the results.

    It takes and refuses the same arguments, but counts overflows even under `overflow="error"`.

    >>> from array import array
    >>> from typeir import float32, int8
    >>> found = loss(array("f", [3, 0.5, 130]), float32, int8)
    >>> found.inexact, found.overflowed, found.zeroed, found.max_error
    (2, 1, 1, 3.0)
    """
    conversion = conversion_for(from_type, to_type, rounding, overflow)
    with readable_bytes(source, conversion.source, "source") as data:
        count = count_elements(len(data), conversion.source, "source")
        with checked_random(random, conversion.rounding, count) as bits:
            return Loss._of(Meter(from_type, to_type, rounding, overflow).measure(data, bits))


class Meter:
    """A conversion that tallies what it loses."""

    def __init__(
        self, from_type: Number, to_type: Number, rounding: str | None, overflow: str
    ) -> None:
        self._to_type = to_type
        self.conversion = conversion_for(from_type, to_type, rounding, overflow)
        self._comparer = Comparer(from_type, to_type)

    def measure(self, data: memoryview, random: Random, out: memoryview | None = None) -> Tally:
        """Convert flat bytes, and keep the results only if there is an `out`."""
        conversion, tally = self.conversion, Tally()
        from_size, to_size = conversion.source.size, conversion.target.size
        room = memoryview(bytearray(min(len(data) // from_size, CHUNK_COUNT) * to_size))
        for start in range(0, len(data) // from_size, CHUNK_COUNT):
            with data[start * from_size :][: CHUNK_COUNT * from_size] as chunk:
                size = len(chunk) // from_size * to_size
                results = (room if out is None else out[start * to_size :])[:size]
                conversion.run(chunk, results, random_from(random, start))
                tally += self._comparer.compare(chunk, results)
        return attrs.evolve(tally, overflowed=conversion.kernel.count_out_of_range(data, random))

    def screen(self, data: memoryview, random: Random, out: memoryview) -> Tally:
        """Do the same several times faster, but be sure only of the overflows and the zeros."""
        self.conversion.run(data, out, random)
        count = len(out) // self.conversion.target.size
        if 0 in convert(out, self._to_type, bool_, out=bytearray(count)):
            tally = self._comparer.compare(data, out)
        else:
            tally = Tally(count, nonzero=count)
        overflowed = self.conversion.kernel.count_out_of_range(data, random)
        return attrs.evolve(tally, overflowed=overflowed)
