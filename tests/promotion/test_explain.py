"""`explain`, whose witnesses are really converted."""

import itertools

import pytest
from hypothesis import given, strategies as st

import typeir as ti
from typeir import NUMBER_TYPES, Tensor, can_cast
from typeir.buffers import convert, decode, encode
from typeir.promotion import RULE_SETS, RuleSet, check_laws, explain
from typeir.strategies import number_types, promotable, values


@ti.define_type
class Unum(ti.Number):
    es: int


WITH_OWN_NUMBER = RuleSet.from_priority("own", [ti.int8, Unum(2)])


def is_same(a, b):
    """Equality under which NaN is itself, and the zeros differ."""
    parts = zip((a.real, a.imag), (b.real, b.imag), strict=True)
    return all(repr(float(x)) == repr(float(y)) and (x == y or x != x) for x, y in parts)


def survives(value, source, target):
    stored = encode([value], source)
    assert is_same(decode(stored, source)[0], value), "it must be a value of the source"
    return is_same(decode(convert(stored, source, target), target)[0], value)


def is_proved_lossy(cast):
    if cast.witness is None:
        return False
    if isinstance(cast.source, ti.Complex) and not isinstance(cast.target, ti.Complex):
        return cast.witness.imag != 0
    return not survives(cast.witness, cast.source, cast.target)


def topped_by(target):
    return RuleSet.from_priority("to", [*(t for t in NUMBER_TYPES if t is not target), target])


@pytest.mark.parametrize("target", NUMBER_TYPES, ids=str)
def test_every_lossy_cast_has_a_witness_that_changes(target):
    for cast in explain(*NUMBER_TYPES, rules=topped_by(target)).casts:
        assert cast.lossless == can_cast(cast.source, target)
        assert cast.lossless or is_proved_lossy(cast)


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


@given(st.lists(number_types(), min_size=1, max_size=4))
def test_no_narrower_type_would_do_for_exact(operands):
    result = RULE_SETS["exact"].try_promote(*operands)
    for target in NUMBER_TYPES:
        if result is None or (target.bits < result.bits and result is not ti.bool_):
            casts = explain(*operands, target, rules=topped_by(target)).casts
            assert any(is_proved_lossy(cast) for cast in casts)


def test_a_weak_type_is_shown_with_its_default():
    literal, _ = explain(ti.weak_float, ti.float32).casts
    assert str(literal) == "WeakFloat (as Float32) to Float32 keeps every value"


def test_a_users_number_is_not_known_to_keep_values():
    small, own = explain(ti.int8, Unum(2), rules=WITH_OWN_NUMBER).casts
    assert (small.lossless, small.witness, own.lossless) == (False, None, True)
    assert str(small) == "Int8 to Unum[2] may change values"
    lossy = check_laws(WITH_OWN_NUMBER).counterexamples["lossless"]
    assert lossy == ((ti.int8, Unum(2)), (Unum(2), ti.int8))
