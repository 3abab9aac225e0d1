"""The constants of dlpack.h, and the errors that its Python protocol asks for."""

import sys
from typing import Final

from typeir._support.errors import ConversionError, UnsupportedTypeError

VERSION: Final = (1, 3)


# `DLDeviceType`, as of DLPack 1.4.
CPU: Final = 1
DEVICES: Final = {
    CPU: "CPU", 2: "CUDA", 3: "CUDAHost", 4: "OpenCL", 7: "Vulkan", 8: "Metal", 9: "VPI",
    10: "ROCM", 11: "ROCMHost", 12: "ExtDev", 13: "CUDAManaged", 14: "OneAPI", 15: "WebGPU",
    16: "Hexagon", 17: "MAIA", 18: "Trn", 19: "TPU", 20: "TPUHost", 21: "Ascend",
}  # fmt: skip

READ_ONLY: Final = 1
IS_COPIED: Final = 2
IS_PADDED: Final = 4


class ExchangeError(ConversionError, BufferError):
    """A tensor's memory cannot be shared as asked. The protocol calls for a `BufferError`."""


class UnsupportedElementError(ExchangeError, UnsupportedTypeError):
    """A tensor has elements that typeir has no type for, or DLPack no code."""


def is_exporter(value: object) -> bool:
    """Whether `value` is a tensor that speaks the protocol, and not the class of one."""
    return hasattr(value, "__dlpack__") and not isinstance(value, type)


def needs_dlpack(source: object) -> bool:
    """Whether to read a source through DLPack. NumPy's arrays are quicker to read as buffers."""
    return is_exporter(source) and not isinstance(
        source, getattr(sys.modules.get("numpy"), "ndarray", ())
    )
