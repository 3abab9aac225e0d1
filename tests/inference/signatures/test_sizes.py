"""Signatures under `sizes=`."""

import itertools

import pytest
from hypothesis import given, strategies as st

from typeir import Dim, InferenceError, Tensor, float32, parse, substitute
from typeir.inference import Overloads, Signature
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
