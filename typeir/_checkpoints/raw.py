"""Converting a file of bare elements."""

import sys
from collections.abc import Iterator
from typing import BinaryIO

import attrs

from typeir import Int, Number, buffers
from typeir._checkpoints.casting import Advance, Cast, Progress
from typeir._checkpoints.containers import SAFETENSORS, check_output, container_of
from typeir._support import files
from typeir._support.errors import one_of
from typeir._support.files import FileError, Write
from typeir.buffers._storage import storage_of

# A multiple of 8, so that a packed chunk is whole bytes.
_CHUNK_COUNT = 1 << 18


@attrs.frozen
class RawFormat:
    """How elements lie in a file. One that looks otherwise is refused, unless `is_trusted`."""

    type: Number
    is_packed: bool
    count: int | None = None
    is_trusted: bool = False

    @property
    def bits(self) -> int:
        """How far apart the elements are."""
        width: int = self.type.bits
        return width if self.is_packed else 8 * storage_of(self.type, "type").size

    def size(self, count: int) -> int:
        """Return the bytes that so many elements take."""
        return (count * self.bits + 7) // 8


def convert_raw(path: str, form: RawFormat, output: str, how: Cast, progress: Progress) -> int:
    """Convert the file at `path`, and return the number of its elements."""

    def produce(write: Write) -> int:
        with progress(files.bytes_left(file)) as advance:
            return how.run(path, form.type, _chunks(path, file, form, advance), write, "").count

    with files.reading(path) as file:
        if not form.is_trusted:
            check_output(output, None)
        return files.write_checked(output, file, produce)


def _chunks(path: str, file: BinaryIO, form: RawFormat, advance: Advance) -> Iterator[memoryview]:
    """Yield flat bytes that `convert` takes."""
    size = count = 0
    chunk_size = form.size(_CHUNK_COUNT)
    with files.naming_errors("read", path):
        total, chunk = files.bytes_left(file), file.read(chunk_size)
        if not form.is_trusted and (kind := container_of(chunk)):
            remedy = "write out one tensor's raw elements, as NumPy's tofile does"
            if kind == SAFETENSORS:
                remedy = "end OUT in .safetensors to convert its tensors"
            raise FileError(
                f"{path!r} is {kind}, and its header would be converted too; {remedy}, "
                "or pass --raw if raw elements are what it holds"
            )
        if total or not chunk:  # A pipe is checked as it ends.
            _count_elements(path, form, total)
        while chunk:
            _refuse_stray_bits(path, form, chunk)
            following = file.read(chunk_size)  # Only the last chunk can end in padding.
            size += len(chunk)
            length = _CHUNK_COUNT if following else _count_elements(path, form, size) - count
            count += length
            elements = buffers.unpack(chunk, form.type, length) if form.is_packed else chunk
            yield memoryview(elements).cast("B")
            advance(len(chunk))
            chunk = following


def _count_elements(path: str, form: RawFormat, size: int) -> int:
    """Return the number of elements, given the file's whole size."""
    bits, name = form.bits, form.type.name
    most = size * 8 // bits
    if form.size(most) != size:
        each = f"{bits} bits each" if bits % 8 else f"a multiple of {bits // 8}"
        raise FileError(
            f"{path!r} ends in a partial element: it has {size:,} bytes, and {name} needs {each}; "
            "check --from"
        )
    counts = range(max((size - 1) * 8 // bits + 1, 0), most + 1)  # Fewer would leave a byte over.
    if form.count is not None and form.count not in counts:
        raise FileError(
            f"--count is {form.count}, but the {size:,} bytes of {path!r} hold "
            f"{one_of(counts)} of {name}"
        )
    return most if form.count is None else form.count


def _refuse_stray_bits(path: str, form: RawFormat, chunk: bytes) -> None:
    """Refuse to drop the bits above a value's, which in a bit stream are other elements."""
    t, size = form.type, form.bits // 8
    if form.is_trusted or t.bits == form.bits:
        return
    for place in range(t.bits // 8, size):
        codes = 1 << max(t.bits - 8 * place, 0)
        sign_extended = range(256 - (codes + 1) // 2, 256) if isinstance(t, Int) else ()
        offset = place if sys.byteorder == "little" else size - 1 - place
        if stray := chunk[offset::size].translate(None, bytes([*range(codes), *sign_extended])):
            raise FileError(
                f"{path!r} has the byte {stray[0]:#04x}, which is more than one {t.name}; pass "
                "--from-packed if it is a bit stream, or --raw to drop each element's high bits"
            )
