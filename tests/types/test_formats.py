"""Integers of any width and floats of any format, against a list of every value."""

import gc
import itertools
import math
import pickle
import re
import subprocess
import sys
import weakref

import pytest
from hypothesis import given, settings, strategies as st

import typeir as ti
from tests.types.every_value import every_value
from typeir import Float, Int, InvalidTypeError, ParseError, UInt, can_cast, parse
from typeir.inference import Signature, is_subtype, join
from typeir.promotion import explain
from typeir.strategies import number_formats

TF32, E5M3FNU = Float.of(8, 10), Float.of(5, 3, signed=False, specials="fn")
SPECIALS = ["ieee", "fn", "fnuz", "finite", "p3109"]


def tiny_formats():
    yield from (ti.bool_, *(cls(bits) for cls in (Int, UInt) for bits in range(1, 6)))
    for exponent, mantissa, bias, signed, specials in itertools.product(
        (1, 2), (0, 1, 2), (-1, 0, 1, 2), (True, False), SPECIALS
    ):
        try:
            yield Float.of(exponent, mantissa, bias=bias, signed=signed, specials=specials)
        except InvalidTypeError:
            continue


def test_can_cast_on_every_pair_of_tiny_formats():
    values = {t: every_value(t) for t in tiny_formats()}
    assert len(values) == 11 + 4 * (4 + 12 + 6 + 12 + 4)  # The formats of each of SPECIALS.
    for source, target in itertools.product(values, repeat=2):
        assert can_cast(source, target) == (values[source] <= values[target]), (source, target)


@settings(max_examples=300)
@given(number_formats(max_bits=8), number_formats(max_bits=8))
def test_can_cast_on_random_formats(source, target):
    assert can_cast(source, target) == (every_value(source) <= every_value(target))


@given(number_formats(max_bits=10).filter(lambda t: isinstance(t, Float)))
def test_the_limits_of_a_float(t):
    values = every_value(t)
    finite = [x for x in map(float.fromhex, values) if math.isfinite(x)]
    assert (t.min, t.max) == (min(finite), max(finite))
    assert t.smallest_subnormal == min(x for x in finite if x > 0)
    assert t.format.max_exponent == math.frexp(t.max)[1] - 1
    assert (t.format.has_infinity, t.format.has_nan) == ("inf" in values, "nan" in values)


@given(number_formats())
def test_text_source_and_pickles_rebuild_the_type(t):
    assert parse(str(t)) is parse(t.name) is parse(ti.pretty(t, 1)) is eval(repr(t), vars(ti)) is t
    assert parse(re.sub(r"(\W)", r" \1 ", str(t).upper())) is t
    for value in (t, t.format) if isinstance(t, Float) else (t,):
        stored = pickle.dumps(value)
        assert b"._" not in stored
        assert pickle.loads(stored) == value
    if isinstance(t, Float):
        assert type(t)(t.bits, t.variant) is t


@given(number_formats())
def test_size_and_place_in_the_lattice(t):
    assert ti.storage_size(t) == min(size for size in (1, 2, 4, 8) if 8 * size >= t.bits)
    assert ti.storage_size(ti.Tensor(t, [8]), packed=True) == t.bits
    assert is_subtype(t, type(t)())
    assert join(t, ti.complex64) is ti.Number()
    assert t in ti.NUMBER_TYPES or t.type_id is type(t)().type_id


def test_a_format_never_takes_the_variant_or_name_of_a_constant():
    for t, constant in [
        (Float.of(2, 1, specials="fn"), ti.float4_e2m1fn),
        (Float.of(4, 3, specials="fnuz"), ti.float8_e4m3fnuz),
    ]:
        assert t.variant != constant.variant
        assert t.name != constant.name


