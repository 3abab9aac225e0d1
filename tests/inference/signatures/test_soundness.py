"""What `Signature.infer` says of abstract arguments is true of every call that they stand for."""

import itertools
from random import Random

import pytest
from hypothesis import given, settings, strategies as st

import typeir as ti
from tests.inference.signatures import blurring
from tests.inference.signatures.test_signature import ADD, MAP, MATMUL, infer
from typeir import InferenceError, Tensor, int8, int16, int32, parse, substitute, uint8
from typeir.inference import Signature, is_subtype
from typeir.promotion import RULE_SETS, RuleSet

# Neither symmetric nor idempotent, so that the order and the number of operands both count.
LOPSIDED = RuleSet.from_table(
    "lopsided",
    {(int8, int8): int16, (int16, int8): int32, (int8, uint8): uint8, (uint8, int16): ti.float32},
)
SUM = "(Dynamic Tuple[element: Tensor[T,(*B)]], Tensor[T,(*B)]) -> Tensor[T,(*B)]"
SAME = "(Tensor[T,(A,B)], Tensor[T,(A,B)]) -> Tensor[T,(A,B)]"


# The last two floats have only integers for values.
FORMATS = [
    *(cls(bits) for cls in (ti.Int, ti.UInt) for bits in (1, 3, 24, 63)),
    ti.Float.of(8, 10),
    ti.Float.of(5, 3, signed=False, specials="fn"),
    ti.Float.of(1, 1, bias=0, signed=False, specials="finite"),
    ti.Float.of(2, 0, bias=0, specials="finite"),
]


def check_one_call(rules, random):
    """Return whether the concrete call was accepted, which is when there is something to check."""
    signature = blurring.signature(random)
    numbers = rules.types if rules else [*ti.NUMBER_TYPES, *blurring.LITERALS]
    if rules in (None, RULE_SETS["exact"]):
        numbers = [*numbers, *FORMATS * 3]
    concrete, named = blurring.arguments(signature, numbers, random)
    try:
        result = signature.infer(*concrete, named=named, rules=rules)
    except InferenceError:
        return False
    for _ in range(3):
        values = {}
        abstract = [blurring.blurred(t, values, random) for t in concrete]
        by_name = {name: blurring.blurred(t, values, random) for name, t in named.items()}
        call = f"{signature}\non {ti.format_types(concrete)} {named}"
        call += f"\nas {ti.format_types(abstract)} {by_name}"
        assert all(
            is_subtype(a, substitute(b, values)) for a, b in zip(concrete, abstract, strict=True)
        )
        try:
            claim = signature.infer(*abstract, named=by_name, rules=rules)
        except InferenceError as error:
            pytest.fail(f"{call}\nis refused: {error}")
        assert is_subtype(result, substitute(claim, values)), f"{call}\ngives {result}\nand {claim}"
    return True


@pytest.mark.parametrize("rules", [None, LOPSIDED, *RULE_SETS.values()], ids=str)
@settings(max_examples=5)
@given(seed=st.integers(0))
def test_a_blurred_call_is_accepted_and_its_result_is_above_the_concrete_one(rules, seed):
    random = Random(seed)
    accepted = (check_one_call(rules, random) for _ in range(1000))
    assert len(list(itertools.islice(filter(None, accepted), 15))) == 15


