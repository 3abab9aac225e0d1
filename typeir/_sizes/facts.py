"""The state behind a `Sizes`: claims that were learnt, what follows from them, and undoing them."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections.abc import Iterator
from typing import Any, Final, TypeAlias, TypeVar

from typeir._sizes import polynomial
from typeir._sizes.bounds import Knowledge
from typeir._sizes.claims import RELATIONS, Claim, opposite
from typeir._sizes.dims import Dim, Dimension, from_polynomial, to_polynomial
from typeir._sizes.division import FLOOR
from typeir._sizes.polynomial import Atom, Polynomial, constant, is_constant, negate, shift
from typeir._sizes.simplification import reduced_atom, restated, without_halves, without_remainder
from typeir._sizes.solutions import resolved, solve
from typeir._support.errors import InvalidTypeError

_ANSWERS_KEPT: Final = 4096
_PASSES: Final = 4
"""How often a size is simplified again. Each pass is sound by itself."""
_CLAIMS_TRIED: Final = 8
"""How many of the latest claims about a name a supposition looks at again."""

Key = TypeVar("Key")
Value = TypeVar("Value")
_Journal: TypeAlias = list[tuple[dict[Any, Any], Any, Any]]
_Chain: TypeAlias = "tuple[Claim, _Chain] | None"
History: TypeAlias = tuple[frozenset[Dim | int], frozenset[Dim | int]]
"""Of a size that broadcasting gave: the sizes in its formula, and all that went into it."""
Mark: TypeAlias = tuple[int, Knowledge, dict[Any, Any]]


class _Table(dict[Key, Value]):
    """A dict, with no None among its values, that notes in a journal what each write replaces."""

    __slots__ = ("journal",)
    journal: _Journal

    def __setitem__(self, key: Key, value: Value) -> None:
        self.journal.append((self, key, self.get(key)))
        super().__setitem__(key, value)


class Facts:
    """Proves and simplifies by what it has learnt. Learn only between `begin` and `end`."""

    def __init__(self) -> None:
        self.known = Knowledge()
        self.answers: dict[Any, Any] = {}
        """What was worked out since the last thing was learnt."""
        self.met: dict[str, int] = {}
        """The place of each name in the order in which they came."""
        self.fresh: set[str] = set()
        self._journal: _Journal = []
        self._depth = 0
        self._values: dict[str, Dimension] = self._table({})
        self._claims: dict[str, _Chain] = self._table({})
        """For each name, the claims to learn again when it gets a value, latest first."""
        self._tied: dict[str, bool] = self._table({})
        """The names in equations that gave no name a value."""
        self._nonzero: dict[Polynomial, bool] = self._table({})
        self.abbreviations: dict[Dim | int, Dim] = self._table({})
        self.broadcasts: dict[Dim | int, History] = self._table({})

    def copy(self) -> Facts:
        """Return facts that learn apart from these, but share the set of fresh names."""
        other = copy.copy(self)
        other.known, other.answers, other.met = self.known.copy(), {}, self.met.copy()
        other._journal, other._depth = [], 0
        for name, table in vars(self).items():
            if isinstance(table, _Table):
                setattr(other, name, other._table(table))
        return other

    def begin(self) -> Mark:
        """Return a mark to which `end` can go back."""
        self._depth += 1
        return len(self._journal), self.known, self.answers

    def end(self, mark: Mark, keep: bool) -> None:
        """Keep what was learnt since the mark, or forget it."""
        self._depth -= 1
        if not keep:
            length, self.known, self.answers = mark
            while len(self._journal) > length:
                table, key, value = self._journal.pop()
                if value is None:
                    del table[key]
                else:
                    table.update({key: value})
        elif not self._depth and (self._journal or self.known is not mark[1]):
            self.known.keep()
            self._journal.clear()

    def meet(self, p: Polynomial) -> None:
        """Note the names in `p`."""
        for name in sorted(polynomial.symbols(p)):
            self.met.setdefault(name, len(self.met))

    def simplify(self, p: Polynomial) -> Polynomial:
        """Return `p` in the light of what was learnt."""
        if is_constant(p):
            return p
        simple: Polynomial | None = self.answers.get(p)
        if simple is None:
            self.meet(simple := p)
            with contextlib.suppress(InvalidTypeError):  # It went past a limit, or divided by 0.
                for _ in range(_PASSES):
                    if simple == (simple := self._simpler(simple)):
                        break
            self.remember(p, simple)
        return simple

    def proves(self, claim: Claim) -> bool:
        """Whether a claim is certain."""
        p, relation = claim
        if is_constant(p):
            return bool(RELATIONS[relation].test(polynomial.constant_term(p), 0))
        answer: bool | None = self.answers.get(claim)
        if answer is None:
            answer = self.remember(claim, self._proves(self.simplify(p), relation))
        return answer

    def implies(self, premises: tuple[Claim, ...], conclusion: Claim) -> bool:
        """Whether the conclusion is certain wherever the premises are true."""
        answer: bool | None = self.answers.get(key := (premises, conclusion))
        if answer is None:
            mark = self.begin()
            try:
                is_possible = all(self.learn(premise, _CLAIMS_TRIED) for premise in premises)
                answer = not is_possible or self.proves(conclusion)
            finally:
                self.end(mark, keep=False)
            self.remember(key, answer)
        return answer

    def learn(self, claim: Claim, reach: int | None = None) -> bool:
        """Take a claim to be true. Return False if that is seen to be impossible."""
        pending = [(claim, False)]
        while pending:
            claim, is_restated = pending.pop()
            if self.proves(claim):
                continue
            if self.proves(opposite(claim)):
                return False
            claim = self.simplify(claim[0]), claim[1]
            with contextlib.suppress(InvalidTypeError):  # What goes past a limit teaches nothing.
                if not is_restated and (parts := restated(claim, self.known)) != [claim]:
                    pending += [(part, True) for part in parts]
                else:
                    pending += [(other, False) for other in self._record(*claim, reach)]
        return True

    def remember(self, question: object, answer: Value) -> Value:
        """Keep an answer until more is learnt, and return it."""
        if len(self.answers) >= _ANSWERS_KEPT:
            self.answers.clear()
        self.answers[question] = answer
        return answer

    def _table(self, items: dict[Key, Value]) -> dict[Key, Value]:
        table = _Table(items)
        table.journal = self._journal
        return table

    def _simpler(self, p: Polynomial) -> Polynomial:
        if self._values and not self._values.keys().isdisjoint(polynomial.symbols(p)):
            p = to_polynomial(resolved(from_polynomial(p), self._values)) or ()
        p = without_halves(polynomial.replace_atoms(p, self._reduced))
        if self._tied and not self._tied.keys().isdisjoint(polynomial.symbols(p)):
            for atom in dict.fromkeys(polynomial.applications(p)):
                if atom.operation is FLOOR:
                    p = without_remainder(p, atom, self.known)
            low, high = self.known.narrowed(p)
            return constant(int(low)) if low == high else p
        return p

    def _reduced(self, atom: Atom) -> Polynomial | None:
        if atom in self.answers:
            return self.answers[atom]  # type: ignore[no-any-return]
        return self.remember(atom, reduced_atom(atom, self.known, self.simplify))

    def _proves(self, p: Polynomial, relation: str) -> bool:
        if is_constant(p):
            return self.proves((p, relation))
        if relation == "!=":
            return p in self._nonzero or negate(p) in self._nonzero or self.known.is_never_zero(p)
        is_nonnegative = self.known.is_nonnegative(p)
        return is_nonnegative and (relation == ">=" or self.known.is_nonnegative(negate(p)))

    def _record(self, p: Polynomial, relation: str, reach: int | None) -> list[Claim]:
        """Record a claim that is neither proven nor refuted, and return what follows from it."""
        for side in (p, negate(p)) if relation == "!=" else ():
            if self.proves((side, ">=")):
                return [(shift(side, -1), ">=")]
        if relation == ">=" and self.proves((negate(p), ">=")):
            relation = "=="
        self.known, self.answers = self.known.branch(), {}
        names = polynomial.symbols(p)
        if relation == "==" and (solution := self._solve(p, names)):
            name, value = solution
            low, high = self.known.span(name)
            self._values[name] = value
            earlier = list(itertools.islice(_links(self._claims.get(name)), reach))
            q = polynomial.variable(name)
            limits = [] if isinstance(high, float) else [(shift(negate(q), high), ">=")]
            return [*earlier, *limits, (shift(q, -int(low)), ">=")]
        is_range = relation == ">=" and len(names) == 1 and not polynomial.applications(p)
        for name in () if is_range and len(p[0][0]) == 1 else names:
            self._claims[name] = (p, relation), self._claims.get(name)
            if relation == "==":
                self._tied[name] = True
        if relation == "!=":
            self._nonzero[p] = True
            return []
        is_possible = self.known.assume(p) and (relation == ">=" or self.known.assume(negate(p)))
        return [] if is_possible else [(polynomial.ONE, "==")]

    def _solve(self, zero: Polynomial, names: set[str]) -> tuple[str, Dimension] | None:
        """Solve for a fresh name if there is one, and by choice for the name that came last."""
        if not self._values.keys().isdisjoint(names):
            return None  # It could not be simplified.
        return solve(zero, sorted(names & self.fresh or names, key=lambda name: -self.met[name]))


def _links(chain: _Chain) -> Iterator[Claim]:
    while chain:
        claim, chain = chain
        yield claim
