"""The parts from which a system's promotion is declared."""

import enum
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import attrs

from typeir._support.caches import memoized
from typeir._types.casting import is_within, reach_of
from typeir._types.numbers import Bool, Complex, Float, Number

Rule: TypeAlias = Callable[[Sequence[Number]], Number | None]
"""The result for one or more numbers that the rule set knows, or None if it refuses them.

A rule sees all of its operands at once, because promotion is not always a fold.
"""

Unary: TypeAlias = Callable[[Number], Number | None]


class Category(enum.IntEnum):
    """The sorts of number, from low to high."""

    BOOL = enum.auto()
    INTEGER = enum.auto()
    FLOAT = enum.auto()
    COMPLEX = enum.auto()


def category(t: Number) -> Category:
    """Return the sort of a concrete or weak number."""
    if isinstance(t, Complex):
        return Category.COMPLEX
    if isinstance(t, Float):
        return Category.FLOAT
    return Category.BOOL if isinstance(t, Bool) else Category.INTEGER


def is_inexact(t: Number) -> bool:
    """Whether `t` is a float or a complex number."""
    return category(t) >= Category.FLOAT


def width(t: Number) -> int:
    """Return the bits of a concrete number. A bool counts as one."""
    return 1 if isinstance(t, Bool) else t.bits


def folding(pair: Callable[[Number, Number], Number | None]) -> Rule:
    """Return the rule that combines its operands two at a time, from the left."""

    def rule(numbers: Sequence[Number]) -> Number | None:
        result = numbers[0]
        for t in numbers[1:]:
            if (combined := pair(result, t)) is None:
                return None
            result = combined
        return result

    return rule


def first_that_holds(order: Iterable[Number], holds: Callable[[Number, Number], bool]) -> Rule:
    """Return the rule that picks the first `t` in `order` with `holds(operand, t)` for all."""
    candidates = tuple(order)

    def rule(numbers: Sequence[Number]) -> Number | None:
        distinct = set(numbers)
        return next((t for t in candidates if all(holds(n, t) for n in distinct)), None)

    return rule


class Lossless:
    """The rule that picks the narrowest type that holds its operands, which may be of any format.

    The result is one of `types` or, if that is no wider, an operand. It is never of a lower
    category than an operand, not even for a float whose values are all integers.
    """

    def __init__(self, types: Iterable[Number]) -> None:
        self._limits = {t: _limits(t) for t in sorted(types, key=width)}
        # By the limits and not the operands, so that it keeps no format alive.
        self._narrowest = memoized(count=128)(self._search)

    def __call__(self, numbers: Sequence[Number]) -> Number | None:
        """Return the result, or None if no such type holds them all."""
        others = {t: _limits(t) for t in set(numbers).difference(self._limits)}
        limits = [others.get(t) or self._limits[t] for t in set(numbers)]
        needed = tuple(map(max, limits[0], *limits))
        listed = self._narrowest(needed)
        if not others:
            return listed
        holders = sorted((t for t in others if others[t] == needed), key=str)
        return min([*holders, listed] if listed else holders, key=width, default=None)

    def _search(self, needed: tuple[float, ...]) -> Number | None:
        return next((t for t, limits in self._limits.items() if is_within(needed, limits)), None)


def _limits(t: Number) -> tuple[float, ...]:
    return (*reach_of(t), category(t))


@attrs.frozen
class OfOperands:
    """An operator that takes its operands' own numbers, which need not promote."""

    function: Callable[..., Number | None]


@attrs.frozen(kw_only=True)
class Operators:
    """What a system's operators make of the promoted type of their operands. None keeps it."""

    divide: Unary | OfOperands | None = None
    float_math: Unary | OfOperands | None = None
    sum: Unary | OfOperands | None = None
    abs: Unary | OfOperands | None = None
    can_store: Callable[[Number, Number], object] | None = None
    """Whether a result may be written into a target; None if arrays cannot be changed."""
