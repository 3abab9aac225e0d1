"""Promoting two numbers, promoting many, and checking laws."""

import time
from collections.abc import Iterator
from functools import partial

import jax.numpy as jnp
import numpy as np
import torch

from benchmarks.harness import Comparison, Duration, best_times
from typeir import NUMBER_TYPES, Tensor, float32, int8, promote, uint8
from typeir.promotion import RULE_SETS, RuleSet, check_laws


def measure() -> Iterator[Comparison | Duration]:
    yield from _two_numbers()
    few, many = ([Tensor(float32, (size, 1)) for size in (1, 3)] * n for n in (500, 5000))
    short, long = best_times(*(partial(promote, *types, rules="torch") for types in (few, many)))
    yield Comparison("each of 10,000 tensors", long / 10_000, "each of 1,000", short / 1000, 0.8)
    yield Duration("`check_laws`, slowest first run", _slowest_check(), 1)


def _two_numbers() -> Iterator[Comparison]:
    a, b, c, d = np.dtype("int8"), np.dtype("uint8"), torch.int8, torch.uint8
    result_type, in_jax = np.result_type, jnp.promote_types
    in_numpy, in_torch = np.promote_types, torch.promote_types
    peers = {
        "numpy.result_type": (lambda: result_type(a, b), 2),
        "jax.numpy.promote_types": (lambda: in_jax(a, b), 2),
        "numpy.promote_types": (lambda: in_numpy(a, b), None),
        "torch.promote_types": (lambda: in_torch(c, d), None),
    }
    ours = [lambda name=name: promote(int8, uint8, rules=name) for name in RULE_SETS]
    times = best_times(*ours, *(call for call, _ in peers.values()))
    slowest = max(times[: len(ours)])
    for (name, (_, target)), peer in zip(peers.items(), times[len(ours) :], strict=True):
        yield Comparison("two numbers, slowest rule set", slowest, f"`{name}`", peer, target)


def _slowest_check() -> float:
    def seconds(rules: RuleSet) -> float:
        start = time.perf_counter()
        check_laws(rules)
        return time.perf_counter() - start

    return max(map(seconds, [*RULE_SETS.values(), RuleSet.from_priority("all", NUMBER_TYPES)]))
