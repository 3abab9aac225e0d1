"""The number types, against NumPy and ml_dtypes."""

import pickle
import re

import pytest

import typeir as ti
from typeir import NUMBER_TYPES, Complex, Float, Int, InvalidTypeError, UInt

NAMES = """bool int2 int4 int8 int16 int32 int64 uint2 uint4 uint8 uint16 uint32 uint64 float16
float32 float64 bfloat16 float8_e3m4 float8_e4m3 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz
float8_e5m2 float8_e5m2fnuz float8_e8m0fnu float6_e2m3fn float6_e3m2fn float4_e2m1fn complex32
complex64 complex128"""


def each(*classes):
    return pytest.mark.parametrize(
        "t", [t for t in NUMBER_TYPES if isinstance(t, classes)], ids=str
    )


def test_the_constants_and_their_order():
    assert [t.name for t in NUMBER_TYPES] == NAMES.split()
    assert tuple(getattr(ti, n.replace("bool", "bool_")) for n in NAMES.split()) == NUMBER_TYPES


@each(Float)
def test_float_limits(t):
    info = pytest.importorskip("ml_dtypes").finfo(t.name)
    for fact in ("bits", "min", "max", "eps", "smallest_normal", "smallest_subnormal"):
        assert getattr(t, fact) == float(getattr(info, fact)), fact
    assert (t.format.exponent_bits, t.format.mantissa_bits) == (info.nexp, info.nmant)


@each(Int, UInt)
def test_integer_limits(t):
    info = pytest.importorskip("ml_dtypes").iinfo(t.name)
    assert (t.bits, t.min, t.max) == (info.bits, info.min, info.max)


def test_bool():
    assert (ti.bool_.bits, ti.bool_.min, ti.bool_.max) == (8, 0, 1)


def test_components():
    complexes = [ti.complex32, ti.complex64, ti.complex128, ti.weak_complex, Complex()]
    floats = [ti.float16, ti.float32, ti.float64, ti.weak_float, Float()]
    assert [t.component for t in complexes] == floats


def test_constructors_give_the_constants():
    assert (Int(32), UInt(8), ti.BFloat(16), ti.Bool()) == (
        ti.int32,
        ti.uint8,
        ti.bfloat16,
        ti.bool_,
    )
    assert Float(8, variant="e4m3fn") is Float(8, " E4M3FN") is ti.float8_e4m3fn


def test_weak_types_are_not_their_generics():
    for weak, cls in {ti.weak_int: Int, ti.weak_float: Float, ti.weak_complex: Complex}.items():
        assert isinstance(weak, cls)
        assert (weak.weak, weak.bits, cls().weak, cls().bits) == (True, None, False, None)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("Int(65)", "no such Int: the width must be from 1 to 64, got 65"),
        ("BFloat(32)", "the width must be 16, got 32"),
        ("Int(True)", "a width must be an integer, such as 32, got True"),
        ("Int(32.0)", "a width must be an integer"),
        ("Float(8)", "the variant of 8 bits must be 'e3m4', 'e4m3', 'e4m3fn', "),
        ("Float(4, 'nf4')", "the variant of 4 bits must be 'e2m1fn', got 'nf4'"),
        ("Float(32, 'e4m3')", "the format 'e4m3' is written float8_e4m3"),
        ("Float(32, 'fast')", "the variant of 32 bits must be None, got 'fast'"),
        ("Int(32, weak=True)", "the weak types are weak_int, weak_float and weak_complex"),
        ("Int(weak=1)", "weak must be True or False"),
        ("Int().max", "Int has no range; use a type with a width"),
        ("weak_float.eps", "WeakFloat has no format"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InvalidTypeError, match=re.escape(message)):
        eval(source, dict(vars(ti)))


def test_a_format_pickles_by_public_names():
    stored = pickle.dumps(ti.bfloat16.format)
    assert b"._" not in stored
    assert pickle.loads(stored) is ti.bfloat16.format


@each(Float)
def test_the_repr_of_a_format_rebuilds_it(t):
    assert eval(repr(t.format), vars(ti)) == t.format


def test_the_repr_of_a_format_names_its_specials():
    assert "specials='fn'" in repr(ti.float8_e4m3fn.format)
    assert "specials='finite'" in repr(ti.float4_e2m1fn.format)
