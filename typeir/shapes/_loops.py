"""What a condition inside a loop needs of the sizes outside it.

A condition fails on a turn where all its guards hold and its relation does not. If there is such a
turn, then there is a last one. That is the loop's last turn or, for claims that are linear in the
turn, one where a claim is about to change. So it is enough to require the condition at those few
turns. `k < M` on turns 0 to `N-1` fails later too if it fails once, which leaves `N-1 < M`.

A `min` or `max` of the turn is first split into cases, and a quotient into remainders.
"""

from collections.abc import Iterator
from math import inf
from typing import Final

import attrs

from typeir._sizes import polynomial
from typeir._sizes.claims import opposite
from typeir._sizes.dims import Dim, from_polynomial, to_polynomial
from typeir._sizes.polynomial import Application, Atom, Polynomial, is_constant
from typeir._support.errors import InvalidTypeError
from typeir.shapes._conditions import Condition, clause_of, rewritten, terms_of
from typeir.shapes._ledger import GAP, Ledger

_MAX_CASES: Final = 16


class Turns:
    """Takes a loop's `turn`, a new name that counts from 0 to `last`, out of conditions."""

    def __init__(self, ledger: Ledger, last: Dim | int) -> None:
        self.turn, self.last = ledger.new_name("_i"), last
        self._name, self._ledger, self._older = str(self.turn), ledger, len(ledger.facts.met)
        self._is_exact = True
        """False once the results are only necessary, and not enough."""

    def without_turn(self, c: Condition) -> list[Condition]:
        """Return what says that a condition holds on each turn, if there is any. Log any gap."""
        c, facts = self._ledger.spelled_out(c), self._ledger.facts
        # A size from data that was made inside may be another on each turn.
        from_data = (c.symbols & facts.fresh) - {self._name}
        self._is_exact = all(facts.met.get(name, inf) < self._older for name in from_data)
        try:
            conditions = self._for_all(c, self.last, 1) if self._is_exact else []
            if sum(len(each.guards) - len(c.guards) for each in conditions) > 2 * _MAX_CASES:
                self._is_exact = False
                conditions = [self._at(c, turn, self.last) for turn in (0, self.last)]
        except InvalidTypeError:  # At some turn it divides by 0, or goes past a limit.
            self._is_exact, conditions = False, []
        if not self._is_exact:
            self._ledger.write(GAP, (c.origin, "what each turn of a loop needs is not known"))
        return conditions

    def _for_all(self, c: Condition, last: Dim | int, cases: int) -> list[Condition]:
        if self._name not in c.symbols:
            return [c]
        turns = self._turns_to_try(c, last)
        if turns is None and isinstance(last, int) and last < _MAX_CASES // cases:
            turns = list(range(last + 1))
        if turns is None:
            parts = list(self._cases(c, last))
            if 0 < (cases := cases * len(parts)) <= _MAX_CASES:
                return [each for part, end in parts for each in self._for_all(part, end, cases)]
            self._is_exact, turns = False, [0, last]
        return [self._at(c, turn, last) for turn in dict.fromkeys(turns)]

    def _at(self, c: Condition, turn: Dim | int, last: Dim | int) -> Condition:
        ends = [] if turn in (0, last) else [Condition(turn, ">=", 0), Condition(turn, "<=", last)]
        return _case(c, {self._name: to_polynomial(turn)}, *ends)

    def _turns_to_try(self, c: Condition, last: Dim | int) -> list[Dim | int] | None:
        """Return turns among which the condition fails if it ever does, or None."""
        failing = [opposite(x) for x in clause_of(c) if self._name in polynomial.symbols(x[0])]
        lines = {p: polynomial.isolate(p, self._name) for p, _ in failing}
        roots = {
            p: (polynomial.constant_term(line[0]), from_polynomial(line[1]))
            for p, line in lines.items()
            if line and is_constant(line[0])
        }
        for p in (p for p, relation in failing if relation == "==" and p in roots):
            return [-roots[p][1] // roots[p][0]]
        if any(relation != ">=" and not lines[p] for p, relation in failing):
            return None
        # Each claim that two lines differ can excuse one turn.
        excused = sum(relation == "!=" for _, relation in failing)
        options = []
        for end, way in (last, 1), (0, -1):
            limits = [
                p for p, r in failing if r != "!=" and not (r == ">=" and self._grows(p, way))
            ]
            if roots.keys() >= set(limits):
                edges = [way * (roots[p][1] // abs(roots[p][0])) for p in limits]
                options.append([t - way * n for t in (end, *edges) for n in range(excused + 1)])
        if len(failing) == 1 and failing[0][1] == ">=" and lines[failing[0][0]]:
            options.append([0, last])  # A line is greatest at an end, whatever its slope.
        return min(options, key=len, default=None)

    def _grows(self, p: Polynomial, way: int) -> bool:
        """Whether `p` is certain not to fall from turn to turn, in one direction."""
        later = polynomial.substitute(p, {self._name: to_polynomial(self.turn + 1)})
        step = polynomial.subtract(later, p)
        return self._ledger.facts.proves((polynomial.scale(step, way), ">="))

    def _cases(self, c: Condition, last: Dim | int) -> Iterator[tuple[Condition, Dim | int]]:
        """Yield conditions without one operation on the turn, each with its last turn."""
        if (atom := self._innermost(terms_of(c))) is None:
            return
        sizes, turn = list(map(from_polynomial, atom.operands)), to_polynomial(self.turn)
        if atom.operation.picks:
            relation = ">=" if atom.operation.picks > 0 else "<="
            for size in sizes:
                picked = [Condition(size, relation, other) for other in sizes if other != size]
                # The turn stands for itself, so that each operation on it is looked into.
                yield _case(c, {atom: to_polynomial(size), self._name: turn}, *picked), last
        elif isinstance(d := sizes[1], int) and d <= _MAX_CASES:
            for r in range(d):
                some = to_polynomial(d * self.turn + r)
                yield _case(c, {self._name: some}, Condition(last, ">=", r)), (last - r) // d

    def _innermost(self, p: Polynomial) -> Application | None:
        for atom in polynomial.applications(p):
            if self._name in atom.names:
                return self._innermost(sum(atom.operands, ())) or atom
        return None


def _case(c: Condition, values: dict[Atom, Polynomial], *guards: Condition) -> Condition:
    """Return a condition with atoms replaced, under more guards."""
    c = rewritten(c, lambda p: polynomial.substitute(p, values))
    return attrs.evolve(c, guards=(*guards, *c.guards))
