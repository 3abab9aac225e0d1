"""Shape rules that join operands, and cut one apart."""

import functools
from collections.abc import Iterable
from typing import Any, SupportsIndex

from typeir._sizes.dims import Dimension, DimensionLike, sum_dims
from typeir._sizes.shapes import Shape, ShapeLike, brief_shape
from typeir._support.coercion import bounded_tuple, exact_int
from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir._support.limits import MAX_ELEMENTS, TOO_MANY_ELEMENTS
from typeir.shapes._operator import Operator, axis_of, total
from typeir.shapes._sizes import Sizes


def concat(
    shapes: Iterable[ShapeLike | None], axis: SupportsIndex = 0, *, sizes: Sizes | None = None
) -> Shape | None:
    """Return the shape of operands that are laid end to end along `axis`.

    Raises `InferenceError` if there are none, or they differ on another axis.

    >>> print(*concat([("B", "past", 64), ("B", "seq", 64)], axis=1))
    B past+seq 64
    """
    with Operator("concat", sizes) as op:
        columns = _columns(op, shapes)
        joined = axis_of(axis, None if columns is None else len(columns))
        if columns is None:
            return None
        result = [total(c) if n == joined else _same(op, c, n) for n, c in enumerate(columns)]
        return op.result(result)


def stack(
    shapes: Iterable[ShapeLike | None], axis: SupportsIndex = 0, *, sizes: Sizes | None = None
) -> Shape | None:
    """Return the shape of operands that are laid side by side along a new `axis`.

    Raises `InferenceError` if there are none, or their shapes differ.
    """
    with Operator("stack", sizes) as op:
        shapes = bounded_tuple(shapes, "a list of shapes", MAX_ELEMENTS, TOO_MANY_ELEMENTS)
        columns = _columns(op, shapes)
        new = axis_of(axis, None if columns is None else len(columns) + 1)
        if columns is None:
            return None
        result = [_same(op, column, n) for n, column in enumerate(columns)]
        return op.result([*result[:new], len(shapes), *result[new:]])


def split(
    shape: ShapeLike | None,
    sections: SupportsIndex | Iterable[DimensionLike],
    axis: SupportsIndex = 0,
    *,
    sizes: Sizes | None = None,
) -> list[Shape | None]:
    """Return the shape of each part along `axis`. `sections` counts equal parts, or lists lengths.

    Raises `InferenceError` if the parts cannot make up the axis.
    """
    with Operator("split", sizes) as op:
        given = op.shape(shape)
        n = axis_of(axis, None if given is None else len(given))
        size = None if given is None else given[n]
        if (count := exact_int(sections)) is not None:
            lengths = _equal_parts(op, size, count, n)
        else:
            lengths = _listed_parts(op, size, sections, n)
        if given is None:
            return [None] * len(lengths)
        parts = {k: op.result([*given[:n], k, *given[n + 1 :]]) for k in set(lengths)}
        return [parts[length] for length in lengths]


def _equal_parts(op: Operator, size: Dimension, count: int, axis: int) -> list[Dimension]:
    if count > MAX_ELEMENTS:
        raise InvalidTypeError(TOO_MANY_ELEMENTS)
    op.require(count, ">=", 1, "in the count of parts")
    if size is None:
        op.sizes.drop("a size is unknown")
        return [None] * count
    where = f"on axis {axis}, in the remainder of {brief(size)} by {count}"
    op.require(size % count, "==", 0, where)
    return [size // count] * count


def _listed_parts(op: Operator, size: Dimension, sections: Any, axis: int) -> list[Dimension]:
    wanted = "a count of parts, or a list of lengths"
    listed = bounded_tuple(sections, wanted, MAX_ELEMENTS, TOO_MANY_ELEMENTS)
    lengths = [op.at_least(length, 0, "in the length of a part") for length in listed]
    known = sum_dims(length for length in lengths if length is not None)
    unknown = lengths.count(None)
    op.require(known, "<=" if unknown else "==", size, f"on axis {axis}, in the sum of the lengths")
    if unknown == 1 and size is not None:
        lengths[lengths.index(None)] = size - known
    return lengths


def _columns(op: Operator, shapes: Iterable[ShapeLike | None]) -> list[Shape] | None:
    """Return the operands' sizes on each axis, or None if the rank is unknown."""
    listed = bounded_tuple(shapes, "a list of shapes", MAX_ELEMENTS, TOO_MANY_ELEMENTS)
    given = list(map(op.shape, listed))
    if not given:
        raise InferenceError("it needs at least one shape")
    first = next((shape for shape in given if shape is not None), None)
    if first is None:
        return None
    for shape in given:
        if shape is not None and len(shape) != len(first):
            raise InferenceError(f"{brief_shape(first)} and {brief_shape(shape)} differ in rank")
    return list(zip(*(shape or (None,) * len(first) for shape in given), strict=True))


def _same(op: Operator, column: Shape, axis: int) -> Dimension:
    return functools.reduce(lambda a, b: op.merge(a, b, f"on axis {axis}"), column)
