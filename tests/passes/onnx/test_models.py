"""Real models have a formula for every size, and onnxruntime makes just those tensors."""

import doctest
import re
from pathlib import Path

import pytest

from tests.passes.onnx import models, runtime
from tests.passes.onnx.models import onnx
from typeir import Tensor, Unknown, dialects
from typeir.cli import main
from typeir.passes._names import names_in
from typeir.passes.onnx import infer
from typeir.passes.onnx._values import members


def check(name, most_fresh=0):
    model = models.load(name)
    result = infer(model)
    assert result.unknown == ()
    values = {result.types[name] for node in model.graph.node for name in node.output if name}
    for t in (part for x in values for part in ([x] if isinstance(x, Tensor) else members(x))):
        assert t.element is not Unknown()
        assert None not in t.shape
    given = {size for info in model.graph.input for size in names_in(dialects.from_onnx(info))}
    assert len({size for t in result.types.values() for size in names_in(t)} - given) <= most_fresh
    result.annotate(model)
    run = runtime.exposed(model)
    for feeds in models.feeds(name):
        assert runtime.disagreements(result, run(feeds)) == []
    return model, result, run


def check_annotation(model):
    onnx.checker.check_model(model, full_check=True)


@pytest.mark.installs
@pytest.mark.parametrize(("name", "fresh"), [("minilm", 0), ("minilm_quantized", 0), ("piper", 10)])
def test_a_downloaded_model(name, fresh):
    check_annotation(check(name, fresh)[0])


@pytest.mark.installs
def test_exported_models():
    for name in ("gpt2", "llama", "vit"):  # In one test, as importing their makers is slow.
        check_annotation(check(name)[0])


@pytest.mark.installs
def test_kokoro_takes_512_tokens_and_no_more():
    model, result, run = check("kokoro", 3)
    # The checker lists every fault. This one is the published file's own: an STFT of rank 2.
    with pytest.raises(Exception, match=r"error\(s\): \(op_type:STFT.* must have rank 3\.\s*$"):
        check_annotation(model)
    assert "sequence_length <= 512" in map(str, result.sizes.conditions)
    assert result.sizes.bounds("sequence_length") == (1, 512)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run(models.kokoro_feeds(1, 513))


@pytest.mark.installs
@pytest.mark.parametrize("page", ["README.md", "docs/onnx.md"])
def test_what_the_docs_show_of_minilm(page, capsys):
    text = (Path(__file__).parents[3] / page).read_text("utf-8")
    (shown,) = re.findall(r"^\$ typeir infer model.onnx\n(.*?)^```", text, re.M | re.S)
    hub = pytest.importorskip("huggingface_hub")
    main(["infer", hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")])
    printed = capsys.readouterr().out
    assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed
