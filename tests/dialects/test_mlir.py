import pytest
from hypothesis import given, strategies as st

import typeir as ti
from typeir import (
    Function,
    InvalidTypeError,
    Tensor,
    Tuple,
    UnsupportedTypeError,
    Vector,
    float32 as f32,
)
from typeir.dialects import mlir

TF32 = ti.Float.of(8, 10)
integers = st.builds(ti.Int, st.integers(1, 64)) | st.builds(ti.UInt, st.integers(1, 64))
numbers = st.sampled_from([*ti.NUMBER_TYPES, TF32]) | integers
vectors = st.builds(
    Vector, numbers.filter(lambda t: not isinstance(t, ti.Complex)), st.integers(1, 99)
)
shapes = st.none() | st.lists(st.none() | st.integers(0, 2**63 - 1), max_size=4)
types = st.recursive(
    numbers | vectors | st.builds(Tensor, numbers | vectors, shapes) | st.just(ti.NoneType()),
    lambda parts: (
        st.builds(Tuple, st.lists(parts, max_size=3))
        | st.builds(Function, st.lists(parts, max_size=3), parts)
    ),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def builtin():
    return pytest.importorskip("xdsl.dialects.builtin")


@pytest.fixture(scope="module")
def xdsl_parse(builtin):
    context = pytest.importorskip("xdsl.context").Context()
    context.load_dialect(builtin.Builtin)
    parser = pytest.importorskip("xdsl.parser").Parser
    return lambda text: parser(context, text).parse_type()


def build(builtin, t):
    """Return xDSL's object for a type, without going through text."""
    match t:
        case ti.Bool():
            return builtin.i1
        case ti.Int(bits=1):
            return builtin.IntegerType(1, builtin.Signedness.SIGNED)
        case ti.Float() if t is TF32:
            return builtin.FloatTF32Type()
        case ti.Int():
            return builtin.IntegerType(t.bits)
        case ti.UInt():
            return builtin.IntegerType(t.bits, builtin.Signedness.UNSIGNED)
        case ti.Float():
            return getattr(builtin, f"{t}Type")()
        case ti.Complex():
            return builtin.ComplexType(build(builtin, t.component))
        case Vector():
            return builtin.VectorType(build(builtin, t.element), [t.lanes])
        case Tensor(shape=None):
            return builtin.UnrankedTensorType(build(builtin, t.element))
        case Tensor():
            shape = [builtin.DYNAMIC_INDEX if size is None else size for size in t.shape]
            return builtin.TensorType(build(builtin, t.element), shape)
        case Tuple():
            return builtin.TupleType(tuple(build(builtin, part) for part in t.elements))
        case Function():
            several = isinstance(t.result, Tuple) and len(t.result.elements) != 1
            sides = t.parameters, t.result.elements if several else [t.result]
            return builtin.FunctionType.from_lists(
                *([build(builtin, x) for x in side] for side in sides)
            )
    return builtin.NoneType()


@given(types)
def test_xdsl_agrees_both_ways(builtin, xdsl_parse, t):
    theirs = build(builtin, t)
    assert xdsl_parse(mlir.spell(t)) == theirs
    assert mlir.read(str(theirs)) is t


@pytest.mark.parametrize("t", ti.NUMBER_TYPES, ids=str)
def test_xdsl_agrees_on_each_number(builtin, xdsl_parse, t):
    theirs = xdsl_parse(mlir.spell(t))
    assert theirs == build(builtin, t)
    assert mlir.read(str(theirs)) is t
    assert theirs.size == ti.storage_size(t)


@given(types)
def test_a_round_trip_in_any_case_and_spacing(t):
    text = mlir.spell(t).upper().replace("<", " <\n").replace("X?", "X ? ").replace(", ", "\t,")
    assert mlir.read(text) is t


def test_what_mlir_does_not_say_is_left_out():
    t = Tensor(f32, ("N", ti.Dim("N") * 2, 3, 0), ti.Layout.NCHW)
    assert mlir.spell(t) == "tensor<?x?x3x0xf32>"


def test_other_ways_to_write_a_type():
    assert mlir.read("tensor<0x1xsi8>") is Tensor(ti.int8, (0, 1))
    assert mlir.read("() -> (f32)") is mlir.read("()->f32") is Function([], f32)
    assert mlir.read("() -> tuple<f32, f32>") is mlir.read("() -> (f32, f32)")


@pytest.mark.parametrize(
    ("t", "cause"),
    [
        (Tuple([f32, ti.String()]), r"for String, in Tuple\[Float32,String\]"),
        (Tensor(ti.weak_float, ()), r"for WeakFloat, in .*rules\.concrete"),
        *((t, "mlir has no type") for t in (Tensor(), Tensor(Tuple([])), Tuple(repeated=f32))),
        *((t, "mlir has no type") for t in (Vector(ti.complex64, 2), Function(), Tuple())),
    ],
)
def test_what_mlir_lacks(t, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        mlir.spell(t)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tensor<3xf7>", "character 10, 'f7' is no type"),
        ("i65", "from 1 to 64; opaque=True reads it"),
        ("!llvm.ptr", "'!llvm.ptr' is no type"),
        ("tensor<3xf32, #csr>", "no tensor with attributes; opaque=True"),
        ("tensor<3xf32", "expected '>', got the end"),
        ("f32 f32", "expected the end"),
        ("tuple<f32,>", "'>' is no type"),
        ("(f32) ->", "a type is missing"),
        ("tensor<*x3xf32>", "whole shape"),
        ("tensor<3xtuple<>>", "no tensor of"),
        ("vector<2x2xf32>", "one dimension"),
        ("vector<?xf32>", "one dimension"),
        ("vector<[4]xf32>", "of a fixed size"),
        ("vector<0xf32>", "from 1 to"),
        ("complex<i32>", "a Complex has parts of"),
        (f"tensor<{2**63}xf32>", "past the limit"),
        (f"tensor<{'9' * 5000}xf32>", "past the limit"),
        (f"tensor<{'1x' * 65}f32>", "rank is past the limit"),
        ("tuple<" * 100_000, "nesting is past the limit"),
        ("(" * 100_000, "nesting is past the limit"),
        ("i" * (17 << 20), "16 MB"),
    ],
    ids=lambda text: text[:30],
)
def test_what_cannot_be_read(text, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        mlir.read(text)


def test_the_deepest_type():
    t = ti.complex64
    for _ in range(64):
        t = Function([], t)
    assert mlir.read(mlir.spell(t)) is t


def test_a_shared_type_is_refused_at_the_limit_on_text():
    t = f32
    for _ in range(60):
        t = Tuple([t, t])
    with pytest.raises(InvalidTypeError, match="16 MB"):
        mlir.spell(t)
