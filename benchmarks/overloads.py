"""Resolving `+` among eight overloads, beside Numba's typing of `+`."""

import itertools
import operator
import time
from collections.abc import Callable, Iterator
from typing import Any

import numba
from numba.core.registry import cpu_target

from benchmarks.harness import Comparison
from typeir import Tensor, parse
from typeir.inference import Overloads, Signature

# The one for arrays is the last, so that a call has to get past all the others.
ADD = """\
(T, T) -> T where T: Number
(String, String) -> String
(Pointer[T,A], Int) -> Pointer[T,A]
(Int, Pointer[T,A]) -> Pointer[T,A]
(Vector[T,L], Vector[T,L]) -> Vector[T,L]
(Tensor[Pointer[T,A],(*B)], Tensor[Int,(*B)]) -> Tensor[Pointer[T,A],(*B)]
(Tensor[Bool,(*B)], Tensor[Bool,(*B)]) -> Tensor[Bool,(*B)]
(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]
"""
_DTYPES = "int8", "int32", "int64", "float32", "float64"
_OPERANDS = list(itertools.product(_DTYPES, _DTYPES, (1, 2, 3)))
_ROUNDS = 15
_unseen = itertools.count(2)


def measure() -> Iterator[Comparison]:
    """Our shapes are new in each call. Numba's arrays have no sizes, so its types recur."""
    context = cpu_target.typing_context
    context.refresh()

    def tensors(a: str, b: str, rank: int) -> tuple[Tensor, ...]:
        shape = [next(_unseen) for _ in range(rank)]
        return Tensor(parse(a), shape), Tensor(parse(b), [*shape[:-1], 1])

    def arrays(a: str, b: str, rank: int) -> tuple[Any, ...]:
        return tuple(numba.types.Array(getattr(numba, t), rank, "C") for t in (a, b))

    def seconds(build: Callable[..., Any], resolve: Callable[..., Any]) -> float:
        pairs = list(itertools.starmap(build, _OPERANDS))
        start = time.perf_counter()
        results = [resolve(a, b) for a, b in pairs]
        elapsed = time.perf_counter() - start
        assert all(results)
        return elapsed / len(pairs)

    def one_round() -> tuple[float, float, float]:
        add = Overloads(*map(Signature.parse, ADD.splitlines()))
        first, later = (
            seconds(tensors, lambda a, b: add.infer(a, b, rules="numpy")) for _ in range(2)
        )
        peer = seconds(arrays, lambda a, b: context.resolve_function_type(operator.add, (a, b), {}))
        return first, later, peer

    first, later, peer = map(min, zip(*(one_round() for _ in range(_ROUNDS)), strict=True))
    peer_name = "Numba's `resolve_function_type`"
    yield Comparison("`+` of arrays among eight overloads, new shapes", later, peer_name, peer, 5)
    yield Comparison("the first such calls, on new element types too", first, peer_name, peer, 1)
