"""`loss`: what a conversion would do to the values."""

import attrs

from typeir._types.numbers import Number
from typeir.buffers._conversion import conversion_for
from typeir.buffers._memory import count_elements
from typeir.buffers._options import checked_random
from typeir.buffers._sources import readable_bytes
from typeir.buffers._tally import Comparer, Tally, chunks_of, tallied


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
            compare = Comparer(from_type, to_type).compare
            pieces = tallied(chunks_of(data, from_type), conversion, bits, compare)
            return Loss._of(sum((tally for *_, tally in pieces), Tally()))
