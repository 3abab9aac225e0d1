"""Fresh names, subgraphs, functions, users' rules and annotation."""

import re

import pytest

import typeir as ti
from tests.passes.onnx import runtime
from tests.passes.onnx.text import model_of, onnx
from typeir import Dim, InferenceError, Never, Tensor, Unknown, float32
from typeir.passes.onnx import infer
from typeir.shapes import Sizes

np = pytest.importorskip("numpy")
N, M = Dim("N"), Dim("M")
EMPTY = "z = Sub(x, x); i = NonZero(z); f = Cast<to=1>(i); w = Transpose(f);"


def floats(*shape):
    return Tensor(float32, shape)


def conditions(result):
    return list(map(str, result.sizes.conditions))


def is_fresh(size):
    return bool(re.fullmatch(r"_\d+", str(size)))


def branches(first, second, condition="c"):
    then, other = f"a() => (p) {{ {first} }}", f"b() => (q) {{ {second} }}"
    return f"y = If({condition}) <then_branch = {then}, else_branch = {other}>"


def loop(body, arguments='k, ""', outputs="y"):
    signature = "b(int64 i, bool go, s) => (d, t" + ", float[?] o" * ("," in outputs) + ")"
    stays = "" if "d =" in body else "d = Identity(go);"
    return f"{outputs} = Loop({arguments}, x) <body = {signature} {{ {stays} {body} }}>"


def test_the_example_that_opens_the_engine():
    body = "s = Shape(x); n = Gather(s, #1); r = Range(#0, n, #1); p = Gather(t, r); y = Add(x, p)"
    result = infer(model_of("float[B, S, 8] x, float[512, 8] t", body))
    assert (result.types["p"], conditions(result)) == (floats("S", 8), ["S <= 512"])


def test_only_the_very_same_values_share_a_fresh_name():
    body = """
        a = Relu(x); b = Relu(x); s = Shape(x); c = Expand(b, s); r = Bernoulli(x); q = Bernoulli(x)
        y = NonZero(a); same = NonZero(c); other = NonZero(z); r1 = NonZero(r); r2 = NonZero(q)
    """
    types = infer(model_of("float[N] x, float[N] z", body)).types
    assert types["y"] is types["same"]
    assert len({types[name] for name in ("y", "other", "r1", "r2")}) == 4


def test_an_equal_call_is_worked_out_again_once_more_is_known():
    body = "before = Squeeze(x); fourth = Gather(x, #[3]); y = Squeeze(x)"
    types = infer(model_of("float[N] x", body)).types
    assert (types["before"], types["y"]) == (Tensor(float32), floats(N))


def test_a_condition_that_replaces_a_weaker_one_simplifies_earlier_values():
    body = "a = Gather(x, #1); y = Slice(x, #[0], #[4]); b = Gather(x, #5)"
    result = infer(model_of("float[N] x", body))
    assert (result.types["y"], conditions(result)) == (floats(4), ["N >= 6"])


def test_what_is_learnt_late_simplifies_earlier_values():
    body = "a = Relu(z); y = Concat<axis=0>(x, a)"
    result = infer(model_of("float[2, N] x, float[3, M] z", body))
    assert result.types["a"] is floats(3, N)
    assert [c.holds({"N": 2, "M": m}) for c in result.sizes.conditions for m in (2, 3)] == [1, 0]


def test_the_arguments_are_left_unchanged():
    model, sizes = model_of("float[N] x", "y = Gather(x, #4)"), Sizes({"N": (0, 9)})
    before = model.SerializeToString()
    assert infer(model, sizes=sizes).sizes.bounds(N) == (5, 9)
    assert (model.SerializeToString(), sizes.bounds(N)) == (before, (0, 9))


def test_an_input_s_size_is_from_1_unless_it_is_listed():
    result = infer(model_of("float[N, M, ?] x", "y = Relu(x)"), sizes=Sizes({"M": (0, None)}))
    assert [result.sizes.bounds(size)[0] for size in result.types["y"].shape] == [1, 0, 1]
    assert repr(result) == "<Result: 2 values, 0 conditions, 0 unknown operators>"


def test_a_default_for_an_input_is_no_constant():
    model = model_of("float[6] x, int64[2] c0", "y = Reshape(x, #[2, 3])")
    assert all(map(is_fresh, infer(model).types["y"].shape))
    model.ir_version = 3
    assert infer(model).types["y"] is floats(2, 3)


