"""onnxruntime's own operators, against the tensors that it makes and the inputs that it refuses."""

import collections
import contextlib
import subprocess
import sys

import pytest

from tests.passes.onnx import runtime
from tests.passes.onnx.runtime_cases import CASES, IN_PLACE_CASES, SIZES, Case, array, np
from tests.passes.onnx.text import model_of
from typeir import Dim, InferenceError, Tensor, Unknown, float32, substitute, type_of
from typeir.passes._names import names_in
from typeir.passes.onnx import infer
from typeir.passes.onnx._operators.declaration import RULES

OURS = {key: rule for key, rule in RULES.items() if rule.schema}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def real_types(session, feeds):
    names = [output.name for output in session.get_outputs()]
    arrays = feeds | dict(zip(names, session.run(None, feeds), strict=True))
    return {name: type_of(x) for name, x in arrays.items() if x is not None}


def one_node(line, domain="com.microsoft"):
    """Return a line's model, feeds for it, and their types."""
    case = Case(line, domain)
    model, inputs = case.model(case.words, case.outputs)
    feeds = {name: array(*spec, SIZES[0]) for name, spec in inputs.items()}
    return model, feeds, {name: type_of(x) for name, x in feeds.items()}


def loaded(case, model):
    try:
        return runtime.session_of(model)
    except runtime.FAILURES as error:
        if "nchwc" in case.domain and "not a registered" in str(error):
            pytest.skip("onnxruntime has no blocked layout for this processor")
        raise


@each_case
def test_the_types_are_those_of_the_real_tensors(case):
    for form in case.forms():
        model, inputs = case.model(*form)
        result = infer(model, {name: spec[0] for name, spec in inputs.items()})
        types, session = (
            [result.types[name] for name in model.graph.node[0].output],
            loaded(case, model),
        )
        assert all(t.shape is not None and t.element is not Unknown() for t in types)
        assert (set(names_in(*types)) <= {*"BSP"}) == case.is_exact
        for values in SIZES:
            feeds = {name: array(*spec, values) for name, spec in inputs.items()}
            assert runtime.disagreements(result, real_types(session, feeds)) == []


@pytest.mark.parametrize("case", IN_PLACE_CASES, ids=lambda case: case.name)
def test_a_cache_that_is_filled_in_place_keeps_its_length(case):
    model, inputs = case.model(case.words, 3)
    result = infer(model, {name: spec[0] for name, spec in inputs.items()})
    assert result.types["y1"] is result.types["y2"] is result.types["x3"]
    session, wrap = loaded(case, model), runtime.onnxruntime.OrtValue.ortvalue_from_numpy
    for values in SIZES:
        feeds = {name: wrap(array(*spec, values)) for name, spec in inputs.items()}
        binding = session.io_binding()
        for name, x in feeds.items():
            binding.bind_ortvalue_input(name, x)
        binding.bind_output("y0")
        binding.bind_ortvalue_output("y1", feeds["x3"])
        binding.bind_ortvalue_output("y2", feeds["x4"])
        session.run_with_iobinding(binding)
        feeds |= {f"y{n}": x for n, x in enumerate(binding.get_outputs())}
        real = {name: type_of(x.numpy()) for name, x in feeds.items()}
        assert runtime.disagreements(result, real) == []


def test_a_cache_grows_to_the_length_of_the_mask_and_no_further_than_the_angles():
    body = """
        n = Shape<start=1>(mask); total = Cast<to=6>(n);
        counts = ReduceSum<keepdims=0>(mask, #[1]); last = Sub(counts, #1); ends = Cast<to=6>(last);
        y, k, v = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1, do_rotary=1>(
            x, "", "", past, past, ends, total, angles, angles)"""
    model = model_of(
        "float[1,S,64] x, int64[1,T] mask, float[1,1,P,16] past, float[9,8] angles", body
    )
    result, run = infer(model), runtime.exposed(model)
    assert result.types["k"].shape == (1, 1, Dim.max("P", "T"), 16)
    assert [str(c) for c in result.sizes.conditions] == ["T <= 9"]

    def feeds(past, total):
        shapes = {"x": (1, 2, 64), "past": (1, 1, past, 16), "angles": (9, 8)}
        ones = {name: np.ones(shape, "float32") for name, shape in shapes.items()}
        return ones | {"mask": np.ones((1, total), "int64")}

    for past, total in (7, 9), (20, 4):
        assert runtime.disagreements(result, run(feeds(past, total))) == []
    with pytest.raises(runtime.FAILURES):
        run(feeds(8, 10))


