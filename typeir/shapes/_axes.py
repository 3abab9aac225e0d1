"""Shape rules that move, add and remove axes."""

from typing import SupportsIndex, overload

from typeir._sizes.shapes import Shape, ShapeLike
from typeir._support.coercion import as_flag
from typeir._support.errors import InferenceError
from typeir.shapes._operator import Axes, Operator, axes_of, axis_of, one_or_more, whole_number
from typeir.shapes._sizes import Sizes


@overload
def axis(axis: SupportsIndex, rank: SupportsIndex, *, sizes: Sizes | None = None) -> int: ...
@overload
def axis(axis: SupportsIndex, rank: None, *, sizes: Sizes | None = None) -> int | None: ...
def axis(
    axis: SupportsIndex, rank: SupportsIndex | None, *, sizes: Sizes | None = None
) -> int | None:
    """Return an axis counted from the start, or None for a negative one of an unknown rank.

    Raises `InferenceError` if it is out of range.
    """
    number = axis_of(axis, None if rank is None else whole_number(rank, "a rank"))
    return number if number >= 0 else None


def transpose(
    shape: ShapeLike | None, axes: Axes | None = None, *, sizes: Sizes | None = None
) -> Shape | None:
    """Return the shape with its axes in the order of `axes`, or else reversed.

    Raises `InferenceError` unless `axes` has each axis once.
    """
    with Operator("transpose", sizes) as op:
        given = op.shape(shape)
        if axes is None:
            return given and given[::-1]
        axes = one_or_more(axes, "a list of axes")
        given = (None,) * len(axes) if given is None else given
        if len(axes) != len(given):
            raise InferenceError(f"expected {len(given)} axes for that rank, got {len(axes)}")
        return tuple([given[n] for n in axes_of(axes, len(given))])


def squeeze(shape: ShapeLike | None, axes: Axes, *, sizes: Sizes | None = None) -> Shape | None:
    """Return the shape without `axes`. Raises `InferenceError` if one of them cannot be 1."""
    with Operator("squeeze", sizes) as op:
        given = op.shape(shape)
        dropped = axes_of(axes, None if given is None else len(given))
        if given is None:
            return None
        for n in dropped:
            op.require(given[n], "==", 1, f"on axis {n}")
        return op.result(size for n, size in enumerate(given) if n not in dropped)


def expand_dims(shape: ShapeLike | None, axes: Axes, *, sizes: Sizes | None = None) -> Shape | None:
    """Return the shape with a 1 at each of `axes`, which count the axes of the result.

    Raises `InferenceError` if one is out of range, or repeated.
    """
    with Operator("expand_dims", sizes) as op:
        given, axes = op.shape(shape), one_or_more(axes, "an axis, or a list of them")
        added = axes_of(axes, None if given is None else len(given) + len(axes))
        if given is None:
            return None
        rest = iter(given)
        return op.result(1 if n in added else next(rest) for n in range(len(given) + len(added)))


def reduce(
    shape: ShapeLike | None,
    axes: Axes | None = None,
    keepdims: bool = False,
    *,
    sizes: Sizes | None = None,
) -> Shape | None:
    """Return the shape of a sum over `axes`, or over all. With `keepdims`, each stays as a 1.

    Raises `InferenceError` if an axis is out of range, or repeated.
    """
    with Operator("reduce", sizes) as op:
        given, keepdims = op.shape(shape), as_flag(keepdims, "keepdims")
        rank = None if given is None else len(given)
        summed = range(rank or 0) if axes is None else axes_of(axes, rank)
        if given is None:
            return () if axes is None and not keepdims else None
        if keepdims:
            return tuple([1 if n in summed else size for n, size in enumerate(given)])
        return tuple([size for n, size in enumerate(given) if n not in summed])
