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
        ("triton divide f16 f16", "f32"),
        ("triton divide Tensor[e5m2,(N,1)] Tensor[i8,(3)]", "Tensor[f32,(N,3)]"),
        ("triton float_math WeakFloat", "f32"),
        ("triton inplace i8 f16", "f16"),
        ("c compare Tensor[i8,(3)] f32", "Tensor[bool,(3)]"),
        ("exact compare Vector[i8,4] u8", "Vector[bool,4]"),
        ("numpy divide Vector[i8,4] Vector[i8,4]", "Vector[f64,4]"),
        ("numpy sum Vector[i8,4]", "i64"),
        ("numpy inplace Vector[f16,4] f32", "Vector[f16,4]"),
        ("numpy inplace f16 Vector[f32,4]", "Vector[f16,4]"),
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
        ("triton divide i32 u8", "cannot apply divide to Int32, UInt8 under the triton rules"),
        ("triton divide c64 f32", "they lack Complex64"),
        ("triton divide Tensor[f16,(2)] Tensor[f16,(3)]", "cannot broadcast"),
        ("torch compare u16 i8", "cannot promote UInt16, Int8"),
        ("numpy inplace i8 f32", "a result of Float32 cannot be stored as Int8; assign it instead"),
        ("numpy inplace Tensor[i8,(1)] Tensor[i8,(3)]", "does not have the shape of the target"),
        ("torch inplace Tensor[i8,(3)] Tensor[i8,(3,3)]", "does not have the shape of the target"),
    ],
)
def test_refusals(line, message):
    with pytest.raises(PromotionError, match=message):
        apply(line)


def test_sizes():
    a, b, sizes = (
        parse("Tensor[f16,(N)]"),
        parse("Tensor[i8,(M)]"),
        ti.shapes.Sizes({"N": (2, 9), "M": (2, 9)}),
    )
    with pytest.raises(PromotionError, match="cannot be stored"):
        result_type("inplace", b, a, rules="numpy", sizes=sizes)
    assert sizes.conditions == ()
    assert result_type("divide", a, b, rules="triton", sizes=sizes) is parse("Tensor[f32,(N)]")
    assert sizes.proves("N", "==", "M")


@pytest.mark.parametrize("rules", ["priority", "mindspore", "array_api", "c", "exact"])
def test_other_rule_sets_have_no_operators(rules):
    with pytest.raises(ti.UnsupportedTypeError, match="use the numpy, torch, jax or jax32 rules"):
        result_type("abs", ti.int8, rules=rules)
