"""The peak of the live values, against the tensors that onnxruntime makes."""

import pickle

import pytest

from tests.passes.onnx import runtime
from tests.passes.onnx.test_conditions import SIZE, branch, loop
from tests.passes.onnx.test_image_models import LIGHT
from tests.passes.onnx.text import model_of, onnx
from typeir import Dim, InferenceError, Tensor, float32, storage_size
from typeir.passes.onnx import infer
from typeir.shapes import Sizes

np = pytest.importorskip("numpy")


def real_peak(graph, real):
    """At the start and at each node, add up all that was made by then and is read then or later."""
    nodes = [node for node in graph.node if node.op_type != "Constant"]
    made = {name: n for n, node in enumerate(nodes, 1) for name in node.output if name}
    made |= {x.name: 0 for x in graph.input if x.name in real}
    needed = made | {name: n for n, node in enumerate(nodes, 1) for name in node.input}
    needed |= {x.name: len(nodes) for x in graph.output}
    totals = np.zeros(len(nodes) + 1, "int64")
    for name, start in made.items():
        parts = getattr(real[name], "elements", [real[name]])
        totals[start : needed[name] + 1] += sum(map(storage_size, parts))
    return totals.max()


def sizes_in(result, feeds):
    rows = (zip(result.types[k].shape, x.shape, strict=True) for k, x in feeds.items())
    return {str(size): n for row in rows for size, n in row if isinstance(size, Dim)}


def test_an_image_model_at_two_sizes():
    model = onnx.load(LIGHT / "light_squeezenet.onnx")
    (data,) = {x.name for x in model.graph.input} - {x.name for x in model.graph.initializer}
    result = infer(model, {data: Tensor(float32, ("N", 3, 224, 224))})
    next(x for x in model.graph.input if x.name == data).type.tensor_type.ClearField("shape")
    run = runtime.exposed(model)
    for count in 1, 2:
        real = run({data: np.ones((count, 3, 224, 224), "float32")})
        assert result.peak_memory({"N": count}) == real_peak(model.graph, real)


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("a = Neg(x); b = Neg(a); y = Neg(b)", 2 * 40),
        ("a = Neg(x); b = Neg(a); y = Add(b, x)", 3 * 40),
        ("unused = Tile(x, #[5]); y = Neg(x)", 6 * 40),
        ("y = NonZero(x)", 40 + 80),
        ("y = Cast<to=22>(x)", 40 + 5),
        ("y = SequenceConstruct(x, x)", 3 * 40),
        ("n = ArgMax(x); y = Tile(x, n)", None),
        ("y = my.Op(x)", None),
        # The branch reads `x`, and its result is the node's.
        (
            SIZE + "c = Greater(n, #2);" + branch("w = Tile(x, #[3]); p = ReduceSum(w)"),
            1 + 4 * 40 + 4,
        ),
        (SIZE + "c = Greater(n, #0);" + branch("p = Neg(x)"), 1 + 2 * 40),
        # A branch that these sizes do not take, and a size from data inside one that they do.
        (SIZE + "c = Greater(n, #20);" + branch("w = Tile(x, #[30]); p = Neg(x)"), 1 + 2 * 40),
        (SIZE + "c = Greater(n, #2);" + branch("w = NonZero(x); p = Neg(x)"), 1 + 2 * 40 + 80),
        (SIZE + loop("w = NonZero(s)"), 8 + 2 * 40 + 1 + 40 + 80),
        (SIZE + loop("w = Tile(s, #[3])"), 8 + 2 * 40 + 1 + 4 * 40),
    ],
)
def test_what_is_live(body, size):
    assert infer(model_of("float[N] x", body)).peak_memory({"N": 10}) == size


def test_the_larger_of_two_branches_that_data_picks():
    body = "y = If(c) <then_branch = t() => (float[] p) { p = Tile(x, #[3]) }, "
    model = model_of(
        "float[N] x, bool c", body + "else_branch = e() => (float[] q) { q = Neg(x) }>"
    )
    assert infer(model).peak_memory({"N": 10}) == 1 + 40 + 3 * 40


def test_a_name_without_a_value_is_at_its_bound():
    model = model_of("float[N] x", "y = Neg(x)")
    assert infer(model).peak_memory() is None
    result = infer(model, sizes=Sizes({"N": (1, 6)}))
    model.graph.ClearField("node")
    assert result.peak_memory() == pickle.loads(pickle.dumps(result)).peak_memory({}) == 48
    with pytest.raises(InferenceError, match="N <= 6 is false"):
        result.peak_memory({"N": 7})


def test_a_misspelt_name_is_refused_and_a_solved_one_is_not():
    result = infer(model_of("float[batch] x, float[other] z", "y = MatMul(x, z)"))
    assert result.peak_memory({"batch": 3, "other": 3}) == 12 + 12 + 4
    with pytest.raises(InferenceError, match="no size btach"):
        result.peak_memory({"btach": 3})
