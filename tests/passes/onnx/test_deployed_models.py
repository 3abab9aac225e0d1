"""After each of onnxruntime's tools, every shape is still known, and none is wrong."""

import pytest

from tests.passes.onnx import deployed, models, runtime
from tests.passes.onnx.test_memory import real_peak, sizes_in
from typeir import Tensor, Unknown
from typeir.passes._names import names_in
from typeir.passes.onnx import infer
from typeir.passes.onnx._values import members

pytestmark = pytest.mark.installs

CHAINS = "dynamic+all", "qdq+all", "fused+dynamic", "fused+4bit+all"
# Each model's conditions, and some operators that the tools must have written.
EXPECTED = {
    "bert": (["seq <= 512"], "BiasGelu SkipLayerNormalization MatMulNBits QLinearSoftmax"),
    "llama": (["past+seq <= total"], "SkipSimplifiedLayerNormalization GatherBlockQuantized"),
    "unet": (["H%8 == 0", "W%8 == 0"], "FusedConv QLinearConcat NhwcMaxPool"),
    "lstm": ([], "DynamicQuantizeLSTM DynamicQuantizeMatMul MatMulBnb4"),
}


def check(model, feeds, fresh=0):
    result, run = infer(model), runtime.exposed(model)
    assert result.unknown == ()
    made = [result.types[name] for node in model.graph.node for name in node.output if name]
    made = [part for t in made for part in ([t] if isinstance(t, Tensor) else members(t))]
    assert all(t.shape is not None and t.element is not Unknown() for t in made)
    given = names_in(*(result.types[x.name] for x in model.graph.input))
    assert len({*names_in(*made)} - {*given}) == fresh
    for inputs in feeds:
        assert runtime.disagreements(result, real := run(inputs)) == []
        if not fresh:
            assert result.peak_memory(sizes_in(result, inputs)) == real_peak(model.graph, real)
    return result


def check_tools(model, feeds, tools, conditions, operators):
    written = set()
    for tool in tools:
        changed = deployed.through(model, feeds, tool)
        assert [*map(str, check(changed, feeds).sizes.conditions)] == conditions, tool
        written.update(node.op_type for node in changed.graph.node)
    assert written >= {*operators.split()}


def test_an_encoder_a_decoder_a_convolutional_network_and_an_lstm():
    for name, expected in EXPECTED.items():  # In one test, as importing their makers is slow.
        is_transformer = name in ("bert", "llama")
        tools = [t for t in (*deployed.TOOLS, *CHAINS) if is_transformer or "fused" not in t]
        check_tools(models.load(name), models.feeds(name), tools, *expected)


def test_minilm_keeps_its_limit():
    model, convert = models.load("minilm"), models.onnx.numpy_helper
    for table in (x for x in model.graph.initializer if "word_embeddings" in x.name):
        table.CopyFrom(convert.from_array(convert.to_array(table)[:8], table.name))  # For speed.
    operators = "Attention EmbedLayerNormalization QAttention QEmbedLayerNormalization MatMulNBits"
    tools = *deployed.TOOLS, "fused+dynamic"
    check_tools(model, models.feeds("minilm"), tools, ["sequence_length <= 512"], operators)


def test_the_quantized_kokoro_is_typed_as_fully_as_the_plain_one():
    plain, model = models.load("kokoro"), models.load("kokoro_quantized")
    ours, theirs = check(model, models.feeds("kokoro"), fresh=2), infer(plain)
    shared = (ours.types.keys() & theirs.types.keys()) - {x.name for x in model.graph.initializer}
    assert len(shared) > 1000
    assert [name for name in shared if ours.types[name] is not theirs.types[name]] == []
    assert ours.sizes.conditions == theirs.sizes.conditions
