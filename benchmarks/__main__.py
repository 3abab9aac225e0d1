"""Print each figure and write it into docs/performance.md. Exit 1 if a target is missed."""

import argparse
import importlib
import sys

from benchmarks import page
from benchmarks.report import miss, table

GROUPS = (
    "core",
    "sizes",
    "promotion",
    "ops",
    "conversions",
    "quant",
    "dialects",
    "inference",
    "passes",
    "overloads",
    "python",
    "onnx",
    "checkpoints",
    "memory",
    "limits",
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--dry-run", action="store_true", help="leave the page as it is")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"unknown group {unknown.pop()!r}")
    all_met, stale = True, set(page.HEADLINES.values())
    for group in arguments.groups or GROUPS:
        module = importlib.import_module(f"benchmarks.{group}")
        rows = list(module.measure())
        print(f"## {group.capitalize()}\n\n{table(rows)}\n", flush=True)
        stale -= set(map(page.headline, rows))
        for row in rows:
            if not row.is_met:
                all_met = False
                print(miss(row), end="\n\n")
        if not arguments.dry_run:
            page.write(group, rows)
            if hasattr(module, "draw"):
                page.CHART.write_text(module.draw(), "utf-8")
    if stale and not arguments.groups:
        sys.exit(f"no row was measured for these headlines: {', '.join(sorted(stale))}")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
