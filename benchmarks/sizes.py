"""Arithmetic on symbolic sizes, shape rules, and how conditions and formulas grow."""

import itertools
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import sympy
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from benchmarks.harness import Comparison, Duration, Footprint, best_times
from typeir import Dim, broadcast_shapes, shapes
from typeir.shapes import Sizes

LAYERS = 100
NEARLY_LINEAR = 0.7
_RUNS = itertools.count()


def measure() -> Iterator[Comparison | Duration | Footprint]:
    yield from _arithmetic()
    yield from _rules()
    yield from _conditions()
    yield from _guards()
    yield Footprint(f"the longest size's text in {LAYERS} layers", _longest_text(), 200)


def _on_new_numbers(function: Callable[[int], object]) -> Callable[[], object]:
    """No call has the argument of an earlier one, so no cache holds the whole answer."""
    return partial(next, map(function, itertools.count(1000)))


def _arithmetic() -> Iterator[Comparison]:
    def convolved(n: Any, k: int) -> Any:
        return (n + k - 3) // 2 + 1

    symbol = sympy.Symbol("N", integer=True, nonnegative=True)
    names = Dim("N"), *jax.export.symbolic_shape("N"), symbol
    ours, in_jax, in_sympy = best_times(*(_on_new_numbers(partial(convolved, n)) for n in names))
    operation = "`(N + k - 3) // 2 + 1`, for a new k"
    yield Comparison(operation, ours, "JAX's symbolic sizes", in_jax, 3)
    yield Comparison(operation, ours, "SymPy", in_sympy, 1)


def _rules() -> Iterator[Comparison]:
    """`x[:, k:].reshape(B, -1, 8) + bias`, where each side keeps what it learns."""
    mode = FakeTensorMode(shape_env=ShapeEnv())
    x = mode.from_tensor(torch.empty(3, 1 << 20, 64, device="meta"))
    bias = mode.from_tensor(torch.empty(3, 1, 8, device="meta"))
    for size, fixed in (x.shape[2], 64), (bias.shape[2], 8):
        torch._check(size == fixed)
    batch, sizes = Dim("B"), Sizes({"B": (2, None), "S": (2, None)})  # As PyTorch assumes.

    def ours(k: int) -> object:
        sliced = shapes.index((batch, "S", 64), (slice(None), slice(k, None)), sizes=sizes)
        reshaped = shapes.reshape(sliced, (batch, -1, 8), sizes=sizes)
        return broadcast_shapes(reshaped, (batch, 1, 8), sizes=sizes)

    def fake(k: int) -> object:
        return x[:, k:].reshape(x.shape[0], -1, 8) + bias

    operation, peer_name = "a slice, a reshape and a broadcast", "PyTorch's fake tensors"
    again, peer = best_times(partial(ours, 1), partial(fake, 1))
    yield Comparison(f"{operation}, repeated", again, peer_name, peer, 10)
    new, peer = best_times(_on_new_numbers(ours), _on_new_numbers(fake), rounds=5)
    yield Comparison(f"{operation}, for a new k", new, peer_name, peer, 10)


def _required(count: int) -> Sizes:
    """Equalities, limits, multiples and orders, each of which shares a name with the last."""
    sizes, dims = Sizes(), [Dim(f"n{i}") for i in range(count + 1)]
    for i, (a, b) in enumerate(itertools.pairwise(dims)):
        sizes.require(*[(a, "==", b), (b, "<=", 4096 + i), (b % 8, "==", 0), (a, "<=", b)][i % 4])
    assert len(sizes.conditions) == count
    return sizes


def _conditions() -> Iterator[Comparison | Footprint]:
    def bytes_each(count: int) -> float:
        tracemalloc.start()
        sizes = _required(count)
        used, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return used / len(sizes.conditions)

    many, few = best_times(partial(_required, 10_000), partial(_required, 1000), rounds=3)
    operation = "each of 10,000 conditions in one `Sizes`"
    yield Comparison(operation, many / 10_000, "each of 1,000", few / 1000, NEARLY_LINEAR)
    yield Footprint(operation, bytes_each(10_000), bytes_each(1000) / NEARLY_LINEAR)


def _broadcasts(count: int) -> Sizes:
    sizes, run = Sizes(), next(_RUNS)
    for i in range(count):
        broadcast_shapes((f"a{run}_{i}",), (f"b{run}_{i}",), sizes=sizes)
    return sizes


def _sliced() -> object:
    sizes, run = Sizes(), next(_RUNS)
    sliced = [shapes.index((f"n{run}_{i}",), slice(1, None), sizes=sizes) for i in range(8)]
    return broadcast_shapes(*sliced, sizes=sizes)


def _guards() -> Iterator[Comparison | Duration]:
    many, few = best_times(partial(_broadcasts, 1000), partial(_broadcasts, 100), rounds=5)
    operation = "each of 1,000 broadcasts of distinct names"
    yield Comparison(operation, many / 1000, "each of 100", few / 100, NEARLY_LINEAR)
    yield Duration(operation, many / 1000, 100e-6)
    yield Duration(
        "slicing 8 tensors of distinct sizes, and broadcasting them", *best_times(_sliced), 0.02
    )
    sizes = _required(16)
    for i in range(4):
        broadcast_shapes((f"n{4 * i}",), (f"m{i}",), sizes=sizes)
    values = sizes.example(dict.fromkeys([f"n{i}" for i in range(17)], 64))
    assert len(sizes.conditions) == 20
    yield Duration("`check`, on 20 conditions", *best_times(partial(sizes.check, values)), 50e-6)


def _longest_text() -> int:
    """Each layer pads, slices, pools, and adds its own input. One in 25 halves the image."""
    sizes, longest = Sizes(), 0
    x: Any = ("B", 8, "H", "W")
    for layer in range(LAYERS):
        stride = 2 if layer % 25 == 24 else 1
        padded = shapes.pad(x, [(0, 0), (0, 0), (2, 1), (1, 2)], sizes=sizes)
        sliced: Any = shapes.index(padded, (..., slice(1, None), slice(-1)), sizes=sizes)
        pooled = (
            *sliced[:2],
            *(shapes.window(n, 3, stride=stride, sizes=sizes) for n in sliced[2:]),
        )
        skip = shapes.index(x, (..., *[slice(None, 512, stride)] * 2), sizes=sizes)
        x = broadcast_shapes(pooled, skip, ("C", 1, 1, 1), sizes=sizes)
        steps: Any = padded, sliced, pooled, skip, x
        longest = max(longest, *(len(str(size)) for shape in steps for size in shape))
    assert None not in x
    return longest
