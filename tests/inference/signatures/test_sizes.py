"""Signatures under `sizes=`."""

import itertools

import pytest
from hypothesis import given, strategies as st

from typeir import AnyType, Dim, InferenceError, Tensor, Vector, float32, parse, substitute
from typeir.inference import Overloads, Signature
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
