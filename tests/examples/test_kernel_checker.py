"""The checker's types, against those from running the same functions in each system."""

import contextlib
import itertools
import sys
from pathlib import Path

import pytest

from docs.examples import kernel_checker
from docs.examples.kernel_checker import check, lifted
from typeir import Tensor, Tuple, parse, substitute, type_of
from typeir.promotion import get_rules

SIZES = {"B": 2, "N": 5, "M": 7}
DTYPES = ["uint8", "int8", "int32", "int64", "float16", "float32", "float64"]
EXAMPLE = Path(kernel_checker.__file__).with_name("kernels.py").read_text()
MIXED = """
def arithmetic(a: "Tensor[{a},(N,1)]", b: "Tensor[{b},(3)]", c: "Tensor[{b},()]"):
    return a + b, a * c, a - 1, 2.5 * a, a / b, a / 2, -a, 1 + 2.5

def comparisons(a: "Tensor[{a},(N,3)]", b: "Tensor[{b},(3)]"):
    return a < b, a == 1, where(a >= b, a, b), where(a != b, 0.5, b), a * where(a > 0, 1.0, 2.0)

def products(a: "Tensor[{a},(B,N,3)]", b: "Tensor[{a},(3,M)]", v: "Tensor[{a},(3)]"):
    return a @ b, a @ v, v @ b, v @ v

def functions(a: "Tensor[{a},(N)]"):
    return sqrt(a), exp(a), abs(a), sum(a), a * sqrt(abs(a)) * where(a > 0, 1, 0)

def control(a: "Tensor[{a},(N)]", b: "Tensor[{b},(N)]"):
    total, turns = 0, 0
    while turns < 3:
        total = total + sum(b)
        turns += 1
        a = a * b
    if sum(a) > 0:
        pair = a, with_root(b)[1]
    else:
        pair = a * a, exp(b)
    return total, turns, pair
"""
HELPER = 'def with_root(b: "Tensor[{b},(M)]"):\n    return b, sqrt(b)\n'


@contextlib.contextmanager
def system(name):
    if name == "jax":
        with pytest.importorskip("jax").enable_x64():
            yield pytest.importorskip("jax.numpy")
    else:
        yield pytest.importorskip(name)


def check_against_a_run(source, name, module):
    namespace = {f: getattr(module, f) for f in ("abs", "exp", "sqrt", "sum", "where")}
    exec(source, namespace)
    for function, signature in check(source, name).items():
        parameters = [substitute(t, SIZES) for t in signature.function.parameters]
        arguments = [
            module.asarray(module.ones(t.shape), dtype=getattr(module, t.element.name))
            for t in parameters
        ]
        really = lifted(type_of(namespace[function](*arguments)))
        assert substitute(signature.function.result, SIZES) is really, (function, parameters)


@pytest.mark.parametrize("name", ["numpy", "torch", "jax"])
def test_the_example(name):
    with system(name) as module:
        check_against_a_run(EXAMPLE, name, module)


@pytest.mark.parametrize("name", ["numpy", "torch", "jax"])
def test_mixed_types(name):
    pairs = list(itertools.product(DTYPES, repeat=2))
    with system(name) as module:
        # JAX compiles each operation for each pair, which takes a second.
        for a, b in pairs[2::11] if name == "jax" else pairs:
            check_against_a_run((HELPER + MIXED).format(a=a, b=b), name, module)


def result(body, rules="numpy"):
    source = f'def f(x: "Tensor[f16,(N,3)]", y: "Tensor[f32,(2,3)]", c: "bool"):\n{body}'
    return check(source, get_rules(rules))["f"].function.result


def test_two_paths_are_promoted_to_one_type():
    assert result(" if c:\n  return x\n return y") is parse("Tensor[f32,(?,3)]")
    assert result(" while c:\n  x = x * y\n return x") is parse("Tensor[f32,(?,3)]")
    assert result(" return x + y, 1", "priority") is Tuple(
        [parse("Tensor[f32,(2,3)]"), Tensor(parse("WeakInt"), ())]
    )


