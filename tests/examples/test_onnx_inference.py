"""The ONNX pass, against ONNX's own inference and the tensors that onnxruntime produces."""

import json
import sys
from pathlib import Path

import pytest

from typeir import InferenceError, Tensor, Unknown, float32, parse, substitute, type_of
from typeir.dialects import onnx as onnx_dialect

onnx = pytest.importorskip("onnx")
np = pytest.importorskip("numpy")
example = pytest.importorskip("docs.examples.onnx_inference")

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
MODELS = [
    *("bvlc_alexnet", "densenet121", "inception_v1", "inception_v2", "resnet50"),
    *("shufflenet", "squeezenet", "vgg19", "zfnet512"),
]


def inferred(model, *settings, warnings=None):
    warn = pytest.fail if warnings is None else warnings.append
    return example.infer(model, example.input_types(model, settings), warn)


def model_of(inputs, body, opset=19):
    text = f'<ir_version: 9, opset_import: ["": {opset}]> g ({inputs}) => () {{ {body} }}'
    return onnx.parser.parse_model(text)


def really_produced(model, feeds):
    runtime = pytest.importorskip("onnxruntime")
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    names = [name for node in model.graph.node for name in node.output]
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = runtime.InferenceSession(exposed.SerializeToString(), options)
    return dict(zip(names, map(type_of, session.run(names, feeds)), strict=True))


@pytest.mark.parametrize("name", MODELS)
def test_the_nine_models(name):
    model = onnx.load(LIGHT / f"light_{name}.onnx")
    ours = inferred(model)
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True).graph
    theirs = {
        value.name: Tensor(onnx_dialect.read(t.elem_type), [d.dim_value for d in t.shape.dim])
        for value in (*graph.input, *graph.value_info, *graph.output)
        if (t := value.type.tensor_type).HasField("shape")
    }
    assert {name: ours[name] for name in theirs} == theirs
    # At this opset, ONNX infers nothing for the mask of a Dropout.
    masks = {node.output[1] for node in graph.node if node.op_type == "Dropout"}
    assert ours.keys() - theirs.keys() <= masks

    (data,) = example.input_types(model)
    symbolic = inferred(model, f"{data}=N,3,H,W")
    assert symbolic[data] is Tensor(float32, ("N", 3, "H", "W"))
    assert [name for name, t in symbolic.items() if None in t.shape] == []
    sizes = {"N": 1, "H": 224, "W": 224}
    assert {name: substitute(t, sizes) for name, t in symbolic.items()} == ours


