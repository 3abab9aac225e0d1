"""Claims and clauses, to which all relations between sizes reduce, and their simplest forms."""

from collections.abc import Mapping
from operator import eq, ge, gt, le, lt, ne
from typing import Final, TypeAlias

from typeir._sizes import polynomial
from typeir._sizes.bounds import Knowledge
from typeir._sizes.operations import mirrored, remainder, sole_quotient, spread
from typeir._sizes.polynomial import ONE, Polynomial, add, multiply, negate, shift, variable

Claim: TypeAlias = tuple[Polynomial, str]
"""That a polynomial is `==`, `!=` or `>=` 0."""
Clause: TypeAlias = tuple[Claim, ...]
"""That at least one of some claims is true."""

TESTS: Final = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}


def opposite(claim: Claim) -> Claim:
    """Return the claim that is true where this one is false."""
    p, relation = claim
    if relation == ">=":
        return shift(negate(p), -1), relation
    return p, "!=" if relation == "==" else "=="


def names_of(clause: Clause) -> set[str]:
    return polynomial.symbols(tuple([term for p, _ in clause for term in p]))


def is_true(clause: Clause, values: Mapping[str, int]) -> bool:
    """Try each claim in order. No run divides by 0, so that is false. Raises `KeyError`."""
    try:
        for p, relation in clause:
            if TESTS[relation](polynomial.value(p, values), 0):
                return True
    except ZeroDivisionError:
        pass
    return False


def restated(claim: Claim, known: Knowledge) -> list[Claim]:
    """Return simpler claims that together say what this one does."""
    if polynomial.is_constant(claim[0]):
        return [claim]
    for step in (_without_factor, _without_extremum, _without_floor):
        if parts := step(*claim, known):
            return [simpler for part in parts for simpler in restated(part, known)]
    return [claim]


def _without_factor(p: Polynomial, relation: str, known: Knowledge) -> list[Claim]:
    """Divide by what is positive, so that `8*B*S == 8*B*T` is `S == T` if B is from 1."""
    factor = polynomial.common_factor(p)
    if factor > 1 and (relation == ">=" or polynomial.constant_term(p) % factor == 0):
        return [(polynomial.shrink(p, factor), relation)]
    # A product is not 0 only if no factor is.
    if len(p[0][0]) > 1 and p == ((p[0][0], 1), ((), -1)) and relation == ">=":
        signs = [known.span(atom)[0] >= 0 for atom in p[0][0]]
        return [(shift(variable(atom), -1), ">=") for atom in p[0][0] if all(signs)]
    for atom in polynomial.common_atoms(p):
        if known.least(variable(atom), 1) >= 1:
            return [(polynomial.split(p, atom)[0], relation)]
    return []


def _without_extremum(p: Polynomial, relation: str, known: Knowledge) -> list[Claim]:
    """Speak of the operands of a `min` or a `max`, so that `min(S,512) == S` is `S <= 512`."""
    least, greatest = spread(p, -1), spread(p, 1)
    if relation == ">=" and len(least) > 1:
        return [(q, ">=") for q in least]
    if relation == ">=" and len(greatest) > 1:
        possible = [q for q in greatest if not known.is_negative(q)]
        weakest = (q for q in possible if all(_follows(q, other, known) for other in possible))
        return [(q, ">=") for q in weakest][:1]
    if relation == "==" and len(least + greatest) > 2:
        margins = least if len(least) > 1 else list(map(negate, greatest))
        if not all(margins):
            return [(q, ">=") for q in margins]
        zeros = [q for q in margins if not known.is_never_zero(q)]
        if len(zeros) == 1:
            return [(q, "==" if q in zeros else ">=") for q in margins]
    return []


def _follows(p: Polynomial, premise: Polynomial, known: Knowledge) -> bool:
    """Whether `p` is 0 or more wherever the premise is."""
    case = known.branch()
    return p == premise or not case.assume(premise) or case.is_nonnegative(p)


def _without_floor(p: Polynomial, relation: str, known: Knowledge) -> list[Claim]:
    """Multiply out: `N//2 >= 3` is `N >= 6`, and `N//7 == M` is `N == 7*M` if 7 divides N."""
    if atom := sole_quotient(p):
        (n, d), (a, b) = atom.operands, polynomial.split(p, atom)
        if relation == ">=" and a in (ONE, negate(ONE)) and known.is_negative(negate(d)):
            return [(add(n if a == ONE else mirrored(n, d), multiply(b, d)), ">=")]
        if polynomial.is_constant(d) and known.bounds(remainder(n, d)) == (0, 0):
            return [(add(multiply(a, n), multiply(b, d)), relation)]
    return []