def test_huge_tensors_are_not_made():
    body = "r = Range(#0, #4000000000000, #1); s = Shape(r); y = ConstantOfShape(s)"
    assert infer(model_of("", body)).types["y"] is floats(4 * 10**12)


def test_a_formula_past_the_limits_is_only_an_unknown_item():
    squares = ";".join(f"v{n + 1} = Mul(v{n}, v{n})" for n in range(12))
    types = infer(model_of("float[N] x", f"v0 = Shape(x); {squares}; y = Tile(x, v12)")).types
    assert (types["v12"].shape, types["y"].rank) == ((1,), 1)


def test_a_formula_that_grows_with_each_node_gets_a_name():
    step = "n{0} = NonZero(v{0}); f{0} = Cast<to=1>(n{0}); v{1} = Add(f{0}, v{0})"
    body = ";".join(step.format(n, n + 1) for n in range(8)) + "; y = Neg(v8)"
    types = infer(model_of("float[1, N] v0", body)).types
    assert max(len(str(t)) for t in types.values()) < 100


def test_a_known_condition_picks_its_branch():
    body = "n = Size(x); c = Greater(n, #0);" + branches("p = Gather(x, #[3])", "q = Relu(x)")
    result = infer(model_of("float[N] x", body))
    assert (result.types["y"], result.types["q"]) == (floats(1), Never())
    assert result.sizes.bounds(N) == (4, None)


def test_branches_join_and_keep_their_conditions_inside():
    body = branches("v = Gather(x, #[3]); p = Neg(v)", "v = Relu(x); q = Neg(v)")
    result = infer(model_of("float[N, M] x, bool c", body))
    assert is_fresh(result.types["y"].shape[0])
    assert result.types["y"].shape[1] == M
    assert (result.types["v"], conditions(result)) == (floats(None, M), [])


def test_results_that_differ_alike_share_a_name_though_the_branches_reuse_theirs():
    body = """y, z, w = If(c) <
        then_branch = t() => (y, z, w) { y = Concat<axis=0>(x, x); z = Neg(y); w = Neg(x) },
        else_branch = e() => (y, z, w) { y = Relu(x); z = Neg(y); w = Concat<axis=0>(x, x) }
    >"""
    model = model_of("float[N] x, bool c", body)
    result = infer(model)
    y, z, w = (result.types[name].shape[0] for name in "yzw")
    assert is_fresh(y)
    assert y == z != w
    run = runtime.exposed(model)
    for truth in (False, True):
        real = run({"x": np.ones(3, "float32"), "c": np.array(truth)})
        assert runtime.disagreements(result, real) == []


def test_positions_that_gather_nd_reads_must_be_in_the_table():
    body = "n = Size(x); r = Range(#0, n, #1); i = Unsqueeze(r, #[1]); y = GatherND(table, i)"
    model = model_of("float[N] x, float[4, 2] table", body)
    assert conditions(infer(model)) == ["N <= 4"]
    run, table = runtime.exposed(model), np.ones((4, 2), "float32")
    assert run({"x": np.ones(4, "float32"), "table": table})["y"] is floats(4, 2)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run({"x": np.ones(5, "float32"), "table": table})


def test_a_branch_knows_its_condition():
    body = "n = Size(x); c = Less(n, #4);" + branches("p = Slice(x, #[0], #[4])", "q = Relu(x)")
    assert infer(model_of("float[N] x", body)).types["y"] is floats(N)


def test_a_branch_that_cannot_succeed_is_never():
    bad = "= Reshape(x, #[5])"
    types = infer(model_of("float[4] x, bool c", branches(f"p {bad}", "q = Relu(x)"))).types
    assert (types["p"], types["y"]) == (Never(), floats(4))
    with pytest.raises(InferenceError, match="If node 'y': neither branch can succeed: Reshape"):
        infer(model_of("float[4] x, bool c", branches(f"p {bad}", f"q {bad}")))
    with pytest.raises(InferenceError, match="nothing defines its input 'w'"):
        infer(model_of("float[4] x, bool c", branches("p = Relu(w)", "q = Relu(x)")))


def test_a_loop_reaches_a_fixed_point():
    body = loop("t = Concat<axis=0>(s, x); o = ReduceSum<keepdims=0>(t, #[0])", '#3, ""', "y, z")
    model = model_of("float[N, M] x", body)
    result = infer(model)
    assert is_fresh(result.types["s"].shape[0])
    assert result.types["y"] is floats(4 * N, M)
    assert result.types["z"] is floats(3, M)
    real = runtime.exposed(model)({"x": np.ones((2, 5), "float32")})
    assert runtime.disagreements(result, real) == []