@pytest.mark.parametrize(
    ("text", "arguments", "rules", "result"),
    [
        (ADD, "Tensor[UInt,(3)], Tensor[i32,()]", "torch", "Tensor[UInt,(3)]"),
        (ADD, "Tensor[UInt,()], Tensor[e4m3fn,(3)]", "torch", "Tensor[Float,(3)]"),
        (ADD, "Tensor[f32], Tensor[f16,(3)]", "torch", "Tensor[Float]"),
        (ADD, "Tensor[u8], Tensor[i8,(3)]", "torch", "Tensor[Int]"),
        (ADD, "Tensor[f32], Tensor[f16,(3)]", "numpy", "Tensor[f32]"),
        (MATMUL, "Tensor[f32], Tensor[f16,(3,3)]", "torch", "Tensor[f32]"),
        ("(T, T) -> T", "Tensor[f32], Tensor[f16,(3)]", "torch", "Tensor[Float]"),
        ("(T, T) -> T", "Tensor[Int,(2,1)], Tensor[f16,(3)]", "jax", "Tensor[Float,(2,3)]"),
        ("(Tensor[T], Tensor[T]) -> T", "Tensor[i8,(2)], Tensor[i64,()]", "torch", "i8"),
        # Bool with a literal is int64 in NumPy, yet all three together are unsigned.
        ("(T, T, T) -> T", "Bool, WeakInt, UInt", "numpy", "UInt"),
        ("(Dynamic Tuple[element: T]) -> T", "Tuple[Int*40, Float]", "numpy", "Number"),
        ("(Dynamic List[element: Tensor[T]]) -> T", "List[Tensor[Float]*9]", "torch", "Float"),
        # A tuple of any length may be empty, and may hold an item twice.
        (SUM, "Dynamic Tuple[element: Tensor[f32,(3)]], Tensor[f32,(1)]", None, "Tensor[f32,(?)]"),
        (SUM, "Dynamic Tuple[element: Tensor[f32,(3)]], Tensor[f16,()]", "jax", "Tensor[Float]"),
        (SUM, "Dynamic Tuple[element: Tensor[f32,(3)]], Tensor[i8,(2)]", None, "Tensor[i8,(2)]"),
        (SUM, "Dynamic Tuple[element: Tensor[f32,(3)]], Tensor[f32,(3)]", "jax", "Tensor[f32,(3)]"),
        ("(Dynamic List[element: T]) -> T", "Dynamic List[element: i8]", "c", "Int"),
        # An operand that may be absent leaves no doubt if the others outrank it.
        (SUM, "Dynamic Tuple[element: Tensor[i32,(3)]], Tensor[f32,(3)]", "jax", "Tensor[f32,(3)]"),
        ("(T, T | None) -> T", "f32, f16 | None", "torch", "f32"),
        ("(T, T, T | None) -> T", "i8, u8, WeakInt | None", "numpy", "i16"),
        ("(Dynamic List[element: T]) -> T", "Dynamic List[element: i8]", None, "i8"),
        # What a call learns of a size holds for all its uses.
        (MATMUL, "Tensor[f32,(N,3)], Tensor[f32,(N,N)]", None, "Tensor[f32,(3,3)]"),
        (MATMUL, "Tensor[f32,(N,N+1,2*N)], Tensor[f32,(M,2,1)]", None, "Tensor[f32,(M,2,1)]"),
        ("(Tensor[T,(2)], U) -> U", "Tensor[i8,(N)], Box[Dim[N+1]]", None, "Box[3]"),
        ("(T, T) -> T", "Tensor[i8,(N,N)], Tensor[i8,(3,M)]", None, "Tensor[i8,(3,3)]"),
        # A generic fits wherever one of its instances does.
        ("(f32) -> Bool", "Float", None, "Bool"),
        ("(T, T) -> T", "Int, f32", None, "f32"),
        ("(*ps: kernel.Pointer[T], x: T = f32) -> T", "Any, kernel.Pointer[WeakInt]", None, "f32"),
        ("(T, T, T | None) -> T where T: Float", "f16, f32, Tensor | None", "jax", "Float"),
        ("(f32) -> Bool", "Literal[2] | None", None, "Bool"),
        (ADD, "Tensor, Tensor[i8,(2)]", "jax", "Tensor[Any]"),
        (ADD, "Any, Tensor[i8,(2)]", None, "Tensor[i8]"),
        (MAP, "Func[(i8), f32], List[Int]", None, "Dynamic List[element: f32]"),
        (
            "(Func[(T), U], Func[(T), U]) -> Func[(T), U]",
            "Func, Func[(i32), u8]",
            None,
            "Func[(Never), u8]",
        ),
        ("(T) -> Func[(T), T]", "Float", None, "Func[(Never), Float]"),
        ("(T) -> Func[(T), T]", "Tensor[i8,(N)]", None, "Func[(Tensor[i8,(N)]), Tensor[i8,(N)]]"),
    ],
)
def test_results(text, arguments, rules, result):
    assert infer(text, arguments, rules) is parse(result)


