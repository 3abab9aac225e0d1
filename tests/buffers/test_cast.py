"""`cast`, and a `TensorView` as a NumPy array."""

import array
import gc

import pytest

from typeir import (
    NUMBER_TYPES,
    ConversionError,
    Float,
    Int,
    Tensor,
    UInt,
    UnsupportedTypeError,
    Vector,
    bfloat16,
    complex128,
    float32,
    int4,
    int8,
    int16,
    type_of,
)
from typeir.buffers import TensorView, cast, decode, from_dlpack

np = pytest.importorskip("numpy")
pytest.importorskip("ml_dtypes")

TYPES = {t.name: t for t in NUMBER_TYPES if t.name != "complex32"} | {
    "int1": Int(1),
    "uint1": UInt(1),
    "float8_e5m3fnu": Float.of(5, 3, signed=False, specials="fn"),
}


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_to_and_from_every_dtype(name, shape):
    values = [-0.5, -1, 0] if name == "int1" else [0.5, 1, 1.5]
    x = np.resize(np.float32(values), shape).T
    view = cast(x, TYPES[name])
    result = np.asarray(view)
    assert view.type is type_of(result) is Tensor(TYPES[name], x.shape)
    np.testing.assert_array_equal(result, x.astype(name), strict=True)
    back = np.asarray(cast(result, complex128))
    np.testing.assert_array_equal(back, result.astype("complex128"), strict=True)


def test_the_standard_buffers():
    assert cast(b"\1\2", int16).data.cast("h").tolist() == [1, 2]
    matrix = memoryview(array.array("d", [1.5, -2.5, 300, 4])).cast("B").cast("d", (2, 2))
    view = cast(matrix, int4, rounding="nearest_away")
    assert (view.type, view.padded) == (Tensor(int4, (2, 2)), True)
    assert decode(view, int4) == [2, -3, 7, 4]
    words = array.array("I", [0, 2**32 - 1, 0, 0])
    assert decode(cast(matrix, int8, rounding="stochastic", random=words), int8) == [1, -3, 127, 4]
    assert decode(cast(matrix, Int(24)), Int(24)) == [1, -2, 300, 4]


def test_a_tensor_of_pytorch():
    torch = pytest.importorskip("torch")
    x = torch.linspace(-3, 3, 12).reshape(3, 4).T
    assert np.asarray(cast(x, bfloat16)).astype("float32").tolist() == x.bfloat16().tolist()
    assert np.asarray(cast(x.bfloat16(), float32)).tolist() == x.bfloat16().tolist()


def test_an_array_shares_the_memory_and_keeps_it_alive():
    x = np.arange(12, dtype="int16").reshape(3, 4)[::-1, 1::2]
    shared, copied = np.asarray(from_dlpack(x)), np.array(from_dlpack(x))
    x[0, 0] = 77
    assert (shared[0, 0], copied[0, 0]) == (77, 9)
    del x
    gc.collect()
    assert shared.tolist() == [[77, 11], [5, 7], [1, 3]]
    assert not np.asarray(TensorView(b"1", Tensor(int8, (1,)))).flags.writeable


def test_packed_values_and_lanes():
    view = TensorView(b"\x21\xf3", Tensor(Vector(int4, 2), (2,)))
    assert np.asarray(view, "float32").tolist() == [[1, 2], [3, -1]]
    assert np.asarray(cast(view, int8)).tolist() == [[1, 2], [3, -1]]
    with pytest.raises(ValueError, match="must be copied"):
        np.asarray(view, copy=False)


def test_refusals():
    with pytest.raises(ConversionError, match="x must be a buffer"):
        cast([1.0], int8)
    for dtype in ("U1", "O", "f4,f4"):
        with pytest.raises(ConversionError, match=r"x holds .*, which are not numbers"):
            cast(np.zeros(1, dtype), int8)
    with pytest.raises(ConversionError, match="swap its bytes"):
        cast(np.zeros(1, np.dtype("f4").newbyteorder()), int8)
    with pytest.raises(UnsupportedTypeError):
        np.asarray(cast(b"1", Int(24)))
