"""Real models, downloaded or exported, with what they declare of their values' shapes removed.

`python -m tests.passes.onnx.models DIRECTORY [NAME...]` saves them.
"""

import functools
import io
import sys
import warnings
from pathlib import Path

import pytest

np = pytest.importorskip("numpy")
onnx = pytest.importorskip("onnx")

# An export takes seconds for each layer, and a second layer has only the same shapes again.
TINY = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 1}


def downloaded(repository, file):
    return onnx.load(pytest.importorskip("huggingface_hub").hf_hub_download(repository, file))


def _wrapped(module, forward):
    class Wrapper(pytest.importorskip("torch").nn.Module):
        def __init__(self):
            super().__init__()
            self.module = module

        def forward(self, *inputs):
            return forward(self.module, *inputs)

    return Wrapper().eval()


def exported(module, forward, axes, example):
    """Export `forward(module, *inputs)`. `axes` has each input's name, and its named axes."""
    torch = pytest.importorskip("torch")
    program = torch.onnx.export(
        _wrapped(module, forward),
        tuple(torch.from_numpy(example[name]) for name in axes),
        input_names=list(axes),
        dynamic_shapes={"inputs": tuple(axes.values())},
        verbose=False,
    )
    return program.model_proto


def seeded(kind, model, **options):
    """Make a tiny model of `transformers`, with the same weights each time."""
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    return getattr(transformers, model)(getattr(transformers, f"{kind}Config")(**options))


def ones(*shape):
    return np.ones(shape, "int64")


def floats(*shape):
    return np.random.default_rng(0).standard_normal(shape, "float32")


def bert_feeds(batch, length):
    return dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], ones(batch, length))


def gpt2_feeds(batch, length):
    return {"input_ids": ones(batch, length), "attention_mask": ones(batch, length)}


def gpt2():
    module = seeded("GPT2", "GPT2LMHeadModel", vocab_size=100, n_positions=64, **TINY)
    axes = {name: {0: "batch", 1: "seq"} for name in ("input_ids", "attention_mask")}

    def forward(module, ids, mask):
        return module(ids, attention_mask=mask, use_cache=False).logits

    return exported(module, forward, axes, gpt2_feeds(2, 5))


def llama_feeds(batch, length, layers=1):
    past = length + 2
    cache = [f"past_{kind}_{layer}" for layer in range(layers) for kind in ("key", "value")]
    feeds = {"input_ids": ones(batch, length), "attention_mask": ones(batch, past + length)}
    return feeds | {name: floats(batch, 2, past, 8) for name in cache}


def llama(layers=1):
    options = TINY | {"num_hidden_layers": layers, "num_key_value_heads": 2}
    module = seeded("Llama", "LlamaForCausalLM", vocab_size=100, intermediate_size=64, **options)
    example = llama_feeds(3, 5, layers)
    axes = {name: {0: "batch", 2: "past"} for name in example}
    axes |= {"input_ids": {0: "batch", 1: "seq"}, "attention_mask": {0: "batch", 1: "total"}}

    def forward(module, ids, mask, *past):
        cache = sys.modules["transformers"].DynamicCache()
        for layer in range(layers):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = module(ids, attention_mask=mask, past_key_values=cache).logits
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    return exported(module, forward, axes, example)


def vit_feeds(batch, length):
    return {"pixel_values": floats(batch, 3, 8 * length, 16 + 8 * length)}


def vit():
    module = seeded("ViT", "ViTModel", image_size=32, patch_size=8, intermediate_size=64, **TINY)

    def forward(module, pixels):
        return module(pixels, interpolate_pos_encoding=True).to_tuple()

    axes = {"pixel_values": {0: "batch", 2: "height", 3: "width"}}
    return exported(module, forward, axes, vit_feeds(2, 5))


def image_feeds(batch, length):
    return {"image": floats(batch, 3, 8 * length, 32)}


def _traced(module, forward, example, axes):
    """Tracing writes down the program as it is, with no guard on its sizes."""
    torch = pytest.importorskip("torch")
    with warnings.catch_warnings(), io.BytesIO() as file:
        warnings.simplefilter("ignore")
        inputs = tuple(map(torch.from_numpy, example.values()))
        options = {"input_names": list(example), "dynamic_axes": axes, "dynamo": False}
        torch.onnx.export(_wrapped(module, forward), inputs, file, **options)
        return onnx.load_from_string(file.getvalue())