@pytest.mark.parametrize(
    ("inputs", "call"),
    [
        (
            "float[1,S,8] x, float[6,4] table",
            "y = com.microsoft.RotaryEmbedding(x, p, table, table)",
        ),
        (
            "int32[1,S] x, float[6,4] table, float[4] gain",
            'q = Cast<to=6>(p); y, m = com.microsoft.EmbedLayerNormalization(x, "", table, table, '
            '"", gain, gain, "", q)',
        ),
    ],
)
def test_positions_must_be_in_the_table(inputs, call):
    positions = "s = Shape(x); n = Gather(s, #1); r = Range(#0, n, #1); a = Add(r, #2);"
    model = model_of(inputs, f"{positions} p = Unsqueeze(a, #[0]); {call}")
    result, session = infer(model), runtime.session_of(model)
    assert [str(c) for c in result.sizes.conditions] == ["S <= 4"]
    for length in 4, 5:
        dtypes = {x.name: x.type[7:-1].replace("float", "float32") for x in session.get_inputs()}
        feeds = {
            k: np.ones(substitute(result.types[k], {"S": length}).shape, t)
            for k, t in dtypes.items()
        }
        assert runtime.succeeds(session, feeds) == (length == 4)


def changed(shapes):
    """Yield the shapes with one size changed, or all that equal it, or with another rank."""
    for name, shape in shapes.items():
        for other in {(1, *shape), (*shape, 1), shape[1:], (2,)} - {shape}:
            yield shapes | {name: other}
        for axis, size in enumerate(shape):
            for n in sorted({0, 1, size + 1, 2 * size} - {size}):
                yield shapes | {name: (*shape[:axis], n, *shape[axis + 1 :])}
    for size in sorted({size for shape in shapes.values() for size in shape}):
        for n in 0, 1, size + 1, 17:
            yield {k: tuple(n if m == size else m for m in shape) for k, shape in shapes.items()}


def ends_the_process(case, shapes):
    """On these, onnxruntime may hang or abort, and not refuse."""
    if case.name.endswith("Conv"):
        return any(0 in shape[2:] for shape in shapes[1:])
    return case.name.endswith("EmbedLayerNormalization") and len(shapes[0]) < 2


def claims(case):
    """Yield a session, feeds, and what is inferred of them: a result, or None for a refusal."""
    for form in case.forms():
        model, inputs = case.model(*form)
        session = loaded(case, model)
        arrays = {name: array(*spec, SIZES[0]) for name, spec in inputs.items()}
        for shapes in changed({name: x.shape for name, x in arrays.items()}):
            if ends_the_process(case, [*shapes.values()]):
                continue
            feeds = {name: np.resize(arrays[name], shape) for name, shape in shapes.items()}
            try:
                yield session, feeds, infer(model, {k: type_of(x) for k, x in feeds.items()})
            except InferenceError:
                yield session, feeds, None


@pytest.mark.large
def test_both_laws_hold_for_other_shapes():
    counts = collections.Counter()
    for case in CASES:
        for session, feeds, result in claims(case):
            where = case.line, [x.shape for x in feeds.values()]
            if result is None:
                assert not runtime.succeeds(session, feeds), where
                counts["refused"] += 1
            elif result.sizes.complete:  # Else a kernel may read past an input, so it is not run.
                assert runtime.disagreements(result, real_types(session, feeds)) == [], where
                counts["complete"] += 1
    assert counts["refused"] > 2500
    assert counts["complete"] > 800


