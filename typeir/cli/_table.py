"""`typeir table`."""

import argparse
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator

from typeir._support.errors import brief, quote
from typeir._types.numbers import Number, row_of
from typeir.cli._command import CommandError, Report, columns, read_type
from typeir.cli._rule_options import add_rules_flag, position, read_rules
from typeir.promotion import RULE_SETS, RuleSet
from typeir.promotion._declarations import fold_name
from typeir.promotion._laws import is_lossy, pair_table
from typeir.promotion._refusals import lack

_LEGEND = "! a concrete operand loses values, - refused, * the type of a literal"
_RED = "\x1b[31m{}\x1b[0m"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("types", nargs="*", metavar="TYPE", help="default: all that the rules know")
    add_rules_flag(parser)


def run(arguments: argparse.Namespace) -> Report:
    rules = read_rules(arguments.rules)
    chosen = [_known_number(text, rules) for text in arguments.types]
    types = list(dict.fromkeys(chosen)) or sorted(rules.types, key=position)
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
