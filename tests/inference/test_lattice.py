"""`is_subtype`, `join`, `meet` and `widen`: the laws, and the order that the docs describe."""

import itertools

import pytest
from hypothesis import given, settings, strategies as st

from tests.inference.relatives import relatives
from tests.strategies import GENERICS, types
from tests.user_types import Box, Pointer, Space
from typeir import (
    AnyType,
    Function,
    InvalidTypeError,
    List,
    Never,
    Number,
    Object,
    Tensor,
    Tuple,
    Type,
    define_type,
    float16,
    float32,
    int8,
    int16,
    int32,
    parse,
    uint8,
)
from typeir.inference import is_subtype, join, meet, widen
from typeir.promotion import RULE_SETS, RuleSet

SAMPLES = [
    *GENERICS,
    *map(
        parse,
        [
            *("i8", "i32", "f32", "bf16", "WeakInt", "TypeVar[T]", "TypeVar[T: Float]"),
            *(
                "Tensor[f32]",
                "Tensor[f32,(N,3)]",
                "Tensor[Float,(?,3),NC]",
                "Ref[Tensor[f32,(2,3)]]",
            ),
            *("Tuple[]", "Tuple[i8]", "Tuple[i8,f32]", "Dynamic Tuple[element: Int]", "List[i8]"),
            *("Dynamic Tuple[element: Never]", "Func[(i8), f32]", "Func[(Int), Float]"),
            *("Func[(), f32]", "Vector[f32]", "Vector[f32,4]", "Vector[i8,4]", "Keyword[a: i8]"),
        ],
    ),
]


def check_pair(a, b):
    above, below = join(a, b), meet(a, b)
    assert (above, below) == (join(b, a), meet(b, a))
    assert join(a, below) is a is meet(a, above)
    assert is_subtype(a, above)
    assert is_subtype(below, a)
    assert is_subtype(a, b) == (above is b) == (below is a)


def check_triple(a, b, c):
    for bound in (join, meet):
        assert bound(bound(a, b), c) is bound(a, bound(b, c)) is bound(a, b, c)
    assert (is_subtype(a, c) and is_subtype(b, c)) == is_subtype(join(a, b), c)
    assert (is_subtype(c, a) and is_subtype(c, b)) == is_subtype(c, meet(a, b))


@settings(max_examples=300)
@given(relatives(3))
def test_the_laws(family):
    check_triple(*family)
    for a, b in itertools.combinations(family, 2):
        check_pair(a, b)


@given(types)
def test_idempotence_and_the_ends(t):
    assert join(t, t) is meet(t, t) is join(t, Never()) is meet(t, AnyType()) is t
    assert is_subtype(t, t)


def test_the_laws_on_all_samples():
    for a, b in itertools.product(SAMPLES, repeat=2):
        check_pair(a, b)
    for triple in itertools.combinations(SAMPLES[len(GENERICS) - 8 :], 3):
        check_triple(*triple)


@pytest.mark.parametrize(
    ("a", "b", "above", "below"),
    [
        ("i32", "f32", "Number", "Never"),
        ("i8", "WeakInt", "Int", "Never"),
        ("bf16", "f32", "Float", "Never"),
        ("i8", "String", "Any", "Never"),
        ("Unknown", "i8", "Any", "Never"),
        ("UMonad", "IOMonad", "Monad", "Never"),
        ("TypeVar[T: Float]", "f32", "Any", "Never"),
        ("Tensor[f32,(N,3)]", "Tensor[f32,(M,3)]", "Tensor[f32,(?,3)]", "Never"),
        ("Tensor[f32,(2,?)]", "Tensor[Float,(?,3)]", "Tensor[Float,(?,?)]", "Tensor[f32,(2,3)]"),
        ("Tensor[f32,(2),NC]", "Tensor[f32,(2,3)]", "Tensor[f32]", "Never"),
        ("Ref[Tensor[f32]]", "Tensor[f32,(2)]", "Tensor[f32]", "Ref[Tensor[f32,(2)]]"),
        ("Tuple[i8]", "Tuple[i8,i16]", "Dynamic Tuple[element: Int]", "Never"),
        ("List[Int]", "Dynamic List[element: i8]", "Dynamic List[element: Int]", "List[i8]"),
        ("Func[(Int), i8]", "Func[(i8), f32]", "Func[(i8), Number]", "Func[(Int), Never]"),
        ("Func[(i8), i8]", "Func[(), i8]", "Func", "Never"),
        ("Keyword[a: i8]", "Keyword[b: i8]", "Keyword", "Never"),
    ],
)
def test_bounds(a, b, above, below):
    assert (join(parse(a), parse(b)), meet(parse(a), parse(b))) == (parse(above), parse(below))


