"""Sizes in bytes."""

import pytest

import typeir as ti
from tests.strategies import GENERICS
from typeir import NUMBER_TYPES, Dim, parse, storage_size, type_byte

N = Dim("N")


@pytest.mark.parametrize("t", [t for t in NUMBER_TYPES if t is not ti.complex32], ids=str)
def test_a_tensor_takes_what_numpy_allocates(t):
    np, _ = pytest.importorskip("numpy"), pytest.importorskip("ml_dtypes")
    assert storage_size(ti.Tensor(t, (3, 5))) == np.zeros((3, 5), t.name).nbytes
    assert storage_size(t) == type_byte(t) == np.dtype(t.name).itemsize


@pytest.mark.parametrize(
    ("text", "size", "packed"),
    [
        ("complex32", 4, 4),
        ("int4", 1, 1),
        ("Vector[f32,3]", 12, 12),
        ("Vector[i4,3]", 3, 2),
        ("Tensor[bool,(9)]", 9, 9),
        ("Tensor[i4,(3,3)]", 9, 5),
        ("Tensor[float6_e2m3fn,(5)]", 5, 4),
        ("Tensor[Vector[i4,3],(2)]", 6, 3),
        ("Tensor[Tuple[i8,f32],(2)]", 10, 10),
        ("Ref[Tensor[f64,()]]", 8, 8),
        ("Tensor[f32,(0,?)]", 0, 0),
        ("Tensor[f32,(N,3)]", 12 * N, 12 * N),
        ("Tensor[i4,(N)]", N, (N + 1) // 2),
        ("Tuple[Tensor[i4,(3)]*2,List[f16]]", 8, 6),
        ("Tuple[]", 0, 0),
    ],
)
def test_storage_size(text, size, packed):
    assert (storage_size(parse(text)), storage_size(parse(text), packed=True)) == (size, packed)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Int", "it has no width"),
        ("Tensor[WeakFloat,(2)]", "WeakFloat has no width"),
        ("Tensor", "it has no element type"),
        ("Tensor[f32]", "it has an unknown rank or dimension"),
        ("Tensor[f32,(?)]", "it has an unknown rank or dimension"),
        ("Vector[f32]", "it has no number of lanes"),
        ("Dynamic List[element: i8]", "it has no fixed length"),
        (
            "Tuple[i8,String]",
            "String is not a number, vector, tensor, tuple, list, pointer or struct",
        ),
    ],
)
def test_an_unknown_size_is_an_error(text, reason):
    with pytest.raises(ti.InvalidTypeError, match=f"is not known: {reason}"):
        storage_size(parse(text))


def test_type_byte_of_what_has_no_width():
    assert [type_byte(t) for t in (ti.Int(), ti.UInt(), ti.Float(), ti.Number())] == [1] * 4
    others = [t for t in GENERICS if not isinstance(t, ti.Number)]
    assert {type_byte(t) for t in (None, ti.Tensor(ti.int32, (2,)), *others)} == {0}
