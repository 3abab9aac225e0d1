"""`type_of` and `from_annotation` on structured dtypes, ctypes and optionals."""

import ctypes as ct
import sys
import typing

import pytest

import typeir as ti
from typeir import AnyType, Tensor, UnsupportedTypeError, float32, from_annotation, parse, type_of
from typeir.dialects import MemoryLayout, c
from typeir.kernel import Index, Optional, Pointer, Struct


def structure(fields, base=ct.Structure, **options):
    return type("S", (base,), {"_fields_": fields, **options})


PAIR = [("a", ct.c_int8), ("b", ct.c_double)]
Pair = structure(PAIR)
FOREIGN = ct.BigEndianStructure if sys.byteorder == "little" else ct.LittleEndianStructure


@pytest.mark.parametrize(
    ("cls", "text"),
    [
        (Pair, "Struct[(a: i8, b: f64),name=S]"),
        (structure(PAIR, _pack_=1, _layout_="ms"), "Struct[(a: i8, b: f64),name=S,packed=True]"),
        (structure([("c", ct.c_bool)], Pair), "Struct[(a: i8, b: f64, c: bool),name=S]"),
        (Pair * 2 * 3, "Tensor[Struct[(a: i8, b: f64),name=S],(3,2)]"),
        (
            structure([("n", ct.c_char * 3), ("p", ct.c_char_p), ("f", ct.CFUNCTYPE(None))]),
            "Struct[(n: Tensor[u8,(3)], p: kernel.Pointer[u8], f: kernel.Pointer[Func]),name=S]",
        ),
        (ct.POINTER(ct.POINTER(ct.c_float)), "kernel.Pointer[kernel.Pointer[f32]]"),
        (ct.c_void_p, "kernel.Pointer[Any]"),
        (ct.c_int16 * 4, "Tensor[i16,(4)]"),
    ],
)
def test_ctypes(cls, text):
    t = parse(text)
    assert type_of(cls()) is from_annotation(cls) is t
    offsets = {name: getattr(cls, name).offset for name, _ in getattr(t, "fields", ())}
    assert c.layout(t) == MemoryLayout(ct.sizeof(cls), ct.alignment(cls), offsets)


def test_the_pointer_that_closes_a_circle_points_to_anything():
    class Node(ct.Structure):
        pass

    Node._fields_ = [("value", ct.c_float), ("next", ct.POINTER(Node))]
    node = Struct({"value": float32, "next": Pointer(AnyType())}, "Node")
    assert type_of(Node()) is node
    assert type_of(ct.pointer(Node())) is Pointer(node)
    holder = structure([("first", Node), ("last", ct.POINTER(Node))])
    assert from_annotation(holder).children == (node, Pointer(node))


@pytest.mark.parametrize(
    ("cls", "cause"),
    [
        (structure(PAIR, ct.Union), "there are no unions"),
        (structure([("a", ct.c_int, 3)]), "no bit fields"),
        (structure(PAIR, _pack_=2, _layout_="ms"), "neither where C puts them nor packed"),
        (structure(PAIR, FOREIGN), "this machine's byte order"),
        (structure([("a", ct.c_wchar_p)]), "it is no number type"),
        (ct.Array, "it is abstract"),
    ],
)
def test_what_ctypes_has_and_a_struct_cannot_say(cls, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        from_annotation(cls)


def test_structured_dtypes():
    np = pytest.importorskip("numpy")
    fields = [("a", "i1"), ("b", "f4", (2, 3))]
    t = Struct({"a": ti.int8, "b": Tensor(float32, (2, 3))})
    dtype = np.dtype(fields, align=True)
    assert type_of(dtype) is type_of(np.zeros(1, dtype)[0]) is from_annotation(dtype) is t
    assert type_of(np.rec.array(np.zeros(5, fields))) is Tensor(Struct(t.fields, packed=True), (5,))

    def placed(*offsets):
        return np.dtype({"names": ["a", "b"], "formats": ["i1", "f4"], "offsets": offsets})

    assert type_of(placed(0, 4)) is Struct({"a": ti.int8, "b": float32})
    for refused in (placed(0, 8), placed(4, 0), np.dtype([("a", "U3")]), np.dtype("f4")):
        with pytest.raises(UnsupportedTypeError):
            type_of(refused)


@pytest.mark.parametrize(
    ("annotation", "t"),
    [
        (int | None, Optional(ti.weak_int)),
        (typing.Optional[float32], Optional(float32)),  # noqa: UP045
        (list[None | float32], ti.List(repeated=Optional(float32))),  # noqa: RUF036
        (typing.Literal[1, 2, None], Optional(ti.weak_int)),
        (ct.POINTER(ct.c_float) | None, Optional(Pointer(float32))),
        (typing.Literal[3], ti.weak_int),
        (ct.c_uint16, ti.uint16),
        (Index, Index()),
    ],
)
def test_annotations(annotation, t):
    assert from_annotation(annotation) is t


@pytest.mark.parametrize("base", [ct.Structure, ct.Array])
def test_an_abstract_class_of_ctypes_has_no_type(base):
    with pytest.raises(UnsupportedTypeError, match="it is abstract"):
        from_annotation(base)


def test_there_is_no_other_union():
    with pytest.raises(UnsupportedTypeError, match="no unions"):
        from_annotation(int | str | None)
    with pytest.raises(TypeError, match="unsupported operand"):
        float32 | ti.int8
