"""The Python backend, whichever is in use, and its ways for long buffers."""

import itertools

import pytest

from tests.buffers.oracle import BITS, FLOATS, MODES, expected
from tests.buffers.samples import TYPES, hard_codes, item_size, to_bytes, to_codes
from typeir._formats.rounding import Rounding
from typeir.buffers._reference import Kernel, repack
from typeir.buffers._storage import encoding_of

TABLE_LENGTH = 2**16
BYTE_FLOATS = [name for name in FLOATS if BITS[name] <= 8]
# A table takes long to build, so the targets share out the sources, the modes and the policies.
CASES = [
    *zip(itertools.cycle(["float32", "float64", "int64"]), BYTE_FLOATS, itertools.cycle(MODES)),
    ("float16", "bfloat16", "toward_negative"),
    ("bfloat16", "float64", "nearest_even"),
    ("int16", "float8_e5m2", "nearest_away"),
]


@pytest.mark.large
@pytest.mark.parametrize(("source", "target", "mode"), CASES)
def test_a_buffer_long_enough_for_a_table(source, target, mode):
    saturate = len(target) % 2 == 0
    encodings = encoding_of(TYPES[source]), encoding_of(TYPES[target])
    kernel = Kernel(*encodings, Rounding[mode.upper()], saturate, (1, 1))
    codes = hard_codes(source, target)
    results = [expected(code, source, target, mode)[saturate] for code in codes]
    repeats = TABLE_LENGTH // len(codes) + 1
    out = bytearray(len(codes) * repeats * item_size(target))
    data = memoryview(to_bytes(codes, source) * repeats)
    assert kernel.try_convert(data, memoryview(out), len(codes) * repeats)
    is_right = out == to_bytes(results, target) * repeats
    assert is_right


def through_the_reference(codes, source, target, mode, saturate=False, parts=(1, 1)):
    encodings = encoding_of(TYPES[source]), encoding_of(TYPES[target])
    kernel = Kernel(*encodings, Rounding[mode.upper()], saturate, parts)
    count = len(codes) // parts[0]
    data, out = memoryview(to_bytes(codes, source)), bytearray(count * parts[1] * item_size(target))
    assert kernel.try_convert(data, memoryview(out), count)
    return to_codes(out, target), kernel.find_out_of_range(data)


@pytest.mark.parametrize("target", ["bool", "int4", "int32", "uint64", "bfloat16", "float64"])
@pytest.mark.parametrize("source", ["int8", "int32", "uint64", "float32", "float64"])
def test_each_way_in_bulk(source, target):
    for mode, saturate in [("nearest_even", False), ("toward_negative", True)]:
        codes = hard_codes(source, target)
        results = [expected(code, source, target, mode) for code in codes]
        misfit = next((index for index, result in enumerate(results) if result.out_of_range), None)
        ours = through_the_reference(codes, source, target, mode, saturate)
        assert ours == ([result[saturate] for result in results], misfit)


def test_parts_and_overlap():
    assert through_the_reference([1, 2], "int8", "int16", MODES[0], parts=(1, 2))[0] == [1, 0, 2, 0]
    assert through_the_reference([0, 2, 0, 0], "int8", "bool", MODES[0], parts=(2, 1))[0] == [1, 0]
    memory, byte = memoryview(bytearray(3)), encoding_of(TYPES["int8"])
    kernel = Kernel(byte, byte, Rounding.TOWARD_ZERO, False, (1, 1))
    assert not kernel.try_convert(memory[:2], memory[1:], 2)


def test_repack():
    stream, codes = bytearray(4), bytearray(5)
    repack(memoryview(bytes([1, 2, 3, 4, 5])), 8, memoryview(stream), 6)
    repack(memoryview(stream), 6, memoryview(codes), 8)
    assert (stream.hex(" "), list(codes)) == ("81 30 10 05", [1, 2, 3, 4, 5])
