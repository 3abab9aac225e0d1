"""Timing side by side, and the rows of the report."""

import timeit
from collections.abc import Callable

import attrs

_ROUNDS = 15
_ROUND_SECONDS = 0.02


@attrs.frozen
class Comparison:
    """Our time beside a peer's, in seconds. `target` is the least acceptable `ratio`."""

    operation: str
    ours: float
    peer_name: str
    peer: float
    target: float | None = None

    @property
    def ratio(self) -> float:
        """How many times faster we are."""
        return self.peer / self.ours

    @property
    def is_met(self) -> bool:
        """Whether the target, if there is one, is reached."""
        return self.target is None or self.ratio >= self.target


@attrs.frozen
class Footprint:
    """Memory that we use, in bytes. `target` is the most that is acceptable."""

    operation: str
    ours: float
    target: float

    @property
    def is_met(self) -> bool:
        """Whether the target is reached."""
        return self.ours <= self.target


@attrs.frozen
class Duration(Footprint):
    """Seconds that we take, where there is no peer."""


@attrs.frozen
class KnownShapes:
    """What each tool knows of the shapes in one ONNX model."""

    model: str
    ours: str
    peer: str
    built_in: str
    runtime: str
    is_met = True  # The tests hold the targets.


def best_times(*calls: Callable[[], object], rounds: int = _ROUNDS) -> list[float]:
    """Return the best seconds per call of each, timed in turns so that noise hits all alike."""
    timers = [timeit.Timer(call) for call in calls]
    counts = [_calls_per_round(timer) for timer in timers]
    results = [
        [timer.timeit(count) / count for timer, count in zip(timers, counts, strict=True)]
        for _ in range(rounds)
    ]
    return [min(times) for times in zip(*results, strict=True)]


def _calls_per_round(timer: timeit.Timer) -> int:
    count = 1
    while timer.timeit(count) < _ROUND_SECONDS:
        count *= 2
    return count
