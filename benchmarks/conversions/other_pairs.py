"""Every other pair that NumPy or ml_dtypes has."""

import itertools
import timeit
from collections.abc import Iterator

import attrs
import numpy as np

from benchmarks.conversions.cases import TYPES, Case, Pair, label, mean
from benchmarks.conversions.common_pairs import COUNT, PAIRS
from benchmarks.harness import Comparison, best_times


def measure() -> Iterator[Comparison]:
    pairs = [pair for pair in itertools.permutations(TYPES, 2) if _is_comparable(pair)]
    with np.errstate(all="ignore"):
        rows = {pair: _compare(pair, carefully=False) for pair in pairs}
        # The worst of so many quick timings would be mostly noise.
        for pair in sorted(pairs, key=lambda pair: rows[pair].ratio)[:40]:
            rows[pair] = _compare(pair, carefully=True)
    heading = f"**4M, mean of the {len(rows)} other pairs**"
    yield mean(heading, rows.values(), "NumPy or ml_dtypes", 1)
    for rank, row in enumerate(sorted(rows.values(), key=lambda row: row.ratio)[:10], 1):
        yield attrs.evolve(row, operation=f"worst {rank}: {row.operation}")


def _is_comparable(pair: Pair) -> bool:
    source, target = pair
    drops_imaginary = "complex" in source and "complex" not in target and target != "bool"
    is_known = source in np.sctypeDict and target in np.sctypeDict
    return pair not in PAIRS and not drops_imaginary and is_known and np.can_cast(*pair, "unsafe")


def _compare(pair: Pair, carefully: bool) -> Comparison:
    case = Case.of(pair, COUNT)
    peer_name, peer = case.numpy()
    calls = case.ours(), peer
    if carefully:
        ours, theirs = best_times(*calls, rounds=5)
    else:
        ours, theirs = (min(timeit.repeat(call, number=1, repeat=3)) for call in calls)
    return Comparison(label(pair), ours, peer_name, theirs)
