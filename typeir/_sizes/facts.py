"""The solver: clauses that were learnt, what follows from them, and undoing them.

A claim is first restated in simpler claims. An equation that gives one name a value is used to
eliminate that name, and anything else becomes a range for the prover in `bounds`. A clause of
several claims waits until all but one are refuted, and then that one is learnt (unit propagation).
Every write goes through a journal, so that going back costs only what was learnt.

Take the clause `N == 1 or M == 1 or N == M`. Learning `N >= 2` refutes its first claim. Learning
`2*M == 6` is restated as `M == 3`, which replaces M and refutes the second. So N is 3.
"""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Final, TypeAlias, TypeVar

from typeir._sizes import operations, polynomial
from typeir._sizes.bounds import Knowledge
from typeir._sizes.claims import TESTS, Claim, Clause, names_of, opposite, restated
from typeir._sizes.dims import Dimension, from_polynomial, names_in, substitute_dim, to_polynomial
from typeir._sizes.operations import FLOOR, contenders
from typeir._sizes.polynomial import (
    Application,
    Atom,
    Polynomial,
    constant,
    constant_term,
    is_constant,
    multiply,
    negate,
    shift,
    subtract,
)
from typeir._support.caches import Cache
from typeir._support.errors import InvalidTypeError

_ANSWERS_KEPT: Final = 4096
_PASSES: Final = 4
"""How often a size is simplified again. Each pass is sound by itself."""
_RECENT: Final = 8
"""How many of the latest clauses about a name are looked at again, short of its getting a value."""

Key = TypeVar("Key")
Value = TypeVar("Value")
_Journal: TypeAlias = list[tuple[dict[Any, Any], Any, Any]]
_Chain: TypeAlias = "tuple[Clause, _Chain] | None"
Mark: TypeAlias = tuple[int, Knowledge, Cache[Any, Any]]


class _Table(dict[Key, Value]):
    """A dict, with no None among its values, that notes in a journal what each write replaces."""

    __slots__ = ("journal",)
    journal: _Journal

    def __setitem__(self, key: Key, value: Value) -> None:
        self.journal.append((self, key, self.get(key)))
        dict.__setitem__(self, key, value)


