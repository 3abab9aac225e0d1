"""Caches stay within their bytes, and keep alive neither large types nor those met once."""

import contextlib
import gc
import importlib
import io
import tracemalloc
import weakref

import pytest

from tests.public_api import MODULES
from tests.user_types import Box
from typeir import Dim, InferenceError, Int, Tensor, Tuple, float32, int8, int16
from typeir._support.caches import CACHE_BYTES, Cache
from typeir.inference import Signature, widen
from typeir.promotion import RuleSet

SAME = Signature.parse("(T) -> T")


def test_a_cache_holds_no_more_than_its_bytes():
    cache = Cache()
    tracemalloc.start()
    for n in range(1500):
        cache.keep(n, (bytes(2000), f"{n:1000}"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1499 in cache
    assert CACHE_BYTES / 2 < peak < CACHE_BYTES * 1.1


@pytest.mark.parametrize(
    ("build", "calls", "is_kept"),
    [
        (lambda: Tensor(float32, ("once", 3)), 1, False),
        (lambda: Tensor(float32, ("twice", 3)), 2, True),
        (lambda: Tensor(float32, (Dim("n" * 100_000) + 1,)), 3, False),
        (lambda: Box("a string"), 2, True),
        (lambda: Box(io.BytesIO()), 3, False),  # It can grow after it was weighed.
        (lambda: Tuple([Tensor(float32, ("many",))] * 10_000), 3, False),
    ],
)
def test_what_a_signature_keeps_alive(build, calls, is_kept):
    t = build()
    assert all(SAME.infer(t) is t for _ in range(calls))
    reference = weakref.ref(t)
    del t
    gc.collect()
    assert (reference() is not None) == is_kept


def test_a_users_rule_set_is_not_kept_alive():
    rules = RuleSet.from_function("mine", [int8, int16], lambda *_: int16)
    add = Signature.parse("(T, T) -> T")
    for _ in range(3):
        assert add.infer(int8, int16, rules=rules) is widen(int8, int16, rules) is int16
        assert add.infer(Int(), int16, rules=rules) is Int()
    reference = weakref.ref(rules)
    del rules
    gc.collect()
    assert reference() is None


def test_an_argument_without_a_hash_is_refused_as_any_other():
    with pytest.raises(InferenceError, match="argument 1 must be a type"):
        SAME.infer([float32])


def test_all_the_caches_together_stay_within_20_mb():
    for module in MODULES:
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    gc.collect()
    assert 10 < sum(type(x) is Cache for x in gc.get_objects()) < 20e6 / CACHE_BYTES
