"""The commands about rule sets: `promote`, `table`, `graph`, `laws` and `diff`."""

import argparse
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator

import typeir  # Its `ops` loads when it is used, which a diff of promotion never does.
from typeir._support.errors import brief, printable, quote
from typeir._types.number_table import NUMBER_TYPES, WEAK_TYPES
from typeir._types.numbers import Number, row_of
from typeir.cli._command import CommandError, Report, aligned, columns, load, read_type
from typeir.promotion import RULE_SETS, RuleSet, check_laws, diff_rules, explain, get_rules
from typeir.promotion._explain import loses_values
from typeir.promotion._laws import is_lossy, pair_table, rank_0_differences, shared_types
from typeir.promotion._refusals import lack
from typeir.promotion._registry import fold_name

_RULES_HELP = f"{', '.join(RULE_SETS)}, or your own as module:attribute"
_POSITIONS = {t: position for position, t in enumerate((*NUMBER_TYPES, *WEAK_TYPES))}
_LEGEND = "! a concrete operand loses values, - refused, * the type of a literal"
_RED = "\x1b[31m{}\x1b[0m"
_LOSSY_EDGE = ' [style=dashed, color="#c0392b"]'
_WEAK_NODE = ' [style="rounded,dotted"]'
_CAST_FACTS = "source", "target", "witness", "lossless"


def _add_rules_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rules", default="widening", help=f"{_RULES_HELP} (default: %(default)s)")


add_graph_arguments = add_laws_arguments = _add_rules_flag


def _read_rules(text: str) -> RuleSet:
    """Return the built-in rule set of this name, or a user's, given as `module:attribute`."""
    rules = load(text) if ":" in text else get_rules(text)
    if not isinstance(rules, RuleSet):
        raise CommandError(f"{brief(text)} must be a RuleSet, got {brief(rules)}")
    return rules


def _position(t: Number) -> int:
    """Order numbers alike in every report, with users' own last."""
    return _POSITIONS.get(t, len(_POSITIONS))


def _result_text(t: Number | None) -> str:
    """Return the text of a result, which may be a refusal."""
    return "refused" if t is None else str(t)


def add_promote_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("types", nargs="+", metavar="TYPE", help="a number, tensor or vector type")
    _add_rules_flag(parser)
    parser.add_argument("--explain", action="store_true", help="show each cast and what it loses")


def run_promote(arguments: argparse.Namespace) -> Report:
    rules = _read_rules(arguments.rules)
    operands = [read_type(text) for text in arguments.types]
    result = rules.promote(*operands)
    facts = {"rules": rules.name, "operands": operands, "result": result}
    if not arguments.explain:
        return Report(str(result), facts)
    explanation = explain(*operands, rules=rules)
    casts = [{fact: getattr(cast, fact) for fact in _CAST_FACTS} for cast in explanation.casts]
    return Report(str(explanation), facts | {"casts": casts})


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("types", nargs="*", metavar="TYPE", help="default: all that the rules know")
    _add_rules_flag(parser)


def run_table(arguments: argparse.Namespace) -> Report:
    rules = _read_rules(arguments.rules)
    chosen = [_known_number(text, rules) for text in arguments.types]
    types = list(dict.fromkeys(chosen)) or sorted(rules.types, key=_position)
    results = pair_table(rules, types)
    lossy = dict.fromkeys(pair for pair in results if is_lossy(pair, rules))

    grid = [["", *map(_short, types)]] + [
        [_short(a), *(_short(results[a, b]) + "!" * ((a, b) in lossy) for b in types)]
        for a in types
    ]
    has_width = sys.stdout.isatty() or "COLUMNS" in os.environ  # A file or a pipe gets whole rows.
    width = shutil.get_terminal_size().columns if has_width else sys.maxsize
    text = "\n\n".join(_blocks(grid, width))
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        text = re.sub(r"\S+!", lambda cell: _RED.format(cell[0]), text)

    table = {str(a): {str(b): results[a, b] for b in types} for a in types}
    facts = {"rules": rules.name, "types": types, "table": table, "lossy": list(lossy)}
    return Report(f"{text}\n\n{textwrap.fill(_LEGEND, width)}", facts)


def _known_number(text: str, rules: RuleSet) -> Number:
    if fold_name(text) in RULE_SETS:
        raise CommandError(f"{brief(text)} is a rule set; use --rules {fold_name(text)}")
    t = read_type(text)
    if not isinstance(t, Number) or not rules._knows(t):
        raise CommandError(
            f"the {quote(rules.name)} rules lack {lack(rules, t)}; name no types to see them all"
        )
    return t


def _short(t: Number | None) -> str:
    if t is None:
        return "-"
    return row.short_name if (row := row_of(t)) else str(t)


def _blocks(grid: list[list[str]], width: int) -> Iterator[str]:
    """Yield the grid in slices of columns that fit, each with the labels of the rows."""

    def block(start: int, stop: int) -> str:
        return columns(([row[0], *row[start:stop]] for row in grid), gap=1)

    start, end = 1, len(grid[0])
    for stop in range(2, end + 1):
        if stop == end or max(map(len, block(start, stop + 1).splitlines())) > width:
            yield block(start, stop)
            start = stop


