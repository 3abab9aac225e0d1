"""Trying values on conditions, and a short search for values that meet them."""

import collections
import itertools
from collections.abc import Iterator, Mapping
from typing import Final, TypeAlias

from typeir._sizes import polynomial
from typeir._sizes.claims import Clause, is_true, names_of
from typeir._sizes.dims import Dim
from typeir._sizes.facts import Facts, Mark
from typeir._sizes.operations import FLOOR
from typeir._support.errors import InferenceError, brief
from typeir._support.limits import MAX_DIMENSION
from typeir.shapes._conditions import Condition, brief_condition

_MAX_TRIES: Final = 50_000
_WRONG_GUESS: Final = 100
"""How many tries by arithmetic one value counts for that the solver has to refute."""
_MAX_DISTANCE: Final = 2048
_FEW_VALUES: Final = 12
_NAMES_SHOWN: Final = 8

Values: TypeAlias = dict[str, int]
_Due: TypeAlias = Mapping[str | None, list[Clause]]


class Search:
    """Looks for values that meet the `checks`. It gives up after a fixed effort."""

    def __init__(self, facts: Facts, checks: list[tuple[Clause, Condition]]) -> None:
        self._facts, self._checks, self._tries = facts, checks, 0

    def check(self, values: Values) -> None:
        """Raise `InferenceError` for the first condition that the values are seen to break."""
        for name, value in values.items():
            if value < 0 and name in self._facts.met:
                raise self._refusal(Condition(name, ">=", 0), values)
        for clause, condition in self._checks:
            try:
                is_met = is_true(clause, values)
            except KeyError:
                continue
            if not is_met:
                raise self._refusal(condition, values)

    def example(self, near: Values) -> Values | None:
        """Search for values of the caller's names, and of any other that a condition has."""
        names = [*near, *(name for name in self._facts.met if name not in self._facts.fresh)]
        names += [name for _, c in self._checks for name in sorted(c.symbols)]
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        due = collections.defaultdict(list)
        for clause, _ in self._checks:  # Each is tried as soon as all its names have values.
            due[max(names_of(clause), key=places.__getitem__, default=None)].append(clause)
        if not all(is_true(clause, {}) for clause in due[None]):
            return None
        # A few values for each name come first, so that a bad early choice is not held for long.
        # Where all else fails, empty arrays often do.
        zeros = dict.fromkeys(names, 0)
        for starts, width in (near, _FEW_VALUES), (near, None), (zeros, _FEW_VALUES):
            with self._facts.trial():
                if (found := self._backtrack(list(places), due, starts, width)) is not None:
                    return found
        return None

    def _refusal(self, c: Condition, values: Values) -> InferenceError:
        got = {name: values[name] for name in sorted(c.symbols) if name in values}
        clauses = [clause for clause, _ in self._checks if names_of(clause) <= values.keys()]
        single_changes = [
            (abs(value - start), name, value)
            for name, start in got.items()
            for value in itertools.islice(self._options(name, start, dict(values), clauses), 1)
        ]
        nearest = dict([min(single_changes)[1:]]) if single_changes else self.example(values) or {}
        changes = {name: n for name, n in nearest.items() if values.get(name, n) != n}
        origin = "" if c.origin is None else f"{c.origin}: "
        advice = f"; the nearest that would do is {_listed(changes)}" if changes else ""
        error = InferenceError(f"{origin}{brief_condition(c)} is false for {_listed(got)}{advice}")
        error.origin, error.got, error.expected = c.origin, got, changes or None
        return error

    def _backtrack(
        self, names: list[str], due: _Due, near: Values, width: int | None
    ) -> Values | None:
        """Give each name in turn the nearest value that the solver allows, and go back if stuck."""
        values: Values = {}
        stack: list[tuple[Iterator[int], Mark]] = []
        options: Iterator[int] | None = None
        self._tries = -len(names)
        while len(stack) < len(names):
            name = names[len(stack)]
            if options is None:
                nearest = self._options(name, near.get(name, 1), values, due[name])
                options = itertools.islice(nearest, width)
            if (value := next(options, None)) is not None:
                stack.append((options, self._facts.mark()))
                claim = polynomial.shift(polynomial.variable(name), -value), "=="
                if self._facts.learn((claim,)):
                    options = None
                    continue
            if not stack:
                return None
            options, mark = stack.pop()
            self._facts.undo(mark)
            self._tries += _WRONG_GUESS
        return values

    def _options(self, name: str, near: int, values: Values, due: list[Clause]) -> Iterator[int]:
        """Yield a name's values that meet the clauses, nearest first. Each is put in `values`."""
        low, high = self._facts.known.bounds(self._facts.simplify(polynomial.variable(name)))
        low, high = max(low, 0), min(high, MAX_DIMENSION)
        start = int(min(max(near, low), high))
        for distance in _distances(start, int(max(start - low, high - start)), due):
            for value in dict.fromkeys((start + distance, start - distance)):
                values[name], self._tries = value, self._tries + 1
                if self._tries > _MAX_TRIES:
                    return
                if low <= value <= high and all(is_true(clause, values) for clause in due):
                    yield value


def _distances(start: int, reach: int, clauses: list[Clause]) -> Iterator[int]:
    """Yield every short distance, and then those to the nearest multiples of each divisor."""
    short = range(min(reach, _MAX_DISTANCE) + 1)
    yield from short
    atoms = (atom for clause in clauses for p, _ in clause for atom in polynomial.applications(p))
    divisors = {polynomial.constant_term(a.operands[1]) or 1 for a in atoms if a.operation is FLOOR}
    far = {way * start % divisor or divisor for divisor in divisors for way in (1, -1)}
    yield from sorted(distance for distance in far if distance not in short)


def _listed(values: Values) -> str:
    pairs = [f"{brief(Dim(name))} = {brief(n)}" for name, n in values.items()]
    return ", ".join(pairs[:_NAMES_SHOWN] + ["..."] * (len(pairs) > _NAMES_SHOWN))
