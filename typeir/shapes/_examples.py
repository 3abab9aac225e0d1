"""A short search for values that meet conditions."""

import collections
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from typeir._sizes import polynomial
from typeir._sizes.claims import Clause, is_true, names_of
from typeir._sizes.division import FLOOR
from typeir._sizes.facts import Facts, Mark
from typeir._support.limits import MAX_DIMENSION

_MAX_TRIES: Final = 50_000
_WRONG_GUESS: Final = 100
"""How many tries by arithmetic one value counts for that the solver has to refute."""
_MAX_DISTANCE: Final = 2048
_FEW_VALUES: Final = 12


class Search:
    """Looks for values near some others. It gives up after a fixed effort."""

    def __init__(self, facts: Facts, clauses: Sequence[Clause], near: Mapping[str, int]) -> None:
        self._facts, self._near = facts, near
        self._clauses = [(names_of(clause), clause) for clause in clauses]
        self._tries = 0

    def one_change(self, names: Sequence[str]) -> dict[str, int] | None:
        """Return the least change to one of the names that meets every clause, if there is one."""
        clauses = [clause for used, clause in self._clauses if used <= self._near.keys()]
        changes = []
        for name in names:
            for value in itertools.islice(self._options(name, dict(self._near), clauses), 1):
                changes.append((abs(value - self._near[name]), name, value))
        return dict([min(changes)[1:]]) if changes else None

    def values(self, names: Sequence[str]) -> dict[str, int] | None:
        """Give each name in turn the nearest value that the solver allows, and go back if stuck."""
        places = {name: place for place, name in enumerate(names)}
        due = collections.defaultdict(list)
        for used, clause in self._clauses:
            due[max(used, key=places.__getitem__, default=None)].append(clause)
        if not all(is_true(clause, {}) for clause in due[None]):
            return None
        # A few values for each name come first, so that a bad early choice is not held for long.
        # Where all else fails, empty arrays often do.
        zeros = dict.fromkeys(names, 0)
        for near, width in (self._near, _FEW_VALUES), (self._near, None), (zeros, _FEW_VALUES):
            self._near = near
            if (found := self._backtrack(names, due, width)) is not None:
                return found
        return None

    def _backtrack(
        self, names: Sequence[str], due: Mapping[str | None, list[Clause]], width: int | None
    ) -> dict[str, int] | None:
        values: dict[str, int] = {}
        stack: list[tuple[Iterator[int], Mark]] = []
        options: Iterator[int] | None = None
        self._tries = -len(names)
        try:
            while len(stack) < len(names):
                name = names[len(stack)]
                options = options or itertools.islice(self._options(name, values, due[name]), width)
                if (value := next(options, None)) is not None:
                    stack.append((options, self._facts.begin()))
                    claim = polynomial.shift(polynomial.variable(name), -value), "=="
                    if self._facts.learn((claim,)):
                        options = None
                        continue
                if not stack:
                    return None
                options, mark = stack.pop()
                self._facts.end(mark, keep=False)
                self._tries += _WRONG_GUESS
            return values
        finally:
            for _, mark in reversed(stack):
                self._facts.end(mark, keep=False)

    def _options(self, name: str, values: dict[str, int], clauses: list[Clause]) -> Iterator[int]:
        """Yield a name's values that meet the clauses, nearest first. Each is put in `values`."""
        low, high = self._facts.known.bounds(self._facts.simplify(polynomial.variable(name)))
        low, high = max(low, 0), min(high, MAX_DIMENSION)
        start = int(min(max(self._near.get(name, 1), low), high))
        distances = range(int(min(max(start - low, high - start), _MAX_DISTANCE)) + 1)
        # Farther off, only the multiples of each divisor are tried.
        far = (way * start % d or d for d in _divisors(clauses) for way in (1, -1))
        for distance in itertools.chain(distances, sorted(n for n in far if n not in distances)):
            for value in dict.fromkeys((start + distance, start - distance)):
                values[name], self._tries = value, self._tries + 1
                if self._tries > _MAX_TRIES:
                    return
                if low <= value <= high and all(is_true(clause, values) for clause in clauses):
                    yield value


def _divisors(clauses: list[Clause]) -> set[int]:
    atoms = (atom for clause in clauses for p, _ in clause for atom in polynomial.applications(p))
    return {polynomial.constant_term(a.operands[1]) or 1 for a in atoms if a.operation is FLOOR}
