"""Conditions: their forms, checking values against them, and scopes."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

from tests.shapes.test_sizes import TESTS, USUAL, WORLDS, texts, where_true
from tests.sizes.formulas import symbolic
from typeir import (
    Dim,
    InferenceError,
    InvalidTypeError,
    Tensor,
    bool_,
    broadcast_shapes,
    float32,
    int64,
    promote,
    shapes,
)
from typeir.inference import Signature
from typeir.shapes import Condition, Sizes

N, M, K, L = map(Dim, "NMKL")
ADD = Signature.parse("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]")
BROADCASTERS = {
    "shapes": lambda a, b, sizes: broadcast_shapes(a, b, sizes=sizes),
    "matmul": lambda a, b, sizes: shapes.matmul((*a, 2, 2), (*b, 2, 2), sizes=sizes)[:-2],
    "einsum": lambda a, b, sizes: shapes.einsum("i,i->i", a, b, sizes=sizes),
    "index": lambda a, b, sizes: shapes.index((2, 2), tuple(tensors(a, b, int64)), sizes=sizes),
    "promote": lambda a, b, sizes: promote(*tensors(a, b), sizes=sizes).shape,
    "signature": lambda a, b, sizes: ADD.infer(*tensors(a, b), sizes=sizes).shape,
}


def tensors(a, b, element=float32):
    return Tensor(element, a), Tensor(element, b)


def requiring(text, **ranges):
    sizes = Sizes({name: (low, None) for name, low in ranges.items()})
    for each in text.split("; "):
        a, relation, b = each.split()
        sizes.require(Dim.parse(a), relation, Dim.parse(b))
    return sizes


@pytest.mark.parametrize("broadcast", BROADCASTERS.values(), ids=BROADCASTERS)
def test_every_broadcast_records_a_condition(broadcast):
    (size,) = broadcast((N,), (M,), sizes := Sizes())
    assert (texts(sizes), sizes.complete) == (["N broadcasts with M"], True)
    for n, m in itertools.product(range(4), repeat=2):
        runs = sizes.conditions[0].holds({"N": n, "M": m})
        assert runs == (n == m or 1 in (n, m))
        assert not runs or (size.evaluate({"N": n, "M": m}),) == np.broadcast_shapes((n,), (m,))
    sizes = Sizes(broadcast="equal")
    assert broadcast((N,), (M,), sizes) == (N,)
    assert broadcast((K,), (1,), sizes) == (K,)
    assert texts(sizes) == ["N == M"]
    broadcast((None,), (None,), sizes := Sizes())
    assert not sizes.complete


@pytest.mark.parametrize(
    ("later", "left"),
    [
        ("N == 1", ["N == 1"]),
        ("N == M", ["N == M"]),
        ("N >= 2; M >= 2", ["N == M", "N >= 2"]),
        ("N == 3", ["M broadcasts with 3", "N == 3"]),
        ("N == 3; M >= 2", ["M == 3", "N == 3"]),
        ("N == 3; M == 5", None),
        ("N >= 2; M > N", None),
    ],
)
def test_what_is_learnt_later_simplifies_or_refuses_a_broadcast(later, left):
    broadcast_shapes((N,), (M,), sizes=(sizes := Sizes()))

    def learn():
        for a, relation, b in map(str.split, later.split("; ")):
            sizes.require(Dim.parse(a), relation, Dim.parse(b))

    if left is None:
        with pytest.raises(InferenceError):
            learn()
    else:
        learn()
        assert len(sizes.conditions) == len(left)
        assert texts(sizes)[0] == left[0]


@pytest.mark.parametrize(
    ("required", "ranges", "wanted"),
    [
        ("-N <= -2", {}, "N >= 2"),
        ("N > 0; N > 1; N > 5", {}, "N >= 6"),
        ("B*T%7 == 0; B*T//7 == B", {"B": 1}, "T == 7"),
        ("B*D*L == 6*B*L*(D//6)", {"B": 1, "L": 1}, "D%6 == 0"),
        ("B*D*L == 6*B*L*(D//6); B >= 1; L >= 1", {}, "D%6 == 0; B >= 1; L >= 1"),
        ("8*max(H//8,1) == H", {"H": 1}, "H%8 == 0"),
        ("2*(H//4) == H//2; H%2 == 0; 2*(H//8) == H//4", {}, "H%8 == 0"),
        ("N <= K; N <= M; M <= K", {}, "N <= M; M <= K"),
        ("1%(n//2) != 0", {"n": 3}, "n >= 4"),  # PyTorch's report 118332.
        ("M >= 1; N%M == 0; N == 0", {}, "M >= 1; N == 0"),
    ],
)
def test_conditions_are_solved_and_none_is_implied(required, ranges, wanted):
    assert "; ".join(texts(requiring(required, **ranges))) == wanted


def test_a_solved_condition_is_also_known():
    assert requiring("1%(n//2) != 0", n=3).bounds("n") == (4, None)


def test_a_store_into_a_slice_says_that_it_fits():
    sizes = Sizes({"B": (1, None), "MB": (1, None)})
    assert shapes.assign(("MB", 4), slice(Dim("B")), ("B", 4), sizes=sizes) == (Dim("MB"), 4)
    assert texts(sizes) == ["B <= MB"]


def test_what_makes_conditions_incomplete():
    def gaps(step):
        with (sizes := Sizes()).at("here"):
            step(sizes)
        assert sizes.complete == (not sizes.gaps)
        return [origin for origin, _ in sizes.gaps]

    def masked(sizes):
        return shapes.index((N,), Tensor(bool_, (N,)), sizes=sizes)

    assert gaps(masked) == []
    assert gaps(lambda s: shapes.matmul(masked(s), (3,), sizes=s)) == ["here"]
    assert gaps(lambda s: s.require(None, "==", 3)) == ["here"]
    assert gaps(lambda s: shapes.concat([(2, None), (2, None)], sizes=s)) == ["here"]
    assert gaps(lambda s: shapes.squeeze(None, 0, sizes=s)) == ["here"]
    assert gaps(lambda s: s.drop("a user's rule")) == ["here"]


def test_a_condition_on_an_abbreviation_is_given_in_the_callers_names():
    sizes, names = Sizes(), [f"n{i}" for i in range(12)]
    (size,) = broadcast_shapes(*[(name,) for name in names], sizes=sizes)
    assert str(size) == "_1"
    sizes.require(size, "<=", 3)
    assert sizes.complete
    sizes.check(dict.fromkeys(names, 1) | {"n7": 3})
    with pytest.raises(InferenceError, match=r"would do is n\d+ = \d$"):
        sizes.check(dict.fromkeys(names, 1) | {"n7": 4})


def test_check_names_the_origin_the_values_and_the_nearest():
    sizes = Sizes({"B": (1, 8)})
    with sizes.at("model.py:7"):
        sizes.require(Dim("H") % 32, "==", 0)
    sizes.require(sizes.fresh(), "==", N)
    sizes.check({"B": np.int8(2), Dim("H"): 64, "N": 1, "other": 3})
    sizes.check({"B": 2})
    with pytest.raises(InferenceError) as caught:
        sizes.check({"B": 2, "H": 100})
    wanted = "model.py:7: H%32 == 0 is false for H = 100; the nearest that would do is H = 96"
    assert (str(caught.value), caught.value.origin) == (wanted, "model.py:7")
    with pytest.raises(InferenceError, match=r"B <= 8 is false for B = 900; .* is B = 8"):
        sizes.check({"B": 900, "H": 64})
    with pytest.raises(InferenceError, match="H >= 0 is false for H = -32"):
        sizes.check({"H": -32})
    with pytest.raises(InvalidTypeError, match=r"'H' must be an integer, got 1\.5"):
        sizes.check({"H": 1.5})


@given(
    st.lists(
        st.tuples(*[st.sampled_from(x) for x in (USUAL.split(), list(TESTS), USUAL.split())]),
        max_size=4,
    )
)
def test_an_example_is_found_wherever_small_values_would_do(required):
    sizes, worlds = Sizes(dict.fromkeys("NMK", (0, None))), WORLDS
    for a, relation, b in required:
        if fitting := where_true(worlds, a, relation, b):
            sizes.require(symbolic(a), relation, symbolic(b))
            worlds = fitting
    example = sizes.example()
    assert all(where_true([example], *each) for each in required if where_true(worlds, *each))
    assert sizes.example(near=worlds[-1]) == worlds[-1]


def test_examples():
    assert requiring("N%64 == 0; N+M == 1000; M < N").example({"N": 700}) == {"N": 704, "M": 296}
    assert requiring("N*M == 768; N > M").example()["M"] in (1, 2, 3, 4, 6, 8, 12, 16, 24)
    assert requiring("N*N == 2*M*M; M >= 1").example() is None
    assert requiring("N%10007 == 0; N >= 1").example({"N": 24000}) == {"N": 20014}
    assert Sizes().example() == {}


def test_decide():
    sizes = Sizes({"N": (2, 8)})
    assert [sizes.decide(N, ">", n) for n in (1, 8, 4, None)] == [True, False, None, None]


def test_a_branch_guards_what_it_requires():
    sizes = Sizes()
    with sizes.branch(L, ">", 1) as is_reached, sizes.at("inside"):
        assert is_reached
        assert sizes.proves(L, ">=", 2)
        sizes.require(M, ">=", L)
    assert [(str(c), c.origin) for c in sizes.conditions] == [("if L > 1: M >= L", "inside")]
    assert (sizes.bounds(L), sizes.bounds(M)) == ((0, None), (0, None))
    before = sizes.conditions
    for each in sizes, pickle.loads(pickle.dumps(sizes)):
        assert (each.conditions, each.conditions[0].origin) == (before, "inside")
        each.require(L, "==", 4)
        assert (each.bounds(M), texts(each)) == ((4, None), ["M >= 4", "L == 4"])


def test_a_branch_that_cannot_run_is_not_taken():
    with (sizes := Sizes()).branch(L, ">", 1):
        shapes.matmul((2,), (3,), sizes=sizes)
    assert texts(sizes) == ["L <= 1"]
    with sizes.branch(L, ">", 1) as is_reached:
        sizes.require(M, "==", 3)
    assert (is_reached, texts(sizes)) == (False, ["L <= 1"])
    with pytest.raises(InferenceError, match="2 must equal 3"), sizes.branch(L, "<", 2):
        shapes.matmul((2,), (3,), sizes=sizes)
    rigid = Sizes(rigid=True)
    with pytest.raises(InferenceError, match="cannot prove"), rigid.branch(L, ">", 1):
        rigid.require(M, "==", L)


def test_a_branch_on_an_unknown_size_requires_nothing():
    for size in 2, M:
        with (sizes := Sizes()).branch(None, ">", 1):
            shapes.matmul((size,), (3,), sizes=sizes)
        assert (sizes.conditions, sizes.complete) == ((), False)


@pytest.mark.parametrize(
    ("ends", "wanted"),
    [
        ((0, N), ["N <= M"]),
        ((N - 1, -1, -1), ["N <= M"]),
        ((-N, 0), ["N <= M"]),
        ((1, N), ["if N >= 2: N <= M"]),
        ((0, 5), ["M >= 5"]),
        ((3, 3), []),
    ],
)
def test_a_loop_gives_conditions_without_its_index(ends, wanted):
    with (sizes := Sizes()).loop(*ends) as i:
        shapes.index((M,), i, sizes=sizes)
    assert (texts(sizes), sizes.complete) == (wanted, True)


def test_triangles_and_tiles_need_no_condition():
    sizes = Sizes({"K": (1, None)})
    with sizes.loop(0, N) as i, sizes.loop(0, i) as j:
        keys = (i, slice(j)), (slice(j), j)
        shapes.matmul(*(shapes.index((N, N), key, sizes=sizes) for key in keys), sizes=sizes)
    with sizes.loop(0, N, K) as i:
        shapes.index((N,), i, sizes=sizes)
    assert (sizes.conditions, sizes.complete) == ((), True)


def test_a_size_from_data_may_differ_from_turn_to_turn():
    with (sizes := Sizes()).loop(0, N) as i:
        sizes.require(sizes.fresh(), "==", i)
    assert (sizes.conditions, sizes.complete) == ((), False)


def test_a_loop_that_must_fail_is_refused_with_its_origin():
    sizes = Sizes()
    with pytest.raises(InferenceError) as caught, sizes.loop(0, 5) as i, sizes.at("line 3"):
        shapes.index((3,), i, sizes=sizes)
    assert (caught.value.origin, sizes.conditions) == ("line 3", ())


def test_a_loop_that_divides_by_its_index_leaves_a_gap():
    sizes = Sizes()
    with sizes.loop(0, N) as i:
        sizes.require(M % i, "<=", 3)
    assert not sizes.complete


def test_a_loop_that_is_seen_late_never_to_run_still_gives_its_index():
    sizes, seen = Sizes(), []
    with sizes.loop(0, (1 - Dim.min(N, 1)) * (N + N // 2)) as i:
        seen.append(i)
    assert (len(seen), sizes.conditions) == (1, ())


def test_a_trial_leaves_no_trace():
    sizes = Sizes(rigid=True)
    with sizes.trial(rigid=False) as required:
        sizes.require(N, "==", M)
    assert (required, sizes.simplify(M), sizes.rigid) == ([Condition(N, "==", M)], M, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Sizes().fresh(-1, 5), "cannot start at -1"),
        (lambda: Sizes(broadcast="strict"), "must be 'numpy' or 'equal'"),
        (lambda: Sizes().decide(N, "broadcasts with", M), "a relation must be"),
        (lambda: Sizes().loop(0, None).__enter__(), "expected an integer"),
        (lambda: Sizes().example([1]), "expected a mapping"),
        (lambda: Condition(N, "<", M, ["N > 1"]), "a guard must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InvalidTypeError, match=message):
        call()


def names(count):
    return [Dim(f"x{i}") for i in range(count + 1)]


def test_a_chain_of_halves_stays_one_quotient():
    sizes, x = Sizes(), names(40)
    for a, b in itertools.pairwise(x):
        sizes.require((a + 1) // 2, "==", b)
    assert sizes.simplify(x[-1]) == -(-x[0] // 2**40)


def test_the_work_for_a_link_does_not_grow_with_the_chain(monkeypatch):
    from typeir._sizes.bounds import Knowledge

    def steps(count):
        calls, sizes, size = itertools.count(), Sizes(), N
        with monkeypatch.context() as patch:
            narrowed = Knowledge.narrowed
            patch.setattr(Knowledge, "narrowed", lambda *x: (next(calls), narrowed(*x))[1])
            for a, b in itertools.pairwise(names(count)):
                sizes.require(a, "<=", b)
                size = sizes.fresh(0, size)
        return next(calls) / count

    assert steps(80) < 1.3 * steps(20)
