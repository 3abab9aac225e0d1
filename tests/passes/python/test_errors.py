"""What the pass refuses, and that it ends quickly."""

import importlib.util

import pytest

from tests.passes.python.running import Program
from typeir import (
    Dim,
    InferenceError,
    InvalidTypeError,
    PromotionError,
    Tensor,
    UnsupportedTypeError,
    float32,
    parse,
)
from typeir.passes import python

X = Tensor(float32, ("N", 3))


def test_a_program_that_cannot_run_shows_the_line_and_the_calls():
    program = Program("""
        def inner(é):
            return 1 + é @ é[:0, :2].T
        def f(x):
            return -inner(x)
    """)
    with pytest.raises(InferenceError, match="3 must equal 2") as caught:
        program.infer(X)
    assert str(caught.value).startswith(f"{program.file}:2: matmul")
    assert str(caught.value).splitlines()[1:] == [
        "    return 1 + é @ é[:0, :2].T",
        "               ^^^^^^^^^^^^^^^",
        f"  called from {program.file}:4",
        "    return -inner(x)",
        "            ^^^^^^^^",
    ]
    assert caught.value.origin == (program.file, 2)


@pytest.mark.parametrize(
    ("body", "error", "line", "message"),
    [
        ("return (x > 0) - (x > 1)", PromotionError, 2, "subtract"),
        ("for i in range(500):\n  x[0, i] = 1", InferenceError, 3, "499 must be less than 3"),
        (
            "try:\n  x = [x].pop()\n except ValueError:\n  pass",
            UnsupportedTypeError,
            2,
            "half done",
        ),
        ("return {}['a']", InferenceError, 2, "KeyError"),
        ("return np.zeros(3, 'flaot32')", InferenceError, 2, "'flaot32' not understood"),
        ("return x.median()", InferenceError, 2, "no attribute median"),
        ("return float(x[:1, 0])", InferenceError, 2, "only an array of rank 0"),
        ("return missing", InferenceError, 2, "NameError"),
        ("return f()", InferenceError, 2, "missing a required argument"),
        ("a, b = x.T", InferenceError, 2, "3 must equal 2"),
        ("raise ValueError", InferenceError, 2, "raises an error"),
        ("try:\n  x @ x\n except ValueError:\n  pass", UnsupportedTypeError, 2, "`try:`"),
        ("return abs()", UnsupportedTypeError, 2, "this use of its values"),
        ("while 1:\n  x = -x", InferenceError, 1, "never returns"),
        ("yield x", UnsupportedTypeError, 2, "yield"),
        ("return f(x[1:]) if len(x) else x", UnsupportedTypeError, 2, "nest"),
        (
            "return g(60)\ndef g(n):\n return n if n < 50 else g(n-1) + g(n-1) + g(n-1)",
            UnsupportedTypeError,
            4,
            "recursive",
        ),
        ("return g(*x)\ndef g(*a): ...", UnsupportedTypeError, 2, "length is not known"),
        ("seen = {1}\n seen.add(2)", UnsupportedTypeError, 3, "change to a set"),
        ("return np.zeros(len(x) / 2)", InferenceError, 2, "an integer is needed"),
        ("x.resize(2)", UnsupportedTypeError, 2, "under another name"),
        ("if x.any():\n  x.shape = -1", UnsupportedTypeError, 3, "another name"),
        ("with x:\n  pass", UnsupportedTypeError, 2, "swallow"),
        ("p = [1]\n for _ in enumerate(p):\n  p.append(1)", UnsupportedTypeError, 3, "length"),
        ("for r in x:\n  g = lambda: r\n g()", UnsupportedTypeError, 4, "earlier turn"),
        ("for r in x:\n  x = (x,)", UnsupportedTypeError, 2, "structure"),
    ],
)
def test_a_refusal_points_at_its_line(body, error, line, message):
    program = Program(f"def f(x):\n {body}")
    with pytest.raises(error, match=message) as caught:
        program.infer(X)
    assert str(caught.value).startswith(f"{program.file}:{line}: ")
    assert "^" in str(caught.value)


def test_bad_arguments():
    with pytest.raises(UnsupportedTypeError, match="no Python source"):
        python.infer(len, X)
    with pytest.raises(UnsupportedTypeError, match="it has no source"):
        python.infer(eval("lambda x: x"), X)
    program = Program("def f(x, y): ...")
    with pytest.raises(InferenceError, match="the argument y is missing"):
        program.infer(X)
    with pytest.raises(InferenceError, match="'z'; it takes x, y"):
        program.infer(X, X, named={"z": 1})
    with pytest.raises(InvalidTypeError, match="library must be"):
        program.infer(X, X, library="numpy")


def test_huge_work_is_not_done():
    result = Program("""
        import math
        def f(x):
            n = 0
            for i in range(10**9):
                n += 3
            while n > 0:
                x, n = x * 2, n - 1
            big = 10**10**10 + math.factorial(10**9) + (1 << 10**12) + sum(range(10**12))
            text = "a" * 10**12 + "b".ljust(10**12)
            return x, np.zeros(len([0] * 10**12)), np.array([i for i in range(10**9)])
    """).infer(X)
    assert result.result is parse(f"Tuple[{X},Tensor[f64,({10**12})],Tensor[i64,({10**9})]]")


def test_each_level_of_a_nest_adds_no_pass(monkeypatch):
    from typeir.passes.python import _indexing

    calls, index = [], _indexing.index
    monkeypatch.setattr(_indexing, "index", lambda *x: calls.append(x) or index(*x))
    heads = "".join(f"{' ' * n} for i{n} in range(k):\n" for n in range(8))
    source = f"def f(x, k):\n n = s = 0\n{heads}{' ' * 9}s += x[i7, 0]; n += 1\n return np.zeros(n)"
    assert Program(source).infer(X, Dim("K")).result.shape == (Dim("K") ** 8,)
    assert len(calls) <= 3


@pytest.mark.parametrize(("encoding", "end"), [("latin-1", "\r\n"), ("utf-8-sig", "\r")])
def test_any_file_that_python_imports(encoding, end, tmp_path):
    head = "# coding: latin-1" if encoding == "latin-1" else ""
    lines = [head, "g, f = (lambda é: é), (lambda é: é.T)", ""]
    (path := tmp_path / "m.py").write_bytes(end.join(lines).encode(encoding))
    spec = importlib.util.spec_from_file_location("m", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert [python.infer(f, X).result.shape for f in (module.g, module.f)] == [
        X.shape,
        X.shape[::-1],
    ]
