"""The example's options and output. The pass that it calls is tested in `tests/passes`."""

import json
import sys
from pathlib import Path

import pytest

from tests.passes.onnx.graphs import model_of
from typeir import Unknown

onnx = pytest.importorskip("onnx")
example = pytest.importorskip("docs.examples.onnx_inference")


def test_each_unknown_operator_and_each_condition_is_one_warning():
    model = model_of("float[N,K] x, float[4,2] w", "a = Odd(x) b = Odd(x) y = MatMul(x, w)")
    warnings = []
    types = example.infer(model, example.input_types(model), warnings.append)
    assert types["a"] is types["b"] is Unknown()
    assert warnings == [
        "the operator 'Odd' is unknown, and so are its results",
        "assuming that K == 4",
    ]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    model = model_of(
        "float[batch,4] x", "w = Constant<value_floats=[1.0,2.0,3.0,4.0]>() y = Add(x, w)"
    )
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "m.onnx")
    Path("text").write_text("no model")
    Path("empty").touch()

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["onnx_inference.py", *arguments])
        example.main()
        return capsys.readouterr().out

    return run


def test_the_report_and_its_sizes(command):
    assert command("m.onnx").endswith("weights: 16 bytes\nactivations: 32*batch bytes\n")


@pytest.mark.parametrize("setting", ["batch=8", "x:0=8", " x = 8, 4 "])
def test_json_with_a_fixed_dimension(command, setting):
    assert json.loads(command("m.onnx", "--json", "--dim", setting)) == {
        "x": "Tensor[Float32,(8,4)]",
        "w": "Tensor[Float32,(4)]",
        "y": "Tensor[Float32,(8,4)]",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "No such file"),
        (["text"], "is no ONNX model"),
        (["empty"], "holds no graph"),
        (["m.onnx", "--dim", "N=1"], "fits none of the inputs: 'x' Tensor"),
        (["m.onnx", "--dim", "batch=-1"], "cannot be negative"),
        (["m.onnx", "--dim", "batch=1..8"], "only `typeir infer`"),
    ],
)
def test_refusals(command, arguments, message):
    with pytest.raises(SystemExit, match=f"error: .*{message}"):
        command(*arguments)
