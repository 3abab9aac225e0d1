"""Drawing a struct's fields and padding, in each dialect that lays out memory."""

from collections.abc import Iterator

import attrs

from typeir import InvalidTypeError, UnsupportedTypeError, dialects
from typeir._support.writer import brief, quote
from typeir.kernel import Struct
from typeir.kernel._structs import Layouts

_DIALECTS = (dialects.c, dialects.cuda, dialects.metal, dialects.opencl)
_COLUMNS = 32


def draw(t: Struct) -> tuple[list[str], dict[str, object]]:
    """Return a drawing for each group of dialects that agree, and each dialect's layout or None."""
    groups: dict[str, list[str]] = {}
    facts: dict[str, object] = {}
    for dialect in _DIALECTS:
        layouts = dialect._layouts()
        try:
            facts[dialect.name] = attrs.asdict(layouts.of(t))
            drawing = _drawing(t, layouts)
        except (InvalidTypeError, UnsupportedTypeError) as error:
            facts[dialect.name], drawing = None, str(error).removeprefix(f"{dialect.name} has ")
        groups.setdefault(drawing, []).append(dialect.name)
    return [f"{', '.join(names)}: {drawing}" for drawing, names in groups.items()], facts


def _drawing(t: Struct, layouts: Layouts) -> str:
    whole = layouts.of(t)
    scale = max(-(-whole.size // _COLUMNS), 1)
    digits, track = max(len(str(whole.size)), len("offset")), -(-whole.size // scale)
    lines = [
        f"{whole.size} byte{'s' * (whole.size != 1)}, aligned to {whole.alignment}",
        f"  {'offset':>{digits}}  {'bytes':>{digits}}",
    ]
    for start, end, mark, label in _spans(t, layouts):
        first, past = start // scale, -(-end // scale)
        bar = " " * first + mark * (past - first) * (end > start)
        lines.append(f"  {start:{digits}}  {end - start:{digits}}  {bar:{track}}  {label}")
    return "\n".join(lines)


def _spans(t: Struct, layouts: Layouts) -> Iterator[tuple[int, int, str, str]]:
    """Yield the start, end, mark and label of each field, and of the padding between them."""
    whole, end = layouts.of(t), 0
    for (name, member), start in zip(t.fields, whole.offsets.values(), strict=True):
        if start > end:
            yield end, start, ".", "padding"
        end = start + layouts.of(member).size
        yield start, end, "#", f"{quote(name)}: {brief(member)}"
    if whole.size > end:
        yield end, whole.size, ".", "padding"
