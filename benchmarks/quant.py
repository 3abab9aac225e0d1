"""Quantizing 2048 by 2048 float32 values on one thread. Every library allocates its result."""

import ctypes
import functools
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import gguf
import numpy as np
import torch
from torchao.prototype.mx_formats import mx_tensor, nvfp4_tensor

from benchmarks.harness import Comparison, best_times
from tests.quant import peers
from typeir import Tensor, float32, int8, quant
from typeir.buffers import convert
from typeir.quant import Affine, dequantize, quantize

Call = Callable[[], object]

SHAPE = (2048, 2048)
_RANDOM = np.random.default_rng(0)
_VALUES = _RANDOM.standard_normal(SHAPE, "float32")
_TENSOR = torch.from_numpy(_VALUES)


def measure() -> Iterator[Comparison]:
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", ".*quantize_per_tensor")
    yield from _affine()
    yield from _mx()
    yield from _gguf()
    yield from _dequantizing()


def _beside_fastest(
    operation: str, ours: Call, others: dict[str, Call], target: float | None
) -> Comparison:
    time, *times = best_times(ours, *others.values())
    fastest, name = min(zip(times, others, strict=True))
    return Comparison(operation, time, name, fastest, target)


def _int8(shape: tuple[int, ...], **fields: int) -> Affine:
    return Affine(int8, scale=_RANDOM.uniform(0.02, 0.04, shape), zero_point=3, **fields)


_AFFINE = {
    "one scale": (_int8(()), 1),
    "a scale a row": (_int8((2048,), axis=0), 1),
    "a scale for each 32": (_int8((2048, 64), axis=1, block=32), 0.9),
    "a scale a column": (_int8((2048,), axis=1), 5),
}


def _ours(element: object, **how: str) -> Call:
    return functools.partial(quantize, _VALUES, Tensor(element, SHAPE), **how)


def _affine() -> Iterator[Comparison]:
    for name, (t, target) in _AFFINE.items():
        others = {"onnxruntime": functools.partial(peers.onnxruntime(t), _VALUES)}
        if not t.block:
            others["PyTorch"] = functools.partial(peers.torch(t), _TENSOR)
        for rules in ("onnx", "torch")[: len(others)]:
            label = f"int8, {name}, {rules} rules"
            yield _beside_fastest(label, _ours(t, rules=rules), others, target)


def _mx() -> Iterator[Comparison]:
    def nvfp4() -> object:
        whole = nvfp4_tensor.per_tensor_amax_to_scale(_TENSOR.abs().max())
        return nvfp4_tensor.nvfp4_quantize(_TENSOR, 16, whole)

    for t, theirs, target in (
        (quant.mxfp8_e4m3, lambda: mx_tensor.to_mx(_TENSOR, torch.float8_e4m3fn, 32), 4),
        (quant.mxfp4, lambda: mx_tensor.to_mx(_TENSOR, torch.float4_e2m1fn_x2, 32), 10),
        (quant.nvfp4, nvfp4, 10),
    ):
        # torchao packs four-bit codes, so that is part of our work too.
        is_packed = t.element.bits < 8
        ours = _packed(t) if is_packed else _ours(t)
        yield _beside_fastest(t.name + ", packed" * is_packed, ours, {"torchao": theirs}, target)


def _packed(element: object) -> Call:
    ours = _ours(element)
    return lambda: ours().tobytes()


def _gguf() -> Iterator[Comparison]:
    library = Path(os.environ.get("CONDA_PREFIX", ""), "lib/libggml-base.so")
    for t in (quant.q8_0, quant.q4_0):
        kind, label = gguf.GGMLQuantizationType[t.name.upper()], f"{t.name}, packed"
        theirs = functools.partial(gguf.quantize, _VALUES, kind)
        yield _beside_fastest(label, _packed(t), {"gguf": theirs}, 5)
        if library.exists():  # From conda-forge's llama.cpp.
            row = getattr(ctypes.CDLL(str(library)), f"quantize_row_{t.name}_ref")
            ggml = functools.partial(_ggml, row, theirs().size)
            assert ggml().tobytes() == _packed(t)()
            yield _beside_fastest(label, _packed(t), {"ggml": ggml}, None)


def _ggml(row: Callable[..., object], size: int) -> np.ndarray:
    out = np.empty(size, "uint8")
    row(_VALUES.ctypes, out.ctypes, ctypes.c_int64(_VALUES.size))
    return out


def _dequantizing() -> Iterator[Comparison]:
    """Into existing memory, where the allocation does not hide the difference."""
    tensors = {f"int8, {name}": _ours(t, rules="onnx")() for name, (t, _) in _AFFINE.items()}
    for t in (quant.mxfp8_e4m3, quant.mxfp4, quant.nvfp4, quant.q8_0, quant.q4_0):
        tensors[t.name] = _ours(t)()
    out = np.ones(SHAPE, "float32")
    for name, q in tensors.items():
        number = getattr(q.type.element, "element", int8)
        plain = {"convert": functools.partial(convert, q.codes, number, float32, out=out)}
        ours = functools.partial(dequantize, q, out=out)
        yield _beside_fastest(f"dequantize {name}", ours, plain, 0.4)
