"""Names, defaults, exact shapes, variables for values, `where`, and errors to underline."""

import copy
import pickle
import re

import attrs
import pytest

import typeir as ti
from tests import user_types
from tests.inference.signatures.test_signature import ADD, MATMUL
from typeir import InferenceError, ParseError, Tensor, float16, float32, int8, parse
from typeir.inference import Signature


@ti.define_type
class Tile(ti.Object):
    element: ti.Type
    rows: int = attrs.field(validator=attrs.validators.instance_of(int))
    order: str = attrs.field(default="row", converter=str)


LOAD = (
    "(p: Tensor[kernel.Pointer[T,A],(...S)], mask: Tensor[Bool,(...S)] | None = None, "
    "other: T | None = None) -> Tensor[T,(...S)]"
)
ADD_N = "(*xs: Tensor[T,(*B)]) -> Tensor[T,(*B)] where T: Float | Int"
SAME = "(Tensor[T,(...S)], Tensor[T,(...S)]) -> Tensor[T,(...S)]"
STORE = "(kernel.Pointer[T], T) -> T"
COPY = "(kernel.Pointer[T,A], kernel.Pointer[T,A]) -> kernel.Pointer[T,A]"
POINTERS = "Tensor[kernel.Pointer[f32,global],(N,4)]"


def infer(text, arguments, rules=None, **named):
    named = {name: parse(t) for name, t in named.items()}
    arguments = parse(f"Tuple[{arguments}]").elements
    return Signature.parse(text).infer(*arguments, named=named, rules=rules)


CALLS = [
    (LOAD, POINTERS, "Tensor[f32,(N,4)]"),
    (LOAD, f"{POINTERS}, Tensor[Bool,(8,?)], Literal[0]", "Tensor[f32,(8,4)]"),
    (LOAD, f"{POINTERS}, Tensor[Bool,(8,4)] | None", "Tensor[f32,(N,4)]"),
    (ADD_N, "Tensor[i8,(2,1)], Tensor[i8,(3)], Literal[1]", "Tensor[i8,(2,3)]"),
    (ADD_N, "", "Tensor[Never,()]"),
    (SAME, "Tensor[i8], Tensor[i8,(?,N)]", "Tensor[i8,(?,N)]"),
    ("(Tensor[T,(...S,N)], *rest: T, last: U = Bool) -> U", "Tensor[i8,(2)], i8, i8", "Bool"),
    (COPY, "kernel.Pointer[i8], kernel.Pointer[i8,shared]", "kernel.Pointer[i8,shared]"),
    (COPY, "kernel.Pointer[i8], kernel.Pointer[i8]", "kernel.Pointer[i8]"),
    ("(kernel.Pointer[T,'A']) -> T", "kernel.Pointer[i8,A]", "i8"),
    ("(Vector[T,L]) -> Tensor[T,(L)]", "Vector[i8,4]", "Tensor[i8,(4)]"),
    ("(Tensor[T,(L)]) -> Vector[T,L]", "Tensor[i8,(?)]", "Vector[i8]"),
    ("(Tensor[T,(N),L]) -> Tensor[Bool,(N),L]", "Tensor[i8,(2),NC]", "Tensor[Bool,(2),NC]"),
    (
        "(Literal[A], Literal[B]) -> Tensor[i32,(B-A)]",
        "Literal[2], Literal[Dim[K]]",
        "Tensor[i32,(K-2)]",
    ),
    ("(Tensor[T,(N)]) -> Literal[Dim[N]]", "Tensor[i8,(?)]", "WeakInt"),
    ("(Literal[A]) -> Literal[A]", "Literal['sum']", "Literal['sum']"),
    ("(Tile[T,R,O]) -> Tile[Bool,R,O]", "Tile[i8,16,'column']", "Tile[Bool,16,'column']"),
    ("(Tile[T,R]) -> Tile[T,R]", "Any", "Any"),
    ("(Box[A]) -> Box[(A,A)]", "Box[(1,'x')]", "Box[((1,'x'),(1,'x'))]"),
    ("(Class[A], Keyword[K: T]) -> T", "Class[A], Keyword[K: i8]", "i8"),
    ("(T, T) -> T", "Literal[3], Literal[3]", "WeakInt"),
    ("(T, T) -> T", "Tuple[Literal[3]], Tuple[Literal[4]]", "Tuple[WeakInt]"),
    ("(Index, f32) -> None", "Literal[3], Literal[1]", "None"),
    ("(Object:RefKey, object: i8) -> None", "Object:RefKey, i8", "None"),
    ("(elem, U2) -> Tuple[U2,elem] where U2: Bool, elem", "i8, Bool", "Tuple[Bool,i8]"),
    ("(Tensor[T,(N)]) -> Tensor[T,(K,N)] where new K", "Tensor[i8,(2)]", "Tensor[i8,(?,2)]"),
    ("(Tensor[T,(*B,M,N)]) -> Tensor[T,(*B,min(M,N))]", "Tensor[f32,(5,3)]", "Tensor[f32,(3)]"),
    (LOAD, "kernel.Pointer[f32], Literal[True]", "Tensor[f32,()]"),
    ("(Opaque[D,A]) -> Opaque[A,D]", "Opaque[tt,'a b']", "Opaque['a b',tt]"),
    ("(p: kernel.Pointer[T,A] = kernel.Pointer[i8,'A']) -> Literal[A]", "", "Literal['A']"),
    ("(T) -> T where T: i8 | None", "None", "None"),
]


