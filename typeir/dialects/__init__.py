"""Other systems' names for types: each dialect has `spell(t)` and `read(spelling)`."""

import types as _types
import typing as _typing

from typeir._core.publishing import publish as _publish
from typeir.dialects._c_family import c, cuda, metal, opencl
from typeir.dialects._dialect import Dialect
from typeir.dialects._dlpack import dlpack
from typeir.dialects._mlir import mlir
from typeir.dialects._model_formats import mindspore, onnx, safetensors, tflite
from typeir.dialects._numpy import numpy, to_numpy
from typeir.dialects._oneflow import oneflow
from typeir.dialects._torch import to_torch, torch

__all__ = [
    "DIALECTS",
    "Dialect",
    "c",
    "cuda",
    "dlpack",
    "metal",
    "mindspore",
    "mlir",
    "numpy",
    "oneflow",
    "onnx",
    "opencl",
    "safetensors",
    "tflite",
    "to_numpy",
    "to_torch",
    "torch",
]

_BUILT_IN: tuple[Dialect[_typing.Any], ...] = (
    *(numpy, torch, onnx, tflite, mindspore, dlpack, oneflow, safetensors),
    *(mlir, c, cuda, opencl, metal),
)

DIALECTS: _typing.Final = _types.MappingProxyType({dialect.name: dialect for dialect in _BUILT_IN})
"""The built-in dialects, by name."""

_publish(globals())
