"""`typeir diff`."""

import argparse

import typeir  # Its `ops` loads when it is used, which a diff of promotion never does.
from typeir._support.errors import quote
from typeir.cli._command import CommandError, Report, columns
from typeir.cli._rule_options import RULES_HELP, load, position, read_rules, result_text
from typeir.promotion import RuleSet, diff_rules
from typeir.promotion._laws import rank_0_differences, shared_types


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("first", metavar="RULES", help=RULES_HELP)
    add("second", metavar="RULES", nargs="?", help="the rules to compare them with")
    add("--functions", action="store_true", help="compare each array function, not promotion")
    add("--namespace", metavar="MODULE", help="compare with a real namespace, such as jax.numpy")
    add("--only", metavar="NAME", action="append", help="compare this function; may be repeated")


def run(arguments: argparse.Namespace) -> Report:
    if (arguments.second is None) == (arguments.namespace is None):
        raise CommandError("diff needs either two rule sets, or one and --namespace")
    if arguments.functions or arguments.namespace is not None or arguments.only:
        return _functions(arguments)
    return _promotions(read_rules(arguments.first), read_rules(arguments.second))


def _library(text: str) -> "typeir.ops.Library":
    loaded, ops = load(text) if ":" in text else None, typeir.ops
    return loaded if isinstance(loaded, ops.Library) else ops.Library(read_rules(text))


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
    pairs = sorted(found, key=lambda pair: list(map(position, pair)))
    rows = [
        [f"{a}, {b}", *map(result_text, found[a, b])]
        for a, b in pairs
        if position(a) <= position(b) or found.get((b, a)) != found[a, b]  # Else a mirror image.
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
