"""Arithmetic on inclusive ranges of integers, whose ends may be infinite."""

from math import inf
from typing import TypeAlias

Bound: TypeAlias = int | float
"""An integer, or an infinity."""
Interval: TypeAlias = tuple[Bound, Bound]

EVERYTHING: Interval = -inf, inf


def intersect(a: Interval, b: Interval) -> Interval:
    """Return what both hold. If that is nothing, its ends are in the wrong order."""
    return max(a[0], b[0]), min(a[1], b[1])


def multiply(a: Interval, b: Interval) -> Interval:
    """Return the range of a product."""
    corners = [x * y if x and y else 0 for x in a for y in b]
    return min(corners), max(corners)


def floor_divide(a: Interval, b: Interval) -> Interval:
    """Return the range of a quotient, over the divisors other than 0."""
    divisors = [y for y in (*b, -1, 1) if y and b[0] <= y <= b[1]]
    corners = [floor(x, y) for x in a for y in divisors]
    return (min(corners), max(corners)) if corners else EVERYTHING


def floor(x: Bound, y: Bound) -> Bound:
    """Return `x // y`, or what it tends to."""
    if isinstance(x, float):
        return x if y > 0 else -x
    if isinstance(y, float):
        return -1 if x and (x < 0) != (y < 0) else 0
    return x // y


def ceiling(x: Bound, y: int) -> Bound:
    """Return `x / y`, rounded up."""
    return -floor(-x, y)
