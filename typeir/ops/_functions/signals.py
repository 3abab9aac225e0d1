"""Fourier transforms, convolutions, windows, interpolation and gradients."""

from typing import Any

from typeir._sizes.dims import Dim
from typeir.ops._declaration import declare, declared
from typeir.ops._functions.layout import lifted
from typeir.ops._use import Use


def transform(op: Use, a: Any, s: Any = None, axes: Any = None) -> Any:
    """Give the shape of a transform of lengths `s`. A real signal's spectrum has half its last."""
    keys, result = op.entry.keys, list(a)
    axes = op.axes(range(-len(s), 0) if axes is None and s is not None else axes, a)
    op.need(s is None or len(s) == len(axes), "it needs one length for each axis")
    op.need(axes or "FULL" in keys, "it needs an axis")
    for k, axis in [*enumerate(axes)][:: 1 if "FROM_HALF" in keys else -1]:
        half = keys[1] if k == len(axes) - 1 else "FULL"
        whole = 2 * (a[axis] - 1) if half == "FROM_HALF" else a[axis]
        size = whole if s is None else a[axis] if s[k] == -1 else s[k]
        op.require(size, ">=", 1, f"in the length of the transform on axis {axis}")
        result[axis] = size // 2 + 1 if half == "TO_HALF" else size
    return tuple(result) if axes else op.own(a)


_TRANSFORMS = {
    "FULL FFT TO_COMPLEX": "fft ifft",
    "TO_HALF FFT TO_COMPLEX REAL": "rfft ihfft",
    "FROM_HALF FFT TO_REAL": "irfft hfft",
}
for families, names in _TRANSFORMS.items():
    for name in names.split():
        declare(
            f"fft.{name}",
            "a [n axis norm]",
            families,
            lambda op, a, n=None, axis=-1: transform(op, a, None if n is None else (n,), (axis,)),
        )
        if "h" not in name:
            declare(f"fft.{name}n", "a [s:lengths axes norm]", families, transform)
            declare(
                f"+fft.{name}2",
                "a [s:lengths axes norm]",
                families,
                lambda op, a, s=None, axes=(-2, -1): transform(op, a, s, axes),
            )


@declared("fft.fftfreq fft.rfftfreq", "n:integer [d device dtype]", "FREQUENCIES NEW")
def _frequencies(op: Use, n: Any) -> Any:
    is_half = op.entry.name == "fft.rfftfreq"
    op.require(n, "!=" if is_half else ">", 0, "in n")
    return (Dim.max(n // 2 + 1, 0) if is_half else n,)


declare("+bartlett +blackman +hamming +hanning", "M:integer", "NEW", lambda op, m: (Dim.max(m, 0),))


@declared("+convolve +correlate", "a v [mode:overlap]", "PRODUCT")
def _convolve(op: Use, a: Any, v: Any, mode: Any = None) -> Any:
    (m,), (n,) = (op.ranked(lifted(x, op.entry.name == "convolve"), 1, 1) for x in (a, v))
    op.filled((m, n))
    lengths = {"full": m + n - 1, "same": Dim.max(m, n), "valid": Dim.max(m - n, n - m) + 1}
    return (lengths[mode or ("full" if op.entry.name == "convolve" else "valid")],)


@declared("+interp", "x xp:vector fp:vector [left:real right:real]", "INTERP")
def _interp(op: Use, x: Any, xp: Any, fp: Any) -> Any:
    op.filled(op.same(xp, fp, "in xp and fp"))
    return x


@declared("+gradient", "f:array *varargs:real [axis:axes edge_order]", "MEAN")
def _gradient(op: Use, f: Any, steps: Any, axis: Any = None, edge_order: int = 1) -> Any:
    axes = op.axes(axis, f)
    op.need(len(steps) in (0, 1, len(axes)), "it needs one step, or one for each axis")
    for n in axes:
        op.require(f[n], ">", edge_order, f"on axis {n}")
    return f if len(axes) == 1 else [f] * len(axes)
