"""The record behind a `Sizes`: what was required, assumed and left out, and the facts from it."""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
from collections.abc import Mapping
from typing import Any, Final, NamedTuple, TypeAlias

from typeir._sizes import polynomial
from typeir._sizes.claims import Clause, is_true
from typeir._sizes.dims import Dim, from_polynomial, to_polynomial
from typeir._sizes.facts import Facts, Mark
from typeir._sizes.polynomial import Polynomial, symbols
from typeir._sizes.shapes import broadcast_of
from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir.shapes._conditions import RELATIONS, Condition, clause_of, rewritten
from typeir.shapes._examples import Search
from typeir.shapes._summary import summary

REQUIRED: Final = "required"
RANGE: Final = "range"
ASSUMED: Final = "assumed"
IMPLIED: Final = "implied"
"""True of every run by itself, as that an operand's size is not negative."""
GAP: Final = "gap"
"""A requirement that no condition states."""

_MAX_DEFINED: Final = 200
"""The most terms with which a condition spells out an abbreviation."""
_NAMES_SHOWN: Final = 8

Gap: TypeAlias = tuple[object, str]
"""An origin and a reason."""
Entry: TypeAlias = tuple[str, Condition | Gap]


class Report(NamedTuple):
    """The record, as users read it."""

    conditions: tuple[Condition, ...]
    gaps: tuple[Gap, ...]
    checks: list[tuple[Clause, Condition]]
    """The ranges, the assumptions and the conditions."""


