"""`unify` and `Substitution`."""

import pickle
import re

import pytest
from hypothesis import given, settings, strategies as st

from tests.inference.relatives import relatives
from tests.strategies import types
from tests.user_types import Box, Pointer, Space
from typeir import (
    Dim,
    Float,
    InferenceError,
    Int,
    InvalidTypeError,
    List,
    Object,
    Tensor,
    Tuple,
    TypeVar,
    define_type,
    float16,
    float32,
    int8,
)
from typeir.inference import Substitution, unify

T, U = TypeVar("T"), TypeVar("U")
N, M = Dim("N"), Dim("M")


def sized(*shape):
    return Tensor(int8, shape)


def with_holes(t, random, filling):
    """Put variables in the place of some types and sizes, and note in `filling` what was there."""

    def hole(value, make):
        # One that stands for the same value may be used again, on either side.
        earlier = [key for key, other in filling.items() if other == value]
        key = random.choice([*earlier, make(f"hole {len(filling)}")])
        filling[key] = value
        return key

    if random.random() < 0.25 or isinstance(t, TypeVar):
        return hole(t, TypeVar)
    if isinstance(t, Tensor) and t.shape:
        shape = [hole(size, str) if random.random() < 0.5 else size for size in t.shape]
        t = type(t)(t.element, shape, t.layout)
    if isinstance(t, Box):  # It may hold a set, whose members cannot be paired.
        return t
    return t.map_children(lambda child: with_holes(child, random, filling))


@settings(max_examples=200)
@given(types, st.randoms(use_true_random=True))
def test_the_unifier_is_more_general_than_one_that_is_known(t, random):
    filling = {}
    a, b = with_holes(t, random, filling), with_holes(t, random, filling)
    solution, known = unify(a, b), Substitution(filling)
    for key in {*solution, *filling}:
        variable = Dim(key) if isinstance(key, str) else key
        assert known.apply(solution.apply(variable)) == known.apply(variable)


@given(types, st.randoms(use_true_random=True))
def test_what_may_stay_a_variable_does(t, random):
    filling = {}
    a = with_holes(t, random, filling)
    renamed = {k: f"{k}'" if isinstance(k, str) else TypeVar(f"{k.name}'") for k in filling}
    solution = unify(a, Substitution(renamed).apply(a))
    # Each hole is paired with its copy, one way or the other, and nothing else is bound.
    pairs = {frozenset([key, plain_name(value) or value]) for key, value in solution.items()}
    assert pairs == set(map(frozenset, renamed.items()))


def plain_name(value):
    return min(value.symbols) if isinstance(value, Dim) else None


@given(relatives(2))
def test_the_order_of_two_types_does_not_decide_whether_they_unify(pair):
    def unifies(a, b):
        try:
            unify(a, b)
        except InferenceError:
            return False
        return True

    assert unifies(*pair) == unifies(*pair[::-1])


@pytest.mark.parametrize(
    ("a", "b", "solution"),
    [
        (int8, int8, {}),
        (Tensor(T, (N, 3)), Tensor(float32, (8, M)), {T: float32, "N": 8, "M": 3}),
        (Tuple([T, U]), Tuple([List([U]), int8]), {T: List([int8]), U: int8}),
        (Tuple(repeated=T), Tuple(repeated=int8), {T: int8}),
        (Pointer(T), Pointer(int8), {T: int8}),
        (Box((N, T)), Box((4, int8)), {"N": 4, T: int8}),
        (sized(2 * N + 1), sized(9), {"N": 4}),
        (sized(N * M, M), sized(12, 3), {"N": 4, "M": 3}),
        (sized(N + 1), sized(M), {"M": N + 1}),
        (sized(N), sized(None), {"N": None}),
        (TypeVar("T", (int8, Float())), float16, {TypeVar("T", (int8, Float())): float16}),
        (TypeVar("T", Float()), U, {U: TypeVar("T", Float())}),
    ],
)
def test_solutions(a, b, solution):
    assert dict(unify(a, b)) == dict(unify(b, a)) == solution


def test_two_bounds_narrow_to_what_they_share():
    a, b = TypeVar("T", (int8, float16)), TypeVar("U", (Float(), Tuple()))
    assert unify(a, b).apply(b).bound is float16


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (T, List([T]), "TypeVar[T] would contain itself, as List[TypeVar[T]]"),
        (Tuple([T, U]), Tuple([List([U]), List([T])]), "would contain itself"),
        (Tuple([T, T]), Tuple([int8, float32]), "item 1: cannot unify Int8 with Float32"),
        (TypeVar("T", Float()), int8, "expected Float (the bound of T), got Int8"),
        (TypeVar("T", Float()), TypeVar("U", Int()), "no type is within both"),
        (sized(N, N), sized(2, 3), "dimension 1: cannot unify N (which is 2) with 3"),
        (sized(N), sized(N + 1), "dimension 0: cannot unify N with N+1"),
        (sized(2 * N), sized(7), "cannot unify 2*N with 7"),
        (sized(N + 5), sized(2), "cannot unify N+5 with 2"),
        (sized(N * M), sized(12), "cannot solve M*N = 12 for one name"),
        (sized(N + M), sized(0), "cannot solve M+N = 0"),
        (sized(2), sized(2, 3), "shape: cannot unify (2) with (2, 3)"),
        (Pointer(T), Pointer(T, Space.SHARED), "space: cannot unify"),
    ],
)
def test_refusals(a, b, message):
    with pytest.raises(InferenceError, match=re.escape(message)):
        unify(a, b)


def test_long_chains_need_no_recursion():
    variables = [TypeVar(f"T{number}") for number in range(3000)]
    assert unify(Tuple(variables), Tuple([*variables[1:], int8])).apply(variables[0]) is int8
    sizes = [sized(f"N{number}") for number in range(3000)]
    assert unify(Tuple(sizes), Tuple([*sizes[1:], sized(7)]))["N0"] == 7


def test_a_solution_past_the_limit_of_depth_is_refused():
    variables = [TypeVar(f"T{number}") for number in range(2000)]
    with pytest.raises(InferenceError, match="limit of 64 levels"):
        unify(Tuple(variables[:-1]), Tuple(List([v]) for v in variables[1:]))


def test_a_field_named_bound_is_no_bound_of_a_variable():
    @define_type
    class Counter(Object):
        bound: int

    assert unify(Counter(5), T)[T] is unify(T, Counter(5))[T] is Counter(5)


def test_heavily_shared_types():
    a, b = T, int8
    for _ in range(32):
        a, b = Tuple([a, List([a])]), Tuple([b, List([b])])
    is_right = unify(a, b).apply(a) is b
    assert is_right


def test_a_substitution_replaces_all_at_once():
    swap = Substitution({T: U, U: T, N: "M", "M": 2})
    assert swap.apply(Tuple([T, Tensor(U, (N, M + 1))])) is Tuple([U, Tensor(T, (M, 3))])
    assert (swap.apply(N * M), swap.apply(5), swap.apply(None)) == (2 * M, 5, None)
    assert swap[N] == swap["N"] == M
    assert pickle.loads(pickle.dumps(swap)) == eval(repr(swap)) == swap


@pytest.mark.parametrize("values", [[], {int8: int8}, {T: 3}, {"N": -1}, {N + 1: 3}, {"N": int8}])
def test_a_bad_substitution(values):
    with pytest.raises(InvalidTypeError):
        Substitution(values)