@pytest.mark.parametrize(("text", "arguments", "result"), CALLS)
def test_results(text, arguments, result):
    assert infer(text, arguments) is parse(result)


@pytest.mark.parametrize("text", dict.fromkeys([MATMUL, *(call[0] for call in CALLS)]))
def test_text_and_pickles_give_an_equal_signature(text):
    signature = Signature.parse(text)
    copies = [
        Signature.parse(str(signature)),
        eval(repr(signature), vars(ti) | {"Signature": Signature} | globals() | vars(user_types)),
        pickle.loads(pickle.dumps(signature)),
        copy.deepcopy(signature),
    ]
    assert {signature, *copies} == {signature}
    assert {str(other) for other in copies} == {str(signature)}
    assert b"typeir.inference._" not in pickle.dumps(signature)


def test_what_a_function_cannot_say_tells_signatures_apart():
    texts = [ADD, SAME, ADD.replace("(Tensor", "(a: Tensor"), ADD.replace("(Tensor", "(b: Tensor")]
    assert len(set(map(Signature.parse, texts))) == len(texts)
    assert str(Signature.parse(ADD_N)) == ADD_N


def test_any_variable_of_a_function_reads_back():
    variables = [ti.TypeVar(name, ti.Float()) for name in ("Tensor", "a b", "F32", "where", "dim")]
    signature = Signature(ti.Function([*variables, Tensor(float32, ["*a b"])], variables[3]))
    assert Signature.parse(str(signature)) == signature


def test_arguments_by_name():
    assert infer(LOAD, "", other="WeakFloat", p=POINTERS) is parse("Tensor[f32,(N,4)]")


@pytest.mark.parametrize(
    ("arguments", "rules", "result"),
    [
        ("Vector[f16,4], Vector[f32,4]", "jax", "Vector[f32,4]"),
        ("Vector[f16,4], Literal[2]", "jax", "Vector[f16,4]"),
        ("Vector[i8,4], Vector[i8,4]", "c", "Vector[i8,4]"),
        ("Vector[UInt,4], Vector[u16,4]", "priority", "Vector[UInt,4]"),
    ],
)
def test_vectors_promote_unless_they_agree(arguments, rules, result):
    assert infer("(T, T) -> T", arguments, rules) is parse(result)


def test_a_pointer_fixes_its_variable():
    assert infer(STORE, "kernel.Pointer[f32], f16", "jax") is float32
    assert infer(STORE, "kernel.Pointer[i8], i8", "c") is int8
    assert infer(STORE, "kernel.Pointer[Float], f32", "jax") is ti.Float()
    assert infer(STORE, "kernel.Pointer[Index], i32", "jax") is ti.kernel.Index()
    with pytest.raises(InferenceError, match=r"argument 2: expected T = Float16 \(from argument 1"):
        infer(STORE, "kernel.Pointer[f16], f32", "jax")
    with pytest.raises(InferenceError, match="argument 2, element: expected T = Float16"):
        infer(COPY, "kernel.Pointer[f16], kernel.Pointer[f32]", "jax")


