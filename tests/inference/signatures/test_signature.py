"""`Signature`: its text, its results and its errors."""

import pickle
import re

import pytest

from tests.user_types import Pointer
from typeir import (
    Float,
    Function,
    InferenceError,
    InvalidTypeError,
    ParseError,
    Tensor,
    TypeVar,
    define_type,
    float16,
    float32,
    int8,
    int32,
    parse,
    weak_float,
    weak_int,
)
from typeir.inference import Signature

MATMUL = "(Tensor[T,(*B,M,K)], Tensor[T,(*B,K,N)]) -> Tensor[T,(*B,M,N)]"
ADD = "(Tensor[T,(*B)], Tensor[T,(*B)]) -> Tensor[T,(*B)]"
MAP = "(Func[(T), U], Dynamic List[element: T]) -> Dynamic List[element: U]"
CONCAT = "(Tensor[T,(M,K)], Tensor[T,(N,K)]) -> Tensor[T,(M+N,K)]"
HALVE = "(Tensor[T,(2*N)]) -> Tensor[T,(N)]"


def infer(text, arguments, rules=None, where=None):
    return Signature.parse(text, where).infer(*parse(f"Tuple[{arguments}]").elements, rules=rules)


@pytest.mark.parametrize(
    ("text", "arguments", "result"),
    [
        (MATMUL, "Tensor[f32,(8,1,S,64)], Tensor[f32,(4,64,10)]", "Tensor[f32,(8,4,S,10)]"),
        (MATMUL, "Tensor[f32,(N,M)], Tensor[f32,(M,K)]", "Tensor[f32,(N,K)]"),
        (MATMUL, "Tensor[f32], Tensor[f32,(3,4)]", "Tensor[f32]"),
        (MATMUL, "Tensor[f32,(?,?)], Ref[Tensor[f32,(3,4)]]", "Tensor[f32,(?,4)]"),
        (MATMUL, "Tensor, Tensor[f32,(3,4)]", "Tensor[f32]"),
        (ADD, "Tensor[f32,(N)], Tensor[f32,(M)]", "Tensor[f32,(?)]"),
        (ADD, "Tensor[f32,(N)], Tensor[f32,(3)]", "Tensor[f32,(3)]"),
        (ADD, "Tensor[f16,(N)], WeakFloat", "Tensor[f16,(N)]"),
        (ADD, "WeakInt, Tensor[f16,(N)]", "Tensor[f16,(N)]"),
        (ADD, "i8, i8", "Tensor[i8,()]"),
        (ADD, "Unknown, Tensor[i8,(2)]", "Tensor[i8]"),
        (CONCAT, "Tensor[i8,(N,?)], Tensor[i8,(N,3)]", "Tensor[i8,(2*N,3)]"),
        (CONCAT, "Tensor[i8,(2,K)], Tensor[i8]", "Tensor[i8,(?,K)]"),
        (HALVE, "Tensor[i8,(10)]", "Tensor[i8,(5)]"),
        (HALVE, "Tensor[i8,(4*N)]", "Tensor[i8,(2*N)]"),
        (HALVE, "Tensor[i8,(?)]", "Tensor[i8,(?)]"),
        ("(Tensor[T,(M,M*N)]) -> Tensor[T,(N)]", "Tensor[i8,(3,12)]", "Tensor[i8,(4)]"),
        ("(Tensor[T,(M,M*N)]) -> Tensor[T,(N)]", "Tensor[i8,(0,0)]", "Tensor[i8,(?)]"),
        ("(Tensor[T,(N)]) -> Tensor[T,((N+1)//2)]", "Tensor[i8,(H)]", "Tensor[i8,((H+1)//2)]"),
        (
            "(Tensor[T,(*S),NCHW]) -> Ref[Tensor[T,(*S),NHWC]]",
            "Tensor[i8,(2),NCHW]",
            "Ref[Tensor[i8,(2),NHWC]]",
        ),
        (MAP, "Func[(Int), f32], List[i8,i8]", "Dynamic List[element: f32]"),
        (MAP, "Func[(Int), f32], List[]", "Dynamic List[element: f32]"),
        ("(Tuple[T,U]) -> Tuple[U,T]", "Tuple[i8,TypeVar[T]]", "Tuple[TypeVar[T],i8]"),
        ("(Tuple[T,T]) -> T", "Dynamic Tuple[element: i8]", "i8"),
        ("(f32, Int) -> Bool", "WeakInt, i8", "Bool"),
        ("(Func[(T), U]) -> T", "Func[(Int), f32]", "Int"),
        ("(Func[(T), U], T) -> T", "Func[(f16), f32], WeakInt", "f16"),
        ("(Box[(Dim[N], 3)]) -> Tensor[i8,(N)]", "Box[(5, 3)]", "Tensor[i8,(5)]"),
        ("(T, T, T) -> T", "i8, i16, Int", "Int"),
        (ADD, "Never, Tensor[i8,(2)]", "Never"),
        ("(Tensor[T,(M*N)]) -> Tensor[T,(M*N)]", "Tensor[i8,(12)]", "Tensor[i8,(12)]"),
        ("(Tensor[T,(N,2*N)]) -> Tensor[T,(N)]", "Tensor[i8,(?,10)]", "Tensor[i8,(5)]"),
        ("(T) -> T", "Problem", "Problem"),
        ("() -> None", "", "None"),
    ],
)
def test_results(text, arguments, result):
    assert infer(text, arguments) is parse(result)


