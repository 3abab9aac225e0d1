"""`typeir loss`, whose table `convert --report` prints too."""

import argparse
from collections.abc import Mapping, Sequence

import attrs

from typeir import Number, float32, quant
from typeir._checkpoints import loss, selection, shards
from typeir._support.errors import counted, printable
from typeir.buffers._loss import Loss, Tally
from typeir.cli._cast_options import add_options, add_selection, read_cast, read_from
from typeir.cli._command import Report, columns, read_number_type, read_type
from typeir.cli._progress import progress_bar

Losses = Mapping[str, Mapping[str, Tally]]
"""By tensor, and then by target. A target that a tensor cannot take is absent."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    add_selection(parser)
    add_options(parser)


def run(arguments: argparse.Namespace) -> Report:
    targets = {t.name: t for t in map(_read_target, arguments.to)}
    cast, only = read_cast(arguments, float32, float32), read_from(arguments)
    with shards.opening(arguments.input) as source:
        chosen, kept, notes = selection.select(source, only, arguments.keep)
        losses = loss.measure_losses(source, chosen, [*targets.values()], cast, progress_bar)
    for name, t in targets.items():
        if isinstance(t, quant.Blocked) and (left := sum(name not in x for x in losses.values())):
            notes.append(
                f"{name} leaves out {counted(left, 'tensor')} whose last axis is "
                f"no multiple of {t.block}"
            )
    text, facts = loss_table(losses, list(targets))
    facts |= {"to": list(targets.values()), "quantized": kept}
    return Report(text + kept_line(kept), facts, notes)


def _read_target(text: str) -> Number | quant.Blocked:
    t = read_type(text)
    return t if isinstance(t, quant.Blocked) else read_number_type(text, "--to")


def kept_line(kept: Sequence[str]) -> str:
    """Return a line for the end of a report, if there are codes and scales that stay."""
    amount = counted(len(kept), "tensor")
    return f"\nkept {amount} of quantized codes and their scales unchanged" if kept else ""


def loss_table(losses: Losses, targets: Sequence[str]) -> tuple[str, dict[str, object]]:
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
    cells = [[label, *(_cell(row.get(target)) for target in targets)] for label, row in rows]

    def facts(row: Mapping[str, Tally]) -> dict[str, object]:
        return {t: attrs.asdict(Loss._of(row[t])) if t in row else None for t in targets}

    listed = [{"name": name, "loss": facts(losses[name])} for name in names]
    text = columns([["relative RMS error", *targets], *cells])
    return text, {"losses": listed, "total_loss": facts(total)}


def _cell(tally: Tally | None) -> str:
    if tally is None or not tally.inexact:
        return "-" if tally is None else "exact"
    cell = f"{100 * tally.relative_rms:.3g}%".replace("inf%", "inf")
    if tally.overflowed:
        cell += f", {tally.overflowed:,} out of range"
    if tally.is_mostly_zeroed:
        cell += f", {tally.zeroed / tally.nonzero:.0%} zeroed"
    return cell
