"""The C built in other ways: by each compiler, under sanitizers, and for another processor."""

import io
import itertools
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from tests.buffers.compiling import AS_A_MODULE, FLAGS, MODULE, ROOT, program
from tests.buffers.kernels import awkward_data, exact_results, kernel_for
from tests.buffers.oracle import BITS
from tests.buffers.samples import TYPES, item_size
from typeir._formats.rounding import Rounding
from typeir.buffers._storage import encoding_of

SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def check_a_build(folder, compiler, flags, **variables):
    """Build the module in a copy of the project, and run its tests there."""
    for name in ("typeir", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    module = "typeir/buffers/_native.abi3.so"
    linking = [*AS_A_MODULE, "-o", module, *MODULE["sources"], "-lm"]
    subprocess.run([compiler, *flags, *FLAGS, "-Werror", *linking], cwd=folder, check=True)

    def python(*arguments):
        environment = os.environ | variables | {"TYPEIR_BACKEND": "native"}
        subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True)

    python(
        "-c", f"import typeir.buffers._native as m; assert m.__file__ == {str(folder / module)!r}"
    )
    files = [
        f"tests/buffers/test_{name}.py"
        for name in ("native", "any_format", "stochastic", "loss", "memory", "packing", "routines")
    ]
    files.append("tests/quant/test_native.py")
    python("-m", "pytest", "--quiet", "--capture=no", "-k", "not oracle", *files)


@pytest.mark.builds
def test_with_clang_when_a_user_asks_for_fast_math(tmp_path):
    check_a_build(tmp_path, program("clang"), ["-Ofast", "-funsafe-math-optimizations"])


@pytest.mark.builds
def test_with_gcc_under_address_and_undefined_behaviour_sanitizers(tmp_path):
    gcc = program("gcc")
    runtime = subprocess.check_output([gcc, "-print-file-name=libasan.so"], text=True).strip()
    variables = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
    check_a_build(tmp_path, gcc, SANITIZERS, **variables)


@pytest.mark.emulated
def test_the_kernels_on_aarch64(tmp_path):
    compiler, emulator = program("aarch64-linux-gnu-gcc"), program("qemu-aarch64")
    sources = [ROOT / source for source in MODULE["sources"]]
    kernels = [source for source in sources if '"module.h"' not in source.read_text()]
    driver, binary = Path(__file__).with_name("run_kernels.c"), tmp_path / "run_kernels"
    linking = ["-static", "-I", sources[0].parent, "-o", binary, "-lm"]
    subprocess.run([compiler, *FLAGS, "-Werror", driver, *kernels, *linking], check=True)

    cases = list(itertools.product(BITS, BITS, Rounding, (False, True)))
    given = b"".join(itertools.starmap(_case_for_the_driver, cases))
    answers = io.BytesIO(subprocess.check_output([emulator, binary], input=given))
    for case in cases:
        data = awkward_data(*case[:2])
        misfit = kernel_for(*case).find_out_of_range(data)
        index = len(data) // item_size(case[0]) if misfit is None else misfit
        answer = exact_results(data, *case) + struct.pack("<Q", index)
        is_right = answers.read(len(answer)) == answer
        assert is_right, case


def _case_for_the_driver(source, target, rounding, saturate):
    data = awkward_data(source, target)
    fields = [field for name in (source, target) for field in encoding_of(TYPES[name])[1:]]
    header = [*fields, rounding, saturate, len(data) // item_size(source)]
    return b"".join(struct.pack("<Q", field % 2**64) for field in header) + data
