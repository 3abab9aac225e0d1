"""`promote` under the default rules."""

import itertools

import pytest

import typeir as ti
from tests.reference import SOURCE_TABLES
from typeir import PromotionError, float32, int8, parse, promote, weak_float, weak_int
from typeir.promotion import diff_rules, explain, get_rules

RANKS = {ti.parse(name): rank for name, rank in SOURCE_TABLES["mindspore"]["TYPE_PRIORITY"].items()}
RANKS |= {weak_int: RANKS[ti.bool_] + 0.5, weak_float: RANKS[ti.int64] + 0.5}


@pytest.mark.parametrize("count", [1, 2, 3])
def test_under_priority_the_highest_operand_wins(count):
    for operands in itertools.product(RANKS, repeat=count):
        # The second time, a pair comes from the cache.
        results = [promote(*operands, rules="priority") for _ in range(2)]
        assert results == [max(operands, key=RANKS.get)] * 2


def test_by_default_the_result_is_the_first_type_that_holds_the_operands_of_its_kind():
    np, _ = pytest.importorskip("numpy"), pytest.importorskip("ml_dtypes")

    def holds(t, operand):
        if operand.weak or isinstance(t, ti.Float) != isinstance(operand, ti.Float):
            return True
        return not t.weak and np.can_cast(operand.name, t.name)

    for operands in itertools.product(RANKS, repeat=3):
        winner = max(operands, key=RANKS.get)
        kind = [t for t in sorted(RANKS, key=RANKS.get) if type(t) in type(winner).__mro__]
        choices = (t for t in [winner, *kind] if all(holds(t, x) for x in operands))
        assert (
            promote(*operands)
            is explain(*operands).result
            is (winner if winner.weak else next(choices))
        )


def test_the_default_differs_from_priority_in_eight_ordered_pairs():
    results = {"u8 i8": "i16", "bf16 f16": "f32", "bf16 f32": "f32", "bf16 f64": "f64"}
    pairs = {tuple(map(parse, pair.split())): parse(result) for pair, result in results.items()}
    differences = diff_rules("widening", "priority")
    assert {pair: ours for pair, (ours, _) in differences.items()} == {
        order: result for pair, result in pairs.items() for order in (pair, pair[::-1])
    }
    assert get_rules("widening").types == get_rules("priority").types


@pytest.mark.parametrize(
    "t", [t for t in (*ti.NUMBER_TYPES, ti.weak_complex) if t not in RANKS], ids=str
)
def test_every_other_number_is_refused(t):
    assert get_rules("priority").try_promote(t, t) is None
    with pytest.raises(PromotionError, match=f"{t}, Int8 under the widening rules: .*lack {t};"):
        promote(t, int8)


@pytest.mark.parametrize(
    ("operands", "result"),
    [
        ("Tensor[i8,(N,1)] Tensor[f16,(3)]", "Tensor[f16,(N,3)]"),
        ("Vector[i8,4] Vector[f16,4]", "Vector[f16,4]"),
        ("f32 Vector[i8,3] WeakInt", "Vector[f32,3]"),
        ("Vector[i8] Vector[i16,2]", "Vector[i16,2]"),
        ("Tensor[i8,()] f64", "Tensor[f64,()]"),
        ("Tensor[i8,(2)] WeakFloat", "Tensor[WeakFloat,(2)]"),
        ("Tensor[i8] Tensor[i8,(2)]", "Tensor[i8]"),
        ("Ref[Tensor[i8,(2)]] WeakInt", "Tensor[i8,(2)]"),
        ("Tensor[i8,(2,3),NC] Tensor[i8,(3)]", "Tensor[i8,(2,3),NC]"),
        ("Tensor[i8,(2,3),NC] Tensor[i8,(2,3),HW]", "Tensor[i8,(2,3)]"),
    ],
)
def test_tensors_and_vectors(operands, result):
    assert promote(*map(parse, operands.split())) is parse(result)


def test_defaults():
    t = ti.Tuple([weak_int, ti.Tensor(weak_float), int8])
    for rules in map(get_rules, ["widening", "priority"]):
        assert rules.concrete(t) is ti.Tuple([ti.int64, ti.Tensor(float32), int8])


@pytest.mark.parametrize(
    ("operands", "message"),
    [
        ([], "needs at least one operand"),
        ([ti.Int(), int8], "Int is generic; use Bool, "),
        ([ti.Tensor(), int8], "Tensor is not a number, or a tensor of numbers"),
        ([ti.String(), int8], "String is not a number, or a tensor of numbers"),
        ([ti.Vector(int8, 2), ti.Vector(int8, 3)], "vectors need equal lanes, got 2 and 3"),
        ([ti.Vector(int8, 2), ti.Tensor(int8, [2])], "and not with tensors"),
        ([ti.Vector(), int8], "Vector is not a number"),
        ([[int8], int8], "each operand must be a type"),
        ([ti.Tensor(int8, [2]), ti.Tensor(int8, [3])], r"cannot broadcast \(2\) with \(3\)"),
    ],
)
def test_refusals(operands, message):
    with pytest.raises(PromotionError, match=message):
        promote(*operands)


@pytest.mark.parametrize("t", [ti.bfloat16, ti.int4])
def test_the_numpy_rules_say_that_they_leave_out_ml_dtypes(t):
    with pytest.raises(PromotionError, match=f"lack {t}, as they leave out ml_dtypes"):
        promote(t, float32, rules="numpy")
    with pytest.raises(PromotionError, match=f"lack {t};"):
        promote(t, float32, rules="array_api")
