"""Merging and broadcasting."""

import itertools
from math import inf
from typing import Final, TypeAlias, overload

from typeir._sizes import polynomial
from typeir._sizes.dims import (
    Dim,
    Dimension,
    DimensionLike,
    as_dimension,
    from_polynomial,
    plain_name,
    to_polynomial,
)
from typeir._sizes.operations import MAX, MIN
from typeir._sizes.shapes import (
    Shape,
    ShapeLike,
    brief_shape,
    broadcast_of,
    optional_shape,
    plain_broadcast,
)
from typeir._support.errors import InferenceError, brief
from typeir.shapes._conditions import BROADCASTS_TO, BROADCASTS_WITH, Condition, clause_of
from typeir.shapes._ledger import REQUIRED
from typeir.shapes._reducing import are_related
from typeir.shapes._sizes import MAX_WEIGHT, Sizes, checked_sizes

_SHAPES_SHOWN: Final = 4
_SIZES_KEPT: Final = 64
_Sources: TypeAlias = tuple[tuple[Dim | int, ...], frozenset[Dim | int]]
"""Of a size that broadcasting gave: the sizes in its formula, and all that went into it."""


def merge_dims(a: DimensionLike, b: DimensionLike, *, sizes: Sizes | None = None) -> Dimension:
    """Return what is known of two dimensions that must be equal.

    An int is preferred to a `Dim`, a `Dim` to None, and otherwise `a` to `b`. Raises
    `InferenceError` only where they provably differ, as 2 and 3 or N and N + 1 do. With `sizes`,
    they are required to be equal.
    """
    first, second = as_dimension(a), as_dimension(b)
    merged = second if first is None or isinstance(second, int) else first
    if sizes is None:
        try:
            if first != second:
                Sizes().require(first, "==", second)
        except InferenceError:
            pair = f"{brief(first)} and {brief(second)}"
            raise InferenceError(f"the dimensions {pair} must be equal, and never are") from None
        return merged
    require_if_known(checked_sizes(sizes), first, "==", second)
    return sizes.simplify(merged)


def require_if_known(sizes: Sizes, a: Dimension, relation: str, b: Dimension) -> None:
    """Require a relation. An unknown size fits, even under rigid sizes, and leaves a gap."""
    if a is None or b is None:
        sizes.drop("a size is unknown")
    else:
        sizes.require(a, relation, b)


@overload
def broadcast_shapes(*shapes: ShapeLike, sizes: Sizes | None = None) -> Shape: ...
@overload
def broadcast_shapes(*shapes: ShapeLike | None, sizes: Sizes | None = None) -> Shape | None: ...
def broadcast_shapes(*shapes: ShapeLike | None, sizes: Sizes | None = None) -> Shape | None:
    """Return the shape that NumPy's broadcasting gives, claiming only what is certain.

    N with 3 is 3, and N with M is None, as either may be 1. A shape of None has an unknown rank,
    and so has the result. Raises `InferenceError` if two sizes conflict.

    With `sizes`, N with M is a formula, and that they broadcast is a condition.

    >>> broadcast_shapes(("N", 1), (3,))
    (Dim('N'), 3)
    """
    checked = [optional_shape(shape) for shape in shapes]
    ranked = [shape for shape in checked if shape is not None]
    plain = plain_broadcast(*ranked) if len(ranked) == len(checked) == 2 else None
    if plain is not None and (sizes is None or None not in plain):
        return plain if sizes is None else checked_sizes(sizes).simplify(plain)
    if sizes is None:
        result = certain_broadcast(ranked)
        # Names alone may all be 1, so the solver is needed only for formulas, or to word an error.
        columns = zip(_columns(ranked), reversed(result), strict=True)
        if any(n not in (1, size, None) and not plain_name(n) for c, size in columns for n in c):
            _broadcast(Sizes(), ranked)
    else:
        with checked_sizes(sizes):
            if len(ranked) < len(checked) and sum(shape != () for shape in checked) > 1:
                sizes.drop("a rank is unknown")
            result = _broadcast(sizes, ranked)
    return result if len(ranked) == len(checked) else None


def certain_broadcast(shapes: list[Shape]) -> Shape:
    """Return the sizes of a broadcast that rest on no condition, and None for the others."""
    result = []
    for column in _columns(shapes):
        first, *others = [size for size in dict.fromkeys(column) if size != 1] or [1]
        numbers = (size for size in (first, *others) if isinstance(size, int))
        result.append(next(numbers, None) if others else first)
    return tuple(reversed(result))


def stretched(sizes: Sizes, size: Dimension, target: Dimension) -> Dimension:
    """Require a size to be 1 or the target, and return what is then known of the target."""
    if size != 1 and (size != target or size is None):
        require_if_known(sizes, size, BROADCASTS_TO, target)
    return size if target is None and sizes.proves(size, "!=", 1) else target


def _columns(shapes: list[Shape]) -> list[Shape]:
    """Return the sizes on each axis, from the last."""
    return list(itertools.zip_longest(*map(reversed, shapes), fillvalue=1))


