"""The nine named routines, against the types that MindSpore gives them."""

import array
import struct

import pytest

from tests.buffers.oracle import expected
from tests.buffers.samples import NAMED_PAIRS, hard_codes, item_size, to_bytes
from tests.reference import SOURCE_TABLES
from typeir import NUMBER_TYPES, ConversionError, TypeId, buffers, float32
from typeir.buffers import convert_same_type, float_to_half

each_routine = pytest.mark.parametrize("name", NAMED_PAIRS)


def test_the_public_names():
    general = {"backend", "convert", "decode", "encode", "pack", "unpack"}
    general |= {"ExchangeError", "TensorView", "from_dlpack"}
    assert set(buffers.__all__) == general | {"cast", "loss", "Loss"} | set(
        SOURCE_TABLES["mindspore_buffers"]
    )
    assert all(getattr(buffers, name).__module__ == "typeir.buffers" for name in buffers.__all__)


@each_routine
def test_writes_count_elements_at_the_start(name):
    source, target = NAMED_PAIRS[name]
    codes = hard_codes(source, target)
    result = to_bytes([expected(code, source, target).default for code in codes], target)
    dst = bytearray(len(result)) + b"the rest!"
    assert getattr(buffers, name)(dst, to_bytes(codes, source) + b"\xff" * 9, len(codes)) is None
    assert dst == result + b"the rest!"


@each_routine
def test_does_nothing_without_both_buffers(name):
    dst = bytearray(b"untouched")
    getattr(buffers, name)(dst, None, 1)
    getattr(buffers, name)(None, bytes(8), 1)
    assert dst == b"untouched"


@each_routine
def test_refuses_a_short_buffer(name):
    src_size, dst_size = (3 * item_size(type_name) for type_name in NAMED_PAIRS[name])
    dst = bytearray(b"\xaa" * dst_size)
    with pytest.raises(ConversionError, match=f"src is too short.* at least {src_size}"):
        getattr(buffers, name)(dst, bytes(src_size - 1), 3)
    with pytest.raises(ConversionError, match=f"dst is too short.* at least {dst_size}"):
        getattr(buffers, name)(memoryview(dst)[1:], bytes(src_size), 3)
    assert set(dst) == {0xAA}


def test_in_place():
    memory = bytearray(struct.pack("=2f", 1, 2))
    float_to_half(memory, memory, 2)
    assert memory[:4] == struct.pack("=2e", 1, 2)


@pytest.mark.parametrize("number", NUMBER_TYPES, ids=str)
def test_same_type_copies_every_bit(number):
    dst = bytearray(20)
    convert_same_type(dst, b"\xff" * 32, 16, number.type_id)
    assert dst == b"\xff" * 16 + bytes(4)


def test_same_type_with_overlap():
    memory = array.array("i", [1, 2, 3, 4])
    convert_same_type(memoryview(memory)[1:], memory, 12, TypeId.INT32)
    assert memory.tolist() == [1, 1, 2, 3]


def test_same_type_does_nothing_without_both_buffers():
    dst = bytearray(b"safe")
    convert_same_type(dst, None, 4, TypeId.INT32)
    convert_same_type(None, bytes(4), 4, TypeId.INT32)
    assert dst == b"safe"


@pytest.mark.parametrize(
    ("routine", "arguments", "message"),
    [
        (float_to_half, (bytes(4), -1), "count must be an integer, 0 or more, got -1"),
        (float_to_half, (bytes(4), 1.0), "count must be an integer"),
        (float_to_half, (bytes(4), True), "count must be an integer"),
        (float_to_half, (bytes(4), 10**5000), "src is too short"),
        (float_to_half, (array.array("i", [1]), 1), "src holds int32, not float32"),
        (convert_same_type, (bytes(4), 3, TypeId.INT16), "size_in_bytes ends in a partial element"),
        (convert_same_type, (bytes(4), -4, TypeId.INT16), "size_in_bytes must be an integer"),
        (convert_same_type, (bytes(2), 4, TypeId.INT16), "src is too short"),
        (convert_same_type, (bytes(8), 8, TypeId.INT16), "dst is too short"),
        (convert_same_type, (bytes(4), 4, TypeId.FLOAT), "type_id must be the id of a concrete"),
        (convert_same_type, (bytes(4), 4, float32), "such as TypeId.FLOAT32"),
    ],
)
def test_refusals(routine, arguments, message):
    dst = bytearray(b"safe")
    with pytest.raises(ConversionError, match=message):
        routine(dst, *arguments)
    assert dst == b"safe"