@pytest.mark.parametrize(
    ("arguments", "rules", "element"),
    [
        ("Tensor[i32,(2)], Tensor[f16,(2)]", "numpy", "f64"),
        ("Tensor[i32,(2)], Tensor[f16,(2)]", "torch", "f16"),
        ("Tensor[i8,(2)], Tensor[i64,()]", "torch", "i8"),
        ("Tensor[i8,(2)], Tensor[i8,(2)]", "c", "i32"),
        ("Tensor[i32,(2)], WeakFloat", "jax", "WeakFloat"),
        ("Tensor[Int,(2)], Tensor[f32,(2)]", "numpy", "Float"),
        ("Tensor[UInt,(2)], u8", "c", "Number"),
    ],
)
def test_with_rules_a_variable_promotes(arguments, rules, element):
    assert infer(ADD, arguments, rules) is Tensor(parse(element), (2,))


def test_a_literal_takes_a_type_within_the_bound():
    choice = Signature.parse("(Real) -> Real", where={"Real": (float16, float32)})
    assert choice.infer(weak_int) is float16
    assert choice.infer(weak_float, rules="torch") is float32
    assert Signature.parse("(T) -> T", where={"T": Float()}).infer(weak_int) is weak_float


def test_a_user_s_class():
    load = Signature(Function([Pointer(TypeVar("T"))], TypeVar("T")))
    assert load.infer(Pointer(int8)) is int8
    assert Signature.parse(str(load)) == load


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (
            MATMUL,
            "Tensor[f32,(8,64)], Tensor[f32,(32,10)]",
            "argument 2, dimension 0: expected K = 64 (from argument 1, dimension 1), got 32",
        ),
        (
            MATMUL,
            "Tensor[f32,(8)], Tensor[f32,(8,1)]",
            "argument 1: expected rank 2 or more, got the shape (8)",
        ),
        (
            ADD,
            "Tensor[f32,(2)], Tensor[f16,(2)]",
            "argument 2, element: expected T = Float32 (from argument 1, element), got Float16",
        ),
        (
            ADD,
            "Tensor[i8,(2)], WeakFloat",
            "argument 2: expected T = Int8 (from argument 1, element), got WeakFloat",
        ),
        (
            ADD,
            "Tensor[i8,(2)], Tensor[i8,(3)]",
            "argument 2: expected dimensions that broadcast with *B = (2) (from argument 1), "
            "got (3)",
        ),
        ("(Tensor[T,(M,M*N)]) -> T", "Tensor[i8,(0,5)]", "argument 1, dimension 1: expected M*N"),
        (HALVE, "Tensor[i8,(2,2)]", "argument 1: expected rank 1, got the shape (2,2)"),
        (ADD, "i8", "expected 2 arguments, got 1"),
        (ADD, "i8, String", "argument 2: expected Tensor[T,(*B)], got String"),
        (HALVE, "Tensor[i8,(7)]", "argument 1, dimension 0: expected 2*N, got 7"),
        ("(Tensor[T,(3)]) -> T", "Tensor[i8,(4)]", "argument 1, dimension 0: expected 3, got 4"),
        ("(Tuple[i8,T]) -> T", "Tuple[f32,i8]", "argument 1, item 0: expected Int8, got Float32"),
        ("(Tuple[T,T]) -> T", "Tuple[i8]", "argument 1: expected Tuple[T*2], got Tuple[Int8]"),
        (
            MAP,
            "Func[(Int), f32], List[f16]",
            "argument 1, parameter 1: expected T = Float16 (from argument 2, item 0), got Int",
        ),
        (
            "(Tensor[T,(N)]) -> Tensor[T,(N-2)]",
            "Tensor[i8,(1)]",
            "the result: a dimension cannot be negative, got -1",
        ),
    ],
)
def test_errors_say_where_what_and_why(text, arguments, message):
    with pytest.raises(InferenceError, match=f"^{re.escape(message)}"):
        infer(text, arguments)


