"""Fourier transforms, convolutions, windows, interpolation and gradients."""

from typing import Any

from typeir._sizes.dims import Dim
from typeir._types.number_table import float16, float32
from typeir._types.numbers import Complex
from typeir._types.tensors import Tensor
from typeir.ops._declaration import declare, declared
from typeir.ops._functions.layout import lifted
from typeir.ops._use import Use


def _fft(op: Use, a: Any, s: Any = None, axes: Any = ..., n: Any = None, axis: Any = -1) -> Any:
    """A real signal's spectrum has half the length on the last of the axes."""
    family, result, may_be_empty = op.entry.keys[1], list(a), "transforms nothing" in op.quirks
    if op.entry.name.endswith("t"):
        s, axes = None if n is None else (n,), (axis,)
    elif axes is ...:
        axes = (-2, -1) if "PLANE" in op.entry.keys else None
    axes = op.axes(tuple(range(-len(s), 0)) if axes is None and s is not None else axes, a)
    if axes and "transforms no empty batch" in op.quirks:
        op.filled(a, [k for k in range(len(a)) if k not in axes])
    op.need(s is None or len(s) == len(axes), "it needs one length for each axis")
    op.need(axes or family == "FULL" or may_be_empty, "it needs an axis")
    for k, at in [*enumerate(axes)][:: 1 if family == "FROM_HALF" else -1]:
        half = family if k == len(axes) - 1 else "FULL"
        size = Dim.max(2 * a[at] - 2, 0) if half == "FROM_HALF" else a[at]
        if s is not None:  # Among several lengths, -1 stands for that of the axis.
            size = a[at] if s[k] == -1 and n is None and not may_be_empty else s[k]
        least = 0 if may_be_empty and s is None and half != "TO_HALF" else 1
        op.require(size, ">=", least, f"in the length on axis {at}")
        result[at] = size // 2 + 1 if half == "TO_HALF" else size
    if op.element is float16 and axes[1:]:  # The other axes go through complex64.
        op.element = float32
    is_kept = not axes and "keeps what has no axes" in op.quirks
    return Tensor(op.own, a) if is_kept else tuple(result)


for families, names in [
    ("FULL FFT TO_COMPLEX", "fft ifft"),
    ("TO_HALF FFT TO_COMPLEX REAL", "rfft ihfft"),
    ("FROM_HALF FFT TO_REAL", "irfft hfft"),
]:
    for name in names.split():
        declare(f"fft.{name}", "a [n axis norm]", families, _fft)
        if "h" not in name:
            declare(f"fft.{name}n", "a [s:lengths axes norm]", families, _fft)
            declare(f"+fft.{name}2", "a [s:lengths axes norm]", f"{families} PLANE", _fft)

_WINDOWS, _STEPS = "+bartlett +blackman +hamming +hanning", "n:integer [d device dtype]"
declare(_WINDOWS, "M:integer", "WINDOW NEW", lambda op, m: (Dim.max(m, 0),))
declare("fft.fftfreq", _STEPS, "FREQUENCIES NEW", lambda op, n: (Dim.max(n, 0),))
declare("fft.rfftfreq", _STEPS, "FREQUENCIES NEW", lambda op, n: (Dim.max(n // 2 + 1, 0),))


@declared("+convolve +correlate", "a v [mode:overlap]", "SLIDING PRODUCT")
def _convolve(op: Use, a: Any, v: Any, mode: Any = None) -> Any:
    (m,), (n,) = (op.ranked(lifted(x, op.entry.name == "convolve"), 1, 1) for x in (a, v))
    op.filled((m, n))
    lengths = {"full": m + n - 1, "same": Dim.max(m, n), "valid": Dim.max(m - n, n - m) + 1}
    return (lengths[mode or ("full" if op.entry.name == "convolve" else "valid")],)


@declared("+interp", "x xp:vector fp:vector [left:real right:real]", "")
def _interp(op: Use, x: Any, xp: Any, fp: Any) -> Any:
    is_real = not isinstance(op.mix.only(0, 2).common, Complex)
    op.need_type(is_real, "x and xp must be real; take their real parts")
    op.filled(op.same(xp, fp, "in xp and fp"))
    return x


@declared("+gradient", "f:array *varargs:step [axis:axes edge_order]", "MEAN")
def _gradient(op: Use, f: Any, steps: Any, axis: Any = None, edge_order: int = 1) -> Any:
    if not (axes := op.axes(axis, f)) and "transforms nothing" in op.quirks:
        return []
    op.need(len(steps) in (0, 1, len(axes)), "it needs one step, or one for each axis")
    for step, n in zip(steps * len(axes), axes, strict=False):
        if op.ranked(step, 0, 1):  # A vector holds the coordinates.
            op.require(step[0], "==", f[n], f"in the coordinates of axis {n}")
    for n in axes:
        op.require(f[n], ">", edge_order, f"on axis {n}")
    return f if len(axes) == 1 else [f] * len(axes)
