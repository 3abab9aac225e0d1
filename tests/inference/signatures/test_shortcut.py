"""A signature that has met some elements before answers as a new one does."""

from random import Random

import pytest

import typeir as ti
from typeir import InferenceError, Tensor
from typeir.inference import Signature
from typeir.kernel import Literal

ELEMENTS = [ti.int8, ti.float16, ti.float64, ti.weak_float, ti.Float()]
SHAPES = [(), (), (1,), (3,), ("N",), (2, 3), (None, 3), None]


def outcome(signature, arguments, rules):
    try:
        return signature.infer(*arguments, rules=rules)
    except InferenceError as error:
        return str(error), error.argument


@pytest.mark.parametrize(
    "text",
    [
        "(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]",
        "(Tensor[T,(...S,N)], Tensor[U,(N)]) -> Func[(T), Tensor[U,(...S,2*N)]] where U: Float",
        "(Tensor[T,(*B,K)], Tensor[T,(...S,N)]) -> Tensor[T,(*B,...S,K-N,?,2)]",
        "(Tensor[T,(N,3)], Tensor[U,(...S,N)]) -> U",
        "(Tensor[T,(...S)], Tensor[T,(...S)]) -> Tensor[Bool,(...S)]",
        "(T, b: Tensor[T,(*B)] = Tensor[f16,(2)]) -> Tuple[T,Tensor[Bool,(*B)]]",
    ],
)
def test_many_calls(text):
    random, used, accepted = Random(text), Signature.parse(text), 0

    def argument():
        element = random.choice(ELEMENTS)
        return random.choice([element, Literal(1), *[Tensor(element, random.choice(SHAPES))] * 6])

    for _ in range(500):
        call = (
            [argument() for _ in range(random.choice([1, 2, 2, 2]))],
            random.choice([None, "torch"]),
        )
        answer = outcome(used, *call)
        assert answer == outcome(Signature.parse(text), *call), call
        accepted += isinstance(answer, ti.Type)
    assert accepted > 3


@pytest.mark.parametrize("text", ["(T, T) -> Bool", "(T, U) -> Bool where U: Tensor[f32,(2),NCHW]"])
@pytest.mark.parametrize(
    "other", [Tensor(ti.float32, (3,), "NCHW"), Tensor(ti.float32, (2,), "NHWC")]
)
def test_a_variable_that_meets_whole_tensors_compares_them_at_every_call(text, other):
    signature, t = Signature.parse(text), Tensor(ti.float32, (2,), "NCHW")
    assert signature.infer(t, t) is ti.bool_
    with pytest.raises(InferenceError, match="argument 2"):
        signature.infer(t, other)


def test_what_one_rule_set_gave_is_not_given_under_another():
    add = Signature.parse("(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]")
    for size in range(2, 5):
        operands = Tensor(ti.int32, (size,)), Tensor(ti.float16, (size,))
        assert add.infer(*operands, rules="numpy").element is ti.float64
        assert add.infer(*operands, rules="torch").element is ti.float16
