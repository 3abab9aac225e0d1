"""`typeir convert`."""

import argparse
import os
from collections.abc import Iterator
from typing import BinaryIO, cast

import attrs

from typeir import ConversionError, Number, buffers
from typeir._core.errors import one_of
from typeir.buffers._options import overflow_error
from typeir.cli._cast_options import add_options, read_options
from typeir.cli._command import Command, CommandError, Report, read_number_type
from typeir.cli._files import naming_errors, replacing
from typeir.cli._progress import progress_bar

# A multiple of 8, so that a packed chunk is whole bytes.
_CHUNK_COUNT = 1 << 18


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="raw elements in this machine's byte order")
    parser.add_argument("output", metavar="OUT", help="written whole or not at all; may be IN")
    parser.add_argument("--from", required=True, metavar="TYPE", dest="from_", help="IN's type")
    parser.add_argument("--to", required=True, metavar="TYPE", help="OUT's type")
    add_options(parser)
    for flag, name in (("--from-packed", "IN"), ("--to-packed", "OUT")):
        parser.add_argument(
            flag, action="store_true", help=f"{name} is a bit stream, not one value a byte"
        )
    parser.add_argument(
        "--count", type=int, metavar="N", help="IN's elements, to tell them from packing's padding"
    )


@attrs.frozen
class _Input:
    """The file to read, and how its elements lie in it."""

    path: str
    type: Number
    is_packed: bool
    stated_count: int | None

    @property
    def bits(self) -> int:
        """How far apart the elements are."""
        bits: int = self.type.bits
        return bits if self.is_packed else max(bits, 8)

    def count_elements(self, size: int) -> int:
        """Return the number of elements, given the file's whole size."""
        most = size * 8 // self.bits
        if (most * self.bits + 7) // 8 != size:
            raise CommandError(
                f"{self.path!r} ends in a partial element: it has {size:,} bytes, and "
                f"{self.type.name} needs a multiple of {self.bits // 8}; check --from"
            )
        # Any fewer would not reach the last byte.
        counts = range(max((size - 1) * 8 // self.bits + 1, 0), most + 1)
        if self.stated_count is not None and self.stated_count not in counts:
            raise CommandError(
                f"--count is {self.stated_count}, but the {size:,} bytes of {self.path!r} hold "
                f"{one_of(counts)} of {self.type.name}"
            )
        return most if self.stated_count is None else self.stated_count

    def chunks(self, file: BinaryIO) -> Iterator[tuple[object, int, int]]:
        """Yield elements that `convert` takes, and the bytes and elements read by their end."""
        size = count = 0
        chunk_size = _CHUNK_COUNT * self.bits // 8
        with naming_errors("read", self.path):
            chunk = file.read(chunk_size)
            while chunk:
                following = file.read(chunk_size)  # Only the last chunk can end in padding.
                size += len(chunk)
                length = _CHUNK_COUNT if following else self.count_elements(size) - count
                count += length
                elements = buffers.unpack(chunk, self.type, length) if self.bits < 8 else chunk
                yield elements, size, count
                chunk = following
        self.count_elements(size)


def _run(arguments: argparse.Namespace) -> Report:
    from_type = read_number_type(arguments.from_, "--from")
    to_type = read_number_type(arguments.to, "--to")
    options = read_options(arguments)
    buffers.convert(b"", from_type, to_type, **options)  # Refuses even for an empty file.
    source = _Input(arguments.input, from_type, arguments.from_packed, arguments.count)

    done = written = count = 0
    with naming_errors("read", source.path), open(source.path, "rb") as file:
        if total := os.fstat(file.fileno()).st_size:  # 0 for a pipe, which is checked as it ends.
            source.count_elements(total)
        with (
            naming_errors("write", arguments.output),
            replacing(arguments.output) as out,
            progress_bar(total) as show_progress,
        ):
            for elements, done, count_after in source.chunks(file):
                try:
                    result = buffers.convert(elements, from_type, to_type, **options)
                except ConversionError as error:
                    index = count + cast(int, error.index)
                    raise overflow_error(index, error.value, to_type) from None
                packed = buffers.pack(result, to_type) if arguments.to_packed else result
                written += out.write(packed)
                count = count_after
                show_progress(done)

    text = (
        f"converted {count:,} element{'s' * (count != 1)} from {from_type.name} to {to_type.name}: "
        f"{done:,} bytes to {written:,} ({buffers.backend()} backend)"
    )
    facts = {"from": str(from_type), "to": str(to_type), "elements": count}
    sizes = {"bytes_read": done, "bytes_written": written, "backend": buffers.backend()}
    return Report(text, facts | sizes)


COMMAND = Command(
    "convert", "convert a raw file from one number type to another", _add_arguments, _run
)
