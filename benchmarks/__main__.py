"""Print each figure with its target, as Markdown, and write them into docs/performance.md."""

import argparse
import importlib
import sys

from benchmarks import page
from benchmarks.harness import KnownShapes
from benchmarks.report import table

GROUPS = (
    "core",
    "sizes",
    "promotion",
    "conversions",
    "quant",
    "dialects",
    "inference",
    "passes",
    "overloads",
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
    all_met = True
    for group in arguments.groups or GROUPS:
        module = importlib.import_module(f"benchmarks.{group}")
        rows = list(module.measure())
        print(f"## {group.capitalize()}\n\n{table(rows)}\n", flush=True)
        all_met &= all(row.is_met for row in rows)
        if not arguments.dry_run:
            known = [row for row in rows if isinstance(row, KnownShapes)]
            page.rewrite(group, table([row for row in rows if row not in known]))
            if known:
                page.rewrite("known shapes", table(known), page.DOCS / "onnx.md")
            page.rewrite("machine", page.machine())
            if hasattr(module, "draw"):
                page.CHART.write_text(module.draw(), "utf-8")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
