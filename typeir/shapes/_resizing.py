"""Shape rules that give the axes of one operand other sizes."""

import itertools
from collections.abc import Iterable
from typing import Any

from typeir._sizes.dims import Dim, Dimension, DimensionLike
from typeir._sizes.shapes import Shape, ShapeLike, brief_shape, element_count
from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir.shapes._broadcasting import stretched
from typeir.shapes._operator import Operator, listed, one_or_more, total
from typeir.shapes._sizes import Sizes


def count(shape: ShapeLike | None, *, sizes: Sizes | None = None) -> Dimension:
    """Return the number of elements, or None if it is not known."""
    with Operator("count", sizes) as op:
        return op.length(element_count(op.shape(shape)))


def reshape(
    shape: ShapeLike | None, target: ShapeLike | None, *, sizes: Sizes | None = None
) -> Shape | None:
    """Return `target`, with its one -1 worked out from the number of elements.

    Raises `InferenceError` if the two shapes cannot have as many elements.

    >>> print(*reshape(("B", "S", 64), ("B", -1, 8)))
    B 8*S 8
    """
    with Operator("reshape", sizes) as op:
        given = op.shape(shape)
        if target is None:
            return op.shape(None)
        wanted = tuple(map(op.integer, one_or_more(target, "a shape")))
        result, holes = list(wanted), [n for n, size in enumerate(wanted) if size == -1]
        if len(holes) > 1:
            raise InferenceError(f"only one size can be -1, got {brief_shape(wanted)}")
        for n, size in enumerate(wanted):
            if isinstance(size, Dim) and not (holes or op.sizes.rigid or op.proves(size, "!=", -1)):
                result[n] = None  # It is the -1 for some sizes, so only the count can tell.
            elif n not in holes:
                op.require(size, ">=", 0, f"on axis {n} of the target")
        try:
            _fit(op, element_count(given), result, holes)
        except InferenceError as error:
            source = "a shape" if given is None else brief_shape(given)
            cause = f"cannot make {brief_shape(wanted)} of {source}: {error}"
            raise InferenceError(cause) from None
        for n, (size, found) in enumerate(zip(wanted, result, strict=True)):
            if isinstance(size, Dim) and size != found:
                with op.sizes.branch(size, "!=", -1):
                    op.require(size, "==", found, f"on axis {n} of the target")
        return op.result(result)


def _fit(op: Operator, elements: Dimension, target: list[Dimension], holes: list[int]) -> None:
    """Fill in the size that is -1 or unknown, and require the counts to agree."""
    gaps = holes or [n for n, size in enumerate(target) if size is None][:1]
    rest = element_count(tuple([size for n, size in enumerate(target) if n not in gaps]))
    if holes:
        op.require(rest, ">=", 1, "beside a -1")
    if not gaps or rest == 0:
        op.merge(elements, rest, "in the number of elements")
    elif elements is None or rest is None or not (holes or op.proves(rest, ">=", 1)):
        target[gaps[0]] = 0 if holes and elements == 0 else None
        op.sizes.drop("a size of a reshape is unknown")
    else:
        target[gaps[0]] = quotient = elements // rest
        if (remainder := elements - quotient * rest) != 0:
            where = f"in the remainder of {brief(elements)} by {brief(rest)}"
            op.require(remainder, "==", 0, where)


def broadcast_to(
    shape: ShapeLike | None, target: ShapeLike | None, *, sizes: Sizes | None = None
) -> Shape | None:
    """Return `target`. Raises `InferenceError` if `shape` cannot be stretched to it."""
    with Operator("broadcast_to", sizes) as op:
        given = op.shape(shape) or ()
        if target is None:
            return op.shape(None)
        wanted = enumerate(one_or_more(target, "a shape"))
        result = [op.at_least(size, 0, f"on axis {n} of the target") for n, size in wanted]
        if len(given) > len(result):
            cause = f"{brief_shape(given)} has more axes than {brief_shape(tuple(result))}"
            raise InferenceError(cause)
        for n, size in enumerate(given, len(result) - len(given)):
            result[n] = op.at(f"on axis {n}", stretched, op.sizes, size, result[n])
        return op.result(result)


def pad(
    shape: ShapeLike | None,
    widths: Iterable[tuple[DimensionLike, DimensionLike]],
    *,
    sizes: Sizes | None = None,
) -> Shape:
    """Return the shape with a `(before, after)` added to each axis. A negative width crops.

    Raises `InferenceError` if there is not one pair an axis, or more is cropped than there is.
    """
    with Operator("pad", sizes) as op:
        given = op.shape(shape)
        pairs = [pair_of(op, pair) for pair in listed(widths, "a (before, after) for each axis")]
        given = (None,) * len(pairs) if given is None else given
        if len(pairs) != len(given):
            cause = f"expected a pair of widths for each axis of {brief_shape(given)}"
            raise InferenceError(f"{cause}, got {len(pairs)}")
        result = [total((size, *pair)) for size, pair in zip(given, pairs, strict=True)]
        for n, size in enumerate(result):
            if not all(op.proves(width, ">=", 0) for width in pairs[n]):
                op.require(size, ">=", 0, f"on axis {n} of {brief_shape(given)}, after cropping")
        return op.result(result)


def pair_of(op: Operator, widths: Any) -> tuple[Dimension, Dimension]:
    """Read a `(before, after)`."""
    pair = listed(widths, "a pair (before, after)")
    if len(pair) != 2:
        raise InvalidTypeError(f"expected a pair (before, after), got {brief(widths)}")
    return op.integer(pair[0]), op.integer(pair[1])


def tile(
    shape: ShapeLike | None, repeats: DimensionLike | ShapeLike, *, sizes: Sizes | None = None
) -> Shape | None:
    """Return the shape times `repeats`, the shorter of the two filled with 1s on the left.

    Raises `InferenceError` if a repeat is negative.
    """
    with Operator("tile", sizes) as op:
        given = op.shape(shape)
        counts = enumerate(one_or_more(repeats, "a count, or a list of them"))
        times = [op.at_least(count, 0, f"in repeat {n}") for n, count in counts]
        if given is None:
            return None
        pairs = itertools.zip_longest(given[::-1], times[::-1], fillvalue=1)
        return op.result(map(element_count, pairs))[::-1]
