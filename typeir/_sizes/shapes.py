"""Shapes: tuples of dimensions."""

from collections.abc import Iterable
from typing import TypeAlias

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
from typeir._sizes.operations import floor_of_each
from typeir._support.coercion import bounded_tuple
from typeir._support.errors import BRIEF_WIDTH, brief
from typeir._support.limits import MAX_DIMENSION, MAX_RANK, TOO_MANY_DIMENSIONS

Shape: TypeAlias = tuple[Dimension, ...]
ShapeLike: TypeAlias = Iterable[DimensionLike]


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
        return tuple(map(as_dimension, shape))
    if shape is None:
        return None
    wanted = "a shape as a sequence of dimensions, such as (2, 'N') or (3,)"
    return tuple(map(as_dimension, bounded_tuple(shape, wanted, MAX_RANK, TOO_MANY_DIMENSIONS)))


def element_count(shape: Shape | None) -> Dimension:
    """Return the number of elements, or None where it is not known."""
    if shape is None:
        return None
    factor, product = 1, polynomial.ONE
    for size in shape:
        if type(size) is int:
            factor *= size
        elif size is None:
            return 0 if 0 in shape else None
    for size in shape if factor else ():
        if type(size) is Dim:
            p = size._terms
            product = p if product is polynomial.ONE else polynomial.multiply(product, p)
    is_fixed = product is polynomial.ONE
    return factor if is_fixed else from_polynomial(polynomial.scale(product, factor))


def floor_of(size: Dim | int, divisor: Dim | int) -> Dim | int:
    """Divide by a positive size, inside any `min` or `max`."""
    return from_polynomial(floor_of_each(to_polynomial(size), to_polynomial(divisor)))


def never_equal(a: Dim | int, b: Dim | int) -> bool:
    """Whether two sizes provably differ, whatever values their names take."""
    if isinstance(a, int) and isinstance(b, int):
        return a != b
    return ANY_SIZES.is_never_zero(polynomial.subtract(to_polynomial(a), to_polynomial(b)))


def never_same_shape(a: Shape | None, b: Shape | None) -> bool:
    """Whether two shapes provably differ, in their ranks or in a size that both know."""
    if a is None or b is None:
        return False
    known = ((x, y) for x, y in zip(a, b, strict=False) if x is not None and y is not None)
    return len(a) != len(b) or any(never_equal(x, y) for x, y in known)


def broadcast_of(*sizes: Dim | int) -> Dim | int:
    """Return the formula of what sizes broadcast to: the greatest, unless one is 0."""
    return sizes[0] if len(sizes) == 1 else Dim.max(*sizes) * Dim.min(*sizes, 1)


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


def brief_shape(shape: Shape) -> str:
    """Return as much of the text of a shape as suits an error message."""
    text = ",".join("?" if size is None else brief(size) for size in shape)
    return f"({text})" if len(text) <= BRIEF_WIDTH else f"({text[:BRIEF_WIDTH]}...)"