@pytest.mark.parametrize(
    "line",
    [
        "MultiHeadAttention<num_heads=2> f[B,S,8] f[B,S,8] f[B,S,8] _ _ _ _ f[B,2,P,4] -> 3",
        "MultiHeadAttention<num_heads=2> f[B,S,8] f[B,S,8] f[B,S,8] _ _ _ f[B,2,P,4] -> 3",
        "EmbedLayerNormalization i32[B,S] i32[B,S] f[9,8] f[16,8] _ f[8] f[8] -> 2",
        "EmbedLayerNormalization i32[B,3] _ f[9,8] f[16,8] _ f[8] f[8] _ i32[1,3]=-1 -> 2",
        "GatherBlockQuantized<block_size=16,gather_axis=1> u8[9,16] i64[2] f[9,2]",
        "GatherBlockQuantized<block_size=16,quantize_axis=0> u8[16,16] i64[2] f[1,32]",
        "QLinearAveragePool<kernel_shape=[1,1,1,1]> u8[B,3,S,P,2,2] f[] u8[] f[] u8[]",
        "QLinearGlobalAveragePool u8[B,3,S] f[] _ f[] u8[]",
        "QLinearSoftmax<opset=13> u8[S] f[] u8[] f[]",
        "nchwc.Conv<group=4> f[B,16,S,P] f[16,4,1,1]",
        "Pad f[B,S] i64[4]=1,0,2,3 f[2]",
    ],
)
def test_what_onnxruntime_refuses_is_not_complete(line):
    model, feeds, types = one_node(line)
    with pytest.raises(runtime.FAILURES):
        runtime.session_of(model).run(None, feeds)
    with contextlib.suppress(InferenceError):
        assert not infer(model, types).sizes.complete


@pytest.mark.parametrize(
    "line",
    [
        "MatMulNBits<K=32,N=8,block_size=16,bits=8> f[S,32] u8[8,2,16] f[8,2] f[8,2]",
        "MatMulNBits<K=32,N=8,block_size=16,bits=3> f[S,32] u8[8,2,6] f[8,2]",
        "MatMulNBits<K=32,N=8,block_size=8> f[S,32] u8[8,4,4] f[8,4]",
        "MatMulNBits<K=48,N=8,block_size=24> f[S,48] u8[8,2,12] f[8,2]",
        "UnfoldTensor<size=2> h[B,S]",
    ],
)
def test_what_only_lacks_a_kernel_keeps_its_types_and_leaves_a_gap(line):
    model, feeds, types = one_node(line)
    with pytest.raises(runtime.FAILURES):
        runtime.session_of(model).run(None, feeds)
    result = infer(model, types)
    assert result.types["y0"].shape
    assert ["has no CPU kernel" in reason for _, reason in result.sizes.gaps] == [True]


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ("i8[B,S] f[] u8[]", "the input 2 must hold UInt8, not Int8"),
        ("u8[B,S] u8[] u8[]", "the input 3 must hold Float32, not UInt8"),
        ("u8[B,S] f[] u8[] u8[B,P] f[] i8[]", "the input 7 must hold UInt8, not Int8"),
    ],
)
def test_quantized_tensors_are_joined_only_if_their_elements_agree(inputs, cause):
    model, feeds, types = one_node(f"QLinearConcat<axis=1> f[] u8[] {inputs}")
    assert not runtime.succeeds(runtime.session_of(model), feeds)
    with pytest.raises(InferenceError, match=cause):
        infer(model, types)


def test_zero_points_of_packed_weights_are_bytes_or_floats():
    model, _, types = one_node("MatMulNBits<K=16,N=8,block_size=16> f[16] u8[8,1,8] f[8] i8[8]")
    with pytest.raises(runtime.FAILURES):
        runtime.session_of(model)
    with pytest.raises(InferenceError, match="the input zeros cannot be"):
        infer(model, types)


@pytest.mark.parametrize("name", ["Layer", "SimplifiedLayer", "RMS"])
def test_stash_type_matters_only_if_the_statistics_are_results(name):
    model, feeds, types = one_node(f"{name}Normalization<stash_type=0> f[B,8] f[8]", "")
    model.opset_import[0].version = 23
    result = infer(model, types)
    assert result.types["y0"] is real_types(runtime.session_of(model), feeds)["y0"]
    assert result.sizes.complete


