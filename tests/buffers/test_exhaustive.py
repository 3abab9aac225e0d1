"""All 2**32 float32 values through the vector loops of each set, against the exact kernel."""

import pytest

from tests.buffers.kernels import exact_results, kernel_for, native, results_of
from tests.buffers.oracle import BITS, FLOATS
from typeir._formats.rounding import Rounding

pytestmark = pytest.mark.exhaustive

STEP = 2**20
DEFAULTS = {t: Rounding.NEAREST_EVEN if t in FLOATS else Rounding.TOWARD_ZERO for t in BITS}
# The other modes and saturation share their loops among the targets, so one of each kind serves.
KINDS = ["float16", "bfloat16", "float8_e4m3fn", "float8_e8m0fnu", "int32"]
CASES = sorted(
    {(target, rounding, False) for target, rounding in DEFAULTS.items()}
    | {(target, rounding, False) for target in KINDS for rounding in Rounding}
    | {(target, DEFAULTS[target], True) for target in [*KINDS, "float32", "float64"]}
)


@pytest.mark.parametrize(("target", "rounding", "saturate"), CASES)
def test_every_float32(target, rounding, saturate):
    np = pytest.importorskip("numpy")
    kernels = {
        name: kernel_for("float32", target, rounding, saturate, instruction_set=name)
        for name in native.instruction_sets()
    }
    for start in range(0, 2**32, STEP):
        data = (np.arange(STEP, dtype="uint32") + np.uint32(start)).view("uint8")
        exact = exact_results(data, "float32", target, rounding, saturate)
        for name, kernel in kernels.items():
            is_right = results_of(kernel, data, len(exact)) == exact
            assert is_right, f"{name}, from {start:#x}"
