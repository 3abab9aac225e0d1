"""Many threads at once, and other processes."""

import array
import multiprocessing
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.user_types import Pointer
from typeir import Dim, Tensor, float16, float32, int8, int16, parse, promote, uint8
from typeir.buffers import convert
from typeir.inference import Signature
from typeir.promotion import RuleSet, get_rules

THREADS = 8


@pytest.fixture
def _frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("_frequent_switches")
def test_threads_that_build_parse_promote_convert_and_drop():
    barrier, slots = threading.Barrier(THREADS, timeout=60), [None] * THREADS
    values = array.array("f", range(2000)) * 10  # Enough for the GIL to be released.
    halves = struct.pack(f"={len(values)}e", *values)

    def work(thread):
        for turn in range(150):
            size = turn % 3  # So each type dies and comes back, while others still look for it.
            ways = [
                lambda n: Tensor(int16, (n, "N")),
                lambda n: parse(f"Tensor[i16,({n},N)]"),
                lambda n: promote(Tensor(int8, (n, 1)), Tensor(uint8, ("N",)), rules="numpy"),
            ]
            slots[thread] = Pointer(ways[(thread + turn // 3) % 3](size))
            barrier.wait()
            is_one = all(t is slots[thread] for t in slots)
            barrier.wait()
            slots[thread] = None
            if turn % 10 == thread:
                is_one &= bytes(convert(values, float32, float16)) == halves
            if not is_one:
                barrier.abort()

    with ThreadPoolExecutor(THREADS) as pool:
        assert list(pool.map(work, range(THREADS))) == [None] * THREADS


def promoted_elsewhere(rules, signature, a, b):
    return rules, Pointer(signature.infer(a, b, rules=rules))


def test_types_and_rule_sets_cross_to_a_spawned_process():
    add = Signature.parse("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]")
    shape, ours = ((Dim("N") + 1) // 2,), RuleSet.from_priority("ours", [int8, uint8])
    jobs = [(rules, add, Tensor(int8, shape), uint8) for rules in (get_rules("numpy"), ours)]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        (built_in, first), (twin, second) = pool.starmap(promoted_elsewhere, jobs)
    assert built_in is get_rules("numpy")
    assert (twin.name, twin.types) == ("ours", (int8, uint8))
    assert (first, second) == (Pointer(Tensor(int16, shape)), Pointer(Tensor(uint8, shape)))
