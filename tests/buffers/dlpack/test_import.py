import gc
from concurrent.futures import ThreadPoolExecutor

import pytest

import typeir as ti
from tests.buffers.dlpack.producer import Producer, capsule_name
from typeir import ConversionError, Tensor, UnsupportedTypeError, Vector, uint8
from typeir.buffers import _abi, from_dlpack


@pytest.mark.parametrize("version", [None, (1, 0), (1, 99)])
def test_the_deleter_runs_once_when_the_last_user_goes(version):
    producer = Producer(b"abcdefgh", shape=(2, 3), offset=2, version=version)
    view = from_dlpack(producer)
    assert capsule_name(producer.capsule) == b"used_" + producer.name
    assert (view.type, view.strides) == (Tensor(uint8, (2, 3)), (3, 1))
    assert ti.type_of(view) is view.type
    view.data.release()
    tail = view.data[3:]
    del view
    gc.collect(0)
    tail[0] = ord("!")
    assert (bytes(tail), producer.memory.raw, producer.deleted) == (b"!gh", b"abcde!gh", [])
    del tail
    assert producer.deleted == [producer.address]


def test_the_memory_outlasts_the_finalizers_of_a_cycle():
    producer, seen = Producer(), []

    class Writer:
        def __del__(self):
            seen.append((bytes(self.view.data), len(producer.deleted)))

    writer = Writer()
    writer.view, writer.cycle = from_dlpack(producer), writer
    del writer
    gc.collect()
    assert (seen, len(producer.deleted)) == ([(bytes(8), 0)], 1)


def test_a_capsule_is_used_once():
    producer = Producer()
    assert from_dlpack(producer.capsule).data == bytes(8)
    with pytest.raises(BufferError, match="has not been used"):
        from_dlpack(producer.capsule)
    assert len(producer.deleted) == 1


def test_of_two_threads_only_one_takes_a_capsule(monkeypatch):
    producer, rename, rivals = Producer(), _abi.PyCapsule_SetName, []

    def let_a_rival_in_before_renaming(capsule, name):
        monkeypatch.undo()
        with ThreadPoolExecutor() as pool:
            rivals.append(pool.submit(from_dlpack, capsule))
        rename(capsule, name)

    monkeypatch.setattr(_abi, "PyCapsule_SetName", let_a_rival_in_before_renaming)
    assert from_dlpack(producer.capsule).data == bytes(8)
    with pytest.raises(BufferError, match="has not been used"):
        rivals.pop().result()
    assert len(producer.deleted) == 1


def test_a_producer_from_before_versions_and_without_a_deleter():
    class Old(Producer):
        def __dlpack__(self, stream=None):
            return self.capsule

    assert from_dlpack(Old(version=None, deleter=0)).data == bytes(8)


@pytest.mark.parametrize(
    ("fields", "error", "cause"),
    [
        ({"device": 2}, BufferError, r"on a device \(CUDA\); copy it to the CPU"),
        ({"device": 19}, BufferError, r"on a device \(TPU\)"),
        ({"device": 21}, BufferError, r"on a device \(Ascend\)"),
        ({"device": 77}, BufferError, "type 77"),
        ({"version": (2, 0), "rank": -1}, BufferError, "of DLPack 2.0"),
        ({"dtype": (99, 8, 1)}, UnsupportedTypeError, "the code 99"),
        ({"dtype": (17, 8, 1)}, UnsupportedTypeError, "has 4 bits"),
        ({"rank": 65}, BufferError, "0 to 64, got 65"),
        ({"rank": -1}, BufferError, "0 to 64, got -1"),
        ({"shape": None, "rank": 1}, BufferError, "shape is null"),
        ({"shape": (-1,)}, BufferError, "negative"),
        ({"data": None}, BufferError, "data is null"),
        ({"shape": (2**62, 8)}, BufferError, "past all memory"),
        ({"strides": (-(2**58),)}, BufferError, "past all memory"),
    ],
)
def test_a_refused_tensor_is_given_back_at_once(fields, error, cause):
    producer = Producer(**fields)
    with pytest.raises(error, match=cause) as caught:
        from_dlpack(producer)
    assert isinstance(caught.value, ConversionError)
    assert isinstance(caught.value, BufferError)
    assert len(producer.deleted) == 1
    del caught
    gc.collect(1)
    assert len(producer.deleted) == 1


def test_a_gpu_is_not_asked_for_its_memory():
    producer = Producer()
    producer.__dlpack_device__ = lambda: (8, 0)
    with pytest.raises(ConversionError, match="Metal"):
        from_dlpack(producer)
    assert capsule_name(producer.capsule) == producer.name


@pytest.mark.parametrize("value", [None, 3, b"bytes", Producer])
def test_what_is_no_exporter(value):
    with pytest.raises(ConversionError, match="expected an object with __dlpack__"):
        from_dlpack(value)


@pytest.mark.parametrize("device", [3, 11, 20], ids=["CUDA", "ROCm", "TPU"])
def test_pinned_and_read_only_memory(device):
    assert from_dlpack(Producer(device=device, flags=1)).data.readonly


@pytest.mark.parametrize(
    ("dtype", "flags", "element", "size", "padded"),
    [
        ((0, 4, 1), 0, ti.int4, 2, False),
        ((0, 4, 1), 4, ti.int4, 3, True),
        ((15, 6, 1), 0, ti.float6_e2m3fn, 3, False),
        ((17, 4, 2), 0, Vector(ti.float4_e2m1fn, 2), 3, False),
        ((1, 16, 1), 4, ti.uint16, 6, False),
    ],
)
def test_narrow_values_are_packed_unless_flagged(dtype, flags, element, size, padded):
    view = from_dlpack(Producer(dtype=dtype, shape=(3,), flags=flags))
    assert (view.type.element, len(view.data), view.padded) == (element, size, padded)


@pytest.mark.parametrize(
    ("shape", "strides", "data"),
    [
        ((), None, b"a"),
        ((1, 2, 1), (-9, 1, 0), b"ab"),
        ((2, 0), (7, 7), b""),
        ((2**62, 0), None, b""),
    ],
)
def test_a_stride_that_is_never_taken_does_not_matter(shape, strides, data):
    assert from_dlpack(Producer(data or None, shape=shape, strides=strides)).data == data


@pytest.mark.parametrize("strides", [(1, 2), (0, 1), (-2, 1), (3, 1)])
def test_a_strided_tensor_has_no_flat_data(strides):
    view = from_dlpack(Producer(shape=(2, 2), strides=strides, offset=2))
    assert view.strides == strides
    with pytest.raises(BufferError, match="not contiguous"):
        _ = view.data
