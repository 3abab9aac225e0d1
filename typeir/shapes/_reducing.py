"""What is left of a condition, given the facts: simpler conditions that together say the same."""

import collections
from typing import Final

import attrs

from typeir._sizes import periods, polynomial
from typeir._sizes.claims import Claim, opposite
from typeir._sizes.dims import Dim, to_polynomial
from typeir._sizes.division import FLOOR, divisors, remainder
from typeir._sizes.facts import Facts
from typeir._sizes.simplification import restated
from typeir.shapes._conditions import (
    COMPARISONS,
    Condition,
    clause_of,
    condition_of,
    negated,
    rewritten,
)

PROOFS: Final = 200
"""How many proofs the conditions of one scope, or one summary, are worth, beyond a few for each."""


def reduced(condition: Condition, facts: Facts) -> list[Condition]:
    """Return nothing for a condition that is proven. One that cannot hold stays false."""
    if facts.is_spent:
        return [condition]
    parts = _guarded(condition, facts) if condition.guards else _unguarded(condition, facts)
    return [each for part in parts for each in solved_together([part], facts)]


def solved_together(conditions: list[Condition], facts: Facts) -> list[Condition]:
    """Return conditions on one name as a range and a remainder, or else as they are."""
    name, *others = frozenset().union(*(c.symbols for c in conditions)) or [None]
    if name is None or others:
        return conditions
    clauses = list(map(clause_of, conditions))
    if len(clauses) == len(clauses[0]) == 1 and _is_solved(*clauses[0]):
        return conditions
    claims = periods.solved(clauses, name, facts.known.span(name))
    return conditions if claims is None else _unproven(claims, facts, conditions[-1].origin)


def are_related(facts: Facts, a: Dim | int, b: Dim | int) -> bool:
    """Whether the value of one size could say anything of the other."""
    first, second = (polynomial.symbols(to_polynomial(size)) for size in (a, b))
    return not (first.isdisjoint(second) and (facts.is_free(first) or facts.is_free(second)))


def _is_solved(claim: Claim) -> bool:
    """Whether a claim has only names, or only their remainder."""
    p, atoms = claim[0], polynomial.applications(claim[0])
    if len(atoms) == 1 and atoms[0].operation is FLOOR and claim[1] == "==":
        p = polynomial.shift(p, -polynomial.constant_term(p))
        return p == remainder(*atoms[0].operands) and polynomial.weight(p) == 2
    return not atoms


def _unproven(claims: list[Claim], facts: Facts, origin: object) -> list[Condition]:
    return [condition_of(c, origin) for c in dict.fromkeys(claims) if not facts.proves(c)]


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
        return _unguarded(condition_of(live[0], c.origin), facts)
    return [c]


def _guarded(c: Condition, facts: Facts) -> list[Condition]:
    body = attrs.evolve(c, guards=())
    uses = collections.Counter(name for part in (*c.guards, body) for name in part.symbols)

    def is_apart(guard: Condition) -> bool:
        return all(uses[name] == 1 for name in guard.symbols) and facts.is_free(set(guard.symbols))

    guards: list[Condition] = []
    mark = facts.begin()
    try:
        for guard in (part for given in c.guards for part in _unguarded(given, facts)):
            (claim,) = clause_of(guard)
            if facts.proves(opposite(claim)) or not (is_apart(guard) or facts.learn((claim,))):
                return []
            guards.append(guard)
        bodies = _unguarded(body, facts)
        is_possible = all(facts.learn(clause_of(part)) for part in bodies)
    finally:
        facts.end(mark, keep=False)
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
