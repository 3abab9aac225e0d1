"""Formats that are not built in, against gfloat and ml_dtypes."""

import math

import pytest
from hypothesis import given, settings, strategies as st

from tests.buffers.formats import codes_to_convert, floats
from tests.buffers.oracle import IEEE_MODES, size_of_code
from tests.buffers.samples import to_bytes
from typeir import Float, Int, UInt, float16, float32, float64
from typeir.buffers import convert, decode, encode
from typeir.dialects import mlir

np = pytest.importorskip("numpy")
ml_dtypes = pytest.importorskip("ml_dtypes")
gfloat = pytest.importorskip("gfloat")

GFLOAT_MODES = ["TiesToEven", "TiesToAway", "TowardZero", "TowardPositive", "TowardNegative"]
ML_TYPES = {
    "int1": Int(1),
    "uint1": UInt(1),
    "float8_e5m3fnu": Float.of(5, 3, signed=False, specials="fn"),
}
any_float = st.one_of(floats(8), floats(16), floats())


def in_gfloat(t):
    layout = t.format
    return gfloat.FormatInfo(
        t.name,
        layout.bits,
        layout.mantissa_bits + 1,
        bias=layout.bias,
        is_signed=layout.signed,
        domain=gfloat.Domain.Extended if layout.has_infinity else gfloat.Domain.Finite,
        has_nz=layout.specials not in ("fnuz", "p3109") and layout.signed,
        num_high_nans={"ieee": 2**layout.mantissa_bits - 1, "fn": 1}.get(layout.specials, 0),
        has_subnormals=layout.mantissa_bits > 0,
        is_twos_complement=False,
    )


# With no zero, gfloat has no NaN at the pattern of -0.
@given(any_float.filter(lambda t: t.facts.mantissa_bits or t.type.format.specials != "fnuz"))
def test_gfloat_decodes_alike(t):
    codes = [code % 2**t.facts.bits for code in codes_to_convert(t.facts, "float32")]
    theirs = [gfloat.decode_float(in_gfloat(t.type), code).fval for code in codes]
    assert list(map(repr, decode(to_bytes(codes, t.facts), t.type))) == list(map(repr, theirs))


@settings(max_examples=40)
@given(any_float)
def test_gfloat_rounds_alike(t):
    values = decode(to_bytes(codes_to_convert("float64", t.facts), "float64"), float64)
    values = [value for value in values if is_comparable(value, t.facts)]
    info = in_gfloat(t.type)
    for mode, their_mode in zip(IEEE_MODES, GFLOAT_MODES, strict=True):
        if mode == "nearest_even" and not t.facts.mantissa_bits:
            continue  # gfloat gives a tie to the even exponent, and ml_dtypes to the larger.
        for overflow in ("default", "saturate"):
            clamps = overflow == "saturate" or t.facts.nan is None
            rounding = gfloat.RoundMode[their_mode]
            theirs = [gfloat.round_float(info, value, rounding, clamps) for value in values]
            ours = decode(encode(values, t.type, rounding=mode, overflow=overflow), t.type)
            found = zip(values, ours, map(float, theirs), strict=True)
            assert [(x, a, b) for x, a, b in found if repr(a) != repr(b)] == [], (mode, overflow)


def is_comparable(value, facts):
    """gfloat leaves a value under the range as it is, and does its arithmetic in float64."""
    if math.isnan(value):
        return facts.nan is not None
    if value < 0 and not facts.signed:
        return False
    if not facts.mantissa_bits:
        return abs(value) >= size_of_code(int(value < 0 and facts.nan == facts.sign), facts)
    # It loses a value that is over 2**1074 times smaller than a step, and one just under a half.
    steps = abs(value) / float(size_of_code(1, facts))
    return value == 0 or (steps > 0 and steps != math.nextafter(0.5, 0))


@pytest.mark.parametrize(("text", "t"), [("tf32", Float.of(8, 10)), ("i24", Int(24))])
def test_mlir_has_some_of_them(text, t):
    assert (mlir.read(text), mlir.spell(t)) == (t, text)


@pytest.mark.parametrize("name", ML_TYPES)
def test_ml_dtypes_converts_alike(name):
    t, dtype = ML_TYPES[name], getattr(ml_dtypes, name)
    every = np.arange(2**t.bits, dtype="uint8").view(dtype)
    np.testing.assert_array_equal(convert(every, t, float32), every.astype("float32"))

    halves = np.arange(2**16, dtype="uint16").view("float16")
    if "int" in name:  # Out of range, ml_dtypes wraps a float.
        halves = halves[(t.min - 1 < halves) & (halves < t.max + 1)]
    with np.errstate(all="ignore"):
        sources = {float16: halves, float32: halves * np.float32(4), Int(16): halves.view("int16")}
        for source, values in sources.items():
            if source is float32 and "int" in name:
                continue
            ours = convert(values, source, t, out=np.empty(len(values), dtype))
            np.testing.assert_array_equal(ours.view("uint8"), values.astype(dtype).view("uint8"))