@pytest.mark.parametrize(
    ("step", "rows"),
    [
        ("r = SequenceInsert(s, x)", M + 1),
        ("a = SequenceInsert(s, x); r = SequenceInsert(a, x, #0)", 2 * M + 1),
        (
            "b = Less(i, #2); r = If(b) <then_branch = t() => (e) { e = SequenceInsert(s, x) },"
            "else_branch = f() => (g) { g = Identity(s) }>",
            None,
        ),
    ],
)
def test_a_sequence_that_grows_steadily_has_a_length(step, rows):
    body = f"""
        first = SequenceConstruct(x); shape = Shape(x); m = Gather(shape, #1)
        all = Loop(m, "", first) <
            body = l(int64 i, bool c, s) => (d, r) {{ d = Identity(c); {step} }}
        >
        y = ConcatFromSequence<axis=0, new_axis=1>(all)"""
    model = model_of("float[N, M] x", body)
    result = infer(model)
    size = result.types["y"].shape[0]
    assert is_fresh(size) if rows is None else size == rows
    real = runtime.exposed(model)({"x": np.ones((2, 5), "float32")})
    assert runtime.disagreements(result, real) == []


def test_a_size_that_doubles_in_a_loop_is_fresh():
    body = loop("t = Concat<axis=0>(s, s); o = Neg(x)", '#3, ""', "y, z")
    assert is_fresh(infer(model_of("float[N, M] x", body)).types["y"].shape[0])


def test_a_formula_leaves_no_branch_in_which_alone_its_divisor_is_positive():
    body = """
        n = Shape<end=1>(x); m = Shape<start=1>(x); c = Less(#[1], m)
        y = If(c) <
            then_branch = t() => (a) { r = Mod(n, m); a = ConstantOfShape(r) },
            else_branch = e() => (b) { b = ConstantOfShape(#[0]) }
        >"""
    model = model_of("float[N, M] x", body)
    result = infer(model, sizes=Sizes({"M": (0, None)}))
    real = runtime.exposed(model)({"x": np.ones((2, 0), "float32")})
    assert runtime.disagreements(result, real) == []


def test_a_loop_that_may_stop_early_runs_at_most_its_limit():
    body = loop("d = Less(i, k); t = Neg(s); o = Neg(s)", "#9, c", "y, z")
    result = infer(model_of("float[N] x, int64 k, bool c", body))
    assert (result.types["y"], result.sizes.bounds(result.types["z"].shape[0])) == (
        floats(N),
        (0, 9),
    )


@pytest.mark.parametrize("trips", ["k", "#0"])
def test_a_body_that_need_not_run_may_be_unable_to(trips):
    body = loop("t = Reshape(s, #[5]); o = Neg(s)", f'{trips}, ""', "y, z")
    types = infer(model_of("float[4] x, int64 k", body)).types
    assert (types["y"], types["t"]) == (floats(4), Never())


def test_a_body_that_must_run_must_be_able_to():
    with pytest.raises(InferenceError, match="Reshape node 't'"):
        infer(model_of("float[4] x", loop("t = Reshape(s, #[5])", '#2, ""')))


def nested_loops(depth):
    """Return loops that each change their state's shape, so that each needs several passes."""
    model = model_of("float[N] x, int64 k", "y = Identity(x)")
    graph, state, result = model.graph, "x", "y"
    del graph.node[:]
    for level in range(depth):
        node = graph.node.add(op_type="Loop", input=["k", "", state], output=[result])
        graph = node.attribute.add(name="body", type=onnx.AttributeProto.GRAPH).g
        go, before, state, result = (f"{name}{level}" for name in "gsut")
        for name in (f"i{level}", go, before):
            graph.input.add(name=name)
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in (go, result))
        graph.node.append(onnx.helper.make_node("Concat", [before, "x"], [state], axis=0))
    graph.node.add(op_type="Neg", input=[state], output=[result])
    return model


def test_graphs_nest_64_deep(tmp_path):
    path = tmp_path / "deep.onnx"
    for depth in (65, 80, 64):
        path.write_bytes((model := nested_loops(depth)).SerializeToString())
        for source in (model, path):
            if depth == 64:
                assert infer(source).types["t63"].element is float32
            else:
                with pytest.raises(InferenceError, match="past the limit of 64 levels"):
                    infer(source)
    assert infer(model).annotate(model).graph.output[0].type.tensor_type.elem_type == 1