def test_errors_of_bounds_and_rules():
    with pytest.raises(InferenceError, match=r"argument 1: expected Float \(the bound of T\)"):
        infer(ADD, "i8, i8", where={"T": Float()})
    with pytest.raises(InferenceError, match=r"argument 2: .*array_api"):
        infer(ADD, "i8, f32", "array_api")
    with pytest.raises(InferenceError, match="promote no instances of UInt, Float32"):
        infer(ADD, "UInt, f32", "array_api")
    with pytest.raises(InferenceError, match="argument 2 must be a type"):
        Signature.parse(ADD).infer(int32, 3)


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("(^Flaot32) -> Bool", "did you mean Float32"),
        ("(T) -> ^U", "the result uses U, which no parameter binds"),
        ("(Tensor[T,(M)]) -> Tensor[T,(M,^N)]", "the result uses N, which no parameter binds"),
        ("(Tensor[T,(M*N)]) -> Tensor[T,(^M)]", "the result uses M, which no parameter binds"),
        ("(T) -> Tensor[T,(*^B)]", r"the result uses \*B"),
        ("(Tensor[T,(*A,*^B)]) -> T", "takes one starred name"),
        ("(Tensor[T,(*^B)], Tensor[T,(B)]) -> T", "cannot also be one"),
        ("(^t) -> Bool", "a variable is a capital letter"),
        ("(^U2) -> Bool", "U2 may be UInt2 or a variable"),
        (f"^() -> {'List[' * 64}i8{']' * 64}", "limit of 64 levels"),
        ("(T) ^T", "expected '->'"),
        ("(T) -> T ^T", "the end of the text"),
        ("^T -> T", "expected '\\('"),
    ],
)
def test_a_malformed_signature_fails_with_a_caret(marked, message):
    with pytest.raises(ParseError, match=message) as caught:
        Signature.parse(marked.replace("^", ""))
    assert caught.value.position == marked.index("^")
    assert str(caught.value).endswith("^")


def test_a_malformed_function_is_refused():
    with pytest.raises(InvalidTypeError, match="no parameter binds"):
        Signature(Function([], TypeVar("T")))
    with pytest.raises(InvalidTypeError, match="needs a Function with parameters and a result"):
        Signature(Function())
    with pytest.raises(ParseError, match="`where` bounds types, and K is a dimension"):
        Signature.parse(MATMUL, where={"K": int32})


def test_it_keeps_a_function_of_a_subclass():
    @define_type
    class Launch(Function):
        warps: int = 4

    launch = Launch([TypeVar("T")], TypeVar("T"), 8)
    assert Signature(launch).function is launch
    assert Signature(launch).infer(int8) is int8


def test_bad_arguments_of_parse():
    with pytest.raises(ParseError, match="read from a string"):
        Signature.parse(None)
    with pytest.raises(InvalidTypeError, match="where must be like"):
        Signature.parse(ADD, where=[Float()])
    with pytest.raises(ParseError, match="`where` has 't'; for this variable, write 'T'"):
        Signature.parse(ADD, where={"t": Float()})
    with pytest.raises(InvalidTypeError, match="two different bounds"):
        Signature(Function([TypeVar("T"), TypeVar("T", Float())], int8))


def test_text_and_pickles():
    matmul = Signature.parse(MATMUL, where={"T": Float()})
    assert str(matmul) == f"{MATMUL} where T: Float"
    assert pickle.loads(pickle.dumps(matmul)) == matmul != Signature.parse(MATMUL)
    assert Signature.parse(" ( tensor [ T , ( * B ) ] ,\r\nTENSOR[T,(*B)])->Tensor[T,(*B)]") == (
        Signature.parse(ADD)
    )
