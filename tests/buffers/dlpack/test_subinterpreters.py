"""Capsules that are dropped or consumed in an interpreter other than the main one."""

import subprocess
import sys

import pytest

from tests.buffers.dlpack.producer import CAN_EXPORT

__test__ = CAN_EXPORT

SETUP = f"""
import sys
sys.path[:] = {sys.path!r}
from typeir import Tensor, uint8
from typeir.buffers import TensorView, from_dlpack
buffer = bytearray(2)
capsule = TensorView(buffer, Tensor(uint8, (2,))).__dlpack__()
"""
CONSUME = """
assert from_dlpack(capsule).data == bytes(2)
TensorView(bytearray(1), Tensor(uint8, ())).__dlpack__()
"""


@pytest.mark.parametrize("use", ["del capsule", CONSUME], ids=["dropped", "consumed"])
def test_the_buffer_is_released(use):
    pytest.importorskip("_testcapi")
    inner = f"{SETUP}{use}\nbuffer.append(1)"  # A buffer that is held cannot grow.
    outer = f"import _testcapi; raise SystemExit(_testcapi.run_in_subinterp({inner!r}))"
    subprocess.run([sys.executable, "-c", outer], check=True, timeout=30)
