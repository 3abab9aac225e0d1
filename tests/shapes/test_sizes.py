"""`Sizes`, against brute force over small sizes and on the cases that passes meet."""

import copy
import itertools
import operator
import pickle

import pytest
from hypothesis import example, given, settings, strategies as st

from tests.sizes.formulas import NAMES, computed, formulas, symbolic
from typeir import (
    Dim,
    InferenceError,
    InvalidTypeError,
    PromotionError,
    Tensor,
    Tuple,
    broadcast_shapes,
    float32,
    merge_dims,
    promote,
)
from typeir.shapes import Condition, Sizes

N, M, K, S = map(Dim, "NMKS")
TESTS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
WORLDS = [dict(zip(NAMES, v, strict=True)) for v in itertools.product([0, 1, 2, 3, 4, 8], repeat=3)]
USUAL = "N M K 0 1 2 4 N+1 N-1 2*M N*M N//2 (N+1)//2 N%2 M%4 min(N,3) max(N,M) max(K-2,0) N+M"
sides = st.sampled_from(USUAL.split()) | formulas
relations = st.tuples(sides, st.sampled_from(["==", *TESTS]), sides)


def value(size, world):
    return size.evaluate(world) if isinstance(size, Dim) else size


def defined(worlds, *texts):
    return [w for w in worlds if all(computed(text, w) is not None for text in texts)]


def where_true(worlds, a, relation, b):
    test = TESTS[relation]
    return [w for w in defined(worlds, a, b) if test(computed(a, w), computed(b, w))]


def texts(sizes):
    return list(map(str, sizes.conditions))


@settings(max_examples=150)
@given(st.lists(relations, max_size=4), relations)
def test_the_one_law(required, asked):
    sizes, worlds = Sizes(), WORLDS
    for a, relation, b in required:
        fitting, before = where_true(worlds, a, relation, b), sizes.conditions
        try:
            sizes.require(symbolic(a), relation, symbolic(b))
        except InferenceError:
            assert not fitting
            assert sizes.conditions == before
        else:
            worlds = fitting
    a, relation, b = asked
    worlds = defined(worlds, a, b)
    if sizes.proves(symbolic(a), relation, symbolic(b)):
        assert where_true(worlds, *asked) == worlds
    simple, (low, high) = sizes.simplify(symbolic(a)), sizes.bounds(symbolic(a))
    for world in worlds:
        assert all(condition.holds(world) for condition in sizes.conditions)
        assert value(simple, world) == computed(a, world)
        assert low is None or low <= computed(a, world)
        assert high is None or high >= computed(a, world)


@given(
    st.lists(
        st.tuples(*[st.sampled_from(x) for x in (USUAL.split(), list(TESTS), USUAL.split())]),
        max_size=3,
    )
)
def test_the_conditions_say_all_that_was_required(required):
    sizes, worlds = Sizes(), WORLDS
    for a, relation, b in required:
        if fitting := where_true(worlds, a, relation, b):
            sizes.require(symbolic(a), relation, symbolic(b))
            worlds = fitting
    assert [w for w in WORLDS if all(c.holds(w) for c in sizes.conditions)] == worlds


@given(
    st.lists(st.sampled_from(USUAL.split()), min_size=2, max_size=4),
    st.integers(0, 2),
    st.booleans(),
)
@example(["N-1", "N//2", "N"], 0, False)
def test_broadcasting_agrees_with_numpy(operands, low, rigid):
    sizes = Sizes(dict.fromkeys("NM", (low, None)) | {"K": (0, 1)}, rigid=rigid)
    worlds = [w for w in WORLDS if min(w["N"], w["M"]) >= low and w["K"] <= 1]
    runs = [(w, {computed(text, w) for text in operands} - {1} or {1}) for w in worlds]
    runs = [(w, found) for w, found in runs if min(found) >= 0]
    try:
        (result,) = broadcast_shapes(*[(symbolic(text),) for text in operands], sizes=sizes)
    except InferenceError:
        assert rigid or all(len(found) > 1 for _, found in runs)
        return
    for world, found in runs:
        assert len(found) == 1 or not rigid
        if len(found) == 1:
            assert {value(result, world)} == found
            assert all(condition.holds(world) for condition in sizes.conditions)
    for text in operands:
        assert broadcast_shapes((result,), (symbolic(text),), sizes=sizes) == (result,)


