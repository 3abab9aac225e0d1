"""The parts from which a system's promotion is declared: folds, lattices and operators."""

import functools
import graphlib
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self, TypeAlias

import attrs

from typeir._support.errors import InvalidTypeError, brief
from typeir._types.numbers import Number
from typeir.promotion._operands import is_specific

Rule: TypeAlias = Callable[[Sequence[Number]], Number | None]
"""The result for one or more numbers that the rule set knows, or None if it refuses them.

A rule sees all of its operands at once, because promotion is not always a fold.
"""
Unary: TypeAlias = Callable[[Number], Number | None]
Binary: TypeAlias = Callable[[Number, Number], Number | None]


def fold(pair: Binary, numbers: Iterable[Number | None]) -> Number | None:
    """Combine numbers two at a time, from the left. One refusal refuses them all."""
    return functools.reduce(lambda a, b: a and b and pair(a, b), numbers)


class Lattice:
    """An order, given as the types just above each type. Some pairs may have no upper bound."""

    def __init__(self, edges: Mapping[Number, Sequence[Number]]) -> None:
        self.types = tuple(dict.fromkeys(itertools.chain(edges, *edges.values())))
        self._above: dict[Number, frozenset[Number]] = {}
        try:
            for t in graphlib.TopologicalSorter(edges).static_order():
                self._above[t] = frozenset([t]).union(*(self._above[up] for up in edges.get(t, ())))
        except graphlib.CycleError as error:
            cycle = " < ".join(map(brief, reversed(error.args[1])))
            raise InvalidTypeError(f"not a lattice: it has the cycle {cycle}") from None
        # A set of upper bounds has a least member t exactly when it equals `_above[t]`.
        self._least = {above: t for t, above in self._above.items()}
        for a, b in itertools.combinations(self.types, 2):
            bounds = self._above[a] & self._above[b]
            if bounds and bounds not in self._least:
                least = bounds.difference(*(self._above[t] - {t} for t in bounds))
                first, second, *_ = (brief(t) for t in self.types if t in least)
                raise InvalidTypeError(
                    f"not a lattice: {brief(a)} and {brief(b)} have two least upper bounds, "
                    f"{first} and {second}; put one of those below the other"
                )

    @classmethod
    def of_chains(cls, *chains: Sequence[Number]) -> Self:
        """Return the order in which each of the chains rises."""
        edges: dict[Number, list[Number]] = {t: [] for chain in chains for t in chain}
        for chain in chains:
            for low, high in itertools.pairwise(chain):
                edges[low].append(high)
        return cls(edges)

    def join(self, numbers: Iterable[Number]) -> Number | None:
        """Return the least type that is above all the numbers, or None if none is."""
        return self._least.get(frozenset.intersection(*(self._above[t] for t in set(numbers))))


@attrs.frozen
class OfOperands:
    """A function of the operands' own numbers, which need not promote. It may be a user's."""

    function: Callable[..., Number | None]
    role: str
    """What an error calls the function."""

    def __call__(self, *numbers: Number) -> Number | None:
        """Return the function's answer, which must be a number or None."""
        result = self.function(*numbers)
        if result is None or is_specific(result):
            return result
        raise InvalidTypeError(
            f"{self.role} must give a concrete or weak number, or None, "
            f"got {brief(result)} for {brief(numbers)}"
        )


@attrs.frozen(kw_only=True)
class Operators:
    """What a system's operators make of the promoted type of their operands. None keeps it."""

    divide: Unary | OfOperands | None = None
    float_math: Unary | OfOperands | None = None
    sum: Unary | OfOperands | None = None
    abs: Unary | OfOperands | None = None
    can_store: Callable[[Number, Number], object] | None = None
    """Whether a result may be written into a target; None if arrays cannot be changed."""
