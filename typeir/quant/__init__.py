"""Quantized types and block formats, and codecs that give each system's bits."""

from typeir._support.publishing import publish as _publish
from typeir._types.quantized import (
    Affine,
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
from typeir.quant._codecs import Quantized, dequantize, quantize

__all__ = [
    "Affine", "Blocked", "Quantized", "dequantize", "mxfp4", "mxfp6_e2m3", "mxfp6_e3m2",
    "mxfp8_e4m3", "mxfp8_e5m2", "mxint8", "nvfp4", "q4_0", "q8_0", "quantize",
]  # fmt: skip
_publish(globals())
