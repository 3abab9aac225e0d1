"""What the commands share: how each reads its arguments, and what it gives back."""

import json
import math
import pkgutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from typeir import ParseError, Type, TypeIRError, parse
from typeir._support.errors import brief
from typeir._types.number_table import WEAK_TYPES
from typeir._types.numbers import Number, require_concrete, row_of

# `table` labels the weak types so, and people type what they read.
_WEAK_LABELS = {row.short_name: t for t in WEAK_TYPES if (row := row_of(t))}


class CommandError(TypeIRError):
    """A command cannot do what it was asked."""


class SourceError(CommandError):
    """A fault in a user's program, whose message has several lines."""


@attrs.frozen
class Report:
    """A command's result, for people and for programs."""

    text: str
    facts: Mapping[str, object]
    notes: Sequence[str] = ()
    """Lines for standard error."""
    on_stderr: bool = False
    """Whether the report goes there too, because standard output carries data."""

    def to_json(self) -> str:
        """Return the facts as strict JSON, in which a type is its text."""
        return json.dumps(_json_value(self.facts), allow_nan=False)


def _json_value(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_json_value, value))
    if isinstance(value, Type):
        return str(value)
    if isinstance(value, complex):
        return [_json_value(value.real), _json_value(value.imag)]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def aligned(rows: Mapping[str, object]) -> str:
    """Return labelled values as two columns."""
    width = max(map(len, rows)) + 2
    return "\n".join(
        label.ljust(width) + str(value).replace("\n", "\n" + " " * width)
        for label, value in rows.items()
    )


def columns(rows: Iterable[Sequence[str]], gap: int = 2) -> str:
    """Return rows of cells with their columns lined up."""
    rows = list(rows)
    # One very long cell, as a file may have for a name, does not pad every row.
    widths = [min(max(map(len, column)), 200) for column in zip(*rows, strict=True)]
    return "\n".join((" " * gap).join(map(str.ljust, row, widths)).rstrip() for row in rows)


def read_type(text: str) -> Type:
    """Parse an argument. An error names the argument instead of drawing a caret under it."""
    try:
        return _WEAK_LABELS.get(text.strip().lower()) or parse(text)
    except ParseError as error:
        raise CommandError(f"in {brief(text)}, {str(error).splitlines()[0]}") from None


def read_number_type(text: str, flag: str) -> Number:
    """Parse the argument of `flag`, which must name a concrete number type."""
    return require_concrete(read_type(text), flag, CommandError)


def load(text: str) -> Any:
    """Return a user's `module` or `module:attribute`."""
    sys.path.append("")  # Unlike `python -m`, a script does not look in the current directory.
    try:
        return pkgutil.resolve_name("".join(text.split()))
    except (Exception, SystemExit) as error:  # The user's module may raise anything.
        raise CommandError(f"cannot load {brief(text)}: {type(error).__name__}: {error}") from None
