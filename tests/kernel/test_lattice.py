"""The lattice laws over the classes of `typeir.kernel`, and where each of them stands."""

import itertools
import random

import pytest
from hypothesis import given, settings

from tests.inference.relatives import relatives
from tests.inference.test_lattice import check_pair, check_triple
from typeir import NoneType, float16, float32, int32, parse, strategies
from typeir.inference import is_subtype, join, meet, unify, widen
from typeir.kernel import Literal, Optional, Pointer, Struct

TEXTS = [
    *("Any", "Never", "None", "Number", "Int", "WeakInt", "Bool", "String", "i32", "f32", "Index"),
    *("Literal[1]", "Literal[2]", "Literal[True]", "Literal[1.0]", "Literal['a']"),
    *("Literal[Dim[N]]", "i32 | None", "Int | None", "Literal[1] | None", "String | None"),
    *("kernel.Pointer[f32]", "kernel.Pointer[f32,a]", "kernel.Pointer[i32,b]"),
    *("kernel.Pointer[None,a]", "kernel.Pointer[Number] | None", "Opaque[a,b]", "Opaque[a,c]"),
    *("Struct[(a: i32)]", "Struct[(a: None)]", "Struct[(b: i32)]", "Struct[(a: f32),name=P]"),
    *("Struct[(a: f32),packed=True]", "Tuple[None]", "Tuple[i32]", "Tuple[Literal[1],None]"),
    *("Dynamic Tuple[element: Int | None]", "Func[(None), i32]", "Func[(i32), None]"),
    *("Func[(Literal[1]), Literal[2]]", "Tensor[Index,(2)]"),
]
SAMPLES = list(map(parse, TEXTS))


def test_the_laws():
    for a, b in itertools.product(SAMPLES, repeat=2):
        check_pair(a, b)
    for triple in random.Random(0).sample(list(itertools.combinations(SAMPLES, 3)), 3000):
        check_triple(*triple)


@settings(max_examples=200)
@given(relatives(3, strategies.types(include="kernel"), [NoneType()] * 8 + SAMPLES[:25]))
def test_the_laws_on_random_relatives(family):
    check_triple(*family)
    for a, b in itertools.combinations(family, 2):
        check_pair(a, b)


def test_a_join_with_none_does_not_depend_on_the_grouping():
    for t in int32, parse("Tensor[f32,(N)]"):
        for a, b, c in itertools.permutations([t, NoneType(), Optional(t)]):
            assert join(join(a, b), c) is join(a, b, c) is Optional(t)


@pytest.mark.parametrize(
    ("a", "b", "above", "below"),
    [
        ("Literal[1]", "Literal[2]", "WeakInt", "Never"),
        ("Literal[1]", "Int", "Int", "Literal[1]"),
        ("Literal[1]", "Literal[True]", "Number", "Never"),
        ("Literal['a']", "String", "String", "Literal['a']"),
        ("Index", "i64", "Number", "Never"),
        ("i32", "None", "i32 | None", "Never"),
        ("i32 | None", "f32", "Number | None", "Never"),
        ("i32 | None", "f32 | None", "Number | None", "None"),
        (
            "kernel.Pointer[f32,a]",
            "kernel.Pointer[Float]",
            "kernel.Pointer[Float]",
            "kernel.Pointer[f32,a]",
        ),
        ("kernel.Pointer[f32,a]", "kernel.Pointer[f32,b]", "kernel.Pointer[f32]", "Never"),
        ("Struct[(a: i8),name=P]", "Struct[(a: i8),name=Q]", "Any", "Never"),
        ("Struct[(a: i8)]", "Struct[(a: Int)]", "Struct[(a: Int)]", "Struct[(a: i8)]"),
        ("Opaque[a,b]", "Opaque[a,c]", "Any", "Never"),
    ],
)
def test_bounds(a, b, above, below):
    assert (join(parse(a), parse(b)), meet(parse(a), parse(b))) == (parse(above), parse(below))


def test_none_joins_to_an_optional_at_any_depth():
    a, b = parse("List[Tuple[i32,f32]]"), parse("List[Tuple[None,f32]]")
    assert join(a, b) is parse("List[Tuple[i32 | None,f32]]")
    assert widen(NoneType(), int32) is Optional(int32)
    assert is_subtype(NoneType(), Optional(int32))


def test_rules_promote_literals_and_optionals_but_not_memory():
    assert join(Literal(1), float16, rules="jax") is float16
    assert join(Optional(float16), float32, rules="jax") is Optional(float32)
    for wrap in (Pointer, lambda t: Struct({"a": t})):
        assert join(wrap(float16), wrap(float32), rules="jax") is wrap(parse("Float"))


def test_unify():
    pattern = parse("Struct[(p: kernel.Pointer[TypeVar[T]] | None, n: Literal[Dim[N+1]])]")
    t = parse("Struct[(p: kernel.Pointer[f32] | None, n: Literal[4])]")
    assert dict(unify(pattern, t)) == {parse("TypeVar[T]"): float32, "N": 3}
