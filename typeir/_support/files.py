"""Reading files and pipes, and writing files and folders whole or not at all."""

import contextlib
import errno
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar, cast

from typeir._support.errors import TypeIRError

Write = Callable[[memoryview], object]
Result = TypeVar("Result")

_STANDARD_INPUT, _STANDARD_OUTPUT, _STANDARD_ERROR = 0, 1, 2
_WRITE_BACK_BYTES = 1 << 23


class FileError(TypeIRError):
    """A file cannot be read, converted or written as asked."""


@contextlib.contextmanager
def naming_errors(action: str, path: str) -> Iterator[None]:
    """Turn an error of the system into one that names the user's file."""
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) and is_standard_output(path):
            raise  # Its reader has had enough, which no command complains of.
        raise FileError(f"cannot {action} {path!r}: {error.strerror or error}") from None


def reading(path: str) -> BinaryIO:
    """Open a file, or standard input for `-`."""
    with naming_errors("read", path):
        return _open(_STANDARD_INPUT if path == "-" else path, "rb")


def _open(file: str | int, mode: str) -> BinaryIO:
    if isinstance(file, int) and os.name == "posix":
        os.set_blocking(file, True)  # Or a pause in an inherited pipe would look like its end.
    return cast(BinaryIO, open(file, mode, closefd=isinstance(file, str)))


def is_regular(path: str) -> bool:
    """Whether `path`, as an input, is a file that can be read twice."""
    return os.path.isfile(_STANDARD_INPUT if path == "-" else path)


def bytes_left(file: BinaryIO) -> int:
    """Return how much of a regular file is unread, and 0 for a pipe or a device."""
    status = os.fstat(file.fileno())
    return max(status.st_size - file.tell(), 0) if stat.S_ISREG(status.st_mode) else 0


def _is_same(a: str | int, b: str | int) -> bool:
    try:
        return os.path.samefile(a, b)
    except OSError:
        return False


def is_standard_output(path: str) -> bool:
    """Whether a printed report would be mixed into what is written to `path`."""
    return path == "-" or (path != os.devnull and _is_same(path, _STANDARD_OUTPUT))


def is_stream(path: str) -> bool:
    """Whether `path`, as an output, is a pipe, a device or an open file, and so is not replaced."""
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    is_open = path.startswith(("/dev/fd/", "/dev/std", "/proc/")) or is_standard_output(path)
    return is_special or is_open


@contextlib.contextmanager
def writing(path: str, source: BinaryIO) -> Iterator[Write]:
    """Give a function that writes to `path` what is made from `source`."""
    opened = _streaming(path, source) if (is_streamed := is_stream(path)) else _replacing(path)
    with naming_errors("write", path), opened as file:
        yield file.write if is_streamed else writing_back(file)


def writing_back(file: BinaryIO) -> Write:
    """Return a `write` that starts the disk on what it wrote, so that `fsync` finds little left."""

    def write(data: memoryview) -> None:
        count = file.write(data)
        if hasattr(os, "posix_fadvise") and file.tell() % _WRITE_BACK_BYTES < count:
            with contextlib.suppress(OSError):  # It is only advice.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    return write


def write_checked(path: str, source: BinaryIO, produce: Callable[[Write], Result]) -> Result:
    """Write what `produce` makes. A stream takes nothing back, so it gets a dry run if it can."""
    with writing(path, source) as write:
        if is_stream(path) and bytes_left(source):
            start = source.tell()
            produce(lambda data: None)
            source.seek(start)
        return produce(write)


@contextlib.contextmanager
def _streaming(path: str, source: BinaryIO) -> Iterator[BinaryIO]:
    with _open(_STANDARD_OUTPUT, "wb") if is_standard_output(path) else _open(path, "ab") as file:
        descriptor = file.fileno()
        if file.isatty():
            raise OSError("it is a terminal, and the result is binary; redirect it, or name a file")
        mode = os.fstat(descriptor).st_mode
        if (stat.S_ISREG(mode) or stat.S_ISFIFO(mode)) and _is_same(descriptor, source.fileno()):
            raise OSError("it is also the input; to convert in place, give the file's name as OUT")
        if not stat.S_ISCHR(mode) and sys.stderr and _is_same(descriptor, _STANDARD_ERROR):
            raise OSError("it is also standard error; send the data and the messages apart")
        if bytes_left(source) or not stat.S_ISREG(mode):
            yield file
            return
        with tempfile.TemporaryFile() as draft:  # A pipe allows no dry run.
            yield draft
            draft.seek(0)
            shutil.copyfileobj(draft, file)


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    """Give a new file, which takes the place of `path` only if the block ends without error."""
    old = Path(os.path.realpath(path))  # A link stays a link.
    if os.path.lexists(old) or not os.path.basename(path):
        _check_replaceable(path)
    # Beside the old one, because a rename is atomic only within one file system.
    new = old.with_name(f".typeir-{os.urandom(6).hex()}.part")
    try:
        with new.open("xb") as file:
            if old.exists():
                shutil.copymode(old, new)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(new, old)
    finally:
        new.unlink(missing_ok=True)


@contextlib.contextmanager
def writing_folder(folder: Path) -> Iterator[Path]:
    """Give an empty folder, whose files go into `folder` only if the block ends without error."""
    exists = folder.is_dir()
    with (
        naming_errors("write", str(folder)),
        tempfile.TemporaryDirectory(".part", ".typeir-", folder if exists else folder.parent) as at,
    ):
        draft = Path(at, "draft")
        draft.mkdir()
        yield draft
        moves = {new: folder / new.relative_to(draft) for new in draft.rglob("*") if new.is_file()}
        for new, old in moves.items():
            with new.open("rb+") as file:
                os.fsync(file.fileno())
            if old.exists():
                _check_replaceable(str(old))
                shutil.copymode(old, new)
        if not exists:
            draft.rename(folder)
            return
        with contextlib.ExitStack() as renames:  # It makes them all, even if one is interrupted.
            for new, old in moves.items():
                renames.callback(os.replace, new, old)
                renames.callback(old.parent.mkdir, parents=True, exist_ok=True)


def _check_replaceable(path: str) -> None:
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError("it must be a regular file, a pipe, or - for standard output")
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
