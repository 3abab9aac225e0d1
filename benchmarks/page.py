"""The parts of the performance page that are written from a run."""

import importlib.metadata
import os
import platform
import re
from pathlib import Path

from typeir.buffers import _native

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "performance.md"
CHART = DOCS / "images/conversions.svg"
_PEERS = ("numpy", "ml_dtypes", "torch", "jax", "numkong", "xdsl", "onnx", "onnx-shape-inference")


def rewrite(part: str, text: str, page: Path = PAGE) -> None:
    """Replace what stands between the two comments that name a part."""
    start, end = f"<!-- {part} -->", f"<!-- end of {part} -->"
    before, _, after = re.split(f"{start}|{end}", page.read_text("utf-8"))
    page.write_text(f"{before}{start}\n\n{text}\n\n{end}{after}", "utf-8")


def machine() -> str:
    """Describe the processor and the software. It needs Linux."""
    cpu = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
    model = f"{cpu.get('model name')} (family {cpu.get('cpu family')}, model {cpu.get('model')})"
    peers = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in _PEERS)
    return (
        f"The machine has {os.cpu_count()} cores of an {model}, where the `"
        f"{_native.instruction_sets()[0]}` loops serve. It runs Python {platform.python_version()} "
        f"and {platform.python_compiler()}, with {peers}."
    )
