"""The parts of the performance page that are written from a run."""

import importlib.metadata
import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import attrs

from benchmarks.harness import Comparison, KnownShapes
from benchmarks.report import Row, line, table
from typeir.buffers import _native

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "performance.md"
CHART = DOCS / "images/conversions.svg"
_PEERS = ("numpy", "ml_dtypes", "torch", "jax", "numkong", "xdsl", "onnx", "onnx-shape-inference")
# The rows that stand in the first table instead of their own, each with its label there.
# None is whichever peer was the fastest.
HEADLINES = {
    ("build `Tensor(float32, (B, N, k))`", "JAX `ShapedArray`"): "build a tensor type",
    ("`parse` a new tensor type", "xDSL's parser"): "parse a tensor type",
    ("two numbers, slowest rule set", "`numpy.result_type`"): "promote two numbers",
    ("the mean of those six", "the faster peer"): "type a call, mean of six functions",
    (
        "a GPT of 12 layers and 12 heads, of a new width",
        "`jax.eval_shape`, on fixed sizes",
    ): "type a GPT's source",
    ("`infer` a broadcasting add, with rules", "adding PyTorch's meta tensors"): "infer an add",
    (
        "a slice, a reshape and a broadcast, for a new k",
        "PyTorch's fake tensors",
    ): "slice, reshape and broadcast",
    ("their geometric mean", "`onnx-shape-inference`"): "type an ONNX model, mean of three",
    ("their geometric mean", "`onnx.shape_inference`, in C++"): "the same, beside ONNX's own",
    ("**4M, mean of these 20**", "the fastest"): "cast 4M elements, mean of 20 common pairs",
    ("mxfp4, packed", "torchao"): "quantize to MXFP4",
    ("int8, one scale, onnx rules", None): "quantize to int8 with one scale",
    (
        "`typeir convert`, 2 GB of float32 to bfloat16",
        "a program with PyTorch",
    ): "convert a 2 GB checkpoint",
    ("start Python and `import typeir`", "`import numpy`"): "start Python and import",
}


def headline(row: Row) -> str | None:
    """Return a row's label in the first table, if it stands there."""
    if not isinstance(row, Comparison):
        return None
    return HEADLINES.get((row.operation, row.peer_name)) or HEADLINES.get((row.operation, None))


def write(group: str, rows: Sequence[Row]) -> None:
    """Put each row of a group in its one place in the manual."""
    own, known = [], []
    for row in rows:
        if label := headline(row):
            before, _, after = re.split(
                rf"(?m)^(\| {re.escape(label)} \|.*)", PAGE.read_text("utf-8")
            )
            PAGE.write_text(before + line(attrs.evolve(row, operation=label)) + after, "utf-8")
        else:
            (known if isinstance(row, KnownShapes) else own).append(row)
    _rewrite(group, table(own))
    _rewrite("machine", _machine())
    if known:
        _rewrite("known shapes", table(known), DOCS / "onnx.md")


def _rewrite(part: str, text: str, page: Path = PAGE) -> None:
    """Replace what stands between the two comments that name a part."""
    start, end = f"<!-- {part} -->", f"<!-- end of {part} -->"
    before, _, after = re.split(f"{start}|{end}", page.read_text("utf-8"))
    page.write_text(f"{before}{start}\n\n{text}\n\n{end}{after}", "utf-8")


def _machine() -> str:
    """Describe the processor and the software. It needs Linux."""
    cpu = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
    model = f"{cpu.get('model name')} (family {cpu.get('cpu family')}, model {cpu.get('model')})"
    peers = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in _PEERS)
    return (
        f"The machine has {os.cpu_count()} cores of an {model}, where the `"
        f"{_native.instruction_sets()[0]}` loops serve. It runs Python {platform.python_version()} "
        f"and {platform.python_compiler()}, with {peers}."
    )
