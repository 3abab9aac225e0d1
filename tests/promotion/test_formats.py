"""Promotion of formats that are not built in, against a list of every value."""

import itertools

import pytest
from hypothesis import given, strategies as st

import typeir as ti
from tests.types.every_value import every_value
from tests.types.test_formats import TF32, tiny_formats
from typeir import NUMBER_TYPES, Float, Int, PromotionError, UInt, can_cast, promote
from typeir.promotion import RULE_SETS, RuleSet, check_laws, diff_rules, explain
from typeir.strategies import number_formats, number_types

EXACT = RULE_SETS["exact"]
E6M9, WIDE = Float.of(6, 9), Float.of(9, 24)
LOSSLESS = RuleSet.from_lattice(
    "lossless", {UInt(3): [Int(5)], Int(1): [Int(5)], Int(5): [E6M9], E6M9: [TF32], TF32: [WIDE]}
)


def test_every_lossy_cast_of_tiny_formats_has_a_witness():
    values = {t: every_value(t) for t in tiny_formats()}
    for target in values:
        rules = RuleSet.from_priority("to", [*(t for t in values if t is not target), target])
        for cast in explain(*values, rules=rules).casts:
            lost = values[cast.source] - values[target]
            assert cast.lossless == (not lost)
            assert cast.lossless or float(cast.witness).hex() in lost, cast


@given(number_formats(), number_formats())
def test_a_cast_is_lossless_or_has_a_witness(source, target):
    rules = RuleSet.from_priority("to", list(dict.fromkeys([source, target])))
    cast, _ = explain(source, target, rules=rules).casts
    assert cast.lossless == (cast.witness is None)


@given(st.lists(number_formats() | number_types(), min_size=1, max_size=3))
def test_exact_gives_the_narrowest_operand_or_constant_that_holds_all(operands):
    has_float = any(isinstance(t, Float) for t in operands)
    holders = [
        t
        for t in (*operands, *NUMBER_TYPES)
        if all(can_cast(each, t) for each in operands)
        and (isinstance(t, Float | ti.Complex) or not has_float)
    ]
    (result,) = set(itertools.starmap(EXACT.try_promote, itertools.permutations(operands)))
    assert result in holders if holders else result is None
    assert result in (None, ti.bool_) or result.bits == min(t.bits for t in holders)


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [
        (Int(24), ti.uint16, Int(24)),
        (Int(24), UInt(24), ti.int32),
        (UInt(1), UInt(1), UInt(1)),
        (UInt(1), Int(1), ti.int2),
        (ti.float16, ti.bfloat16, ti.float32),
        (ti.Tensor(TF32, [2]), ti.bfloat16, ti.Tensor(TF32, [2])),
    ],
)
def test_exact(a, b, result):
    assert promote(a, b, rules="exact") is result


def test_a_lossless_lattice_reports_no_loss():
    assert not any(check_laws(LOSSLESS).counterexamples.values())
    lossy = check_laws(RuleSet.from_priority("lossy", [Int(24), TF32])).counterexamples["lossless"]
    assert lossy == ((Int(24), TF32), (TF32, Int(24)))


def test_a_diff_with_exact_covers_the_other_formats():
    assert diff_rules("exact", LOSSLESS)[UInt(3), Int(1)] == (ti.int4, Int(5))


@pytest.mark.parametrize(
    ("operands", "rules", "advice"),
    [
        ((Int(24), ti.int8), "numpy", r"lack Int\[24\]; cast to Int32, which holds .* exact rules"),
        ((ti.int4, UInt(3)), LOSSLESS, r"lack Int4; cast to Int\[5\], which holds every value"),
        ((Int(63), TF32), "exact", "no type for this mix; cast to a type such as Float64"),
    ],
)
def test_refusals_give_advice(operands, rules, advice):
    with pytest.raises(PromotionError, match=advice):
        promote(*operands, rules=rules)
