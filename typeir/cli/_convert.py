"""`typeir convert`."""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import BinaryIO, cast

import attrs

from typeir import Int, Number, bool_, buffers, storage_size
from typeir._checkpoints.casting import Cast
from typeir._checkpoints.containers import HEAD_SIZE, SAFETENSORS, check_output, container_of
from typeir._checkpoints.conversion import convert_checkpoint
from typeir._checkpoints.safetensors import has_checkpoint_name, read_shard
from typeir._checkpoints.shards import Checkpoint, is_sharded, opening
from typeir._support.errors import one_of
from typeir._support.files import naming_errors, write_checked
from typeir.buffers._tally import Tally
from typeir.cli._cast_options import add_options, read_options
from typeir.cli._command import Command, CommandError, Report, counted
from typeir.cli._loss_table import add_keep_flag
from typeir.cli._number_types import read_number_type, spelling_notes
from typeir.cli._progress import progress_bar
from typeir.cli._streams import Write, bytes_left, is_standard_output, reading

# A multiple of 8, so that a packed chunk is whole bytes.
_CHUNK_COUNT = 1 << 18


def _add_arguments(parser: argparse.ArgumentParser) -> None:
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
    parser.add_argument(
        "--from",
        metavar="TYPE",
        dest="from_",
        help="a raw IN's type; in a checkpoint, the type of the tensors to convert "
        "(default: every float)",
    )
    parser.add_argument("--to", required=True, metavar="TYPE", help="OUT's type")
    add_options(parser, overflow="error")
    parser.add_argument(
        "--allow-zeros", action="store_true", help="go on even if most of a tensor turns to zero"
    )
    add_keep_flag(parser)
    parser.add_argument(
        "--report", action="store_true", help="print the loss of each tensor of a checkpoint"
    )
    parser.set_defaults(bad_usage=parser.error)
    for flag, name in (("--from-packed", "IN"), ("--to-packed", "OUT")):
        parser.add_argument(
            flag,
            action="store_true",
            help=f"{name} is a bit stream, with no bits to spare",
        )
    parser.add_argument(
        "--count", type=int, metavar="N", help="IN's elements, to tell them from packing's padding"
    )
    parser.add_argument(
        "--raw",
        action="store_true",
        help="go on even if IN or OUT starts like a safetensors, .npy, GGUF, zip or similar file, "
        "or IN looks packed",
    )


def _spacing(t: Number, is_packed: bool) -> int:
    bits: int = t.bits
    return bits if is_packed else 8 * cast(int, storage_size(t))


