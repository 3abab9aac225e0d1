"""`typeir show`."""

import argparse
import contextlib
import re
from typing import Any

from typeir import (
    Bool,
    Complex,
    Dim,
    Float,
    Int,
    InvalidTypeError,
    Tensor,
    Type,
    UInt,
    UnsupportedTypeError,
    Vector,
    pretty,
    storage_size,
)
from typeir._support.errors import one_of, suggestion
from typeir._support.writer import brief, printable
from typeir._text.pretty import abridged
from typeir._types.numbers import is_concrete
from typeir.cli._command import Command, CommandError, Report, aligned, read_type
from typeir.cli._show_checkpoint import names_a_checkpoint, show_checkpoint
from typeir.cli._struct_drawing import draw
from typeir.dialects import DIALECTS, mlir
from typeir.kernel import Struct
from typeir.quant import Blocked

_TEXT_WIDTH = 72
_FLOAT_LIMITS = ("eps", "smallest_normal", "smallest_subnormal")
_INTEGERS = re.compile(r"[(\[]?\s*\d{1,20}(\s*[,\s]\s*\d{1,20})*\s*[)\]]?")


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "type", metavar="TYPE", help="such as bf16 or 'Tensor[f32,(N,3)]'; or a checkpoint's path"
    )
    parser.add_argument(
        "--dialect", metavar="NAME", help=f"read TYPE as a spelling of {one_of(DIALECTS)}"
    )


def _run(arguments: argparse.Namespace) -> Report:
    text, dialect = arguments.type, arguments.dialect
    if dialect is None and names_a_checkpoint(text):
        return show_checkpoint(text)
    t = read_type(text) if dialect is None else _read_spelling(text, dialect)
    size, packed = _size(t, packed=False), _size(t, packed=True)
    limits = _limits(t)

    rows: dict[str, object] = {
        "type": abridged(t, _TEXT_WIDTH),
        "id": f"{t.type_id.name} ({t.type_id.value})",
        "size": "not known" if size is None else f"{size} byte{'s' * (size != 1)}",
    }
    if packed != size:
        rows["size"] = f"{rows['size']}, or {packed} packed"
    if isinstance(t, Struct) and size is not None:
        rows["size"] = f"{rows['size']}, without padding"
    if limits:
        rows["range"] = f"{limits['min']} to {limits['max']}"
        rows |= {name.replace("_", " "): limits[name] for name in _FLOAT_LIMITS if name in limits}

    if isinstance(element := t.element if isinstance(t, Tensor) else t, Blocked):
        rows["block"] = f"{element.block} of {element.element}, and a scale of {element.scale}"

    facts: dict[str, object] = {"type": str(t), "id": t.type_id.value, "id_name": t.type_id.name}
    sizes = {"size": size, "packed_size": packed, "min": None, "max": None}
    spellings = _spellings(t)
    spelled = {name: printable(str(s)) for name, s in spellings.items() if s is not None}
    if rows["type"] != pretty(t, _TEXT_WIDTH):  # It has many scales.
        spelled = {name: f"{text[:_TEXT_WIDTH]}..." for name, text in spelled.items()}
    blocks = [aligned(table) for table in (rows, spelled) if table]
    facts |= sizes | limits | {"dialects": spellings}
    if isinstance(t, Struct):
        drawings, facts["layouts"] = draw(t)
        blocks += drawings
    return Report("\n\n".join(blocks), facts)


def _read_spelling(text: str, name: str) -> Type:
    key = name.strip().lower()
    if key not in DIALECTS:
        hint = suggestion(key, {known: known for known in DIALECTS}) or f"; use {one_of(DIALECTS)}"
        raise CommandError(f"unknown dialect {brief(name)}{hint}")
    spelling: Any = text
    # Some dialects spell in integers, which an argument can only hold as text.
    if _INTEGERS.fullmatch(text.strip()):
        integers = tuple(map(int, re.findall(r"\d+", text)))
        spelling = integers if len(integers) > 1 else integers[0]
    try:
        return DIALECTS[key].read(spelling)
    except UnsupportedTypeError:
        if DIALECTS[key] is not mlir:
            raise
    return mlir.read(spelling, opaque=True)


def _spellings(t: Type) -> dict[str, object]:
    """Return the spelling in each dialect, or None where it has none within the limit on text."""
    spellings: dict[str, object] = dict.fromkeys(DIALECTS)
    for name, dialect in DIALECTS.items():
        with contextlib.suppress(UnsupportedTypeError, InvalidTypeError):
            spellings[name] = dialect.spell(t)
    return spellings


def _size(t: Type, packed: bool) -> int | str | None:
    try:
        size = storage_size(t, packed)
    except InvalidTypeError:
        return None
    return str(size) if isinstance(size, Dim) else size


def _limits(t: Type | None) -> dict[str, float]:
    """Return the range of a number, of its parts, or of a tensor's or vector's elements."""
    match t:
        case Tensor() | Vector():
            return _limits(t.element)
        case Complex():
            return _limits(t.component)
        case _ if not is_concrete(t):
            return {}
        case Float():
            return {name: getattr(t, name) for name in ("min", "max", *_FLOAT_LIMITS)}
        case Bool() | Int() | UInt():
            return {"min": t.min, "max": t.max}
    return {}


COMMAND = Command(
    "show", "print a type's text, id, size, range, spellings and layouts", _add_arguments, _run
)
