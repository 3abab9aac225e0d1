"""Ids, against the tables recorded from MindSpore."""

import pytest

import typeir as ti
from tests.reference import SOURCE_TABLES
from tests.strategies import GENERICS, NUMBERS
from tests.user_types import Box, Pointer
from typeir import InvalidTypeError, TypeId

MINDSPORE = SOURCE_TABLES["mindspore"]
ABSTRACT = {TypeId.TYPE, TypeId.OBJECT}


def by_name(table):
    return {type_id.name: value for type_id, value in table.items()}


def test_the_numbers_below_1000_are_those_of_mindspore():
    assert {i.name: i.value for i in TypeId if i < 1000} == MINDSPORE["type_ids"]


@pytest.mark.parametrize("type_id", TypeId, ids=repr)
def test_label(type_id):
    label = MINDSPORE["type_id_label"].get(type_id.name) or str(ti.type_from_id(type_id))
    assert ti.type_id_label(type_id) == ti.type_id_label(int(type_id)) == label


@pytest.mark.parametrize("number", [-1, 10, 29, 999, 2**80])
def test_an_integer_that_is_no_id(number):
    assert ti.type_id_label(number) == MINDSPORE["type_id_label"]["otherwise"]
    assert ti.normalize_type_id(number) == number
    with pytest.raises(InvalidTypeError, match="is not the number of a TypeId"):
        ti.type_from_id(number)


@pytest.mark.parametrize("type_id", TypeId, ids=repr)
def test_normalization(type_id):
    family = MINDSPORE["normalize_type_id"].get(type_id.name, type_id.name)
    assert ti.normalize_type_id(type_id) is TypeId[family]


def test_priorities_and_names():
    assert by_name(ti.TYPE_PRIORITY) == MINDSPORE["TYPE_PRIORITY"]
    assert by_name(ti.TYPE_NAMES) == MINDSPORE["TYPE_NAMES"]


@pytest.mark.parametrize("kind", ["int", "uint", "float", "bfloat", "complex"])
def test_bits_to_type_id(kind):
    factory, widths = getattr(ti, f"{kind}_bits_to_type_id"), MINDSPORE["bits_to_type_id"][kind]
    for bits in range(-1, 130):
        if bits in widths:
            assert factory(bits) is TypeId[f"{kind.upper()}{bits}"]
        else:
            with pytest.raises(
                InvalidTypeError, match=f"{'.*'.join(map(str, widths))}, got {bits}"
            ):
                factory(bits)


def test_every_id_but_the_abstract_ones_leads_back_to_its_type():
    types = {t.type_id: t for t in [*GENERICS, *NUMBERS]}
    assert set(types) == set(TypeId) - ABSTRACT
    for t in [*GENERICS, *NUMBERS]:
        assert ti.type_from_id(t.type_id) is t


@pytest.mark.parametrize("type_id", ABSTRACT)
def test_an_abstract_id_has_no_type(type_id):
    with pytest.raises(InvalidTypeError, match="is abstract"):
        ti.type_from_id(type_id)


@pytest.mark.parametrize("function", [ti.type_from_id, ti.type_id_label, ti.normalize_type_id])
@pytest.mark.parametrize("value", [True, 32.0, "INT8", ti.int8])
def test_an_id_is_an_integer(function, value):
    with pytest.raises(InvalidTypeError, match="expected a TypeId or an integer"):
        function(value)


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        (ti.int8, ti.float32, True),
        (ti.bool_, ti.Number(), True),
        (ti.Tuple([ti.int8]), ti.Tuple(), True),
        (ti.Tensor(ti.int8), ti.Tensor(ti.float32, (2,)), True),
        (ti.Tensor(ti.int8), ti.Ref(ti.int8), False),
        (ti.Tuple(), ti.List(), False),
        (ti.int8, ti.Tensor(ti.int8), False),
        (ti.NoneType(), ti.NoneType(), False),
        (ti.AnyType(), ti.int8, False),
        (None, ti.int8, False),
        (Box(1), Box(2), True),
        (Box(1), Pointer(ti.int8), False),
    ],
)
def test_is_same_object_type(a, b, same):
    assert ti.is_same_object_type(a, b) is ti.is_same_object_type(b, a) is same
