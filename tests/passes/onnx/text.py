"""Small models, written in ONNX's text syntax."""

import re

import pytest

onnx = pytest.importorskip("onnx")


def model_of(inputs, body, opset=21, functions=""):
    """Return a model whose output is `y`. In `body`, `#[1,2]`, `#3` and `#[0.5]` are constants."""
    constants = []

    def name(match):
        element = "float" if "." in match[1] else "int64"
        items = match[1].strip("[]").replace("END", str(2**63 - 1))
        shape = f"[{len(items.split(',')) if items else 0}]" if "[" in match[1] else ""
        constants.append(f"{element}{shape} c{len(constants)} = {{{items}}}")
        return f"c{len(constants) - 1}"

    body = re.sub(r"#(\[.*?\]|-?[\d.]+)", name, body).replace(";", "\n")
    opsets = f'"": {opset}, "my": 1, "ai.onnx.ml": 4, "com.microsoft": 1'
    weights = f"<{', '.join(constants)}>" if constants else ""
    text = f"<ir_version: 10, opset_import: [{opsets}]> g({inputs}) => (y) {weights} {{ {body} }}"
    return onnx.parser.parse_model(text + functions)
