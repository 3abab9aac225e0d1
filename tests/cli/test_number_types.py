"""Names of float formats that mean different things to different tools."""

import struct
from pathlib import Path

import pytest

CODES = bytes([0x38, 0x78, 0x7E])  # 1, 256 and 448 in float8_e4m3fn.
LINES = [
    "convert in out --from {} --to f32",
    "convert in out --from u8 --to {}",
    "cast 1 --to {}",
    "show {}",
]


@pytest.fixture(autouse=True)
def _files(shell):
    Path("in").write_bytes(CODES)


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize("spelling", ["F8_E4M3", "' f8_e4m3 '", "e4m3", "FP8_E4M3"])
def test_a_short_spelling_without_fn_is_refused(shell, line, spelling):
    refusal = shell.refusal(line.format(spelling))
    assert "float8_e4m3fn (largest value 448)" in refusal
    assert "float8_e4m3 (largest value 240)" in refusal
    assert not Path("out").exists()


@pytest.mark.parametrize("spelling", ["Float8E4M3", "F8_E4M3FNUZ", "F8_E5M2", "BF16"])
def test_a_spelling_with_one_meaning_is_quiet(shell, spelling):
    assert shell.facts(f"cast 1 --to {spelling}")["exact"]


def test_the_way_out(shell):
    shell.output("convert in out --from float8_e4m3fn --to f32")
    assert Path("out").read_bytes() == struct.pack("=3f", 1, 256, 448)
