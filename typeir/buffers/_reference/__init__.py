"""The Python backend: the core's scalar rounding, and the standard library where it is exact."""

from typeir.buffers._reference.kernel import Kernel
from typeir.buffers._reference.packing import repack

__all__ = ["Kernel", "repack"]