def bert():
    module = seeded("Bert", "BertModel", vocab_size=100, intermediate_size=64, **TINY)
    module.set_attn_implementation("eager")

    def forward(module, ids, mask, kinds):
        return module(ids, attention_mask=mask, token_type_ids=kinds).to_tuple()

    example = bert_feeds(2, 5)
    return _traced(module, forward, example, {name: {0: "batch", 1: "seq"} for name in example})


def lstm_feeds(batch, length):
    return {"frames": floats(batch, length, 16)}


def lstm():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    recurrent = torch.nn.LSTM(16, 16, batch_first=True, bidirectional=True)
    layers = torch.nn.ModuleList([recurrent, torch.nn.Linear(32, 8)])

    def forward(layers, x):
        return layers[1](layers[0](x)[0]).softmax(-1)

    return _traced(layers, forward, lstm_feeds(2, 5), {"frames": {0: "batch", 1: "seq"}})


def _convolutional(forward, *channels):
    """Export a function of some convolutions, each given by its channels in and out and stride."""
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    layers = torch.nn.ModuleList(torch.nn.Conv2d(a, b, 3, stride, 1) for a, b, stride in channels)
    axes = {"image": {0: "batch", 2: "H", 3: "W"}}
    return _traced(layers, functools.partial(forward, torch), image_feeds(2, 4), axes)


def pyramid():
    def forward(torch, layers, x):
        levels = [x := layer(x).relu() for layer in layers[:3]]
        for level in levels[1::-1]:
            x = level + torch.nn.functional.interpolate(x, scale_factor=2)
        return layers[3](x)

    return _convolutional(forward, (3, 16, 2), (16, 16, 2), (16, 16, 2), (16, 4, 1))


def unet():
    def forward(torch, layers, x):
        skipped = []
        for layer in layers[:3]:
            skipped.append(layer(x).relu())
            x = torch.nn.functional.max_pool2d(skipped[-1], 2)
        for layer in layers[3:]:
            x = torch.nn.functional.interpolate(x, scale_factor=2)
            x = layer(torch.cat([x, skipped.pop()], 1)).sigmoid()
        return x.mean((2, 3), keepdim=True) * x

    return _convolutional(forward, (3, 16, 1), *[(16, 16, 1)] * 2, *[(32, 16, 1)] * 3)


def piper_feeds(batch, length):
    scales = np.array([0.667, 1, 0.8], "float32")
    return {"input": ones(batch, length), "input_lengths": ones(batch) * length, "scales": scales}


def kokoro_feeds(batch, length):
    """It takes one text at a time. Fast speech is short, and so quick to make."""
    speed = np.array([4], "float32")
    return {"input_ids": ones(1, length), "style": floats(1, 256) / 10, "speed": speed}


def _hub(repository, file):
    return functools.partial(downloaded, repository, file)


# Each model's maker, and what makes its feeds from a batch size and a length.
MODELS = {
    "minilm": (_hub("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), bert_feeds),
    "minilm_quantized": (_hub("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), bert_feeds),
    "bert": (bert, bert_feeds),
    "lstm": (lstm, lstm_feeds),
    "gpt2": (gpt2, gpt2_feeds),
    "llama": (llama, llama_feeds),
    "llama8": (functools.partial(llama, 8), functools.partial(llama_feeds, layers=8)),
    "vit": (vit, vit_feeds),
    "pyramid": (pyramid, image_feeds),
    "unet": (unet, image_feeds),
    "piper": (
        _hub("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        piper_feeds,
    ),
    "kokoro": (_hub("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"), kokoro_feeds),
    "kokoro_quantized": (
        _hub("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"),
        kokoro_feeds,
    ),
}


def stripped(model):
    """Remove `value_info` and the outputs' shapes, in subgraphs too, and return the model."""
    graphs = [model.graph]
    for graph in graphs:
        graph.ClearField("value_info")
        for output in graph.output:
            if output.type.HasField("tensor_type"):
                output.type.tensor_type.ClearField("shape")
        graphs += [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return model


def load(name):
    return stripped(MODELS[name][0]())


def feeds(name):
    """Return inputs for a model at two sizes."""
    return [MODELS[name][1](batch, length) for batch, length in [(1, 3), (2, 7)]]


if __name__ == "__main__":
    for name in sys.argv[2:] or MODELS:
        onnx.save(load(name), Path(sys.argv[1], f"{name}.onnx"))
