"""What every type can do, and what every constructor refuses."""

import inspect
import re

import attrs
import pytest

import typeir as ti
from tests.strategies import CLASSES
from typeir import Function, InvalidTypeError, Tensor, Tuple, float32, int8, int32

PARENTS = {
    "Type": "Unknown AnyType Never NoneType NullType EllipsisType TypeType Problem External "
    "TypeVar Object",
    "Object": "Number String Tuple List Dictionary Slice Keyword Class Function JTagged "
    "SymbolicKey EnvType RefKey Vector Tensor Undetermined RowTensor COOTensor CSRTensor "
    "MapTensor Monad",
    "Number": "Bool Int UInt Float Complex GLUInt",
    "Float": "BFloat",
    "Tensor": "Ref",
    "Monad": "UMonad IOMonad",
}


def test_the_hierarchy():
    expected = {name: parent for parent, names in PARENTS.items() for name in names.split()}
    assert {cls.__name__: cls.__base__.__name__ for cls in CLASSES} == expected


def test_types_are_frozen_and_slotted():
    t = Tensor(float32, (2,))
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        t.shape = (3,)
    assert not hasattr(t, "__dict__")


def test_match():
    match Function([Tensor(float32, (2, "N"))], int32):
        case Function([Tensor(ti.Float(bits), [2, name])], result=ti.Int(32)):
            assert (bits, name) == (32, ti.Dim("N"))
        case _:
            pytest.fail("no match")


def test_evolve():
    assert attrs.evolve(Tensor(float32, (2,)), element=int8) is Tensor(int8, [2])
    assert attrs.evolve(int8, bits=32) is int32


def test_help_shows_the_fields():
    assert list(inspect.signature(Tensor).parameters) == ["element", "shape", "layout"]


@pytest.mark.parametrize(
    ("text", "children", "mapped"),
    [
        ("i8", "", "i8"),
        ("Tensor[i8,(N),NC]", "i8", "Tensor[JT[i8],(N),NC]"),
        ("Func[(i8, i8), f32]", "i8 i8 f32", "Func[(JT[i8], JT[i8]), JT[f32]]"),
        ("Dictionary[[a,b],[i8,f32]]", "i8 f32", "Dictionary[[a,b],[JT[i8],JT[f32]]]"),
        ("Dynamic List[element: List[i8]]", "List[i8]", "Dynamic List[element: JT[List[i8]]]"),
    ],
)
def test_children(text, children, mapped):
    t = ti.parse(text)
    assert t.children == tuple(map(ti.parse, children.split()))
    assert t.map_children(ti.JTagged) is ti.parse(mapped)


def test_the_order_of_a_dictionary_counts():
    assert ti.Dictionary({"a": int8, "b": int8}) is ti.Dictionary([("a", int8), ("b", int8)])
    assert ti.Dictionary({"a": int8, "b": int8}) != ti.Dictionary({"b": int8, "a": int8})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("Type()", "Type is an abstract base; the type above all is AnyType()"),
        ("Tensor(3)", "the element of a Tensor must be a type, such as float32, got 3"),
        ("Tensor('f32')", "got the string 'f32'; parse() reads a type from text"),
        ("Tensor(Float)", "got the class Float; call it, as in Float()"),
        ("Tensor(float32, (2, -1))", "cannot be negative, got -1; an unknown dimension is None"),
        ("Tensor(float32, (True,))", "must be an integer, a name, a Dim or None, got True"),
        ("Tensor(float32, (2.0,))", "must be an integer, a name, a Dim or None, got 2.0"),
        ("Tensor(float32, (-Dim('N') - 1,))", "cannot be negative, and -N-1 always is"),
        ("Tensor(float32, 3)", "a sequence of dimensions, such as (2, 'N') or (3,), got 3"),
        ("Tensor(float32, 'NC')", "a sequence of dimensions"),
        ("Tensor(float32, {2, 3})", "a sequence of dimensions"),
        ("Tensor(float32, (), 'NHCW')", "a layout must be NCHW, NHWC, "),
        ("Tensor(shape=(2,))", "Tensor takes (), (element), (element, shape), "),
        ("Tuple(int32)", "expected a sequence of types, such as [int32, float32], got Int32"),
        ("Tuple([int32, None])", "item 1 must be a type"),
        ("List([int32], int32)", "List takes (), (elements) or (repeated), got (elements, rep"),
        ("Function([int32])", "Function takes () or (parameters, result), got (parameters)"),
        ("Vector(float32, 0)", "lanes of a Vector must be an integer from 1"),
        ("Vector(Tuple(), 2)", "element of a Vector must be a number type, got Tuple"),
        ("Dictionary({1: int32})", "a name or key must be a string, got 1"),
        ("Dictionary({'a': 1})", "the value of 'a' in a Dictionary must be a type"),
        ("Dictionary([('a', int8), ('a', int8)])", "has each key once, got 'a' twice"),
        ("Dictionary([int8])", "such as {'a': int32}, got the entry Int8"),
        ("TypeVar('T', [])", "cannot be empty; for no bound, pass None"),
        ("TypeVar('T', 3)", "the bound of a TypeVar must be a type"),
        ("Tuple([int8]).map_children(str)", "the result of map_children's function must be a type"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InvalidTypeError, match=re.escape(message)):
        eval(source, dict(vars(ti)))


def test_a_tuple_does_not_follow_the_list_that_built_it():
    elements = [int8]
    t = Tuple(elements)
    elements.append(int32)
    assert t.elements == (int8,)
