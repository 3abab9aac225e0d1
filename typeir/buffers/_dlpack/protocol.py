"""The constants of dlpack.h, and the errors that its Python protocol asks for."""

import enum
import sys
from typing import Final

from typeir._support.errors import ConversionError, InvalidTypeError, UnsupportedTypeError

VERSION: Final = (1, 3)


class Device(enum.IntEnum):
    """`DLDeviceType`, as of DLPack 1.4."""

    CPU = 1
    CUDA = 2
    CUDAHost = 3
    OpenCL = 4
    Vulkan = 7
    Metal = 8
    VPI = 9
    ROCM = 10
    ROCMHost = 11
    ExtDev = 12
    CUDAManaged = 13
    OneAPI = 14
    WebGPU = 15
    Hexagon = 16
    MAIA = 17
    Trn = 18
    TPU = 19
    TPUHost = 20
    Ascend = 21


# Pinned memory is the CPU's too.
HOST_DEVICES: Final = (Device.CPU, Device.CUDAHost, Device.ROCMHost, Device.TPUHost)

READ_ONLY: Final = 1
IS_COPIED: Final = 2
IS_PADDED: Final = 4


class ExchangeError(ConversionError, BufferError):
    """A tensor's memory cannot be shared as asked. The protocol calls for a `BufferError`."""


class UnsupportedElementError(ExchangeError, UnsupportedTypeError):
    """A tensor has elements that typeir has no type for, or DLPack no code."""


class InvalidShapeError(ExchangeError, InvalidTypeError):
    """A producer's tensor has a shape that no tensor can have."""


def is_exporter(value: object) -> bool:
    """Whether `value` is a tensor that speaks the protocol, and not the class of one."""
    return hasattr(value, "__dlpack__") and not isinstance(value, type)


def needs_dlpack(source: object) -> bool:
    """Whether to read a source through DLPack. NumPy's arrays are quicker to read as buffers."""
    return is_exporter(source) and not isinstance(
        source, getattr(sys.modules.get("numpy"), "ndarray", ())
    )