@pytest.mark.parametrize(
    ("text", "t"),
    [
        *((text, Int(24)) for text in ("Int[24]", "i24", "SI24", "int24", "Int_24")),
        *((text, UInt(1)) for text in ("UInt[1]", "u1", "ui1", "uint1")),
        *((text, TF32) for text in ("Float[e8m10]", "TF32", "float[E8M10, signed, ieee,]")),
        *((text, E5M3FNU) for text in ("float8_e5m3fnu", "Float[e5m3,fn,bias=15,unsigned]")),
        ("int1", Int(1)),
        ("Int[32]", ti.int32),
        ("Float[e8m7]", ti.bfloat16),
        ("Tuple[Int[3]*2,Int]", ti.Tuple([Int(3), Int(3), Int()])),
    ],
)
def test_spellings(text, t):
    assert parse(text) is t


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("i1", "in MLIR that is a bool, so write Bool or Int[1]"),
        ("u0", "an integer has 1 to 64 bits"),
        ("Int[65]", "column 5: no such Int: the width must be from 1 to 64"),
        ("Int[N]", "expected a width, such as 24"),
        ("Float[32]", "a float's format is its widths, such as e5m3"),
        ("Float[e5m3,fn,fnuz]", "a float's format is"),
        ("Float[e5m3,bias=1 2]", "a float's format is"),
        ("Float[e5m3", "expected ']'"),
        ("Float[e5m0]", "needs a mantissa bit"),
    ],
)
def test_bad_text(text, message):
    with pytest.raises(ParseError, match=re.escape(message)):
        parse(text)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("UInt(0)", "the width must be from 1 to 64, got 0"),
        ("Float.of(5, 0)", "'ieee' tells NaN from infinity by the mantissa"),
        ("Float.of(1, 3)", "2 exponent bits to have a normal value; add that, or use specials"),
        ("Float.of(4, 0, specials='p3109')", "needs a mantissa bit"),
        ("Float.of(4, 3, specials='p3109', signed=False)", "needs a sign"),
        ("Float.of(4, 3, specials='fnuz', signed=False)", "needs a sign"),
        ("Float.of(4, 3, specials='ocp')", "specials must be 'ieee', 'fn', "),
        ("Float.of(0, 3)", "exponent_bits must be an integer from 1 to 11, got 0"),
        ("Float.of(10**30, 3)", "exponent_bits must be an integer from 1 to 11"),
        ("Float.of(4, 53)", "mantissa_bits must be an integer from 0 to 52"),
        ("Float.of(4, True)", "mantissa_bits must be an integer"),
        ("Float.of(4, 3, bias=1.0)", "the bias must be an integer"),
        ("Float.of(4, 3, signed=1)", "signed must be True or False"),
        ("Float.of(4, 3, bias=1073)", "use a bias from -1009 to 1072"),
        ("Float.of(11, 52, specials='fn')", "use fewer bits"),
        ("Float(19)", "for any other format, use Float.of"),
        ("Float(20, 'e8m10')", "is written Float.of(8, 10)"),
        ("Float(8, 'e5m3,fn,unsigned')", "is written Float.of(5, 3, signed=False, "),
        ("Float(16, 'e8m7')", "is written bfloat16"),
        ("BFloat(19, 'e8m10')", "the width must be 16"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InvalidTypeError, match=re.escape(message)):
        eval(source, dict(vars(ti)))


@given(st.from_regex(r"[IUF](1|3|24)", fullmatch=True))
def test_a_capital_with_a_number_is_a_variable_in_a_signature(word):
    assert Signature.parse(f"({word}, i24) -> {word}").infer(TF32, Int(24)) is TF32


def test_a_users_class_keeps_its_name_and_its_size():
    program = """
from typeir import *
@define_type
class Int24(Int): pass
@define_type
class TF32(Object): pass
assert parse("tf32") is TF32() and type(parse(str(Int24(24)))) is Int24
assert parse("i24") is parse("Int[24]") is Int(24)
assert storage_size(Int24(24)) == 3
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_format_that_is_dropped_is_freed():
    t = Float.of(6, 5, bias=77)
    parse(str(t)), can_cast(t, t), ti.storage_size(t), explain(t, ti.int8, rules="exact")
    reference = weakref.ref(t)
    del t
    gc.collect()
    assert reference() is None
