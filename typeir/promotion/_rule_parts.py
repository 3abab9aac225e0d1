"""The parts from which a system's promotion is declared."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol, TypeAlias

import attrs

from typeir._types.base import Type
from typeir._types.number_table import NUMBER_TYPES
from typeir._types.numbers import Bool, Complex, Float, Number

Rule: TypeAlias = Callable[[Sequence[Number]], Number | None]
"""The result for one or more numbers that the rule set knows, or None if it refuses them.

A rule sees all of its operands at once, because promotion is not always a fold.
"""

Unary: TypeAlias = Callable[[Number], Number | None]


class Rules(Protocol):
    """What the modules below `RuleSet` may ask of one."""

    @property
    def name(self) -> str: ...
    @property
    def types(self) -> tuple[Number, ...]: ...
    @property
    def _defaults(self) -> Mapping[Number, Number]: ...
    @property
    def _known(self) -> frozenset[Type]: ...
    @property
    def _built_in(self) -> Mapping[str, "Rules"]: ...
    def try_promote(self, *types: Type) -> Type | None: ...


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


BY_WIDTH = tuple(sorted(NUMBER_TYPES, key=lambda t: 1 if isinstance(t, Bool) else t.bits))
"""The concrete numbers, narrowest first. A bool counts as one bit."""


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


@attrs.frozen(kw_only=True)
class Operators:
    """What a system's operators make of the promoted type of their operands."""

    divide: Unary
    float_math: Unary
    sum: Unary
    abs: Unary
    can_store: Callable[[Number, Number], bool] | None
    """Whether a result may be written into a target; None if arrays cannot be changed."""
