"""What a pass does most, on symbolic shapes, beside JAX and PyTorch."""

import collections
import functools
import gc
import itertools
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
import torch

from benchmarks.harness import Comparison, Footprint
from typeir import (
    Dim,
    Tensor,
    Tuple,
    float32,
    int32,
    parse,
    promote,
    storage_size,
    substitute,
    type_of,
)
from typeir.inference import Signature, join

B, N = Dim("B"), Dim("N")
JAX_B, JAX_N = jax.export.symbolic_shape("B, N")
ADD = Signature.parse("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]")
_ROUNDS = 15
_CALLS = 500
_unseen = itertools.count(2)


def tensor(*shape: Any) -> Tensor:
    return Tensor(float32, shape)


# Each call, with its arguments for a new k.
_WORK: dict[Callable[..., object], Callable[[int], tuple[Any, ...]]] = {
    join: lambda k: (tensor(B, N, k), tensor(B, N + 1, k)),
    substitute: lambda k: (tensor(B, N, k), {"B": 8, "N": k + 1}),
    storage_size: lambda k: (tensor(B, N, k),),
    type_of: lambda k: (jax.ShapeDtypeStruct((JAX_B, JAX_N, k), "float32"),),
    str: lambda k: (tensor(B, N, k),),
    parse: lambda k: (f"Tensor[Float32,(B,N,{k})]",),
}


def measure() -> Iterator[Comparison | Footprint]:
    yield from _beside_peers()
    yield _kept()


def seconds(
    call: Callable[..., object], arguments: Callable[[int], tuple[Any, ...]], kept: int = _CALLS
) -> float:
    """Return the time of one call. Arguments are built first, and results kept, as in a pass."""
    calls = list(map(arguments, itertools.islice(_unseen, _CALLS)))
    start = time.process_time()
    results = collections.deque(itertools.starmap(call, calls), kept)
    elapsed = time.process_time() - start
    del results
    return elapsed / _CALLS


def _in_turns(*timers: Callable[[], float]) -> list[float]:
    rounds = [[timer() for timer in timers] for _ in range(_ROUNDS)]
    return list(map(min, zip(*rounds, strict=True)))


def _beside_peers() -> Iterator[Comparison]:
    dtype = np.dtype("float32")
    builders = (
        functools.partial(seconds, Tensor, lambda k: (float32, (B, N, k))),
        functools.partial(seconds, jax.core.ShapedArray, lambda k: ((JAX_B, JAX_N, k), dtype)),
    )
    ours, peer, dropped, peer_dropped, *others = _in_turns(
        *builders,
        *(functools.partial(build, kept=0) for build in builders),
        *(functools.partial(seconds, *work) for work in _WORK.items()),
    )
    yield Comparison("build `Tensor(float32, (B, N, k))`", ours, "JAX `ShapedArray`", peer, 2)
    yield Comparison("build a tensor and drop it", dropped, "JAX `ShapedArray`", peer_dropped, 2)
    for call, each in zip(_WORK, others, strict=True):
        yield Comparison(f"`{call.__name__}` of such a tensor", each, "building it in JAX", peer)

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
