"""The memory of live types, and of converting a large file."""

import gc
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Footprint
from typeir import Float, Tensor, can_cast, float32, parse, promote, storage_size
from typeir.buffers import convert
from typeir.promotion import explain

COUNT = 100_000
FILE_MEGABYTES = 2048

# A child starts with its parent's peak, so the command is run by a small parent of its own.
PEAK_OF_COMMAND = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure() -> Iterator[Footprint]:
    yield from _types()
    yield _formats()
    yield _converting_a_file()


def _types() -> Iterator[Footprint]:
    tracemalloc.start()
    types = [Tensor(float32, (1000 + index, 3, 224, 224)) for index in range(COUNT)]
    live, _ = tracemalloc.get_traced_memory()
    del types
    gc.collect()  # Empties Python's own lists of free tuples.
    left, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    yield Footprint("each of 100,000 live rank-4 tensor types", live / COUNT, 600)
    yield Footprint("each of them, once dropped: spare room in the table", left / COUNT, 60)


def _formats() -> Footprint:
    def use(mantissa_bits: int, biases: range) -> None:
        for bias in biases:
            t = Float.of(5, mantissa_bits, bias=bias, specials="fn")
            parse(str(t)), storage_size(t), can_cast(t, float32), convert(bytes(4), float32, t)
            explain(t, promote(t, float32, rules="exact"), rules="exact")

    tracemalloc.start()
    use(17, range(-500, 500))  # Fills the caches that have a fixed size.
    gc.collect()
    before, _ = tracemalloc.get_traced_memory()
    for mantissa_bits in range(18, 28):
        use(mantissa_bits, range(-500, 500))
    gc.collect()
    after, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return Footprint("each of 10,000 formats, used and dropped", max(after - before, 0) / 10_000, 1)


def _converting_a_file() -> Footprint:
    with tempfile.TemporaryDirectory() as folder:
        source, block = Path(folder, "in"), os.urandom(1 << 20)
        with source.open("wb") as file:
            file.writelines([block] * FILE_MEGABYTES)
        flags = "--from=f32", "--to=f16", "--overflow=saturate", "--allow-zeros"  # Bits are random.
        peak = peak_of_command("convert", source, Path(folder, "out"), *flags)
    return Footprint("`typeir convert` on a 2 GB file, at its peak", peak, 100e6)


def peak_of_command(*words: str | Path) -> int:
    command = [sys.executable, "-m", "typeir", *words]
    peak = subprocess.check_output([sys.executable, "-c", PEAK_OF_COMMAND, *command])
    return int(peak) * (1 if sys.platform == "darwin" else 1024)
