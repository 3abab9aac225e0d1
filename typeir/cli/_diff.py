"""`typeir diff`."""

import argparse

from typeir._support.writer import quote
from typeir.cli._command import Report, columns
from typeir.cli._rule_options import RULES_HELP, position, read_rules, result_text
from typeir.promotion import diff_rules
from typeir.promotion._laws import rank_0_differences, shared_types


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", nargs=2, metavar="RULES", help=RULES_HELP)


def run(arguments: argparse.Namespace) -> Report:
    first, second = map(read_rules, arguments.rules)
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
