"""Arguments in; a report, or one line of refusal, out."""

import argparse
import contextlib
import io
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn

from typeir import TypeIRError, __version__
from typeir._support.writer import printable
from typeir.cli import _cast, _convert, _diff, _graph, _infer, _laws, _loss, _promote, _show, _table

COMMANDS = [
    module.COMMAND
    for module in (_promote, _table, _graph, _diff, _laws, _show, _cast, _convert, _loss, _infer)
]

_REFUSED = 1
_INTERRUPTED = 128 + signal.SIGINT
_KILLS = [kill for kill in signal.Signals if kill.name in ("SIGTERM", "SIGHUP")]
_NEGATIVE_NUMBER = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))

    def _print_message(self, message: str, file: Any = None) -> None:
        # At once, so that `main` sees a closed pipe.
        if file:
            print(message, end="", file=file, flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status: 0, or 1 if refused. Bad usage exits 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _parse(_shield_negatives(sys.argv[1:] if argv is None else argv))
        with _interrupted_by_kills():
            report = arguments.run(arguments)
        for note in report.notes:
            _tell(note)
        if stream := sys.stderr if report.on_stderr else sys.stdout:
            print(report.to_json() if arguments.json else report.text, file=stream, flush=True)
    except TypeIRError as error:
        return _refuse(str(error))
    except KeyboardInterrupt:
        _tell("interrupted")
        return _INTERRUPTED
    except OSError as error:
        # Python flushes stdout once more as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _REFUSED
        return _refuse(f"the work is done, but its report cannot be written: {error.strerror}")
    return 0


@contextlib.contextmanager
def _interrupted_by_kills() -> Iterator[None]:
    """A polite kill or a closed terminal would otherwise leave half a result behind."""
    with contextlib.ExitStack() as cleanup:
        for kill in _KILLS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(kill) is signal.SIG_DFL:  # Under nohup, it stays ignored.
                signal.signal(kill, signal.default_int_handler)
                cleanup.callback(signal.signal, kill, signal.SIG_DFL)
        yield


def _tell(line: str) -> None:
    if sys.stderr:
        print(f"typeir: {printable(line)}", file=sys.stderr)


def _refuse(cause: str) -> int:
    _tell(cause)
    return _REFUSED


def _shield_negatives(words: Sequence[str]) -> list[str]:
    """Keep argparse from taking a value such as -1e5 or -inf for a flag."""
    takes_values = bool(words) and words[0] == _cast.COMMAND.name
    return [f" {word}" if takes_values and _NEGATIVE_NUMBER.match(word) else word for word in words]


def parsers() -> tuple[argparse.ArgumentParser, Mapping[str, argparse.ArgumentParser]]:
    """Return the parser of the whole command line, and that of each command."""
    parser = _Parser(
        prog="typeir", description="Inspect, promote and convert types.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"typeir {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        subparser = commands.add_parser(
            command.name, help=command.summary, description=command.summary, allow_abbrev=False
        )
        command.add_arguments(subparser)
        subparser.add_argument("--json", action="store_true", help="print one JSON object")
        subparser.set_defaults(run=command.run)
    return parser, commands.choices


def _parse(words: list[str]) -> argparse.Namespace:
    parser, commands = parsers()
    # Flags may stand between operands, which argparse allows only below the top level.
    if words and words[0] in commands and "--" not in words:
        return commands[words[0]].parse_intermixed_args(words[1:])
    return parser.parse_args(words)
