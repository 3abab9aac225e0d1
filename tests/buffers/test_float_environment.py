"""Another library may set the processor to round another way, or to flush subnormals."""

import contextlib
import ctypes
import platform
import struct

import pytest

from tests.buffers.oracle import expected
from tests.buffers.samples import TYPES, hard_codes, to_bytes
from typeir.buffers import convert
from typeir.buffers._backends import active_backend, first_wrong_case

pytestmark = pytest.mark.skipif(
    (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"),
    reason="it sets MXCSR through glibc's fenv_t",
)

# Bits of MXCSR, which is the last field of fenv_t.
SETTINGS = {"down": 0x2000, "up": 0x4000, "to zero": 0x6000, "FTZ": 0x8000, "DAZ": 0x40}
FENV_T = struct.Struct("28sI")
PAIRS = [
    ("float64", "float32"),
    ("float32", "float64"),
    ("float64", "float16"),
    ("float64", "bfloat16"),
    ("float32", "float8_e4m3fn"),
    ("float64", "bool"),
    ("int64", "float32"),
    ("uint64", "float64"),
]


@contextlib.contextmanager
def mxcsr_with(bits):
    libm, before = ctypes.CDLL("libm.so.6"), ctypes.create_string_buffer(FENV_T.size)
    libm.fegetenv(before)
    x87, mxcsr = FENV_T.unpack(before)
    libm.fesetenv(FENV_T.pack(x87, mxcsr | bits))
    try:
        yield
        libm.fegetenv(after := ctypes.create_string_buffer(FENV_T.size))
    finally:
        libm.fesetenv(before)
    assert FENV_T.unpack(after)[1] & bits == bits


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_no_setting_changes_a_result_or_is_changed(source, target):
    codes = hard_codes(source, target)
    right = [to_bytes([expected(code, source, target).default], target) for code in codes]
    for name, bits in SETTINGS.items():
        with mxcsr_with(bits):
            ours = [convert(to_bytes([c], source), TYPES[source], TYPES[target]) for c in codes]
        assert list(map(bytes, ours)) == right, name


@pytest.mark.parametrize("bits", SETTINGS.values(), ids=SETTINGS)
def test_no_setting_fails_the_check_of_the_backend(bits):
    with mxcsr_with(bits):
        assert first_wrong_case(active_backend()) is None
