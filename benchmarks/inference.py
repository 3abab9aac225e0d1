"""Signatures beside JAX and PyTorch."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import torch

from benchmarks.harness import Comparison
from typeir import Float, Tensor, float32
from typeir.inference import Signature

MATMUL = Signature.parse(
    "(Tensor[T,(*B,M,K)], Tensor[T,(*B,K,N)]) -> Tensor[T,(*B,M,N)]", where={"T": Float()}
)
_CALLS, _ROUNDS = 200, 15
_unseen = itertools.count(2)


def measure() -> Iterator[Comparison]:
    for name, batch in (("matrices", ()), ("batches", (8, 12))):
        yield from _matmul(f"`infer` matmul of {name}, new shapes", batch)


def _matmul(operation: str, batch: tuple[int, ...]) -> Iterator[Comparison]:
    """Each library's arguments are built before the clock starts."""
    libraries: list[tuple[Callable[..., Any], Callable[..., Any]]] = [
        (lambda shape: Tensor(float32, shape), MATMUL.infer),
        (lambda shape: torch.empty(shape, device="meta"), torch.matmul),
        (
            lambda shape: jax.ShapeDtypeStruct(shape, "float32"),
            lambda a, b: jax.eval_shape(jax.numpy.matmul, a, b),
        ),
    ]

    def seconds(build: Callable[..., Any], infer: Callable[..., Any]) -> float:
        sizes = itertools.islice(_unseen, _CALLS)
        pairs = [(build((*batch, n, 64)), build((*batch, 64, n + 1))) for n in sizes]
        return _seconds(lambda: [infer(a, b) for a, b in pairs]) / _CALLS

    rounds = [list(itertools.starmap(seconds, libraries)) for _ in range(_ROUNDS)]
    ours, meta, traced = map(min, zip(*rounds, strict=True))
    yield Comparison(operation, ours, "`jax.eval_shape`", traced, 10)
    yield Comparison(operation, ours, "PyTorch's meta tensors", meta, 1)


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
