"""The table of each tensor's loss, which `loss` and `convert --report` print."""

from collections.abc import Mapping, Sequence

import attrs

from typeir._support.errors import counted
from typeir._support.writer import printable
from typeir.buffers._loss import Loss
from typeir.buffers._tally import Tally
from typeir.cli._command import columns

Losses = Mapping[str, Mapping[str, Tally]]
"""By tensor, and then by target. A target that a tensor cannot take is absent."""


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
