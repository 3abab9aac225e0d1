"""`loss`: how results differ from their values, tallied a chunk at a time."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import attrs

from typeir._formats.rounding import Random, random_from
from typeir._types.casting import can_cast
from typeir._types.number_table import bool_, float32, float64
from typeir._types.numbers import Complex, Float, Int, Number, real_part
from typeir.buffers._backends import backend
from typeir.buffers._conversion import checked_random, conversion_for, readable_bytes
from typeir.buffers._convert import convert, decode
from typeir.buffers._memory import count_elements
from typeir.buffers._storage import pieces

# How many elements to compare at a time, so that they and their results stay in the cache.
_CHUNK_COUNT = 1 << 16
_WHOLE_FLOAT64 = Int(54)


@attrs.define
class Tally:
    """Counts of elements, and the sizes of their errors and of their finite values."""

    count: int = 0
    inexact: int = 0
    nonzero: int = 0
    zeroed: int = 0
    max_error: float = 0.0
    largest: float = 0.0
    error_rms: float = 0.0
    rms: float = 0.0
    overflowed: int = 0

    @property
    def relative_rms(self) -> float:
        """The root mean square of the errors over that of the values."""
        return self.error_rms and (self.error_rms / self.rms if self.rms else math.inf)

    @property
    def is_mostly_zeroed(self) -> bool:
        """Whether over half of the values that were not zero become zero."""
        return 2 * self.zeroed > self.nonzero

    def __add__(self, other: "Tally") -> "Tally":
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        ours, theirs = math.sqrt(self.count / count), math.sqrt(other.count / count)
        return Tally(
            count,
            self.inexact + other.inexact,
            self.nonzero + other.nonzero,
            self.zeroed + other.zeroed,
            max(self.max_error, other.max_error),
            max(self.largest, other.largest),
            math.hypot(self.error_rms * ours, other.error_rms * theirs),
            math.hypot(self.rms * ours, other.rms * theirs),
            self.overflowed + other.overflowed,
        )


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
            meter = Meter(from_type, to_type, rounding, overflow, bits)
            return Loss._of(meter.measure(pieces(data, _CHUNK_COUNT * conversion.source.size)))


class Meter:
    """Converts chunks of flat bytes in turn, and keeps the `total` of what they lose.

    Unless it `measures`, it counts only the overflows and the zeros, which is far quicker.
    """

    def __init__(
        self,
        from_type: Number,
        to_type: Number,
        rounding: str | None = None,
        overflow: str = "default",
        random: Random = 0,
        measures: bool = True,
    ) -> None:
        self.conversion = conversion_for(from_type, to_type, rounding, overflow)
        self.total, self.random, self._measures = Tally(), random, measures
        self._types = types = from_type, to_type
        self._room = memoryview(bytearray())
        part: Any = real_part(to_type)
        # Any smaller magnitude fits. Some formats have no room even for zero.
        has_zero = self.conversion.target.encoding.has_zero
        self._reach = min(part.max, -part.min) if measures and has_zero else 0
        self._readers: list[Any] = []
        if measures and backend() == "native" and not any(isinstance(t, Complex) for t in types):
            real = float32 if all(can_cast(t, float32) for t in types) else float64
            self._readers = [conversion_for(t, real, None, "default").kernel for t in types]
        self._has_long_integers = any(t.bits > 53 and not isinstance(t, Float) for t in types)

    def measure(self, chunks: Iterable[memoryview]) -> Tally:
        """Return the total, and drop the results."""
        for data in chunks:
            self.convert(data)
        return self.total

    def convert(self, data: memoryview) -> memoryview:
        """Return a chunk's results, which the next overwrite. The first chunk is the longest."""
        conversion, random = self.conversion, self.random
        count = len(data) // conversion.source.size
        self._room = self._room or memoryview(bytearray(count * conversion.target.size))
        out = self._room[: count * conversion.target.size]
        conversion.run(data, out, random)
        tally = self.compare(data, out) if self._measures else self._count_zeros(data, out)
        if tally.largest >= self._reach or tally.max_error == math.inf:
            tally.overflowed = conversion.kernel.count_out_of_range(data, random)
        self.total, self.random = self.total + tally, random_from(random, count)
        return out

    def compare(self, data: memoryview, results: memoryview) -> Tally:
        """Tally values and any results for them: in C if float64s hold both, or else in Python."""
        chunks, types = (data, results), self._types
        if self._readers and not (self._has_long_integers and any(map(_is_long, chunks, types))):
            reader, other = self._readers
            *totals, errors, squares = reader.compare(data, other, results)
            count = len(data) // self.conversion.source.size
            totals += math.sqrt(errors / count), math.sqrt(squares / count)
            tally = Tally(count, *totals)
            if _can_square(tally.max_error) and _can_square(tally.largest):
                return tally
        return _compare_numbers(*map(decode, chunks, types))

    def _count_zeros(self, data: memoryview, results: memoryview) -> Tally:
        from_type, to_type = self._types
        truths = bytes(convert(results, to_type, bool_))
        if 0 not in truths:
            return Tally(len(truths), nonzero=len(truths))
        zeros = bytes(convert(data, from_type, bool_)).count(0)
        return Tally(len(truths), nonzero=len(truths) - zeros, zeroed=truths.count(0) - zeros)


def _can_square(size: float) -> bool:
    """Whether a float64 can sum the squares of numbers up to this size."""
    return 1e-100 < size < 1e100 or size in (0, math.inf)


def _is_long(data: memoryview, t: Number) -> bool:
    """Whether there is an integer with more bits than a float64 keeps."""
    kernel = conversion_for(t, _WHOLE_FLOAT64, None, "default").kernel
    return not isinstance(t, Float) and kernel.find_out_of_range(data) is not None


def _compare_numbers(values: Sequence[complex], results: Sequence[complex]) -> Tally:
    count = len(values)
    changed = [pair for pair in zip(values, results, strict=True) if pair[0] != pair[1]]
    errors = [error for value, result in changed if (error := _error(value, result))]
    parts = (abs(part) for value in values for part in (value.real, value.imag) if part)
    sizes = list(filter(math.isfinite, parts))
    return Tally(
        count,
        len(errors),
        count - values.count(0),
        sum(result == 0 for _, result in changed),
        float(max(errors, default=0)),
        float(max(sizes, default=0)),
        _rms(errors, count),
        _rms(sizes, count),
    )


def _error(value: complex, result: complex) -> float:
    """Return the distance between two numbers. It is infinite if either is, or only one is NaN."""
    if isinstance(value, complex) or isinstance(result, complex):
        return math.hypot(_error(value.real, result.real), _error(value.imag, result.imag))
    if not (math.isfinite(value) and math.isfinite(result)):
        return 0 if value == result or (math.isnan(value) and math.isnan(result)) else math.inf
    if type(value) is type(result):
        return abs(value - result)
    return float(abs(Fraction(value) - Fraction(result)))  # A float may not hold the integer.


def _rms(sizes: Sequence[float], count: int) -> float:
    most = max(sizes, default=0.0)
    if most in (0, math.inf):
        return most
    return most * (math.hypot(*(size / most for size in sizes)) / math.sqrt(count))