@pytest.mark.parametrize(
    ("body", "report"),
    [
        (
            "é = 1; z = x + y @ y",
            "argument 2, dimension 0: expected K = 3 (from argument 1, dimension 1), got 2\n"
            "    é = 1; z = x + y @ y\n"
            "                   ^^^^^",
        ),
        ("return z", "z is not defined on every path to here\n    return z\n           ^"),
        ("if x > 0: pass", "a condition must be a single Bool, got Tensor[Bool,(N,3)]\n"),
        ("while 1 < 2: x = (x,)", "x is Tensor[Float16,(N,3)] on one path and Tuple["),
        ("while 1 < 2: x, y = x, (y, (y,))", "y is Tensor[Float32,(2,3)] on one path"),
        ("x += y @ y", "expected K = 3"),
        ("a, b = x", "cannot assign Tensor[Float16,(N,3)] to this"),
        ("return (x, y)[2]", "has no item 2"),
        ("return g(x)", "no function g is defined before this one"),
        ("return x % 2", "this expression is not supported"),
        ("del x", "this statement is not supported"),
        ('pass\ndef g(a: "flaot32"): pass', "did you mean"),
        ("pass\ndef g(a): pass", "give a a type"),
    ],
)
def test_errors_point_at_the_source(body, report, tmp_path, monkeypatch):
    source = f'def f(x: "Tensor[f16,(N,3)]", y: "Tensor[f32,(2,3)]"):\n    {body}\n'
    path = tmp_path / "k.py"
    path.write_text(source, "utf-8-sig", newline="\r\n")
    monkeypatch.setattr(sys, "argv", ["kernel_checker.py", str(path)])
    with pytest.raises(SystemExit) as caught:
        kernel_checker.main()
    assert caught.value.code.startswith(f"{path}:{source.count(chr(10))}: ")
    assert report in caught.value.code


def declared(annotation, body):
    source = f'def f(x: "f32", v: "Tensor[i8,(N)]", c: "bool") -> {annotation}:\n {body}'
    return check(source, "numpy")["f"].function.result


@pytest.mark.parametrize(
    ("annotation", "body", "message"),
    [
        ('"i8"', "return x", "declared as Tensor.Int8.*, but is Tensor.Float32"),
        ('"f64"', "return x", "declared as"),
        ('"i8"', "return 0.5", "declared as"),
        ('"Tensor[i8,(M)]"', "return v", "declared as"),
        ('"f32"', "if c: return x", "but is None"),
        ("None", "return x", "declared as None"),
        ("float", "return x", "give the result a type"),
    ],
)
def test_a_result_that_is_not_as_declared(annotation, body, message):
    with pytest.raises(kernel_checker.CheckError, match=message):
        declared(annotation, body)


def test_a_result_that_is_as_declared():
    assert declared('"Tensor"', "return v") is parse("Tensor[i8,(N)]")
    assert declared('"Tuple[f32,i16]"', "return x, 1") is lifted(parse("Tuple[f32,i16]"))
    assert declared("None", "pass") is parse("None")


@pytest.mark.parametrize(
    "body",
    [" while True: return x", " while True:\n  if c: return x", " if True: return x"],
)
def test_no_path_goes_against_a_constant_condition(body):
    assert result(body) is parse("Tensor[f16,(N,3)]")


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252"])
def test_a_file_is_read_in_the_encoding_that_it_declares(encoding, tmp_path, monkeypatch, capsys):
    path = tmp_path / "k.py"
    path.write_text(f'# coding: {encoding}\ndef é(x: "i8"): return x\n', encoding)
    monkeypatch.setattr(sys, "argv", ["kernel_checker.py", str(path)])
    kernel_checker.main()
    assert capsys.readouterr().out == "é(Tensor[Int8,()]) -> Tensor[Int8,()]\n"
