"""`typeir convert`."""

import argparse

import attrs

from typeir import Number, buffers
from typeir._checkpoints import containers, conversion, raw, selection, shards
from typeir._checkpoints.casting import Cast
from typeir._support.errors import counted
from typeir._support.files import is_regular, is_standard_output
from typeir.cli._cast_options import add_options, add_selection, read_cast, read_from
from typeir.cli._command import CommandError, Report, read_number_type
from typeir.cli._loss import kept_line, loss_table
from typeir.cli._progress import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        metavar="IN",
        help="a safetensors file, a folder or index of shards, or raw elements in this "
        "machine's byte order; - is standard input",
    )
    parser.add_argument(
        "output",
        metavar="OUT",
        help="a file or folder, written whole or not at all, which may be IN; a pipe; "
        "- is standard output",
    )
    parser.add_argument("--to", required=True, metavar="TYPE", help="OUT's type")
    add_selection(parser)
    add_options(parser, overflow="error")
    parser.add_argument(
        "--allow-zeros", action="store_true", help="go on even if most of a tensor turns to zero"
    )
    parser.add_argument(
        "--report", action="store_true", help="print the loss of each tensor of a checkpoint"
    )
    parser.set_defaults(bad_usage=parser.error)
    for flag, name in (("--from-packed", "IN"), ("--to-packed", "OUT")):
        parser.add_argument(flag, action="store_true", help=f"{name} is a bit stream, with no gaps")
    parser.add_argument(
        "--count", type=int, metavar="N", help="IN's elements, to tell them from packing's padding"
    )
    parser.add_argument(
        "--raw",
        action="store_true",
        help="go on even if IN or OUT starts like a safetensors, .npy, GGUF, zip or similar file, "
        "or IN looks packed",
    )


def run(arguments: argparse.Namespace) -> Report:
    from_type, to_type = read_from(arguments), read_number_type(arguments.to, "--to")
    cast = read_cast(arguments, from_type or to_type, to_type)
    cast = attrs.evolve(cast, allows_zeros=arguments.allow_zeros, measures=arguments.report)
    if _is_checkpoint(arguments):
        report = _convert_checkpoint(from_type, cast, arguments)
    elif from_type is None or arguments.keep or arguments.report:
        arguments.bad_usage("a raw file needs --from, and takes neither --keep nor --report")
    else:
        report = _convert_raw(from_type, attrs.evolve(cast, packs=arguments.to_packed), arguments)
    return attrs.evolve(report, on_stderr=is_standard_output(arguments.output))


def _is_checkpoint(arguments: argparse.Namespace) -> bool:
    """With `--from` alone, the user may have raw elements in mind, so OUT's name must agree."""
    path = arguments.input
    if arguments.raw or shards.is_sharded(path):
        return not arguments.raw
    kind = containers.container_at(path)
    if arguments.from_ is None or arguments.keep or arguments.report:
        return bool(kind) or containers.has_checkpoint_name(path) or not is_regular(path)
    return kind == containers.SAFETENSORS and containers.has_checkpoint_name(arguments.output)


def _convert_raw(from_type: Number, cast: Cast, arguments: argparse.Namespace) -> Report:
    form = raw.RawFormat(from_type, arguments.from_packed, arguments.count, arguments.raw)
    count = raw.convert_raw(arguments.input, form, arguments.output, cast, progress_bar)
    what = f"{counted(count, 'element')} from {from_type.name}"
    sizes = form.size(count), raw.RawFormat(cast.to_type, cast.packs).size(count)
    text, facts = _summary(what, cast.to_type, count, *sizes)
    return Report(text, {"from": from_type} | facts)


def _convert_checkpoint(only: Number | None, cast: Cast, arguments: argparse.Namespace) -> Report:
    if arguments.from_packed or arguments.to_packed or arguments.count is not None:
        raise CommandError("--from-packed, --to-packed and --count are for raw files")
    with shards.opening(arguments.input) as source:
        chosen, kept, notes = selection.select(source, only, arguments.keep)
        done = conversion.convert_checkpoint(source, chosen, arguments.output, cast, progress_bar)
    tallies, size, left_out = done
    what = f"{len(chosen):,} of {counted(len(source.entries), 'tensor')}"
    count = sum(entry.count for entry in chosen)
    text, facts = _summary(what, cast.to_type, count, source.size, size)
    warnings = [line for name, tally in tallies.items() for line in cast.warnings(name, tally)]
    facts |= {"tensors": len(source.entries), "converted": len(chosen)}
    facts |= {"quantized": kept, "warnings": warnings}
    if arguments.report:
        losses = {name: {cast.to_type.name: tally} for name, tally in tallies.items()}
        table, table_facts = loss_table(losses, [cast.to_type.name])
        text, facts = f"{table}\n\n{text}", facts | table_facts
    if left_out:
        notes.append(f"other weights are not converted or copied: {', '.join(left_out)}")
    return Report(text + kept_line(kept), facts, notes + warnings)


def _summary(
    what: str, to_type: Number, count: int, read: int, written: int
) -> tuple[str, dict[str, object]]:
    backend = buffers.backend()
    text = f"converted {what} to {to_type.name}: {read:,} bytes to {written:,} ({backend} backend)"
    sizes = {"elements": count, "bytes_read": read, "bytes_written": written}
    return text, {"to": to_type, **sizes, "backend": backend}
