"""The structure of a graph: its opsets, its subgraphs, and which node needs which."""

import graphlib
from collections.abc import Iterator
from typing import Any

from typeir.passes.onnx._errors import MalformedError, placed


def standard_domain(domain: str) -> str:
    """Return the one spelling of a domain."""
    return "" if domain == "ai.onnx" else domain


def opsets_of(importer: Any) -> dict[str, int]:
    """Return the version of each domain that a model or a function imports."""
    return {standard_domain(opset.domain): opset.version for opset in importer.opset_import}


def subgraphs(attributes: Any) -> list[Any]:
    """Return the graphs among the attributes of a node."""
    return [g for a in attributes for g in ([a.g] if a.type == a.GRAPH else a.graphs)]


def nested(*graphs: Any) -> Iterator[Any]:
    """Yield some graphs, and all the graphs within them."""
    pending = list(graphs)
    for graph in pending:
        yield graph
        pending += [inner for node in graph.node for inner in subgraphs(node.attribute)]


def defined(graph: Any) -> list[str]:
    """Return the names to which a graph itself gives values."""
    given = [item.name for item in (*graph.input, *graph.initializer)]
    return given + [name for node in graph.node for name in node.output if name]


def operands(node: Any) -> set[str]:
    """Return the names that a node reads, and that its subgraphs read from outside it."""
    read, own = set(node.input), {""}
    for graph in nested(*subgraphs(node.attribute)):
        read.update(*(inner.input for inner in graph.node), (info.name for info in graph.output))
        own.update(defined(graph))
    return read - own


def sources(nodes: list[Any], ends: list[Any]) -> set[str]:
    """Return the names that some of the nodes read or define within, and all that those need."""
    makers = {name: node for node in nodes for name in node.output} if ends else {}
    found: set[str] = set()
    pending = list(ends)
    for node in pending:
        names = operands(node).union(*map(defined, nested(*subgraphs(node.attribute)))) - found
        found |= names
        pending += [makers[name] for name in names if name in makers]
    return found


def in_order(graph: Any) -> list[Any]:
    """Return the nodes, each after those that it needs. Raises `MalformedError` for a cycle."""
    nodes = graph.node[:]
    makers = {name: index for index, node in enumerate(nodes) for name in node.output}
    needs = [sorted(makers[name] for name in operands(node) if name in makers) for node in nodes]
    if all(earlier < index for index, row in enumerate(needs) for earlier in row):
        return nodes  # type: ignore[no-any-return]
    try:
        return [nodes[i] for i in graphlib.TopologicalSorter(dict(enumerate(needs))).static_order()]
    except graphlib.CycleError as error:
        cycle = MalformedError("the graph has a cycle through it")
        raise placed(cycle, nodes[error.args[1][0]], {}) from None
