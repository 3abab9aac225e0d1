"""The shapes and the refusals of `result_type`. Its elements are checked against the systems."""

import pytest

import typeir as ti
from typeir import PromotionError, parse
from typeir.promotion import result_type


def apply(line):
    rules, op, *operands = line.split()
    return result_type(op, *map(parse, operands), rules=rules)


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("numpy Divide Tensor[i8,(N,1)] Tensor[i8,(3)]", "Tensor[f64,(N,3)]"),
        ("numpy divide WeakInt WeakInt", "WeakFloat"),
        ("torch divide WeakInt WeakInt", "WeakFloat"),
        ("torch compare Tensor[i8,(2,3),NC] WeakFloat", "Tensor[bool,(2,3),NC]"),
        ("torch sum Tensor[bool,(2,3),NC]", "Tensor[i64,()]"),
        ("numpy inplace Ref[Tensor[f16,(N,3)]] Tensor[f64,(M,1)]", "Ref[Tensor[f16,(N,3)]]"),
        ("numpy inplace Tensor[f16,(2)] Tensor[f16]", "Tensor[f16,(2)]"),
        ("numpy inplace i8 Tensor[i16,(3)]", "Tensor[i8,(3)]"),
        ("numpy Float-Math i16", "f32"),
        ("jax inplace Tensor[i8,(1)] Tensor[f16,(3)]", "Tensor[f16,(3)]"),
    ],
)
def test_results(line, result):
    assert apply(line) is parse(result)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("numpy add i8 i8", "the operator must be divide, inplace, .* or abs, got 'add'"),
        ("numpy abs i8 i8", "abs takes 1 operand, got 2"),
        ("torch abs bool", "cannot apply abs to Bool under the torch rules"),
        ("torch compare u16 i8", "cannot promote UInt16, Int8"),
        ("numpy inplace i8 f32", "a result of Float32 cannot be stored as Int8; assign it instead"),
        ("numpy inplace Tensor[i8,(1)] Tensor[i8,(3)]", "does not have the shape of the target"),
        ("torch inplace Tensor[i8,(3)] Tensor[i8,(3,3)]", "does not have the shape of the target"),
    ],
)
def test_refusals(line, message):
    with pytest.raises(PromotionError, match=message):
        apply(line)


@pytest.mark.parametrize("rules", ["priority", "mindspore", "array_api", "c", "exact"])
def test_other_rule_sets_have_no_operators(rules):
    with pytest.raises(ti.UnsupportedTypeError, match="use the numpy, torch, jax or jax32 rules"):
        result_type("abs", ti.int8, rules=rules)
