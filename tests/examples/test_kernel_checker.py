"""The checker's types, against those from running the same functions in each system."""

import contextlib
import itertools
import sys
from pathlib import Path

import pytest

from docs.examples import kernel_checker
from docs.examples.kernel_checker import check, lifted
from typeir import Tensor, Tuple, parse, substitute, type_of
from typeir.inference import is_subtype
from typeir.promotion import get_rules

SIZES = {"B": 2, "N": 5, "M": 7, "S": 6, "V": 9, "D": 4}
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
    namespace = SIZES | {f: getattr(module, f) for f in ("abs", "exp", "sqrt", "sum", "where")}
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


SHAPED = [
    "return x[1:, None, ::2], x[-1], x[..., :M], y[N // 2 :, -3:], x[x > 0], x[i, :1]",
    "n, m = x.shape\n return x.reshape(m * n), reshape(y, (-1, 2)), x.reshape(x.shape[::-1])",
    "return sum(x, axis=0), y.sum(-1, keepdims=True), sum(x, (0, 1)), x / N",
    "return x - max(x, axis=1, keepdims=True), min(y, 0)",
    "return x @ y, x.T[:2] / y[:, 0, None]",
    "return first_row(y[1:]) + x[:, :1].T[0, 0]",
]
FIRST_ROW = 'def first_row(x: "Tensor[f32,(M,N)]"): return x[0]\n'
PARAMETERS = 'x: "Tensor[f32,(N,M)]", y: "Tensor[f32,(K,N)]", i: "Tensor[i64,(0)]"'


@pytest.mark.parametrize("body", SHAPED)
def test_shapes_and_conditions_against_runs_at_all_small_sizes(body):
    np = pytest.importorskip("numpy")
    source = f"{FIRST_ROW}def f({PARAMETERS}):\n {body}"
    function, conditions, _ = check(source, "numpy")["f"]
    for sizes in itertools.product(range(4), repeat=3):
        values = dict(zip("NMK", sizes, strict=True))
        namespace = values | {name: getattr(np, name) for name in ("reshape", "sum", "max", "min")}
        exec(source, namespace)
        types = [substitute(t, values) for t in function.parameters]
        is_allowed = all(condition.holds(values) for condition in conditions)
        try:
            with np.errstate(all="ignore"):
                really = namespace["f"](*(np.ones(t.shape, t.element.name) for t in types))
        except (IndexError, ValueError):
            assert not is_allowed or "/ y" in body, values  # Broadcasting has no one condition.
        else:
            assert is_allowed, values
            assert is_subtype(lifted(type_of(really)), substitute(function.result, values))


@pytest.mark.parametrize(
    ("body", "report"),
    [
        ("return x @ y", "Tensor[Float32,(N,N)]\n  requires M == K"),
        ("return x.reshape(sum(i), -1)", "Tensor[Float32,(?,?)]"),
        ("return x[: min(N, 4)]", "Tensor[Float32,(min(N,4),M)]"),
        ("return x[x > 0] * x[x > 0][:1]", "(?)]\n  requires _1 broadcasts with min(_2,1)"),
        (
            "if N > 1: return x[0]\n return x[1]",
            "(M)]\n  requires N >= 1\n  requires N >= 2 on some paths",
        ),
        ("while N > 1: x = x @ y @ y.T\n return x", "(N,M)]\n  requires M == K on some paths"),
    ],
)
def test_conditions_are_printed(body, report):
    assert str(check(f"def f({PARAMETERS}):\n {body}", "numpy")["f"]).endswith(report)


def test_rigid_refuses_a_forgotten_transpose():
    source = 'def f(x: "Tensor[f32,(seq,hidden)]", w: "Tensor[f32,(vocab,hidden)]"): return x @ w'
    assert not check(source + ".T", "numpy", rigid=True)["f"].conditions
    with pytest.raises(kernel_checker.CheckError, match="cannot prove that hidden == vocab"):
        check(source, "numpy", rigid=True)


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
            "matmul: on axis -1 of (2,3) and axis -2 of (2,3), 3 must equal 2\n"
            "    é = 1; z = x + y @ y\n"
            "                   ^^^^^",
        ),
        ("return z", "z is not defined on every path to here\n    return z\n           ^"),
        ("if x > 0: pass", "a condition must be a single Bool, got Tensor[Bool,(N,3)]\n"),
        ("while 1 < 2: x = (x,)", "x is Tensor[Float16,(N,3)] on one path and Tuple["),
        ("while 1 < 2: x, y = x, (y, (y,))", "y is Tensor[Float32,(2,3)] on one path"),
        ("x += y @ y", "3 must equal 2"),
        ("a, b = x", "cannot assign Tensor[Float16,(N,3)] to this"),
        ("return (x, y)[2]", "has no item 2"),
        ("return g(x)", "no function g is defined before this one"),
        ("return x % 2", "this expression is not supported"),
        ("return x[0, 3]", "index: on axis 1"),
        ("return y.reshape(4, -1)", "reshape: cannot make (4,"),
        ("return sum(x, axis=2)", "axis 2 is out of range"),
        ("return sum(x, dim=1)", "sum does not take these arguments"),
        ("return (x, y).T", "expected a tensor"),
        ("return x[N // 0]", "0 must differ from 0"),
        ("return x[:1.5]", "an index must hold integers"),
        (
            'return x[3]\ndef g(a: "Tensor[f16,(2,3)]", b: "Tensor[f32,(2,3)]"): return f(a, b)',
            "this function requires N >= 4",
        ),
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
