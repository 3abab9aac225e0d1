"""The bytes of a model's weights, and of its values at their peak."""

from typing import Any

from typeir import Never
from typeir._support.errors import brief
from typeir.passes.onnx import Result
from typeir.passes.onnx._errors import place
from typeir.passes.onnx._memory import bytes_of, peak
from typeir.passes.onnx._summary import weights


def memory(graph: Any, result: Result) -> dict[str, str]:
    """Word both."""
    sizes = [bytes_of(result.types.get(name, Never())) for name in weights(graph)]
    rest = f", and {sizes.count(None)} of unknown size" * (None in sizes)
    return {"weights": f"{sum(filter(None, sizes)):,} bytes{rest}", "peak": _peak(graph, result)}


def _peak(graph: Any, result: Result) -> str:
    size, name = peak(result._schedule, result.sizes)
    if size is None:
        return f"not known, as the size of {brief(name)} has no bound"
    maker = next((place(node) for node in graph.node if name in node.output), "the start")
    return f"{size:,} bytes, at {maker}"
