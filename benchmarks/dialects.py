"""Spelling, reading and laying out types, and sharing tensors through DLPack."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks import layouts
from benchmarks.harness import Comparison, Footprint, best_times
from typeir import float16
from typeir.buffers import backend, from_dlpack
from typeir.dialects import DIALECTS

LOOKUP = "a dict lookup in a function"
WITHIN_THREE_TIMES = 0.34

# In a process of its own, and by resident size, which also sees what C code allocates.
ROUND_TRIPS = """
import os, numpy
from typeir.buffers import backend, from_dlpack

def resident_after(count):
    for _ in range(count):
        view = from_dlpack(numpy.ones(256))
        numpy.from_dlpack(view) if backend() == "native" else view.data
    return int(os.popen(f"ps -o rss= -p {os.getpid()}").read()) * 1024

before = resident_after(1000)
print(resident_after(100_000) - before)
"""


def measure() -> Iterator[Comparison | Footprint]:
    spellings = {name: dialect.spell(float16) for name, dialect in DIALECTS.items()}
    yield _slowest("spell", dict.fromkeys(DIALECTS, float16))
    yield _slowest("read", spellings)
    dtype = np.dtype("float16")
    yield _against_a_lookup("`numpy.read` a dtype object", DIALECTS["numpy"].read, dtype)
    yield from layouts.measure()
    yield from _sharing()


def _against_a_lookup(operation: str, function: Callable[..., object], key: object) -> Comparison:
    table = {key: None}

    def look_up(key: object) -> object:
        return table[key]

    # A lambda would add a second call to each side, and flatter the ratio.
    ours, peer = best_times(partial(function, key), partial(look_up, key))
    return Comparison(operation, ours, LOOKUP, peer, WITHIN_THREE_TIMES)


def _slowest(method: str, arguments: dict[str, object]) -> Comparison:
    operation = f"`{method}` a number, in the slowest dialect"
    rows = [
        _against_a_lookup(operation, getattr(DIALECTS[name], method), argument)
        for name, argument in arguments.items()
    ]
    return min(rows, key=lambda row: row.ratio)


def _sharing() -> Iterator[Comparison | Footprint]:
    small, large = np.ones(1 << 10, np.uint8), np.ones(1 << 30, np.uint8)
    on_large, on_small, peer = best_times(
        lambda: from_dlpack(large), lambda: from_dlpack(small), lambda: np.from_dlpack(small)
    )
    yield Comparison("`from_dlpack` of 1 GB", on_large, "the same of 1 KB", on_small, 0.9)
    yield Comparison("`from_dlpack` of 1 KB", on_small, "`numpy.from_dlpack`", peer)
    growth = int(subprocess.check_output([sys.executable, "-c", ROUND_TRIPS]))
    trips = "round trips" if backend() == "native" else "imports"
    yield Footprint(f"growth over 100,000 DLPack {trips}", max(growth, 0), 500e3)
