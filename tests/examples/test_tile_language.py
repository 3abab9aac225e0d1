"""The checker of Triton-like kernels."""

import re
import sys
from pathlib import Path

import pytest

from docs.examples import tile_language
from docs.examples.tile_language import CheckError, check
from tests.promotion.test_recorded import cells
from tests.reference import PROMOTION
from typeir import Tensor, parse

HEADER = """\
def f(p: "Pointer[f16]", q: "Pointer[i8] | None", n: "i32", M: "constexpr", N: "constexpr"):
    i = arange(0, M)
    j = arange(0, N)
    x = load(p + i[:, None] * n + j[None, :])
"""


def kernel(body):
    return qualified(HEADER) + "".join(f"    {line}\n" for line in body.split("\n"))


def qualified(source):
    """Other tests define a `Pointer` of their own, which then has the bare name."""
    return source.replace('"Pointer[', '"kernel.Pointer[')


def test_the_example():
    kernels = check(
        qualified(Path(tile_language.__file__).with_name("tile_kernels.py").read_text())
    )
    assert kernels["softmax"]["weights"] is parse("Tensor[f32,(BLOCK)]")
    assert kernels["matmul"]["left"] is parse("Tensor[kernel.Pointer[f16],(BM,BK)]")
    assert kernels["matmul"]["total"] is parse("Tensor[f32,(BM,BN)]")


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("y = 2 * M + 7 // 2 - -1", "Literal[Dim[2*M+4]]"),
        ("y = arange(M, 3 * M)", "Tensor[i32,(2*M)]"),
        ("y = load(p + n, n > 0, 0)", "f16"),
        ("y = x * 0.5", "Tensor[f16,(M,N)]"),
        ("y = x / 2", "Tensor[f32,(M,N)]"),
        ("y = sum(x > 0, 0)", "Tensor[u32,(N)]"),
        ("y = max(axis=-1, x=x)", "Tensor[f16,(M)]"),
        ("y = where((i < n) | (i % 2 == 0), p + i, p)", "Tensor[kernel.Pointer[f16],(M)]"),
        ("y = dot(zeros((4, M), int8), cast(x, int8))", "Tensor[i32,(4,N)]"),
        ("y = 0\nfor k in range(M):\n    y += 1", "i32"),
        ("y = 2\nfor k in range(n):\n    z = k", "Literal[2]"),
        ("y = 1.0\nif n > 0:\n    y = exp(2.0)", "f32"),
        ("y = 0\nif q is not None:\n    y = cast(load(q), int32)", "i32"),
    ],
)
def test_types(body, result):
    assert check(kernel(body))["f"]["y"] is parse(result)


@pytest.mark.parametrize("symbol", "+/")
def test_arithmetic_is_tritons(symbol):
    recorded = PROMOTION["triton"]
    table = recorded["pairs"] if symbol == "+" else recorded["operators"]["divide"]
    for (a, b), result in cells(table):
        if not (a.weak or b.weak):
            source = f"""def f(a: "kernel.Pointer[{a}]", b: "{b}"):
                y = load(a + arange(0, 4)) {symbol} b"""
            try:
                answer = check(source)["f"]["y"]
            except CheckError:
                answer = None
            assert answer is (result and Tensor(result, [4])), source


@pytest.mark.parametrize(
    ("body", "culprit", "message"),
    [
        ("y = load(p + i, mask=i)", "i", "argument mask, element: expected Bool, got Int32"),
        ("y = load(p + i, j < n)", "j < n", "broadcast with *S = (M)"),
        ("y = load(p, maks=n > 0)", "n > 0", "did you mean mask?"),
        ("y = load(i)", "i", "expected kernel.Pointer[T,P], got Int32"),
        ("store(p + i, i / 2)", "i / 2", "expected T = Float16"),
        ("y = arange(0, n)", "n", "expected kernel.Literal[B], got Int32"),
        ("y = arange(0, 0.5)", "0.5", "expected an integer for the size B"),
        ("y = 1 + dot(x, x * 2)", "x * 2", "cannot prove that N == M"),
        ("y = p + 0.5", "p + 0.5", "no overload fits"),
        ("y = exp(x)", "x", "expected Float32 or Float64"),
        ("y = i < j", "i < j", "cannot prove that M broadcasts with N"),
        ("y = sum(x, 2)", "sum(x, 2)", "reduce"),
        ("y = load(q)", "q", "q may be None"),
        ("y = é + 1", "é", "é is not defined"),
        ("y = x ** 2", "x ** 2", "this expression is not supported"),
        ("del x", "del x", "this statement is not supported"),
        ("if i < n: n = 1", "i < n", "expected Bool"),
        ("if n is not None: n = 1", "n is not None", "n is not optional"),
        ("for k in range(n): x = x / 2", "for k in range(n): x = x / 2", "x is Tensor[Float16"),
        ("for k in range(0.5): x = x", "0.5", "expected Int or UInt"),
        ("B = 4\nfor k in range(n): y = arange(0, B); B += 1", "B", "got Int32"),
    ],
)
def test_an_error_points_at_the_source(body, culprit, message, tmp_path, monkeypatch):
    path = tmp_path / "k.py"
    path.write_text(source := kernel(body), "utf-8-sig", newline="\r\n")
    report = refusal(path, monkeypatch)
    *_, line, carets = report.splitlines()
    assert report.startswith(f"{path}:{len(source.splitlines())}: ")
    assert message in report
    assert line[carets.index("^") : len(carets)] == culprit


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('def f(p: "Pointer[flaot16]"): p', "k.py:1: .*did you mean"),
        ("def f(p): p", "k.py:1: give p a type"),
        ("\ndef f(:", "k.py:2: "),
        (None, "No such file"),
    ],
)
def test_bad_files(source, message, tmp_path, monkeypatch):
    if source:
        (tmp_path / "k.py").write_text(source)
    assert re.search(message, refusal(tmp_path / "k.py", monkeypatch))


def refusal(path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["tile_language.py", str(path)])
    with pytest.raises(SystemExit) as caught:
        tile_language.main()
    return caught.value.code
