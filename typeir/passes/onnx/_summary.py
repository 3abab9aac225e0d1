"""What a person wants to know of a result: its conditions, its fresh names and its memory."""

from collections.abc import Collection, Iterable
from typing import Any

from typeir.passes.onnx._graphs import in_order, subgraphs
from typeir.shapes import Condition, Sizes


def strongest(conditions: Iterable[Condition], names: Collection[str]) -> list[Condition]:
    """Leave out each condition that a later one implies, as `H >= 32` does `H >= 16`.

    Also leave out those on other names, which only define a name that is in no type any more.
    """
    later, kept = Sizes(), []
    for condition in reversed(list(conditions)):
        claim = condition.left, condition.relation, condition.right
        used = (name for side in claim[::2] for name in getattr(side, "symbols", ()))
        if all(name in names for name in used) and not later.proves(*claim):
            kept.append(condition)
            later.require(*claim)
    return kept[::-1]


def weights_and_activations(graph: Any) -> dict[str, set[str]]:
    """Return all that depends on the inputs, and the stored constants that it is made from."""
    activations = {x.name for x in graph.input} - {tensor.name for tensor in graph.initializer}
    used: list[str] = []
    sources: dict[str, Iterable[str]] = {}

    def visit(graph: Any) -> None:
        for node in in_order(graph):
            operands = list(node.input)
            for body in subgraphs(node.attribute):
                activations.update(x.name for x in body.input)
                visit(body)
                operands += [x.name for x in body.output]
            if not activations.isdisjoint(operands):
                activations.update(node.output)
                activations.discard("")
                used.extend(operands)
            elif operands and node.op_type != "ConstantOfShape":  # Which stands in for weights.
                sources.update(dict.fromkeys(node.output, operands))

    visit(graph)
    used += [x.name for x in graph.output]
    # A weight counts once and as it is stored, though it be transposed or dequantized.
    constants: set[str] = set()
    for name in used:
        if name and name not in activations and name not in constants:
            constants.add(name)
            used += sources.get(name, ())
    return {"weights": constants - sources.keys(), "activations": activations}
