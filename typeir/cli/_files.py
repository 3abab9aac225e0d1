"""The commands that stream through a file's tensors: `convert` and `loss`."""

import argparse
import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence

import attrs

from typeir import Number, buffers, float32, quant
from typeir._checkpoints import containers, conversion, raw, selection, shards
from typeir._checkpoints.casting import Advance, Cast
from typeir._support.errors import counted, printable
from typeir._support.files import is_regular, is_standard_output
from typeir.buffers._loss import Loss, Tally
from typeir.cli._cast import add_options, read_options
from typeir.cli._command import CommandError, Report, columns, read_number_type, read_type

Losses = Mapping[str, Mapping[str, Tally]]
"""By tensor, and then by target. A target that a tensor cannot take is absent."""
_BAR_WIDTH = 30


def _add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        metavar="TYPE",
        dest="from_",
        help="the type of a raw file, or of the tensors to take from a checkpoint "
        "(default: every float but quantized codes and their scales)",
    )
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="GLOB",
        help="leave a checkpoint's tensors of such names as they are, as in '*.bias'; may repeat",
    )


def _read_cast(arguments: argparse.Namespace, from_type: Number, to_type: Number) -> Cast:
    """Return how to convert. Wrong flags are refused at once, even if there is nothing to do."""
    buffers.convert(b"", from_type, to_type, **read_options(arguments))
    return Cast(to_type, arguments.rounding, arguments.overflow, arguments.seed or 0)


def _read_from(arguments: argparse.Namespace) -> Number | None:
    return None if arguments.from_ is None else read_number_type(arguments.from_, "--from")


def add_convert_arguments(parser: argparse.ArgumentParser) -> None:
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
    _add_selection(parser)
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


def run_convert(arguments: argparse.Namespace) -> Report:
    from_type, to_type = _read_from(arguments), read_number_type(arguments.to, "--to")
    cast = _read_cast(arguments, from_type or to_type, to_type)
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
    count = raw.convert_raw(arguments.input, form, arguments.output, cast, _progress_bar)
    what = f"{counted(count, 'element')} from {from_type.name}"
    sizes = form.size(count), raw.RawFormat(cast.to_type, cast.packs).size(count)
    text, facts = _summary(what, cast.to_type, count, *sizes)
    return Report(text, {"from": from_type} | facts)


def _convert_checkpoint(only: Number | None, cast: Cast, arguments: argparse.Namespace) -> Report:
    if arguments.from_packed or arguments.to_packed or arguments.count is not None:
        raise CommandError("--from-packed, --to-packed and --count are for raw files")
    with shards.opening(arguments.input) as source:
        chosen, kept, notes = selection.select(source, only, arguments.keep)
        done = conversion.convert_checkpoint(source, chosen, arguments.output, cast, _progress_bar)
    tallies, size, remarks = done
    what = f"{len(chosen):,} of {counted(len(source.entries), 'tensor')}"
    count = sum(entry.count for entry in chosen)
    text, facts = _summary(what, cast.to_type, count, source.size, size)
    warnings = [line for name, tally in tallies.items() for line in cast.warnings(name, tally)]
    facts |= {"tensors": len(source.entries), "converted": len(chosen)}
    facts |= {"quantized": kept, "warnings": warnings}
    if arguments.report:
        losses = {name: {cast.to_type.name: tally} for name, tally in tallies.items()}
        table, table_facts = _loss_table(losses, [cast.to_type.name])
        text, facts = f"{table}\n\n{text}", facts | table_facts
    return Report(text + _kept_line(kept), facts, notes + remarks + warnings)


def _summary(
    what: str, to_type: Number, count: int, read: int, written: int
) -> tuple[str, dict[str, object]]:
    backend = buffers.backend()
    text = f"converted {what} to {to_type.name}: {read:,} bytes to {written:,} ({backend} backend)"
    sizes = {"elements": count, "bytes_read": read, "bytes_written": written}
    return text, {"to": to_type, **sizes, "backend": backend}


def add_loss_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="IN", help="a safetensors file, or a folder or index of shards"
    )
    parser.add_argument(
        "--to",
        required=True,
        action="append",
        metavar="TYPE",
        help="a number type, or a block format such as mxfp4 or q8_0; may repeat",
    )
    _add_selection(parser)
    add_options(parser)


def run_loss(arguments: argparse.Namespace) -> Report:
    targets = {t.name: t for t in map(_read_target, arguments.to)}
    cast, only = _read_cast(arguments, float32, float32), _read_from(arguments)
    with shards.opening(arguments.input) as source:
        chosen, kept, notes = selection.select(source, only, arguments.keep)
        losses = conversion.measure_losses(source, chosen, [*targets.values()], cast, _progress_bar)
    for name, t in targets.items():
        if isinstance(t, quant.Blocked) and (left := sum(name not in x for x in losses.values())):
            notes.append(
                f"{name} leaves out {counted(left, 'tensor')} whose last axis is "
                f"no multiple of {t.block}"
            )
    text, facts = _loss_table(losses, list(targets))
    facts |= {"to": list(targets.values()), "quantized": kept}
    return Report(text + _kept_line(kept), facts, notes)


def _read_target(text: str) -> Number | quant.Blocked:
    t = read_type(text)
    return t if isinstance(t, quant.Blocked) else read_number_type(text, "--to")


def _kept_line(kept: Sequence[str]) -> str:
    """Return a line for the end of a report, if there are codes and scales that stay."""
    amount = counted(len(kept), "tensor")
    return f"\nkept {amount} of quantized codes and their scales unchanged" if kept else ""


def _loss_table(losses: Losses, targets: Sequence[str]) -> tuple[str, dict[str, object]]:
    """Return each tensor's loss, worst first, and that of them all: as text, and as facts."""
    names = sorted(
        losses, key=lambda n: -max((t.relative_rms for t in losses[n].values()), default=0)
    )
    total = {
        target: sum(tallies, Tally())
        for target in targets
        if (tallies := [row[target] for row in losses.values() if target in row])
    }
    rows = [*((printable(name), losses[name]) for name in names), ("all of these", total)]
    cells = [[label, *(_cell(row[t]) if t in row else "-" for t in targets)] for label, row in rows]

    def facts(row: Mapping[str, Tally]) -> dict[str, object]:
        return {t: attrs.asdict(Loss._of(row[t])) if t in row else None for t in targets}

    listed = [{"name": name, "loss": facts(losses[name])} for name in names]
    text = columns([["relative RMS error", *targets], *cells])
    return text, {"losses": listed, "total_loss": facts(total)}


def _cell(tally: Tally) -> str:
    if not tally.inexact:
        return "exact"
    cell = f"{100 * tally.relative_rms:.3g}%".replace("inf%", "inf")
    if tally.overflowed:
        cell += f", {tally.overflowed:,} out of range"
    if tally.is_mostly_zeroed:
        cell += f", {tally.zeroed / tally.nonzero:.0%} zeroed"
    return cell


@contextlib.contextmanager
def _progress_bar(total: int) -> Iterator[Advance]:
    """Give a function that counts more bytes as done. The bar is erased at the end."""
    shown, done = "", 0

    def show(size: int) -> None:
        nonlocal shown, done
        done = (done % total if total else done) + size  # After a dry run, it starts again.
        line = f"{done / 1e6:,.0f} MB"
        if total:
            fraction = min(done / total, 1)
            bar = "#" * int(fraction * _BAR_WIDTH)
            line = f"[{bar:<{_BAR_WIDTH}}] {fraction:4.0%}  {line} of {total / 1e6:,.0f} MB"
        if line != shown and sys.stderr and sys.stderr.isatty():
            shown = line
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
