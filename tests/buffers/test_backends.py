"""How the backend is chosen, and what a user who has lost the C module is told."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import typeir

HIDE_THE_C_MODULE = "import sys; sys.modules['typeir.buffers._native'] = None"
# A stand-in for a C module that was compiled with fast math, which truncates 1.75.
BREAK_THE_C_MODULE = """
import sys, types, typeir.buffers
from typeir.buffers._reference import Kernel
from typeir._formats.rounding import Rounding
typeir.buffers._native = sys.modules['typeir.buffers._native'] = types.SimpleNamespace(
    Kernel=lambda source, target, _, *rest: Kernel(source, target, Rounding.TOWARD_ZERO, *rest)
)
"""
IS_BUILT = importlib.util.find_spec("typeir.buffers._native") is not None


def run(variable, program):
    return subprocess.run(
        [sys.executable, "-W", "always", "-c", program],
        env=os.environ | {"TYPEIR_BACKEND": variable},
        cwd=Path(typeir.__file__).parents[1],
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("variable", "setup", "answer"),
    [
        ("", "", "native" if IS_BUILT else "python"),
        ("python", "", "python"),
        ("", HIDE_THE_C_MODULE, "python"),
        (
            "native",
            HIDE_THE_C_MODULE,
            "ConversionError: TYPEIR_BACKEND is native, but the C module",
        ),
        ("", BREAK_THE_C_MODULE, "python"),
        ("native", BREAK_THE_C_MODULE, "the C module converts float64 to int32 wrongly; rebuild"),
        ("fast", "", "ConversionError: TYPEIR_BACKEND must be native or python, got 'fast'"),
    ],
)
def test_the_choice(variable, setup, answer):
    finished = run(variable, f"{setup}\nfrom typeir.buffers import backend; print(backend())")
    assert answer in (finished.stdout or finished.stderr.splitlines()[-1])


@pytest.mark.parametrize(
    ("variable", "setup", "cause"),
    [
        ("", HIDE_THE_C_MODULE, "cannot be loaded"),
        ("", BREAK_THE_C_MODULE, "converts float64 to int32 wrongly"),
        ("python", HIDE_THE_C_MODULE, None),
        ("", "", None if IS_BUILT else "cannot be loaded"),
    ],
)
def test_one_warning_comes_at_the_first_large_conversion(variable, setup, cause):
    program = f"""{setup}
import sys, typeir
for count in (65_535, 65_536, 100_000):
    print(count, file=sys.stderr)
    typeir.buffers.convert(bytes(count), typeir.int8, typeir.int16)
"""
    warning = rf"<string>:\d+: RuntimeWarning: .*{cause}.*TYPEIR_BACKEND=python.*\n(  .*\n)?"
    assert re.fullmatch(
        f"65535\n65536\n{warning if cause else ''}100000\n", run(variable, program).stderr
    )
