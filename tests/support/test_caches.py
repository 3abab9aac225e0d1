"""Caches are bounded by count, and keep nothing large."""

import gc
import tracemalloc
import weakref

import pytest

from typeir import Dim, InferenceError, Tensor, Tuple, float32, parse
from typeir._support.caches import MAX_SIZE, Cache, memoized
from typeir.inference import Signature

SAME = Signature.parse("(T) -> T")


def test_a_cache_holds_no_more_than_its_count():
    cache = Cache(10)
    for n in range(35):
        assert cache.keep(n, -n) == cache[n] == -n
        assert len(cache) <= 10


def test_only_a_large_result_is_computed_again():
    calls = []
    record = memoized(len)(calls.append)
    small, large = "x" * MAX_SIZE, "x" * (MAX_SIZE + 1)
    assert [record(text) for text in (small, large, small, large)] == [None] * 4
    assert calls == [small, large, large]


def test_long_names_and_formulas_are_not_kept():
    wide = sum(Dim(f"n{index}") for index in range(200))
    tracemalloc.start()
    for k in range(10):
        str(parse(f"Tensor[f32,({'n' * 100_000}{k})]")), (wide + k) // 64, Dim.min(wide, k + 1)
    gc.collect()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 100_000


def test_a_signature_does_not_keep_a_large_argument_alive():
    t = Tuple([Tensor(float32, ("many",))] * 10_000)
    assert all(SAME.infer(t) is t for _ in range(3))
    reference = weakref.ref(t)
    del t
    gc.collect()
    assert reference() is None


def test_an_argument_without_a_hash_is_refused_as_any_other():
    with pytest.raises(InferenceError, match="argument 1 must be a type"):
        SAME.infer([float32])
