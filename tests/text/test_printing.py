"""`str` and `repr`, against MindSpore's recorded text and the live system."""

import pytest

import typeir as ti
from tests.reference import MINDSPORE_TEXT
from typeir import Dim, parse

RECORDED = MINDSPORE_TEXT["printed"] | MINDSPORE_TEXT["from_source"]
OUR_OWN = {
    "weak_int": "WeakInt",
    "float6_e2m3fn": "Float6E2M3FN",
    "Vector(float16, 4)": "Vector[Float16,4]",
    "Tensor(float32, ())": "Tensor[Float32,()]",
    "Tensor(float32, (3,))": "Tensor[Float32,(3)]",
    "Tensor(float32, ('N', 3, None, None), Layout.NCHW)": "Tensor[Float32,(N,3,?,?),NCHW]",
    "Tensor(float32, layout=Layout.NC)": "Tensor[Float32,NC]",
    "Tensor(int8, ('batch size', 'None', 2 * Dim('N') + 1))": (
        "Tensor[Int8,('batch size','None',2*N+1)]"
    ),
    "Keyword('axis', int32)": "Keyword[axis: Int32]",
    "TypeVar('T', bound=Float())": "TypeVar[T: Float]",
    "TypeVar('T', bound=(int8, bool_))": "TypeVar[T: (Int8, Bool)]",
    "Class('a.B')": "Class['a.B']",
}


@pytest.mark.parametrize(("source", "text"), (RECORDED | OUR_OWN).items())
def test_text_and_source(source, text):
    t = eval(source, dict(vars(ti)))
    assert (str(t), repr(t)) == (text, source)
    assert parse(text) is t


def test_format_types():
    assert ti.format_types([ti.int32, None, ti.Tensor(ti.int8)]) == "[Int32, nullptr, Tensor[Int8]]"
    assert ti.format_types([]) == "[]"
    with pytest.raises(ti.InvalidTypeError, match="must be a type, such as float32, got 3"):
        ti.format_types([3])
    with pytest.raises(ti.InvalidTypeError, match="a sequence of types"):
        ti.format_types(None)


def test_control_characters_are_escaped():
    name = "\x1b[2J\n\u202e"
    for t in (ti.Class(name), ti.Dictionary({name: ti.int8}), ti.Tensor(ti.int8, [Dim(name) + 1])):
        assert str(t).isprintable()
        assert repr(t).isprintable()


def test_a_long_run_stays_short():
    t = ti.List([ti.int8] * 100_000)
    assert (str(t), repr(t)) == ("List[Int8*100000]", "List([*[int8] * 100000])")