def test_no_operands():
    assert (join(), meet()) == (Never(), AnyType())


def test_a_user_s_class_is_covariant_in_its_types_and_exact_in_the_rest():
    assert join(Pointer(int8), Pointer(float32)) is Pointer(Number())
    assert join(Pointer(int8), Pointer(int8, Space.SHARED)) is AnyType()
    assert not is_subtype(Box(1), Box(True))


def test_none_is_any_value_only_in_a_class_that_has_a_generic():
    @define_type
    class Shifted(Object):
        zero_point: int | None = None

    @define_type
    class Stored(Shifted):
        storage: Type = int8
        group: int | None = None

    assert join(Shifted(1), Shifted(2)) is Shifted()
    assert meet(Shifted(), Stored(1)) is Stored(1)
    assert join(Stored(1), Stored(2)) is Stored()
    assert not is_subtype(Stored(group=32), Stored())


@pytest.mark.parametrize(
    ("operands", "rules", "result"),
    [
        ((int8, uint8), "numpy", int16),
        ((int8, uint8, float16), "numpy", float16),
        ((int8, float32), "array_api", Number()),
        ((Tensor(int32, (2,)), Tensor(float16, (3,))), "jax", Tensor(float16, (None,))),
        ((Tuple([int8]), Tuple([uint8])), "torch", Tuple([int16])),
    ],
)
def test_with_rules_numbers_promote(operands, rules, result):
    assert join(*operands, rules=rules) is result


@pytest.mark.parametrize("function", [is_subtype, join, meet, widen])
def test_what_is_no_type_is_refused(function):
    with pytest.raises(InvalidTypeError, match="must be a type, such as float32, got the string"):
        function(int8, "int8")


STEPS = [
    lambda t: Tuple([t]),
    lambda t: Tuple([t, List([t])]),
    lambda t: Function([t], t),
    lambda t: Pointer(t),
    lambda t: Box(frozenset([t])),
    lambda t: Tuple([*t.children, int8]) if isinstance(t, Tuple) else Tuple([]),
    lambda t: Tensor(int8, [size and size + 1 for size in getattr(t, "shape", None) or [1]]),
    lambda t: Tensor(int8, [*(getattr(t, "shape", None) or ()), 1]),
]


@given(
    st.just(Never()) | types,
    st.lists(st.sampled_from(STEPS), min_size=1, max_size=3),
    st.none() | st.sampled_from(list(RULE_SETS)),
)
def test_widening_stops(t, steps, rules):
    for _ in range(40):
        current = t
        for step in steps:
            current = step(current)
        widened = widen(t, current, rules)
        assert is_subtype(join(t, current, rules=rules), widened)
        if widened is t:
            return
        t = widened
    pytest.fail(f"still climbing at {t}")


def test_widening_stops_under_rules_that_go_round():
    rules = RuleSet.from_table("round", {(int8, int16): int16, (int16, int8): int8})
    assert widen(int8, int16, rules) is Number()


def test_widening_keeps_what_a_join_keeps_of_shallow_types():
    assert widen(Tensor(int8, (1, 3)), Tensor(int8, (2, 3))) is Tensor(int8, (None, 3))


def test_heavily_shared_types_of_the_greatest_depth():
    def tower(t):
        for _ in range(32):
            t = Tuple([t, List([t])])
        return t

    a, b, above = tower(int8), tower(float32), tower(Number())
    outcomes = [
        join(a, b) is above,
        meet(a, above) is a,
        is_subtype(a, above),
        widen(a, b) is above,
    ]
    assert outcomes == [True] * 4
