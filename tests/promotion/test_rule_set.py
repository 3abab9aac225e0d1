"""Finding rule sets, and building your own."""

import pickle

import pytest

import typeir as ti
from typeir import (
    InvalidTypeError,
    PromotionError,
    float32,
    int8,
    int16,
    promote,
    uint8,
    uint16,
    weak_float,
)
from typeir.promotion import RULE_SETS, RuleSet, diff_rules, get_rules

TINY = RuleSet.from_priority("tiny", [int8, weak_float, float32], defaults={weak_float: float32})


def test_from_priority():
    assert (TINY.name, TINY.types) == ("tiny", (int8, weak_float, float32))
    assert promote(weak_float, int8, rules=TINY) is weak_float
    assert TINY.concrete(weak_float) is float32
    with pytest.raises(PromotionError, match="the tiny rules have no default for WeakInt"):
        TINY.concrete(ti.weak_int)


def test_try_promote_gives_none_for_shapes_too():
    assert TINY.try_promote(ti.Tensor(int8, [2]), ti.Tensor(int8, [3])) is None


@pytest.mark.parametrize(
    ("order", "defaults", "message"),
    [
        ([], None, "needs at least one concrete type"),
        ([int8, float32, int8], None, "has each type once, got Int8 again"),
        ([ti.Int()], None, "expected concrete or weak numbers, got Int"),
        (["int8"], None, "must be a type"),
        ([int8], {int8: int8}, "defaults map weak types to concrete ones"),
        ([int8], {weak_float: int8}, "the default for WeakFloat must be able to stand for it"),
        ([int8], {weak_float: ti.Float()}, "the default for WeakFloat must be a concrete number"),
    ],
)
def test_bad_declarations(order, defaults, message):
    with pytest.raises(InvalidTypeError, match=message):
        RuleSet.from_priority("bad", order, defaults)


def test_names():
    assert get_rules(" Priority ") is RULE_SETS["priority"]
    assert get_rules("Array-API") is get_rules("array  api") is RULE_SETS["array_api"]
    with pytest.raises(PromotionError, match=r"'prioirty'; did you mean priority\?"):
        promote(int8, int8, rules="prioirty")
    with pytest.raises(
        PromotionError, match="rules must be a RuleSet or the name of one, got None"
    ):
        promote(int8, int8, rules=None)


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("mindspore", "bool WeakInt u8 i8 i16 i32 i64 WeakFloat f16 bf16 f32 f64 c64 u16 u32 u64"),
        ("torch", "bool u8 i8 i16 i32 i64 f16 bf16 f32 f64 c32 c64 c128 u16 u32 u64 e4m3fn"),
        ("jax", "bool WeakInt u8 u16 u32 u64 i8 i16 i32 i64 WeakFloat f16 bf16 f32 f64"),
        ("array_api", "bool WeakInt u8 u16 u32 i8 i16 i32 WeakFloat f32 f64 WeakComplex c64 u64"),
        ("c", "bool i8 u8 i16 u16 WeakInt WeakFloat i32 u32 i64 u64 f16 f32 f64 c32 c64 c128"),
    ],
)
def test_the_types_keep_the_order_of_the_first_release(name, order):
    first = tuple(map(ti.parse, order.split()))
    assert RULE_SETS[name].types[: len(first)] == first


@pytest.mark.parametrize("key", ["Torch", None, ["torch"]])
def test_the_registry_lacks_all_but_its_names(key):
    assert key not in RULE_SETS
    assert RULE_SETS.get(key) is None


def test_the_registry_pickles_by_its_public_name():
    stored = pickle.dumps(ti.promotion.RULE_SETS)
    assert (pickle.loads(stored) is ti.promotion.RULE_SETS, b"._" in stored) == (True, False)


def test_pickles():
    assert pickle.loads(pickle.dumps(get_rules("priority"))) is get_rules("priority")
    stored = pickle.dumps(TINY)
    assert b"._" not in stored
    assert pickle.loads(stored).promote(int8, float32) is float32


def test_from_lattice():
    rules = RuleSet.from_lattice("mine", {int8: [int16], uint8: [int16, uint16], int16: [float32]})
    assert set(rules.types) == {int8, uint8, int16, uint16, float32}
    assert (rules.promote(int8, uint8), rules.promote(uint8, float32, int8)) == (int16, float32)
    assert rules.try_promote(uint16, int8) is None
    assert diff_rules(rules, pickle.loads(pickle.dumps(rules))) == {}


def test_a_lattice_takes_sets():
    rules = RuleSet.from_lattice("mine", {uint8: {uint16, int16}, int16: set()})
    assert rules.types == (uint8, int16, uint16)


def test_a_table_that_no_cast_can_satisfy_names_its_missing_pair():
    rules = RuleSet.from_table("mine", {(int8, uint8): int16})
    with pytest.raises(PromotionError, match=r"add the pair \(Int16, Int8\) to their table"):
        rules.promote(int8, uint8, int8)


def test_from_table():
    rules = RuleSet.from_table(
        "mine", {(int8, uint8): int16, (int16, int8): int16, (int8, int8): None}
    )
    assert rules.types == (int8, uint8, int16)
    assert rules.promote(int8, uint8, int8) is int16
    assert rules.try_promote(uint8, int8) is rules.try_promote(int8, int8, int8) is None
    assert diff_rules(rules, pickle.loads(pickle.dumps(rules))) == {}


@pytest.mark.parametrize(
    ("build", "declaration", "message"),
    [
        (RuleSet.from_lattice, {int8: [int8]}, "the cycle Int8 < Int8"),
        (
            RuleSet.from_lattice,
            {int8: [int16], int16: [float32], float32: [int8]},
            "the cycle Int8 < Int16 < Float32 < Int8",
        ),
        (
            RuleSet.from_lattice,
            {int8: [int16, float32], uint8: [int16, float32]},
            "Int8 and UInt8 have two least upper bounds, Int16 and Float32",
        ),
        (RuleSet.from_lattice, {int8: int16}, "expected a sequence of types"),
        (RuleSet.from_lattice, [int8], "a lattice maps each type to those just above it"),
        (RuleSet.from_table, {int8: int16}, "a table maps pairs .* got the key Int8"),
        (RuleSet.from_table, {(int8, int8): "i8"}, "must be a type"),
        (RuleSet.from_table, {}, "needs at least one concrete type"),
    ],
)
def test_bad_lattices_and_tables(build, declaration, message):
    with pytest.raises(InvalidTypeError, match=message):
        build("bad", declaration)


@pytest.mark.parametrize(
    ("operands", "rules", "advice"),
    [
        ("e4m3fn f16", "jax", "cast to Float16, which holds every value, or use the exact rules"),
        ("u64 i8", "torch", "such as Float64, which may lose values, or use the numpy, jax, jax32"),
        ("WeakInt i8", "exact", "they lack WeakInt; cast to Int64"),
    ],
)
def test_a_refusal_says_what_to_do(operands, rules, advice):
    with pytest.raises(PromotionError, match=f"under the {rules} rules: .*{advice}"):
        promote(*map(ti.parse, operands.split()), rules=rules)
