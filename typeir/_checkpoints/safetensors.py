"""Reading and writing safetensors files: a length, a header of JSON, and the tensors' bytes."""

import json
import math
import os
import sys
from collections.abc import Container, Iterator, Sequence
from typing import Any, BinaryIO, cast

import attrs

from typeir import Number, Tensor, TypeIRError, buffers
from typeir._checkpoints.casting import Advance
from typeir._checkpoints.containers import HEAD_SIZE, SAFETENSORS, container_of
from typeir._support.errors import brief
from typeir._support.files import FileError, bytes_left, naming_errors
from typeir.dialects import safetensors

CHUNK_COUNT = 1 << 17
"""Elements read at a time: a multiple of every block, and whole bytes when packed."""

_LENGTH_SIZE = 8
_MAX_HEADER_SIZE = 100_000_000  # The format's own limit.
_METADATA = "__metadata__"
_DTYPES = {safetensors.spell(t): cast(Number, t) for t in safetensors.types}


@attrs.frozen
class Entry:
    """One tensor. Its bytes begin `start` bytes after the header."""

    name: str
    element: Number
    shape: tuple[int, ...]
    start: int = 0

    @property
    def type(self) -> Tensor:
        return Tensor(self.element, self.shape)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> int:
        """The number of bytes. Values of under 8 bits are packed."""
        return self.count * self.element.bits // 8


