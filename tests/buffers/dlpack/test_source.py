import array
import random
import struct

import pytest

import typeir as ti
from tests.buffers.dlpack.producer import Producer
from typeir import ConversionError, Tensor, float32, int8, int16, uint8
from typeir.buffers import TensorView, convert, convert_same_type, decode, short_to_int

SHORTS = {"data": struct.pack("6h", *range(6)), "dtype": (0, 16, 1)}


@pytest.mark.parametrize(
    ("layout", "values"),
    [
        ({"shape": (2, 3)}, [0, 1, 2, 3, 4, 5]),
        ({"shape": (3, 2), "strides": (1, 3)}, [0, 3, 1, 4, 2, 5]),
        ({"shape": (2, 2), "strides": (-3, -2), "offset": 10}, [5, 3, 2, 0]),
        ({"shape": (2, 2), "strides": (0, 4)}, [0, 4, 0, 4]),
        ({"shape": (2,), "strides": (-2,), "offset": 8, "dtype": (0, 16, 2)}, [4, 5, 0, 1]),
        ({"shape": (), "offset": 4}, [2]),
        ({"shape": (3, 0), "data": None}, []),
    ],
)
def test_an_exporter_is_read_in_c_order_and_given_back(layout, values):
    producer = Producer(**SHORTS | layout)
    assert convert(producer, int16, float32).tolist() == values
    assert len(producer.deleted) == 1


def test_a_named_routine_takes_one_too():
    dst = array.array("i", [9] * 3)
    short_to_int(dst, Producer(**SHORTS, shape=(6,)), 2)
    assert dst.tolist() == [0, 1, 9]


def test_a_view_serves_more_than_once():
    view = TensorView(b"\1\xff", Tensor(int8, (2,)))
    assert decode(view, int8) == decode(view, int8) == [1, -1]


@pytest.mark.parametrize("t", [ti.uint2, ti.int4, ti.float6_e3m2fn], ids=str)
@pytest.mark.parametrize("count", [0, 1, 5, 8, 67])
def test_packed_values_are_unpacked(t, count):
    codes = bytes(random.Random(count).choices(range(1 << t.bits), k=count))
    stream = sum(code << index * t.bits for index, code in enumerate(codes))
    packed = stream.to_bytes(-(-count * t.bits // 8), "little")
    for buffer, padded in [(packed, False), (codes, True)]:
        out = bytearray(count)
        view = TensorView(buffer, Tensor(t, (count,)), padded=padded)
        convert_same_type(out, view, count, t.type_id)
        assert out == codes


def test_bit_patterns_and_plain_bytes_are_taken():
    half = struct.pack("e", -2)
    for dtype, shape in [((1, 16, 1), (1,)), ((1, 8, 1), (2,))]:
        assert decode(Producer(half, dtype, shape), ti.float16) == [-2]


@pytest.mark.parametrize(
    ("fields", "t", "cause"),
    [
        ({"dtype": (4, 16, 1), "shape": (4,)}, ti.float16, "source holds bfloat16, not float16"),
        ({"dtype": (10, 8, 1)}, uint8, "holds float8_e4m3fn, not uint8"),
        ({"shape": (7,)}, int16, "partial element"),
        ({"dtype": (0, 4, 1), "strides": (2,)}, ti.int4, "both packed and strided"),
        ({"shape": (2**62, 2**62), "strides": (0, 0)}, uint8, "more bytes than one copy"),
        ({"device": 2}, uint8, "CUDA"),
    ],
)
def test_a_refusal_leaks_nothing_and_leaves_out_alone(fields, t, cause):
    producer, out = Producer(**fields), bytearray(b"safe")
    with pytest.raises(ConversionError, match=cause):
        convert(producer, t, int8, out=out)
    assert (out, len(producer.deleted)) == (b"safe", 1)