@pytest.mark.installs
def test_minilm_against_onnxruntime():
    hub = pytest.importorskip("huggingface_hub")
    model, warnings = (
        onnx.load(hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")),
        [],
    )
    ours = inferred(model, warnings=warnings)
    assert warnings == ["assuming that sequence_length is from 0 to 512"]
    for batch, length in [(1, 7), (3, 20)]:
        feeds = {x.name: np.ones((batch, length), "int64") for x in model.graph.input}
        theirs = really_produced(model, feeds)
        sizes = {"batch_size": batch, "sequence_length": length}
        assert len(theirs) == len(model.graph.node)
        assert {name: substitute(ours[name], sizes) for name in theirs} == theirs


@pytest.mark.parametrize(
    "body",
    [
        "y, i = MaxPool<kernel_shape=[3,2], strides=[2,3], ceil_mode=1, pads=[1,0,1,1]>(x)",
        "y = MaxPool<kernel_shape=[2,2], dilations=[2,1]>(x)",
        'y = AveragePool<kernel_shape=[3,3], strides=[2,2], auto_pad="SAME_UPPER">(x)',
        "s = Constant<value_ints=[6,2,3,1]>() w = ConstantOfShape(s) y = Conv<group=2>(x, w)",
        "s = Constant<value_ints=[0,-1,2]>() y = Reshape(x, s)",
        "a = Constant<value_ints=[-1,1]>() y = ReduceMean<keepdims=0>(x, a) z = ReduceSum(x)",
        "a = Constant<value_ints=[-1,0]>() y = Unsqueeze(x, a) z = Transpose(y)",
        "y = Concat<axis=-2>(x, x, x) z, m = Dropout(y) e = Equal(y, z) w = Where(e, y, z)",
        "s = Shape<start=2>(x) k = Constant<value_int=2>() d = Mul(s, k) y = ConstantOfShape(d)",
        "s = Shape(x) i = Constant<value_ints=[-1,0]>() g = Gather(s, i) y = ConstantOfShape(g)",
        "a = Constant<value_ints=[1]>() b = Constant<value_ints=[-1]>() y = Slice(x, a, b, a)"
        " s = Shape(x) t = Slice(s, a, b) z = ConstantOfShape(t)",
        "w = Shape<start=3>(x) v = ConstantOfShape(w) y = MatMul(x, v) z = MatMul(v, v)",
        "s = Shape(x) a = Constant<value_ints=[-100]>() b = Constant<value_ints=[-200]>()"
        " z = Constant<value_ints=[0]>() k = Constant<value_ints=[-1]>() y = Slice(s, a, b, z, k)",
        "y = Cast<to=10>(x) z = Sum(y, y, y)",
    ],
)
def test_operators_against_onnxruntime(body):
    model = model_of("float[N,4,H,W] x", body)
    ours = inferred(model)
    for n, h, w in [(1, 5, 6), (2, 8, 7), (3, 9, 8)]:
        theirs = really_produced(model, {"x": np.ones((n, 4, h, w), "float32")})
        assert {k: substitute(ours[k], {"N": n, "H": h, "W": w}) for k in theirs} == theirs


def test_an_unknown_operator_gives_unknown_types_and_one_warning():
    body = "a = Odd(x) b = Odd(x) c = Add(a, x) d = Transpose(c) s = Shape(b) e = Reshape(x, s)"
    warnings = []
    types = inferred(model_of("float[2] x", body), warnings=warnings)
    assert warnings == ["the operator 'Odd' is unknown, and so are its results"]
    assert types["a"] is types["b"] is Unknown()
    assert types["c"] is types["d"] is types["e"] is Tensor(float32)
    assert types["s"] is parse("Tensor[i64,(?)]")


def test_a_symbolic_item_that_may_be_no_size():
    body = "s = Shape(z) k = Constant<value_int=-1>() m = Mul(s, k)"
    body += " y = Reshape(x, m) w = Reshape(x, s)"
    warnings = []
    types = inferred(model_of("float[2,6] x, float[M] z", body), warnings=warnings)
    assert (types["y"].shape, warnings) == ((None,), ["assuming that M is not 0"])


def test_a_shape_that_is_an_input_gives_only_a_rank():
    model = model_of("float[6] x, int64[2] s", "y = Reshape(x, s)")
    assert inferred(model)["y"] is Tensor(float32, (None, None))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = MatMul(x, x)", r"MatMul node 'y': argument 2, dimension 0: expected K = 3 \(from"),
        ("y = Relu(z)", "Relu node 'y': nothing before it defines 'z'"),
        ("y = Concat<axis=2>(x, x)", "axis 2 is out of range for rank 2"),
        ("y = MatMul(x)", "MatMul node 'y': its inputs or attributes are malformed"),
        ("a = Constant<value_ints=[0,0]>() y = Unsqueeze(x, a)", "an axis is named twice"),
        ("y = Concat(x, x)", "the attribute axis is missing"),
        ("s = Constant<value_ints=[4,-1]>() y = Reshape(x, s)", "6 and 4 must be equal"),
    ],
)
def test_a_broken_graph(body, message):
    with pytest.raises(InferenceError, match=message):
        inferred(model_of("float[2,3] x", body))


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
    ],
)
def test_refusals(command, arguments, message):
    with pytest.raises(SystemExit, match=f"error: .*{message}"):
        command(*arguments)
