"""Which laws each rule set obeys, with a counterexample for each that it does not."""

import functools

import pytest
from hypothesis import given, strategies as st

import typeir as ti
from tests.promotion.test_recorded import cells
from tests.reference import PROMOTION
from typeir import can_cast, float16, float32, float64, int8, parse, promote, uint16
from typeir.promotion import RULE_SETS, RuleSet, check_laws, diff_rules, get_rules
from typeir.strategies import number_types, promotable

BROKEN = {
    "widening": {"lossless": "i64 f16"},
    "priority": {"lossless": "f64 bf16"},
    "mindspore": {"associative": "bool WeakInt u8", "total": "u16 i8", "lossless": "i16 f16"},
    "numpy": {"associative": "u16 i8 f32", "lossless": "i64 f64"},
    "torch": {"associative": "u16 i8 f32", "total": "u16 i8", "lossless": "i64 f16"},
    "jax": {"total": "e4m3fn f32", "lossless": "u64 i8"},
    "jax32": {"idempotent": "f64", "total": "i4 i8", "lossless": "u32 i8"},
    "array_api": {"total": "i8 f32"},
    "c": {"idempotent": "i8", "lossless": "i32 u32"},
    "exact": {"associative": "i8 u8 f16", "total": "i64 f64"},
    "triton": {"associative": "i8 bf16 f16", "total": "e5m2 i8", "lossless": "bf16 f16"},
}


def add(rules, a, b):
    return a and b and rules.try_promote(a, b)


def is_lossless(rules, a, b):
    result = add(rules, a, b)
    return not result or all(t.weak or can_cast(t, rules.concrete(result)) for t in (a, b))


LAWS = {
    "commutative": (2, lambda r, a, b: add(r, a, b) is add(r, b, a)),
    "associative": (3, lambda r, a, b, c: add(r, add(r, a, b), c) is add(r, a, add(r, b, c))),
    "idempotent": (1, lambda r, a: add(r, a, a) is a),
    "total": (2, lambda r, a, b: add(r, a, b) is not None),
    "lossless": (2, is_lossless),
}
report_of = functools.cache(check_laws)


@pytest.mark.parametrize(
    ("name", "law"), [(n, w) for n in RULE_SETS for w in LAWS if w not in BROKEN[n]]
)
@given(data=st.data())
def test_a_law_that_holds(name, law, data):
    rules, (arity, holds) = get_rules(name), LAWS[law]
    assert holds(rules, *data.draw(st.tuples(*[number_types(rules.types)] * arity)))
    assert report_of(name).counterexamples[law] == ()


@pytest.mark.parametrize(("name", "law"), [(name, law) for name in BROKEN for law in BROKEN[name]])
def test_a_law_that_fails(name, law):
    case, (_, holds) = tuple(map(parse, BROKEN[name][law].split())), LAWS[law]
    found = report_of(name).counterexamples[law]
    assert case in found
    assert not any(holds(get_rules(name), *operands) for operands in found)


def test_ok_covers_the_three_algebraic_laws():
    assert [name for name in RULE_SETS if report_of(name).ok] == [
        "widening",
        "priority",
        "jax",
        "array_api",
    ]


def test_numpy_is_not_associative():
    add = get_rules("numpy").promote
    assert (add(add(uint16, int8), float32), add(uint16, add(int8, float32))) == (float64, float32)


def test_a_table_that_is_not_commutative():
    rules = RuleSet.from_table("left", {(a, b): a for a in (int8, uint16) for b in (int8, uint16)})
    report = check_laws(rules)
    assert report.counterexamples["commutative"] == ((int8, uint16), (uint16, int8))
    assert repr(report) == "<LawReport: not commutative (2), not lossless (2)>"


@pytest.mark.parametrize("name", ["numpy", "exact"])
def test_promotion_is_not_a_fold(name):
    assert promote(int8, ti.uint8, float16, rules=name) is float16
    assert promote(promote(int8, ti.uint8, rules=name), float16, rules=name) is float32


@pytest.mark.parametrize("name", sorted(set(RULE_SETS) - {"torch", "triton"}))
@given(data=st.data())
def test_the_order_of_many_operands_does_not_count(name, data):
    operands = data.draw(promotable(name, 4))
    assert promote(*data.draw(st.permutations(operands)), rules=name) is promote(
        *operands, rules=name
    )


@pytest.mark.parametrize("name", sorted(set(RULE_SETS) - {"exact"}))
def test_weak_operands_alone_stay_weak(name):
    assert promote(ti.weak_int, rules=name) is ti.weak_int
    assert promote(ti.weak_float, ti.weak_int, ti.weak_int, rules=name) is ti.weak_float


def test_a_report_is_true_if_it_is_ok():
    assert check_laws("jax")
    assert not check_laws("numpy")


def test_pytorch_is_not_transitive():
    torch = get_rules("torch")
    assert torch.promote(uint16, float32) is float32
    assert torch.promote(float32, ti.complex64) is ti.complex64
    assert torch.try_promote(uint16, ti.complex64) is None


def test_diff_rules():
    numpy, torch = (dict(cells(PROMOTION[name]["pairs"])) for name in ("numpy", "torch"))
    differences = {p: (numpy[p], torch[p]) for p in numpy if numpy[p] is not torch[p]}
    assert diff_rules("numpy", get_rules("torch")) == differences
    assert diff_rules("c", "c") == {}
