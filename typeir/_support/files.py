"""Writing a file whole or not at all, or else a stream."""

import contextlib
import errno
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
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


def write_checked(path: str, source: BinaryIO, produce: Callable[[Write], None]) -> None:
    """Write what `produce` makes. A stream takes nothing back, so it gets a dry run if it can."""
    with writing(path, source) as write:
        if is_stream(path) and os.path.isfile(source.fileno()):
            produce(lambda data: None)
        produce(write)


@contextlib.contextmanager
def writing_folder(folder: Path) -> Iterator[Path]:
    """Give an empty folder, whose files go into `folder` only if the block ends without error."""
    exists = folder.is_dir()
    with (
        naming_errors("write", str(folder)),
        _interrupted_by_kills(),
        tempfile.TemporaryDirectory(
            ".part", ".typeir-", folder if exists else folder.parent
        ) as room,
    ):
        draft = Path(room, "draft")
        draft.mkdir()
        yield draft
        moves = {f: folder / f.relative_to(draft) for f in draft.rglob("*") if f.is_file()}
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
    if exists or not os.path.basename(path):
        _check_replaceable(path)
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


def _check_replaceable(path: str) -> None:
    if not os.path.isfile(path):
        raise OSError("it must be a regular file, a pipe, or - for standard output")
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
