"""Converting the chosen tensors of a checkpoint: to write it again, or to see what they lose."""

import array
import itertools
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from typeir import Float, Number, Tensor, buffers, float32, quant
from typeir._checkpoints.casting import Advance, Cast, Progress
from typeir._checkpoints.containers import FORMAT_SUFFIX, SAFETENSORS, check_output
from typeir._checkpoints.safetensors import Entry, Shard, header_of, laid_out
from typeir._checkpoints.shards import Checkpoint, check_keeps_model, update_indexes, visible_files
from typeir._support import files
from typeir._support.errors import one_of
from typeir._support.files import FileError, Write, naming_errors
from typeir.buffers._loss import Meter, Tally
from typeir.dialects import safetensors

_HINT = ", or leave the tensor with --keep; typeir loss lists all such tensors"
# Beside a checkpoint, such a file holds the same weights for another library, or indexes them.
_OTHER_WEIGHTS = re.compile(r"\.(safetensors|bin|pth?|ckpt|h5|msgpack|ot|onnx|gguf|tflite)\b")
_CONFIG_DTYPE = re.compile(rb'("(?:torch_)?dtype"\s*:\s*)"b?float(16|32|64)"')


def convert_checkpoint(
    source: Checkpoint, chosen: Sequence[Entry], output: str, cast: Cast, progress: Progress
) -> tuple[dict[str, Tally], int, list[str]]:
    """Write `output` whole or not at all: a file for a file, and a folder for a folder.

    Return what each chosen tensor lost, the bytes of the new shards, and notes for the user.
    """
    if cast.to_type not in safetensors.types:
        floats = one_of(t.name for t in safetensors.types if isinstance(t, Float))
        raise FileError(f"safetensors has no {cast.to_type.name}; its floats are {floats}")
    tallies = {entry.name: Tally() for entry in chosen}
    layouts = {shard: laid_out(shard.entries, tallies, cast.to_type) for shard in source.shards}
    headers = {shard: header_of(layouts[shard], shard.metadata) for shard in source.shards}
    results = [entry for layout in layouts.values() for entry in layout]

    def produce(shard: Shard, write: Write) -> None:
        write(memoryview(headers[shard]))
        starts = {entry.name: entry.start for entry in layouts[shard]}
        for entry in sorted(shard.entries, key=lambda entry: starts[entry.name]):
            if entry.name in tallies:
                chunks = shard.chunks(entry, advance)
                tallies[entry.name] = cast.run(entry.name, entry.element, chunks, write, _HINT)
            else:
                for data in shard.raw_chunks(entry, advance):
                    write(data)

    with progress(sum(entry.size for entry in source.entries)) as advance:
        if source.folder is None:
            check_output(output, SAFETENSORS)
            check_keeps_model(Path(output), results)
            (shard,) = source.shards
            files.write_checked(output, shard.file, lambda write: produce(shard, write))
            notes = list(update_indexes(Path(output)))
        else:
            folder, copies, notes = _plan_folder(source, source.folder, output)
            with files.writing_folder(folder) as draft:
                for shard in source.shards:
                    with (draft / shard.name).open("wb") as file:
                        produce(shard, files.writing_back(file))
                for copy in copies:
                    (draft / copy).parent.mkdir(parents=True, exist_ok=True)
                    with naming_errors("copy", str(source.folder / copy)):
                        shutil.copyfile(source.folder / copy, draft / copy)
                _rewrite_config(source.folder / "config.json", results, draft)
                if source.index:
                    (draft / source.index).write_text(source.index_for(results))
    size = sum(entry.size for entry in results) + sum(map(len, headers.values()))
    return tallies, size, notes


def _plan_folder(source: Checkpoint, home: Path, output: str) -> tuple[Path, list[Path], list[str]]:
    """Return the folder to write, the files to copy into it, and any note on those left out."""
    folder = Path(output).parent if Path(output).name == source.index else Path(output)
    own = {Path(name) for name in (source.index, *(s.name for s in source.shards)) if name}
    inner = Path(os.path.relpath(folder, home))  # An earlier result may lie within IN.
    others = [f for f in visible_files(home) if f not in own and inner not in f.parents[:-1]]
    left_out = [f.name for f in others if len(f.parts) == 1 and _OTHER_WEIGHTS.search(f.name)]
    copies = [file for file in others if str(file) not in left_out]
    with naming_errors("write", output):
        if not folder.is_dir():
            if output == "-" or os.path.lexists(folder) or FORMAT_SUFFIX.search(folder.name):
                raise OSError("IN is a folder, so OUT must be one too")
        elif folder.samefile(home):
            copies = []
        elif strays := set(visible_files(folder)) - {*copies, *own}:
            raise OSError(f"it holds {str(min(strays))!r}, which IN lacks; name a new folder")
    note = f"other weights are not converted or copied: {', '.join(left_out)}"
    return folder, copies, [note] if left_out else []


def _rewrite_config(config: Path, results: Sequence[Entry], draft: Path) -> None:
    """The transformers library casts every tensor to the config's dtype as it loads them."""
    floats = {entry.element for entry in results if isinstance(entry.element, Float)}
    if len(floats) == 1 and (t := floats.pop()).bits >= 16 and config.exists():
        text = _CONFIG_DTYPE.sub(rb'\1"%s"' % t.name.encode(), config.read_bytes())
        (draft / config.name).write_bytes(text)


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
        for entry, t in itertools.product(chosen, targets):
            shard, row = shards[entry.name], losses[entry.name]
            if isinstance(t, Number):
                meter = Meter(entry.element, t, cast.rounding, cast.overflow, cast.seed)
                row[t.name] = meter.measure(shard.chunks(entry, advance))
            elif entry.shape and entry.shape[-1] % t.block == 0:
                row[t.name] = _quantizing(shard, entry, t, advance)
    return losses


def _quantizing(shard: Shard, entry: Entry, to: quant.Blocked, advance: Advance) -> Tally:
    compare, tally = Meter(entry.element, float32).compare, Tally()
    # A scale for the whole tensor follows from its largest value. With a last block of that
    # value, each chunk gets the same scale as the whole would.
    extra = array.array("f")
    if to is quant.nvfp4:
        whole = Meter(entry.element, entry.element).measure(shard.chunks(entry, lambda size: None))
        extra.extend([whole.largest] * to.block)
    for data in shard.chunks(entry, advance):
        values = buffers.convert(data, entry.element, float32) + extra
        results = quant.dequantize(quant.quantize(values, Tensor(to, (len(values),))))
        tally += compare(data, memoryview(results)[: len(values) - len(extra)].cast("B"))
    return tally
