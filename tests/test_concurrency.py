"""Threads, forks, interrupts and other processes. It needs only pytest, on any Python."""

import array
import contextlib
import gc
import itertools
import multiprocessing
import os
import signal
import struct
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from typeir import (
    Dim,
    Float,
    Object,
    Tensor,
    Tuple,
    define_type,
    float16,
    float32,
    int8,
    int16,
    parse,
    promote,
    uint8,
)
from typeir.buffers import convert
from typeir.inference import Overloads, Signature
from typeir.kernel import Pointer, Struct
from typeir.promotion import RuleSet, get_rules
from typeir.quant import Affine, quantize
from typeir.shapes import Sizes, reshape

THREADS = 8
N = Dim("N")

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and timers")


@define_type
class Held(Object):
    value: object


def build(size):
    """Return a type with keys that hash in Python, and two whose hashes are equal."""
    tensor = Tensor(float32, (size, (N + 1) // 2), "NC")
    return Tuple([Held(frozenset([tensor, int8])), Held((size, -1)), Held((size, -2))])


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

    ways = [
        lambda n: Tensor(int16, (n, "N")),
        lambda n: parse(f"Tensor[i16,({n},N)]"),
        lambda n: promote(Tensor(int8, (n, 1)), Tensor(uint8, ("N",)), rules="numpy"),
    ]

    def work(thread):
        objects, converted = set(), set()
        for turn in range(150):
            size = turn % 3  # So each type dies and comes back, while others still look for it.
            slots[thread] = Tuple([Held(ways[(thread + turn // 3) % 3](size)), build(size)])
            barrier.wait()
            objects.add(len(set(map(id, slots))))
            barrier.wait()
            slots[thread] = None
            if turn % 10 == thread:
                converted.add(bytes(convert(values, float32, float16)))
        return objects, converted

    with ThreadPoolExecutor(THREADS) as pool:
        assert list(pool.map(work, range(THREADS))) == [({1}, {halves})] * THREADS


@pytest.mark.usefixtures("_frequent_switches")
def test_threads_that_revive_a_type_as_it_dies_get_one_object():
    def splits(_):
        return sum(build(turn % 2) is not build(turn % 2) for turn in range(200))

    with ThreadPoolExecutor(THREADS) as pool:
        assert list(pool.map(splits, range(THREADS))) == [0] * THREADS


@pytest.mark.usefixtures("_frequent_switches")
def test_threads_that_share_formulas_overloads_and_quantized_types():
    halve = Overloads(
        *map(Signature.parse, ["(Bool) -> Bool", "(Tensor[T,(2*K)]) -> Tensor[T,(K)]"])
    )
    values = array.array("f", range(100))

    def work(_):
        for k in range(1, 60):
            sizes = Sizes()
            assert reshape((N, k), (-1, 2 * k), sizes=sizes) == (N // 2, 2 * k)
            assert [c.holds({"N": n}) for c in sizes.conditions for n in (2, 3)] == [True, False]
            record = Struct({"p": Pointer(Float.of(4, k % 9 + 1), f"space{k}")})
            assert parse(str(record)) is record
            size = Dim.min(N, k)
            assert halve.infer(Tensor(record, (2 * size,))) is Tensor(record, (size,))
            shifted = Tensor(Affine(uint8, scale=1, zero_point=k), (100,))
            assert list(quantize(values, shifted, rules="onnx").codes) == list(range(k, k + 100))

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))


def run_alone(program, *arguments):
    """Return what a program prints. A small process of its own forks far faster than pytest."""
    command = [sys.executable, "-W", "ignore", "-c", program, *arguments]
    return subprocess.check_output(command, text=True, timeout=120).strip()


FORKING = """
import itertools, os, signal, sys, threading
from typeir import *

def child_succeeds(work):
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    signal.alarm(10)
    os._exit(0 if work() else 1)
"""

FORKS_BESIDE_A_BUSY_THREAD = """
def define(name):
    return define_type(type(name, (Object,), {}))()

def build(size):
    return Tuple([Tensor(float32, (size, "N"))])

work = {"types": build, "classes": lambda number: define(f"Class{number}")}[sys.argv[1]]
kept, done = build(0), threading.Event()

def keep_busy():
    numbers = itertools.count(2)
    while not done.is_set():
        batch = [work(next(numbers)) for _ in range(50)]

def in_child():
    return build(0) is kept and parse(str(t := work(1))) is t

sys.setswitchinterval(1e-4)
threading.Thread(target=keep_busy).start()
print(next((fork for fork in range(200) if not child_succeeds(in_child)), "all"))
done.set()
"""


@posix
@pytest.mark.parametrize("work", ["types", "classes"])
def test_200_forks_beside_a_busy_thread(work):
    assert run_alone(FORKING + FORKS_BESIDE_A_BUSY_THREAD, work) == "all"


@pytest.fixture
def _no_collector():
    """JAX and Hypothesis give the collector callbacks in Python, which do swallow interrupts."""
    gc.disable()
    yield
    gc.enable()


@contextlib.contextmanager
def alarms_handled_by(handler):
    previous = signal.signal(signal.SIGALRM, handler)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@posix
@pytest.mark.usefixtures("_no_collector")
def test_2000_interrupts_are_none_of_them_lost():
    kept, raised, caught = [build(size) for size in range(3)], 0, 0

    def interrupt(*_):
        nonlocal raised
        raised += 1
        raise KeyboardInterrupt

    def build_and_drop(turn):
        while raised == turn:
            [build(size).children for size in range(turn % 7)]
            [Tensor(int8, (size, N)) for size in range(turn % 50)]

    with alarms_handled_by(interrupt):
        for turn in range(2000):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-5 + turn % 100 * 1e-5)
                build_and_drop(turn)
            except KeyboardInterrupt:
                caught += 1
    assert (raised, caught) == (2000, 2000)
    assert [build(size) for size in range(3)] == kept
    assert Float(32) is float32


@posix
def test_a_signal_handler_may_build_the_type_that_it_interrupted():
    from_handler = []

    with alarms_handled_by(lambda *_: from_handler.append(build(size))):
        for size in range(300):
            signal.setitimer(signal.ITIMER_REAL, 1e-6 + size * 5e-7)
            t = build(size)
            while not from_handler:
                pass
            assert from_handler.pop() is t


def test_an_interrupt_around_any_call_leaves_the_table_whole():
    def interrupt_at(step):
        steps = itertools.count()

        def profile(frame, event, _):
            is_table = frame.f_code.co_name in ("__call__", "intern", "_intern_among_rivals")
            if is_table and event != "c_call" and next(steps) == step:
                raise KeyboardInterrupt

        return profile

    for step in itertools.count():
        sys.setprofile(interrupt_at(step))
        try:
            Held(-1), Held(-2)
            break
        except KeyboardInterrupt:
            pair = Held(-1), Held(-2)  # While the traceback keeps what was half added.
        finally:
            sys.setprofile(None)
        assert (Held(-1), Held(-2)) == pair
        assert [t.value for t in pair] == [-1, -2]
        references = [weakref.ref(t) for t in pair]
        del pair
        assert [reference() for reference in references] == [None, None]
    assert step > 15
    other = threading.Thread(target=lambda: (Held(-1), Held(-2)), daemon=True)
    other.start()
    other.join(30)
    assert not other.is_alive(), "a lock is still held"


@pytest.mark.usefixtures("_no_collector")
def test_no_python_runs_when_types_are_freed():
    types, calls = [build(size) for size in range(1000, 1100)], []
    references = [weakref.ref(t.children[0].children[1]) for t in types]
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
    del types
    sys.setprofile(None)
    assert calls == []
    assert not any(reference() for reference in references)


def promoted_elsewhere(rules, signature, a, b):
    return rules, Held(signature.infer(a, b, rules=rules))


def test_types_and_rule_sets_cross_to_a_spawned_process():
    add = Signature.parse("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]")
    shape, ours = ((Dim("N") + 1) // 2,), RuleSet.from_priority("ours", [int8, uint8])
    jobs = [(rules, add, Tensor(int8, shape), uint8) for rules in (get_rules("numpy"), ours)]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        (built_in, first), (twin, second) = pool.starmap(promoted_elsewhere, jobs)
    assert built_in is get_rules("numpy")
    assert (twin.name, twin.types) == ("ours", (int8, uint8))
    assert (first, second) == (Held(Tensor(int16, shape)), Held(Tensor(uint8, shape)))
