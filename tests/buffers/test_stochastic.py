"""Stochastic rounding, on each backend and instruction set, against the oracle."""

import array
import itertools
import math

import pytest
from hypothesis import given, settings

from tests.buffers.formats import built_in, codes_to_convert, pairs
from tests.buffers.oracle import BITS, Stochastic, expected, value_of, words_at_the_edge
from tests.buffers.samples import TYPES, item_size, random_bytes, to_bytes, to_codes
from tests.buffers.test_any_format import KERNELS
from typeir import ConversionError, bfloat16, complex32, complex64, float16, float32, int8
from typeir._formats.rounding import Rounding
from typeir.buffers import convert, decode, encode
from typeir.buffers._storage import encoding_of

# SplitMix64's first outputs from this seed.
SEED = 1234567
OUTPUTS = [6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431]


def splitmix_words(state, count):
    words = array.array("I")
    for _ in range(count):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ (z >> 27)) * 0x94D049BB133111EB % 2**64
        words.append((z ^ (z >> 31)) // 2**32)
    return words


def stochastic(source, from_type, to_type, random, **options):
    return convert(source, from_type, to_type, rounding="stochastic", random=random, **options)


def check_kernels(source, target, step=1):
    cases = [
        (code, word)
        for code in codes_to_convert(source.facts, target.facts)[::step]
        for word in words_at_the_edge(value_of(code, source.facts), target.facts)
    ]
    results = [expected(c, source.facts, target.facts, Stochastic(word)) for c, word in cases]
    misfits = [index for index, result in enumerate(results) if result.out_of_range]
    codes, words = zip(*cases, strict=True)
    data, words = memoryview(to_bytes(codes, source.facts)), memoryview(to_bytes(words, "uint32"))
    encodings = encoding_of(source.type), encoding_of(target.type)
    for name, saturate in itertools.product(KERNELS, (False, True)):
        kernel = KERNELS[name](*encodings, Rounding.STOCHASTIC, saturate, (1, 1))
        out = memoryview(bytearray(len(cases) * item_size(target.facts)))
        assert kernel.try_convert(data, out, len(cases), words)
        found = zip(cases, to_codes(out, target.facts), results, strict=True)
        wrong = [(case, ours, right) for case, ours, right in found if ours != right[saturate]]
        assert not wrong[:3], (source, target, name, saturate)
        if saturate:
            assert kernel.find_out_of_range(data, words) == min(misfits, default=None)
            assert kernel.count_out_of_range(data, words) == len(misfits)


@pytest.mark.parametrize("source", BITS)
def test_every_pair_against_the_oracle(source):
    for target in BITS:
        check_kernels(built_in(source), built_in(target), step=23)


@pytest.mark.parametrize("target", ["bfloat16", "float16", "float8_e4m3fn", "int8"])
def test_every_hard_float32_against_the_oracle(target):
    check_kernels(built_in("float32"), built_in(target))


@settings(max_examples=15)
@given(pairs)
def test_any_formats_against_the_oracle(pair):
    check_kernels(*pair)


def test_the_generator_of_these_tests():
    assert splitmix_words(SEED, 4).tolist() == [output >> 32 for output in OUTPUTS]


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("target", ["bfloat16", "float8_e5m2", "float8_e8m0fnu"])
@pytest.mark.parametrize("parts", [(1, 1), (1, 2), (2, 2)])
def test_the_bits_of_a_value_depend_on_its_index_alone(name, target, parts):
    most, seed, size = 4200, 2**64 - 3, item_size(target) * parts[1]
    data = memoryview(array.array("f", [1 + i / 9001 for i in range(most * parts[0])])).cast("B")
    words = splitmix_words(seed, most)
    # Both parts of a complex element take its word.
    shared = array.array("I", [word for word in words for _ in range(parts[0])])
    codes = to_codes(stochastic(data, float32, TYPES[target], shared), target)
    whole = to_bytes([c for code in codes for c in (code, 0)] if parts == (1, 2) else codes, target)
    encodings = encoding_of(float32), encoding_of(TYPES[target])
    kernel = KERNELS[name](*encodings, Rounding.STOCHASTIC, False, parts)
    for count, offset in [(1, 0), (63, 2), (64, 1), (65, 6), (200, 62), (577, 8), (most, 4)]:
        for random in (seed, memoryview(words[:count].tobytes())):
            out = memoryview(bytearray(offset + count * size))[offset:]
            assert kernel.try_convert(data[: 4 * count * parts[0]], out, count, random)
            is_right = out == whole[: count * size]
            assert is_right, (count, offset)


def test_the_mean_is_the_value():
    count, value = 20_000, -1.3
    results = stochastic(array.array("f", [value] * count), float32, int8, 0)
    assert set(results) == {-1, -2}
    assert sum(results) / count == pytest.approx(value, abs=4 * math.sqrt(0.3 * 0.7 / count))


def test_encode_takes_the_same_bits():
    values = [1 + index / 77 for index in range(70)]
    codes = stochastic(array.array("d", values), TYPES["float64"], bfloat16, SEED)
    for same in (values, [value.hex() for value in values]):
        for random in (SEED, splitmix_words(SEED, 70)):
            assert encode(same, bfloat16, rounding="stochastic", random=random) == codes


def test_whether_a_value_overflows_depends_on_its_bits():
    source, words = array.array("f", [65520] * 200), array.array("I", [2**31 - 1] * 200)
    result = stochastic(source, float32, float16, words, overflow="error")
    assert set(decode(result, float16)) == {65504}
    words[75] += 1
    with pytest.raises(ConversionError, match=r"element 75 is 65520\.0"):
        stochastic(source, float32, float16, words, overflow="error")
    with pytest.raises(ConversionError, match=r"element 75 is \(65520\+65520j\)"):
        stochastic(source, complex64, complex32, words[:100], overflow="error")


def test_out_may_overlap_the_random_bits():
    source, memory = array.array("f", [1.003] * 301), bytearray(random_bytes(4 * 301))
    apart = stochastic(source, float32, bfloat16, bytes(memory))
    assert stochastic(source, float32, bfloat16, memory, out=memoryview(memory)[602:]) == bytes(
        apart
    )


@pytest.mark.parametrize(
    ("rounding", "random", "message"),
    [
        *(
            ("stochastic", bad, "needs random: a seed from 0")
            for bad in (None, -1, 2**64, True, 0.5)
        ),
        ("stochastic", bytes(7), "random has 7 bytes, but needs exactly 8"),
        ("stochastic", bytes(12), "random has 12 bytes, but needs exactly 8"),
        ("stochastic", array.array("f", [0, 1]), "random holds float32, not uint32"),
        ("stochastic", [1, 2], "random must be a buffer"),
        (None, 0, "random is for stochastic rounding, not nearest_even"),
    ],
)
def test_refusals(rounding, random, message):
    out = bytearray(b"same")
    with pytest.raises(ConversionError, match=message):
        convert(bytes(8), float32, bfloat16, out=out, rounding=rounding, random=random)
    assert out == b"same"


@pytest.mark.parametrize("name", sorted(KERNELS.keys() - {"python"}))
def test_the_c_module_checks_the_length_of_the_bits(name):
    kernel = KERNELS[name](
        encoding_of(float32), encoding_of(int8), Rounding.STOCHASTIC, False, (1, 1)
    )
    for short in (b"", bytes(399), None):
        assert not kernel.try_convert(bytes(400), bytearray(100), 100, short)
        with pytest.raises((TypeError, ValueError), match=r"fewer random words|bytes-like"):
            kernel.count_out_of_range(bytes(400), short)


def test_gfloat_rounds_alike():
    np, gfloat = pytest.importorskip("numpy"), pytest.importorskip("gfloat")
    from gfloat.formats import format_info_ocp_e5m2 as e5m2

    generator = np.random.default_rng(0)
    values = np.ldexp(generator.normal(size=2000), generator.integers(-20, 18, 2000)).astype("f4")
    words = generator.integers(2**32, size=2000, dtype="uint32")
    mode = gfloat.RoundMode.StochasticFastest
    theirs = gfloat.round_ndarray(e5m2, values.astype("f8"), mode, False, words.astype("i8"), 32)
    t = TYPES["float8_e5m2"]
    assert decode(stochastic(values, float32, t, words), t) == theirs.tolist()
