"""Other systems' names for types: each dialect has `spell(t)` and `read(spelling)`."""

import types as _types
import typing as _typing

from typeir._support.publishing import publish as _publish
from typeir.dialects._c_family import c as c, cuda as cuda, metal as metal, opencl as opencl
from typeir.dialects._dialect import Dialect as Dialect
from typeir.dialects._dlpack import dlpack as dlpack
from typeir.dialects._jax import to_jax as to_jax
from typeir.dialects._layout import MemoryLayout as MemoryLayout
from typeir.dialects._mlir import mlir as mlir
from typeir.dialects._model_formats import (
    mindspore as mindspore,
    onnx as onnx,
    safetensors as safetensors,
    tflite as tflite,
)
from typeir.dialects._numpy import numpy as numpy, to_numpy as to_numpy
from typeir.dialects._oneflow import oneflow as oneflow
from typeir.dialects._onnx import from_onnx as from_onnx, to_onnx as to_onnx
from typeir.dialects._torch import to_torch as to_torch, torch as torch

DIALECTS: _typing.Final[_typing.Mapping[str, Dialect[_typing.Any]]] = _types.MappingProxyType(
    {name: value for name, value in sorted(globals().items()) if isinstance(value, Dialect)}
)
"""The built-in dialects, by name."""

_publish(globals())
