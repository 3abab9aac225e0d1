"""`Dim` arithmetic, against Python's integers."""

import operator
import pickle

import pytest
from hypothesis import given, settings, strategies as st

import typeir as ti
from typeir import Dim, InvalidTypeError, Tensor, float32, substitute

N, M = Dim("N"), Dim("M")

expressions = st.recursive(
    st.sampled_from(["N", "M", "K"]) | st.integers(-9, 9).map(str),
    lambda parts: (
        st.builds("({}) {} ({})".format, parts, st.sampled_from("+-*"), parts)
        | st.builds("({}) // {}".format, parts, st.integers(1, 12))
    ),
    max_leaves=8,
)
sizes = st.fixed_dictionaries(dict.fromkeys("NMK", st.integers(0, 1000)))


def symbolic(expression):
    return eval(expression, {name: Dim(name) for name in "NMK"})


@settings(max_examples=500)
@given(expressions, sizes)
def test_arithmetic_agrees_with_integers(expression, values):
    result, dim = eval(expression, dict(values)), symbolic(expression)
    assert substitute(dim, values) == result
    assert eval(str(dim), dict(values)) == result


@given(expressions, expressions, expressions)
def test_ring_laws_hold_as_equality(x, y, z):
    a, b, c = map(symbolic, (x, y, z))
    assert a * (b + c) == c * a + b * a
    assert hash((a + b) + c) == hash(a + (c + b))
    assert a - a == 0


@given(expressions, expressions)
def test_exact_division_undoes_a_product(x, y):
    a, b = symbolic(x), symbolic(y)
    if isinstance(b, Dim):
        assert (a * b) // b == a


@given(expressions)
def test_pickle(expression):
    dim = symbolic(expression)
    assert pickle.loads(pickle.dumps(dim)) == dim


def test_canonical_forms():
    assert N * 2 == N + N
    assert N // 2 // 3 == N // 6
    assert ((N + 1) // 2 + 1) // 2 == (N + 3) // 4
    assert (4 * N + 2) // 2 == 2 * N + 1
    assert (N * N - M * M) // (N + M) == N - M
    assert type(N + 3 - N) is int
    assert N != "N"


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.floordiv])
def test_arithmetic_with_an_unknown_is_unknown(op):
    assert op(N, None) is op(None, N) is None


@pytest.mark.parametrize("divisor", [0, -2, M, N + 1])
def test_division_that_has_no_form_is_refused(divisor):
    with pytest.raises(InvalidTypeError, match="a positive integer, or a Dim that divides exactly"):
        N // divisor


@pytest.mark.parametrize("other", [1.5, True, "M"])
def test_only_integers_mix_in(other):
    with pytest.raises(TypeError):
        N + other


def test_symbols():
    assert ((N + 1) // 2 * Dim("a b") + M - M).symbols == {"N", "a b"}


def test_substitute_reaches_every_shape_at_once():
    t = ti.Tuple([Tensor(float32, (N, M, N * 2 + M, "K"))])
    assert substitute(t, {"N": "M", "M": 3}) is ti.Tuple([Tensor(float32, (M, 3, M * 2 + 3, "K"))])
    assert substitute(t, {"N": None}) is ti.Tuple([Tensor(float32, (None, M, None, "K"))])
    assert [substitute(size, {"N": 8}) for size in ("N", 3, None)] == [8, 3, None]


def test_substitute_refuses():
    with pytest.raises(InvalidTypeError, match="cannot be negative, got -2"):
        substitute(Tensor(float32, [N - 3]), {"N": 1})
    with pytest.raises(InvalidTypeError, match="expected a mapping"):
        substitute(N, [("N", 1)])
