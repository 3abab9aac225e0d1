"""`typeir convert` on a safetensors file."""

import argparse
from collections.abc import Iterator

import attrs

from typeir import Float, Number, buffers
from typeir._support.errors import one_of
from typeir.buffers._loss import Meter
from typeir.buffers._options import does_not_fit, overflow_error
from typeir.buffers._tally import Tally
from typeir.cli._cast_options import read_options
from typeir.cli._command import CommandError, Report, counted
from typeir.cli._files import writing
from typeir.cli._loss_table import choose, is_mostly_zeroed, loss_table
from typeir.cli._number_types import spelling_notes
from typeir.cli._progress import progress_bar
from typeir.cli._safetensors import CHUNK_COUNT, Checkpoint, Entry, header_of, laid_out
from typeir.cli._streams import is_standard_output
from typeir.dialects import safetensors


def convert_checkpoint(
    source: Checkpoint, to_type: Number, arguments: argparse.Namespace
) -> Report:
    """Write the checkpoint again, with the tensors that the arguments choose converted."""
    if arguments.from_packed or arguments.to_packed or arguments.count is not None:
        raise CommandError("--from-packed, --to-packed and --count are for raw files")
    if to_type not in safetensors.types:
        floats = one_of(t.name for t in safetensors.types if isinstance(t, Float))
        raise CommandError(f"safetensors has no {to_type.name}; its floats are {floats}")
    chosen, notes = choose(source.entries, arguments)
    options, tallies = read_options(arguments), {entry.name: Tally() for entry in chosen}
    meters = {
        t: Meter(t, to_type, options["rounding"], options["overflow"])
        for t in {entry.element for entry in chosen}
    }
    room = memoryview(bytearray(CHUNK_COUNT * max(to_type.bits // 8, 1)))

    def converted(entry: Entry) -> Iterator[tuple[int, memoryview]]:
        meter = meters[entry.element]
        for index, data in source.chunks(entry):
            random = read_options(arguments, index)["random"] or 0
            out = room[: len(data) // meter.conversion.source.size * meter.conversion.target.size]
            tally = (meter.measure if arguments.report else meter.screen)(data, random, out)
            if tally.overflowed and meter.conversion.refuses_overflow:
                at = meter.conversion.kernel.find_out_of_range(data, random) or 0
                misfit = overflow_error(
                    index + at, buffers.decode(data, entry.element)[at], to_type
                )
                raise CommandError(f"in {entry.name!r}, {misfit}")
            tallies[entry.name] += tally
            yield index, memoryview(buffers.pack(out, to_type)) if to_type.bits < 8 else out

    results = laid_out(
        [attrs.evolve(e, element=to_type) if e.name in tallies else e for e in source.entries]
    )
    header, done = header_of(results, source.metadata), 0
    total = sum(entry.size for entry in source.entries)
    with writing(arguments.output, source.file) as write, progress_bar(total) as show_progress:
        write(memoryview(header))
        for entry, _ in sorted(zip(source.entries, results, strict=True), key=lambda p: p[1].start):
            for index, data in (converted if entry.name in tallies else source.raw_chunks)(entry):
                write(data)
                show_progress(done + index * entry.element.bits // 8)
            done += entry.size

    read, written = source.data_start + total, len(header) + sum(e.size for e in results)
    text = (
        f"converted {len(chosen):,} of {counted(len(results), 'tensor')} to {to_type.name}: "
        f"{read:,} bytes to {written:,} ({buffers.backend()} backend)"
    )
    warnings = [line for name, tally in tallies.items() for line in _warnings(name, tally, to_type)]
    facts = {
        "to": to_type,
        "tensors": len(results),
        "converted": len(chosen),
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
    return Report(text, facts, notes, on_stderr=is_standard_output(arguments.output))


def _warnings(name: str, tally: Tally, to_type: Number) -> Iterator[str]:
    if tally.overflowed:
        yield (
            f"warning: {name!r} overflows: {tally.overflowed:,} of {counted(tally.count, 'value')} "
            f"{does_not_fit(to_type, tally.overflowed)}"
        )
    if is_mostly_zeroed(tally):
        yield (
            f"warning: {name!r} mostly turns to zero: {tally.zeroed:,} of "
            f"{counted(tally.nonzero, 'non-zero value')}"
        )
