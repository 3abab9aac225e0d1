"""Other systems' names for types: each dialect has `spell(t)` and `read(spelling)`."""

import types as _types
import typing as _typing

from typeir._support.publishing import publish as _publish
from typeir.dialects._c_family import c, cuda, metal, opencl
from typeir.dialects._dialect import Dialect
from typeir.dialects._dlpack import dlpack, oneflow
from typeir.dialects._libraries import numpy, to_jax, to_numpy, to_torch, torch
from typeir.dialects._mlir import mlir
from typeir.dialects._model_formats import mindspore, onnx, safetensors, tflite
from typeir.dialects._onnx import from_onnx, to_onnx
from typeir.kernel._classes import MemoryLayout

DIALECTS: _typing.Final[_typing.Mapping[str, Dialect[_typing.Any]]] = _types.MappingProxyType(
    {name: value for name, value in sorted(globals().items()) if isinstance(value, Dialect)}
)
"""The built-in dialects, by name."""

__all__ = [
    "DIALECTS", "Dialect", "MemoryLayout", "c", "cuda", "dlpack", "from_onnx", "metal", "mindspore",
    "mlir", "numpy", "oneflow", "onnx", "opencl", "safetensors", "tflite", "to_jax", "to_numpy",
    "to_onnx", "to_torch", "torch",
]  # fmt: skip
_publish(globals())