class Facts:
    """Proves and simplifies by what it has learnt. `Facts(other)` is a copy that learns apart."""

    def __init__(self, other: Facts | None = None) -> None:
        self.met: dict[str, int] = dict(other.met) if other else {}
        """The place of each name in the order in which they came."""
        self.fresh: set[str] = other.fresh if other else set()
        self.answers: Cache[Any, Any] = Cache(_ANSWERS_KEPT)
        """What was worked out since the last thing was learnt."""
        self.journal: _Journal = []
        self._proofs_left = math.inf
        contents = other._tables if other else [()] * 8
        self._tables: list[_Table[Any, Any]] = list(map(_Table, contents))
        for table in self._tables:
            table.journal = self.journal
        self.known = Knowledge(*self._tables[:2])
        self._values: dict[str, Dimension] = self._tables[2]
        self._claims: dict[str, _Chain] = self._tables[3]
        """For each name, the claims to learn again when it gets a value, latest first."""
        self._waiting: dict[str, _Chain] = self._tables[4]
        """For each name, the clauses of several claims that it may decide, latest first."""
        self._tied: dict[str, bool] = self._tables[5]
        """The names in equations that gave no name a value."""
        self._learnt: dict[frozenset[Claim], bool] = self._tables[6]
        """The clauses that are no range."""
        self.notes: dict[Any, Any] = self._tables[7]
        """Whatever its owner wants undone with the rest."""

    def mark(self) -> Mark:
        """Return a point to which `undo` can go back, until the journal is cleared."""
        return len(self.journal), self.known, self.answers

    def undo(self, mark: Mark) -> None:
        length, self.known, self.answers = mark
        while len(self.journal) > length:
            table, key, value = self.journal.pop()
            if value is None:
                del table[key]
            else:
                dict.__setitem__(table, key, value)

    @contextlib.contextmanager
    def trial(self) -> Iterator[None]:
        """Forget all that is learnt inside."""
        mark = self.mark()
        try:
            yield
        finally:
            self.undo(mark)

    def forget_names(self, count: int) -> None:
        """Keep only the first `count` names. All that was learnt of the others must be undone."""
        while len(self.met) > count:
            self.met.popitem()
            self.answers.clear()  # A name is met only by working something out.

    def loose_low(self, name: str) -> int | None:
        """Return the least value of a name of which no more is known than that it may be 1 or 2."""
        self.met.setdefault(name, len(self.met))
        low, high = self.known.span(name)
        is_loose = low <= 1 < high and name not in self._claims and name not in self._values
        return int(low) if is_loose else None

    def simplify(self, p: Polynomial) -> Polynomial:
        """Return `p` in the light of what was learnt."""
        if is_constant(p):
            return p
        simple: Polynomial | None = self.answers.get(p)
        if simple is None:
            for name in sorted(polynomial.symbols(simple := p)):
                self.met.setdefault(name, len(self.met))
            try:
                for _ in range(_PASSES):
                    if simple == (simple := self._simpler(simple)):
                        break
            except InvalidTypeError:  # It went past a limit, or divided by 0.
                pass
            self.answers.keep(p, simple)
        return simple

    def is_free(self, names: frozenset[str]) -> bool:
        """Whether nothing ties these names to others, so that a range says all about each."""
        return self._claims.keys().isdisjoint(names) and self._values.keys().isdisjoint(names)

    def proves(self, claim: Claim) -> bool:
        p, relation = claim
        if is_constant(p):
            return bool(TESTS[relation](constant_term(p), 0))
        answer: bool | None = self.answers.get(claim)
        if answer is None:
            self._proofs_left -= 1
            answer = self._proves(self.simplify(p), relation)
            if not self.is_spent:
                self.answers.keep(claim, answer)
        return answer

    @property
    def is_spent(self) -> bool:
        """Whether the `effort` is used up."""
        return self._proofs_left < 0

    @contextlib.contextmanager
    def effort(self, proofs: int) -> Iterator[None]:
        """Search for this many proofs at most, and after that use intervals alone."""
        outer, self._proofs_left = self._proofs_left, proofs
        try:
            yield
        finally:
            self._proofs_left = outer

    def entails(self, clause: Clause) -> bool:
        """Whether a clause is certain, though perhaps none of its claims is."""
        if any(map(self.proves, clause)) or self.has(clause):
            return True
        with self.trial():
            others = ((opposite(claim),) for claim in clause[:-1])
            return not all(self.learn(x, _RECENT) for x in others) or self.proves(clause[-1])

    def has(self, clause: Clause) -> bool:
        """Whether this very clause was learnt."""
        return _key(clause) in self._learnt

    def learn(self, clause: Clause, reach: float = math.inf) -> bool:
        """Take a clause to be true. Return False if that is seen to be impossible.

        `reach` limits how many earlier clauses a name's new value is tried in.
        """
        pending = [(clause, False)]
        while pending:
            clause, is_restated = pending.pop()
            # Two claims that are not refuted are enough to show that a clause must wait.
            possible = (c for c in clause if self.proves(c) or not self.proves(opposite(c)))
            claims = [(self.simplify(p), relation) for p, relation in itertools.islice(possible, 2)]
            if not claims:
                return False
            if any(map(self.proves, claims)):
                continue
            if len(claims) > 1:
                self.watch(clause)
                continue
            try:
                if not is_restated and (parts := restated(claims[0], self.known)) != claims:
                    pending += [((part,), True) for part in parts]
                else:
                    pending += [(other, False) for other in self._record(*claims[0], reach)]
            except InvalidTypeError:  # What goes past a limit teaches nothing.
                continue
        return True

    def watch(self, clause: Clause) -> bool:
        """Look at a clause again when more is learnt of its names. Return whether it is new."""
        if self._values and not self._values.keys().isdisjoint(names_of(clause)):
            clause = tuple([(self.simplify(p), relation) for p, relation in clause])
        if is_new := (key := _key(clause)) not in self._learnt:
            self._learnt[key] = True
            if len(key) == 1:  # Its claims are one and the same, which is proven from here on.
                self.answers = Cache(_ANSWERS_KEPT)
            for name in names_of(clause):
                self._waiting[name] = clause, self._waiting.get(name)
        return is_new

    def _simpler(self, p: Polynomial) -> Polynomial:
        names = polynomial.symbols(p)
        if not self._values.keys().isdisjoint(names):
            p = to_polynomial(resolved(from_polynomial(p), self._values)) or ()
        values: dict[Atom, Polynomial] = {}
        for atom in polynomial.atoms(p):
            if atom not in self.answers:
                self.answers.keep(atom, self._reduced(atom))
            if (value := self.answers[atom]) is not None:
                values[atom] = value
        p = polynomial.replace_atoms(p, values)
        if len(atoms := polynomial.applications(p)) > 1:
            p = operations.folded(p)
        if self._tied.keys().isdisjoint(names):
            return p
        for atom in dict.fromkeys(atoms):
            if atom.operation is FLOOR:
                p = self._without_remainder(p, atom)
        low, high = self.known.narrowed(p)
        return constant(int(low)) if low == high else p

    def _reduced(self, atom: Atom) -> Polynomial | None:
        """Return a simpler form of an atom, if there is one."""
        known = self.known
        low, high = known.span(atom)
        if isinstance(atom, str) or low >= high:
            return constant(int(low)) if low == high else None
        operands = list(map(self.simplify, atom.operands))
        if picks := atom.operation.picks:
            operands = contenders(picks, operands, known)
            parts = [q for p in operands for q in operations.spread_quotient(p, picks)]
            if parts != operands and len(flat := contenders(picks, parts, known)) <= len(operands):
                operands = flat
        if tuple(operands) != atom.operands:
            return atom.operation.apply(*operands)
        if atom.operation is FLOOR and not is_constant(operands[1]):
            n, d = operands
            if known.is_negative(subtract(n, d)) and known.is_nonnegative(n):
                return polynomial.ZERO
        return None

    def _without_remainder(self, p: Polynomial, atom: Application) -> Polynomial:
        """Multiply a quotient out, or round it no more, if its remainder is known."""
        (n, d), (a, b) = atom.operands, polynomial.split(p, atom)
        if times := polynomial.divide_exactly(a, d):
            low, high = self.known.bounds(subtract(n, multiply(d, polynomial.variable(atom))))
            if low == high:
                return polynomial.add(multiply(times, shift(n, -int(low))), b)
        if a and is_constant(d) and (offset := constant_term(n)):
            low, high = self.known.bounds(operations.remainder(n := shift(n, -offset), d))
            if low == high:
                carry = (int(low) + offset) // constant_term(d)
                return polynomial.add(multiply(a, shift(operations.floor_divide(n, d), carry)), b)
        return p

    def _proves(self, p: Polynomial, relation: str) -> bool:
        if is_constant(p):
            return self.proves((p, relation))
        if self._learnt and self.has(((p, relation),)):
            return True
        if self.is_spent:
            low, high = self.known.narrowed(p)
            return {">=": low >= 0, "==": low == high == 0, "!=": low > 0 or high < 0}[relation]
        if relation == "!=":
            return self.known.is_never_zero(p)
        is_nonnegative = self.known.is_nonnegative(p)
        return is_nonnegative and (relation == ">=" or self.known.is_nonnegative(negate(p)))

    def _record(self, p: Polynomial, relation: str, reach: float) -> list[Clause]:
        """Record a claim that is neither proven nor refuted, and return what to learn next."""
        for side in (p, negate(p)) if relation == "!=" else ():
            if self.proves((side, ">=")):
                return [((shift(side, -1), ">="),)]
        if relation == ">=" and self.proves((negate(p), ">=")):
            relation = "=="
        self.known, self.answers = self.known.branch(), Cache(_ANSWERS_KEPT)
        names = polynomial.symbols(p)
        if relation == "==" and (solution := self._solve(p, names)):
            name, value = solution
            low, high = self.known.span(name)
            self._values[name] = value
            q = polynomial.variable(name)
            ends = [] if isinstance(high, float) else [shift(negate(q), high)]
            return [
                *_recent(self._waiting, names - {name}, _RECENT),
                *_recent(self._waiting, {name}, reach),
                *_recent(self._claims, {name}, reach),
                *(((end, ">="),) for end in (*ends, shift(q, -int(low)))),
            ]
        is_line = len(names) == 1 == len(p[0][0]) and not polynomial.applications(p)
        if not (is_line and relation == ">="):  # Its name's range would say all that it does.
            self._learnt[_key(((p, relation),))] = True
            for name in names:
                self._claims[name] = ((p, relation),), self._claims.get(name)
                if relation == "==":
                    self._tied[name] = True
        sides = {"!=": [], ">=": [p], "==": [p, negate(p)]}[relation]
        if not all(map(self.known.assume, sides)):
            return [()]
        self.known.commit()
        return _recent(self._waiting, names, 0 if self.is_spent else _RECENT)

    def _solve(self, zero: Polynomial, names: set[str]) -> tuple[str, Dimension] | None:
        """Solve for a fresh name if there is one, and by choice for the name that came last."""
        if not self._values.keys().isdisjoint(names):
            return None  # It could not be simplified.
        return solve(zero, sorted(names & self.fresh or names, key=lambda name: -self.met[name]))