def _broadcast(sizes: Sizes, shapes: list[Shape]) -> Shape:
    result: list[Dimension] = []
    is_simple = True
    for column in _columns(shapes):
        if len(column) == 2 and (size := _of_two_names(sizes, *column)) is not None:
            result.append(size)
            continue
        is_simple = False
        # Integers go first, as they decide the most, and the unknown size last.
        distinct = sorted(dict.fromkeys(column), key=lambda n: (n is None, isinstance(n, Dim)))
        if None in column and len(column) - column.count(1) > 1:
            sizes.drop("a size is unknown")
        try:
            result.append(_along_axis(sizes, distinct))
        except InferenceError as error:
            listed = " with ".join(map(brief_shape, list(dict.fromkeys(shapes))[:_SHAPES_SHOWN]))
            cause = f"on axis {-1 - len(result)}, {error}"
            raise InferenceError(f"cannot broadcast {listed}: {cause}") from None
    return tuple(reversed(result)) if is_simple else sizes.simplify(tuple(reversed(result)))


def _of_two_names(sizes: Sizes, a: Dimension, b: Dimension) -> Dimension:
    """Do at once what `_along_axis` would for the commonest pair: names with nothing to prove."""
    ledger, first, second = sizes._ledger, plain_name(a), plain_name(b)
    if first is None or second is None or first == second or sizes.rigid:
        return None
    lows = {name: ledger.facts.loose_low(name) for name in (first, second)}
    notes = ledger.facts.notes
    has_sources = (BROADCASTS_WITH, a) in notes or (BROADCASTS_WITH, b) in notes
    if None in lows.values() or has_sources or sizes.broadcast == "equal":
        return None
    condition = Condition(a, BROADCASTS_WITH, b, (), ledger.origin)
    if ledger.facts.watch(clause_of(condition)):
        ledger.write(REQUIRED, condition)
    formula = polynomial.applied(MAX, tuple(map(polynomial.variable, sorted(lows))), (0, inf))
    if empties := [polynomial.variable(name) for name in sorted(lows) if not lows[name]]:
        least = polynomial.applied(MIN, (*empties, polynomial.ONE), (0, 1))
        formula = polynomial.multiply(formula, least)
    result = from_polynomial(formula)
    notes[BROADCASTS_WITH, result] = (a, b), frozenset([a, b, result])
    return result


def _along_axis(sizes: Sizes, column: list[Dimension]) -> Dimension:
    """Return the size that the sizes on one axis broadcast to, or raise `InferenceError`."""
    parts: list[Dim | int] = []
    met: frozenset[Dim | int] = frozenset()
    for size in (size for size in column if size is not None and size != 1):
        own_parts, own_met = _sources(sizes, size)
        if own_met >= met:
            parts, met = list(own_parts), own_met
        elif not own_met <= met:
            for part in own_parts:
                parts = _with_part(sizes, parts, part)
            met |= own_met
    parts = list(dict.fromkeys(sizes.simplify(parts))) or [1]
    # One formula in all the parts stays flat, however often they meet again. It has each twice.
    if len(parts) > 1 and 2 * polynomial.total_weight(*map(to_polynomial, parts)) > MAX_WEIGHT:
        parts = [sizes._ledger.abbreviated(*parts)]
    result = sizes.simplify(broadcast_of(*parts))
    if isinstance(result, Dim) and 1 < len(met) <= _SIZES_KEPT:
        sizes._ledger.facts.notes[BROADCASTS_WITH, result] = tuple(parts), met | {result}
    return result if None not in column or sizes.proves(result, "!=", 1) else None


def _with_part(sizes: Sizes, parts: list[Dim | int], new: Dim | int) -> list[Dim | int]:
    """Require a size to broadcast with each of some, and return those that may give the result.

    Sizes broadcast together if each pair does, which reads better than one formula would.
    """
    kept, is_needed = [], True
    for old in parts:
        sizes.require(old, BROADCASTS_WITH, new)  # What this teaches often makes the two one size.
        a, b = sizes.simplify((old, new))
        if is_needed and (sizes.broadcast == "equal" or _absorbs(sizes, a, b)) and a != 1:
            is_needed = False
        if not (is_needed and _absorbs(sizes, b, a)):
            kept.append(old)
    return kept + [new] * is_needed


def _sources(sizes: Sizes, size: Dim | int) -> _Sources:
    known: _Sources | None = sizes._ledger.facts.notes.get((BROADCASTS_WITH, size))
    return known or ((size,), frozenset([size]))


def _absorbs(sizes: Sizes, a: Dim | int, b: Dim | int) -> bool:
    """Whether `a` is 1 only if `b` is, so that it is their broadcast."""
    facts = sizes._ledger.facts
    if b in (a, 1) or sizes.proves(a, "!=", 1):
        return True
    both_1 = Condition(a, "==", b, [Condition(a, "==", 1)])
    return are_related(facts, a, b) and facts.entails(clause_of(both_1))
