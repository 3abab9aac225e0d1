"""A user's CFLAGS, which setuptools puts before the project's, change no arithmetic."""

import platform
import re
import subprocess
import sys

import pytest

from tests.buffers.compiling import AS_A_MODULE, FLAGS, ROOT, program

pytestmark = [
    pytest.mark.builds,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="some flags are those of x86"),
]

SOURCES = ROOT / "typeir/buffers/_c"
FAST_MATH = ["-ffast-math", "-Ofast", "-funsafe-math-optimizations"]
LIBERTIES = [
    *FAST_MATH,
    "-ffinite-math-only",
    "-fassociative-math -fno-signed-zeros -fno-trapping-math",
    "-freciprocal-math",
]
# Each of the liberties changes the code of one of these.
ARITHMETIC = """
double rounded(double x, double ruler) { return x + ruler - ruler; }
int is_number(double x) { return x == x; }
double third(double x) { return x / 3; }
double two_roundings(double a, double b, double c) { double ab = a * b; return ab + c; }
"""


def compiled(compiler, flags, source='#include "conversion.h"'):
    command = [program(compiler), "-mfma", *flags, "-I", SOURCES, "-S", "-o", "-", "-xc", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [*LIBERTIES, "-ffp-contract=fast"])
def test_a_liberty_with_arithmetic_is_undone(compiler, flags):
    def code(*options):
        return compiled(compiler, options, ARITHMETIC).stdout

    assert code("-O3", *flags.split()) not in ("", code("-O3", "-ffp-contract=off"))
    assert code(*flags.split(), *FLAGS) == code(*FLAGS, "-ffp-contract=off")
    assert compiled(compiler, [*flags.split(), *FLAGS]).returncode == 0


@pytest.mark.parametrize(
    ("compiler", "flags", "cause"),
    [
        ("gcc", ["-mfpmath=387", *FLAGS], "-mfpmath=sse"),
        ("gcc", ["-mfpmath=both", *FLAGS], "-mfpmath=sse"),
        ("clang", ["-m32", "-mno-sse", "-ffreestanding", *FLAGS], "-mfpmath=sse"),
        ("gcc", ["-fsingle-precision-constant", *FLAGS], "IEEE 754"),
        # As a wrapper around the compiler may add them.
        ("gcc", [*FLAGS, "-funsafe-math-optimizations"], "without fast math"),
        ("clang", [*FLAGS, "-ffast-math"], "without fast math"),
        ("clang", [*FLAGS, "-ffinite-math-only"], "without fast math"),
    ],
)
def test_what_cannot_be_undone_does_not_compile(compiler, flags, cause):
    finished = compiled(compiler, flags)
    assert finished.returncode
    assert cause in finished.stderr


@pytest.mark.parametrize(
    ("compiler", "flag"),
    [*(("gcc", flag) for flag in [*FAST_MATH, "-mpc32"]), ("clang", "-ffast-math")],
)
def test_loading_the_module_leaves_the_arithmetic_of_the_process_alone(tmp_path, compiler, flag):
    parts = set(re.findall(r"\badd_\w+", (SOURCES / "module.c").read_text("utf-8")))
    (tmp_path / "parts.c").write_text("".join(f"int {f}(void *m) {{ return 0; }}" for f in parts))
    build = [program(compiler), flag, *AS_A_MODULE, SOURCES / "module.c", "parts.c", "-lm"]
    subprocess.run([*build, "-o", "_native.so"], cwd=tmp_path, check=True)
    user = (
        "import numpy, _native; tiny, one = float('5e-324'), numpy.longdouble(1);"
        "print(tiny * 2, one + 2**-60 > one)"
    )
    pytest.importorskip("numpy")
    printed = subprocess.check_output([sys.executable, "-c", user], cwd=tmp_path, text=True)
    assert printed == "1e-323 True\n"
