"""The classes of `typeir.kernel`: their fields, text and sizes."""

import pickle
import subprocess
import sys

import pytest
from hypothesis import given, strategies as st

import typeir as ti
from tests.user_types import Box
from typeir import (
    Dim,
    InvalidTypeError,
    ParseError,
    Tensor,
    float32,
    int8,
    kernel,
    parse,
    strategies,
)
from typeir.kernel import Index, Literal, Opaque, Optional, Pointer, Struct

N = Dim("N")
POINT = Struct({"x": float32, "flags": Tensor(ti.uint8, (3,))}, name="Point")


@pytest.mark.parametrize(
    ("t", "text"),
    [
        (Pointer(float32), "kernel.Pointer[Float32]"),
        (Pointer(Pointer(int8), "shared"), "kernel.Pointer[kernel.Pointer[Int8],shared]"),
        (Index(), "kernel.Index"),
        (POINT, "kernel.Struct[(x: Float32, flags: Tensor[UInt8,(3)]),name=Point]"),
        (Struct([], packed=True), "kernel.Struct[(),packed=True]"),
        (
            Struct({"a\x1b: ]": int8}, "\n", True),
            r"kernel.Struct[('a\x1b: ]': Int8),name='\n',packed=True]",
        ),
        (Literal(-3), "kernel.Literal[-3]"),
        (Literal(True), "kernel.Literal[True]"),
        (Literal(float("nan")), "kernel.Literal[nan]"),
        (Literal("sum"), "kernel.Literal['sum']"),
        (Literal(2 * N), "kernel.Literal[Dim[2*N]]"),
        (Optional(int8), "kernel.Optional[Int8]"),
        (Opaque("mlir", "!tt.ptr<f32>\n"), r"kernel.Opaque[mlir,'!tt.ptr<f32>\n']"),
    ],
)
def test_text_and_pickles(t, text):
    assert str(t) == text
    assert parse(text) is parse(ti.pretty(t, 10)) is eval(repr(t), vars(ti)) is t
    assert parse(str(Box(t))) is Box(t)
    assert pickle.loads(pickle.dumps(t)) is t
    assert b"typeir.kernel._" not in pickle.dumps(t)


@given(strategies.types(include="kernel"), st.integers(1, 100))
def test_any_type_comes_back(t, width):
    assert parse(str(t)) is parse(ti.pretty(t, width)) is eval(repr(t), vars(ti)) is t
    assert pickle.loads(pickle.dumps(t)) is t


def test_text_as_people_type_it():
    assert parse("KERNEL . pointer [ f32 , shared ]") is kernel.Pointer(float32, "shared")
    assert parse("struct[(x:f32,flags:tensor[u8,(3,)],), NAME=Point]") is POINT
    assert parse("i8 | None") is parse("none|i8") is parse("i8 | None | None") is Optional(int8)
    assert parse("kernel.Pointer[i8,None]") is parse("kernel.Pointer[i8,?]") is Pointer(int8)
    assert parse(str(Pointer(int8, "None"))).space == "None"
    assert parse("Box[(i8 | None, 3)]") is Box((Optional(int8), 3))
    with pytest.raises(ParseError, match=r"column 4: there are no unions but `T \| None`"):
        parse("i8 | f32")


def test_parse_loads_the_subpackage():
    program = (
        "import typeir, sys; print('typeir.kernel' in sys.modules, typeir.parse('Pointer[i8]'))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == "False kernel.Pointer[Int8]\n"


def test_equal_values_of_different_classes_are_different_literals():
    literals = [Literal(value) for value in (1, True, 1.0, "1", 0.0, -0.0)]
    assert len(set(literals)) == len(literals)
    assert ti.substitute(Literal(N + 1), {"N": 0}) is literals[0]


@pytest.mark.parametrize(
    ("element", "optional"),
    [
        (Optional(int8), Optional(int8)),
        (ti.NoneType(), ti.NoneType()),
        (ti.Never(), ti.NoneType()),
        (ti.AnyType(), ti.AnyType()),
    ],
)
def test_an_optional_has_one_form(element, optional):
    assert Optional(element) is optional
    assert not isinstance(optional, ti.Object)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Struct([("a", int8), ("a", int8)]), "a Struct has each field once, got 'a' twice"),
        (lambda: Struct({"a": "i8"}), "the value of 'a' in a Struct must be a type"),
        (lambda: Struct({}, packed=1), "packed must be True or False"),
        (lambda: Pointer(None), "the element of a Pointer must be a type"),
        (lambda: Optional(3), "the element of an Optional must be a type"),
        (lambda: Pointer(int8, 3), "must be a string, got 3"),
        (lambda: Literal(None), "a Literal holds a bool, an int, a float, a string or a Dim"),
        (lambda: Optional("i8"), r"parse\(\) reads a type from text"),
        (lambda: Opaque("mlir", b"x"), "must be a string"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(InvalidTypeError, match=message):
        build()


def test_storage_has_no_padding():
    node = Struct({"tag": int8, "next": Pointer(ti.Unknown()), "at": Index(), "point": POINT})
    assert ti.storage_size(Tensor(node, [N])) == (8 + 8 + 8 + 8) * N
    assert ti.storage_size(Tensor(node, [N]), packed=True) == (1 + 8 + 8 + 4 + 3) * N


def test_an_index_has_the_values_of_int64():
    assert (Index().min, Index().max) == (-(2**63), 2**63 - 1)
    store = ti.inference.Signature.parse("(kernel.Pointer[T], T) -> T")
    assert store.infer(Pointer(Index()), ti.int32, rules="jax") is Index()
    with pytest.raises(ti.InferenceError):
        store.infer(Pointer(Index()), float32, rules="jax")


def test_promotion():
    assert ti.promote(Index(), int8, rules="numpy") is ti.int64
    assert ti.promote(Literal(3), Tensor(int8, (2,)), rules="torch") is Tensor(int8, (2,))
    assert ti.promote(Literal(3), Literal(0.5), rules="jax") is ti.weak_float


def test_an_index_casts_as_int64():
    assert ti.can_cast(Index(), ti.int64)
    assert ti.can_cast(ti.uint32, Index())
    assert not ti.can_cast(Index(), ti.float64)
    assert not ti.can_cast(ti.uint64, Index())
