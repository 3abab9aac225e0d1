"""Promotion as the least upper bound in a partial order."""

import graphlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from typeir._support.errors import InvalidTypeError, brief, quote
from typeir._types.numbers import Number
from typeir.promotion._rule_parts import Rule


class Lattice:
    """An order, given as the types just above each type. Some pairs may have no upper bound."""

    def __init__(self, edges: Mapping[Number, Sequence[Number]]) -> None:
        self.types = tuple(dict.fromkeys(itertools.chain(edges, *edges.values())))
        self._above: dict[Number, frozenset[Number]] = {}
        for t in _from_the_top(edges):
            self._above[t] = frozenset([t]).union(*(self._above[up] for up in edges.get(t, ())))
        # A set of upper bounds has a least member t exactly when it equals `_above[t]`.
        self._least = {above: t for t, above in self._above.items()}
        for a, b in itertools.combinations(self.types, 2):
            self._check_pair(a, b)

    def join(self, numbers: Sequence[Number]) -> Number | None:
        """Return the least type that is above all the numbers, or None if none is."""
        return self._least.get(frozenset.intersection(*(self._above[t] for t in set(numbers))))

    def _check_pair(self, a: Number, b: Number) -> None:
        bounds = self._above[a] & self._above[b]
        if bounds and bounds not in self._least:
            least = bounds.difference(*(self._above[t] - {t} for t in bounds))
            first, second, *_ = (brief(t) for t in self.types if t in least)
            raise InvalidTypeError(
                f"not a lattice: {brief(a)} and {brief(b)} have two least upper bounds, {first} "
                f"and {second}; put one of those below the other"
            )


def extended(name: str, pairs: Mapping[Any, Any], edges: Mapping[Number, Sequence[Number]]) -> Rule:
    """Return the rule of the lattice that has these results for its pairs, with more edges."""
    # Some rules never compute in a type: C reads a char as an int.
    read_as: dict[Number, Number] = {a: result or a for (a, b), result in pairs.items() if a is b}

    def read(numbers: Iterable[Number]) -> list[Number]:
        return [read_as.get(t, t) for t in numbers]

    nodes = dict.fromkeys(read_as.values())
    above = {a: [b for b in nodes if b is not a and pairs.get((a, b)) is b] for a in nodes}
    try:
        order = Lattice(above)
        is_lattice = all(order.join(read(pair)) is result for pair, result in pairs.items())
    except InvalidTypeError:
        is_lattice = False
    if not is_lattice:
        raise InvalidTypeError(
            f"the {quote(name)} rules are no lattice, as check_laws shows, so they cannot be "
            "extended; build on them with RuleSet.from_function"
        )
    for low, highs in edges.items():
        above.setdefault(read_as.get(low, low), []).extend(read(highs))
    order = Lattice(above)
    return lambda numbers: order.join(read(numbers))


def _from_the_top(edges: Mapping[Number, Sequence[Number]]) -> list[Number]:
    try:
        return list(graphlib.TopologicalSorter(edges).static_order())
    except graphlib.CycleError as error:
        cycle = " < ".join(map(brief, reversed(error.args[1])))
        raise InvalidTypeError(f"not a lattice: it has the cycle {cycle}") from None
