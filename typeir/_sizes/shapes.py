"""Shapes, and how they merge and broadcast."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias, overload

from typeir._sizes import polynomial
from typeir._sizes.bounds import ANY_SIZES
from typeir._sizes.dims import (
    Dim,
    Dimension,
    DimensionLike,
    as_dimension,
    from_polynomial,
    to_polynomial,
)
from typeir._support.coercion import bounded_tuple
from typeir._support.errors import InferenceError, InvalidTypeError
from typeir._support.limits import MAX_DIMENSION, MAX_RANK, TOO_MANY_DIMENSIONS
from typeir._support.writer import BRIEF_WIDTH, brief

if TYPE_CHECKING:  # It loads with `typeir.shapes`.
    from typeir._sizes.sizes import Sizes

Shape: TypeAlias = tuple[Dimension, ...]
ShapeLike: TypeAlias = Iterable[DimensionLike]

_SHAPES_SHOWN = 4


def optional_shape(shape: ShapeLike | None) -> Shape | None:
    """Check a shape, and return it as a tuple of dimensions. None is an unknown rank."""
    # Most shapes are already tuples of checked sizes, and building a tensor type is a hot path.
    if type(shape) is tuple and len(shape) <= MAX_RANK:
        for size in shape:
            if type(size) is int:
                if size < 0 or size > MAX_DIMENSION:
                    break
            elif size is not None and not (type(size) is Dim and size._is_checked):
                break
        else:
            return shape
    if shape is None:
        return None
    wanted = "a shape as a sequence of dimensions, such as (2, 'N') or (3,)"
    return tuple(map(as_dimension, bounded_tuple(shape, wanted, MAX_RANK, TOO_MANY_DIMENSIONS)))


def element_count(shape: Shape | None) -> Dimension:
    """Return the number of elements, or None where it is not known."""
    if shape is None:
        return None
    factor, product, is_known = 1, polynomial.ONE, True
    for size in shape:
        if type(size) is int:
            factor *= size
        elif size is None:
            is_known = False
    if not factor or not is_known:
        return None if factor else 0
    for size in shape:
        if type(size) is Dim:
            p = size._terms
            product = p if product is polynomial.ONE else polynomial.multiply(product, p)
    return (
        factor if product is polynomial.ONE else from_polynomial(polynomial.scale(product, factor))
    )


def never_equal(a: Dim | int, b: Dim | int) -> bool:
    """Whether two sizes provably differ, whatever values their names take."""
    if isinstance(a, int) and isinstance(b, int):
        return a != b
    if b == 1 and polynomial.constant_term(p := to_polynomial(a)) == 0 and p[0][1] == 1:
        return False  # Broadcasting asks this of every name.
    return ANY_SIZES.is_never_zero(polynomial.subtract(to_polynomial(a), to_polynomial(b)))


def checked_sizes(sizes: Sizes) -> Sizes:
    """Return the argument `sizes=`, or raise `InvalidTypeError` if it is no `Sizes`."""
    if not hasattr(sizes, "_facts"):
        raise InvalidTypeError(f"sizes must be a typeir.shapes.Sizes, got {brief(sizes)}")
    return sizes


def merge_dims(a: DimensionLike, b: DimensionLike, *, sizes: Sizes | None = None) -> Dimension:
    """Return what is known of two dimensions that must be equal.

    An int is preferred to a `Dim`, a `Dim` to None, and otherwise `a` to `b`. Raises
    `InferenceError` only where they provably differ, as 2 and 3 or N and N + 1 do. With `sizes`,
    they are required to be equal.
    """
    first, second = as_dimension(a), as_dimension(b)
    if sizes is not None:
        if checked_sizes(sizes) and first is not None and second is not None:
            sizes.require(first, "==", second)
        return sizes.simplify(second if first is None or isinstance(second, int) else first)
    if first is None or second is None:
        return second if first is None else first
    if never_equal(first, second):
        raise InferenceError(
            f"the dimensions {brief(first)} and {brief(second)} must be equal, and never are"
        )
    return second if isinstance(second, int) else first


@overload
def broadcast_shapes(*shapes: ShapeLike, sizes: Sizes | None = None) -> Shape: ...
@overload
def broadcast_shapes(*shapes: ShapeLike | None, sizes: Sizes | None = None) -> Shape | None: ...
def broadcast_shapes(*shapes: ShapeLike | None, sizes: Sizes | None = None) -> Shape | None:
    """Return the shape that NumPy's broadcasting gives, claiming only what is certain.

    N with 3 is 3, and N with M is None, as either may be 1. A shape of None has an unknown rank,
    and so has the result. Raises `InferenceError` if two sizes conflict.

    With `sizes`, N with M is a formula, and sizes that can only be equal are required to be.

    >>> broadcast_shapes(("N", 1), (3,))
    (Dim('N'), 3)
    """
    checked = [optional_shape(shape) for shape in shapes]
    ranked = [shape for shape in checked if shape is not None]
    if len(ranked) == len(checked) == 2 and (plain := plain_broadcast(*ranked)) is not None:
        return plain if sizes is None else checked_sizes(sizes).simplify(plain)
    if sizes is not None:
        with checked_sizes(sizes):
            known = _broadcast_with(sizes, ranked)
        return known if len(ranked) == len(checked) else None
    result: list[Dimension] = []
    for column in itertools.zip_longest(*map(reversed, ranked), fillvalue=1):
        candidates = [size for size in dict.fromkeys(column) if size != 1] or [1]
        if len(candidates) == 1:
            result.append(candidates[0])
            continue
        if conflict := _conflict(candidates):
            left, right = (brief_shape(ranked[column.index(size)]) for size in conflict)
            a, b = map(brief, conflict)
            raise InferenceError(
                f"cannot broadcast {left} with {right}: on axis {-1 - len(result)}, "
                f"{a} and {b} must be equal, or one must be 1"
            )
        result.append(next((size for size in candidates if isinstance(size, int)), None))
    return tuple(reversed(result)) if len(ranked) == len(checked) else None


def plain_broadcast(a: Shape, b: Shape) -> Shape | None:
    """Return the broadcast of two shapes if on each axis they are equal or one is 1, else None."""
    if len(a) < len(b):
        a, b = b, a
    result = a
    for axis, size in enumerate(b, len(a) - len(b)):
        if size is not (other := a[axis]) and not (type(size) is int and size == 1):
            if type(other) is int and other == 1:
                result = (*result[:axis], size, *result[axis + 1 :])
            elif other != size:
                return None
    return result


def _broadcast_with(sizes: Sizes, shapes: list[Shape]) -> Shape:
    result: list[Dimension] = []
    for column in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        # Integers go first, as they decide the most, and the unknown size last.
        distinct = sorted(dict.fromkeys(column), key=lambda n: (n is None, isinstance(n, Dim)))
        try:
            result.append(functools.reduce(sizes._broadcast, distinct))
        except InferenceError as error:
            listed = " with ".join(map(brief_shape, list(dict.fromkeys(shapes))[:_SHAPES_SHOWN]))
            cause = f"on axis {-1 - len(result)}, {error}"
            raise InferenceError(f"cannot broadcast {listed}: {cause}") from None
    return sizes.simplify(tuple(reversed(result)))


def _conflict(sizes: list[Dimension]) -> list[Dim | int] | None:
    """Return two of the sizes on one axis that are never 1 and never equal, if there are any."""
    never_1 = [size for size in sizes if size is not None and never_equal(size, 1)]
    # Comparing every pair would take quadratic time, and an integer rules out the most.
    pivot = min(never_1, key=lambda size: isinstance(size, Dim), default=1)
    other = next((size for size in never_1 if never_equal(size, pivot)), None)
    return None if other is None else [size for size in never_1 if size in (pivot, other)]


def brief_shape(shape: Shape) -> str:
    """Return as much of the text of a shape as suits an error message."""
    text = ",".join("?" if size is None else brief(size) for size in shape)
    return f"({text})" if len(text) <= BRIEF_WIDTH else f"({text[:BRIEF_WIDTH]}...)"