@pytest.mark.parametrize(
    ("required", "recorded", "size", "simple"),
    [
        ("N == M", "N == M", "M+N", "2*N"),
        ("M == N; K == N", "M == N; K == M", "N*K", "M*M"),
        ("N%8 == 0", "N%8 == 0", "N//8*8", "N"),
        ("N%8 == 0", "N%8 == 0", "(N+7)//8", "N//8"),
        ("N%8 == 0; N%4 == 0", "N%8 == 0", "N%2", "0"),
        ("N%8 == 3", "N%8 == 3", "N//8*8", "N-3"),
        ("N%M == 0", "N%M == 0", "N//M*M", "N"),
        ("N%8 == 0; M == N", "N%8 == 0; M == N", "M%8", "0"),
        ("K >= 1; N%8 == 0; K == N", "K >= 1; N%8 == 0; K == N", "K%8", "0"),
        ("S <= 512", "S <= 512", "min(S,512)", "S"),
        ("min(S,512) == S", "S <= 512", "min(S,600)", "S"),
        ("min(S,512) == 7", "S == 7", "S", "7"),
        ("max(N-5,0) >= 1", "N >= 6", "max(N-5,0)", "N-5"),
        ("(N-3)//2 >= 2", "N >= 7", "min(N,7)", "7"),
        ("K >= 1; 8*K*N == 8*K*M", "K >= 1; N == M", "M-N", "0"),
        ("N*M >= 1", "M >= 1; N >= 1", "min(N,M,1)", "1"),
        ("N <= M; M <= N", "N <= M; M <= N", "M", "N"),
        ("N < M", "N < M", "N%M", "N"),
        ("N != 0", "N != 0", "max(N,1)", "N"),
        ("N*M == 12", "M*N == 12", "2*N*M", "24"),
        ("N*M == 12; N == 3", "M == 4; N == 3", "M", "4"),
        ("512 >= N+2", "N <= 510", "N", "N"),
    ],
)
def test_what_is_required_is_recorded_and_used(required, recorded, size, simple):
    sizes = Sizes()
    for text in required.split("; "):
        a, relation, b = text.split()
        sizes.require(Dim.parse(a), relation, Dim.parse(b))
    assert "; ".join(texts(sizes)) == recorded
    for each in sizes, sizes.copy(), copy.deepcopy(sizes), pickle.loads(pickle.dumps(sizes)):
        assert each.simplify(Dim.parse(size)) == Dim.parse(simple)
        assert each.conditions == sizes.conditions


def test_a_refusal_says_what_is_known_and_changes_nothing():
    sizes = Sizes({"S": (1, 512)})
    sizes.require(N * M, "==", 12)
    with pytest.raises(
        InferenceError, match=r"S \(which is at least 1 and at most 512\) must equal 600"
    ):
        sizes.require(S, "==", 600)
    with pytest.raises(InferenceError, match=r"N .*must equal 5"):
        sizes.require(N, "==", 5)  # Only what follows from it is impossible.
    assert (texts(sizes), sizes.simplify((N, S))) == (["M*N == 12"], (N, S))
    sizes.require(N, "==", 3)
    with pytest.raises(InferenceError, match=r"M \(which is 4\) must be less than 4"):
        sizes.require(M, "<", 4)


def test_a_step_that_raises_leaves_no_trace():
    sizes = Sizes()

    def step():
        with sizes:
            sizes.require(N, "==", M)
            sizes.require(K, "<=", 3)
            raise KeyError

    with pytest.raises(KeyError):
        step()
    assert (sizes.conditions, sizes.simplify(M), sizes.bounds(K)) == ((), M, (0, None))


