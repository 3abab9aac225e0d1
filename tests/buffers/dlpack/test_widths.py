"""Views of integers of any width, and of floats for which DLPack has no code."""

import pytest

from tests.buffers.dlpack.producer import CAN_EXPORT, Producer
from typeir import Float, Int, Tensor, UnsupportedTypeError, Vector
from typeir.buffers import ExchangeError, TensorView, decode, encode, from_dlpack, pack

VALUES = [-1, 0, 0, -1, -1, 0]
TF32 = Float.of(8, 10)


@pytest.mark.parametrize("t", [Int(1), Int(3), Int(12), Int(24), Int(63), TF32], ids=str)
def test_a_view_is_packed_or_padded(t):
    codes, tensor = encode(VALUES, t), Tensor(t, (2, 3))
    packed, padded = TensorView(pack(codes, t), tensor), TensorView(codes, tensor, padded=True)
    assert (packed.padded, padded.padded) == (False, True)
    assert decode(packed, t) == decode(padded, t) == VALUES


def test_a_strided_tensor_of_three_bytes_a_value():
    producer = Producer(bytes.fromhex("010000 020000 feffff"), (0, 24, 1), (2,), (2,))
    assert decode(producer, Int(24)) == [1, -2]


def test_a_wide_tensor_that_claims_padding_is_refused():
    with pytest.raises(ExchangeError, match="pads only values of under 8 bits"):
        from_dlpack(Producer(bytes(8), (0, 24, 1), (2,), flags=4))


class TestExports:
    __test__ = CAN_EXPORT

    @pytest.mark.parametrize("tensor", [Tensor(Int(12), (6,)), Tensor(Vector(Int(12), 2), (3,))])
    def test_packed_integers_come_back(self, tensor):
        stream = pack(encode(VALUES, Int(12)), Int(12))
        view = from_dlpack(TensorView(stream, tensor).__dlpack__(max_version=(1, 0)))
        assert (view.type, decode(view, Int(12))) == (tensor, VALUES)

    def test_what_dlpack_cannot_describe(self):
        with pytest.raises(ExchangeError, match="pack the buffer"):
            TensorView(bytearray(4), Tensor(Int(24), ()), padded=True).__dlpack__()
        with pytest.raises(UnsupportedTypeError, match="convert it") as refusal:
            TensorView(bytearray(3), Tensor(TF32, ())).__dlpack__()
        assert isinstance(refusal.value, BufferError)
