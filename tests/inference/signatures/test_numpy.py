"""Signatures against what NumPy really does, refusals included."""

import pytest
from hypothesis import given, settings, strategies as st

from typeir import InferenceError, Tensor, substitute, type_of
from typeir.inference import Signature, is_subtype

np = pytest.importorskip("numpy")

# With each, the lowest rank that it describes.
OPERATORS = {
    np.multiply: ("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]", 0),
    np.matmul: ("(Tensor[T,(*B,M,K)], Tensor[T,(*B,K,N)]) -> Tensor[T,(*B,M,N)]", 2),
    np.where: ("(Tensor[Bool,(*B)], Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]", 0),
}
DTYPES = ["bool", "int8", "uint8", "int64", "uint64", "float16", "float32", "complex64"]


def arrays(data, function):
    shapes = st.lists(st.sampled_from([2, 1, 2, 3, 0]), min_size=OPERATORS[function][1], max_size=4)
    dtypes = ["bool"] * (function is np.where) + [data.draw(st.sampled_from(DTYPES)) for _ in "ab"]
    return [np.ones(data.draw(shapes), dtype) for dtype in dtypes]


def outcomes(function, operands, types):
    try:
        theirs = type_of(np.asarray(function(*operands)))
    except ValueError:
        theirs = None
    try:
        return Signature.parse(OPERATORS[function][0]).infer(*types, rules="numpy"), theirs
    except InferenceError:
        return None, theirs


@pytest.mark.parametrize("function", OPERATORS)
@settings(max_examples=200)
@given(data=st.data())
def test_known_shapes(function, data):
    operands = arrays(data, function)
    ours, theirs = outcomes(function, operands, map(type_of, operands))
    assert ours is theirs


@pytest.mark.parametrize("function", OPERATORS)
@settings(max_examples=200)
@given(data=st.data())
def test_nothing_is_claimed_of_hidden_sizes_that_is_not_so(function, data):
    operands, sizes = arrays(data, function), {}

    def hidden(size):
        name = data.draw(st.sampled_from([size, None, f"K{size}", f"N{size}"]))
        sizes[str(name)] = size
        return name

    types = [Tensor(type_of(x).element, map(hidden, x.shape)) for x in operands]
    ours, theirs = outcomes(function, operands, types)
    assert theirs is None or is_subtype(theirs, substitute(ours, sizes))
