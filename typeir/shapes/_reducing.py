"""The simplest conditions that say what others do: given the facts, and given each other."""

import collections
import contextlib
from collections.abc import Iterable
from typing import Final

import attrs

from typeir._sizes import periods, polynomial
from typeir._sizes.claims import Claim, opposite, restated
from typeir._sizes.dims import Dim, from_polynomial, names_in
from typeir._sizes.facts import Facts
from typeir._sizes.operations import divisors, remainder, sole_quotient
from typeir._support.errors import InvalidTypeError
from typeir.shapes._conditions import (
    COMPARISONS,
    Condition,
    clause_of,
    negated,
    rewritten,
    terms_of,
    worded,
)

PROOFS: Final = 200
"""How many proofs the conditions of one scope, or one summary, are worth, beyond a few for each."""
_FEW: Final = 24
"""Up to this many, each condition is tried against all others; past it, against the later ones."""
_MAX_WEIGHT: Final = 48
"""The most terms in a condition that is worth simplifying again."""


def reduced(condition: Condition, facts: Facts) -> list[Condition]:
    """Return nothing for a condition that is proven. One that cannot hold stays false."""
    if facts.is_spent:
        return [condition]
    parts = _guarded(condition, facts) if condition.guards else _unguarded(condition, facts)
    return [each for part in parts for each in _solved_together([part], facts)]


def _solved_together(conditions: list[Condition], facts: Facts) -> list[Condition]:
    """Return conditions on one name as a range and a remainder, or else as they are."""
    name, *others = frozenset().union(*(c.symbols for c in conditions)) or [None]
    if name is None or others:
        return conditions
    clauses = list(map(clause_of, conditions))
    if len(clauses) == len(clauses[0]) == 1 and _is_solved(*clauses[0][0]):
        return conditions
    claims = periods.solved(clauses, name, facts.known.span(name))
    return conditions if claims is None else _unproven(claims, facts, conditions[-1].origin)


def are_related(facts: Facts, a: Dim | int, b: Dim | int) -> bool:
    """Whether the value of one size could say anything of the other."""
    first, second = names_in(a), names_in(b)
    return not (first.isdisjoint(second) and (facts.is_free(first) or facts.is_free(second)))


def _is_solved(p: polynomial.Polynomial, relation: str) -> bool:
    """Whether a claim has only names, or only their remainder."""
    if relation == "==" and (atom := sole_quotient(p)):
        p = polynomial.shift(p, -polynomial.constant_term(p))
        return p == remainder(*atom.operands) and polynomial.weight(p) == 2
    return not polynomial.applications(p)


def _condition_of(claim: Claim, origin: object) -> Condition:
    return Condition(from_polynomial(claim[0]), claim[1], 0, (), origin)


def _unproven(claims: list[Claim], facts: Facts, origin: object) -> list[Condition]:
    return [_condition_of(c, origin) for c in dict.fromkeys(claims) if not facts.proves(c)]


def _unguarded(given: Condition, facts: Facts) -> list[Condition]:
    c = rewritten(given, facts.simplify)
    clause = clause_of(c)
    if c.relation in COMPARISONS:
        if facts.proves(clause[0]):
            return []
        parts = restated((facts.simplify(clause[0][0]), clause[0][1]), facts.known)
        return [c] if parts == list(clause) else _unproven(parts, facts, c.origin)
    # A broadcast is of sizes that are 1, or else equal.
    *ones, equal = clause
    if not equal[0] or any(map(facts.proves, ones)) or facts.has(clause):
        return []
    live = [claim for claim in ones if not facts.proves(opposite(claim))]
    if are_related(facts, c.left, c.right):
        if facts.entails(clause):
            return []
        live = [claim for claim in live if not facts.entails((opposite(claim), equal))]
    if len(live) == 2 or not facts.proves(opposite(equal)):
        live.append(equal)
    if live in ([], [equal]):
        return _unguarded(attrs.evolve(c, relation="=="), facts) if live else [c]
    if len(live) == 1:
        return _unguarded(_condition_of(live[0], c.origin), facts)
    return [c]


def _guarded(c: Condition, facts: Facts) -> list[Condition]:
    body = attrs.evolve(c, guards=())
    uses = collections.Counter(name for part in (*c.guards, body) for name in part.symbols)

    def is_apart(guard: Condition) -> bool:
        return all(uses[name] == 1 for name in guard.symbols) and facts.is_free(guard.symbols)

    guards: list[Condition] = []
    with facts.trial():
        for guard in (part for given in c.guards for part in _unguarded(given, facts)):
            (claim,) = clause_of(guard)
            if facts.proves(opposite(claim)) or not (is_apart(guard) or facts.learn((claim,))):
                return []
            guards.append(guard)
        bodies = _unguarded(body, facts)
        is_possible = all(facts.learn(clause_of(part)) for part in bodies)
    if guards and not is_possible:
        return reduced(negated(guards[-1], guards[:-1], c.origin), facts)
    tied = [guard for guard in guards if not is_apart(guard)]
    results = [_with_needed(part, guards, tied, facts) for part in bodies]
    return [part for part in results if not facts.has(clause_of(part))]


def _with_needed(
    body: Condition, guards: list[Condition], tied: list[Condition], facts: Facts
) -> Condition:
    """Guard a condition, but by no guard whose failure would imply it anyway."""
    kept = list(guards)
    for guard in (guard for guard in tied if not facts.is_spent):
        others = [other for other in kept if other is not guard]
        rest = clause_of(attrs.evolve(body, guards=[other for other in others if other in tied]))
        # A guard may be what keeps a divisor from 0.
        if not any(divisors(p) for p, _ in rest) and facts.entails((*clause_of(guard), *rest)):
            kept = others
    return attrs.evolve(body, guards=kept)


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
        if len(group) > 1 and (solved := _solved_together(conditions, facts)) is not conditions:
            for slot in group:
                slot[:] = solved if slot is group[-1] else []


def _simplify(slots: list[list[Condition]], facts: Facts) -> None:
    """Reduce each slot by all the others. Halving takes n log n steps, and not n²."""
    if len(slots) == 1:
        if not all(facts.proves((d, "!=")) for c in slots[0] for d in divisors(terms_of(c))):
            return
        with contextlib.suppress(InvalidTypeError):  # A formula went past a limit.
            simpler = [part for c in slots[0] for part in reduced(c, facts)]
            if _weight(simpler) < _weight(slots[0]) and all(c.symbols for c in simpler):
                slots[0][:] = simpler
        return
    first, second = slots[: len(slots) // 2], slots[len(slots) // 2 :]
    for half, other in (first, second), (second, first):
        with facts.trial():
            if _learn(facts, other):
                _simplify(half, facts)


def _learn(facts: Facts, slots: Iterable[list[Condition]]) -> bool:
    # One that divides by a formula would hide the condition that the divisor is not 0.
    safe = (c for slot in slots for c in slot if not divisors(terms_of(c)))
    return all(facts.learn(clause_of(c)) for c in safe)


def _weight(conditions: list[Condition]) -> int:
    """Count the claims, and the uses of names in them."""
    atoms = [atom for c in conditions for atom in polynomial.atoms(terms_of(c))]
    uses = sum(1 if isinstance(atom, str) else atom.weight + 1 for atom in atoms)
    return uses + sum(len(clause_of(c)) for c in conditions)