def solve(zero: Polynomial, names: Iterable[str]) -> tuple[str, Dimension] | None:
    """Return one of the names and the value that makes `zero` 0, if that gives one by itself."""
    found = None
    for name in names:
        parts = polynomial.isolate(zero, name)
        if parts is None or not is_constant(parts[0]):
            continue
        value = polynomial.divide_exactly(negate(parts[1]), parts[0])
        if value is None:
            continue
        # From M = N + 1, a value for M holds for every N, and one for N does not for every M.
        if all(coefficient > 0 for _, coefficient in value):
            return name, from_polynomial(value)
        if constant_term(value) or any(coefficient > 0 for _, coefficient in value):
            found = found or (name, from_polynomial(value))
    return found


def resolved(size: Dimension, values: dict[str, Dimension]) -> Dimension:
    """Return a size in terms of the names that have no value, and update the values on the way."""

    def solved_in(size: Dimension) -> list[str]:
        return [name for name in names_in(size) if name in values]

    # A value may hold names that were solved later, in a chain too long for recursion.
    pending = [name for name in solved_in(size) if solved_in(values[name])]
    while pending:
        value = values[pending[-1]]
        if stale := [name for name in solved_in(value) if solved_in(values[name])]:
            pending += stale
        else:
            values[pending.pop()] = substitute_dim(value, values)
    return substitute_dim(size, values)


def _key(clause: Clause) -> frozenset[Claim]:
    """Return what a clause shares with those that differ only in order, or in signs."""
    return frozenset(
        [(negate(p), r) if r != ">=" and p and p[0][1] < 0 else (p, r) for p, r in clause]
    )


def _recent(chains: dict[str, _Chain], names: set[str], count: float) -> list[Clause]:
    """Return up to `count` of the latest clauses about each name."""
    found: list[Clause] = []
    for name in sorted(chains.keys() & names):
        chain, end = chains[name], len(found) + count
        while chain and len(found) < end:
            clause, chain = chain
            found.append(clause)
    return found
