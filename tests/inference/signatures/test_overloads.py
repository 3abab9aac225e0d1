"""`Overloads`."""

import pickle
from random import Random

import pytest

import typeir as ti
from tests.inference.signatures import blurring
from typeir import InferenceError, InvalidTypeError, Tensor, float32, int8, parse
from typeir.inference import Overloads, Signature, is_subtype
from typeir.shapes import Sizes

DOT = Overloads(
    Signature.parse("(Tensor[T,(K)], Tensor[T,(K)]) -> T"),
    Signature.parse("(Tensor[T,(M,K)], b: Tensor[T,(K,N)]) -> Tensor[T,(M,N)]"),
)
WIDEN = Overloads(
    *map(
        Signature.parse, ["(Tensor[f16,(2)]) -> f32", "(Tensor[Float,(N)]) -> f64", "(Any) -> Bool"]
    )
)


def test_what_one_rank_rules_out_is_not_held_against_another():
    by_rank = Overloads(*map(Signature.parse, ["(Tensor[T,(M,N)]) -> i8", "(Any) -> f32"]))
    results = [by_rank.infer(Tensor(int8, shape)) for shape in [(2,), (2, 2), (3,), (3, 3)]]
    assert results == [float32, int8, float32, int8]


def test_the_first_that_fits():
    a, b = Tensor(int8, (2, 3)), Tensor(float32, (3, "N"))
    assert DOT.resolve(a, named={"b": b}, rules="jax") is DOT.signatures[1]
    assert DOT.infer(a, b, rules="jax") is Tensor(float32, (2, "N"))


@pytest.mark.parametrize(
    ("argument", "result"),
    [
        ("Tensor[f16,(2)]", "f32"),
        ("Tensor[f32,(?)]", "f64"),
        ("Tensor[Float,(3)]", "f64"),
        ("Tensor[f16,(N)]", "Float"),
        ("Tensor[Float,(2)]", "Float"),
        ("Tensor[f16]", "Number"),
        ("String", "Bool"),
        ("Unknown", "Number"),
    ],
)
def test_an_unknown_that_decides_the_choice_gives_the_join(argument, result):
    assert WIDEN.infer(parse(argument)) is parse(result)


def test_unknown_may_fit_any_of_them_and_a_problem_is_passed_on_by_the_first():
    by_kind = Overloads(*map(Signature.parse, ["(Int) -> i8", "(Float) -> f32"]))
    assert by_kind.infer(ti.Unknown()) is ti.Number()
    problem = ti.Problem()
    assert DOT.infer(problem, problem) is DOT.infer(problem, problem, sizes=Sizes()) is problem


@pytest.mark.parametrize("form", ["Tuple[{}]", "List[Tuple[i8,{}]]", "Tuple[Tensor[{},(2)]]"])
def test_unknown_may_decide_the_choice_at_any_depth(form):
    texts = f"({form.format('Int')}) -> i8", f"({form.format('Float')}) -> f32"
    by_kind = Overloads(*map(Signature.parse, texts))
    assert by_kind.infer(parse(form.format("f16"))) is float32
    assert by_kind.infer(parse(form.format("Unknown"))) is ti.Number()


def test_a_refusal_gives_each_reason():
    with pytest.raises(InferenceError) as caught:
        DOT.infer(Tensor(int8, (2, 3)), Tensor(int8, (4, 5)))
    assert str(caught.value).splitlines() == [
        "no overload fits:",
        "  (Tensor[T,(K)], Tensor[T,(K)]) -> T",
        "    argument 1: expected rank 1, got the shape (2,3)",
        "  (Tensor[T,(M,K)], b: Tensor[T,(K,N)]) -> Tensor[T,(M,N)]",
        "    argument 2, dimension 0: expected K = 3 (from argument 1, dimension 1), got 4",
    ]
    assert caught.value.argument is None
    with pytest.raises(InferenceError) as caught:
        DOT.resolve(ti.String(), int8)
    assert (caught.value.argument, caught.value.got) == (1, ti.String())


def test_sizes_learn_only_from_the_one_signature_that_fits():
    sizes, vectors = Sizes(), (Tensor(int8, ["N"]), Tensor(int8, ["M"]))
    assert DOT.resolve(*vectors, sizes=sizes) is DOT.signatures[0]
    assert WIDEN.infer(parse("Tensor[f16,(N)]"), sizes=sizes) is ti.Float()
    with pytest.raises(InferenceError, match="no overload fits"):
        DOT.infer(Tensor(int8, ["N"]), Tensor(float32, ["M"]), sizes=sizes)
    assert sizes.conditions == ()
    assert DOT.infer(*vectors, sizes=sizes) is int8
    assert sizes.proves("N", "==", "M")
    assert DOT.infer(Tensor(int8, ["N", "K"]), Tensor(ti.Unknown(), [3, 2]), sizes=sizes)
    assert DOT.infer(Tensor(ti.String(), ["L"]), Tensor(ti.String(), [4]), sizes=sizes)
    assert (sizes.simplify("K"), sizes.simplify("L")) == (3, 4)


def test_what_sizes_know_decides_the_choice():
    argument = parse("Tensor[f16,(N)]")
    assert WIDEN.infer(argument, sizes=Sizes({"N": (2, 2)})) is float32
    assert WIDEN.infer(argument, sizes=Sizes({"N": (3, None)})) is ti.float64


def test_an_unknown_argument_fits_as_it_does_a_signature():
    signature, arguments = (
        Signature.parse("(T, T) -> T where T: Number"),
        (Tensor(int8, [2]), ti.Unknown()),
    )
    assert Overloads(signature).infer(*arguments, rules="jax") is ti.Unknown()


def test_it_is_a_value():
    assert pickle.loads(pickle.dumps(DOT)) == Overloads(*DOT.signatures) == DOT != WIDEN
    assert eval(repr(DOT), vars(ti) | globals()) == DOT
    assert Overloads(*map(Signature.parse, str(DOT).splitlines())) == DOT


@pytest.mark.parametrize("signatures", [(), ("(T) -> T",)])
def test_it_takes_signatures(signatures):
    with pytest.raises(InvalidTypeError, match="one or more Signatures"):
        Overloads(*signatures)


@pytest.mark.parametrize("rules", [None, "torch"])
def test_it_is_the_first_that_fits_a_concrete_call_and_above_that_for_a_blurred_one(rules):
    random, checked = Random(rules), 0
    numbers = ti.promotion.get_rules("torch").types
    while checked < 100:
        signatures = [blurring.signature(random, count=2) for _ in range(4)]
        concrete, _ = blurring.arguments(random.choice(signatures), numbers, random)
        results = [t for s in signatures if (t := blurring.try_infer(s, concrete, rules))]
        assert blurring.try_infer(Overloads(*signatures), concrete, rules) is [*results, None][0]
        if results:
            values, checked = {}, checked + 1
            abstract = [blurring.blurred(t, values, random) for t in concrete]
            claim = Overloads(*signatures).infer(*abstract, rules=rules)
            assert is_subtype(results[0], ti.substitute(claim, values))
