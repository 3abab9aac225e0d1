"""The Python backend, in a process of its own."""

import multiprocessing
import os

from benchmarks.conversions.cases import Case, label, mean, worst
from benchmarks.conversions.common_pairs import PAIRS
from benchmarks.conversions.footprints import largest_footprint
from benchmarks.harness import Comparison, Footprint, best_times

COUNT = 1_000_000


def measure() -> list[Comparison | Footprint]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measure_here)


def _measure_here() -> list[Comparison | Footprint]:
    os.environ["TYPEIR_BACKEND"] = "python"
    footprint = largest_footprint()  # First, so that building the tables counts.
    rows = []
    for pair in PAIRS:
        case = Case.of(pair, COUNT)
        peer_name, peer = case.numpy()
        ours, theirs = best_times(case.ours(), peer, rounds=2)
        rows.append(Comparison(label(pair), ours, peer_name, theirs))
    return [
        mean("Python backend, 1M, mean of the 20", rows, "NumPy or ml_dtypes"),
        worst("Python backend, 1M, worst", rows),
        footprint,
    ]
