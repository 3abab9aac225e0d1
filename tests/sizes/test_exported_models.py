"""Tiny models from `transformers`, exported with dynamic sizes and then run at other sizes."""

import pytest

from typeir import Dim, substitute, type_of
from typeir.shapes import Sizes

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.large

DYNAMIC = torch.export.Dim.DYNAMIC
TINY = {
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
}


class Wrapper(torch.nn.Module):
    def __init__(self, model, call):
        super().__init__()
        self.model, self.call = model.eval(), call

    def forward(self, inputs):
        return self.call(self.model, *inputs).last_hidden_state


def tokens(batch, length):
    return torch.randint(32, (batch, length))


def gpt2(transformers):
    config = transformers.GPT2Config(vocab_size=32, n_positions=64, n_embd=16, n_layer=1, n_head=4)
    model = Wrapper(transformers.GPT2Model(config), lambda m, ids: m(ids, use_cache=False))
    axes = [{0: DYNAMIC, 1: torch.export.Dim("seq", max=64)}]
    return model, lambda batch, seq, _: [tokens(batch, seq)], axes


def llama(transformers):
    config = transformers.LlamaConfig(vocab_size=32, num_key_value_heads=2, **TINY)

    def call(model, ids, mask, keys, values):
        cache = transformers.DynamicCache([(keys, values)])
        return model(ids, attention_mask=mask, past_key_values=cache)

    def inputs(batch, seq, past):
        mask = torch.ones(batch, past + seq, dtype=torch.int64)
        return [tokens(batch, seq), mask, *(torch.rand(batch, 2, past, 4) for _ in "kv")]

    axes = [{0: DYNAMIC, axis: DYNAMIC} for axis in (1, 1, 2, 2)]
    return Wrapper(transformers.LlamaModel(config), call), inputs, axes


def vit(transformers):
    config = transformers.ViTConfig(image_size=8, patch_size=4, **TINY)
    model = Wrapper(transformers.ViTModel(config), lambda m, x: m(x, interpolate_pos_encoding=True))
    axes = [dict.fromkeys((0, 2, 3), DYNAMIC)]
    return model, lambda batch, h, w: [torch.rand(batch, 3, 3 * h, 3 * w)], axes


@pytest.mark.parametrize("build", [gpt2, llama, vit])
def test_every_size_of_every_node_is_kept(build):
    torch.manual_seed(0)
    model, inputs, axes = build(pytest.importorskip("transformers"))
    program = torch.export.export(model, (inputs(3, 5, 7),), dynamic_shapes=(axes,))
    fakes = {
        node: node.meta["val"]
        for node in program.graph.nodes
        if node.op != "output" and "val" in node.meta
    }
    *_, last_input = program.graph.find_nodes(op="placeholder")
    env = fakes[last_input].shape[0].node.shape_env

    def knowledge():
        return (
            list(env.guards),
            dict(env.replacements),
            dict(env.var_to_range),
            env.num_deferred_runtime_asserts,
        )

    before = knowledge()
    types = {node: type_of(fake) for node, fake in fakes.items()}
    numbers = {node: Dim.of(x) for node, x in fakes.items() if isinstance(x, torch.SymInt)}
    sizes = Sizes.of(program)
    assert knowledge() == before

    given = inputs(2, 11, 6)
    run = torch.fx.Interpreter(program.graph_module, garbage_collect_values=False)
    run.run(*program._graph_module_flat_inputs((given,), {}))
    values = {
        str(size): n
        for node in program.graph.find_nodes(op="placeholder")
        for size, n in zip(types[node].shape, run.env[node].shape, strict=True)
    }
    for node, t in types.items():
        assert substitute(t, values) is type_of(run.env[node]), node
    assert {n: substitute(size, values) for n, size in numbers.items()} == {
        n: run.env[n] for n in numbers
    }
    for name, (low, high) in sizes.ranges.items():
        assert low <= values[name] <= (high or values[name])