@pytest.mark.parametrize(
    ("text", "arguments", "named", "message", "facts"),
    [
        (
            SAME,
            "Tensor[i8,(4)], Tensor[i8,(3,4)]",
            {},
            "argument 2: expected ...S = (4) (from argument 1), got (3,4)",
            (2, (4,), (3, 4)),
        ),
        (
            SAME,
            "Tensor[i8,(1)], Tensor[i8,(3)]",
            {},
            "argument 2: expected ...S = (1)",
            (2, (1,), (3,)),
        ),
        (MATMUL, "Tensor[i8,(2,3)], Tensor[i8,(4,5)]", {}, "argument 2, dimension 0", (2, 3, 4)),
        (ADD, "f32, f16", {}, "argument 2: expected T = Float32", (2, float32, float16)),
        (
            ADD_N,
            "Bool",
            {},
            "argument 1: expected Float or Int",
            (1, (ti.Float(), ti.Int()), ti.bool_),
        ),
        (
            LOAD,
            POINTERS,
            {"mask": "Tensor[i8,(N,4)]"},
            "argument mask, element: expected Bool, got Int8",
            ("mask", ti.bool_, int8),
        ),
        (
            LOAD,
            POINTERS,
            {"maks": "None"},
            "argument maks: no parameter has this name; did you mean mask?",
            ("maks", None, None),
        ),
        (
            LOAD,
            POINTERS,
            {"p": "None"},
            "argument p: it is also given by position",
            ("p", None, None),
        ),
        (LOAD, "", {}, "argument p: it is missing", ("p", None, None)),
        (LOAD, "None*4", {}, "expected 1 to 3 arguments, got 4", (None, None, None)),
        ("(T, *xs: T) -> T", "", {}, "expected 1 or more arguments, got 0", (None, None, None)),
        (
            COPY,
            "kernel.Pointer[i8,a], kernel.Pointer[i8,b]",
            {},
            "argument 2, space: expected A = 'a' (from argument 1, space), got 'b'",
            (2, "a", "b"),
        ),
        (
            "(Literal[N]) -> Tensor[i8,(N)]",
            "WeakInt",
            {},
            "argument 1: expected kernel.Literal[N], got WeakInt",
            (1, ti.AnyType(), ti.weak_int),
        ),
        (
            "(Literal[N]) -> Tensor[i8,(N)]",
            "Literal[1.5]",
            {},
            "argument 1, value: expected an integer for the size N, got 1.5",
            (1, ti.Dim("N"), 1.5),
        ),
        ("(Opaque[tt,A]) -> None", "Opaque[gpu,x]", {}, "argument 1, dialect", (1, "tt", "gpu")),
        (
            "(Box[A]) -> A",
            "Box[3]",
            {},
            "the result: A must be a type, got 3 from argument 1",
            (None, None, None),
        ),
    ],
)
def test_an_error_says_what_to_underline(text, arguments, named, message, facts):
    with pytest.raises(InferenceError, match=f"^{re.escape(message)}") as caught:
        infer(text, arguments, **named)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.argument, error.expected, error.got) == facts


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("(^a: T, a: T) -> T", "two parameters are named a"),
        ("(a: T = i8, ^b: T) -> T", "after one with a default, a parameter needs a default"),
        ("(*a: T, *^b: T) -> T", "after one with a star, a parameter needs a plain name"),
        ("(*^a: T = i8) -> T", "a parameter with a star takes no default"),
        ("(a: T = ^T) -> T", "a default is the type of an argument"),
        ("(^mask: Bool = None) -> Bool", "the default of parameter mask: expected Bool, got None"),
        ("(^n: Literal[N] = Literal[-1]) -> Tensor[i8,(N)]", "the default of parameter n, value"),
        ("(^n: Literal[N] = Literal[1.5]) -> Tensor[i8,(N)]", "an integer for the size N"),
        ("(Tensor[T,(*^S)], Tensor[T,(...S)]) -> T", r"\*S broadcasts and \.\.\.S does not"),
        ("(T) -> Tensor[T,(...^S)]", r"the result uses \.\.\.S"),
        ("(T) -> kernel.Pointer[T,^A]", "the result uses A"),
        ("(Tensor[T,(^K)]) -> T where new K", "new K must be a size of the result alone"),
        ("(T) -> T where T: Float, ^T: Int", "T is declared twice"),
        ("(T) -> T where T: ^Flaot", "did you mean Float"),
        ("(a: i32 = ^0) -> None", r"a default is the type of an argument, such as Literal\[0\]"),
        ("(T) -> T where T: Float ^Int", "expected ',' or the end of the text"),
        ("(T) -> T where^", "expected a variable"),
        ("(i8 ^| f32) -> Bool", "there are no unions"),
    ],
)
def test_a_malformed_signature_fails_with_a_caret(marked, message):
    with pytest.raises(ParseError, match=message) as caught:
        Signature.parse(marked.replace("^", ""))
    assert caught.value.position == marked.index("^")
