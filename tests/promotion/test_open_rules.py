"""Rule sets from a function, with operators of their own, and extended."""

import itertools
import pickle

import pytest

import typeir as ti
from typeir import (
    InvalidTypeError,
    PromotionError,
    Tensor,
    float16,
    float32,
    float64,
    int8,
    int32,
    promote,
    uint32,
    weak_float,
)
from typeir.promotion import RuleSet, check_laws, diff_rules, explain, get_rules, result_type

TF32 = ti.Float.of(8, 10)


def widest(*numbers):
    return None if {int32, uint32} <= set(numbers) else max(numbers, key=lambda t: t.bits)


def divide(a, b):
    return None if b is int8 else float32


WIDEST = RuleSet.from_function("widest", [int8, int32, uint32, float64], widest)


def test_a_function_sees_all_the_operands():
    assert WIDEST.promote(int8, Tensor(int32, [2]), int8) is Tensor(int32, [2])
    assert WIDEST.try_promote(int32, float64, uint32) is None
    assert WIDEST.try_promote(float16) is None
    assert check_laws(WIDEST).counterexamples["total"] == ((int32, uint32), (uint32, int32))


def test_a_function_may_give_a_type_that_it_does_not_take():
    rules = RuleSet.from_function("up", [int8], lambda *numbers: int32)
    assert rules.promote(int8, int8) is int32
    assert check_laws(rules).counterexamples["idempotent"] == ((int8,),)


@pytest.mark.parametrize("result", ["f32", False, ti.Float(), Tensor(int8)], ids=str)
def test_a_function_must_give_a_number(result):
    rules = RuleSet.from_function("bad", [int8], lambda *numbers: result)
    with pytest.raises(InvalidTypeError, match="must give a concrete or weak number, or None"):
        rules.try_promote(int8, int8)
    with pytest.raises(InvalidTypeError, match="abs must give a concrete or weak number"):
        result_type("abs", int8, rules=WIDEST.with_operators(abs=lambda t: result))


def test_what_is_no_function_is_refused_at_once():
    with pytest.raises(InvalidTypeError, match="the function of a rule set must be a function"):
        RuleSet.from_function("bad", [int8], {})
    for operator in ("divide", "can_store"):
        with pytest.raises(InvalidTypeError, match=f"{operator} must be a function"):
            WIDEST.with_operators(**{operator: float32})


def test_an_operator_takes_operands_that_do_not_promote():
    rules = WIDEST.with_operators(divide=divide)
    assert result_type("divide", Tensor(int32, [3]), uint32, rules=rules) is Tensor(float32, [3])
    assert result_type("divide", int8, int32, rules=rules) is float32
    with pytest.raises(PromotionError, match="cannot apply divide to Int32, Int8"):
        result_type("divide", int32, int8, rules=rules)
    with pytest.raises(PromotionError, match="each operand must be a type"):
        result_type("divide", int32, 3, rules=rules)
    with pytest.raises(ti.UnsupportedTypeError, match="with_operators"):
        result_type("divide", int8, int32, rules=WIDEST)


def test_an_operator_that_is_left_out():
    rules = get_rules("c").with_operators()
    assert result_type("sum", Tensor(int8, [3]), rules=rules) is Tensor(int32, ())
    assert result_type("inplace", int8, float32, rules=rules) is float32
    numpy = get_rules("numpy").with_operators(divide=divide)
    assert result_type("sum", int8, rules=numpy) is ti.int64


def test_can_store():
    rules = WIDEST.with_operators(can_store=lambda result, target: target is int8)
    assert result_type("inplace", int8, int32, rules=rules) is int8
    with pytest.raises(PromotionError, match="Float64 cannot be stored as Int32"):
        result_type("inplace", int32, float64, rules=rules)


@pytest.mark.parametrize("name", ["widening", "priority", "jax", "jax32", "array_api", "c"])
def test_a_type_under_float32_changes_no_other_result(name):
    base = get_rules(name)
    rules = base.extend("more", {TF32: [float32]})
    assert (rules.name, rules.types) == ("more", (*base.types, TF32))
    assert (rules.promote(TF32, TF32), rules.promote(TF32, float64)) == (
        TF32,
        base.promote(float64),
    )
    assert diff_rules(base, rules) == {}
    assert base.try_promote(TF32, float32) is None


def test_an_extension_keeps_defaults_and_operators():
    rules = get_rules("jax").extend("tf32", {weak_float: [TF32], TF32: [float32]})
    assert (rules.promote(int8, TF32), rules.promote(float16, TF32)) == (TF32, float32)
    assert rules.concrete(weak_float) is float64
    assert result_type("divide", int8, int8, rules=rules) is float32
    assert check_laws(rules)


@pytest.mark.parametrize(
    ("name", "edges", "message"),
    [
        *((name, {}, "rules are no lattice") for name in ("numpy", "torch", "exact", "triton")),
        ("jax", {float32: [TF32], TF32: [float16]}, "it has the cycle"),
        ("jax", {float16: [TF32], ti.bfloat16: [TF32]}, "two least upper bounds"),
        ("jax", [TF32], "a lattice maps each type"),
    ],
)
def test_bad_extensions(name, edges, message):
    with pytest.raises(InvalidTypeError, match=message):
        get_rules(name).extend("bad", edges)


def test_a_table_in_which_two_types_beat_each_other_is_no_lattice():
    right = RuleSet.from_function("right", [int8, int32], lambda *numbers: numbers[-1])
    with pytest.raises(InvalidTypeError, match="the right rules are no lattice"):
        right.extend("bad", {})


def test_pickles():
    extended = get_rules("jax").extend("tf32", {TF32: [float32]})
    for rules in (WIDEST.with_operators(divide=divide), extended.with_operators(divide=divide)):
        stored = pickle.dumps(rules)
        loaded = pickle.loads(stored)
        assert b"._" not in stored
        assert (loaded.name, loaded.types, diff_rules(rules, loaded)) == (
            rules.name,
            rules.types,
            {},
        )
        assert result_type("divide", float64, float64, rules=loaded) is float32


def test_vectors_promote_as_their_lanes_do():
    rules = get_rules("torch")
    for a, b in itertools.product(rules.types, repeat=2):
        lane = rules.try_promote(a, b)
        assert rules.try_promote(ti.Vector(a, 4), ti.Vector(b, 4)) is (lane and ti.Vector(lane, 4))
    assert explain(ti.Vector(int32, 4), float16).casts[0].witness == 2049


TORCH_ON_NUMBERS = RuleSet.from_function(
    "flat", get_rules("torch").types, get_rules("torch").try_promote
)


def test_rules_that_differ_only_at_rank_0():
    found = diff_rules("torch", TORCH_ON_NUMBERS)
    assert found[float16, Tensor(float64, ())] == (Tensor(float16, ()), Tensor(float64, ()))
    assert (Tensor(float64, ()), float16) in found
    assert (int8, Tensor(float64, ())) not in found


def test_triton_divides_halves_in_float32():
    assert result_type("divide", float16, float16, rules="triton") is float32
    assert promote(float16, float16, rules="triton") is float16
