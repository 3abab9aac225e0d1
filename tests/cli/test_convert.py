import os
import resource
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest

VALUES = [0.5, -1.0, 2048.0] * 100_000  # More than one chunk.
FLOATS, HALVES = (struct.pack(f"={len(VALUES)}{code}", *VALUES) for code in "fe")
COMMAND = [sys.executable, "-m", "typeir", "convert", "--from", "f32", "--to", "f16"]


@pytest.fixture(autouse=True)
def _files(shell):
    Path("in").write_bytes(FLOATS)
    Path("out").write_bytes(b"old")


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def assert_untouched():
    assert files() == {"in": FLOATS, "out": b"old"}


def test_convert(shell):
    facts = shell.facts("convert in out --from f32 --to f16")
    assert (facts["elements"], facts["bytes_written"]) == (len(VALUES), len(HALVES))
    assert files() == {"in": FLOATS, "out": HALVES}


def test_in_place_through_a_link_keeps_the_link_and_the_mode(shell):
    Path("in").chmod(0o640)
    Path("link").symlink_to("in")
    shell.output("convert in link --from f32 --to f16")
    assert Path("link").is_symlink()
    assert (Path("in").read_bytes(), Path("in").stat().st_mode & 0o777) == (HALVES, 0o640)


def test_an_empty_file(shell):
    Path("in").write_bytes(b"")
    assert "converted 0 elements" in shell.output("convert in out --from f32 --to f16")
    assert Path("out").read_bytes() == b""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("out out --from f32 --to f16", "it has 3 bytes, and float32 needs a multiple of 4"),
        ("absent out --from f32 --to f16", "cannot read 'absent': No such file"),
        (". out --from f32 --to f16", "cannot read '.': Is a directory"),
        ("in absent/out --from f32 --to f16", "cannot write 'absent/out': No such file"),
        ("in . --from f32 --to f16", "it must be a regular file"),
        ("in - --from f32 --to f16", "standard output cannot be replaced whole"),
        ("in out --from c64 --to f16", "would drop the imaginary part"),
        ("in out --from f32 --to int", "--to must be a concrete number type"),
    ],
)
def test_refusals(shell, arguments, message):
    assert message in shell.refusal(f"convert {arguments}")
    assert_untouched()


def test_a_pipe_that_ends_in_half_an_element():
    finished = subprocess.run(
        [*COMMAND, "/dev/stdin", "out"], input=FLOATS + b"!", capture_output=True
    )
    assert b"ends in a partial element" in finished.stderr
    assert_untouched()


def test_a_failed_write():
    finished = subprocess.run(
        [*COMMAND, "in", "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
    )
    assert finished.stderr == b"typeir: cannot write 'out': File too large\n"
    assert_untouched()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopped_midway(stop):
    with subprocess.Popen(
        [*COMMAND, "/dev/stdin", "out"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell starts a background job with some signals ignored.
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        process.stdin.write(FLOATS)  # More than a pipe holds, so it has begun when this returns.
        process.send_signal(stop)
        assert process.communicate()[1] == b"typeir: interrupted\n"
    assert_untouched()


def test_a_hangup_that_is_ignored_stops_nothing():
    with subprocess.Popen(
        [*COMMAND, "/dev/stdin", "out"],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    ) as process:
        process.stdin.write(FLOATS)
        process.send_signal(signal.SIGHUP)
    assert Path("out").read_bytes() == HALVES


def test_progress_on_a_terminal():
    screen, terminal = os.openpty()
    subprocess.run([*COMMAND, "in", "out"], stderr=terminal, check=True)
    os.close(terminal)
    assert b"] 100%" in os.read(screen, 1000)
    os.close(screen)