@attrs.frozen
class _Input:
    """The file to read, and how its elements lie in it."""

    path: str
    type: Number
    is_packed: bool
    stated_count: int | None
    is_trusted: bool

    @property
    def bits(self) -> int:
        """How far apart the elements are."""
        return _spacing(self.type, self.is_packed)

    def count_elements(self, size: int) -> int:
        """Return the number of elements, given the file's whole size."""
        most = size * 8 // self.bits
        if (most * self.bits + 7) // 8 != size:
            each = f"{self.bits} bits each" if self.bits % 8 else f"a multiple of {self.bits // 8}"
            raise CommandError(
                f"{self.path!r} ends in a partial element: it has {size:,} bytes, and "
                f"{self.type.name} needs {each}; check --from"
            )
        # Any fewer would not reach the last byte.
        counts = range(max((size - 1) * 8 // self.bits + 1, 0), most + 1)
        if self.stated_count is not None and self.stated_count not in counts:
            raise CommandError(
                f"--count is {self.stated_count}, but the {size:,} bytes of {self.path!r} hold "
                f"{one_of(counts)} of {self.type.name}"
            )
        return most if self.stated_count is None else self.stated_count

    def refuse_stray_bits(self, chunk: bytes) -> None:
        """Refuse to drop the bits above a value's, which in a bit stream are other elements."""
        if self.is_trusted or self.type.bits == self.bits or self.type is bool_:
            return
        size = self.bits // 8
        for place in range(self.type.bits // 8, size):
            codes = 1 << max(self.type.bits - 8 * place, 0)
            sign_extended = range(256 - (codes + 1) // 2, 256) if isinstance(self.type, Int) else ()
            offset = place if sys.byteorder == "little" else size - 1 - place
            if stray := chunk[offset::size].translate(None, bytes([*range(codes), *sign_extended])):
                raise CommandError(
                    f"{self.path!r} has the byte {stray[0]:#04x}, which is more than one "
                    f"{self.type.name}; pass --from-packed if it is a bit stream, or --raw to drop "
                    "each element's high bits"
                )

    def chunks(
        self, head: bytes, file: BinaryIO, advance: Callable[[int], None]
    ) -> Iterator[memoryview]:
        """Yield flat bytes that `convert` takes, and tell `advance` how many were read."""
        size = count = 0
        is_tight = self.bits < 8 * cast(int, storage_size(self.type))
        chunk_size = _CHUNK_COUNT * self.bits // 8
        with naming_errors("read", self.path):
            chunk = head + file.read(chunk_size - len(head))
            while chunk:
                self.refuse_stray_bits(chunk)
                following = file.read(chunk_size)  # Only the last chunk can end in padding.
                size += len(chunk)
                length = _CHUNK_COUNT if following else self.count_elements(size) - count
                count += length
                elements = buffers.unpack(chunk, self.type, length) if is_tight else chunk
                yield memoryview(elements).cast("B")
                advance(len(chunk))
                chunk = following
        self.count_elements(size)


def _refuse_containers(path: str, head: bytes, output: str) -> None:
    """Refuse to read a header as elements, or to put bare elements in a container's place."""
    if kind := container_of(head):
        remedy = "write out one tensor's raw elements, as NumPy's tofile does"
        if kind == SAFETENSORS:
            remedy = "end OUT in .safetensors to convert its tensors"
        raise CommandError(
            f"{path!r} is {kind}, and its header would be converted too; {remedy}, "
            "or pass --raw if raw elements are what it holds"
        )
    check_output(output, None)


def _run(arguments: argparse.Namespace) -> Report:
    from_type = None if arguments.from_ is None else read_number_type(arguments.from_, "--from")
    to_type = read_number_type(arguments.to, "--to")
    # Refuses even for an empty file.
    options = read_options(arguments)
    buffers.convert(b"", from_type or to_type, to_type, **options)
    how = to_type, options["rounding"], options["overflow"], arguments.seed or 0
    for_tensors = Cast(*how, arguments.allow_zeros, packs=True, measures=arguments.report)
    if is_sharded(arguments.input) and not arguments.raw:
        with opening(arguments.input) as checkpoint:
            return convert_checkpoint(checkpoint, from_type, for_tensors, arguments)
    with contextlib.ExitStack() as opened:
        with naming_errors("read", arguments.input):
            file = opened.enter_context(reading(arguments.input))
            total, head = bytes_left(file), file.read(HEAD_SIZE)
        if _is_checkpoint(arguments, head):
            checkpoint = Checkpoint([read_shard(arguments.input, file, head)])
            return convert_checkpoint(checkpoint, from_type, for_tensors, arguments)
        if from_type is None or arguments.keep or arguments.report:
            arguments.bad_usage("a raw file needs --from, and takes neither --keep nor --report")
        source = _Input(
            arguments.input,
            cast(Number, from_type),
            arguments.from_packed,
            arguments.count,
            arguments.raw,
        )
        if not arguments.raw:
            _refuse_containers(source.path, head, arguments.output)
        if total:  # A pipe is checked as it ends.
            source.count_elements(total)
        for_file = attrs.evolve(for_tensors, packs=arguments.to_packed)
        return _convert_raw(source, file, head, total, for_file, arguments)


def _is_checkpoint(arguments: argparse.Namespace, head: bytes) -> bool:
    """With `--from` alone, the user may have raw elements in mind, so OUT's name must agree."""
    if arguments.raw:
        return False
    if arguments.from_ is None or arguments.keep or arguments.report:
        return container_of(head) is not None or has_checkpoint_name(arguments.input)
    return container_of(head) == SAFETENSORS and has_checkpoint_name(arguments.output)


def _convert_raw(
    source: _Input,
    file: BinaryIO,
    head: bytes,
    total: int,
    how: Cast,
    arguments: argparse.Namespace,
) -> Report:
    from_type, to_type, tally = source.type, how.to_type, Tally()
    start = file.tell() if total else None

    def produce(write: Write) -> None:
        nonlocal tally
        if start is not None:
            file.seek(start)
        with progress_bar(total) as advance:
            tally = how.run(source.path, from_type, source.chunks(head, file, advance), write, "")

    write_checked(arguments.output, file, produce)
    count, done = tally.count, (tally.count * source.bits + 7) // 8
    written = (count * _spacing(to_type, how.packs) + 7) // 8
    text = (
        f"converted {counted(count, 'element')} from {from_type.name} to {to_type.name}: "
        f"{done:,} bytes to {written:,} ({buffers.backend()} backend)"
    )
    facts = {"from": str(from_type), "to": str(to_type), "elements": count}
    sizes = {"bytes_read": done, "bytes_written": written, "backend": buffers.backend()}
    notes = spelling_notes(arguments.from_, arguments.to)
    return Report(text, facts | sizes, notes, on_stderr=is_standard_output(arguments.output))


COMMAND = Command(
    "convert", "convert a checkpoint or a raw file to another number type", _add_arguments, _run
)
