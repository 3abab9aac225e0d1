"""The nine image models in the `onnx` package, against ONNX's own inference."""

from pathlib import Path

import pytest

from typeir import Tensor, float32, substitute
from typeir.dialects import from_onnx
from typeir.passes.onnx import infer

onnx = pytest.importorskip("onnx")

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
MODELS = [
    *("bvlc_alexnet", "densenet121", "inception_v1", "inception_v2", "resnet50"),
    *("shufflenet", "squeezenet", "vgg19", "zfnet512"),
]


@pytest.mark.parametrize("name", MODELS)
def test_with_fixed_sizes_and_with_names(name):
    model = onnx.load(LIGHT / f"light_{name}.onnx")
    ours = infer(model).types
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True).graph
    values = (*graph.input, *graph.value_info, *graph.output)
    theirs = {x.name: t for x in values if (t := from_onnx(x)).shape is not None}
    assert {name: ours[name] for name in theirs} == theirs
    # At this opset, ONNX infers nothing for the mask of a Dropout.
    masks = {node.output[1] for node in graph.node if node.op_type == "Dropout"}
    assert ours.keys() - theirs.keys() <= masks

    (data,) = {x.name for x in graph.input} - {x.name for x in graph.initializer}
    result = infer(model, {data: Tensor(float32, ("N", 3, "H", "W"))})
    sizes = {"N": 1, "H": 224, "W": 224}
    assert {name: substitute(t, sizes) for name, t in result.types.items()} == ours
    assert all(condition.holds(sizes) for condition in result.sizes.conditions)
    onnx.checker.check_model(result.annotate(model), full_check=True)
