"""Quantized types and block formats, and codecs that give each system's bits."""

import typing as _typing

from typeir._support.publishing import publish as _publish
from typeir._types.affine import Affine as Affine
from typeir._types.blocked import (
    Blocked as Blocked,
    mxfp4 as mxfp4,
    mxfp6_e2m3 as mxfp6_e2m3,
    mxfp6_e3m2 as mxfp6_e3m2,
    mxfp8_e4m3 as mxfp8_e4m3,
    mxfp8_e5m2 as mxfp8_e5m2,
    mxint8 as mxint8,
    nvfp4 as nvfp4,
    q4_0 as q4_0,
    q8_0 as q8_0,
)

if _typing.TYPE_CHECKING:  # PyInstaller reads these imports too.
    from typeir.buffers._quantizing.codecs import dequantize as dequantize, quantize as quantize
    from typeir.buffers._quantizing.quantized import Quantized as Quantized
else:
    # These need `typeir.buffers`, so they load only when they are used.
    _CODECS = ("Quantized", "dequantize", "quantize")
    _publish(globals(), *_CODECS)

    def __getattr__(name: str) -> object:
        if name not in _CODECS:
            raise AttributeError(f"module 'typeir.quant' has no attribute {name!r}")
        from typeir.buffers._quantizing import codecs

        loaded = {codec: getattr(codecs, codec) for codec in _CODECS}
        _publish(loaded | {"__name__": __name__})
        globals().update(loaded)
        return loaded[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_CODECS})
