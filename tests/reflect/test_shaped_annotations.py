"""jaxtyping's annotations."""

import re

import pytest

from typeir import Tensor, from_annotation, parse, type_of
from typeir.inference import is_subtype

np, jaxtyping = pytest.importorskip("numpy"), pytest.importorskip("jaxtyping")


@pytest.mark.parametrize(
    ("dtype", "axes", "text"),
    [
        ("Float32", "b s 2*d", "Tensor[f32,(b,s,2*d)]"),
        ("BFloat16", "", "Tensor[bf16,()]"),
        ("Bool", " rows=3  0 (n+1)//2 min(n,8) n**2", "Tensor[Bool,(3,0,(n+1)//2,min(n,8),n*n)]"),
        ("Int", "_ _n #n #3 #1 ?n {size} n^2", "Tensor[Int,(?,?,?,?,1,?,?,?)]"),
        ("Float", "*batch d", "Tensor[Float]"),
        ("Num", "... 3", "Tensor[Number]"),
        ("Shaped", "n", "Tensor[Any,(n)]"),
        ("Key", "n", "Tensor[Any,(n)]"),
        ("Shaped", "...", "Tensor"),
    ],
)
def test_annotations(dtype, axes, text):
    assert from_annotation(getattr(jaxtyping, dtype)[np.ndarray, axes]) is parse(text)


def test_annotations_nest():
    image = jaxtyping.Float32[np.ndarray, "h w"]
    batch, labels = jaxtyping.Shaped[image, "b"], jaxtyping.Int8[np.ndarray | np.matrix, "b"]
    assert from_annotation(tuple[batch, labels]) is parse(
        "Tuple[Tensor[f32,(b,h,w)],Tensor[i8,(b)]]"
    )
    assert from_annotation(jaxtyping.AbstractArray) is Tensor()


def test_the_type_holds_each_array_that_jaxtyping_accepts():
    class Pattern(jaxtyping.AbstractDtype):
        dtypes = re.compile(r"u?int8")

    names = ["Bool", "UInt", "Int", "Integer", "Float", "Complex", "Inexact", "Real", "Num"]
    for dtype in (Pattern, *(getattr(jaxtyping, name) for name in names)):
        annotation = dtype[np.ndarray, "#3 2"]
        arrays = [np.ones((rows, 2), code) for rows in (1, 3) for code in "?bBqefdF"]
        accepted = [type_of(array) for array in arrays if isinstance(array, annotation)]
        assert accepted
        assert all(is_subtype(t, from_annotation(annotation)) for t in accepted)


@pytest.mark.parametrize(("axes", "shape"), [("_ 3", (None, 3)), ("n _m", ("n", None))])
def test_an_anonymous_axis_as_jaxtyping_0_3_2_and_0_3_7_have_it(axes, shape):
    class Old(jaxtyping.AbstractArray):
        dtypes, index_variadic = ("float32",), None
        dims = tuple(
            object() if axis.startswith("_") else jaxtyping.Float32[np.ndarray, axis].dims[0]
            for axis in axes.split()
        )

    assert from_annotation(Old) is Tensor(parse("f32"), shape)
