"""`convert` against exact arithmetic, and against the documented examples."""

import array
import itertools
import math
import struct

import pytest
from hypothesis import given, strategies as st

from tests.buffers.oracle import BITS, MODES, expected
from tests.buffers.samples import TYPES, hard_codes, to_bytes, to_codes
from typeir import (
    ConversionError,
    bfloat16,
    bool_,
    complex32,
    complex64,
    complex128,
    float8_e4m3fn,
    float16,
    float32,
    float64,
    int8,
    int64,
)
from typeir.buffers import convert, decode

WIDE = [name for name, bits in BITS.items() if bits > 8]


def check(codes, source, target, mode):
    """Compare all three policies with the oracle."""

    def run(codes, overflow):
        data = to_bytes(codes, source)
        result = convert(data, TYPES[source], TYPES[target], rounding=mode, overflow=overflow)
        return dict(zip(codes, to_codes(result, target), strict=True))

    case = f"{source} to {target}, {mode}"
    results = {code: expected(code, source, target, mode) for code in codes}
    assert run(codes, "default") == {code: r.default for code, r in results.items()}, case
    assert run(codes, "saturate") == {code: r.saturate for code, r in results.items()}, case
    # Without the misfits, the Python backend's bulk path gets its turn.
    tame = {code: r.default for code, r in results.items() if not r.out_of_range}
    assert run(list(tame), "error") == tame, case
    return [code for code in codes if code not in tame]


def test_the_oracle_knows_every_real_type():
    assert set(TYPES) - set(BITS) == {"complex32", "complex64", "complex128"}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("source", BITS)
def test_every_pair_in_every_mode(source, mode):
    for target in BITS:
        misfits = check(hard_codes(source, target), source, target, mode)
        nearest_the_range = sorted(misfits, key=lambda code: code % 2 ** (BITS[source] - 1))[:4]
        for misfit in {*nearest_the_range, *misfits[:2], *misfits[-2:]}:
            data = to_bytes([misfit], source)
            with pytest.raises(ConversionError):
                convert(data, TYPES[source], TYPES[target], rounding=mode, overflow="error")


@pytest.mark.parametrize("target", BITS)
def test_the_default_rounding(target):
    check(hard_codes("float64", target), "float64", target, None)


@given(st.data(), st.sampled_from(WIDE), st.sampled_from(list(BITS)), st.sampled_from(MODES))
def test_any_code(data, source, target, mode):
    codes = data.draw(st.lists(st.integers(0, 2 ** BITS[source] - 1), max_size=20))
    check(codes, source, target, mode)


@pytest.mark.parametrize("source", ["float64", "float32", "float16", "int64", "int32", "bool"])
@pytest.mark.parametrize("target", ["float64", "float32", "float16", "int16", "bool"])
def test_a_value_converts_alone_as_it_does_among_nans(source, target):
    for code, mode in itertools.product(hard_codes(source, target), [None, "toward_positive"]):
        check([code], source, target, mode)


@pytest.mark.parametrize(
    ("source", "from_type", "to_type", "rounding", "result"),
    [
        (array.array("d", [1 + 2**-8 + 2**-40]), float64, bfloat16, None, 1.0078125),
        (array.array("d", [1 + 2**-11 + 2**-40]), float64, float16, None, 1.0009765625),
        (array.array("q", [2**60 + 2**36 + 1]), int64, float32, None, 2**60 + 2**37),
        (array.array("f", [464]), float32, float8_e4m3fn, None, 448),
        (array.array("f", [465]), float32, float8_e4m3fn, None, math.nan),
        (array.array("d", [1e30]), float64, float16, "toward_zero", 65504),
    ],
)
def test_rounds_once(source, from_type, to_type, rounding, result):
    converted = convert(source, from_type, to_type, rounding=rounding)
    assert repr(decode(converted, to_type)) == repr([float(result)])


@pytest.mark.parametrize("index", [0, 1023, 1024, 20_000])
def test_the_error_names_the_first_misfit_and_leaves_out_alone(index):
    source = array.array("f", [0.1] * index + [70_000, 1, -80_000])
    out = bytearray(b"\xaa" * 2 * len(source))
    message = rf"element {index} is 70000.0, which does not fit float16 \(-65504.0 to 65504.0\)"
    with pytest.raises(ConversionError, match=message) as caught:
        convert(source, float32, float16, out=out, overflow="error")
    assert (caught.value.index, caught.value.value) == (index, 70_000)
    assert set(out) == {0xAA}


def test_a_long_buffer_keeps_its_order_around_an_awkward_value():
    values = [float(n % 2000) for n in range(20_000)]
    values[1500] = -math.inf
    result = convert(array.array("d", values), float64, float16)
    assert bytes(result) == struct.pack(f"={len(values)}e", *values)


class TestComplex:
    @pytest.mark.parametrize("mode", MODES)
    @pytest.mark.parametrize("target", [complex32, complex64, complex128], ids=str)
    def test_from_every_type(self, target, mode):
        for source in TYPES.values():
            part, to_part = getattr(source, "component", source).name, target.component.name
            codes = hard_codes(part, to_part)[::7] * 2
            results = [expected(code, part, to_part, mode).default for code in codes]
            if part == source.name:
                results = [each for real in results for each in (real, 0)]
            converted = convert(to_bytes(codes, part), source, target, rounding=mode)
            assert to_codes(converted, to_part) == results, source

    def test_converts_each_part(self):
        result = convert(array.array("d", [1.5, -2, 1e30, 0.1]), complex128, complex32)
        assert bytes(result) == struct.pack("=4e", 1.5, -2, math.inf, 0.1)

    def test_a_real_gains_a_zero_imaginary_part(self):
        out = array.array("f", [9] * 4)
        convert(array.array("b", [-3, 4]), int8, complex64, out=out)
        assert bytes(out) == struct.pack("=4f", -3, 0, 4, 0)

    def test_is_true_if_either_part_is(self):
        parts = array.array("f", [0, -0.0, 1, 0, 0, math.nan, 2, 3, 0, 0])
        assert convert(parts, complex64, bool_).tolist() == [0, 1, 1, 1, 0]

    def test_to_another_real_type_is_refused(self):
        with pytest.raises(ConversionError, match="complex64 to float32 would drop the imaginary"):
            convert(b"", complex64, float32)

    def test_the_misfit_is_a_whole_element(self):
        with pytest.raises(ConversionError) as caught:
            convert(array.array("d", [1, 2, 3, 1e300]), complex128, complex64, overflow="error")
        assert (caught.value.index, caught.value.value) == (1, 3 + 1e300j)
