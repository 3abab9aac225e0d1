"""What a condition inside a loop needs of the sizes outside it.

A condition fails on a turn where all its guards hold and its relation does not. If there is such a
turn, then there is a last one. That is the loop's last turn or, for claims that are linear in the
turn, one where a claim is about to change. So it is enough to require the condition at those few
turns. `k < M` on turns 0 to `N-1` fails later too if it fails once, which leaves `N-1 < M`.

A `min` or `max` of the turn is first split into cases, and a quotient into remainders.
"""

from collections.abc import Iterator
from typing import Final

import attrs

from typeir._sizes import polynomial
from typeir._sizes.claims import opposite
from typeir._sizes.dims import Dim, from_polynomial, to_polynomial
from typeir._sizes.division import FLOOR
from typeir._sizes.facts import Facts
from typeir._sizes.polynomial import Application, Polynomial, is_constant
from typeir._support.errors import InvalidTypeError
from typeir.shapes._conditions import Condition, clause_of, rewritten, sides_of

_MAX_CASES: Final = 16


class Turns:
    """Takes the `name` of a loop's turn, which counts from 0, out of conditions."""

    def __init__(self, name: str, facts: Facts) -> None:
        self._name, self._turn, self._facts = name, Dim(name), facts
        self.is_exact = True
        """False once the results are only necessary, and not enough."""

    def without_turn(self, c: Condition, last: Dim | int) -> list[Condition]:
        """Return what says that a condition holds on each turn up to `last`, if that is from 0."""
        try:
            conditions = self._for_all(c, last, 1)
            if sum(len(each.guards) - len(c.guards) for each in conditions) <= 2 * _MAX_CASES:
                return conditions
            self.is_exact = False
            return [self._at(c, turn, last) for turn in (0, last)]
        except InvalidTypeError:  # At some turn it divides by 0, or goes past a limit.
            self.is_exact = False
            return []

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
            self.is_exact, turns = False, [0, last]
        return [self._at(c, turn, last) for turn in dict.fromkeys(turns)]

    def _at(self, c: Condition, turn: Dim | int, last: Dim | int) -> Condition:
        ends = [] if turn in (0, last) else [Condition(turn, ">=", 0), Condition(turn, "<=", last)]
        return _guarded(rewritten(c, lambda p: self._with_turn(p, turn)), *ends)

    def _with_turn(self, p: Polynomial, turn: Dim | int) -> Polynomial:
        return polynomial.substitute(p, {self._name: to_polynomial(turn)})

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
        step = polynomial.subtract(self._with_turn(p, self._turn + 1), p)
        return self._facts.proves((polynomial.scale(step, way), ">="))

    def _cases(self, c: Condition, last: Dim | int) -> Iterator[tuple[Condition, Dim | int]]:
        """Yield conditions without one operation on the turn, each with its last turn."""
        atoms = [a for side in sides_of(c) for a in self._innermost(to_polynomial(side))]
        for atom in atoms[:1]:
            sizes = list(map(from_polynomial, atom.operands))
            if atom.operation is not FLOOR:
                relation = ">=" if atom.operation.picks > 0 else "<="
                for size in sizes:
                    picked = [Condition(size, relation, other) for other in sizes if other != size]
                    yield _guarded(_replaced(c, atom, to_polynomial(size)), *picked), last
            elif isinstance(d := sizes[1], int) and d <= _MAX_CASES:
                for r in range(d):
                    case = rewritten(c, lambda p: self._with_turn(p, d * self._turn + r))  # noqa: B023
                    yield _guarded(case, Condition(last, ">=", r)), (last - r) // d

    def _innermost(self, p: Polynomial) -> Iterator[Application]:
        for atom in polynomial.applications(p):
            if self._name in atom.names:
                yield next((inner for q in atom.operands for inner in self._innermost(q)), atom)


def _guarded(c: Condition, *guards: Condition) -> Condition:
    return attrs.evolve(c, guards=(*guards, *c.guards))


def _replaced(c: Condition, old: Application, new: Polynomial) -> Condition:
    def value_of(atom: polynomial.Atom) -> Polynomial | None:
        if isinstance(atom, str) or atom.depth <= old.depth:
            return new if atom is old else None
        return atom.operation.apply(*map(rewrite, atom.operands))

    def rewrite(p: Polynomial) -> Polynomial:
        return polynomial.replace_atoms(p, value_of)

    return rewritten(c, rewrite)
