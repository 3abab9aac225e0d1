"""Writing a file whole or not at all, or else a stream."""

import contextlib
import errno
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from typeir.cli._command import CommandError
from typeir.cli._streams import Write, is_standard_output, is_stream, streaming

_KILLS = [kill for kill in signal.Signals if kill.name in ("SIGTERM", "SIGHUP")]


@contextlib.contextmanager
def naming_errors(action: str, path: str) -> Iterator[None]:
    """Turn an error of the system into one that names the user's file."""
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) and is_standard_output(path):
            raise  # Its reader has had enough, which no command complains of.
        raise CommandError(f"cannot {action} {path!r}: {error.strerror or error}") from None


@contextlib.contextmanager
def writing(path: str, source: BinaryIO) -> Iterator[Write]:
    """Give a function that writes to `path` what is made from `source`."""
    with (
        naming_errors("write", path),
        _interrupted_by_kills(),
        streaming(path, source) if is_stream(path) else _replacing(path) as write,
    ):
        yield write


@contextlib.contextmanager
def _interrupted_by_kills() -> Iterator[None]:
    """A polite kill or a closed terminal would otherwise leave half a result behind."""
    with contextlib.ExitStack() as cleanup:
        if threading.current_thread() is threading.main_thread():
            for kill in _KILLS:
                if signal.getsignal(kill) is signal.SIG_DFL:  # Under nohup, it stays ignored.
                    signal.signal(kill, signal.default_int_handler)
                    cleanup.callback(signal.signal, kill, signal.SIG_DFL)
        yield


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[Write]:
    """Write a new file, which takes the place of `path` only if the block ends without error."""
    exists = os.path.exists(path)
    if not os.path.basename(path) or (exists and not os.path.isfile(path)):
        raise OSError("it must be a regular file, a pipe, or - for standard output")
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    destination = os.path.realpath(path)  # A link stays a link.
    # Beside the destination, because a rename is atomic only within one file system.
    draft = os.path.join(os.path.dirname(destination), f".typeir-{os.urandom(6).hex()}.part")
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(Path(draft).unlink, missing_ok=True)
        with open(draft, "xb") as file:
            if exists:
                shutil.copymode(destination, draft)
            yield file.write
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, destination)
