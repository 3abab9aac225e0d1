"""Where conditions come from, whether they are enough, and which sizes they pick out."""

import pytest

from tests.passes.onnx import models, runtime
from tests.passes.onnx.text import model_of
from typeir import Dim, InferenceError
from typeir.passes.onnx import infer
from typeir.shapes import Sizes

np = pytest.importorskip("numpy")

SIZE = "n = Size(x);"


def branch(body):
    other = "e() => (q) { q = Neg(x) }"
    return f"y = If(c) <then_branch = t() => (p) {{ {body} }}, else_branch = {other}>"


def loop(body, going="Identity(c)"):
    signature = "b(int64 i, bool c, s) => (d, s)"
    return f'y = Loop(n, "", x) <body = {signature} {{ d = {going}; {body} }}>'


def test_each_condition_has_its_node():
    body = "a = Gather(x, #3); y = Add(x, z)"
    sizes = infer(model_of("float[N] x, float[M] z", body)).sizes
    found = {str(c): c.origin for c in sizes.conditions}
    assert found == {"N >= 4": "Gather node 'a'", "N broadcasts with M": "Add node 'y'"}
    with pytest.raises(InferenceError, match=r"Gather node 'a': N >= 4 is false .* N = 4"):
        sizes.check({"N": 2, "M": 1})


@pytest.mark.parametrize(
    ("body", "condition"),
    [
        (SIZE + "c = Greater(n, #2);" + branch("p = Gather(z, #[4])"), "if N >= 3: M >= 5"),
        (SIZE + "c = Greater(n, #2);" + branch("p = Reshape(x, #[1])"), "N <= 2"),
        (SIZE + loop("p = Gather(z, i)"), "N <= M"),
    ],
)
def test_a_subgraph_s_conditions_hold_outside_it(body, condition):
    model = model_of("float[N] x, float[M] z", body)
    sizes = infer(model, sizes=Sizes(dict.fromkeys("NM", (0, None)))).sizes
    assert [(str(c), c.origin[-8:]) for c in sizes.conditions] == [(condition, "node 'p'")]
    assert sizes.complete
    session = runtime.session_of(model)
    for n, m in np.ndindex(7, 7):
        feeds = {"x": np.ones(n, "float32"), "z": np.ones(m, "float32")}
        assert runtime.succeeds(session, feeds) == runtime.meets(sizes, {"N": n, "M": m})


def test_a_size_that_a_branch_on_sizes_picks_is_a_formula():
    body = SIZE + "c = Greater(n, #2);" + branch("p = Slice(x, #[0], #[2])")
    assert infer(model_of("float[N] x", body)).types["y"].shape == (Dim.min("N", 2),)


@pytest.mark.parametrize(
    ("body", "node", "reason"),
    [
        ("y = my.Op(x)", "Op", "my.Op has no rule"),
        ("y = Reshape(x, k)", "Reshape", "unknown"),
        ("y, i = TopK(x, k)", "TopK", "depends on data"),
        ("i = ArgMax(x); y = Gather(z, i)", "Gather", "not known to be in range"),
        ("y = ScatterElements(x, k, z)", "ScatterElements", "does not record all"),
        ("f = NonZero(x); y = Gather<axis=1>(f, #1)", "Gather", "depends on data"),
        ("c = Cast<to=9>(k);" + branch("p = Gather(z, #[4])"), "Gather", "a branch depends"),
        (SIZE + loop("p = Gather(z, #4)", "Less(i, #3)"), "Gather", "a branch depends"),
    ],
)
def test_what_leaves_a_gap(body, node, reason):
    sizes = infer(model_of("float[N] x, float[M] z, int64[1] k", body)).sizes
    origin, text = sizes.gaps[0]
    assert (origin.split()[0], reason in text, sizes.complete) == (node, True, False)


@pytest.mark.parametrize(("rows", "is_complete"), [(300, True), (299, False)])
def test_stored_positions_must_all_be_in_the_table(rows, is_complete):
    body = f"n = Shape(x); p = Slice(#{list(range(300))}, #[0], n); y = Gather(table, p)"
    sizes = infer(model_of(f"float[N] x, float[{rows}, 2] table", body)).sizes
    assert (sizes.conditions, sizes.complete) == ((), is_complete)


def test_the_caller_s_own_tokens_are_no_matter_of_sizes():
    body = "i = Reshape(tokens, #[-1]); y = Gather(table, i)"
    assert infer(model_of("int64[B, S] tokens, float[9, 2] table", body)).sizes.complete


@pytest.mark.large
@pytest.mark.parametrize("name", ["pyramid", "unet"])
def test_the_conditions_pick_out_the_heights_that_run(name):
    model = models.load(name)
    sizes, session = infer(model).sizes, runtime.session_of(model)
    heights = range(1, 101)
    run = [h for h in heights if runtime.succeeds(session, {"image": models.floats(1, 3, h, 32)})]
    assert [h for h in heights if runtime.meets(sizes, {"batch": 1, "H": h, "W": 32})] == run
    assert sizes.complete
    assert 10 < len(run) < 50


@pytest.mark.parametrize(
    ("x", "w", "body"),
    [
        ([1, 1, 5], [1, 1, 2], 'y = Conv<dilations=[2], auto_pad="SAME_UPPER">(x, w)'),
        ([1, 1, 5], [1, 1, 2], "y = ConvTranspose<dilations=[2], output_padding=[1]>(x, w)"),
        ([2, 3], [3], "y = InstanceNormalization(x, w, w)"),
        ([2], [1], "y = QuantizeLinear<axis=0, block_size=2>(x, w)"),
        ([4], [1], "y = SplitToSequence<keepdims=0>(x, #3)"),
    ],
)
def test_what_only_the_runtime_refuses_leaves_a_gap(x, w, body):
    model = model_of(f"float{x} x, float{w} w", body)
    feeds = {"x": np.ones(x, "float32"), "w": np.ones(w, "float32")}
    assert not runtime.succeeds(runtime.session_of(model), feeds)
    assert not infer(model).sizes.complete


def test_a_piece_of_1_may_lose_its_axis_whatever_the_split():
    model = model_of("float[2,N] x", "y = SplitToSequence<axis=1, keepdims=0>(x, #3)")
    real = runtime.exposed(model)({"x": np.ones((2, 1), "float32")})
    assert not runtime.disagreements(infer(model), real)
