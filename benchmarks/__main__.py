"""`python -m benchmarks [GROUP ...]`: print each figure with its target, as Markdown."""

import argparse
import importlib
import sys

from benchmarks.report import table

GROUPS = ("core", "promotion", "conversions", "dialects", "inference", "memory")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    groups = parser.parse_args().groups or GROUPS
    if unknown := set(groups) - set(GROUPS):
        parser.error(f"unknown group {unknown.pop()!r}")
    all_met = True
    for group in groups:
        rows = list(importlib.import_module(f"benchmarks.{group}").measure())
        print(f"## {group.capitalize()}\n\n{table(rows)}\n", flush=True)
        all_met &= all(row.is_met for row in rows)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
