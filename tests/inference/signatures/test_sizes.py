"""Signatures under `sizes=`."""

import itertools
import pickle

import pytest
from hypothesis import example, given, settings, strategies as st

from typeir import AnyType, Dim, InferenceError, Tensor, Vector, float32, parse, substitute
from typeir.inference import Overloads, Signature, join
from typeir.kernel import Literal
from typeir.shapes import Sizes

N, M = Dim("n"), Dim("m")
MATMUL = Signature.parse("(Tensor[T,(*B,M,K)], Tensor[T,(*B,K,N)]) -> Tensor[T,(*B,M,N)]")
SIGNATURES = [
    MATMUL,
    *map(
        Signature.parse,
        [
            "(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]",
            "(Tensor[T,(...S)], Tensor[T,(...S)]) -> Tensor[T,(...S)]",
            "(T, T) -> T",
            "(Tensor[T,(*B,2*N)], Tensor[T,(*B,N+K)]) -> Tensor[T,(*B,K,min(N,2))]",
            "(Tensor[T,(*B,K)], Tensor[T,(*C,K*N)]) -> Tensor[T,(*C,N)]",
        ],
    ),
]
OVERLOADS = Overloads(SIGNATURES[2], Signature.parse("(Tensor[T,(N)], Tensor) -> Tensor[T,(N+1)]"))
tensors = st.builds(
    Tensor,
    st.just(float32),
    st.lists(st.sampled_from([N, M, 1, 2, N + 1, 2 * M]), min_size=1, max_size=3),
)
MORE = [
    Signature.parse("(Tensor[T,(N,M)], Tensor[T,(N,M)]) -> T"),
    Signature.parse("(Tensor[T,(*B,N)], Tensor[T,(*B,M)]) -> Tensor[T,(*B,N-M,8//M)]"),
]
hard_tensors = st.builds(
    Tensor,
    st.just(float32),
    st.lists(
        st.sampled_from(
            [N, M, 0, 1, 2, 6, None, N + 2, 2 * M, N * M, N // 2, N % 2, Dim.min(N, 2)]
        ),
        min_size=1,
        max_size=3,
    ),
)


def tensor(shape):
    return parse(f"Tensor[f32,({shape})]")


@given(st.sampled_from([*SIGNATURES, OVERLOADS]), tensors, tensors, st.booleans())
def test_each_concrete_call_agrees(signature, a, b, rigid):
    sizes = Sizes({"m": (1, None)}, rigid=rigid)
    try:
        result = signature.infer(a, b, sizes=sizes)
    except InferenceError:
        result = None
        assert not sizes.conditions
    for n, m in itertools.product(range(5), range(1, 5)):
        world = {"n": n, "m": m}
        try:
            real = signature.infer(substitute(a, world), substitute(b, world))
        except InferenceError:
            assert result is None or not rigid or "K*N" in str(signature)
            continue
        assert result is not None or rigid
        if (
            result is not None
            and result.shape is not None
            and not (rigid and signature is OVERLOADS)
        ):
            assert all(condition.holds(world) for condition in sizes.conditions)
            pairs = zip(substitute(result, world).shape, real.shape, strict=True)
            assert all(ours in (None, theirs) for ours, theirs in pairs)


@settings(max_examples=300)
@given(st.sampled_from([*SIGNATURES, *MORE, OVERLOADS]), hard_tensors, hard_tensors)
@example(MORE[0], Tensor(float32, (N * M, N * M)), Tensor(float32, (6, 8)))
@example(MORE[0], Tensor(float32, (N // 2, N // 2)), Tensor(float32, (3, 4)))
def test_the_same_calls_are_refused_with_sizes_and_without(signature, a, b):
    def is_refused(sizes):
        try:
            signature.infer(a, b, sizes=sizes)
        except InferenceError:
            return True
        return False

    assert is_refused(None) == is_refused(Sizes()) == is_refused(None)


@pytest.mark.parametrize(("second", "argument"), [("P+S", "512"), ("P+2*S", "p+q"), ("P*S", "512")])
def test_overloads_join_where_a_solved_size_may_not_exist(second, argument):
    first = Signature.parse(f"(Tensor[f32,(P)], Tensor[f32,({second})]) -> f32")
    overloads = Overloads(first, Signature.parse("(Any, Any) -> i8"))
    worlds = [{"p": p, "q": q} for p in (1, 600) for q in (1, 2)]
    arguments = tensor("p"), tensor(argument)
    real = {overloads.infer(*(substitute(t, world) for t in arguments)) for world in worlds}
    for sizes in None, Sizes():
        assert overloads.infer(*arguments, sizes=sizes) is join(*real)
        assert not (sizes and sizes.conditions)


@pytest.mark.parametrize("formula", ["max(N,0)", "min(N,0)", "N//2", "N%4", "max(N+5,2)", "2*N+1"])
def test_a_literal_may_be_negative(formula):
    signature = Signature.parse(f"(Literal[N]) -> Literal[Dim[{formula}]]")
    for each in signature, Signature.parse(str(signature)), pickle.loads(pickle.dumps(signature)):
        symbolic = each.infer(Literal(N - 9)).value
        for n in -9, -3, 0, 4:
            expected = eval(formula, {"N": n})
            assert each.infer(Literal(n)).value == substitute(symbolic, {"n": n + 9}) == expected


@pytest.mark.parametrize(
    ("text", "before", "fits", "too_large"),
    [
        ("(u8) -> None", "", 255, -1),
        ("(f16 | None) -> None", "", float("inf"), 1e10),
        ("(c64) -> None", "", 1e30, 1e300),
        ("(Tensor[i8,(*B)]) -> None", "", N, N + 128),
        ("(kernel.Pointer[T], T) -> None", "kernel.Pointer[i8]", -128, 1000),
        ("(Tensor[T,(*B)], Tensor[T,(*B)]) -> None", "Tensor[u8,(2)]", 3, 256),
        ("(T) -> T where T: u8 | i16", "", -1, 2**15),
    ],
)
def test_a_literal_must_be_in_the_range_of_the_type_that_it_adopts(text, before, fits, too_large):
    signature, before = Signature.parse(text), parse(f"Tuple[{before}]").elements
    for rules in None, "jax":
        signature.infer(*before, Literal(fits), rules=rules)
        with pytest.raises(InferenceError, match=f"argument {len(before) + 1}"):
            signature.infer(*before, Literal(too_large), rules=rules)


def test_a_forgotten_transpose():
    arguments = tensor("seq,hidden"), tensor("vocab,hidden")
    with pytest.raises(InferenceError, match="cannot prove that hidden == vocab") as caught:
        MATMUL.infer(*arguments, sizes=Sizes(rigid=True))
    assert caught.value.argument == 2
    sizes = Sizes()
    assert MATMUL.infer(*arguments, sizes=sizes) is tensor("seq,hidden")
    assert list(map(str, sizes.conditions)) == ["hidden == vocab"]


def test_a_new_size_is_fresh_at_each_call():
    unique = Signature.parse("(Tensor[T,(N)]) -> Tensor[T,(K,K)] where new K")
    sizes = Sizes()
    assert unique.infer(tensor("n"), sizes=sizes) is tensor("_1,_1")
    assert Overloads(MATMUL, unique).infer(tensor("n"), sizes=sizes) is tensor("_2,_2")
    assert unique.infer(tensor("n")) is tensor("?,?")


def test_overloads_require_only_what_every_choice_needs():
    sizes = Sizes()
    assert OVERLOADS.infer(tensor("n"), tensor("m"), sizes=sizes) is tensor("?")
    assert OVERLOADS.resolve(tensor("n,2"), tensor("m,2"), sizes=sizes) is SIGNATURES[2]
    assert not sizes.conditions
    assert OVERLOADS.infer(tensor("n,2"), tensor("m,2"), sizes=sizes) is tensor("n,2")
    assert list(map(str, sizes.conditions)) == ["n == m"]
    assert OVERLOADS.infer(tensor("n"), tensor("m"), sizes=sizes) is tensor("n")


def floats(*shape):
    return Tensor(float32, shape)


def test_an_integer_that_is_used_as_a_size_is_not_negative():
    signature = Signature.parse("(Literal[A]) -> Tensor[f32,(max(A+5,2))]")
    with pytest.raises(InferenceError, match="argument 1"):
        signature.infer(Literal(-4))
    assert signature.infer(Literal(N - 4), sizes=(sizes := Sizes())) is floats(N + 1)
    assert sizes.bounds(N) == (4, None)
    assert Signature.parse("(Literal[A]) -> Literal[A]").infer(Literal(-4)) is Literal(-4)


@pytest.mark.parametrize(("result", "least"), [("K-4", 4), ("min(8//K,3)", 1), ("K+4", 0)])
def test_the_sizes_of_a_result_must_exist(result, least):
    signature = Signature.parse(f"(Tensor[T,(K)]) -> Tensor[T,({result})]")
    for _ in range(3):  # Later calls may be answered from a cache.
        signature.infer(floats(N), sizes=(sizes := Sizes()))
        assert sizes.bounds(N) == (least, None)


def test_a_new_size_is_none_of_the_arguments():
    signature = Signature.parse("(Tensor[T,(*B)]) -> Tensor[T,(*B,K)] where new K")
    assert signature.infer(floats("_1"), sizes=Sizes()) is floats("_1", "_2")


def test_a_symbolic_size_as_a_number_of_lanes():
    signature = Signature.parse("(Tensor[T,(K)]) -> Vector[T,K]")
    assert signature.infer(floats(N)) is Vector(float32)
    assert signature.infer(floats(N), sizes=Sizes({"n": (4, 4)})) is Vector(float32, 4)


@pytest.mark.parametrize(
    "first",
    [
        "(Tensor[T,(K)]) -> Tensor[T,(K-4)]",
        "(Tensor[T,(K)]) -> Vector[T,K]",
        "(Tensor[T,(1)]) -> T",
    ],
)
def test_overloads_join_if_only_some_sizes_fit_the_first(first):
    overloads = Overloads(Signature.parse(first), Signature.parse("(Tensor[T,(K)]) -> TypeType"))
    for sizes in (None, Sizes(), Sizes(rigid=True)) * 2:
        assert overloads.infer(floats(N), sizes=sizes) is AnyType()


def test_rigid_overloads_refuse_sizes_that_may_fit_none():
    overloads = Overloads(*(Signature.parse(f"(Tensor[T,({n})]) -> T") for n in (1, 2)))
    with pytest.raises(InferenceError, match="cannot prove"):
        overloads.infer(floats(N), sizes=Sizes(rigid=True))
