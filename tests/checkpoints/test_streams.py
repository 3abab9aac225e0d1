"""`convert` on pipes and descriptors, as a shell sets them up."""

import os
import shlex
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

from tests.checkpoints.test_raw import COMMAND, FLOATS, HALVES

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")

REPORT = b"converted 300,000 elements"


@pytest.fixture(autouse=True)
def _files(shell):
    Path("in").write_bytes(FLOATS)
    Path("out").write_bytes(b"old")


def bash(line):
    script = f'set -o pipefail; convert() {{ {shlex.join(COMMAND)} "$@"; }}; {line}'
    return subprocess.run(["bash", "-c", script], capture_output=True, timeout=60)


@pytest.mark.parametrize(
    "line",
    [
        "convert in /dev/stdout >> out",
        "convert in /dev/stdout > /dev/null && convert in - >> out 2> /dev/null",
        "cat in | convert - - | cat >> out",
        "ln -s /dev/fd/3 link; convert in link >> out 3>&1",
        "{ printf old; convert - /dev/fd/1 < in; } > out",
        "printf head | cat - in > h; { dd bs=4 count=1 &>/dev/null; convert - - >> out; } < h",
    ],
)
def test_standard_output_takes_the_data_and_standard_error_the_report(line):
    finished = bash(line)
    assert (finished.returncode, Path("out").read_bytes()) == (0, b"old" + HALVES)
    assert finished.stderr.startswith(REPORT)


@pytest.mark.parametrize(
    "line",
    [
        "convert in /dev/fd/3 3>> out",
        "convert <(cat in) >(cat >> out); wait $!",
        "mkfifo fifo; timeout 20 cat fifo >> out & convert in fifo; wait; test -p fifo",
    ],
)
def test_another_stream_leaves_the_report_on_standard_output(line):
    finished = bash(line)
    assert (finished.returncode, Path("out").read_bytes()) == (0, b"old" + HALVES)
    assert finished.stdout.startswith(REPORT)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("convert in - >> in", b"it is also the input"),
        ("convert in /dev/fd/3", b"it is also the input"),
        ("convert - out <&-", b"cannot read '-': Bad file descriptor"),
        ("convert in >(true)", b"Broken pipe"),
        ("convert in - > /dev/full", b"cannot write '-': No space left"),
        ("cat in in out | convert - - >> out", b"ends in a partial element"),
        ("cp in big; printf zzzz >> big; convert big -", b"element 300000 is"),
        ("gzip < in | convert - out", b"'-' is a gzip file"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(line, message):
    finished = bash(line)
    assert (finished.returncode != 0, finished.stdout) == (True, b"")
    assert message in finished.stderr
    assert (Path("in").read_bytes(), Path("out").read_bytes()) == (FLOATS, b"old")


@pytest.mark.parametrize(
    "line", ["convert in /dev/stderr 2> log", "convert in - &> log", "convert in - |& cat > log"]
)
def test_data_and_messages_do_not_share_a_stream(line):
    assert bash(line).returncode == 1
    [message] = Path("log").read_text().splitlines()
    assert "it is also standard error" in message


def test_data_and_messages_may_both_be_dropped():
    assert bash("convert in - &> /dev/null").returncode == 0


def test_a_reader_that_has_had_enough_is_no_complaint():
    finished = bash("convert in - | head -c 2")
    assert (finished.returncode, finished.stdout, finished.stderr) == (1, HALVES[:2], b"")


def test_without_standard_error_the_report_stays_out_of_the_data():
    assert bash("convert in - 2>&-").stdout == HALVES


def test_the_next_writer_goes_on_from_where_a_refused_one_began(shell):
    Path("in").write_bytes(FLOATS + struct.pack("=f", 1e9))
    with open("out", "r+b", buffering=0) as out:
        out.seek(3)
        line = f"convert in /dev/fd/{out.fileno()} --from f32 --to f16 --overflow error"
        assert "element 300000" in shell.refusal(line)
        out.write(b"new")
    assert Path("out").read_bytes() == b"oldnew"


def test_a_terminal_is_refused(shell):
    screen, terminal = os.openpty()
    for path in (os.ttyname(terminal), f"/dev/fd/{terminal}"):
        assert "it is a terminal" in shell.refusal(f"convert in {path} --from f32 --to f16")
    os.close(screen)
    os.close(terminal)


def test_a_loop_of_links_is_not_replaced(shell):
    Path("loop").symlink_to("loop")
    assert "symbolic links" in shell.refusal("convert in loop --from f32 --to f16")
    assert Path("loop").is_symlink()


def test_the_null_device(shell):
    assert shell.facts("convert in /dev/null --from f32 --to f16")["bytes_written"] == len(HALVES)


def test_a_pause_in_a_pipe_that_does_not_block_is_not_its_end():
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with subprocess.Popen([*COMMAND, "-", "out"], stdin=reader), open(writer, "wb", 0) as pipe:
        os.close(reader)
        pipe.write(FLOATS[:400_000])  # More than a pipe holds, so it has begun when this returns.
        time.sleep(0.1)
        pipe.write(FLOATS[400_000:])
    assert Path("out").read_bytes() == HALVES
