"""Standard input and output, pipes and open descriptors, which cannot be replaced as files are."""

import contextlib
import errno
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from typing import BinaryIO

Write = Callable[[memoryview], object]

_STANDARD_INPUT, _STANDARD_OUTPUT, _STANDARD_ERROR = 0, 1, 2
_DESCRIPTOR = re.compile(r"/(dev|proc/(?P<process>\d+)(/task/\d+)?)/fd/(?P<number>\d{1,9})")
_MAX_LINKS = 40


def is_stream(path: str) -> bool:
    """Whether `path`, as an output, is written where it stands and not replaced."""
    if path == "-" or _descriptor_link(path):
        return True
    mode = os.stat(path).st_mode if os.path.exists(path) else 0
    return stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)


def is_standard_output(path: str) -> bool:
    """Whether `path` is a stream that a printed report would be mixed into."""
    try:
        return path == "-" or (
            is_stream(path)
            and path != os.devnull
            and os.path.samestat(os.stat(path), os.fstat(_STANDARD_OUTPUT))
        )
    except OSError:
        return False


@contextlib.contextmanager
def reading(path: str) -> Iterator[BinaryIO]:
    """Open a file, or standard input for `-`."""
    with open(os.dup(_STANDARD_INPUT) if path == "-" else path, "rb") as file, _blocking(file):
        yield file


def bytes_left(file: BinaryIO) -> int:
    """Return how much of a regular file is unread, and 0 for a pipe or a device."""
    status = os.fstat(file.fileno())
    return max(status.st_size - file.tell(), 0) if stat.S_ISREG(status.st_mode) else 0


@contextlib.contextmanager
def streaming(path: str, source: BinaryIO) -> Iterator[Write]:
    """Give a function that writes to a stream. After an error, a file loses what it had gained."""
    with _open_stream(path, source) as file, _blocking(file):
        before = os.fstat(file.fileno())
        if file.isatty():
            raise OSError("it is a terminal, and the result is binary; redirect it, or name a file")
        is_file = stat.S_ISREG(before.st_mode)
        would_read_back = is_file or stat.S_ISFIFO(before.st_mode)
        if would_read_back and os.path.samestat(before, os.fstat(source.fileno())):
            raise OSError("it is also the input; to convert in place, give the file's name as OUT")
        keeps_data = not stat.S_ISCHR(before.st_mode)
        if keeps_data and sys.stderr and os.path.samestat(before, os.fstat(_STANDARD_ERROR)):
            raise OSError(
                "it is also standard error, whose messages would mix into the data; "
                "send the two to different places"
            )
        written = 0

        def write(data: memoryview) -> None:
            nonlocal written
            while data:
                count = file.write(data)
                written, data = written + count, data[count:]

        try:
            yield write
        except BaseException:
            # Any other size means that the bytes at the end are not just ours.
            if is_file and written and os.fstat(file.fileno()).st_size == before.st_size + written:
                file.truncate(before.st_size)
                file.seek(before.st_size)
            raise


def _open_stream(path: str, source: BinaryIO) -> BinaryIO:
    link = None if path == "-" else _descriptor_link(path)
    if path != "-" and not (link and link["process"] in (None, str(os.getpid()))):
        return open(path, "ab", buffering=0)
    # Opening the path would start a new offset in the file, and fails for a socket.
    descriptor = int(link["number"]) if link else _STANDARD_OUTPUT
    if descriptor == source.fileno():  # It was closed, and the input took its number.
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    return open(descriptor, "wb", buffering=0, closefd=False)


def _descriptor_link(path: str) -> re.Match[str] | None:
    """Follow links up to one such as /dev/fd/3. Past it is a file that the user never named."""
    for _ in range(_MAX_LINKS):
        folder = os.path.realpath(os.path.dirname(path))
        path = os.path.join(folder, os.path.basename(path))
        if (link := _DESCRIPTOR.fullmatch(path)) or not os.path.islink(path):
            return link
        path = os.path.join(folder, os.readlink(path))
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


@contextlib.contextmanager
def _blocking(file: BinaryIO) -> Iterator[None]:
    """Wait on an inherited pipe that is set not to. A pause in it would look like its end."""
    with contextlib.ExitStack() as cleanup:
        if os.name == "posix" and not os.get_blocking(file.fileno()):
            os.set_blocking(file.fileno(), True)
            cleanup.callback(os.set_blocking, file.fileno(), False)
        yield
