"""What each tensor of a checkpoint would lose as another number type, or in a block format."""

import array
from collections.abc import Sequence

from typeir import Number, Tensor, buffers, float32, quant
from typeir._checkpoints.casting import Advance, Cast, Progress
from typeir._checkpoints.safetensors import Entry, Shard
from typeir._checkpoints.shards import Checkpoint
from typeir.buffers._conversion import conversion_for
from typeir.buffers._loss import Comparer, Tally, tallied


def measure_losses(
    source: Checkpoint,
    chosen: Sequence[Entry],
    targets: Sequence[Number | quant.Blocked],
    cast: Cast,
    progress: Progress,
) -> dict[str, dict[str, Tally]]:
    """Return the tallies by tensor, and then by each target that the tensor's shape allows."""
    shards = {entry.name: shard for shard in source.shards for entry in shard.entries}
    losses: dict[str, dict[str, Tally]] = {entry.name: {} for entry in chosen}
    with progress(len(targets) * sum(entry.size for entry in chosen)) as advance:
        for entry in chosen:
            shard, row = shards[entry.name], losses[entry.name]
            for t in targets:
                if isinstance(t, Number):
                    conversion = conversion_for(entry.element, t, cast.rounding, cast.overflow)
                    compare = Comparer(entry.element, t).compare
                    pieces = tallied(shard.chunks(entry, advance), conversion, cast.seed, compare)
                    row[t.name] = sum((tally for *_, tally in pieces), Tally())
                elif entry.shape and entry.shape[-1] % t.block == 0:
                    row[t.name] = _quantizing(shard, entry, t, advance)
    return losses


def _quantizing(shard: Shard, entry: Entry, to: quant.Blocked, advance: Advance) -> Tally:
    comparer, tally = Comparer(entry.element, float32), Tally()
    # A scale for the whole tensor follows from its largest value. With a last block of that
    # value, each chunk gets the same scale as the whole would.
    extra = array.array("f")
    if to is quant.nvfp4:
        itself = Comparer(entry.element, entry.element)
        whole = sum((itself.compare(x, x) for x in shard.chunks(entry, lambda size: None)), Tally())
        extra.extend([whole.largest] * to.block)
    for data in shard.chunks(entry, advance):
        values = buffers.convert(data, entry.element, float32) + extra
        results = quant.dequantize(quant.quantize(values, Tensor(to, (len(values),))))
        tally += comparer.compare(data, memoryview(results)[: len(values) - len(extra)].cast("B"))
    return tally
