"""`typeir loss`."""

import argparse

from typeir import Number, _checkpoints as checkpoints, float32, quant
from typeir._support.errors import counted
from typeir.cli._cast_options import add_options, add_selection, read_cast, read_from
from typeir.cli._command import Report, read_number_type, read_type
from typeir.cli._loss_table import kept_line, loss_table
from typeir.cli._progress import progress_bar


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
    with checkpoints.opening(arguments.input) as source:
        chosen, kept, notes = checkpoints.select(source, only, arguments.keep)
        losses = checkpoints.measure_losses(source, chosen, [*targets.values()], cast, progress_bar)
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