class Ledger:
    """A log of entries. As a context it is a step, which leaves no trace if it raises."""

    def __init__(self) -> None:
        self.facts = Facts()
        self.log: list[Entry] = []
        self.definitions: dict[str, tuple[Dim | int, ...]] = {}
        """For each name that abbreviates a formula, the sizes of which that is the broadcast."""
        self._spelled: dict[str, Polynomial | None] = {}
        """The same without other abbreviations, or None where that is too long."""
        self._numbers = {"_": itertools.count(1), "_i": itertools.count(1)}
        self._marks: list[tuple[Mark, int]] = []
        self._report: Report | None = None

    def copy(self) -> Ledger:
        """Return a ledger that learns apart from this one."""
        other = copy.copy(self)
        other.facts, other.log, other._marks = Facts(self.facts), self.log.copy(), []
        return other

    def __enter__(self) -> None:
        self._marks.append((self.facts.begin(), len(self.log)))

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self.facts.end(self._marks.pop()[0], keep=True)
        else:
            self.undo()

    def undo(self) -> list[Entry]:
        """End a step by forgetting it, and return what it wrote."""
        mark, length = self._marks.pop()
        self.facts.end(mark, keep=False)
        entries, self.log[length:], self._report = self.log[length:], [], None
        return entries

    def of_this_step(self) -> list[Any]:
        """Return every condition that has been logged since the innermost step began."""
        return [entry for kind, entry in self.log[self._marks[-1][1] :] if kind != GAP]

    def write(self, kind: str, entry: Condition | Gap) -> None:
        """Add to the log."""
        self.log.append((kind, entry))
        self._report = None

    def learn(self, kind: str, *conditions: Condition) -> bool:
        """Log conditions and use them. If they cannot hold, change nothing and return False."""
        self.__enter__()
        is_possible = False
        try:
            for condition in conditions:
                self.write(kind, condition)
            is_possible = all(self.facts.learn(clause_of(c)) for c in conditions)
        finally:
            self.__exit__(None if is_possible else True)
        return is_possible

    def new_name(self, prefix: str = "_") -> str:
        """Return a name that neither this ledger nor a copy has met. `_i` is for loops' turns."""
        names = (f"{prefix}{number}" for number in self._numbers[prefix])
        name = next(name for name in names if name not in self.facts.met)
        self.facts.fresh.add(name)
        return name

    def simple(self, size: Dim | int) -> Dim | int:
        """Return a size in its simplest known form."""
        if isinstance(size, int):
            return size
        p = self.facts.simplify(size._terms)
        return size if p == size._terms else from_polynomial(p)

    def bounds(self, size: Dim | int) -> tuple[int | None, int | None]:
        """Return the ends of a size's range, with None for no bound."""
        low, high = self.facts.known.bounds(self.facts.simplify(to_polynomial(size)))
        return low if isinstance(low, int) else None, high if isinstance(high, int) else None

    def spelled_out(self, c: Condition) -> Condition:
        """Return a condition with formulas in the place of abbreviations, as far as is short."""
        if self.definitions and not self.definitions.keys().isdisjoint(c.symbols):
            for name in itertools.islice(self.definitions, len(self._spelled), None):
                self._spelled[name] = None
                with contextlib.suppress(InvalidTypeError):
                    formula = broadcast_of(*self.definitions[name])
                    self._spelled[name] = self._expanded(to_polynomial(formula))
            return rewritten(c, lambda p: p if (q := self._expanded(p)) is None else q)
        return c

    def _expanded(self, p: Polynomial) -> Polynomial | None:
        values: Any = {name: self._spelled[name] for name in self._spelled.keys() & symbols(p)}
        with contextlib.suppress(InvalidTypeError):
            if None not in values.values():
                p = polynomial.substitute(p, values)
                return p if polynomial.weight(p) <= _MAX_DEFINED else None
        return None

    def report(self) -> Report:
        """Work out the conditions that users see, once until the log changes."""
        if self._report is None:
            fresh, of = self.facts.fresh, functools.partial(_entries, self.log)
            required = [self.spelled_out(c) for c in of(REQUIRED)]
            assumed = [c for c in of(ASSUMED) if fresh.isdisjoint(c.symbols)]
            given = of(RANGE) + assumed
            conditions = summary(required, given, {name for c in assumed for name in c.symbols})
            gaps = of(GAP) + [
                (c.origin, f"{_told(c)} rests on {min(names)}, which {self._nature(min(names))}")
                for c in conditions
                if (names := c.symbols & fresh)
            ]
            checks = [(clause_of(c), c) for c in given + conditions]
            self._report = Report(tuple(conditions), tuple(gaps), checks)
        return self._report

    def _nature(self, name: str) -> str:
        return "stands for a long formula" if name in self.definitions else "depends on data"

    def first_broken(self, values: Mapping[str, int]) -> Condition | None:
        """Return the first range, assumption or condition that these values are seen to break."""
        for name, value in values.items():
            if value < 0 and name in self.facts.met:
                return Condition(name, ">=", 0)
        for clause, condition in self.report().checks:
            try:
                if not is_true(clause, values):
                    return condition
            except KeyError:
                continue
        return None

    def example(self, near: Mapping[str, int]) -> dict[str, int] | None:
        """Search for values of the caller's names, and of any other that a condition has."""
        checks, fresh = self.report().checks, self.facts.fresh
        names = [*near, *(name for name in self.facts.met if name not in fresh)]
        names = list(dict.fromkeys(names + [n for _, c in checks for n in sorted(c.symbols)]))
        return Search(self.facts, [clause for clause, _ in checks], near).values(names)

    def broken(self, c: Condition, values: Mapping[str, int]) -> InferenceError:
        """Return the error for values that break a condition."""
        got = {name: values[name] for name in sorted(c.symbols) if name in values}
        search = Search(self.facts, [clause for clause, _ in self.report().checks], values)
        nearest = search.one_change(list(got)) or self.example(values) or {}
        changes = {name: n for name, n in nearest.items() if values.get(name, n) != n}
        origin = "" if c.origin is None else f"{c.origin}: "
        advice = f"; the nearest that would do is {_listed(changes)}" if changes else ""
        error = InferenceError(f"{origin}{_told(c)} is false for {_listed(got)}{advice}")
        error.origin, error.got, error.expected = c.origin, got, changes or None
        return error

    def impossible(self, c: Condition) -> InferenceError:
        """Return the error for a relation that is certain to be false."""
        sides = map(self._described, (c.left, c.right))
        error = InferenceError(RELATIONS[c.relation].words.format(*sides))
        error.origin = c.origin
        return error

    def _described(self, size: Dim | int) -> str:
        """Return the text of a size, with what was learnt of it."""
        if (simple := self.simple(size)) != size:
            return f"{brief(size)} (which is {brief(simple)})"
        low, high = self.bounds(size)
        if isinstance(size, int) or (low, high) == Ledger().bounds(size):
            return brief(size)
        ends = [("least", low), ("most", high)]
        words = " and ".join(f"at {end} {brief(n)}" for end, n in ends if n is not None)
        return f"{brief(size)} (which is {words})"


def _entries(log: list[Entry], kind: str) -> list[Any]:
    return [entry for each, entry in log if each == kind]


def _told(c: Condition) -> str:
    text = str(c)
    return text if len(text) <= 200 else f"{text[:200]}..."


def _listed(values: Mapping[str, int]) -> str:
    pairs = [f"{brief(Dim(name))} = {brief(n)}" for name, n in values.items()]
    return ", ".join(pairs[:_NAMES_SHOWN] + ["..."] * (len(pairs) > _NAMES_SHOWN))
