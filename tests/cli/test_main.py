"""What all commands share."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import typeir
from tests.test_layers import imported_modules
from typeir.cli import _main, main


@pytest.mark.parametrize("line", ["", "nothing", "show", "cast 1", "show f32 --\x1b[2J"])
def test_bad_usage_exits_2(line, capsys):
    with pytest.raises(SystemExit) as caught:
        main(line.split())
    assert caught.value.code == 2
    assert capsys.readouterr().err.replace("\n", "").isprintable()


@pytest.mark.parametrize("line", ["show f32", "--help", "convert --help", "--version"])
def test_a_closed_pipe_is_quiet(line):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "typeir", *line.split()]
    finished = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (finished.returncode, finished.stderr) == (1, b"")


def printed_by(line, capsys):
    with pytest.raises(SystemExit) as caught:
        main(line.split())
    assert caught.value.code == 0
    return " ".join(capsys.readouterr().out.split())


def test_every_command_is_also_imported_for_pyinstaller():
    imported = set(imported_modules(Path(_main.__file__)))
    assert {f"typeir.cli.{home}" for home, _ in _main.COMMANDS.values()} <= imported


def test_the_version(capsys):
    assert re.match(r"\d+\.\d+\.\d+", typeir.__version__)
    assert printed_by("--version", capsys) == f"typeir {typeir.__version__}"
    assert "__version__" not in typeir.__all__


@pytest.mark.parametrize("command", ["cast", "convert"])
def test_help_says_what_the_default_overflow_does(command, capsys):
    assert re.search("default wraps .* clamps .* infinity", printed_by(f"{command} -h", capsys))


@pytest.mark.parametrize("line", ["cast 1 --to np.half", "promote f32[8,3]", "show tensor<4xf32>"])
def test_another_systems_notation_is_refused_with_the_way_out(shell, line):
    assert "like f32 or Tensor[f32,(2,N)], and a dialect reads" in shell.refusal(line)
