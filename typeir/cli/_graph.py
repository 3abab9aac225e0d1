"""`typeir graph`."""

import argparse

from typeir import Number
from typeir._support.errors import printable
from typeir.cli._command import Report
from typeir.cli._rule_options import add_rules_flag, position, read_rules
from typeir.promotion import RuleSet
from typeir.promotion._explain import loses_values

_LOSSY_EDGE = ' [style=dashed, color="#c0392b"]'
_WEAK_NODE = ' [style="rounded,dotted"]'

add_arguments = add_rules_flag


def run(arguments: argparse.Namespace) -> Report:
    rules = read_rules(arguments.rules)
    types = sorted(rules.types, key=position)
    edges = _hasse_edges(rules, types)
    lossy = [(low, high) for low, high in edges if loses_values(low, high, rules)]
    statements = [
        f"graph [label={_string(rules.name)}, labelloc=t, rankdir=LR, ranksep=0.3, nodesep=0.15]",
        "node [shape=box, style=rounded, fontname=Helvetica, fontsize=11, height=0.3]",
        "edge [arrowsize=0.6]",
        *(_string(t) + _WEAK_NODE * t.weak for t in types),
        *(f"{_string(a)} -> {_string(b)}" + _LOSSY_EDGE * ((a, b) in lossy) for a, b in edges),
    ]
    text = "digraph {\n" + "".join(f"  {statement};\n" for statement in statements) + "}"
    return Report(text, {"rules": rules.name, "types": types, "edges": edges, "lossy": lossy})


def _hasse_edges(rules: RuleSet, types: list[Number]) -> list[tuple[Number, Number]]:
    """Return each type with those just above it. b is above a if the two promote to b."""
    above = {a: [b for b in types if b is not a and rules.try_promote(a, b) is b] for a in types}
    return [(a, b) for a in types for b in above[a] if not any(b in above[c] for c in above[a])]


def _string(value: object) -> str:
    """Return a DOT string that shows as the text of `value`."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return f'"{printable(str(value)).translate(escapes)}"'
