"""What a person wants to know of a graph: its weights, and what its unknown operators hide."""

from typing import Any, Final

from typeir.passes.onnx._errors import place
from typeir.passes.onnx._graphs import in_order, nested, subgraphs
from typeir.passes.onnx._infer import Result

_COUNTING: Final = ("Compress", "NonMaxSuppression", "NonZero", "Unique")


def after_unknown(model: Any, result: Result) -> list[Any]:
    """Return the nodes without a rule, and those that they may keep from knowing a size."""
    origins = {origin for origin, reason in result.sizes.gaps if " has no rule" in reason}
    functions = {function.name for function in model.functions}
    nodes: list[Any] = []
    names: set[str] = set()

    def visit(graph: Any) -> None:
        for node in in_order(graph):
            count = len(nodes)
            for body in subgraphs(node.attribute):
                visit(body)
            is_after = not names.isdisjoint(node.input) and node.op_type not in _COUNTING
            is_around = len(nodes) > count or node.op_type in functions
            if is_after or is_around or place(node) in origins:
                nodes.append(node)
                names.update(filter(None, node.output))

    if origins:
        visit(model.graph)
    return nodes


def weights(graph: Any) -> set[str]:
    """Return the stored constants that are used, in subgraphs too."""
    stored: set[str] = set()
    used: set[str] = set()
    for inner in nested(graph):
        stored.update(tensor.name for tensor in inner.initializer)
        stored.update(tensor.values.name for tensor in inner.sparse_initializer)
        stored.update(*(node.output for node in inner.node if node.op_type == "Constant"))
        used.update((x.name for x in inner.output), *(node.input for node in inner.node))
    return stored & used
