import array
import errno
import math
import os
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from typeir import buffers, float32, int8

VALUES = [0.5, -1.0, 2048.0] * 100_000  # More than one chunk.
FLOATS, HALVES = (struct.pack(f"={len(VALUES)}{code}", *VALUES) for code in "fe")
COMMAND = [sys.executable, "-m", "typeir", "convert", "--from", "f32", "--to", "f16"]


def command_after(setup):
    """As with `preexec_fn`, which can deadlock once a peer has started threads in this process."""
    launcher = f"import os, resource, signal, sys; {setup}; os.execv(sys.argv[1], sys.argv[1:])"
    return [sys.executable, "-c", launcher, *COMMAND]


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


def test_rounding_and_overflow(shell):
    shell.output("convert in out --from f32 --to i8 --rounding nearest-away --overflow saturate")
    assert Path("out").read_bytes() == bytes([1, 255, 127] * 100_000)


@pytest.mark.parametrize(
    ("content", "types", "cause", "way_out"),
    [
        (struct.pack("3f", 1, 500, 1e5), "f32 e4m3fn", "element 1 is 500.0", "--overflow"),
        (struct.pack("q", 2**32 + 5), "i64 i32", "element 0 is 4294967301", "--overflow"),
        (struct.pack("2f", 1, math.nan), "f32 u8", "element 1 is nan", "--overflow"),
        (struct.pack("4f", 0, 1, 1e-9, 1e-9), "f32 f16", "zero: 2 of 3", "--allow-zeros"),
    ],
    ids=range(4),
)
def test_the_only_copy_keeps_its_values(shell, content, types, cause, way_out):
    Path("in").write_bytes(content)
    line = "convert in in --from {} --to {}".format(*types.split())
    refusal = shell.refusal(line)
    assert cause in refusal
    assert way_out in refusal
    assert files() == {"in": content, "out": b"old"}
    shell.output(f"{line} {way_out.replace('overflow', 'overflow default')}")
    assert files()["in"] != content


def test_an_offender_is_counted_from_the_start_of_the_file(shell):
    Path("in").write_bytes(FLOATS + struct.pack("=f", 1e9))
    refusal = shell.refusal("convert in out --from f32 --to f16")
    assert "element 300000 is 1000000000.0, which does not fit float16" in refusal
    assert Path("out").read_bytes() == b"old"


@pytest.mark.parametrize("count", [0, 1, 3, 4, 2**18, 2**18 + 3])
@pytest.mark.parametrize(("name", "bits"), [("u2", 2), ("u4", 4), ("float6_e2m3fn", 6)])
def test_packed_files_both_ways(shell, name, bits, count):
    codes = bytes(index % (2**bits - 1) for index in range(count))
    digits = "".join(f"{code:0{bits}b}" for code in reversed(codes))
    Path("in").write_bytes(codes)
    shell.output(f"convert in out --from {name} --to {name} --to-packed")
    assert Path("out").read_bytes() == int(f"0{digits}", 2).to_bytes(
        -(-count * bits // 8), "little"
    )
    shell.output(f"convert out out --from {name} --to {name} --from-packed --count {count}")
    assert Path("out").read_bytes() == codes


def test_without_a_count_padding_is_read_as_elements(shell):
    Path("in").write_bytes(b"\x21\x03")
    shell.output("convert in out --from u4 --to u8 --from-packed")
    assert Path("out").read_bytes() == bytes([1, 2, 3, 0])


def test_an_empty_file(shell):
    Path("in").write_bytes(b"")
    assert "converted 0 elements" in shell.output("convert in out --from f32 --to f16")
    assert Path("out").read_bytes() == b""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("out out --from f32 --to f16", "it has 3 bytes, and float32 needs a multiple of 4"),
        ("out out --from u4 --to u8 --from-packed --count 4", "hold 5 or 6 of uint4"),
        ("in out --from f32 --to f16 --count 7", "hold 300000 of float32"),
        ("in out --from f32 --to f16 --rounding up", "rounding must be nearest_even, "),
        ("absent out --from f32 --to f16", "cannot read 'absent': No such file"),
        (". out --from f32 --to f16", "the folder '.' has no .safetensors file"),
        ("in absent/out --from f32 --to f16", "cannot write 'absent/out': No such file"),
        ("in . --from f32 --to f16", "it must be a regular file"),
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
        [*command_after("resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"), "in", "out"],
        capture_output=True,
    )
    assert finished.stderr == b"typeir: cannot write 'out': File too large\n"
    assert_untouched()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopped_midway(stop):
    with subprocess.Popen(
        # A shell starts a background job with some signals ignored.
        [*command_after(f"signal.signal({stop}, signal.SIG_DFL)"), "/dev/stdin", "out"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdin.write(FLOATS)  # More than a pipe holds, so it has begun when this returns.
        process.send_signal(stop)
        assert process.communicate()[1] == b"typeir: interrupted\n"
    assert_untouched()


def test_killed_midway_both_files_stay_whole():
    with subprocess.Popen([*COMMAND, "/dev/stdin", "out"], stdin=subprocess.PIPE) as process:
        process.stdin.write(3 * FLOATS)
        process.kill()
        process.communicate()
    (draft,) = Path().glob(".typeir-*.part")
    assert HALVES.startswith(draft.read_bytes()[:1000])
    draft.unlink()
    assert_untouched()


@pytest.mark.parametrize("output", ["in", "out"])
def test_a_disk_that_is_found_full_only_at_the_end(shell, monkeypatch, output):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", refuse)
    assert "No space left on device" in shell.refusal(f"convert in {output} --from f32 --to f16")
    assert_untouched()


def test_a_hangup_that_is_ignored_stops_nothing():
    with subprocess.Popen(
        [*command_after("signal.signal(signal.SIGHUP, signal.SIG_IGN)"), "/dev/stdin", "out"],
        stdin=subprocess.PIPE,
    ) as process:
        process.stdin.write(FLOATS)
        process.send_signal(signal.SIGHUP)
    assert Path("out").read_bytes() == HALVES


def test_without_standard_error(shell, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    shell.output("convert in out --from f32 --to f16")
    assert Path("out").read_bytes() == HALVES
    assert shell.refusal("convert absent out --from f32 --to f16") == ""


def test_a_report_that_cannot_be_written_says_that_the_file_was():
    with open("/dev/full", "w") as full:
        finished = subprocess.run([*COMMAND, "in", "in"], stdout=full, stderr=subprocess.PIPE)
    assert finished.stderr.startswith(b"typeir: the work is done, but")
    assert Path("in").read_bytes() == HALVES


def test_progress_on_a_terminal():
    screen, terminal = os.openpty()
    subprocess.run([*COMMAND, "in", "out"], stderr=terminal, check=True)
    os.close(terminal)
    assert b"] 100%" in os.read(screen, 1000)
    os.close(screen)


def test_stochastic_rounding_does_not_depend_on_the_chunks(shell, monkeypatch):
    monkeypatch.setattr("typeir._checkpoints.raw._CHUNK_COUNT", 1024)
    values = array.array("f", [0.5] * 2500)
    Path("in").write_bytes(values)
    for flag, seed in (("", 0), ("--seed 7", 7)):
        shell.output(
            f"convert in out --from f32 --to i8 --rounding stochastic {flag} --allow-zeros"
        )
        whole = buffers.convert(values, float32, int8, rounding="stochastic", random=seed)
        assert Path("out").read_bytes() == bytes(whole)
    assert "--seed goes with" in shell.refusal("convert in out --from f32 --to i8 --seed 1")
