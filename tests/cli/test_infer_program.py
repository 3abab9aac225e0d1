"""`typeir infer FILE.py:FUNCTION`."""

import sys
from pathlib import Path

import pytest

from typeir.cli import main

pytest.importorskip("numpy")

SOURCE = """\
import numpy as np

def f(x, n=2, scale=1.0):
    y = x[:, n] * np.float64(scale)
    return y[y > 0]
"""
X = "--arg x=Tensor[f32,(B,S)]"


@pytest.fixture(autouse=True)
def program(shell, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("mine.py").write_text(SOURCE)
    yield
    for name in [name for name in sys.modules if name.startswith("mine")]:
        del sys.modules[name]


def error_of(shell, *words):
    assert main(["infer", *words]) == 1
    return shell.capsys.readouterr().err.splitlines()


def test_the_report(shell):
    assert shell.output(f"infer mine.py:f {X}").splitlines() == [
        *("inputs", "  x  Tensor[Float32,(B,S)]", "outputs", "  Tensor[Float64,(_1)]"),
        *("sizes that vary", "  _1  first in the result"),
        *("conditions", "  S >= 3  mine.py:4", "complete", "  yes"),
        *("widened by a scalar", "  float32 to float64, in multiply  mine.py:4"),
    ]
    assert "np.float64(scale)  y: Tensor[Float64,(B)]\n" in shell.output(
        f"infer mine.py:f {X} --all"
    )


def test_json(shell):
    facts = shell.facts(f"infer mine.py:f {X} --arg n=N+1 --arg scale=Float --dim B=4")
    assert facts["types"] == [
        {"file": "mine.py", "line": 4, "name": "y", "type": "Tensor[Float64,(4)]"}
    ]
    assert (facts["conditions"], facts["origins"]) == (["N+1 < S"], ["mine.py:4"])
    assert facts["complete"]
    assert shell.facts(f"infer mine.py:f {X} --dim S=3..")["conditions"] == []


def test_the_library_decides_the_types(shell):
    Path("mine.py").write_text("def f(x):\n    return x.__array_namespace__().sum(x)\n")
    for library, element in ("numpy", "UInt64"), ("Torch", "Int64"), ("jax32", "UInt32"):
        facts = shell.facts(f"infer mine.py:f --arg x=Tensor[u8,(N)] --library {library}")
        assert facts["result"] == f"Tensor[{element},()]"


@pytest.mark.parametrize(
    ("text", "body", "expected"),
    [
        ("f16", "np.zeros(1, x)", "Tensor[Float16,(1)]"),
        ("TRUE", "np.zeros(1 if x else 2)", "Tensor[Float64,(1)]"),
        ('"(2, 3)"', "np.zeros(x)", "Tensor[Float64,(2,3)]"),
        ("Dictionary[[w],[List[Tensor[i8,(N)]]]]", "x['w'][0]", "Tensor[Int8,(N)]"),
        ("\"'same'\"", "np.convolve(np.ones(5), np.ones(3), x)", "Tensor[Float64,(5)]"),
    ],
)
def test_kinds_of_argument(shell, text, body, expected):
    Path("mine.py").write_text(f"import numpy as np\nf = lambda x: {body}\n")
    assert shell.facts(f"infer mine.py:f --arg x={text}")["result"] == expected


def test_a_package_another_encoding_and_output_at_import(shell):
    Path("mine2").mkdir()
    Path("mine2/__init__.py").touch()
    Path("mine2/parts.py").write_text("def double(x):\n    return x + x\n")
    text = "# coding: latin-1\rfrom .parts import double\rprint('é')\rdef é(x):\r return double(x)"
    Path("mine2/net.py").write_bytes(text.encode("latin-1"))
    assert main(["infer", "mine2/net.py:é", *X.split(), "--json"]) == 0
    out, err = shell.capsys.readouterr()
    assert out.startswith("{")
    assert '"result": "Tensor[Float32,(B,S)]"' in out
    assert err == "é\n"


def test_an_error_points_at_its_line(shell):
    first, line, carets = error_of(shell, "mine.py:f", "--arg", "x=Tensor[f32,(4,2)]")
    assert first.startswith("typeir: mine.py:4: getitem")
    assert (line, carets) == ("    y = x[:, n] * np.float64(scale)", "        ^^^^^^^")


def test_a_file_that_cannot_be_imported(shell):
    Path("mine.py").write_text("def f(x):\n    return x +* 2\n")
    lines = error_of(shell, "mine.py:f")
    assert lines[1:4] == ['  File "mine.py", line 2', "    return x +* 2", "              ^"]
    Path("mine.py").write_text("import sys\nsys.exit('\\x1b[2J')\n")
    assert error_of(shell, "mine.py:f")[-2:] == ["    sys.exit('\\x1b[2J')", "SystemExit: \\x1b[2J"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mine.py:g", "has no function 'g'; it has f"),
        ("mine.py", "needs :FUNCTION after it; it has f"),
        ("other.py:f", "no such file"),
        ("mine.py:np.add", "has no Python source"),
        ("mine.py:f", "the argument x is missing"),
        ("mine.py:f --arg y=1", "it takes x, n, scale"),
        ("mine.py:f --arg x", "is not like x=Tensor"),
        ("mine.py:f --arg x=1 --arg x=2", "gives x twice"),
        ("mine.py:f --arg x=Tensr[f32]", "unknown type 'Tensr'"),
        ("mine.py:f --output o.onnx", "--output is for an ONNX model"),
        ("m.onnx --arg x=1", "--arg is for a Python function"),
    ],
)
def test_refusals(shell, line, message):
    assert message in error_of(shell, *line.split())[0]
