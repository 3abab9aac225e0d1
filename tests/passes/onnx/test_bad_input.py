"""Each fault gets one line that names its cause and its node, and weights are not read."""

import cProfile
import tracemalloc

import pytest

from tests.passes.onnx.text import model_of, onnx
from typeir import InferenceError, InvalidTypeError, Tensor, float32
from typeir.passes.onnx import infer

np = pytest.importorskip("numpy")

FAULTS = {
    "y = Neg(a); a = Neg(y)": "Neg node 'y': the graph has a cycle",
    "y = Neg(a)": "Neg node 'y': nothing defines its input 'a'",
    "a = Neg(x)": "nothing defines the output 'y'",
    "y = Neg(x); y = Abs(x)": "Abs node 'y': 'y' is defined twice",
    "y = Concat(x, x)": "Concat node 'y': the attribute 'axis' is missing",
    "y = Constant()": "the attribute 'value' is missing",
    "y = Pack(x)": "Pack node 'y': opset 21 has no operator Pack, which came with opset 29",
    "y = Not(x)": "Not node 'y': the input X cannot be",
    "y = Concat<axis=1.5>(x, x)": "the attribute 'axis' must be INT, and is FLOAT",
    "y = Add(x)": "Add node 'y': it cannot have 1 inputs and 1 outputs",
    'y = Add(x, "")': "Add node 'y': the input B is missing",
    "y = Add(x, #1)": "the input B must hold Float32, not Int64",
    "y = Sqrt(#1)": "the input X cannot be Tensor[Int64,()]",
    "q = SplitToSequence(x); y = Neg(q)": "Neg node 'y': the input X cannot be",
    "y = MatMul(x, x)": "'x' is Tensor[Float32,(N,3,4)]",
    "y = Softmax<axis=3>(x)": "axis 3 is out of range",
    "y = Gather<axis=1>(x, #3)": "the index 3 is out of range for the size 3",
    "y = Reshape(x, #[5])": "Reshape node 'y'",
    "y = ConstantOfShape(#[-1])": "ConstantOfShape node 'y'",
    "y = RandomNormal<shape=[-1]>()": "a size of its result would be -1",
    "y = Range(#0, #1, #0)": "its step is 0",
    "y = Range(#0, #[1, 2], #1)": "expected one item, got 2",
    "y = Slice(x, #[0], #[1], #[0], #[0])": "a step is 0",
    "y = Slice(x, #[0], #[1, 2])": "must be equally many",
    "y = Pad(x, #[1, 1])": "3 axes need 6 pads, not 2",
    "y = Resize(x)": "it needs either scales or sizes",
    "y = Resize(x, , #[1.0, 1.0, 0.0])": "a scale must be positive",
    "y = Resize<axes=[0]>(x, , #[1.0, 1.0])": "its inputs and attributes do not fit each other",
    "y = DepthToSpace<blocksize=2>(x)": "expected rank 4",
    "y = Det(#[1.0])": "expected rank 2 or more",
    "y, z = Split(x, #[1, 1, 1])": "it has 2 outputs, and another number of parts",
    'y = Einsum<equation="a+b">(x)': "Einsum node 'y': einsum: expected letters",
    "w = ConstantOfShape(#[2, 1, 1]); y = Conv<group=2>(x, w)": "Conv node 'y'",
    "w = ConstantOfShape(#[4, 1, 1]); y = Conv<group=3>(x, w)": "Conv node 'y'",
    "w = ConstantOfShape(#[4, 3, 1]); y = Conv<group=0>(x, w)": "'group' must be positive",
    "y = MaxPool<kernel_shape=[2], strides=[0]>(x)": "strides and dilations must be positive",
    "y = MaxPool<kernel_shape=[2], pads=[1]>(x)": "must suit 1 axes",
    "q = SequenceConstruct(x); y = SequenceAt(q, #1)": "the position 1 is out of range",
    "o = Optional<type=float>(); y = OptionalGetElement(o)": "the optional has no element",
    'y = Loop(#1, "", x) <body = b(i, c) => (c, x) {}>': "its subgraph takes 2 inputs, and gets 3",
    'y = Loop(#1, "", x) <body = b(i, c, s) => (c) {}>': "its body has too few outputs",
    'y = Loop(#1, "", "") <body = b(i, c, s) => (c, s) {}>': "the input v_initial is missing",
    "y = Scan(x) <num_scan_inputs=2, body = b(s) => (s) {}>": "it scans 2 inputs, and has 1",
}


@pytest.mark.parametrize("word", [b"Neg", b"mid", b"value_int"])
def test_a_name_that_is_no_utf8(word):
    model = model_of("float[N] x", "mid = Constant<value_int=1>(); y = Neg(mid)")
    model.ParseFromString(model.SerializeToString().replace(word, b"\xff" + word[1:]))
    assert "is not UTF-8" in refusal(model)


