"""Conditions as a person wants to read them: solved, and without those that others imply."""

import collections
import contextlib
from collections.abc import Iterable
from typing import Final

from typeir._sizes import polynomial
from typeir._sizes.dims import to_polynomial
from typeir._sizes.division import divisors
from typeir._sizes.facts import Facts
from typeir._sizes.polynomial import Polynomial
from typeir._support.errors import InvalidTypeError
from typeir.shapes._conditions import Condition, clause_of, sides_of, worded
from typeir.shapes._reducing import PROOFS, reduced, solved_together

_FEW: Final = 24
"""Up to this many, each condition is tried against all others; past it, against the later ones."""
_MAX_WEIGHT: Final = 48
"""The most terms in a condition that is worth simplifying again."""


def summary(required: list[Condition], given: list[Condition], later: set[str]) -> list[Condition]:
    """Return conditions that say what the required ones do, wherever the given ones hold.

    Each was reduced by those before it. `later` has the names that more may be known of by now.
    """
    uses = collections.Counter([*later, *(name for c in required for name in c.symbols)])
    slots = [[c] for c in required]
    linked = [
        s for s in slots if any(uses[n] > 1 for n in s[0].symbols) and _weight(s) <= _MAX_WEIGHT
    ]
    if linked:
        facts = Facts()
        facts.begin()
        _learn(facts, [given])
        _solve_by_name(linked, facts)
        for block in [linked] if len(linked) <= _FEW else [[slot] for slot in reversed(linked)]:
            with facts.effort(PROOFS * 3 if len(block) > 1 else PROOFS // 10):
                _simplify(block, facts)
                _learn(facts, block)
    return [worded(c) for slot in slots for c in slot]


def _solve_by_name(slots: list[list[Condition]], facts: Facts) -> None:
    """Put one remainder in the place of several conditions on the quotients of one name."""
    groups = collections.defaultdict(list)
    for slot in slots:
        (c,) = slot
        if len(c.symbols) == 1 and any(polynomial.applications(p) for p, _ in clause_of(c)):
            groups[c.symbols].append(slot)
    for group in groups.values():
        conditions = [c for (c,) in group]
        if len(group) > 1 and (solved := solved_together(conditions, facts)) is not conditions:
            for slot in group:
                slot[:] = solved if slot is group[-1] else []


def _simplify(slots: list[list[Condition]], facts: Facts) -> None:
    """Reduce each slot by all the others. Halving takes n log n steps, and not n²."""
    if len(slots) == 1:
        if not all(facts.proves((d, "!=")) for c in slots[0] for d in _divisors(c)):
            return
        with contextlib.suppress(InvalidTypeError):  # A formula went past a limit.
            simpler = [part for c in slots[0] for part in reduced(c, facts)]
            if _weight(simpler) < _weight(slots[0]) and all(c.symbols for c in simpler):
                slots[0][:] = simpler
        return
    first, second = slots[: len(slots) // 2], slots[len(slots) // 2 :]
    for half, other in (first, second), (second, first):
        mark = facts.begin()
        if _learn(facts, other):
            _simplify(half, facts)
        facts.end(mark, keep=False)


def _learn(facts: Facts, slots: Iterable[list[Condition]]) -> bool:
    # One that divides by a formula would hide the condition that the divisor is not 0.
    return all(facts.learn(clause_of(c)) for slot in slots for c in slot if not _divisors(c))


def _divisors(c: Condition) -> list[Polynomial]:
    return [d for side in sides_of(c) for d in divisors(to_polynomial(side))]


def _weight(conditions: list[Condition]) -> int:
    """Count the claims, and the uses of names in them."""
    sides = [to_polynomial(side) for c in conditions for side in sides_of(c)]
    atoms = [atom for p in sides for monomial, _ in p for atom in monomial]
    uses = sum(1 if isinstance(atom, str) else atom.weight + 1 for atom in atoms)
    return uses + sum(len(clause_of(c)) for c in conditions)
