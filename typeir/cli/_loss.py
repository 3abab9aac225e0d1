"""`typeir loss`."""

import argparse
import array
from collections.abc import Callable, Iterator

from typeir import Number, Tensor, buffers, float32, quant
from typeir._checkpoints.safetensors import Entry, Shard
from typeir._checkpoints.selection import choose
from typeir._checkpoints.shards import opening
from typeir.buffers._loss import Meter
from typeir.buffers._tally import Comparer, Tally
from typeir.cli._cast_options import add_options, read_options
from typeir.cli._command import Command, Report, counted, read_type
from typeir.cli._loss_table import add_keep_flag, kept_line, loss_table
from typeir.cli._number_types import read_number_type, spelling_notes
from typeir.cli._progress import progress_bar

# Gives the tally of a chunk, from the index of its first element and its bytes.
Measure = Callable[[int, memoryview], Tally]


def _add_arguments(parser: argparse.ArgumentParser) -> None:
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
    parser.add_argument(
        "--from",
        metavar="TYPE",
        dest="from_",
        help="only tensors of this type (default: every float)",
    )
    add_keep_flag(parser)
    add_options(parser)


def _run(arguments: argparse.Namespace) -> Report:
    read = {text: _read_target(text) for text in arguments.to}
    targets = {t.name: t for t in read.values()}
    buffers.convert(b"", float32, float32, **read_options(arguments))  # Refuses a wrong flag.
    losses: dict[str, dict[str, Tally]] = {}
    only = None if arguments.from_ is None else read_number_type(arguments.from_, "--from")
    with opening(arguments.input) as source:
        chosen, kept, notes = choose(source.entries, only, arguments.keep)
        shards = {entry.name: shard for shard in source.shards for entry in shard.entries}
        with progress_bar(sum(entry.size for entry in chosen)) as advance:
            for entry in chosen:
                measures = dict(_measures(shards[entry.name], entry, targets, arguments))
                tallies = losses[entry.name] = dict.fromkeys(measures, Tally())
                for data in shards[entry.name].chunks(entry, advance):
                    for name, measure in measures.items():
                        tallies[name] += measure(tallies[name].count, data)

    for name, t in targets.items():
        if isinstance(t, quant.Blocked) and (left := sum(name not in x for x in losses.values())):
            notes.append(
                f"{name} leaves out {counted(left, 'tensor')} whose last axis is "
                f"no multiple of {t.block}"
            )
    numbers = [text for text, t in read.items() if isinstance(t, Number)]
    notes += spelling_notes(*filter(None, [arguments.from_, *numbers]))
    text, facts = loss_table(losses, list(targets))
    facts |= {"to": list(targets.values()), "quantized": kept}
    return Report(text + kept_line(kept), facts, notes)


def _read_target(text: str) -> Number | quant.Blocked:
    t = read_type(text)
    return t if isinstance(t, quant.Blocked) else read_number_type(text, "--to")


def _measures(
    source: Shard,
    entry: Entry,
    targets: dict[str, Number | quant.Blocked],
    arguments: argparse.Namespace,
) -> Iterator[tuple[str, Measure]]:
    """Yield a way to measure each target that the tensor can take."""
    for name, t in targets.items():
        if isinstance(t, Number):
            yield name, _converting(entry.element, t, arguments)
        elif entry.shape and entry.shape[-1] % t.block == 0:
            yield name, _quantizing(source, entry, t)


def _converting(from_type: Number, to_type: Number, arguments: argparse.Namespace) -> Measure:
    meter = Meter(from_type, to_type, arguments.rounding, arguments.overflow)
    return lambda index, data: meter.measure(data, read_options(arguments, index)["random"] or 0)


def _quantizing(source: Shard, entry: Entry, to: quant.Blocked) -> Measure:
    comparer = Comparer(entry.element, float32)
    # A scale for the whole tensor follows from its largest value. With a last block of that
    # value, each chunk gets the same scale as the whole would.
    extra = array.array("f")
    if to._tensor_scale:
        extra.extend([_largest(source, entry)] * to.block)

    def measure(_: int, data: memoryview) -> Tally:
        values = buffers.convert(data, entry.element, float32)
        count = len(values)
        values += extra
        results = quant.dequantize(quant.quantize(values, Tensor(to, (len(values),))))
        return comparer.compare(data, memoryview(results)[:count].cast("B"))

    return measure


def _largest(source: Shard, entry: Entry) -> float:
    meter = Meter(entry.element, entry.element, None, "default")
    return max((meter.measure(data, 0).largest for data in source.chunks(entry, int)), default=0)


COMMAND = Command(
    "loss", "print what each tensor of a checkpoint would lose in other types", _add_arguments, _run
)
