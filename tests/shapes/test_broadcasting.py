"""Merging and broadcasting, against NumPy."""

import itertools

import pytest
from hypothesis import given, strategies as st

from typeir import Dim, InferenceError, Tensor, broadcast_shapes, float32, merge_dims, substitute

N, M = Dim("N"), Dim("M")


def several_shapes(*sizes):
    return st.lists(st.lists(st.sampled_from(sizes), max_size=3), max_size=3)


def numpy_result(shapes):
    try:
        return pytest.importorskip("numpy").broadcast_shapes(*shapes)
    except ValueError:
        return None


@given(several_shapes(0, 1, 2, 3))
def test_known_shapes_broadcast_as_in_numpy(shapes):
    if (expected := numpy_result(shapes)) is None:
        with pytest.raises(InferenceError, match="cannot broadcast"):
            broadcast_shapes(*shapes)
    else:
        assert broadcast_shapes(*shapes) == expected


@given(several_shapes(0, 1, 3, N, M, N + 1, N + 2, 2 * M))
def test_what_is_claimed_holds_for_any_sizes(shapes):
    for n, m in itertools.product(range(4), repeat=2):
        sizes = {"N": n, "M": m}
        real = numpy_result([[substitute(size, sizes) for size in shape] for shape in shapes])
        if real is not None:
            for claim, size in zip(broadcast_shapes(*shapes), real, strict=True):
                assert substitute(claim, sizes) in (None, size)


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [(N, 3, 3), (N, M, None), (N, N, N), (N, 1, N), (None, 3, 3), (None, 1, None), (None, N, None)],
)
def test_symbolic_broadcasting(a, b, result):
    assert broadcast_shapes([a], [b]) == broadcast_shapes([b], [a]) == (result,)


@pytest.mark.parametrize("sizes", [(N + 5, 3), (3, 2 * N), (N + 2, N + 3), (M, N + 2, 1, 0)])
def test_sizes_that_never_broadcast_are_refused(sizes):
    shapes = [(size,) for size in sizes]
    for n, m in itertools.product(range(8), repeat=2):
        assert numpy_result([[substitute(size, {"N": n, "M": m})] for size in sizes]) is None
    with pytest.raises(InferenceError, match="must be equal, or one must be 1"):
        broadcast_shapes(*shapes)


def test_an_unknown_rank_spreads_but_hides_no_conflict():
    assert broadcast_shapes((2, 3), None) is None
    with pytest.raises(InferenceError, match=r"\(2,N\) with \(3,\?\): on axis -2, 2 and 3 must"):
        broadcast_shapes((2, N), None, (3, None))


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [(3, 3, 3), (3, N, 3), (3, None, 3), ("N", None, N), (None, None, None), (2 * N, 4, 4)],
)
def test_merge(a, b, result):
    assert merge_dims(a, b) == merge_dims(b, a) == result


def test_of_two_dims_the_first_is_kept():
    assert (merge_dims(N, M), merge_dims(N, 2 * N)) == (N, N)


@pytest.mark.parametrize(
    ("a", "b"), [(2, 3), (N, N + 1), (2 * N, 3), (N + 5, 4), (2 * N, 2 * M + 1)]
)
def test_merge_refuses_what_provably_differs(a, b):
    with pytest.raises(InferenceError, match="must be equal, and never are"):
        merge_dims(a, b)


@pytest.mark.parametrize(
    ("shape", "rank", "size"),
    [
        (None, None, None),
        ((), 0, 1),
        ((2, 3), 2, 6),
        ((N, 3), 2, 3 * N),
        ((None, 3), 2, None),
        ((None, 0), 2, 0),
    ],
)
def test_rank_and_size(shape, rank, size):
    t = Tensor(float32, shape)
    assert (t.rank, t.size) == (rank, size)
