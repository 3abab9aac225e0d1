"""`typeir convert` on a checkpoint."""

import argparse
import functools
import os
from collections.abc import Callable
from pathlib import Path

import attrs

from typeir import Float, Number, buffers
from typeir._checkpoints.casting import Cast
from typeir._checkpoints.containers import SAFETENSORS, check_output, has_format_suffix
from typeir._checkpoints.safetensors import Entry, Shard, header_of, laid_out
from typeir._checkpoints.selection import choose
from typeir._checkpoints.shards import Checkpoint, visible_files
from typeir._support.errors import one_of
from typeir._support.files import naming_errors, write_checked, writing_folder
from typeir.buffers._tally import Tally
from typeir.cli._command import CommandError, Report, counted
from typeir.cli._loss_table import kept_line, loss_table
from typeir.cli._number_types import spelling_notes
from typeir.cli._progress import progress_bar
from typeir.cli._streams import Write, is_standard_output
from typeir.dialects import safetensors

_HINT = ", or leave the tensor with --keep; typeir loss lists all such tensors"


def convert_checkpoint(
    source: Checkpoint, only: Number | None, cast: Cast, arguments: argparse.Namespace
) -> Report:
    """Write the checkpoint again, with the tensors that the arguments choose converted."""
    to_type, output = cast.to_type, arguments.output
    if arguments.from_packed or arguments.to_packed or arguments.count is not None:
        raise CommandError("--from-packed, --to-packed and --count are for raw files")
    if to_type not in safetensors.types:
        floats = one_of(t.name for t in safetensors.types if isinstance(t, Float))
        raise CommandError(f"safetensors has no {to_type.name}; its floats are {floats}")
    chosen, kept, notes = choose(source.entries, only, arguments.keep)
    tallies = {entry.name: Tally() for entry in chosen}
    layouts = [
        laid_out([attrs.evolve(e, element=to_type) if e.name in tallies else e for e in s.entries])
        for s in source.shards
    ]
    plans = [(s, r, header_of(r, s.metadata)) for s, r in zip(source.shards, layouts, strict=True)]
    results = [entry for layout in layouts for entry in layout]
    total = sum(entry.size for entry in source.entries)

    def produce(
        shard: Shard,
        layout: list[Entry],
        header: bytes,
        advance: Callable[[int], None],
        write: Write,
    ) -> None:
        write(memoryview(header))
        for entry, _ in sorted(zip(shard.entries, layout, strict=True), key=lambda p: p[1].start):
            if entry.name in tallies:
                chunks = shard.chunks(entry, advance)
                tallies[entry.name] = cast.run(entry.name, entry.element, chunks, write, _HINT)
            else:
                for data in shard.raw_chunks(entry, advance):
                    write(data)

    with progress_bar(total) as advance:
        if source.folder is None:
            check_output(output, SAFETENSORS)
            write_checked(
                output, source.shards[0].file, functools.partial(produce, *plans[0], advance)
            )
        else:
            folder, copies, left_out = _output_folder(source, output)
            with writing_folder(folder) as draft:
                for plan in plans:
                    with (draft / Path(plan[0].path).name).open("wb") as file:
                        produce(*plan, advance, file.write)
                source.copy(copies, draft)
                source.describe(results, draft)
            if left_out:
                notes.append(f"other weights are not converted or copied: {', '.join(left_out)}")

    read = total + sum(shard.data_start for shard in source.shards)
    written = sum(e.size for e in results) + sum(len(header) for _, _, header in plans)
    text = (
        f"converted {len(chosen):,} of {counted(len(results), 'tensor')} to {to_type.name}: "
        f"{read:,} bytes to {written:,} ({buffers.backend()} backend){kept_line(kept)}"
    )
    warnings = [line for name, tally in tallies.items() for line in cast.warnings(name, tally)]
    facts = {
        "to": to_type,
        "tensors": len(results),
        "converted": len(chosen),
        "quantized": kept,
        "elements": sum(entry.count for entry in chosen),
        "bytes_read": read,
        "bytes_written": written,
        "backend": buffers.backend(),
        "warnings": warnings,
    }
    if arguments.report:
        losses = {name: {to_type.name: tally} for name, tally in tallies.items()}
        table, table_facts = loss_table(losses, [to_type.name])
        text, facts = f"{table}\n\n{text}", facts | table_facts
    notes += [*spelling_notes(*filter(None, (arguments.from_, arguments.to))), *warnings]
    return Report(text, facts, notes, on_stderr=is_standard_output(output))


def _output_folder(source: Checkpoint, output: str) -> tuple[Path, list[Path], list[str]]:
    """Return the folder to write, the files to copy into it, and the weights that are left out."""
    assert source.folder
    folder, (copies, left_out) = Path(output), source.other_files()
    if source.index and folder.name == source.index.name:
        folder = folder.parent
    with naming_errors("write", output):
        if not folder.is_dir():
            if output == "-" or os.path.lexists(folder) or has_format_suffix(folder.name):
                raise OSError("IN is a folder, so OUT must be one too")
            return folder, copies, left_out
        if folder.samefile(source.folder):
            return folder, [], left_out
        own = [source.index or "", *(shard.path for shard in source.shards)]
        if strays := set(visible_files(folder)) - {*copies, *(Path(Path(p).name) for p in own)}:
            raise OSError(f"it holds {str(min(strays))!r}, which IN lacks; name a new folder")
    return folder, copies, left_out