def refusal(*arguments, **options):
    with pytest.raises(InferenceError) as caught:
        infer(*arguments, **options)
    assert type(caught.value) is InferenceError
    assert str(caught.value).isprintable()
    return str(caught.value)


@pytest.mark.parametrize(("body", "cause"), FAULTS.items())
def test_a_fault_is_named(body, cause):
    assert cause in refusal(model_of("float[N, 3, 4] x", body))


def test_a_name_stays_text():
    model = model_of("float[N, 3] x", "y = Reshape(x, #[5])")
    model.graph.node[0].name = "two\nlines\x1b[2J"
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "a\nb"
    assert r"'two\nlines\x1b[2J'" in refusal(model)


def test_opsets():
    assert "opset 6 is too old" in refusal(model_of("float[N] x", "y = Add(x, x)", opset=6))
    model = model_of("float[N] x", "y = Neg(x)", opset=6)
    assert infer(model).types["y"].rank == 1
    del model.opset_import[:]
    assert "imports no opset" in refusal(model)


def test_onnx_is_too_old(monkeypatch):
    model = model_of("float[N] x", "y = Neg(x)", opset=onnx.defs.onnx_opset_version() + 1)
    assert "is too old for this model, which has opset" in refusal(model)
    model = model_of("float[N] x", "y = Neg(x)")
    model.ir_version = onnx.IR_VERSION + 1
    assert "is too old for this model, which has IR version" in refusal(model)
    monkeypatch.setattr(onnx, "__version__", "1.22.0")
    assert "onnx 1.22.0 is too old for typeir" in refusal(model_of("float[N] x", "y = Neg(x)"))


def test_bad_arguments():
    model = model_of("float[N] x", "y = my.Op(x)")
    assert "no input 'z'; it has ['x']" in refusal(model, {"z": Tensor()})
    assert "holds no graph" in refusal(onnx.ModelProto())
    assert "must give types, and gave None" in refusal(model, rules={("my", "Op"): lambda _: None})
    assert "only 0 results" in refusal(model, rules={("my", "Op"): lambda _: []})
    for wrong in ({"model": b""}, {"inputs": {"x": "float"}}, {"sizes": {}}, {"rules": {"Op": id}}):
        with pytest.raises(InvalidTypeError):
            infer(**{"model": model} | wrong)
    with pytest.raises(InvalidTypeError, match="trust_declared must be True or False"):
        infer(model, trust_declared="no")
    with pytest.raises(InvalidTypeError, match="takes a ModelProto"):
        infer(model).annotate("model.onnx")


def weighty():
    model = model_of("float[N, 1024] x", "a = MatMul(x, w); y = Reshape(a, #[-1, 2])")
    target = onnx.numpy_helper.to_array(model.graph.initializer.pop())
    for name, array in {"w": np.zeros((1024, 2048), "float32"), "c0": target}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


@pytest.mark.parametrize("data", [b"", b"hello, world", b"\xff" * 99, b"\x0b" * 99_999, None])
def test_a_file_that_is_no_model(tmp_path, data):
    path = tmp_path / "model.onnx"
    path.write_bytes(weighty().SerializeToString()[:99_999] if data is None else data)
    assert refusal(path).endswith("model.onnx' is no ONNX model")


def test_the_weights_in_a_file_are_not_read(tmp_path):
    onnx.save(weighty(), path := tmp_path / "model.onnx")
    infer(path)
    tracemalloc.start()
    t, (_, peak) = infer(path).types["y"], tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (str(t), peak < 1 << 20) == ("Tensor[Float32,(1024*N,2)]", True)


@pytest.mark.parametrize("holder", ["attribute", "tensor"])
def test_a_long_list_is_not_read_an_item_at_a_time(tmp_path, holder):
    model = model_of("float[N, 2] x", "y = ai.onnx.ml.TreeEnsembleRegressor<n_targets=3>(x)")
    words = [b"LEAF"] * 50_000
    if holder == "attribute":
        model.graph.node[0].attribute.append(onnx.helper.make_attribute("nodes_modes", words))
    else:
        model.graph.initializer.add(name="w", data_type=8, dims=[len(words)], string_data=words)
    onnx.save(model, path := tmp_path / "model.onnx")
    infer(path)
    with cProfile.Profile() as profile:
        assert infer(path).types["y"].shape[1] == 3
    assert sum(row.callcount for row in profile.getstats() if not isinstance(row.code, str)) < 5000


def test_external_data_is_read_only_where_a_size_needs_it(tmp_path):
    path = tmp_path / "model.onnx"
    options = {"size_threshold": 0, "all_tensors_to_one_file": False}
    onnx.save(weighty(), path, save_as_external_data=True, **options)
    (tmp_path / "w").unlink()
    assert infer(path).types["y"].shape[1] == 2
    assert infer(onnx.load(path, load_external_data=False)).types["y"].element is float32
    (tmp_path / "c0").unlink()
    assert refusal(path) == "Reshape node 'y': the external data of 'c0' is not in 'c0'"
