"""`typeir show` on a safetensors file."""

import os

from typeir._support.writer import printable
from typeir.cli._command import Report, counted
from typeir.cli._rule_options import columns
from typeir.cli._safetensors import has_checkpoint_name, opening


def names_a_checkpoint(text: str) -> bool:
    """Whether an argument is a file's name, and not a type."""
    return has_checkpoint_name(text) or (os.sep in text and os.path.isfile(text))


def show_checkpoint(path: str) -> Report:
    """List the tensors, with their types and sizes."""
    with opening(path) as checkpoint:
        entries = checkpoint.entries
    count, size = sum(e.count for e in entries), sum(e.size for e in entries)
    width = len(f"{max((e.size for e in entries), default=0):,}")
    rows = [[printable(e.name), str(e.type), f"{e.size:>{width},} bytes"] for e in entries]
    amounts = map(counted, (len(entries), count, size), ("tensor", "element", "byte"))
    tensors = [{"name": e.name, "type": e.type, "size": e.size} for e in entries]
    facts = {"tensors": tensors, "elements": count, "size": size, "metadata": checkpoint.metadata}
    return Report("\n\n".join(filter(None, [columns(rows), ", ".join(amounts)])), facts)
