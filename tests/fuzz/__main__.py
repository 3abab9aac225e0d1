"""`python -m tests.fuzz TARGET CORPUS [FLAG ...]`: atheris on one target. See `run`."""

import functools
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["typeir"]):
    from tests.fuzz.targets import SEEDS, attempt

name, corpus, *flags = sys.argv[1:]
for number, seed in enumerate(SEEDS[name]):
    Path(corpus, f"seed{number}").write_text(seed)
atheris.Setup([sys.argv[0], corpus, *flags], functools.partial(attempt, name))
atheris.Fuzz()
