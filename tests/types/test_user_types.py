"""`@define_type`."""

import dataclasses
import datetime
import enum
import math
import pickle
import subprocess
import sys
import typing
from pathlib import Path

import attrs
import pytest

import typeir as ti
from tests.user_types import Box, Pointer, Quantized, Space, Token
from typeir import InvalidTypeError, Object, ParseError, define_type, float32, int8, parse


@pytest.mark.parametrize(
    ("t", "text"),
    [
        (Token(), "Token"),
        (Pointer(float32, Space.SHARED), "Pointer[Float32,Space.SHARED]"),
        (Quantized(storage=int8, scale=2), "Quantized[Int8,2.0]"),
        (Box((None, ti.NoneType(), "a", ti.Dim("N") + 1)), "Box[(?,None,'a',Dim[N+1])]"),
        (Box(frozenset([True, b"x", -math.inf])), "Box[{-inf,True,b'x'}]"),
    ],
)
def test_text(t, text):
    assert str(t) == text
    assert parse(text) is t


def test_text_may_leave_out_defaults_and_ignores_case():
    assert parse("pointer[f32]") is parse("POINTER[f32, space.global]") is Pointer(float32)


def test_a_new_process_reads_an_enum_by_the_annotation():
    program = "import tests.user_types, typeir; print(repr(typeir.parse(input())))"
    output = subprocess.check_output(
        [sys.executable, "-c", program],
        input="Pointer[i8,Space.SHARED]",
        cwd=Path(__file__).parents[2],
        text=True,
    )
    assert output == "Pointer(int8, Space.SHARED)\n"


def test_fields_are_keyed_by_type_and_value():
    values = [1, True, 1.0, 1 + 0j, 0.0, -0.0, (1,), (True,), frozenset([1]), frozenset([1.0])]
    assert len({Box(value) for value in values}) == len(values)
    assert Box(float("nan")) is Box(float("nan"))


def test_the_generic_operations_look_inside():
    t = Box((ti.Tensor(ti.weak_float, ["N"]), ti.Dim("N") * 2))
    assert t.children == (ti.Tensor(ti.weak_float, ["N"]),)
    assert ti.substitute(t, {"N": 4}) is Box((ti.Tensor(ti.weak_float, [4]), 8))
    assert attrs.evolve(Pointer(int8), space=Space.SHARED) is Pointer(int8, Space.SHARED)
    assert t.type_id is ti.TypeId.OBJECT


def test_a_value_without_text_is_kept_by_pickle_alone():
    t = Box(datetime.date(2000, 1, 2))
    assert pickle.loads(pickle.dumps(t)) is t
    with pytest.raises(ParseError, match="has no text form; pickle keeps such types"):
        parse(str(t))


def test_a_built_in_class_can_be_extended():
    @define_type
    class Scattered(ti.Tensor):
        axis: int = 0

    @define_type
    class Posit(ti.Number):
        es: int

    @define_type
    class Fixed(ti.Int):
        fraction_bits: int = 0

    t = Scattered(float32, [2, "N"], axis=1)
    assert (str(t), t.size) == ("Scattered[Float32,(2,N),?,1]", 2 * ti.Dim("N"))
    assert parse(str(t)) is t
    assert parse("Scattered[f32,?,NC]") is Scattered(float32, layout="NC")
    assert parse("Posit[2]") is Posit(2)
    assert parse(str(Fixed(24, 8))) is Fixed(24, 8)
    assert (Fixed(24, 8).max, ti.storage_size(ti.Tensor(Fixed(24, 8), [2]))) == (2**23 - 1, 6)


def test_a_validator_s_refusal_becomes_a_parse_error():
    with pytest.raises(ParseError, match="not a valid Quantized: 'scale' must be > 0"):
        parse("Quantized[i8,-1]")


def test_a_field_must_be_hashable():
    with pytest.raises(InvalidTypeError, match="the value of a Box: a field must be hashable"):
        Box((1, [2]))


@pytest.mark.parametrize(
    ("name", "bases", "body", "message"),
    [
        ("True_", (Object,), {}, "the name true is taken"),
        ("float_32", (Object,), {}, "the name Float32 is taken"),
        ("Plain", (), {}, "needs a subclass of Object"),
        ("a b", (Object,), {}, "it is no identifier"),
        ("Equal", (Object,), {"__eq__": lambda a, b: True}, "remove __eq__ and __hash__"),
        ("Located", (Object,), {"line": attrs.field(eq=False)}, "line must count in full"),
        ("Tree", (Object,), {"children": attrs.field()}, "every type already has .children"),
    ],
)
def test_bad_classes(name, bases, body, message):
    with pytest.raises(InvalidTypeError, match=message):
        define_type(type(name, bases, body))


