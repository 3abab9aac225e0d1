"""The record behind a `Sizes`: what was required, assumed and left out, and the facts from it."""

from __future__ import annotations

import collections
import contextlib
import copy
import itertools
from typing import Any, Final, NamedTuple, TypeAlias

from typeir._sizes import polynomial
from typeir._sizes.claims import TESTS, Clause
from typeir._sizes.dims import Dim, Dimension, from_polynomial, to_polynomial
from typeir._sizes.facts import Facts, Mark
from typeir._sizes.polynomial import Polynomial, symbols
from typeir._sizes.shapes import broadcast_of
from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir.shapes._conditions import RELATIONS, Condition, brief_condition, clause_of, rewritten
from typeir.shapes._reducing import summary

REQUIRED: Final = "required"
RANGE: Final = "range"
ASSUMED: Final = "assumed"
IMPLIED: Final = "implied"
"""True of every run by itself, as that an operand's size is not negative."""
GAP: Final = "gap"
"""A requirement that no condition states."""

_MAX_DEFINED: Final = 200
"""The most terms with which a condition spells out an abbreviation."""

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
        self.origin: object = None
        """What `Sizes.at` was given."""
        self.definitions: dict[str, tuple[Dim | int, ...]] = {}
        """For each name that abbreviates a formula, the sizes of which that is the broadcast."""
        self._spelled: dict[str, Polynomial | None] = {}
        """The same without other abbreviations, or None where that is too long."""
        self._numbers = {"_": itertools.count(1), "_i": itertools.count(1)}
        self._marks: list[tuple[Mark, int, int]] = []
        """For each open step, the facts and the counts of entries and of names as it began."""
        self._report: Report | None = None

    def copy(self) -> Ledger:
        """Return a ledger that learns apart from this one."""
        other = copy.copy(self)
        other.facts, other.log, other._marks = Facts(self.facts), self.log.copy(), []
        return other

    def __enter__(self) -> None:
        self._marks.append((self.facts.mark(), len(self.log), len(self.facts.met)))

    def __exit__(self, error: object, *_: object) -> None:
        if error is not None:
            self.undo()
        self._marks.pop()
        if not self._marks:
            self.facts.journal.clear()

    def undo(self, *, keeps_names: bool = False) -> list[Entry]:
        """Forget what the innermost step has learnt so far, and return what it wrote."""
        mark, length, names = self._marks[-1]
        self.facts.undo(mark)
        if not keeps_names:
            self.facts.forget_names(names)
        entries, self.log[length:], self._report = self.log[length:], [], None
        return entries

    def of_this_step(self) -> list[Any]:
        """Return every condition that has been logged since the innermost step began."""
        return [entry for kind, entry in self.log[self._marks[-1][1] :] if kind != GAP]

    def write(self, kind: str, entry: Condition | Gap) -> None:
        self.log.append((kind, entry))
        self._report = None

    def learn(self, kind: str, *conditions: Condition) -> bool:
        """Log conditions and use them. If they cannot hold, change nothing and return False."""
        with self:
            for condition in conditions:
                self.write(kind, condition)
            if all(self.facts.learn(clause_of(c)) for c in conditions):
                return True
            self.undo()
        return False

    def proves(self, a: Dimension, relation: str, b: Dimension) -> bool:
        if a is None or b is None:
            return False
        if type(a) is int is type(b) and relation in TESTS:
            return bool(TESTS[relation](a, b))
        facts = self.facts
        answer: bool | None = facts.answers.get((a, relation, b))
        if answer is None:
            p, q = facts.simplify(to_polynomial(a)), facts.simplify(to_polynomial(b))
            try:
                clause = RELATIONS[relation].clause(p, q)
            except InvalidTypeError:  # The difference is past a limit.
                return False
            if len(clause) > 1:  # Clauses come and go without emptying the answers.
                return facts.entails(clause)
            answer = facts.proves(clause[0])
            if not facts.is_spent:
                facts.answers.keep((a, relation, b), answer)
        return answer

    def assume(self, kind: str, a: Dimension, relation: str, b: Dimension) -> None:
        """Take a relation as given. Raises `InferenceError` if it is certain to be false."""
        if not self.proves(a, relation, b) and a is not None and b is not None:
            c = Condition(a, relation, b, (), self.origin)
            with contextlib.suppress(InvalidTypeError):  # What goes past a limit teaches nothing.
                if not self.learn(kind, c):
                    raise self.impossible(c)

    def confine(self, kind: str, name: Dim, low: Dimension, high: Dimension) -> Dim:
        """Assume a range for a name, and return the name."""
        try:
            with self:
                self.assume(kind, name, ">=", low)
                self.assume(kind, name, "<=", high)
        except InferenceError:
            error = InvalidTypeError if kind == RANGE else InferenceError
            cause = f"no size is from {brief(0 if low is None else low)} to {brief(high)}"
            raise error(f"the range of {brief(name)} is empty: {cause}") from None
        return name

    def new_name(self, prefix: str = "_") -> Dim:
        """Return a name that neither this ledger nor a copy has met. `_i` is for loops' turns."""
        names = (f"{prefix}{number}" for number in self._numbers[prefix])
        name = next(name for name in names if name not in self.facts.met)
        self.facts.fresh.add(name)
        return Dim(name)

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

    def abbreviated(self, *parts: Dim | int) -> Dim | int:
        """Return a name for a size, or for the broadcast of several."""
        names = self.facts.notes
        if parts not in names:
            lows, highs = zip(*map(self.bounds, parts), strict=True)
            low = max(lows) if min(n or 0 for n in lows) > 0 else 0
            high = None if None in highs else max(highs)
            names[parts] = name = self.confine(IMPLIED, self.new_name(), low, high)
            self.definitions[str(name)] = parts
        return self.simple(names[parts])

    def spelled_out(self, c: Condition) -> Condition:
        """Return a condition with formulas in the place of abbreviations, as far as is short."""
        if not self.definitions or self.definitions.keys().isdisjoint(c.symbols):
            return c
        for name in itertools.islice(self.definitions, len(self._spelled), None):
            self._spelled[name] = None
            with contextlib.suppress(InvalidTypeError):
                formula = broadcast_of(*self.definitions[name])
                self._spelled[name] = self._expanded(to_polynomial(formula))
        return rewritten(c, lambda p: p if (q := self._expanded(p)) is None else q)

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
            logged: dict[str, list[Any]] = collections.defaultdict(list)
            for kind, entry in self.log:
                logged[kind].append(entry)
            fresh, gaps = self.facts.fresh, logged[GAP]
            required = list(map(self.spelled_out, logged[REQUIRED]))
            assumed = [c for c in logged[ASSUMED] if fresh.isdisjoint(c.symbols)]
            given = logged[RANGE] + assumed
            conditions = summary(required, given, {name for c in assumed for name in c.symbols})
            for c in conditions:
                if name := min(c.symbols & fresh, default=None):
                    is_long = name in self.definitions
                    nature = "stands for a long formula" if is_long else "depends on data"
                    gaps.append((c.origin, f"{brief_condition(c)} rests on {name}, which {nature}"))
            checks = [(clause_of(c), c) for c in given + conditions]
            self._report = Report(tuple(conditions), tuple(gaps), checks)
        return self._report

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
