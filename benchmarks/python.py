"""The Python pass: a GPT beside `jax.eval_shape`, and how its cost grows."""

import itertools
import linecache
import math
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import jax

from benchmarks.harness import Comparison, Footprint
from typeir import Tensor, float32, int32, ops
from typeir.passes import python

_LAYERS = _HEADS = 12
_unseen = itertools.count(32)


def normalized(xp, x, gain, bias):
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return gain * centred / xp.sqrt(xp.var(x, axis=-1, keepdims=True) + 1e-5) + bias


def head(xp, q, k, v, mask):
    scores = q @ k.mT / math.sqrt(q.shape[-1]) + mask
    weights = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True) @ v


def block(xp, x, w):
    length, width = x.shape[-2:]
    mask = xp.triu(xp.full((length, length), -1e10, dtype=x.dtype), k=1)
    qkv, size = normalized(xp, x, *w["norm"]) @ w["qkv"], width // _HEADS
    parts = [qkv[..., n * size : (n + 1) * size] for n in range(3 * _HEADS)]
    heads = [head(xp, *parts[n::_HEADS], mask) for n in range(_HEADS)]
    x = x + xp.concat(heads, axis=-1) @ w["out"]
    h = normalized(xp, x, *w["norm"]) @ w["up"]
    return x + 0.5 * h * (1 + xp.tanh(0.79788456 * (h + 0.044715 * h**3))) @ w["down"]


def gpt(tokens, words, places, layers):
    xp = words.__array_namespace__()
    x = words[tokens] + places[: tokens.shape[1], :]
    for w in layers:
        x = block(xp, x, w)
    return x @ words.T


def _gpt_arguments(array: Callable[..., Any], tokens: Any) -> tuple[Any, ...]:
    width = _HEADS * next(_unseen)
    shapes = {"qkv": (1, 3), "out": (1, 1), "up": (1, 4), "down": (4, 1)}
    layers = [
        {name: array(a * width, b * width) for name, (a, b) in shapes.items()}
        | {"norm": (array(width), array(width))}
        for _ in range(_LAYERS)
    ]
    return tokens, array(50257, width), array(1024, width), layers


def _seconds(function: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def _least(*timers: Callable[[], float], rounds: int = 5) -> list[float]:
    return list(map(min, zip(*([t() for t in timers] for _ in range(rounds)), strict=True)))


def _gpt() -> Comparison:
    def ours() -> float:
        given = _gpt_arguments(lambda *shape: Tensor(float32, shape), Tensor(int32, ("B", "S")))
        return _seconds(python.infer, gpt, *given, library=ops.jax32)

    def peer() -> float:
        struct = jax.ShapeDtypeStruct
        given = _gpt_arguments(lambda *shape: struct(shape, "float32"), struct((8, 128), "int32"))
        return _seconds(jax.eval_shape, gpt, *given)

    mine, theirs = _least(ours, peer)
    work = "a GPT of 12 layers and 12 heads, of a new width"
    return Comparison(work, mine, "`jax.eval_shape`, on fixed sizes", theirs, 5)


def _typing(lines: list[str]) -> float:
    """Time the pass on a function of these lines, in a file that it has not read."""
    file, scope = f"<program {next(_unseen)}>", {"__name__": "program"}
    source = "import numpy as np\ndef f(x):\n" + "".join(f" {line}\n" for line in lines)
    linecache.cache[file] = len(source), None, source.splitlines(True), file
    exec(compile(source, file, "exec"), scope)
    tracemalloc.reset_peak()
    return _seconds(python.infer, scope["f"], Tensor(float32, ("N", next(_unseen))))


def _nest(depth: int) -> list[str]:
    """Each loop is over a symbolic range, and the innermost changes a shape and a total."""
    loops = [f"{' ' * n}for i{n} in range(len(x)):" for n in range(depth)]
    body = ["y = np.concatenate([y, x[:1]])", f"total = total + x[i0] * x[i{depth - 1}]"]
    return ["y, total = x, x[0]", *loops, *(" " * depth + line for line in body), "return y"]


def _chain(calls: int) -> list[str]:
    """No two calls have the same types."""
    return [f"y = np.ones((len(x), {n + 1})) * 2" for n in range(calls // 2)]


def _peak(calls: int) -> int:
    tracemalloc.start()
    _typing(_chain(calls))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure() -> Iterator[Comparison | Footprint]:
    yield _gpt()
    deep, shallow = _least(lambda: _typing(_nest(8)), lambda: _typing(_nest(4)))
    yield Comparison("loops nested 8 deep", deep, "4 deep", shallow, 1 / 3)
    long, short = _least(lambda: _typing(_chain(10_000)), lambda: _typing(_chain(1000)), rounds=3)
    yield Comparison("each of 10,000 calls", long / 10_000, "each of 1,000", short / 1000, 0.8)
    each = _peak(1000) / 1000
    yield Footprint("the peak for each of 1,000 calls", each, math.inf)
    yield Footprint("the peak for each of 10,000 calls", _peak(10_000) / 10_000, 1.25 * each)
