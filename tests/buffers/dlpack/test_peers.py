"""Tensors of live NumPy, PyTorch and JAX, into typeir and back."""

import ctypes
import subprocess
import sys
import weakref

import pytest

import typeir as ti
from tests.buffers.dlpack.producer import CAN_EXPORT, export_or_refusal
from typeir import Tensor, Vector, dialects
from typeir.buffers import TensorView, convert, decode, from_dlpack
from typeir.dialects import to_numpy, to_torch

np = pytest.importorskip("numpy")
torch = pytest.importorskip("torch")
jax = pytest.importorskip("jax")

pytestmark = pytest.mark.filterwarnings("ignore:ComplexHalf")

NUMPY_TYPES = [t for t in ti.NUMBER_TYPES if to_numpy(t).isbuiltin == 1]
# PyTorch exports its integers of under 8 bits as bytes.
TORCH_TYPES = [t for t in dialects.torch.types if isinstance(t, Vector) or t.bits >= 8]
JAX_TYPES = [t for t in ti.NUMBER_TYPES if t.bits >= 8 and t is not ti.complex32]


def address(view):
    return np.frombuffer(view.data, np.uint8).ctypes.data


@pytest.mark.parametrize("t", NUMPY_TYPES, ids=str)
def test_numpy(t):
    whole = np.arange(6).reshape(2, 3).astype(to_numpy(t))
    assert address(from_dlpack(whole)) == whole.ctypes.data
    broadcast = np.broadcast_to(whole, (4, 2, 3))
    for x in (whole, whole[:0], whole[1, 1, ...], whole.T, whole[::-1, ::-2], broadcast):
        view = from_dlpack(x)
        assert view.type is Tensor(t, x.shape)
        if x.size:
            assert view.strides == tuple(step // x.itemsize for step in x.strides)
        if x.flags.c_contiguous:
            assert view.data == x.tobytes()
        if (back := export_or_refusal(np.from_dlpack, view)) is not None:
            np.testing.assert_array_equal(back, x, strict=True)
            assert not x.size or back.__array_interface__ == x.__array_interface__
            copy = np.from_dlpack(view, copy=True)
            np.testing.assert_array_equal(copy, x, strict=True)
            assert not np.shares_memory(copy, x)


@pytest.mark.parametrize("t", TORCH_TYPES, ids=str)
def test_torch(t):
    dtype = to_torch(t)
    whole = torch.ones(2, 3 * dtype.itemsize, dtype=torch.uint8).view(dtype)
    assert address(from_dlpack(whole)) == whole.data_ptr()
    empty = torch.empty(0, 3, dtype=dtype)
    for x in (whole, empty, whole[1, 1], whole.T, whole[:, 1:], whole.expand(4, 2, 3)):
        view = from_dlpack(x)
        assert (view.type, view.strides) == (Tensor(t, x.shape), x.stride())
        if x.is_contiguous():
            assert view.data == b"\1" * x.nbytes
        if (back := export_or_refusal(torch.from_dlpack, view)) is not None:
            facts = [(y.dtype, y.shape, y.stride(), y.data_ptr()) for y in (x, back)]
            assert facts[0] == facts[1]


@pytest.mark.parametrize("t", JAX_TYPES, ids=str)
def test_jax(t):
    whole = np.arange(1, 7).reshape(2, 3).astype(to_numpy(t))
    with jax.enable_x64():
        for values in (whole, whole[:0], whole[1, 1, ...]):
            x = jax.device_put(values, may_alias=False)
            view = from_dlpack(x)
            assert (view.type, view.data) == (Tensor(t, x.shape), values.tobytes())
            assert not x.size or address(view) == x.unsafe_buffer_pointer()
            if (back := export_or_refusal(jax.numpy.from_dlpack, view)) is not None:
                np.testing.assert_array_equal(back, values, strict=True)
                assert not x.size or back.unsafe_buffer_pointer() == address(view)


def test_numpy_cannot_write_to_an_array_of_jax():
    x = jax.numpy.zeros(3)
    if (shared := export_or_refusal(np.from_dlpack, from_dlpack(x))) is not None:
        with pytest.raises(ValueError, match="read-only"):
            shared[0] = 7
    assert x.tolist() == [0, 0, 0]


def test_jax_imports_a_transposed_tensor_but_no_broadcast_one():
    x = torch.arange(6.0).reshape(2, 3)
    if (back := export_or_refusal(jax.numpy.from_dlpack, from_dlpack(x.T))) is not None:
        assert (back.tolist(), back.unsafe_buffer_pointer()) == (x.T.tolist(), x.data_ptr())
        assert decode(back, ti.float32) == x.T.flatten().tolist()
        with pytest.raises(RuntimeError, match="striding"):
            jax.numpy.from_dlpack(from_dlpack(x.expand(4, 2, 3)))


@pytest.mark.parametrize("options", [{"max_version": 1}, {"max_version": ()}, {}])
def test_a_padded_vector_or_a_bad_version_is_not_exported(options):
    pairs = Tensor(Vector(ti.float4_e2m1fn, 2), (2,))
    view = TensorView(bytearray(2 if options else 4), pairs, padded=not options)
    with pytest.raises(BufferError, match=r"max_version must be|read these padded|the C module"):
        view.__dlpack__(**{"max_version": (1, 0)} | options)


def test_the_owner_of_the_data_has_its_length():
    assert bytes(from_dlpack(np.arange(3, dtype="uint8")).data.obj) == b"\0\1\2"


def test_jax_packs_fp4():
    view = from_dlpack(jax.device_put(np.array([1, 2, -6], to_numpy(ti.float4_e2m1fn))))
    assert view.type is Tensor(ti.float4_e2m1fn, (3,))
    assert (len(view.data), view.data[0], view.data[1] & 0xF) == (2, 0x42, 0xF)


@pytest.mark.parametrize("name", ["bool", "int16", "float16", "bfloat16", "float8_e5m2"])
def test_tensors_are_sources(name):
    t, values = dialects.numpy.read(name), torch.arange(6).reshape(2, 3)
    whole = values.to(to_torch(t))
    for x in (whole, whole[:0], whole[1, 1], whole.T, whole[:, 1:], whole.expand(4, 2, 3)):
        expected = x.float().flatten().tolist()
        for source in (x, from_dlpack(x), jax.device_put(x.float().numpy().astype(to_numpy(t)))):
            assert convert(source, t, ti.float32).tolist() == expected


def test_lazy_tensors_are_read_with_their_signs():
    z = torch.tensor([1 + 2j, 3 - 4j]).conj()
    assert decode(z, ti.complex64) == [1 - 2j, 3 + 4j]
    assert decode(z.imag, ti.float32) == [-2, 4]


def test_packed_fp4_is_a_source():
    t = ti.float4_e2m1fn
    assert decode(jax.device_put(np.array([1, 2, -6], to_numpy(t))), t) == [1, 2, -6]
    pairs = torch.tensor([[0x42, 0x0F], [0x11, 0x75]], dtype=torch.uint8)
    assert decode(pairs.view(torch.float4_e2m1fn_x2).T, t) == [1, 2, 0.5, 0.5, -6, 0, 3, 6]


def test_a_tensor_converted_over_itself():
    x = torch.arange(64, dtype=torch.int16)
    convert(x[:32], ti.int16, ti.float32, out=from_dlpack(x).data)
    assert x.view(torch.float32).tolist() == list(range(32))


def test_a_buffer_of_ours_goes_to_each():
    buffer = (ctypes.c_uint16 * 2)(0x3C00, 0xC000)
    view = TensorView(buffer, Tensor(ti.float16, (2, 1)))
    for consume in (np.from_dlpack, torch.from_dlpack, jax.numpy.from_dlpack):
        if (x := export_or_refusal(consume, view)) is not None:
            assert x.tolist() == [[1], [-2]]


def test_a_producer_lives_as_long_as_its_data():
    x = np.arange(3, dtype=np.uint8)
    watcher, data = weakref.ref(x), from_dlpack(x).data
    del x
    assert watcher() is not None
    assert data == b"\0\1\2"
    del data
    assert watcher() is None


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: torch.tensor([1j]).conj().imag, r"resolve_neg\(\)"),
        (lambda: torch.tensor([1j]).conj(), "conjugate"),
        (lambda: torch.ones(1, requires_grad=True), "detach"),
        (lambda: torch.ones(1, device="meta"), "meta"),
        (torch.nn.UninitializedParameter, "uninitialized"),
        (lambda: np.ones(1, np.dtype("f4").newbyteorder()), "byte order"),
        (lambda: jax.device_put(np.ones(2, to_numpy(ti.int4))), "cannot be exported"),
    ],
)
def test_what_a_peer_cannot_share(make, cause):
    with pytest.raises(ti.ConversionError, match=cause):
        from_dlpack(make())


@pytest.mark.large
def test_exiting_with_tensors_alive():
    program = f"""
import atexit
atexit.register(lambda: print(bytes(data[0])[0]))
import jax, numpy, torch
from typeir import Tensor, float32
from typeir.buffers import TensorView, from_dlpack

views = [from_dlpack(x) for x in (numpy.full(1 << 20, 7, "u1"), torch.ones(9), jax.numpy.ones(9))]
data = [view.data for view in views]
views.append(TensorView(bytearray(8), Tensor(float32, (2,))))
if {CAN_EXPORT}:
    capsules = [view.__dlpack__() for view in views]
    shared = [peer.from_dlpack(view) for peer in (numpy, torch, jax.numpy) for view in views]
    cycle = [from_dlpack(x) for x in (*shared, capsules[0])]
    cycle.append(cycle)
    torch.kept = shared
"""
    run = subprocess.run(
        [sys.executable, "-X", "dev", "-c", program], capture_output=True, text=True
    )
    assert (run.returncode, run.stdout, run.stderr) == (0, "7\n", "")
