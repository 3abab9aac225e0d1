"""`loss`, against the oracle's results in exact arithmetic."""

import array
import math
from fractions import Fraction

import attrs
import pytest
from hypothesis import given, settings, strategies as st

from tests.buffers.formats import built_in, codes_to_convert, pairs
from tests.buffers.oracle import MODES, expected, value_of
from tests.buffers.samples import to_bytes
from typeir import (
    ConversionError,
    Float,
    bfloat16,
    bool_,
    complex32,
    complex64,
    float16,
    float32,
    float64,
    int8,
    int64,
)
from typeir.buffers import Loss, convert, decode, loss


def number(code, facts):
    negative, size = value_of(code, facts)
    if isinstance(size, str):
        return "-inf" if negative and size == "inf" else size
    return -size if negative else size


def check(source, target, mode, codes):
    outcomes = [expected(code, source.facts, target.facts, mode) for code in codes]
    values = [number(code, source.facts) for code in codes]
    results = [number(outcome.default, target.facts) for outcome in outcomes]
    changed = [(x, y) for x, y in zip(values, results, strict=True) if x != y]
    found = loss(to_bytes(codes, source.facts), source.type, target.type, rounding=mode)
    overflowed = sum(outcome.out_of_range for outcome in outcomes)
    counts = len(codes), len(changed), overflowed, sum(y == 0 for _, y in changed)
    assert attrs.astuple(found)[:4] == counts
    assert found.exact == (not changed)
    if any(isinstance(x, str) for pair in changed for x in pair):
        assert found.max_error == found.relative_rms == math.inf
        return
    assert found.max_error == float(max((abs(x - y) for x, y in changed), default=0))
    squares = sum(x * x for x in values if not isinstance(x, str))
    ratio = squares and sum((x - y) ** 2 for x, y in changed) / squares
    if min(squares, ratio, found.max_error) > 1e-290 and ratio < 1e290:
        assert float(Fraction(found.relative_rms) ** 2 / ratio) == pytest.approx(1, rel=1e-12)


@settings(max_examples=40)
@given(pairs, st.sampled_from(MODES))
def test_any_formats(pair, mode):
    source, target = pair
    codes = codes_to_convert(source.facts, target.facts)
    check(source, target, mode, codes)
    fitting = [c for c in codes if not expected(c, source.facts, target.facts, mode).out_of_range]
    check(source, target, mode, fitting)


@pytest.mark.parametrize("target", ["bfloat16", "float8_e4m3fn", "int8", "bool", "float64"])
def test_every_code_of_a_byte(target):
    check(built_in("float8_e5m2"), built_in(target), None, range(256))
    check(built_in("float8_e5m2"), built_in(target), None, range(0x58))


@pytest.mark.parametrize(
    ("typecode", "values", "types", "result"),
    [
        ("f", [], (float32, int8), (0, 0, 0, 0, 0, 0)),
        ("f", [math.nan, -math.inf, -0.0, 2], (float32, float16), (4, 0, 0, 0, 0, 0)),
        ("f", [3, 4.5, -0.0], (float32, int8), (3, 1, 0, 0, 0.5, 0.5 / math.hypot(3, 4.5))),
        ("d", [3e-200, 4e-200], (float64, float32), (2, 2, 0, 2, 4e-200, 1)),
        ("d", [1.7e308] * 9, (float64, int8), (9, 9, 9, 0, 1.7e308, 1)),
        ("q", [2**53 + 1], (int64, float64), (1, 1, 0, 0, 1, 2**-53)),
        ("d", [2.0**63], (float64, int64), (1, 1, 1, 0, 1, 2**-63)),
        ("f", [3e-9, 4e-9, 0, 0], (complex64, complex32), (2, 1, 0, 1, 5e-9, 1)),
        ("f", [1e9, 1e9, math.nan, 1], (complex64, complex32), (2, 1, 1, 0, math.inf, math.inf)),
        ("f", [1, 0, 0, 1], (complex64, bool_), (2, 1, 0, 0, 2**0.5, 1)),
    ],
)
def test_cases(typecode, values, types, result):
    found = loss(array.array(typecode, values), *types, overflow="error")
    assert attrs.astuple(found) == pytest.approx(result, rel=1e-7, abs=0)


@pytest.mark.parametrize("specials", ["fn", "fnuz", "finite"])
def test_zero_overflows_a_signed_format_that_lacks_it(specials):
    powers = Float.of(4, 0, specials=specials)
    assert loss(array.array("f", [0, 1]), float32, powers, overflow="saturate").overflowed == 1


def test_a_long_buffer_under_stochastic_rounding():
    values = array.array("f", [index / 7 for index in range(70_000)])
    options = {"rounding": "stochastic", "random": 5}
    results = decode(convert(values, float32, bfloat16, **options), bfloat16)
    errors = [abs(x - y) for x, y in zip(values, results, strict=True)]
    relative = pytest.approx(math.hypot(*errors) / math.hypot(*values), rel=1e-12)
    right = Loss(70_000, 70_000 - errors.count(0), 0, 0, max(errors), relative)
    assert loss(values, float32, bfloat16, **options) == right


def test_it_refuses_what_convert_does():
    with pytest.raises(ConversionError, match="source ends in a partial element"):
        loss(bytes(5), float32, int8)
    with pytest.raises(ConversionError, match="needs random"):
        loss(bytes(4), float32, int8, rounding="stochastic")