FUNCTIONS = """
<domain: "my", opset_import: ["": 21]>
Join <axis: int = 0> (a, b) => (c) { c = Concat<axis: int = @axis>(a, b) }
<domain: "my", opset_import: ["": 21]>
Find (a, unused) => (c) { c = NonZero(a) }
<domain: "my", opset_import: ["my": 1]>
Forever (a) => (c) { c = my.Forever(a) }
"""


def test_functions_are_entered():
    body = """
        y = my.Join(x, x); w = my.Join<axis=1>(x, x)
        direct = NonZero(x); a = my.Find(x); b = my.Find(x); other = my.Find(z)
    """
    result = infer(model_of("float[N, M] x, float[N, M] z", body, functions=FUNCTIONS))
    types = result.types
    assert (types["y"], types["w"], result.unknown) == (floats(2 * N, M), floats(N, 2 * M), ())
    assert types["direct"] is types["a"] is types["b"] is not types["other"]
    with pytest.raises(InferenceError, match=r"Forever node 'c': .* past the limit of 64"):
        infer(model_of("float[N] x", "y = my.Forever(x)", functions=FUNCTIONS))


def test_an_unknown_operator_leaves_the_rest_known():
    model = model_of("float[N, 4] x", "u = my.Op(x); i = Shape(u); y = Reshape(u, #[2, 3])")
    result = infer(model)
    assert (result.unknown, result.types["u"]) == (("my.Op",), Unknown())
    assert (result.types["y"].shape, result.types["i"].element) == ((2, 3), ti.int64)


def declaring(model, **shapes):
    for name, shape in shapes.items():
        model.graph.value_info.append(onnx.helper.make_tensor_value_info(name, 1, shape))
    return model


@pytest.mark.parametrize(
    "body", ["y = Concat<axis=1>(u, x)", "y = Reshape(u, #[3, 4]); z = Add(x, y)", "y = Add(u, x)"]
)
def test_a_stale_shape_of_an_unknown_operator_s_result_is_not_used(body):
    model = declaring(model_of("float[N, 4] x", f"u = com.microsoft.SampleOp(x); {body}"), u=[1, 4])
    result = infer(model)
    assert result.types["u"] is Tensor(float32)
    del model.graph.value_info[:]
    real = runtime.exposed(model)({"x": np.ones((3, 4), "float32")})
    assert runtime.disagreements(result, real) == []


def test_declared_shapes_are_used_if_trusted_and_only_for_unknown_operators():
    model = model_of("float[N, 4] x, float[N] z", "u = my.Op(x); v = Neg(x); y = Neg(u)")
    declaring(model, u=["2*N", 8], v=["2*N", 8])

    def types(**inputs):
        return infer(model, inputs, trust_declared=True).types

    assert (types()["y"], types()["v"]) == (floats(2 * N, 8), floats(N, 4))
    assert types(x=floats(3, 4), z=floats(3))["y"] is floats(6, 8)
    for stale in types(x=floats(3, 5)), types(x=floats(3, 4), z=floats(5)):
        assert list(map(is_fresh, stale["y"].shape)) == [True, True]
    assert types(x=floats(3))["y"] is Tensor(float32)


@pytest.mark.parametrize("word", ["None", "*", "-1", " none ", "?"])
def test_axes_that_only_say_that_they_have_no_name_may_differ(word):
    model = model_of("float[A, A] x, float[3, 1] w", "y = MatMul(x, w)")
    for size in model.graph.input[0].type.tensor_type.shape.dim:
        size.dim_param = word
    real = runtime.exposed(model)({"x": np.ones((2, 3), "f"), "w": np.ones((3, 1), "f")})
    assert runtime.disagreements(infer(model), real) == []


@pytest.mark.parametrize(
    "body",
    [
        "y = Concat<axis=0>(a, b); b = Neg(a); a = Relu(x)",
        branches("p = Neg(v); v = Concat<axis=0>(a, a)", "q = Tile(a, #[2])") + "; a = Relu(x)",
    ],
)
def test_nodes_may_come_in_any_order(body):
    assert infer(model_of("float[N] x, bool c", body)).types["y"] is floats(2 * N)


