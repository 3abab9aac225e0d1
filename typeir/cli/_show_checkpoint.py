"""`typeir show` on a checkpoint."""

import os

from typeir._checkpoints.safetensors import has_checkpoint_name
from typeir._checkpoints.shards import opening
from typeir._support.writer import printable
from typeir.cli._command import CommandError, Report, counted, read_type
from typeir.cli._rule_options import columns


def names_a_checkpoint(text: str) -> bool:
    """Whether an argument is a path. A folder named `bf16` does not hide the type."""
    try:
        read_type(text)
    except CommandError:
        return os.path.exists(text) or has_checkpoint_name(text) or text.endswith(".json")
    return False


def show_checkpoint(path: str) -> Report:
    """List the tensors, with their types and sizes."""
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