@pytest.mark.parametrize("rules", [LOPSIDED, *RULE_SETS.values()], ids=str)
def test_the_result_is_above_that_for_each_length_of_a_tuple(rules):
    random = Random(0)
    signature = Signature.parse("(Tensor[T], Dynamic Tuple[element: Tensor[T]], Tensor[T]) -> T")
    for _ in range(30):
        a, b, c = (
            Tensor(t, random.choice([[], [2], [2]])) for t in random.choices(rules.types, k=3)
        )
        for result in filter(None, (rules.try_promote(a, *[b] * n, c) for n in range(4))):
            claim = signature.infer(a, ti.Tuple(repeated=b), c, rules=rules)
            assert is_subtype(result.element, claim)


def test_generics_under_exact_stand_for_formats_that_it_does_not_list():
    exact = RULE_SETS["exact"]
    for a, b in itertools.product([*FORMATS, ti.bool_, int8, ti.float4_e2m1fn], repeat=2):
        if (result := exact.try_promote(a, b)) is None:
            continue
        for where in ({}, {"T": result}, {"T": (result, ti.complex128)}):
            signature = Signature.parse("(T, T) -> T", where=where)
            for arguments in ((type(a)(), b), (type(a)(), type(b)())):
                assert is_subtype(result, signature.infer(*arguments, rules=exact)), (a, b, where)


def test_a_generic_is_narrowed_to_the_bound():
    assert infer(ADD, "Tensor, Tensor[Number,(2)]", "jax", {"T": ti.Float()}) is Tensor(ti.Float())


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (
            SAME,
            "Tensor[i8,(K,K)], Tensor[i8,(3,4)]",
            r"argument 2, dimension 1: expected B = K \(from argument 1, dimension 1\), got 4: "
            r"K \(which is 3\) must equal 4",
        ),
        (SAME, "Tensor[i8,(K,L)], Tensor[i8,(L+1,K)]", r"got K: L must equal K \(which is L\+1\)"),
        (MATMUL, "Tensor[i8,(N,1,2)], Tensor[i8,(3,N,1)]", "dimensions that broadcast"),
        ("(T, T) -> T", "Tensor[i8,(K,K)], Tensor[i8,(3,4)]", "argument 2: expected T"),
        ("(f32) -> Bool", "TypeVar[X: Float]", "expected Float32, got TypeVar"),
        ("(f32) -> Bool", "UInt", "expected Float32, got UInt"),
        ("(Ref[Tensor[T]]) -> T", "Tensor[i8,(?)]", "expected Ref"),
        (MAP, "Func[(i8), f32], List[Float]", "expected T = Float"),
    ],
)
def test_a_call_is_refused_if_none_that_it_stands_for_fits(text, arguments, message):
    with pytest.raises(InferenceError, match=message):
        infer(text, arguments)


@pytest.mark.parametrize("rules", [LOPSIDED, *RULE_SETS.values()], ids=str)
def test_four_generics_give_what_their_instances_give_all_at_once(rules):
    signature, random = Signature.parse(f"({'Tensor[T,(*B)],' * 4}) -> T"), Random(1)
    generics = [ti.Int(), ti.UInt(), ti.Complex(), ti.bool_, ti.weak_int, ti.float16]
    for _ in range(6):
        shapes = random.choices([(), (2,)], k=4)
        elements = [random.choice(generics[:3]), *random.choices(generics, k=3)]
        instances = [[t for t in rules.types if is_subtype(t, element)] for element in elements]
        calls = (map(Tensor, call, shapes) for call in itertools.product(*instances))
        classes = {type(t.element) for call in calls if (t := rules.try_promote(*call))}
        try:
            claim = signature.infer(*map(Tensor, elements, shapes), rules=rules)
        except InferenceError:
            claim = ti.Never()
        assert claim is ti.inference.join(*(cls() for cls in classes))