def test_rigid_sizes_refuse_what_is_not_proven():
    sizes = Sizes({"S": (1, 512)}, rigid=True)
    sizes.require(S, "<=", 512)
    for a, b in (N, M), (N, None):
        with pytest.raises(InferenceError, match="cannot prove that N =="):
            sizes.require(a, "==", b)
    with pytest.raises(InferenceError, match="cannot prove that N broadcasts with M"):
        broadcast_shapes((N,), (M,), sizes=sizes)
    assert sizes.simplify(M) == M
    sizes.assume(N, "==", M)
    assert merge_dims(M, N, sizes=sizes) == N
    assert repr(sizes) == "<Sizes {'S': (1, 512)}, rigid>"


def test_fresh_names():
    sizes = Sizes({"_2": (0, 5)})
    branch = sizes.copy()
    first, second = sizes.fresh(1, N), branch.fresh()
    assert (first, second) == (Dim("_1"), Dim("_3"))
    assert sizes.proves(first, "<=", N)
    assert not branch.proves(first, "<=", N)
    sizes.require(first, "==", M)
    assert sizes.simplify((first, M)) == (M, M)
    assert sizes.proves(M, "<=", N)
    with pytest.raises(InferenceError, match=r"no size is from N\+1 to N"):
        sizes.fresh(N + 1, N)


def test_a_copy_learns_apart():
    sizes = Sizes({N: (1, None)})
    branch = copy.copy(sizes)
    branch.require(N, "==", M)
    sizes.require(N, "<=", 4)
    assert (sizes.simplify(M), sizes.bounds(N), texts(sizes)) == (M, (1, 4), ["N <= 4"])
    assert (branch.simplify(M), branch.bounds(N), texts(branch)) == (N, (1, None), ["N == M"])
    assert branch.ranges == {"N": (1, None)}


def test_a_long_chain_of_equal_names_needs_no_recursion():
    names = [Dim(f"n{i}") for i in range(1200)]
    sizes = Sizes(dict.fromkeys(names, (0, None)))
    for a, b in itertools.pairwise(reversed(names)):
        sizes.require(a, "==", b)
    assert sizes.simplify(names[-1]) == names[0]


def test_types_and_unknown_sizes():
    sizes = Sizes({"N": (3, 3)})
    assert sizes.simplify(Tuple([Tensor(float32, (N, None))] * 2)) is Tuple(
        [Tensor(float32, (3, None))] * 2
    )
    sizes.require(None, "==", 3)
    assert not sizes.proves(None, "==", None)
    assert (sizes.bounds(None), sizes.bounds(2 - M), sizes.conditions) == ((0, None), (None, 2), ())
    assert broadcast_shapes((None, None), (M, 3), None, sizes=sizes) is None
    assert broadcast_shapes((None, None), (M, N), sizes=sizes) == (None, 3)
    assert merge_dims(None, N, sizes=sizes) == 3


@pytest.mark.parametrize(
    ("a", "b", "low", "result", "recorded"),
    [
        ("S", "min(S,512)", 0, "S", ["S <= 512"]),
        ("N", "M", 2, "N", ["N == M"]),
        ("N", "M+2", 0, "M+2", ["N broadcasts with M+2"]),
        ("N", "M", 1, "max(N,M)", ["N broadcasts with M"]),
        ("N", "M", 0, "max(N,M)*min(N,M,1)", ["N broadcasts with M"]),
        ("N", "N+2", 0, "3", ["N == 1"]),
    ],
)
def test_broadcasting_two_sizes(a, b, low, result, recorded):
    sizes = Sizes(dict.fromkeys("NMS", (low, None)))
    tensors = [Tensor(float32, (Dim.parse(text),)) for text in (a, b)]
    assert promote(*tensors, sizes=sizes).shape == (Dim.parse(result),)
    assert texts(sizes) == recorded


