"""Names cannot collide: namespaces, two modules, and the classes of typeir's subpackages."""

import copy
import enum
import pickle
import subprocess
import sys
import types

import pytest

import typeir as ti
from typeir import InvalidTypeError, ParseError, float32, int8, kernel, parse
from typeir._types import vocabulary
from typeir.inference import Signature

BUFFER = """
@define_type({})
class Buffer(Object):
    value: object
"""


@pytest.fixture(autouse=True)
def _no_user_classes():
    """`conftest.py` puts them back."""
    vocabulary._USER_WORDS.clear()


@pytest.fixture
def run(monkeypatch):
    """Run source as a cell of the module of this name."""

    def cell(name, source):
        if name not in sys.modules:
            monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
        exec(f"from typeir import *\n{source}", vars(sys.modules[name]))
        return sys.modules[name]

    return cell


def test_a_namespace_is_in_the_text(run):
    t = run("first", BUFFER.format("namespace='my_lib'")).Buffer(float32)
    assert (str(t), repr(t)) == ("my_lib.Buffer[Float32]", "Buffer(float32)")
    assert parse(str(t)) is parse("MYLIB . buffer[f32]") is parse("Buffer[f32]") is t
    nested = ti.List([type(t)((t, 1))])
    assert parse(ti.pretty(nested, 10)) is pickle.loads(pickle.dumps(nested)) is nested


def test_a_namespace_frees_the_built_in_names(run):
    module = run("first", BUFFER.format("namespace='m'").replace("Buffer", "Tensor"))
    assert parse("m.Tensor[Tensor]") is module.Tensor(ti.Tensor())
    assert Signature.parse("(m.Tensor[T]) -> T").infer(module.Tensor(int8)) is int8


@pytest.mark.parametrize("namespace", ["", "a.b", "a b", "é", 3])
def test_a_namespace_is_one_identifier(namespace):
    with pytest.raises(InvalidTypeError, match="a namespace must be one ASCII identifier"):
        ti.define_type(namespace=namespace)


@pytest.mark.parametrize("arguments", ["", "namespace='mylib'"])
def test_two_modules_with_one_name(run, arguments):
    first, second = (run(name, BUFFER.format(arguments)) for name in ("first", "second"))
    assert pickle.loads(pickle.dumps(first.Buffer(1))) is first.Buffer(1) is not second.Buffer(1)
    stored = str(ti.List([first.Buffer(1)]))
    with pytest.raises(ParseError, match=r"first\.Buffer or second\.Buffer; .*namespace=") as info:
        parse(stored)
    assert info.value.position == len("List[")

    run("second", BUFFER.format("namespace='other'"))
    assert parse("other.Buffer[1]") is second.Buffer(1)
    assert parse(stored) is ti.List([first.Buffer(1)])


def test_two_namespaces_with_one_name(run):
    first, _ = (run(name, BUFFER.format(f"namespace='{name[0]}'")) for name in ("first", "second"))
    assert parse("f.Buffer[1]") is first.Buffer(1)
    with pytest.raises(ParseError, match=r"second\.Buffer; write f\.Buffer or s\.Buffer"):
        parse("Buffer[1]")


@pytest.mark.parametrize("arguments", ["", "namespace='mylib'"])
def test_one_module_has_a_name_once(run, arguments):
    module = run("first", BUFFER.format(arguments))
    with pytest.raises(InvalidTypeError, match=r"Buffer is taken.*a namespace of its own"):
        run("first", BUFFER.format(arguments).replace("Buffer", "buffer_"))
    assert parse("buffer_[1]") is module.Buffer(1)


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize("arguments", ["", "namespace='mylib'"])
def test_a_replaced_class_goes_on_working(run, monkeypatch, arguments, protocol):
    old = run("first", BUFFER.format(arguments)).Buffer(int8)
    new = run("first", BUFFER.format(arguments) + "    size: int = 4").Buffer(int8)
    assert parse(str(old)) is new is not old
    assert old.map_children(lambda _: float32) is type(old)(float32)
    stored = pickle.dumps(old, protocol)
    assert pickle.loads(stored) is copy.deepcopy(old) is old
    assert b"typeir._" not in stored
    # A new process has only the last definition.
    monkeypatch.setattr("typeir._types.metaclass.USER_CLASSES", {})
    assert pickle.loads(stored) is new


@pytest.mark.parametrize("text", ["KERNEL.pointer[f32]", "Pointer[f32]"])
def test_parse_loads_a_subpackage_when_it_meets_the_name(text):
    program = f"import typeir; print(typeir.parse({text!r}))"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == "kernel.Pointer[Float32]\n"


def test_a_subpackage_is_in_the_text():
    t = ti.Tuple([kernel.Pointer(kernel.Index(), "shared"), kernel.Literal(3)])
    assert str(t) == "Tuple[kernel.Pointer[kernel.Index,shared],kernel.Literal[3]]"
    assert parse(str(t)) is eval(repr(t), vars(ti)) is pickle.loads(pickle.dumps(t)) is t
    assert Signature.parse("(kernel.Pointer[T]) -> Pointer[T]").infer(
        kernel.Pointer(int8)
    ) is kernel.Pointer(int8)


@pytest.mark.parametrize("text", ["kernel.Pointr[f32]", "Pointr[f32]"])
def test_a_misspelled_class_of_a_subpackage(text):
    with pytest.raises(ParseError, match=r"Pointr'; did you mean \w+\.Pointer\?"):
        parse(text)


@pytest.mark.parametrize("arguments", ["", "namespace='mylib'"])
def test_a_user_s_class_takes_the_bare_name(run, arguments):
    module = run("first", BUFFER.format(arguments).replace("Buffer", "Pointer"))
    assert parse("Pointer[kernel.Pointer[i8]]") is module.Pointer(kernel.Pointer(int8))


@pytest.mark.parametrize("name", ["kernel", "Kernel"])
def test_in_a_user_s_field_an_enum_wins(run, name):
    box, members = run("first", BUFFER.format("")).Buffer, enum.Enum(name, ["Index", "Pointer"])
    t = box((members.Index, members.Pointer, kernel.Pointer(int8), kernel.Literal(1)))
    assert parse(str(t)) is t
    assert parse("Buffer[kernel.Index]") is box(members.Index)
    assert parse("Buffer[Index]") is box(kernel.Index())
    assert parse("kernel.Index") is kernel.Index()


@pytest.mark.parametrize("namespace", ["kernel", "Quant"])
def test_the_namespaces_of_typeir_are_taken(namespace):
    with pytest.raises(ti.InvalidTypeError, match="typeir's own"):
        ti.define_type(namespace=namespace)
