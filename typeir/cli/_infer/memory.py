"""The bytes of a model's weights and activations."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from typeir import Dim, Never, Type, TypeIRError, storage_size
from typeir.passes.onnx._graphs import in_order


def memory(graph: Any, types: Mapping[str, Type]) -> dict[str, str]:
    """Add up all that depends on the inputs, and the stored constants that it is made from."""
    activations = {x.name for x in graph.input} - {tensor.name for tensor in graph.initializer}
    used: list[str] = []
    sources: dict[str, Iterable[str]] = {}

    def visit(graph: Any) -> None:
        for node in in_order(graph):
            operands = list(node.input)
            for body in (a.g for a in node.attribute if a.HasField("g")):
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
    groups = {"weights": constants - sources.keys(), "activations": activations}
    return {kind: _total(types.get(n, Never()) for n in names) for kind, names in groups.items()}


def _total(types: Iterable[Type]) -> str:
    """Add up the sizes that are known, and count the rest."""
    total: int | Dim = 0
    unknown = 0
    for t, count in Counter(types).items():
        try:
            total += 0 if t is Never() else count * storage_size(t, packed=True)
        except TypeIRError:
            unknown += count
    size = f"{total:,}" if isinstance(total, int) else total
    rest = f", and {unknown} value{'s' * (unknown > 1)} of unknown size"
    return f"{size} bytes{rest * bool(unknown)}"