def test_a_refused_promotion_requires_nothing():
    sizes = Sizes({"N": (2, 8), "M": (2, 8)})
    with pytest.raises(PromotionError, match=r"on axis -2, 9 and N \(which is at least 2"):
        promote(Tensor(float32, (N, N)), Tensor(float32, (9, M)), sizes=sizes)
    assert sizes.conditions == ()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Sizes({"N": (4, 2)}), "the range of N is empty"),
        (lambda: Sizes({"N": 4}), r"must be \(low, high\)"),
        (lambda: Sizes([("N", 4)]), "expected ranges like"),
        (lambda: Sizes(rigid="yes"), "rigid must be True or False"),
        (lambda: Sizes().proves(N, "=", 1), "a relation must be ==, !="),
        (lambda: Sizes().require(N, "==", 1.5), "expected an integer"),
        (lambda: merge_dims(N, M, sizes={"N": 1}), "must be a typeir.shapes.Sizes"),
        (lambda: Condition(N, "<", M).holds({"N": 1}), "'M' has no value"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InvalidTypeError, match=message):
        call()


def test_a_half_that_is_taken_away_leaves_the_other_half():
    n = Dim("N")
    padded = n // 4 + 1 + (n // 4 + 1) % 2
    assert Sizes().simplify(padded) == 2 * (n // 8) + 2
    assert all(padded.evaluate({"N": k}) == 2 * (k // 8) + 2 for k in range(32))


@pytest.mark.parametrize(
    ("pick", "inner", "flat"),
    [(Dim.max, 1, "max(N//4,3)"), (Dim.max, 9, "max(N//2,9)//2"), (Dim.min, 9, "min(N//4,3)")],
)
def test_an_extremum_of_a_quotient_of_an_extremum_is_flattened(pick, inner, flat):
    n = Dim("N")
    twice = pick(pick(n // 2, inner) // 2, 3)
    simple = Sizes().simplify(twice)
    assert simple == Dim.parse(flat)
    assert all(twice.evaluate({"N": k}) == simple.evaluate({"N": k}) for k in range(64))


@pytest.mark.parametrize("relation", ["<=", "broadcasts with"])
def test_an_answer_lasts_only_as_long_as_what_it_rests_on(relation):
    sizes = Sizes()
    assert not sizes.proves(N, relation, M)
    with sizes.trial():
        sizes.require(N, relation, M)
        assert sizes.proves(N, relation, M)
    assert not sizes.proves(N, relation, M)


def test_a_trial_forgets_what_a_clause_of_equal_claims_proved():
    sizes = Sizes()
    with sizes.trial():
        sizes.assume("N", "broadcasts to", 1)
        assert sizes.proves(1, "==", "N")
    assert not sizes.proves(1, "==", "N")


def test_a_trial_and_a_failed_step_forget_the_names_that_they_met():
    sizes = Sizes({"N": (1, None)})
    with sizes.trial():
        assert not sizes.proves("A", "==", "B")
        sizes.require("A", ">=", 2)
    with pytest.raises(InferenceError), sizes:
        sizes.require(Dim("C") + 1, "<=", 0)
    assert sizes.example() == {"N": 1}
    sizes.require("A", "==", "B")
    assert sizes.example() == {"N": 1, "A": 1, "B": 1}


def test_a_branch_keeps_the_names_that_it_met():
    sizes = Sizes()
    with sizes.branch("N", ">", 1):
        sizes.simplify("M")
    assert sizes.example().keys() == {"N", "M"}


def test_shorten_names_only_a_long_formula():
    sizes = Sizes({"N": (0, 100)})
    long = sum(Dim.min("N", k) for k in range(1, 31))
    name = sizes.shorten(long)
    assert str(name) == "_1"
    assert sizes.bounds(name) == (0, sum(range(1, 31)))
    assert [sizes.shorten(size) for size in (3, "N", Dim("N") + 1)] == [3, Dim("N"), Dim("N") + 1]
    with pytest.raises(InvalidTypeError, match="expected an integer, a name or a Dim, got None"):
        sizes.shorten(None)


def test_a_loop_with_a_step_of_0_is_refused():
    with pytest.raises(InferenceError, match="step of a loop cannot be 0"), Sizes().loop(0, "N", 0):
        pass
