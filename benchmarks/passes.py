"""What a pass does most, on symbolic shapes, beside JAX, PyTorch, NumPy and the first release."""

import contextlib
import functools
import gc
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import jax
import numpy as np
import torch

from benchmarks import pass_work
from benchmarks.harness import Comparison, Footprint, best_times
from benchmarks.pass_work import JAX_B, JAX_N, WORK, B, N, seconds, tensor
from typeir import Dim, Tensor, Tuple, float32, int32, parse, promote, storage_size
from typeir.inference import Signature, join

RELEASE = "6ed3267"
ADD = Signature.parse("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]")
_ROUNDS = 15


def measure() -> Iterator[Comparison | Footprint]:
    yield from _beside_peers()
    yield from _beside_the_release()
    yield _kept()


def _in_turns(*timers: Callable[[], float]) -> list[float]:
    rounds = [[timer() for timer in timers] for _ in range(_ROUNDS)]
    return list(map(min, zip(*rounds, strict=True)))


def _beside_peers() -> Iterator[Comparison]:
    dtype = np.dtype("float32")
    ours, peer = _in_turns(
        lambda: seconds(Tensor, lambda k: (float32, (B, N, k))),
        lambda: seconds(jax.core.ShapedArray, lambda k: ((JAX_B, JAX_N, k), dtype)),
    )
    yield Comparison("build `Tensor(float32, (B, N, k))`", ours, "JAX `ShapedArray`", peer, 2)

    # The result is a type that neither operand is.
    def operands(k: int) -> tuple[Tensor, Tensor]:
        return Tensor(int32, (B, N, k)), tensor(1, k)

    meta = functools.partial(torch.empty, device="meta")
    promoted, inferred, peer = _in_turns(
        lambda: seconds(lambda a, b: promote(a, b, rules="torch"), operands),
        lambda: seconds(lambda a, b: ADD.infer(a, b, rules="torch"), operands),
        lambda: seconds(torch.add, lambda k: (meta(8, 128, k, dtype=torch.int32), meta(1, k))),
    )
    peer_name = "adding PyTorch's meta tensors"
    yield Comparison("`promote` two tensors", promoted, peer_name, peer, 20)
    yield Comparison("`infer` a broadcasting add, with rules", inferred, peer_name, peer, 15)

    (a, b), integer = operands(64), np.dtype("int32")
    ours, peer = best_times(
        lambda: ADD.infer(a, b, rules="torch"), lambda: np.result_type(integer, dtype)
    )
    yield Comparison("the same call again", ours, "`numpy.result_type`", peer, 0.5)


@contextlib.contextmanager
def _on_one_core() -> Iterator[None]:
    """Keep this thread and its children on one core, since two can differ in speed by half."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _beside_the_release() -> Iterator[Comparison]:
    """The release comes out of git, and takes turns with this process in one of its own."""
    root = Path(__file__).parents[1]
    with tempfile.TemporaryDirectory() as folder:
        files = subprocess.check_output(["git", "archive", RELEASE, "typeir"], cwd=root)
        subprocess.run(["tar", "x"], input=files, cwd=folder, check=True)
        with (
            _on_one_core(),
            subprocess.Popen(
                [sys.executable, pass_work.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | {"PYTHONPATH": folder, "PYTHONSAFEPATH": "1"},
            ) as release,
        ):

            def released(name: str) -> float:
                print(name, file=release.stdin, flush=True)
                return float(release.stdout.readline())

            for name, work in WORK.items():
                timers = functools.partial(seconds, *work), functools.partial(released, name)
                ours, before = _in_turns(*timers)
                yield Comparison(f"`{name}`", ours, f"typeir at {RELEASE}", before, 2.5)


def _kept() -> Footprint:
    """Fill every cache with large and small things that the program then drops."""
    gc.collect()
    tracemalloc.start()
    for k in range(5000):
        size = (Dim(f"n{k}" * (1000 if k % 50 == 0 else 1)) + k) // 3
        t = parse(str(tensor(*[size] * (63 if k % 100 == 0 else 1), k)))
        join(promote(t, t), ADD.infer(t, t, rules="jax"))
        storage_size(tensor(size, k))
        if k % 100 == 0:
            large = Tuple([t] * 10_000)
            Signature.parse("(T) -> T").infer(large)
    del t, large
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return Footprint("kept by caches after 5,000 new types, some of them huge", kept, 20e6)
