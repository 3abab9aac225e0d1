"""An annotated model is the same model, to ONNX's checker and to onnxruntime's defaults."""

import contextlib
import copy
import itertools
import pickle

import pytest
from hypothesis import given, settings, strategies as st

from tests.passes.onnx import graphs, runtime, text
from tests.passes.onnx.test_random_graphs import feeds_of
from typeir import Dim, InferenceError, Tensor, float32, substitute
from typeir.dialects import from_onnx
from typeir.passes.onnx import infer
from typeir.shapes import Sizes

np = pytest.importorskip("numpy")
onnx = pytest.importorskip("onnx")
make = onnx.helper


def passes_the_checker(model):
    with contextlib.suppress(onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        onnx.checker.check_model(model, full_check=True)
        return True
    return False


def compare(model, annotated, feeds):
    """Assert that two models agree wherever the first runs, and return the number of such runs."""
    assert passes_the_checker(annotated) or not passes_the_checker(model)
    runs = []
    with contextlib.suppress(*runtime.FAILURES):
        plain, session = runtime.session_of(model), runtime.session_of(model, optimizes=True)
        for inputs in feeds:
            with contextlib.suppress(*runtime.FAILURES):
                plain.run(None, inputs)  # Optimizing may drop the node that refuses them.
                runs.append((inputs, session.run(None, inputs)))
    session = runs and runtime.session_of(annotated, optimizes=True)
    for inputs, outputs in runs:
        for ours, theirs in zip(session.run(None, inputs), outputs, strict=True):
            np.testing.assert_array_equal(ours, theirs, str(inputs), strict=True)
    return len(runs)


def annotated(model, *arguments, **options):
    return infer(model, *arguments, **options).annotate(copy.deepcopy(model))


def written(model):
    return {x.name: from_onnx(x, ["N"]) for x in (*model.graph.value_info, *model.graph.output)}


def shown(inputs, body, opset=21):
    """Return a model whose output is the shape of `z`."""
    model = text.model_of(inputs, f"{body}; y = Shape(z)", opset)
    model.graph.output[0].type.CopyFrom(make.make_tensor_type_proto(onnx.TensorProto.INT64, [None]))
    return model


def ones(*shapes):
    return [{"x": np.ones(shape, "float32")} for shape in shapes]


@pytest.mark.parametrize(
    "count", [100, pytest.param(3000, marks=pytest.mark.exhaustive)], ids=["some", "many"]
)
def test_random_graphs(count):
    compared = []
    some_sizes = st.dictionaries(st.sampled_from("NMK"), st.sampled_from([4, 1, 10]), max_size=2)

    @settings(max_examples=count)
    @given(graphs.shown_bodies(), some_sizes, st.booleans())
    def is_the_same(body, fixed, is_declared):
        inputs = graphs.DECLARED
        for name, size in fixed.items() if is_declared else ():
            inputs = inputs.replace(name, str(size))
        model = graphs.model_of(inputs, body, "int64[?] sizes, float[?] items")
        replaced = {x.name: substitute(from_onnx(x), fixed) for x in model.graph.input}
        rows = [*itertools.product([0, 1], repeat=3), (2, 2, 2), (4, 0, 3), (2, 3, 5)]
        feeds = [feeds_of(dict(zip("NMK", row, strict=True)) | fixed) for row in rows]
        try:
            result = infer(model, replaced)
        except InferenceError:
            return
        compared.append(compare(model, result.annotate(copy.deepcopy(model)), feeds))

    is_the_same()
    assert sum(compared) > 3 * count


@pytest.mark.parametrize("size", ["past", "?"])
@pytest.mark.parametrize("ends", ["#[-1], #[END]", "#[0], #[1]"])
def test_what_is_only_assumed_is_not_written(size, ends):
    model = shown(f"float[{size}] x", f"z = Slice(x, {ends})")
    assert infer(model).types["z"] is Tensor(float32, [1])
    assert compare(model, annotated(model), ones(0, 1, 3)) == 3


@pytest.mark.parametrize("rigid", [False, True])
def test_what_the_user_gave_is_written(rigid):
    model = shown("float[N] x", "z = Slice(x, #[-1], #[END])")
    sizes = Sizes({"N": (1, None)}, rigid=rigid)
    assert written(annotated(model, sizes=sizes))["z"] is Tensor(float32, [1])


@pytest.mark.parametrize("source", ["r = Reshape(e, k)", "a = Reshape(e, k) r = Relu(a)"])
def test_a_branch_that_never_runs_still_loads(source):
    body = f"""
        four = Constant<value_ints=[4]>() e = Tile(x, four) n = Shape(x) m = Shape(e)
        d = Div(m, n) k = Concat<axis=0>(n, d) {source}
        {graphs.SQUEEZE.replace("AXIS", "1").replace("SOURCE", "r")} z = Neg(y)
    """
    model = graphs.model_of("float[N] x", body, "float[?,?] z")
    result = annotated(model, sizes=Sizes({"N": (1, None)}))
    assert compare(model, result, ones(1, 3)) == 2
    assert written(result)["z"] is Tensor(float32, [Dim("N"), 4])


def test_a_branch_that_never_runs_may_compute_a_negative_size():
    body = """
        t = Shape(x); k = Concat<axis=0>(t, #[3]); e = Tile(x, #[3])
        v = Reshape(e, k); c = Less(#0, #3)
        z = If(c) <then_branch = t() => (float[] p) { p = Neg(v) },
        else_branch = f() => (float[] q) {
            s = Shape<start=1>(v); n = Neg(s); q = ConstantOfShape(n)
        }>"""
    model = shown("float[N] x", body)
    assert compare(model, annotated(model, {"x": Tensor(float32, [2])}), ones(2)) == 1


def test_an_expand_to_0_is_not_optimized_away():
    body = "n = Shape(x) k = Sub(n, n) a = Neg(x) e = Expand(a, k) y = Add(x, e)"
    model = graphs.model_of("float[N] x", body, "float[?] y")
    assert compare(model, annotated(model, {"x": Tensor(float32, [1])}), ones(1)) == 1


DISPUTED = {
    "Resize": "z = Resize(x, , #[1.0, 1.0, 0.7])",
    "Resize by computed scales": "s = Concat<axis=0>(#[1.0, 1.0], #[0.7]); z = Resize(x, , s)",
    "ceil_mode": "z = MaxPool<kernel_shape=[1], strides=[2], ceil_mode=1>(x)",
    "dilations": 'z = MaxPool<kernel_shape=[3], dilations=[2], auto_pad="SAME_UPPER">(x)',
    "ConvTranspose": "w = ConstantOfShape(#[1, 1, 3]);"
    'z = ConvTranspose<strides=[2], output_padding=[1], auto_pad="SAME_UPPER">(x, w)',
    "no iteration": 'z = Loop(#0, "") <body = b(int64 i, bool c) => (bool d, float[?,?,?] o)'
    "{ d = Identity(c); o = Neg(x) }>",
}


@pytest.mark.parametrize("body", DISPUTED.values(), ids=DISPUTED)
@pytest.mark.parametrize("known", ["declared", "given", "inferred"])
def test_where_onnx_s_own_inference_differs_from_a_run(body, known):
    if known == "inferred":
        hidden = (
            "n = Shape(x); l = Min(n, #[1, 1, 10]); h = Max(l, #[1, 1, 10]); r = Reshape(x, h);"
        )
        body = hidden + body.replace("(x", "(r")
    model = shown(f"float[1, 1, {10 if known == 'declared' else 'N'}] x", body, opset=19)
    assert passes_the_checker(model)
    inputs = {"x": Tensor(float32, [1, 1, 10])} if known == "given" else None
    assert compare(model, annotated(model, inputs), ones((1, 1, 10))) == 1


def test_no_value_comes_to_share_a_buffer_with_one_that_onnx_sizes_wrongly():
    body = """
        p = MaxPool<kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1>(x)
        c = Less(#1, #1)
        s = If(c) <then_branch = t() => (float a) { a = ReduceMax<keepdims=0>(p) },
        else_branch = f() => (float b) { b = ReduceSum<keepdims=0>(p) }>
        n = Shape(x); k = Max(n, #[0]); e = Expand(s, k); z = Neg(e)
    """
    model = text.model_of("float[N, 1, 3] x", f"{body}; y = Add(z, x)", 21)
    model.graph.output[0].type.CopyFrom(make.make_tensor_type_proto(1, [None] * 3))
    assert compare(model, annotated(model), ones((1, 1, 3), (2, 1, 3))) == 2
    renamed = annotated(model, {"x": Tensor(float32, ["B", 1, 3])})
    assert renamed.graph.input[0].type.tensor_type.shape.dim[0].dim_param == "B"
    assert compare(model, renamed, ones((1, 1, 3), (2, 1, 3))) == 2


def test_it_keeps_what_it_held():
    model = shown("float[N, 3] x", "a = Neg(x); u = my.Op(a); q = SequenceConstruct(a); z = Neg(a)")
    graph, image = (
        model.graph,
        make.make_tensor_type_proto(1, ["n", 3], ["DATA_BATCH", "DATA_CHANNEL"]),
    )
    image.denotation = "IMAGE"
    graph.input[0].type.CopyFrom(image)
    for name, proto in {"a": image, "u": image, "q": make.make_sequence_type_proto(image)}.items():
        info = graph.value_info.add(name=name, type=proto, doc_string="a note")
        info.metadata_props.add(key="unit", value="m")
    graph.output.add(name="z", type=image)
    values, indices = make.make_tensor("w", 1, [1], [2]), make.make_tensor("i", 7, [1], [0])
    graph.sparse_initializer.append(make.make_sparse_tensor(values, indices, [2, 3]))
    graph.output.append(make.make_sparse_tensor_value_info("w", 1, [2, 3]))
    graph.output[0].type.tensor_type.shape.dim[0].dim_value = 2
    assert annotated(model) == model
    result = annotated(model, {"x": Tensor(float32, [5, 3])})
    assert written(result)["a"] is Tensor(float32, [5, 3])
    assert str(result).count("denotation") == str(model).count("denotation")


def test_a_pickled_result_annotates():
    model = shown("float[N] x", "z = Tile(x, #[2])")
    result = pickle.loads(pickle.dumps(infer(model)))
    assert written(result.annotate(model))["z"] is Tensor(float32, [2 * Dim("N")])
