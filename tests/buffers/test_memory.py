"""What `convert` takes as a source and as `out`, and what it refuses."""

import array
import ctypes
import mmap
import struct
import sys

import pytest

from tests.buffers.samples import TYPES
from typeir import (
    ConversionError,
    Int,
    Tensor,
    bfloat16,
    bool_,
    complex64,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    weak_float,
)
from typeir.buffers import convert

FOREIGN = "__ctype_be__" if sys.byteorder == "little" else "__ctype_le__"


def floats(*values):
    return array.array("f", values)


@pytest.mark.parametrize(
    ("typecode", "names"),
    [
        ("B", ["bool", "uint8", "int4", "float8_e5m2", "float4_e2m1fn"]),
        ("H", ["uint16", "float16", "bfloat16", "complex32"]),
        ("f", ["float32", "complex64"]),
        ("d", ["float64", "complex128"]),
        *zip(
            "bhiqIQ",
            [["int8"], ["int16"], ["int32"], ["int64"], ["uint32"], ["uint64"]],
            strict=True,
        ),
    ],
)
def test_the_typecode_of_the_result(typecode, names):
    assert {convert(b"\1", bool_, TYPES[name]).typecode for name in names} == {typecode}


@pytest.mark.parametrize(
    "source",
    [
        struct.pack("=4i", 1, 2, 3, 4),
        array.array("i", [1, 2, 3, 4]),
        memoryview(b"\0" + struct.pack("=4i", 1, 2, 3, 4))[1:],
        memoryview(array.array("i", [1, 0, 2, 0, 3, 0, 4]))[::2],
        memoryview(array.array("i", [4, 3, 2, 1]))[::-1],
        memoryview(struct.pack("=4i", 1, 2, 3, 4)).cast("i", (2, 2)),
        (ctypes.c_int32 * 2 * 2)((1, 2), (3, 4)),
        ctypes.create_string_buffer(struct.pack("=4i", 1, 2, 3, 4), 16),
    ],
    ids=["bytes", "array", "unaligned", "strided", "reversed", "matrix", "ctypes", "chars"],
)
@pytest.mark.parametrize("to_type", [int16, int64, float32])
def test_sources(source, to_type):
    assert convert(source, int32, to_type).tolist() == [1, 2, 3, 4]


def test_a_source_of_rank_zero():
    assert convert(ctypes.c_double(2.5), float64, float32).tolist() == [2.5]


def test_a_c_long_is_known_by_its_size():
    source = array.array("l", [-7])
    assert convert(source, Int(8 * source.itemsize), int8).tolist() == [-7]


def test_a_type_with_no_typecode_comes_as_unsigned_integers():
    assert convert(array.array("H", [0x3FC0]), bfloat16, float32).tolist() == [1.5]


@pytest.mark.parametrize("empty", [b"", floats(), (ctypes.c_float * 0 * 3)()])
@pytest.mark.parametrize("to_type", [float16, int8, complex64])
def test_empty(empty, to_type):
    assert len(convert(empty, float32, to_type, overflow="error")) == 0
    assert convert(empty, float32, to_type, out=bytearray()) == b""


@pytest.mark.parametrize(
    "out",
    [bytearray(16), floats(0, 0, 0, 0), memoryview(bytearray(17))[1:], (ctypes.c_float * 2 * 2)()],
    ids=["bytearray", "array", "unaligned", "matrix"],
)
def test_fills_and_returns_out(out):
    assert convert(array.array("d", [1, 2, 3, 4]), float64, float32, out=out) is out
    assert bytes(out) == struct.pack("=4f", 1, 2, 3, 4)


