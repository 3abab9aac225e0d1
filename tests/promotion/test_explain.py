"""`explain`, whose witnesses are really converted."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import typeir as ti
from typeir import NUMBER_TYPES, Tensor, can_cast
from typeir.buffers import convert, decode, encode
from typeir.promotion import RULE_SETS, RuleSet, explain
from typeir.strategies import promotable, values


def is_same(a, b):
    """Equality under which NaN is itself, and the zeros differ."""
    parts = zip((a.real, a.imag), (b.real, b.imag), strict=True)
    return all(repr(float(x)) == repr(float(y)) and (x == y or x != x) for x, y in parts)


def survives(value, source, target):
    stored = encode([value], source)
    assert is_same(decode(stored, source)[0], value), "it must be a value of the source"
    return is_same(decode(convert(stored, source, target), target)[0], value)


@pytest.mark.parametrize("target", NUMBER_TYPES, ids=str)
def test_every_lossy_cast_has_a_witness_that_changes(target):
    rules = RuleSet.from_priority("to", [*(t for t in NUMBER_TYPES if t is not target), target])
    for cast in explain(*NUMBER_TYPES, rules=rules).casts:
        assert cast.lossless == can_cast(cast.source, target)
        if isinstance(cast.source, ti.Complex) and not isinstance(target, ti.Complex):
            assert cast.witness.imag
        elif not cast.lossless:
            assert not survives(cast.witness, cast.source, target)


@pytest.mark.parametrize("name", RULE_SETS)
def test_weak_types_have_the_values_of_their_defaults(name):
    rules = RULE_SETS[name]
    for pair in itertools.combinations(rules.types, 2):
        for cast in explain(*pair, rules=name).casts if rules.try_promote(*pair) else ():
            source, target = rules.concrete(cast.source), rules.concrete(cast.target)
            assert cast.lossless == can_cast(source, target)
            assert cast.lossless or not survives(cast.witness, source, target)


@given(promotable("exact", 3), st.data())
def test_exact_never_loses_a_value(operands, data):
    for cast in explain(*operands, rules="exact").casts:
        assert cast.lossless
        assert survives(data.draw(values(cast.source)), cast.source, cast.target)


def test_one_cast_an_operand():
    explanation = explain(Tensor(ti.int16, [2]), ti.int8, ti.float16, ti.int8)
    assert explanation.result is Tensor(ti.float16, [2])
    assert str(explanation).splitlines() == [
        "Tensor[Float16,(2)]",
        "  Int16 to Float16 changes values, such as 2049",
        "  Int8 to Float16 keeps every value",
        "  Float16 stays",
        "  Int8 to Float16 keeps every value",
    ]
