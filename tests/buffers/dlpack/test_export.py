import array
import ctypes
import sys
import threading

import pytest

import typeir as ti
from tests.buffers.dlpack import producer
from tests.buffers.dlpack.producer import CAN_EXPORT, LEGACY, VERSIONED, Producer, capsule_name
from typeir import ConversionError, InvalidTypeError, Tensor, float32, int4, uint8
from typeir.buffers import TensorView, from_dlpack

V1 = {"max_version": (1, 0)}


def unpacked(capsule):
    name = capsule_name(capsule)
    layout = VERSIONED if name == b"dltensor_versioned" else LEGACY
    return layout.unpack(ctypes.string_at(producer.capsule_pointer(capsule, name), layout.size))


def is_held(buffer):
    try:
        buffer.append(buffer.pop())
    except BufferError:
        return True
    return False


def test_a_view_shares_and_holds_its_buffer():
    buffer = array.array("f", range(6))
    view = TensorView(buffer, Tensor(float32, (2, 3), "NC"))
    assert repr(view) == "<TensorView of Tensor[Float32,(2,3),NC], strides (3, 1)>"
    view.data.cast("f")[5] = -1
    assert buffer[5] == -1
    assert from_dlpack(view) is view
    assert is_held(buffer)
    del view
    assert not is_held(buffer)


@pytest.mark.parametrize(
    ("buffer", "t", "cause"),
    [
        (bytearray(7), Tensor(float32, (2,)), "has 7 bytes, but .* needs exactly 8$"),
        (bytearray(4), Tensor(int4, (4,)), "exactly 2; pass padded=True"),
        (array.array("i", [1]), Tensor(float32, ()), "holds int32, not float32"),
        (memoryview(bytearray(4))[::2], Tensor(uint8, (2,)), "strided"),
        ([1.0], Tensor(float32, (1,)), "must be a buffer"),
    ],
)
def test_a_buffer_that_does_not_fit(buffer, t, cause):
    with pytest.raises(ConversionError, match=cause):
        TensorView(buffer, t)


@pytest.mark.parametrize(
    "t",
    [float32, "f32", Tensor(), Tensor(float32), Tensor(float32, ("N",)), Tensor(ti.Float(), ())],
)
def test_a_type_that_leaves_something_open(t):
    with pytest.raises(InvalidTypeError, match="tensor_type must"):
        TensorView(bytearray(4), t)


def test_only_the_c_module_exports():
    view = TensorView(bytearray(1), Tensor(uint8, ()))
    assert view.__dlpack_device__() == (1, 0)
    if capsule := producer.export_or_refusal(TensorView.__dlpack__, view):
        assert capsule_name(capsule) == b"dltensor"


class TestCapsules:
    __test__ = CAN_EXPORT

    @pytest.mark.parametrize("max_version", [None, (0, 8), (1, 0), (7, 0)])
    def test_the_fields(self, max_version):
        buffer = array.array("f", range(6))
        view = TensorView(buffer, Tensor(float32, (2, 3)))
        capsule = view.__dlpack__(max_version=max_version, dl_device=(1, 0), copy=False)
        fields = unpacked(capsule)
        if max_version and max_version[0]:
            major, _, _, _, flags, *fields = fields
            assert (major, flags) == (1, 0)
        data, *description, shape, strides, offset = fields[:10]
        assert (data, description, offset) == (buffer.buffer_info()[0], [1, 0, 2, 2, 32, 1], 0)
        assert [list((ctypes.c_int64 * 2).from_address(p)) for p in (shape, strides)] == [
            [2, 3],
            [3, 1],
        ]

    def test_the_flags(self):
        read_only = TensorView(b"ab", Tensor(int4, (4,)))
        padded = TensorView(bytearray(4), Tensor(int4, (4,)), padded=True)
        for view, options, flags in [
            (read_only, {}, 1),
            (read_only, {"copy": True}, 2),
            (padded, {}, 4),
        ]:
            capsule = view.__dlpack__(**V1, **options)
            assert unpacked(capsule)[4] == flags
        for view, cause in [(read_only, "read-only"), (padded, "padded")]:
            with pytest.raises(BufferError, match=cause):
                view.__dlpack__()
        assert from_dlpack(read_only.__dlpack__(copy=True)).data == b"ab"

    def test_what_came_through_a_legacy_capsule_is_not_exported_as_writable(self):
        legacy, versioned = from_dlpack(Producer(version=None)), from_dlpack(Producer())
        for view, copy, flags in [(legacy, None, 1), (legacy, True, 2), (versioned, None, 0)]:
            capsule = view.__dlpack__(**V1, copy=copy)
            assert unpacked(capsule)[4] == flags
        assert capsule_name(legacy.__dlpack__()) == b"dltensor"

    def test_an_empty_tensor_has_no_address(self):
        capsule = TensorView(bytearray(), Tensor(float32, (0, 2**62, 2**62))).__dlpack__()
        assert unpacked(capsule)[0] == 0

    @pytest.mark.parametrize("options", [{"stream": 1}, {"dl_device": (2, 0)}])
    def test_what_the_cpu_cannot_do(self, options):
        with pytest.raises(BufferError, match="CPU"):
            TensorView(bytearray(1), Tensor(uint8, ())).__dlpack__(**options)

    @pytest.mark.parametrize("options", [{}, V1])
    @pytest.mark.parametrize("use", [lambda capsule: capsule, from_dlpack], ids=["unused", "used"])
    def test_the_buffer_is_released_once(self, options, use):
        buffer = bytearray(2)
        references = sys.getrefcount(buffer)
        user = use(TensorView(buffer, Tensor(uint8, (2,))).__dlpack__(**options))
        assert is_held(buffer)
        del user
        assert not is_held(buffer)
        assert sys.getrefcount(buffer) == references

    def test_a_deleter_called_from_a_thread_without_the_gil(self):
        source = Producer(b"abc", shape=(3,), strides=(-1,), offset=2)
        capsule = from_dlpack(source).__dlpack__(**V1)
        _, _, _, deleter, _, data, *_ = unpacked(capsule)
        assert ctypes.string_at(data, 1) == b"c"
        address = producer.capsule_pointer(capsule, b"dltensor_versioned")
        producer.rename_capsule(capsule, b"used_dltensor_versioned")
        del capsule
        assert source.deleted == []
        thread = threading.Thread(target=producer.Deleter(deleter), args=[address])
        thread.start()
        thread.join()
        assert len(source.deleted) == 1
