"""`typeir show`."""

import argparse
import contextlib
import itertools
import os
import re
from collections.abc import Callable
from typing import Any

import attrs

import typeir as ti
from typeir import InvalidTypeError, Type, UnsupportedTypeError, dialects
from typeir._checkpoints.containers import has_checkpoint_name
from typeir._checkpoints.shards import is_sharded, opening
from typeir._support.errors import brief, counted, one_of, printable, quote, suggestion
from typeir._support.writer import render
from typeir._text.printing import abridged_pieces
from typeir._types.numbers import is_concrete, real_part
from typeir.cli._command import CommandError, Report, aligned, columns, read_type
from typeir.dialects import DIALECTS, mlir
from typeir.kernel import Struct
from typeir.quant import Blocked

_TEXT_WIDTH = 72
_DRAWING_WIDTH = 32
_FLOAT_LIMITS = ("eps", "smallest_normal", "smallest_subnormal")
_INTEGERS = re.compile(r"[(\[]?\s*\d{1,20}(\s*[,\s]\s*\d{1,20})*\s*[)\]]?")


def add_show_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "type", metavar="TYPE", help="such as bf16 or 'Tensor[f32,(N,3)]'; or a checkpoint's path"
    )
    parser.add_argument(
        "--dialect", metavar="NAME", help=f"read TYPE as a spelling of {one_of(DIALECTS)}"
    )


def run_show(arguments: argparse.Namespace) -> Report:
    text, dialect = arguments.type, arguments.dialect
    if dialect is not None:
        return _show_type(_read_spelling(text, dialect))
    try:
        t = read_type(text)  # First, so that a folder named bf16 does not hide the type.
    except CommandError:
        if os.path.exists(text) or has_checkpoint_name(text) or is_sharded(text):
            return _show_checkpoint(text)
        raise
    return _show_type(t)


def _show_checkpoint(path: str) -> Report:
    with opening(path) as checkpoint:
        entries = checkpoint.entries
    count, size = sum(e.count for e in entries), sum(e.size for e in entries)
    width = len(f"{max((e.size for e in entries), default=0):,}")
    rows = [[printable(e.name), str(e.type), f"{e.size:>{width},} bytes"] for e in entries]
    amounts = map(counted, (len(entries), count, size), ("tensor", "element", "byte"))
    tensors = [{"name": e.name, "type": e.type, "size": e.size} for e in entries]
    notes = [shard.metadata for shard in checkpoint.shards if shard.metadata is not None]
    metadata = {key: text for each in notes for key, text in each.items()} if notes else None
    facts = {"tensors": tensors, "elements": count, "size": size, "metadata": metadata}
    return Report("\n\n".join(filter(None, [columns(rows), ", ".join(amounts)])), facts)


def _show_type(t: Type) -> Report:
    size, packed = _size(t, packed=False), _size(t, packed=True)
    limits, abridged = _limits(t), render([t], abridged_pieces)
    has_many_scales = abridged != str(t)
    rows: dict[str, object] = {
        "type": abridged if has_many_scales else ti.pretty(t, _TEXT_WIDTH),
        "id": f"{t.type_id.name} ({t.type_id.value})",
        "size": "not known" if size is None else f"{size} byte{'s' * (size != 1)}",
    }
    if packed != size:
        rows["size"] = f"{rows['size']}, or {packed} packed"
    if limits:
        rows["range"] = f"{limits['min']} to {limits['max']}"
        rows |= {name.replace("_", " "): limits[name] for name in _FLOAT_LIMITS if name in limits}

    if isinstance(element := t.element if isinstance(t, ti.Tensor) else t, Blocked):
        rows["block"] = f"{element.block} of {element.element}, and a scale of {element.scale}"

    facts: dict[str, object] = {"type": str(t), "id": t.type_id.value, "id_name": t.type_id.name}
    sizes = {"size": size, "packed_size": packed, "min": None, "max": None}
    spellings = _spellings(t)
    spelled = {name: printable(str(s)) for name, s in spellings.items() if s is not None}
    if has_many_scales:
        spelled = {name: f"{text[:_TEXT_WIDTH]}..." for name, text in spelled.items()}
    blocks = [aligned(table) for table in (rows, spelled) if table]
    facts |= sizes | limits | {"dialects": spellings}
    if isinstance(t, Struct):
        drawings, facts["layouts"] = _layouts(t)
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
        size = ti.storage_size(t, packed)
    except InvalidTypeError:
        return None
    return str(size) if isinstance(size, ti.Dim) else size


def _limits(t: Type | None) -> dict[str, float]:
    """Return the range of a number, of its parts, or of a tensor's or vector's elements."""
    if isinstance(t, ti.Tensor | ti.Vector):
        return _limits(t.element)
    number = real_part(t) if is_concrete(t) else None
    names = ("min", "max", *_FLOAT_LIMITS)
    return {name: getattr(number, name) for name in names if hasattr(number, name)}


def _layouts(t: Struct) -> tuple[list[str], dict[str, object]]:
    """Return a drawing for each group of dialects that agree, and each dialect's layout or None."""
    groups: dict[str, list[str]] = {}
    facts: dict[str, object] = {}
    for dialect in (dialects.c, dialects.cuda, dialects.metal, dialects.opencl):
        try:
            facts[dialect.name] = attrs.asdict(dialect.layout(t))
            drawing = _drawing(t, dialect.layout)
        except (InvalidTypeError, UnsupportedTypeError) as error:
            facts[dialect.name], drawing = None, str(error).removeprefix(f"{dialect.name} has ")
        groups.setdefault(drawing, []).append(dialect.name)
    return [f"{', '.join(names)}: {drawing}" for drawing, names in groups.items()], facts


def _drawing(t: Struct, layout: Callable[[Type], dialects.MemoryLayout]) -> str:
    whole = layout(t)
    scale = max(-(-whole.size // _DRAWING_WIDTH), 1)
    digits, track = max(len(str(whole.size)), len("offset")), -(-whole.size // scale)
    lines = [
        f"{whole.size} byte{'s' * (whole.size != 1)}, aligned to {whole.alignment}",
        f"  {'offset':>{digits}}  {'bytes':>{digits}}",
    ]

    def draw(start: int, end: int, mark: str, label: str) -> None:
        first, past = start // scale, -(-end // scale)
        bar = " " * first + mark * (past - first) * (end > start)
        lines.append(f"  {start:{digits}}  {end - start:{digits}}  {bar:{track}}  {label}")

    bounds = itertools.pairwise([*whole.offsets.values(), whole.size])
    for (name, member), (start, following) in zip(t.fields, bounds, strict=True):
        draw(start, end := start + layout(member).size, "#", f"{quote(name)}: {brief(member)}")
        if end < following:
            draw(end, following, ".", "padding")
    return "\n".join(lines)
