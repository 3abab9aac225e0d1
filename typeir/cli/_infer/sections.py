"""The parts of the report that are the same for a model and for a function."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from typeir import Dim, Type
from typeir._support.errors import printable
from typeir.cli._command import columns
from typeir.passes._names import first_uses
from typeir.shapes import Sizes


def worded(sections: Mapping[str, Sequence[object]]) -> str:
    """Return each section that has lines, under its title."""
    return "\n".join(
        "\n  ".join([title, *(printable(str(line)) for line in lines)])
        for title, lines in sections.items()
        if lines
    )


def table(rows: Iterable[Iterable[object]]) -> list[str]:
    """Return rows as lines, in columns."""
    return columns([printable(str(cell)) for cell in row] for row in rows).splitlines()


def fresh_names(types: Mapping[Any, Type], given: Iterable[str]) -> list[str]:
    """Say where each name that the inputs lack is first seen."""
    uses, known = first_uses(types), set(given)
    return table((Dim(name), f"first in {at}") for name, at in uses.items() if name not in known)


def assumed(ranges: Mapping[str, tuple[int, int | None]]) -> list[str]:
    """Return the line of ranges, unless they say nothing."""
    texts = [
        f"{Dim(name)} >= {low}" if high is None else f"{low} <= {Dim(name)} <= {high}"
        for name, (low, high) in ranges.items()
        if (low, high) != (0, None)
    ]
    return [", ".join(texts)] if texts else []


def conditions(sizes: Sizes) -> dict[str, list[str]]:
    """Return the conditions with their origins, and whether they are enough."""
    gaps = dict.fromkeys(f"{origin}: {reason}" for origin, reason in sizes.gaps)
    return {
        "conditions": table((c, c.origin or "") for c in sizes.conditions) or ["none"],
        "complete": ["no, because of", *gaps] if gaps else ["yes"],
    }


def facts_of(sizes: Sizes) -> dict[str, object]:
    """Return the same for `--json`."""
    return {
        "conditions": [str(c) for c in sizes.conditions],
        "origins": [str(c.origin) for c in sizes.conditions],
        "complete": sizes.complete,
        "gaps": [{"origin": str(origin), "reason": reason} for origin, reason in sizes.gaps],
    }
