"""Converting and measuring the tensors in safetensors checkpoints and raw files, as they stream."""

from typeir._checkpoints.casting import Cast
from typeir._checkpoints.containers import SAFETENSORS, container_at, has_checkpoint_name
from typeir._checkpoints.conversion import convert_checkpoint
from typeir._checkpoints.loss import measure_losses
from typeir._checkpoints.raw import RawFormat, convert_raw
from typeir._checkpoints.selection import select
from typeir._checkpoints.shards import is_sharded, opening

__all__ = [
    "SAFETENSORS", "Cast", "RawFormat", "container_at", "convert_checkpoint", "convert_raw",
    "has_checkpoint_name", "is_sharded", "measure_losses", "opening", "select",
]  # fmt: skip
