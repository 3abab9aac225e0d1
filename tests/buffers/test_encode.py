"""`encode` and `decode`: between Python numbers and buffers."""

import array
import math
import struct
from decimal import Decimal, localcontext
from fractions import Fraction

import pytest
from hypothesis import given, strategies as st

from tests.buffers.oracle import BITS, MODES, Stochastic, Value, rounded, size_of_code, value_of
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


def check_numerals(numerals, value, name):
    for mode in MODES:
        codes = to_codes(encode(numerals, TYPES[name], rounding=mode), name)
        assert codes == [rounded(value, name, mode).default] * len(numerals), (mode, name)
    for word in (0, 2**31 - 1, 2**31, 2**32 - 1):
        words = array.array("I", [word] * len(numerals))
        codes = to_codes(encode(numerals, TYPES[name], rounding="stochastic", random=words), name)
        assert codes == [rounded(value, name, Stochastic(word)).default] * len(numerals), word


@given(st.integers(), st.integers(-340, 320) | st.integers(-9, 3), st.sampled_from(list(BITS)))
def test_decimals_and_numerals_are_exact(digits, exponent, name):
    text, value = f"{digits}e{exponent}", digits * Fraction(10) ** exponent
    numerals = [text, Decimal(text), f" {digits:+_}.0E{exponent:+}\n", str(value)]
    check_numerals(numerals, Value(value < 0, abs(value)), name)


@given(st.integers(), st.integers(-1200, 1100) | st.integers(-9, 3), st.sampled_from(list(BITS)))
def test_hex_floats_are_exact(digits, exponent, name):
    sign, size = "-" * (digits < 0), abs(digits) * Fraction(2) ** exponent
    numerals = [f"{digits:#x}p{exponent}", f"{sign}0X.{abs(digits):040X}P{exponent + 160:+}"]
    check_numerals(numerals, Value(digits < 0, size), name)


@pytest.mark.parametrize("code", [0, 1, 2**52 - 1, 2**62, 0x7FEFFFFFFFFFFFFF])
@pytest.mark.parametrize("side", [-1, 0, 1])
def test_a_digit_far_past_a_tie_counts(code, side):
    tie = (size_of_code(code, "float64") + size_of_code(code + 1, "float64")) / 2
    with localcontext(prec=9000):
        numeral = Decimal(tie.numerator) / tie.denominator + Decimal(f"{side}e-6000")
    check_numerals([numeral, str(numeral)], Value(False, tie + Fraction(side, 10**6000)), "float64")


@pytest.mark.parametrize("name", ["float64", "float8_e4m3fn", "int8", "bool"])
@pytest.mark.parametrize("sign", ["", "-"])
def test_an_exponent_or_a_numeral_of_any_length(sign, name):
    huge = [f"{stem}{sign}{'9' * n}" for stem in ("-1e", "-0x1p") for n in (9, 30, 100_000)]
    long = "-0." + "0" * 100_000 + "1" if sign else "-" + "9" * 100_000
    numerals = [*huge, long, Decimal(f"-1e{sign}999999999999")]
    check_numerals(numerals, Value(True, Fraction(2) ** int(f"{sign}5000")), name)


def test_numerals_of_special_values():
    numerals = ["-0", "0e999999999999", "-0x0p9", " -Infinity", "INF", "nan", Decimal("-sNaN")]
    with localcontext(prec=1, Emax=1):
        codes = encode([*numerals, "1001"], float16).tolist()
    assert codes == [0x8000, 0, 0x8000, 0xFC00, 0x7C00, 0x7E00, 0xFE00, 0x63D2]


@pytest.mark.parametrize("text", ["", "1,5", "1 2", "0x", "0x1p", "1/0", "0/0", "1e", "--1", "_1"])
def test_text_that_is_no_numeral(text):
    with pytest.raises(ConversionError, match=f"element 1 is {text!r}, not a number, or a numeral"):
        encode([0, text], float32)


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
        (lambda: encode([1, b"2"], float32), "element 1 is b'2', not a number"),
        (lambda: encode("12", float32), "values must be an iterable of numbers, got '12'"),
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
