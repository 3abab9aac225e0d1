"""`encode` and `decode`: between Python numbers and buffers."""

import array
import math
import struct
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, strategies as st

from tests.buffers.oracle import BITS, MODES, Value, rounded, value_of
from tests.buffers.samples import TYPES, edge_codes, to_bytes, to_codes
from typeir import (
    ConversionError,
    Float,
    bool_,
    complex32,
    complex64,
    float16,
    float32,
    float64,
    int8,
    uint64,
)
from typeir.buffers import decode, encode

NUMBERS = st.one_of(
    st.booleans(),
    st.integers(),
    st.integers(-(2**1100), 2**1100),
    st.floats(allow_nan=False, allow_infinity=False),
    st.fractions(),
)


@given(st.lists(NUMBERS, max_size=8), st.sampled_from(list(BITS)), st.sampled_from(MODES))
def test_encode_rounds_the_exact_value(values, name, mode):
    results = [
        rounded(
            Value(value < 0 or repr(value) == "-0.0", abs(Fraction(value))),
            name,
            mode,
            wraps=isinstance(value, int),
        )
        for value in values
    ]
    for overflow in ("default", "saturate"):
        encoded = encode(values, TYPES[name], rounding=mode, overflow=overflow)
        assert to_codes(encoded, name) == [getattr(result, overflow) for result in results]


@pytest.mark.parametrize(
    ("values", "t", "result"),
    [
        ([2**60 + 2**36 + 1], float32, [2**60 + 2**37]),
        ([0.5, 2**100 + 2**76 + 1], float32, [0.5, 2**100 + 2**77]),
        ([1 + Fraction(1, 2**24) + Fraction(1, 3 * 2**300)], float32, [1 + 2**-23]),
        ([10**400, -(10**400)], float64, [math.inf, -math.inf]),
        ([2**64 - 1], uint64, [2**64 - 1]),
        ([300, 300.0, math.nan], int8, [44, 127, 0]),
        ([0j, 1j, 1 + 0j, math.nan, 0], bool_, [0, 1, 1, 1, 0]),
        ([1 - 2j, 3, 0.5], complex64, [1, -2, 3, 0, 0.5, 0]),
        (iter(range(3)), float32, [0, 1, 2]),
        ([], float32, []),
    ],
)
def test_encode(values, t, result):
    assert encode(values, t).tolist() == result


@pytest.mark.parametrize("values", [[1, 200, 300], [1.0, 200.0], [True, 2**200], [1, -math.inf]])
def test_encode_names_the_first_misfit(values):
    with pytest.raises(ConversionError, match=r"does not fit int8 \(-128 to 127\)") as caught:
        encode(values, int8, overflow="error")
    assert (caught.value.index, caught.value.value) == (1, values[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: encode(1.5, float32), "values must be an iterable of numbers, got 1.5"),
        (lambda: encode([1, "2"], float32), "element 1 is '2', not a bool, int, float"),
        (lambda: encode([Decimal(1)], float32), "element 0 is Decimal"),
        (lambda: encode([1j], float32), "element 0, 1j, to float32 would drop the imaginary"),
        (lambda: encode([1], Float()), "t must be a concrete number type"),
        (lambda: encode([], float32, rounding="up"), "rounding must be"),
        (lambda: encode([], float32, overflow="wrap"), "overflow must be"),
        (lambda: decode(b"123", float16), "buffer ends in a partial element"),
        (lambda: decode(array.array("f"), float16), "buffer holds float32, not float16"),
        (lambda: decode(b"", None), "t must be a"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ConversionError, match=message):
        call()


@pytest.mark.parametrize("name", BITS)
def test_decode_gives_exact_python_numbers(name):
    python_type = bool if name == "bool" else int if "int" in name else float
    values = [value_of(code, name) for code in edge_codes(name)]
    numbers = [-python_type(size) if negative else python_type(size) for negative, size in values]
    assert repr(decode(to_bytes(edge_codes(name), name), TYPES[name])) == repr(numbers)


def test_decode_complex():
    assert decode(struct.pack("=4e", 1, -2, 0.5, 0), complex32) == [1 - 2j, 0.5]
