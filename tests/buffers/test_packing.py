"""`pack` and `unpack`, against a bit stream built as one integer."""

import array

import pytest

from tests.buffers.formats import integer
from tests.buffers.oracle import BITS
from tests.buffers.samples import TYPES, item_size, random_bytes, to_codes
from typeir import ConversionError, Float, Int, float6_e2m3fn, float32, int4
from typeir.buffers import _reference, decode, pack, unpack

SUB_BYTE = [name for name, bits in BITS.items() if bits < 8]


def stream_of(codes, bits):
    digits = "".join(f"{code:0{bits}b}" for code in reversed(codes))
    return int(f"0{digits}", 2).to_bytes(-(-len(digits) // 8), "little")


def test_the_layout_of_onnx_and_dlpack():
    assert pack(bytes([1, 2, 3, 4, 5]), float6_e2m3fn) == bytes.fromhex("81 30 10 05")
    assert decode(unpack(b"\xf1\x08", int4, 3), int4) == [1, -1, -8]


@pytest.mark.parametrize("name", SUB_BYTE)
def test_every_length_and_high_bits_are_ignored(name):
    bits = BITS[name]
    for count in [*range(70), 40_001]:
        given = random_bytes(count)
        codes = [byte % 2**bits for byte in given]
        assert pack(given, TYPES[name]) == stream_of(codes, bits)
        assert unpack(stream_of(codes, bits), TYPES[name], count) == array.array("B", codes)


@pytest.mark.parametrize("bits", range(1, 65))
def test_every_width_on_both_backends(bits):
    t, facts = integer(bits, signed=False)
    width = 8 * item_size(facts)
    for count in [*range(18), 67]:
        given = random_bytes(count * item_size(facts))
        codes = [code % 2**bits for code in to_codes(given, facts)]
        stream = stream_of(codes, bits)
        assert pack(given, t) == stream
        assert unpack(stream + b"\xff", t, count).tolist() == codes
    if bits < width:
        packed, unpacked = bytearray(len(stream)), bytearray(len(given))
        _reference.repack(memoryview(given), width, memoryview(packed), bits)
        _reference.repack(memoryview(stream), bits, memoryview(unpacked), width)
        assert (packed, to_codes(unpacked, facts)) == (stream, codes)


def test_a_long_stream_of_a_wide_float():
    t, codes = Float.of(8, 10), [code * 13 % 2**19 for code in range(40_001)]
    assert pack(array.array("I", codes), t) == stream_of(codes, 19)
    assert unpack(stream_of(codes, 19), t, len(codes)).tolist() == codes


def test_unpack_reads_only_the_start():
    assert unpack(b"\x21\xf3\xff", int4, 3).tolist() == [1, 2, 3]


def test_a_strided_buffer():
    assert pack(memoryview(bytes([1, 9, 2, 9]))[::2], int4) == b"\x21"


def test_whole_bytes_are_already_packed():
    floats = array.array("f", [1.5, -2, 3])
    assert pack(floats, float32) == bytes(floats)
    assert unpack(bytes(floats), float32, 2) == floats[:2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: unpack(b"\0", int4, 3), "too short: it has 1 bytes, and needs at least 2"),
        (lambda: unpack(b"", int4, 10**30), "too short"),
        (lambda: unpack(b"", int4, -1), "count must be an integer, 0 or more, got -1"),
        (lambda: unpack(b"\0", int4, 1.0), "count must be an integer"),
        (lambda: unpack(array.array("H", [1]), int4, 1), "holds uint16"),
        (lambda: pack([1], int4), "must be a buffer"),
        (lambda: pack(b"", Int()), "must be a concrete number type"),
        (lambda: pack(b"abc", float32), "partial element"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ConversionError, match=message):
        call()