@pytest.mark.large
def test_onnxruntime_s_conversion_to_float16_leaves_nodes_unsorted():
    float16 = pytest.importorskip("onnxruntime.transformers.float16")
    model = onnx.shape_inference.infer_shapes(model_of("float[N] x", "a = Neg(x); y = Abs(a)"))
    model = float16.convert_float_to_float16(model, keep_io_types=True)
    assert "x" not in model.graph.node[0].input
    result = infer(model)
    assert (result.types["a"], result.types["y"]) == (Tensor(ti.float16, [N]), floats(N))


@pytest.mark.parametrize("ending", ["my.Op(s)", "my.Op(s, x)"])
def test_nested_loops_take_a_bounded_number_of_passes(ending):
    calls = []

    def counted(call):
        calls.append(call)
        return Unknown()

    def passes(depth):
        body = f"t{depth} = {ending}".replace("(s", f"(s{depth}")
        for n in reversed(range(depth)):
            signature = f"b(int64 i{n}, bool c{n}, s{n + 1}) => (c{n}, t{n + 1})"
            body = f't{n} = Loop(k, "", x) <body = {signature} {{ {body} }}>'
        calls.clear()
        infer(model_of("float[N] x, int64 k", f"{body}; y = Neg(x)"), rules={("my", "Op"): counted})
        return len(calls)

    assert passes(10) == passes(4)


