"""Equal types are one object, for as long as they are in use."""

import enum
import gc
import pickle
import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import typeir as ti
from tests.user_types import Box
from typeir import Tensor, Tuple, float32
from typeir._support import interning


class Size(enum.IntEnum):
    TWO = 2


class Name(enum.StrEnum):
    N = "N"


def test_every_way_to_say_it_gives_one_object():
    t = Tensor(float32, (Size.TWO, Name.N), " nc ")
    assert t is Tensor(element=ti.Float(32), shape=iter([2, ti.Dim("N")]), layout=ti.Layout.NC)
    assert repr(t) == "Tensor(float32, (2, 'N'), Layout.NC)"


def test_a_bool_is_refused_even_when_its_integer_is_interned():
    t = Tensor(float32, (1,))
    with pytest.raises(ti.InvalidTypeError):
        Tensor(t.element, (True,))


def test_classes_with_equal_fields_differ():
    assert Tensor(float32) != ti.Ref(float32)
    assert Tuple([]) != ti.List([])
    assert ti.float16 != ti.bfloat16


@pytest.mark.parametrize(
    "use",
    [
        str,
        repr,
        ti.pretty,
        ti.storage_size,
        lambda t: ti.parse(str(t)),
        lambda t: ti.substitute(t, {"N": 1}),
        lambda t: ti.promote(*t.elements),
    ],
)
def test_a_dropped_type_is_freed_without_the_collector(use):
    gc.disable()
    try:
        inner = Tensor(float32, (987_654, "N"))
        reference = weakref.ref(inner)
        use(Tuple([inner, inner]))
        del inner
        assert reference() is None
    finally:
        gc.enable()


def test_only_the_table_s_spare_room_outlives_its_types():
    tracemalloc.start()
    try:
        types = [Tensor(float32, (size, 3)) for size in range(20_000)]
        full, _ = tracemalloc.get_traced_memory()
        del types
        gc.collect()
        left, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert left < full / 5


class Clashing:
    """A value whose hash says nothing."""

    def __init__(self, number):
        self.number = number

    def __eq__(self, other):
        return self.number == other.number

    def __hash__(self):
        return 0


@pytest.mark.parametrize("dropped", range(3))
def test_types_of_one_hash_stay_apart_and_outlive_each_other(dropped):
    types = {number: Box(Clashing(number)) for number in range(3)}
    assert len(set(types.values())) == 3
    del types[dropped]
    assert all(Box(Clashing(number)) is t for number, t in types.items())


def test_types_of_one_hash_do_not_pile_up():
    references = []
    for number in range(50):
        t = Box(Clashing(number))
        references.append(weakref.ref(t))
    assert [r().value.number for r in references if r()] == [49]
    del t
    assert not any(reference() for reference in references)


def test_sizes_of_one_hash_stay_apart():
    assert hash(ti.Dim("N") - 1) == hash(ti.Dim("N") - 2)
    shapes = [(ti.Dim("N") - 1,), (ti.Dim("N") - 2,)]
    assert [t.shape for t in [Tensor(float32, shape) for shape in shapes]] == shapes


def test_a_finalizer_that_holds_a_type_keeps_it_interned():
    class Node:
        pass

    node, kept = Node(), []
    node.cycle, node.type = node, Tuple([Tensor(float32, (192_837,))])
    weakref.finalize(node, kept.append, node.type)
    del node
    gc.collect()
    assert kept == [Tuple([Tensor(float32, (192_837,))])]


def test_a_type_that_del_rescues_from_a_cycle_is_restored_by_pickle():
    class Node:
        def __del__(self):
            kept.append(pickle.loads(pickle.dumps(self.type)))

    node, kept = Node(), []
    node.cycle, node.type = node, Tuple([Tensor(float32, (564_738,))])
    del node
    gc.collect()
    assert kept == [Tuple([Tensor(float32, (564_738,))])]


def test_a_callback_may_rebuild_the_type_that_is_dying():
    rebuilt, t = [], Tensor(float32, (918_273,))
    weakref.finalize(t, lambda: rebuilt.append(Tensor(float32, (918_273,))))
    del t
    assert rebuilt == [Tensor(float32, (918_273,))]


def test_threads_that_race_to_build_and_drop_get_one_object():
    count = 8
    barrier = threading.Barrier(count)

    def build(_):
        barrier.wait()
        kept = []
        for size in range(1000):
            Tuple([Tensor(float32, (size + 1,))])  # Dies at once, as others may be building it.
            kept.append(Tuple([Tensor(float32, (size,))]))
        return kept

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(count) as pool:
            results = list(pool.map(build, range(count)))
    finally:
        sys.setswitchinterval(interval)
    assert all(len(set(map(id, alike))) == 1 for alike in zip(*results, strict=True))


def test_hashes_that_once_collided_do_not_pile_up():
    before = len(interning.overflow)
    for number in range(500):
        assert Box((number, -1)) is not Box((number, -2))
    assert len(interning.overflow) <= 2 * before + 4