def test_a_class_that_is_defined_again_replaces_itself_in_parse():
    def cell(default):
        @define_type
        class Rerun(Object):
            size: int = default

        return parse("Rerun"), Rerun

    (old, old_class), (new, new_class) = cell(1), cell(2)
    assert (old, new) == (old_class(1), new_class(2))
    assert str(old) == "Rerun[1]"
    assert parse("Rerun[1]") is new_class(1) is not old


def test_a_class_is_no_variable_in_a_signature():
    @define_type
    class Z9(Object):
        pass

    assert ti.inference.Signature.parse("() -> Z9").infer() is Z9()


def test_a_subclass_must_be_decorated():
    class Forgotten(Pointer):
        pass

    with pytest.raises(InvalidTypeError, match="Forgotten must be decorated with @define_type"):
        Forgotten(int8)


class Access(enum.Flag):
    READ = 1
    WRITE = 2


@define_type
class Port(Object):
    class Side(enum.Enum):
        IN = 1

    unresolved: "Absent[int]"  # noqa: F821
    access: "Access | Absent"  # noqa: F821
    sides: tuple["Side", ...]


def test_enums_are_found_in_annotations_that_do_not_evaluate():
    assert parse("Port[?,Access.READ,(Side.IN)]") is Port(None, Access.READ, (Port.Side.IN,))


def test_repr_rebuilds_nested_enums_and_combined_flags():
    t = Box((Port.Side.IN, Access.READ | Access.WRITE))
    assert eval(repr(t)) is t


@pytest.mark.parametrize("record", [attrs.frozen, dataclasses.dataclass(frozen=True)])
def test_records(record):
    @record
    class Field:
        value: object

    assert Box(Field(1)) is Box(Field(1)) is not Box(Field(True))
    with pytest.raises(InvalidTypeError, match="cannot reach Int8 inside a Field; use a tuple"):
        Box(Field((int8,)))


def test_a_class_may_have_its_own_init():
    @define_type
    class Square(Object):
        sides: "tuple[Space, Space]"

        def __init__(self, side):
            self.__attrs_init__((side, side))

    assert Square(Space.SHARED).sides == (Space.SHARED, Space.SHARED)
    assert typing.get_type_hints(Square.__attrs_init__)["sides"] == tuple[Space, Space]


def test_a_converter_must_accept_its_own_result():
    @define_type
    class Converted(Object):
        bits: int = attrs.field(default=0, converter=lambda size: size * 8)
        words: object = attrs.field(default=None, converter=lambda s: s and tuple(s.split()))

    for arguments in ({"bits": 1}, {"words": "a b"}):
        with pytest.raises(InvalidTypeError, match="must leave their own results unchanged"):
            Converted(**arguments)


def test_a_set_has_one_order():
    t = Box(frozenset([int8, float32, ti.bool_, ti.int64]))
    assert t.children == (ti.bool_, float32, ti.int64, int8)


def test_type_hints_resolve():
    assert typing.get_type_hints(Pointer)["space"] is Space
    for package in (ti, ti.promotion, ti.buffers):
        for name in package.__all__:
            if isinstance(value := getattr(package, name), type):
                assert not any(isinstance(h, str) for h in typing.get_type_hints(value).values())


Generated = define_type(type("Generated", (Object,), {}))


def test_a_class_that_is_made_by_calling_type_belongs_to_the_caller_s_module():
    assert Generated.__module__ == __name__
    assert pickle.loads(pickle.dumps(Generated())) is Generated()


def test_a_required_field_after_a_tensor_s_own_must_be_a_keyword():
    class Placed(ti.Tensor):
        device: str

    with pytest.raises(ti.InvalidTypeError, match=r"cannot define Placed: .*'device'"):
        ti.define_type(Placed)

    @ti.define_type
    class Pinned(ti.Tensor):
        device: str = attrs.field(kw_only=True)

    t = Pinned(ti.int8, (2,), device="cpu")
    assert ti.parse(str(t)) is t
