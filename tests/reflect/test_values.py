import array
import collections
import ctypes
import enum
import gc
import weakref

import pytest

import typeir as ti
from typeir import (
    InvalidTypeError,
    List,
    Tensor,
    Tuple,
    UnsupportedTypeError,
    float32,
    type_of,
    weak_float,
    weak_int,
)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (True, "Bool"),
        (10**100, "WeakInt"),
        (enum.IntEnum("Color", ["RED"]).RED, "WeakInt"),
        ((1.0, 2j, "", None, ...), "Tuple[WeakFloat,WeakComplex,String,None,Ellipsis]"),
        ([1, 1, [], ()], "List[WeakInt*2,List[],Tuple[]]"),
        (collections.namedtuple("Pair", "a b")(1, True), "Tuple[WeakInt,Bool]"),
        ({"a": 1, "b": {}}, "Dictionary[[a,b,],[WeakInt,Dictionary[[],[]]]]"),
        (slice(1, None), "Slice[WeakInt : None : None]"),
        (float32, "TypeType"),
        (b"abc", "Tensor[UInt8,(3)]"),
        (array.array("h"), "Tensor[Int16,(0)]"),
        (array.array("Q", [1]), "Tensor[UInt64,(1)]"),
        (memoryview(bytes(24)).cast("f", (2, 3)), "Tensor[Float32,(2,3)]"),
        (memoryview(bytes(8)).cast("?")[::2], "Tensor[Bool,(4)]"),
        (ctypes.c_double(), "Tensor[Float64,()]"),
    ],
)
def test_python_s_values(value, text):
    assert type_of(value) is ti.parse(text)


def released():
    with memoryview(b"") as view:
        return view


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([{1}], r"takes numbers, .* got \{1\}"),
        (len, "takes numbers"),
        (memoryview(bytes(8)).cast("P"), "format 'P'"),
        (released(), "does not offer its memory"),
    ],
)
def test_what_has_no_type(value, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        type_of(value)


def test_keys_are_strings():
    with pytest.raises(InvalidTypeError, match="key must be a string, got 1"):
        type_of({1: 2})


def test_a_list_that_contains_itself_is_refused_and_not_kept():
    class Watched(list):
        pass

    value = Watched()
    value.append({"a": (value,)})
    with pytest.raises(InvalidTypeError, match="this Watched contains itself"):
        type_of(value)
    watcher = weakref.ref(value)
    del value
    gc.collect()
    assert watcher() is None


def test_a_shared_value_is_visited_once():
    value, t = 1.0, weak_float
    for _ in range(64):
        value, t = (value, value), Tuple([t, t])
    assert type_of(value) is t


def test_the_limits():
    deep = []
    for _ in range(5000):
        deep = [deep]
    with pytest.raises(InvalidTypeError, match="64 levels"):
        type_of(deep)
    with pytest.raises(InvalidTypeError, match="1,000,000 elements"):
        type_of([0] * 1_000_001)


def test_numpy():
    np = pytest.importorskip("numpy")
    for t in ti.NUMBER_TYPES:
        x = np.ones((2, 0, 3), ti.dialects.to_numpy(t))
        assert type_of(x.T) is Tensor(t, (3, 0, 2))
        assert type_of(np.ones((), x.dtype)) is Tensor(t, ())
        assert type_of([np.ones((), x.dtype)[()]]) is List([t])
        if x.dtype.isbuiltin == 1:
            assert type_of(memoryview(x)) is type_of(x)
    assert type_of(np.str_("a")) is ti.String()
    swapped = np.ones(2, np.dtype("f4").newbyteorder())
    for value in (np.array(["a"]), np.array([None]), np.timedelta64(1, "s"), swapped, swapped.data):
        with pytest.raises(UnsupportedTypeError):
            type_of(value)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_torch():
    torch = pytest.importorskip("torch")
    for t in ti.dialects.torch.types:
        x = torch.empty((2, 3), dtype=ti.dialects.to_torch(t), device="meta")
        assert type_of(x) is Tensor(t, (2, 3))
    assert type_of(torch.nn.Parameter(torch.tensor(1.0))) is Tensor(float32, ())
    assert type_of(torch.Size([2, 3])) is Tuple([weak_int] * 2)
    with pytest.raises(UnsupportedTypeError, match="sparse_coo"):
        type_of(torch.eye(2).to_sparse())


def test_a_lazy_parameter_has_no_shape_yet():
    lazy = pytest.importorskip("torch").nn.UninitializedParameter()
    assert ti.type_of(lazy) is ti.Tensor(ti.float32)


def test_jax():
    jax = pytest.importorskip("jax")
    for value in (1, 1.0, 1j):
        assert type_of(jax.numpy.asarray(value)) is Tensor(type_of(value), ())
    assert type_of(jax.numpy.full((2,), 1.0)) is Tensor(weak_float, (2,))
    assert type_of(jax.numpy.ones(2, "bfloat16")) is Tensor(ti.bfloat16, (2,))
    with pytest.raises(UnsupportedTypeError, match="key"):
        type_of(jax.random.key(0))

    traced = []
    symbolic = jax.ShapeDtypeStruct(jax.export.symbolic_shape("N, 2*N, 3"), "float32")
    jax.eval_shape(lambda *x: traced.append(type_of(x)), symbolic, 1)
    assert traced == [Tuple([Tensor(float32, ("N", 2 * ti.Dim("N"), 3)), Tensor(weak_int, ())])]
    assert type_of(symbolic) is traced[0].elements[0]
