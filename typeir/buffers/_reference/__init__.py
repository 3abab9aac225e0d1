"""The Python backend: the core's scalar rounding, and the standard library where it is exact."""

from typeir.buffers._reference.bulk import repack
from typeir.buffers._reference.kernel import Kernel

__all__ = ["Kernel", "repack"]
