"""What `loss` and `convert` share on a checkpoint: choosing tensors, and reporting their loss."""

import argparse
import fnmatch
from collections.abc import Mapping, Sequence

import attrs

from typeir import Float
from typeir._support.writer import printable
from typeir.buffers._loss import Loss
from typeir.buffers._tally import Tally
from typeir.cli._number_types import read_number_type
from typeir.cli._rule_options import columns
from typeir.cli._safetensors import Entry

Losses = Mapping[str, Mapping[str, Tally]]
"""By tensor, and then by target. A target that a tensor cannot take is absent."""


def add_keep_flag(parser: argparse.ArgumentParser) -> None:
    """Add `--keep`."""
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="GLOB",
        help="leave a checkpoint's tensors of such names as they are, as in '*.bias'; may repeat",
    )


def choose(
    entries: Sequence[Entry], arguments: argparse.Namespace
) -> tuple[list[Entry], list[str]]:
    """Return the tensors that `--from` and `--keep` leave to convert, and notes on the flags."""
    only = None if arguments.from_ is None else read_number_type(arguments.from_, "--from")
    chosen = [e for e in entries if (e.element is only if only else isinstance(e.element, Float))]
    notes = [] if chosen else [f"no tensor holds {only.name if only else 'floats'}"]
    for glob in arguments.keep:
        kept = {e.name for e in entries if e.name == glob or fnmatch.fnmatchcase(e.name, glob)}
        chosen = [entry for entry in chosen if entry.name not in kept]
        if not kept:
            notes.append(f"--keep {glob!r} matches no tensor's whole name")
    return chosen, notes


def is_mostly_zeroed(tally: Tally) -> bool:
    """Whether over half of the values that were not zero become zero."""
    return 2 * tally.zeroed > tally.nonzero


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
    if is_mostly_zeroed(tally):
        cell += f", {tally.zeroed / tally.nonzero:.0%} zeroed"
    return cell