@attrs.frozen(eq=False)
class Shard:
    """An open file whose header has been checked against its size."""

    path: str
    file: BinaryIO
    data_start: int
    entries: Sequence[Entry]
    metadata: dict[str, str] | None

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def raw_chunks(self, entry: Entry, advance: Advance) -> Iterator[memoryview]:
        """Yield a tensor's bytes, and tell `advance` how many. The next chunk overwrites them."""
        bits, count = entry.element.bits, entry.count
        room = memoryview(bytearray(min(count, CHUNK_COUNT) * bits // 8))
        for index in range(0, count, CHUNK_COUNT):
            chunk = room[: (count - index) * bits // 8]
            with naming_errors("read", self.path):
                self.file.seek(self.data_start + entry.start + index * bits // 8)
                if self.file.readinto(chunk) != len(chunk):  # type: ignore[attr-defined]
                    raise OSError("it became shorter while it was being read")
            yield chunk
            advance(len(chunk))

    def chunks(self, entry: Entry, advance: Advance) -> Iterator[memoryview]:
        """Yield the same, but unpacked, as `convert` takes elements."""
        t = entry.element
        for chunk in self.raw_chunks(entry, advance):
            count = 8 * len(chunk) // t.bits
            yield memoryview(buffers.unpack(chunk, t, count)) if t.bits < 8 else chunk


def read_shard(path: str, file: BinaryIO) -> Shard:
    """Read the header of an open file."""
    with naming_errors("read", path):
        if sys.byteorder != "little":
            raise OSError("safetensors is little-endian, and this machine is not")
        if not file.seekable():
            raise OSError("a checkpoint must be a file, not a pipe; raw elements need --from")
        try:
            return Shard(path, file, *parse_header(file, bytes_left(file)))
        except TypeIRError as error:
            raise FileError(f"cannot read {path!r} as safetensors: {error}") from None


def parse_header(file: BinaryIO, size: int) -> tuple[int, list[Entry], dict[str, str] | None]:
    """Return where the data starts, the tensors and the metadata of a file of `size` bytes."""
    start, head = file.tell(), file.read(HEAD_SIZE)
    if (kind := container_of(head)) not in (None, SAFETENSORS):
        raise FileError(f"it is {kind}")
    length = int.from_bytes(head[:_LENGTH_SIZE], "little")
    if length > _MAX_HEADER_SIZE:
        raise FileError(f"its header would be past the limit of {_MAX_HEADER_SIZE:,} bytes")
    if (data_size := size - _LENGTH_SIZE - length) < 0:
        raise FileError(f"it is truncated, and its {size:,} bytes end within the header")
    file.seek(start + _LENGTH_SIZE)
    try:
        header = json.loads(file.read(length).decode(), object_pairs_hook=_without_repeats)
    except FileError:
        raise
    except (ValueError, RecursionError) as error:
        raise FileError(f"its header is not JSON ({error})") from None
    if not isinstance(header, dict):
        raise FileError(f"its header must be a JSON object, got {brief(header)}")
    metadata = header.pop(_METADATA, None)
    if metadata is not None and not (
        isinstance(metadata, dict) and all(isinstance(text, str) for text in metadata.values())
    ):
        raise FileError(f"{_METADATA} must map text to text, got {brief(metadata)}")
    entries = [_entry(name, fields) for name, fields in header.items()]
    _check_layout(entries, data_size)
    return start + _LENGTH_SIZE + length, entries, metadata


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise FileError(f"its header has {brief(key)} twice")
        fields[key] = value
    return fields


def _entry(name: str, fields: object) -> Entry:
    match fields:
        case {"dtype": str(dtype), "shape": [*shape], "data_offsets": [start, stop]} if all(
            type(n) is int and 0 <= n < 2**64 for n in (*shape, start, stop)
        ):
            if dtype not in _DTYPES:
                raise FileError(f"{name!r} has the unknown dtype {brief(dtype)}")
            entry = Entry(name, _DTYPES[dtype], tuple(shape), start)
            t = entry.type  # Refuses a shape that is past the limits, before it is multiplied out.
            if entry.count * entry.element.bits % 8:
                raise FileError(f"{name!r} ends within a byte as {brief(t)}")
            if stop - start != entry.size:
                raise FileError(
                    f"{name!r} has the offsets {start:,} to {stop:,}, "
                    f"but {brief(t)} takes {brief(entry.size)} bytes"
                )
            return entry
    raise FileError(
        f"{name!r} must have a dtype, a shape and two data_offsets, got {brief(fields)}"
    )


def _check_layout(entries: Sequence[Entry], data_size: int) -> None:
    """Each byte of the data must belong to exactly one tensor."""
    end, last = 0, ""
    for entry in sorted(entries, key=lambda entry: (entry.start, entry.size)):
        if entry.start < end:
            raise FileError(f"the offsets of {last!r} and {entry.name!r} overlap")
        if entry.start > end:
            raise FileError(f"the offsets leave a gap before {entry.name!r}")
        end, last = entry.start + entry.size, entry.name
    if end != data_size:
        fault = "is truncated" if end > data_size else "goes on past its last tensor"
        raise FileError(f"it {fault}: the tensors take {end:,} bytes, and it has {data_size:,}")


def laid_out(entries: Sequence[Entry], names: Container[str], t: Number) -> list[Entry]:
    """Give the named tensors the type `t`. The widest elements start first, so all are aligned."""
    entries = [attrs.evolve(e, element=t) if e.name in names else e for e in entries]
    starts, end = {}, 0
    for entry in sorted(entries, key=lambda entry: (-entry.element.bits, entry.start)):
        bits = entry.element.bits
        if entry.count * bits % 8 or (bits == 4 and entry.shape[-1] % 2):  # PyTorch has pairs.
            raise FileError(
                f"a row of {entry.name!r} would end within a byte as {entry.type}, which "
                "safetensors cannot load; leave it with --keep"
            )
        starts[entry.name], end = end, end + entry.size
    return [attrs.evolve(entry, start=starts[entry.name]) for entry in entries]


def header_of(entries: Sequence[Entry], metadata: dict[str, str] | None) -> bytes:
    """Return all that comes before the data, padded so that the data is aligned."""
    header: dict[str, object] = {} if metadata is None else {_METADATA: metadata}
    for entry in entries:
        if math.prod(filter(None, entry.shape)) >= 2**64:
            raise FileError(f"safetensors cannot count the sizes of {brief(entry.type)}")
        header[entry.name] = {
            "dtype": safetensors.spell(entry.element),
            "shape": entry.shape,
            "data_offsets": (entry.start, entry.start + entry.size),
        }
    try:
        text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise FileError("safetensors cannot load the lone surrogate in the header") from None
    text += b" " * (-len(text) % 8)
    if len(text) > _MAX_HEADER_SIZE:
        raise FileError(f"the new header would be past the limit of {_MAX_HEADER_SIZE:,} bytes")
    return len(text).to_bytes(_LENGTH_SIZE, "little") + text
