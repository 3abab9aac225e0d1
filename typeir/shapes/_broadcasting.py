"""Merging and broadcasting."""

import functools
import itertools
from typing import overload

from typeir._sizes import polynomial
from typeir._sizes.claims import Claim
from typeir._sizes.dims import Dim, Dimension, DimensionLike, as_dimension, to_polynomial
from typeir._sizes.facts import History
from typeir._sizes.shapes import (
    Shape,
    ShapeLike,
    brief_shape,
    never_equal,
    optional_shape,
    plain_broadcast,
)
from typeir._support.errors import InferenceError
from typeir._support.writer import brief
from typeir.shapes._sizes import Sizes, checked_sizes

_SIZES_KEPT = 64
_SHAPES_SHOWN = 4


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


def _broadcast_with(sizes: Sizes, shapes: list[Shape]) -> Shape:
    result: list[Dimension] = []
    for column in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        # Integers go first, as they decide the most, and the unknown size last.
        distinct = sorted(dict.fromkeys(column), key=lambda n: (n is None, isinstance(n, Dim)))
        try:
            result.append(functools.reduce(functools.partial(broadcast, sizes), distinct))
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


def broadcast(sizes: Sizes, a: Dimension, b: Dimension) -> Dimension:
    """Return the size that two sizes broadcast to, or raise `InferenceError`."""
    if a is None or b is None:
        size = b if a is None else a
        return size if sizes.proves(size, "!=", 1) else None
    (a_parts, a_met), (b_parts, b_met) = (_history(size, sizes) for size in (a, b))
    a, b = sizes._simple(a), sizes._simple(b)
    if a == b or b == 1 or a_met > b_met:
        return a
    if a == 1 or b_met > a_met:
        return b
    parts = a_parts | b_parts
    if sizes._facts.implies((_claim(a, "==", 1),), _claim(b, "==", 1)):
        stretch(sizes, b, a)
        result, parts = sizes._simple(a), a_parts
    elif sizes._facts.implies((_claim(b, "==", 1),), _claim(a, "==", 1)):
        stretch(sizes, a, b)
        result, parts = sizes._simple(b), b_parts
    else:
        _check_if_rigid(a, b, (_claim(a, "!=", 1), _claim(b, "!=", 1)), sizes)
        # One formula in the parts of both stays flat, however often they meet again.
        formula = sizes._simple(Dim.max(*parts) * Dim.min(*parts, 1))
        if (result := sizes.shorten(formula)) != formula:
            parts = frozenset([result])
    if isinstance(result, Dim) and len(met := a_met | b_met) <= _SIZES_KEPT:
        sizes._facts.broadcasts[result] = parts, met | {result}
    return result


def _history(size: Dim | int, sizes: Sizes) -> History:
    return sizes._facts.broadcasts.get(size) or (frozenset([size]),) * 2


def stretch(sizes: Sizes, size: Dim | int, target: Dim | int) -> None:
    """Require a size to be 1 or the target, or raise `InferenceError`."""
    if size == target or sizes.proves(size, "==", 1):
        return
    if sizes._facts.implies((_claim(size, "==", 1),), _claim(target, "==", 1)):
        sizes.require(target, "==", size)
    elif sizes.proves(size, "!=", target):
        sizes.require(size, "==", 1)
    else:
        _check_if_rigid(size, target, (_claim(size, "!=", 1),), sizes)


def _check_if_rigid(a: Dim | int, b: Dim | int, premises: tuple[Claim, ...], sizes: Sizes) -> None:
    if sizes._rigid and not sizes._facts.implies(premises, _claim(a, "==", b)):
        raise InferenceError(f"cannot prove that {brief(a)} and {brief(b)} broadcast")


def _claim(a: Dim | int, relation: str, b: Dim | int) -> Claim:
    return polynomial.subtract(to_polynomial(a), to_polynomial(b)), relation