@pytest.mark.parametrize("shift", [-5000, -4, 0, 1, 4, 5000])
@pytest.mark.parametrize(
    ("from_type", "from_code", "to_type", "to_code"),
    [
        (int16, "h", int32, "i"),
        (int32, "i", int16, "h"),
        (float32, "f", float64, "d"),
        (int16, "h", float64, "d"),
        (float64, "d", int16, "h"),
    ],
)
def test_overlap_acts_as_if_the_source_were_copied(from_type, from_code, to_type, to_code, shift):
    data, result = (bytes(array.array(code, range(3000))) for code in (from_code, to_code))
    memory = memoryview(bytearray(40_000))
    source, out = memory[5000:][: len(data)], memory[5000 + shift :][: len(result)]
    source[:] = data
    assert convert(source, from_type, to_type, out=out) == result


def test_overlap_through_another_exporter():
    memory = array.array("i", range(3000)) * 2
    source = (ctypes.c_int32 * 3000).from_buffer(memory)
    convert(source, int32, int64, out=memoryview(memory).cast("B"))
    assert bytes(memory) == bytes(array.array("q", range(3000)))


def test_overlap_into_complex():
    memory = floats(1, 2, 9, 9)
    convert(memoryview(memory)[:2], float32, complex64, out=memory)
    assert memory.tolist() == [1, 0, 2, 0]


def released():
    with memoryview(b"") as view:
        return view


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": [1.0, 2.0]}, r"source must be a buffer, such as .*, got \[1.0, 2.0\]"),
        ({"source": released()}, "source does not offer its memory"),
        ({"source": bytes(7)}, "partial element: float32 needs a multiple of 4 bytes, not 7"),
        (
            {"source": array.array("i", [1, 2])},
            "holds int32, not float32; .* float32 or plain bytes",
        ),
        ({"source": array.array("I", [1, 2])}, "holds uint32, not float32"),
        ({"source": array.array("b", bytes(8))}, "holds int8, not float32"),
        ({"source": (ctypes.c_void_p * 2)()}, "holds items of format '.P'"),
        ({"source": (getattr(ctypes.c_float, FOREIGN) * 2)()}, "source is not .*-endian"),
        (
            {"from_type": bfloat16},
            "holds float32, not bfloat16; .* bfloat16, uint16 or plain bytes",
        ),
        ({"from_type": "float32"}, "from_type must be a"),
        ({"from_type": []}, "from_type must be a"),
        ({"from_type": weak_float}, "from_type must be a concrete number type"),
        ({"to_type": Int()}, "to_type must be a concrete number type"),
        ({"to_type": Tensor(float16)}, "to_type must be a concrete number type"),
        ({"rounding": "up"}, "rounding must be nearest_even, .* or stochastic, got 'up'"),
        ({"rounding": []}, "rounding must be"),
        ({"overflow": None}, "overflow must be default, saturate or error, got None"),
        ({"out": [0, 0]}, "out must be a buffer"),
        ({"out": bytes(4)}, "out is read-only"),
        ({"out": bytearray(2)}, r"out has 2 bytes, but .* exactly 4 \(2 of float16\)"),
        ({"out": bytearray(6)}, "out has 6 bytes"),
        ({"out": memoryview(bytearray(8))[::2]}, "out is strided"),
        ({"out": array.array("h", [0, 0])}, "out holds int16, not float16; .* float16, uint16 or"),
        ({"out": (getattr(ctypes.c_uint16, FOREIGN) * 2)()}, "out is not .*-endian"),
    ],
)
def test_refusals_name_the_cause_and_leave_out_alone(change, message):
    out = bytearray(b"safe")
    arguments = {"source": floats(1, 2), "from_type": float32, "to_type": float16, "out": out}
    with pytest.raises(ConversionError, match=message):
        convert(**arguments | change)
    assert out == b"safe"


@pytest.mark.parametrize("data", [bytes(7), bytes(12), struct.pack("=2f", 1, 1e9)])
def test_an_error_does_not_keep_the_buffers_exported(data):
    with mmap.mmap(-1, len(data)) as source, mmap.mmap(-1, 4) as out:
        source.write(data)
        with pytest.raises(ConversionError) as caught:
            convert(source, float32, float16, out=out, overflow="error")
    assert caught.tb is not None
    assert source.closed
