"""Quantized types and block formats, and codecs that give each system's bits."""

import typing as _typing

from typeir._support.publishing import publish as _publish
from typeir._types.affine import Affine
from typeir._types.blocked import (
    Blocked,
    mxfp4,
    mxfp6_e2m3,
    mxfp6_e3m2,
    mxfp8_e4m3,
    mxfp8_e5m2,
    mxint8,
    nvfp4,
    q4_0,
    q8_0,
)

__all__ = [
    "Affine", "Blocked", "Quantized", "dequantize", "mxfp4", "mxfp6_e2m3", "mxfp6_e3m2",
    "mxfp8_e4m3", "mxfp8_e5m2", "mxint8", "nvfp4", "q4_0", "q8_0", "quantize",
]  # fmt: skip

if _typing.TYPE_CHECKING:  # PyInstaller reads these imports too.
    from typeir.quant._codecs import dequantize, quantize
    from typeir.quant._quantized import Quantized
else:
    # These need `typeir.buffers`, so they load only when they are used.
    _CODECS = ("Quantized", "dequantize", "quantize")

    def __getattr__(name: str) -> object:
        if name not in _CODECS:
            raise AttributeError(f"module 'typeir.quant' has no attribute {name!r}")
        from typeir.quant import _codecs as codecs

        globals().update({codec: getattr(codecs, codec) for codec in _CODECS})
        _publish(globals())
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_CODECS})
