"""Draw each format's error on a model against its bits: `python -m docs.quantization_chart`."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from typeir import Tensor, Type, int4, int8, quant, storage_size

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CHART = Path(__file__).parent / "images/quantization.svg"

_MX, _NVFP4, _GGUF, _AFFINE = "#1f6feb", "#1a7f37", "#bc4c00", "#8250df"
# Each label has its format, its color, and its side of the dot: 1 is the right.
_FORMATS = {
    "int4, a scale a row": (quant.Affine(int4, axis=0), _AFFINE, 1),
    "mxfp4": (quant.mxfp4, _MX, -1),
    "nvfp4": (quant.nvfp4, _NVFP4, 1),
    "q4_0": (quant.q4_0, _GGUF, -1),
    "mxfp6_e3m2": (quant.mxfp6_e3m2, _MX, 1),
    "mxfp6_e2m3": (quant.mxfp6_e2m3, _MX, 1),
    "mxfp8_e5m2": (quant.mxfp8_e5m2, _MX, 1),
    "mxfp8_e4m3": (quant.mxfp8_e4m3, _MX, 1),
    "int8, one scale": (quant.Affine(int8), _AFFINE, -1),
    "int8, a scale a row": (quant.Affine(int8, axis=0), _AFFINE, -1),
    "mxint8": (quant.mxint8, _MX, 1),
    "q8_0": (quant.q8_0, _GGUF, 1),
}
_LEFT, _TOP, _WIDTH, _HEIGHT = 60, 50, 640, 340
_BITS, _PERCENT = (3, 9.5), (0.4, 20)


class Point(NamedTuple):
    """A format's cost and its error, over all the weights together."""

    bits: float
    percent: float


def measure(element: Type, weights: list[np.ndarray]) -> Point:
    """Quantize each matrix, and return the bits for a weight and the relative RMS error."""
    is_affine = isinstance(element, quant.Affine)
    size = error = energy = 0.0
    for w in weights:
        q = quant.quantize(w, Tensor(element, w.shape), rules="onnx" if is_affine else None)
        size += storage_size(q.type, packed=True)
        size += 4 * np.size(q.type.element.scale) if is_affine else 0
        error += np.square(quant.dequantize(q) - w.ravel(), dtype="float64").sum()
        energy += np.square(w, dtype="float64").sum()
    return Point(8 * size / sum(w.size for w in weights), 100 * math.sqrt(error / energy))


def chart(points: dict[str, Point]) -> str:
    """Return the scatter plot as SVG."""
    bottom, right = _TOP + _HEIGHT, _LEFT + _WIDTH
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        _text(10, 20, f"Relative RMS error of the linear layers' weights in {MODEL}."),
        _text(10, 36, "Lower and further left is better."),
        _text(_LEFT + _WIDTH / 2, bottom + 38, "bits a weight, scales included", "middle"),
    ]
    for bits in range(3, 10):
        shapes += [_line(_x(bits), _TOP, _x(bits), bottom)]
        shapes += [_text(_x(bits), bottom + 18, str(bits), "middle")]
    for percent in (0.5, 1, 2, 5, 10, 20):
        shapes += [_line(_LEFT, _y(percent), right, _y(percent))]
        shapes += [_text(_LEFT - 8, _y(percent) + 4, f"{percent}%", "end")]
    for name, (bits, percent) in points.items():
        (_, color, side), x, y = _FORMATS[name], _x(bits), _y(percent)
        label = f"{name}: {percent:.2g}%"
        shapes += [f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="{color}"/>']
        shapes += [_text(x + 8 * side, y + 4, label, "start" if side > 0 else "end", color)]
    size = f'width="{right + 30}" height="{bottom + 50}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, *shapes, "</svg>\n"])


def _x(bits: float) -> float:
    return _LEFT + _WIDTH * (bits - _BITS[0]) / (_BITS[1] - _BITS[0])


def _y(percent: float) -> float:
    return _TOP + _HEIGHT * math.log(_PERCENT[1] / percent, _PERCENT[1] / _PERCENT[0])


def _line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="#d8dee4"/>'


def _text(x: float, y: float, text: str, anchor: str = "start", color: str = "black") -> str:
    style = f'font-size="12" text-anchor="{anchor}" fill="{color}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{text}</text>'


def current_chart() -> str:
    """Download the model, and return the chart as it should be."""
    tensors = load_file(hf_hub_download(MODEL, "model.safetensors"))
    weights = [w for name, w in tensors.items() if w.ndim == 2 and "embeddings" not in name]
    return chart({name: measure(element, weights) for name, (element, *_) in _FORMATS.items()})


if __name__ == "__main__":
    CHART.write_text(current_chart(), "utf-8")
