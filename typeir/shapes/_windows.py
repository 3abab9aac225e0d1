"""The sizes that convolutions and pools give."""

from typing import Any, TypeAlias

from typeir._sizes.dims import Dim, Dimension, DimensionLike, as_dimension
from typeir._sizes.shapes import floor_of
from typeir._support.coercion import as_flag
from typeir._support.errors import InvalidTypeError, brief
from typeir.shapes._operator import Operator, one_or_more
from typeir.shapes._resizing import pair_of
from typeir.shapes._sizes import Sizes

Padding: TypeAlias = tuple[DimensionLike, DimensionLike] | int | str


def window(
    size: DimensionLike,
    kernel: DimensionLike,
    *,
    stride: DimensionLike = 1,
    padding: Padding = (0, 0),
    dilation: DimensionLike = 1,
    ceil: bool = False,
    sizes: Sizes | None = None,
) -> Dimension:
    """Return the number of places of a convolution's or a pool's window on one axis, as in PyTorch.

    `padding` is `(before, after)`, one int for both, `"valid"` for none, or `"same"` for a place at
    every stride. With `ceil`, a last window may hang over the end, unless it starts in the padding.
    Raises `InferenceError` if no window fits.

    >>> print(window("H", 3, stride=2, padding=(1, 1)))
    (H+1)//2
    """
    with Operator("window", sizes) as op:
        length, ceil = op.size(as_dimension(size)), as_flag(ceil, "ceil")
        span, step, pads = _read(op, kernel, stride, padding, dilation)
        if length is None or step is None:
            return _unknown(op)
        if pads is None:
            return op.length(floor_of(length + step - 1, step))
        if span is None or None in pads:
            return _unknown(op)
        before, after = pads
        beyond = after - span + step
        if ceil:  # PyTorch drops one window that starts in the padding, and never two.
            beyond = Dim.max(Dim.min(beyond, 0), beyond - step) + step - 1
        least = span - before - after - (step - 1 if ceil else 0)
        if not op.proves(length, ">=", least):
            where = f"for a window of {brief(span)} on a size of {brief(length)}"
            op.require(length, ">=", least, where)
        return op.length(floor_of(length + before + beyond, step))


def window_transpose(
    size: DimensionLike,
    kernel: DimensionLike,
    *,
    stride: DimensionLike = 1,
    padding: Padding = (0, 0),
    dilation: DimensionLike = 1,
    extra: DimensionLike = 0,
    sizes: Sizes | None = None,
) -> Dimension:
    """Return the size of a transposed convolution on one axis. `extra` is the output's padding.

    The other arguments are as for `window`. Raises `InferenceError` if the size would be negative.
    """
    with Operator("window_transpose", sizes) as op:
        length, added = op.size(as_dimension(size)), op.at_least(extra, 0, "in extra")
        span, step, pads = _read(op, kernel, stride, padding, dilation)
        if length is None or step is None:
            return _unknown(op)
        if pads is None:
            return op.length(length * step)
        if span is None or added is None or None in pads:
            return _unknown(op)
        result = (length - 1) * step + span + added - pads[0] - pads[1]
        op.require(result, ">=", 0, f"in the result for a size of {brief(length)}")
        return op.length(result)


def _unknown(op: Operator) -> Dimension:
    op.sizes.drop("a size is unknown")
    return None


def _read(
    op: Operator, kernel: Any, stride: Any, padding: Any, dilation: Any
) -> tuple[Dimension, Dimension, Any]:
    """Return the span of a window, its stride, and its two pads or None for "same"."""
    named = {"in the kernel": kernel, "in the stride": stride, "in the dilation": dilation}
    taps, step, gap = (op.at_least(value, 1, where) for where, value in named.items())
    span = None if taps is None or gap is None else gap * (taps - 1) + 1
    if not isinstance(padding, str):
        pads = one_or_more(padding, "a pair (before, after)")
        return span, step, pair_of(op, pads * 2 if len(pads) == 1 else pads)
    word = padding.strip().lower()
    if word not in ("same", "valid"):
        raise InvalidTypeError(f"padding must be a pair, 'same' or 'valid', got {brief(padding)}")
    return span, step, None if word == "same" else (0, 0)
