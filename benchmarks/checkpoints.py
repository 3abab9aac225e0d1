"""A 2 GB checkpoint to bfloat16, beside loading, casting and saving it with PyTorch."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from benchmarks.harness import Comparison, Footprint
from benchmarks.memory import peak_of_command

TENSORS, SHAPE, ROUNDS = 32, (4096, 4096), 3

# It prints the time of the work, without that of the imports.
WITH_PYTORCH = """
import sys, time, torch
from safetensors.torch import load_file, save_file
torch.set_num_threads(1)
start = time.perf_counter()
save_file({name: x.bfloat16() for name, x in load_file(sys.argv[1]).items()}, sys.argv[2])
print(time.perf_counter() - start)
"""


def measure() -> Iterator[Comparison | Footprint]:
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "in.safetensors"), Path(folder, "out.safetensors")
        weight = np.random.default_rng(0).normal(scale=0.02, size=SHAPE).astype("float32")
        save_file({f"layers.{index}.weight": weight for index in range(TENSORS)}, source)

        def run(*arguments: object) -> tuple[float, bytes]:
            out.unlink(missing_ok=True)
            os.sync()  # Neither waits for what the other left to be written.
            start = time.perf_counter()
            printed = subprocess.check_output([sys.executable, *map(str, arguments)])
            return time.perf_counter() - start, printed

        rounds = []
        for _ in range(ROUNDS):
            ours, _ = run("-m", "typeir", "convert", source, out, "--to=bf16")
            theirs, work = run("-c", WITH_PYTORCH, source, out)
            rounds.append((ours, theirs, float(work)))
        ours, theirs, work = map(min, zip(*rounds, strict=True))
        operation = "`typeir convert`, 2 GB of float32 to bfloat16"
        yield Comparison(operation, ours, "a program with PyTorch", theirs, 1)
        yield Comparison(operation, ours, "the same, once PyTorch is imported", work, 1)
        yield Footprint(operation, peak_of_command("convert", source, out, "--to=bf16"), 100e6)
