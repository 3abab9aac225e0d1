"""Arguments in; a report, or one line of refusal, out."""

import argparse
import contextlib
import importlib
import io
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NoReturn

from typeir import TypeIRError, __version__
from typeir._support.errors import printable
from typeir.cli._command import SourceError

if TYPE_CHECKING:  # For PyInstaller, since only the command that runs is loaded.
    from typeir.cli import _cast, _files, _infer, _rules, _show  # noqa: F401

# Each command's module, which has the functions `add_NAME_arguments` and `run_NAME`, and its help.
COMMANDS = {
    "promote": ("_rules", "print the common type of the operands"),
    "table": ("_rules", "print the result for every pair of types"),
    "graph": ("_rules", "print the Hasse diagram as Graphviz DOT"),
    "diff": ("_rules", "print where two rule sets, or their array functions, differ"),
    "laws": ("_rules", "check the laws of promotion on every case"),
    "show": ("_show", "print a type's text, id, size, range, spellings and layouts"),
    "cast": ("_cast", "round a value to a type, and print its bits and the error"),
    "convert": ("_files", "convert a checkpoint or a raw file to another number type"),
    "loss": ("_files", "print what each tensor of a checkpoint would lose in other types"),
    "infer": (
        "_infer",
        "print the types in a Python function or an ONNX model, and the sizes it accepts",
    ),
}

_REFUSED = 1
_INTERRUPTED = 128 + signal.SIGINT
_KILLS = [kill for kill in signal.Signals if kill.name in ("SIGTERM", "SIGHUP")]
_NEGATIVE_NUMBER = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status: 0, or 1 if refused. Bad usage exits 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            with contextlib.redirect_stdout(io.StringIO()) as usage:
                arguments = _parse(sys.argv[1:] if argv is None else list(argv))
        finally:
            if text := usage.getvalue():  # Printed here, since argparse would hide a closed pipe.
                print(text, end="", flush=True)
        with _interrupted_by_kills():
            report = arguments.run(arguments)
        for note in report.notes:
            _tell(note)
        if stream := sys.stderr if report.on_stderr else sys.stdout:
            print(report.to_json() if arguments.json else report.text, file=stream, flush=True)
    except TypeIRError as error:
        _tell(*str(error).split("\n") if isinstance(error, SourceError) else [str(error)])
        return _REFUSED
    except KeyboardInterrupt:
        _tell("interrupted")
        return _INTERRUPTED
    except OSError as error:
        # Python flushes stdout once more as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            _tell(f"the work is done, but its report cannot be written: {error.strerror}")
        return _REFUSED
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


def _tell(*lines: str) -> None:
    if sys.stderr:
        print("typeir:", "\n".join(map(printable, lines)), file=sys.stderr)


def _parse(words: list[str]) -> argparse.Namespace:
    if words[:1] == ["cast"]:  # A space keeps argparse from taking -1e5 or -inf for a flag.
        words = [f" {word}" if _NEGATIVE_NUMBER.match(word) else word for word in words]
    parser = _Parser(
        prog="typeir", description="Inspect, promote and convert types.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"typeir {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (home, summary) in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in words:
            module = importlib.import_module(f"typeir.cli.{home}")
            getattr(module, f"add_{name}_arguments")(subparser)
            subparser.add_argument("--json", action="store_true", help="print one JSON object")
            subparser.set_defaults(run=getattr(module, f"run_{name}"))
    # Flags may stand between operands, which argparse allows only below the top level.
    if words and words[0] in COMMANDS and "--" not in words:
        return commands.choices[words[0]].parse_intermixed_args(words[1:])
    return parser.parse_args(words)
