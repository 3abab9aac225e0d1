"""What all commands share."""

import os
import subprocess
import sys

import pytest

from typeir.cli import main


@pytest.mark.parametrize("line", ["", "nothing", "show", "cast 1", "show f32 --\x1b[2J"])
def test_bad_usage_exits_2(line, capsys):
    with pytest.raises(SystemExit) as caught:
        main(line.split())
    assert caught.value.code == 2
    assert capsys.readouterr().err.replace("\n", "").isprintable()


@pytest.mark.parametrize("line", ["show f32", "--help", "convert --help"])
def test_a_closed_pipe_is_quiet(line):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "typeir", *line.split()]
    finished = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (finished.returncode, finished.stderr) == (1, b"")
