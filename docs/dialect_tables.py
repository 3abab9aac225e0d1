"""Rewrite the tables that end dialects.md from the code: `python -m docs.dialect_tables`."""

from collections.abc import Iterable
from pathlib import Path

from typeir import NUMBER_TYPES, Number, String, Type, UnsupportedTypeError, Vector
from typeir.dialects import DIALECTS

PAGE = Path(__file__).with_name("dialects.md")
MARKER = "<!-- The rest is written by docs/dialect_tables.py. -->\n"


def cell(dialect: str, t: Type) -> str:
    """Return a spelling as code, or nothing if the dialect lacks the type."""
    try:
        return f"`{DIALECTS[dialect].spell(t)}`"
    except UnsupportedTypeError:
        return ""


def table(heading: list[str], rows: Iterable[list[str]]) -> str:
    """Return a Markdown table."""
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def vectors(dialect: str, element: Number) -> str:
    """List the vectors of one element that a dialect's table has."""
    listed = [t for t in DIALECTS[dialect].types if isinstance(t, Vector) and t.element is element]
    return " ".join(cell(dialect, t) for t in listed)


def current_page() -> str:
    """Return the page as it should be."""
    names = {t: t.name for t in NUMBER_TYPES} | {String(): "String"}
    rows = ([name, *(cell(dialect, t) for dialect in DIALECTS)] for t, name in names.items())
    listing = [name for name in DIALECTS if any(vectors(name, t) for t in NUMBER_TYPES)]
    vector_rows = ([t.name, *(vectors(name, t) for name in listing)] for t in NUMBER_TYPES)
    return "\n".join(
        [
            PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER,
            table(["type", *DIALECTS], rows),
            "`dlpack` and `mlir` have vectors of any width. These dialects have a fixed set:\n",
            table(["element", *listing], (row for row in vector_rows if any(row[1:]))),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
