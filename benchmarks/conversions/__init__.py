"""Conversions beside NumPy, ml_dtypes, PyTorch and NumKong: one thread, into existing memory."""

from collections.abc import Iterator

from benchmarks.conversions import common_pairs, formats, other_pairs, python_backend
from benchmarks.conversions.chart import chart
from benchmarks.conversions.footprints import largest_footprint
from benchmarks.harness import Comparison, Footprint


def measure() -> Iterator[Comparison | Footprint]:
    yield from common_pairs.measure()
    yield from other_pairs.measure()
    yield from formats.measure()
    yield largest_footprint()
    yield from python_backend.measure()


def draw() -> str:
    """Return the chart of the run that `measure` made."""
    return chart(common_pairs.times_at_4m())