def test_every_rule_has_a_case_and_there_are_many():
    assert {(case.domain, case.name) for case in CASES + IN_PLACE_CASES} == OURS.keys()
    assert len([name for domain, name in OURS if domain == "com.microsoft"]) > 71


def test_no_signature_refuses_what_onnxruntime_s_schema_allows():
    for theirs in runtime.errors.get_all_operator_schema():
        if rule := OURS.get((theirs.domain, theirs.name)):
            ours, where = rule.schema(), theirs.name
            assert theirs.min_input in ours.counts, where
            assert min(theirs.max_input, 99) in ours.counts, where
            assert ours.most_outputs == theirs.max_output, where
            for name in ours.kinds.keys() & theirs.attributes.keys():
                assert ours.kinds[name] == int(theirs.attributes[name].type), (where, name)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("FusedGemm(x)", "it cannot have 1 inputs"),
        ('BiasGelu(x, "")', "the input bias is missing"),
        ("BiasGelu(x, k)", "the input bias cannot be Tensor.Int64"),
        ("BiasGelu(x, h)", "the input bias must hold Float32, not Float16"),
        ("Attention(x, x, x)", "the attribute 'num_heads' is missing"),
        ("FusedMatMul<transA=1.0>(x, x)", "the attribute 'transA' must be INT, and is FLOAT"),
        ("UnfoldTensor<size=1, step=0>(x)", "the attribute 'step' must be positive"),
        ("BiasGelu(x, x)", "expected rank 1"),
    ],
)
def test_a_malformed_node(call, cause):
    model = model_of("float[N,4] x, int64[4] k, float16[4] h", f"y = com.microsoft.{call}")
    with pytest.raises(InferenceError, match=f"node 'y': {cause}"):
        infer(model)


@each_case
def test_odd_attributes_and_omitted_inputs_give_no_other_error(case):
    model, inputs = case.model(case.words, case.outputs)
    node, types = model.graph.node[0], {name: spec[0] for name, spec in inputs.items()}

    def attempt(types):
        with contextlib.suppress(InferenceError):
            return infer(model, types)

    assert attempt(types)
    for name, t in types.items():
        assert attempt(types | {name: Tensor(t.element)})  # An unknown rank fits all.
        attempt(types | {name: Tensor(t.element, ())})
    for index, name in enumerate(node.input[:]):
        node.input[index] = ""
        attempt(types)
        node.input[index] = name
    for name, kind in OURS[case.domain, case.name].schema().kinds.items():
        for value in {2: [0, -3, 2**62], 7: [[0], [-1] * 4]}.get(kind, []):
            node.attribute.append(runtime.onnx.helper.make_attribute(name, value))
            attempt(types)
            node.attribute.pop()


def test_a_version_that_is_not_known_is_not_guessed():
    model = model_of("float[N] x", "y = com.microsoft.Gelu(x)")
    model.opset_import[-1].version = 2
    result = infer(model)
    assert (result.types["y"], result.sizes.complete) == (Unknown(), False)
    assert result.unknown == ("com.microsoft.Gelu",)
    assert result.sizes.gaps[0][1].endswith("has no rule for version 2")


def test_the_domain_need_not_be_imported():
    model = model_of("float[N] x", "y = com.microsoft.Gelu(x)")
    model.opset_import.pop()
    real = runtime.exposed(model)({"x": np.ones(3, "float32")})
    assert (infer(model).types["y"], real["y"]) == (Tensor(float32, ("N",)), Tensor(float32, (3,)))


def test_onnxruntime_is_not_needed(tmp_path):
    runtime.onnx.save(model_of("float[N] x", "y = com.microsoft.Gelu(x)"), tmp_path / "m.onnx")
    program = (
        "import sys; sys.modules['onnxruntime'] = None; from typeir.passes.onnx import infer; "
        "print(infer(sys.argv[1]).types['y'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "m.onnx"])
    assert printed.strip() == b"Tensor[Float32,(N)]"
