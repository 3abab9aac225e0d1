"""The memory that a conversion takes, beyond its source and `out`."""

import tracemalloc

from benchmarks.conversions.cases import Case, Pair
from benchmarks.harness import Footprint
from typeir import buffers

COUNT = 1_000_000
# Between them, they take every kind of path. A copy of either buffer would be past the target.
PAIRS = [
    ("float32", "float16"),
    ("float64", "float8_e4m3fn"),
    ("bfloat16", "complex128"),
    ("float8_e5m2", "float64"),
    ("complex64", "bool"),
]


def largest_footprint() -> Footprint:
    operation = f"`convert` on the {buffers.backend()} backend, beyond its buffers"
    return Footprint(operation, max(map(_peak, PAIRS)), 1e6)


def _peak(pair: Pair) -> int:
    call = Case.of(pair, COUNT).ours()
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