def run_graph(arguments: argparse.Namespace) -> Report:
    rules = _read_rules(arguments.rules)
    types = sorted(rules.types, key=_position)
    edges = _hasse_edges(rules, types)
    lossy = [(low, high) for low, high in edges if loses_values(low, high, rules)]
    statements = [
        f"graph [label={_dot_text(rules.name)}, labelloc=t, rankdir=LR, ranksep=0.3, nodesep=0.15]",
        "node [shape=box, style=rounded, fontname=Helvetica, fontsize=11, height=0.3]",
        "edge [arrowsize=0.6]",
        *(_dot_text(t) + _WEAK_NODE * t.weak for t in types),
        *(f"{_dot_text(a)} -> {_dot_text(b)}" + _LOSSY_EDGE * ((a, b) in lossy) for a, b in edges),
    ]
    text = "digraph {\n" + "".join(f"  {statement};\n" for statement in statements) + "}"
    return Report(text, {"rules": rules.name, "types": types, "edges": edges, "lossy": lossy})


def _hasse_edges(rules: RuleSet, types: list[Number]) -> list[tuple[Number, Number]]:
    """Return each type with those just above it. b is above a if the two promote to b."""
    above = {a: [b for b in types if b is not a and rules.try_promote(a, b) is b] for a in types}
    return [(a, b) for a in types for b in above[a] if not any(b in above[c] for c in above[a])]


def _dot_text(value: object) -> str:
    """Return a DOT string that shows as the text of `value`."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return f'"{printable(str(value)).translate(escapes)}"'


def run_laws(arguments: argparse.Namespace) -> Report:
    rules = _read_rules(arguments.rules)
    report = check_laws(rules)
    rows = dict.fromkeys(report.counterexamples, "holds")
    for law, cases in report.counterexamples.items():
        if cases:
            # A case without literals is the easiest to follow.
            case = min(cases, key=lambda operands: sum(t.weak for t in operands))
            count = f"{len(cases):,} of {len(rules.types) ** len(case):,} cases"
            rows[law] = "\n".join([f"fails in {count}:", *_evidence(law, case, rules)])
    facts = {"rules": rules.name, "ok": report.ok, "counterexamples": report.counterexamples}
    return Report(aligned(rows), facts)


def _evidence(law: str, case: tuple[Number, ...], rules: RuleSet) -> list[str]:
    def add(a: Number | None, b: Number | None) -> Number | None:
        return None if a is None or b is None else rules.try_promote(a, b)

    a, b = case[0], case[-1]
    sums = {f"{a} + {b}": add(a, b)}
    if law == "commutative":
        sums[f"{b} + {a}"] = add(b, a)
    elif law == "associative":
        a, b, c = case
        sums = {f"({a} + {b}) + {c}": add(add(a, b), c), f"{a} + ({b} + {c})": add(a, add(b, c))}
    lines = [f"{expression} is {_result_text(result)}" for expression, result in sums.items()]
    if law == "lossless":
        lines += [str(cast) for cast in explain(a, b, rules=rules).casts if not cast.lossless]
    return lines


def add_diff_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("first", metavar="RULES", help=_RULES_HELP)
    add("second", metavar="RULES", nargs="?", help="the rules to compare them with")
    add("--functions", action="store_true", help="compare each array function, not promotion")
    add("--namespace", metavar="MODULE", help="compare with a real namespace, such as jax.numpy")
    add("--only", metavar="NAME", action="append", help="compare this function; may be repeated")


def run_diff(arguments: argparse.Namespace) -> Report:
    if (arguments.second is None) == (arguments.namespace is None):
        raise CommandError("diff needs either two rule sets, or one and --namespace")
    if arguments.functions or arguments.namespace is not None or arguments.only:
        return _functions(arguments)
    return _promotions(_read_rules(arguments.first), _read_rules(arguments.second))


def _library(text: str) -> "typeir.ops.Library":
    loaded, ops = load(text) if ":" in text else None, typeir.ops
    return loaded if isinstance(loaded, ops.Library) else ops.Library(_read_rules(text))


def _functions(arguments: argparse.Namespace) -> Report:
    library, module, ops = _library(arguments.first), arguments.namespace, typeir.ops
    other = _library(arguments.second) if module is None else ops.observed(load(module))
    words = (word.strip().lower() for text in arguments.only or () for word in text.split(","))
    report = ops.compare(library, other, list(words) or None)
    differences = [
        {"function": d.call.name, "call": str(d.call), "expected": d.expected, "got": d.got}
        for d in report.differences
    ]
    facts = {"ok": bool(report), "count": report.count, "problems": report.problems}
    return Report(str(report), {**facts, "differences": differences})


def _promotions(first: RuleSet, second: RuleSet) -> Report:
    found = diff_rules(first, second)
    pairs = sorted(found, key=lambda pair: list(map(_position, pair)))
    rows = [
        [f"{a}, {b}", *map(_result_text, found[a, b])]
        for a, b in pairs
        if _position(a) <= _position(b) or found.get((b, a)) != found[a, b]  # Else a mirror image.
    ]
    shared = len(shared_types(first, second))
    at_rank_0 = rank_0_differences(first, second)
    count = len(found.keys() - at_rank_0.keys())
    text = f"{count:,} of {shared**2:,} ordered pairs differ, on the types that both know"
    if at_rank_0:
        text += f"\n{len(at_rank_0):,} more differ where one operand is a tensor of rank 0"
    if rows:
        text = f"{columns([['', quote(first.name), quote(second.name)], *rows])}\n\n{text}"
    differences = [{"operands": pair, "results": found[pair]} for pair in pairs]
    return Report(text, {"rules": [first.name, second.name], "differences": differences})