def test_a_user_s_rule_sees_the_call_and_is_reused():
    calls = []

    def halves(call):
        calls.append((call.inputs, call.value(0), call.value(2), call.value(5)))
        assert (call.attributes, call.outputs, call.opset) == ({"mode": "up", "axes": [0]}, 2, 1)
        call.sizes.require(N % 2, "==", 0)
        return [floats(N // 2)] * 2

    op = 'my.Halves<mode="up", axes=[0]>'
    body = f"s = Shape(x); z = Neg(x); a, b = {op}(x, , s); c, y = {op}(z, , s)"
    result = infer(model_of("float[N] x", body), rules={("my", "Halves"): halves})
    assert calls == [((floats(N), None, Tensor(ti.int64, [1])), None, (N,), None)]
    assert (result.types["y"], len(conditions(result)), result.unknown) == (floats(N // 2), 1, ())


def test_a_user_s_rule_overrides_ours_and_its_fresh_names_differ():
    def some(call):
        assert call.attributes == {"axis": -1}
        return floats(call.sizes.fresh())

    model = model_of("float[N] x, float[N] z", "a = Softmax(x); y = Softmax(z)")
    types = infer(model, rules={("ai.onnx", "Softmax"): some}).types
    assert types["a"] is not types["y"]


def test_optionals():
    body = "o = Optional(x); h = OptionalHasElement(o);" + branches(
        "p = OptionalGetElement(o)", "q = OptionalGetElement(none)", "h"
    )
    types = infer(model_of("float[N] x", "none = Optional<type=float[2]>();" + body)).types
    assert (types["none"], types["y"]) == (ti.kernel.Optional(floats(2)), floats(N))


def test_an_annotated_model_is_valid_and_runs():
    first, second = "v = Concat<axis=0>(x, x); p = Neg(v)", "v = Cast<to=7>(x); q = Cast<to=1>(v)"
    body = "n = Size(x); c = Greater(n, #0); z = SplitToSequence(x);" + branches(first, second)
    model = model_of("float[N, 2] x", body)
    infer(model, {"x": floats(M, 3)}).annotate(model)
    onnx.checker.check_model(model, full_check=True)
    assert ti.dialects.from_onnx(model.graph.output[0], ["M"]) is floats(2 * M, 3)
    assert [info.name for info in model.graph.value_info] == ["n", "c", "z"]
    (y,) = runtime.session_of(model).run(None, {"x": np.ones((4, 3), "float32")})
    assert y.shape == (8, 3)


@pytest.mark.parametrize(
    "body",
    [
        "q = SplitToSequence<keepdims=0>(x, #1); y = SequenceAt(q, #1)",
        'y = Pad(x, #[], "", #[])',
        "s = Shape(x); c = ConstantOfShape<value=int64[1]{4294967296}>(s); i = Cast<to=6>(c);"
        "y = NonZero(i)",
        "w = ConstantOfShape(#[5, 1, 1]); y = PRelu(x, w)",
        "u = Unsqueeze(x, #[0]);"
        'y = MaxPool<kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER">(u)',
        f"{EMPTY} y = Concat<axis=1>(w, x)",
        f"{EMPTY} q = SequenceConstruct(w, x); y = ConcatFromSequence<axis=0>(q)",
        f"{EMPTY} y = Concat<axis=0>(x, f)",
    ],
    ids=[
        *("unbind", "no axes to pad", "a fill that wraps to 0", "a wide slope", "a dilated pool"),
        *("an empty operand", "an empty element", "an operand that may be empty"),
    ],
)
def test_corners_in_which_onnxruntime_decides(body):
    model = model_of("float[N, 3] x", body)
    real = runtime.exposed(model)({"x": np.ones((2, 3), "float32")})
    assert runtime.disagreements(infer(model), real) == []


def counting(inputs, condition='""', going="Identity(c)"):
    """Return a loop that scans the ranks of its iteration's number and of its condition."""
    body = f"d = {going}; a = Shape(i); b = Shape(c); s = Concat<axis=0>(a, b); o = Size(s)"
    ranks = f"r = Loop(#2, {condition}) <body = l({inputs}) => (d, int64 o) {{ {body} }}>"
    return f"{ranks}; m = ReduceMax(r); y = ConstantOfShape(m)"


@pytest.mark.parametrize(
    ("inputs", "name", "rank"),
    [
        ("int64 i, bool[1] c", "c", 1),
        ("int64[K] i, bool c", "i", 1),
        ("int64[1, 1] i, bool c", "i", 1),
        ("int64[1] i, bool c", "c", 0),
    ],
)
def test_a_loop_s_own_inputs_have_the_ranks_that_its_body_declares(inputs, name, rank):
    model = model_of("float[N] x", counting(inputs))
    result = infer(model)
    assert result.types[name].rank == rank
    real = runtime.exposed(model)({"x": np.ones(2, "float32")})
    assert real["y"] is floats(result.types["i"].rank + result.types["c"].rank)


def test_a_loop_s_condition_is_what_the_last_iteration_gave():
    body = counting("int64 i, bool c", going="Reshape(c, #[1])")
    assert infer(model_of("float[N] x", body)).types["c"].rank is None


@pytest.mark.parametrize("declared", ["float[N, 3]", "float[?, ?]", "float[]"])
@pytest.mark.parametrize("trips", [0, 2])
def test_a_scanned_output_of_a_loop_that_may_not_run(declared, trips):
    signature = f"b(int64 i, bool c, s) => (c, s, {declared} o)"
    body = f'z, y = Loop(k, "", x) <body = {signature} {{ o = Neg(s) }}>'
    model = model_of("float[N, 3] x, int64 k", body)
    real = runtime.exposed(model)({"x": np.ones((2, 3), "float32"), "k": np.array(trips)})
    assert runtime.disagreements(infer(model), real) == []


@pytest.mark.parametrize(
    ("body", "k"),
    [
        ("y = SplitToSequence<keepdims=0>(x, k)", 1),
        ("n = Size(x); j = Div(n, #3); y = SplitToSequence<keepdims=0>(x, j)", 1),
        ("y = ReduceSum<keepdims=0>(x, k)", [0, 0]),
        ("y = Squeeze(x, k)", [0, -3]),
    ],
)
def test_a_rank_that_depends_on_data(body, k):
    model = model_of(f"float[N, 1, 3] x, int64{'[2]' * isinstance(k, list)} k", body)
    real = runtime.exposed(model)({"x": np.ones((1, 1, 3), "float32"), "k": np.array(k)})
    assert runtime.disagreements(infer(model), real) == []


@pytest.mark.parametrize("name", ["Relu", "Abs"])
def test_a_function_does_not_replace_a_standard_operator(name):
    function = (
        f'<domain: "", opset_import: ["": 21]> {name}(a) => (b) {{ b = Concat<axis=0>(a, a) }}'
    )
    model = model_of("float[N] x", f"y = {name}(x)", functions=function)
    assert infer(model).types["y"] is floats(N)
    real = runtime.exposed(model)({"x": np.ones(2, "float32")})
    assert runtime.disagreements(infer(model), real) == []


def test_a_size_that_does_not_divide_is_named():
    with pytest.raises(InferenceError, match="7 must be a multiple of 2"):
        infer(model_of("float[7] x", "y, z = Split(x)", opset=13))


def test_an_output_that_is_not_inferred_loses_the_sizes_of_other_inputs():
    model = model_of("float[1, 3] x", "y = my.Op(x)")
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    infer(model, {"x": floats(4, 3)}).annotate(model)
    assert ti.dialects.from_onnx(model.graph.output[0]) is floats(None, None)
