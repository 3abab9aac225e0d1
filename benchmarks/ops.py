"""The operator library beside `jax.eval_shape` and PyTorch's meta tensors, and its strategies."""

import functools
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import hypothesis
import jax
import torch

from benchmarks.harness import Comparison, Duration
from typeir import Tensor, float32, ops, strategies

_CALLS, _ROUNDS = 100, 7
_unseen = itertools.count(8)
_infer, jnp = ops.numpy.infer, jax.numpy
# Each takes arrays of the shapes (n, 64), (n, 64), (64,) and (64, n + 1).
_WORK: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "`add` of a bias": (lambda a, b, v, w: _infer("add", a, v), lambda xp, a, b, v, w: a + v),
    "`exp`": (lambda a, b, v, w: _infer("exp", a), lambda xp, a, b, v, w: xp.exp(a)),
    "`mean` of an axis": (
        lambda a, b, v, w: _infer("mean", a, axis=1),
        lambda xp, a, b, v, w: xp.mean(a, axis=1),
    ),
    "`concat`": (
        lambda a, b, v, w: _infer("concat", [a, b]),
        lambda xp, a, b, v, w: xp.concat([a, b]),
    ),
    "a slice": (
        lambda a, b, v, w: _infer("getitem", a, slice(1, -1)),
        lambda xp, a, b, v, w: a[1:-1],
    ),
    "`matmul`": (lambda a, b, v, w: _infer("matmul", a, w), lambda xp, a, b, v, w: a @ w),
}


def _each(build: Callable[..., Any], infer: Callable[..., Any]) -> float:
    """Time calls on new shapes, whose arguments are built before the clock starts."""
    shapes = [[(n, 64), (n, 64), (64,), (64, n + 1)] for n in itertools.islice(_unseen, _CALLS)]
    calls = [list(map(build, each)) for each in shapes]
    return _seconds(lambda: list(itertools.starmap(infer, calls))) / _CALLS


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _compared(work: str, ours: Callable[..., Any], theirs: Callable[..., Any]) -> Comparison:
    traced = functools.partial(jax.eval_shape, functools.partial(theirs, jnp))
    libraries = [
        (lambda shape: Tensor(float32, shape), ours),
        (lambda shape: torch.empty(shape, device="meta"), functools.partial(theirs, torch)),
        (lambda shape: jax.ShapeDtypeStruct(shape, "float32"), traced),
    ]
    rounds = [list(itertools.starmap(_each, libraries)) for _ in range(_ROUNDS)]
    mine, *peers = map(min, zip(*rounds, strict=True))
    best, name = min(zip(peers, ["PyTorch's meta tensors", "`jax.eval_shape`"], strict=True))
    return Comparison(work, mine, name, best)


def _draw_programs() -> None:
    """Draw 800 calls or more, in programs of up to 8, under the default health checks."""
    counts: list[int] = []

    @hypothesis.settings(database=None)
    @hypothesis.given(strategies.programs(ops.numpy))
    def test(program: strategies.Program) -> None:
        counts.append(len(program.calls))

    while sum(counts) < 800:
        test()


def measure() -> Iterator[Comparison | Duration]:
    rows = [_compared(work, *pair) for work, pair in _WORK.items()]
    yield from rows
    ours, peer = map(statistics.geometric_mean, zip(*[(r.ours, r.peer) for r in rows], strict=True))
    yield Comparison("the mean of those six", ours, "the faster peer", peer, 5)
    yield Duration("drawing programs of 800 calls in all", _seconds(_draw_programs), 5)
    comparing = functools.partial(ops.compare, ops.numpy, ops.jax)
    yield Duration("`compare` of `numpy` and `jax`, on all functions", _seconds(comparing), 10)
