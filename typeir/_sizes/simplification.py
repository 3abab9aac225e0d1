"""Simpler forms of a size, and of a claim about sizes, that are right within what is known."""

import collections
import functools
import operator
from collections.abc import Callable

from typeir._sizes import polynomial
from typeir._sizes.bounds import Knowledge
from typeir._sizes.claims import Claim
from typeir._sizes.division import FLOOR, floor_divide, mirrored, remainder
from typeir._sizes.extrema import contenders, floor_of_each, spread
from typeir._sizes.polynomial import (
    ONE,
    ZERO,
    Application,
    Atom,
    Polynomial,
    add,
    constant,
    constant_term,
    is_constant,
    multiply,
    negate,
    shift,
    subtract,
    variable,
)


def reduced_atom(
    atom: Atom, known: Knowledge, simplify: Callable[[Polynomial], Polynomial]
) -> Polynomial | None:
    """Return a simpler form of an atom, if there is one."""
    low, high = known.span(atom)
    if isinstance(atom, Application) and low < high:
        operands = list(map(simplify, atom.operands))
        if atom.operation.picks:
            operands = contenders(picks := atom.operation.picks, operands, known)
            parts = [q for p in operands for q in _spread_quotient(p, picks)]
            if parts != operands and len(flat := contenders(picks, parts, known)) <= len(operands):
                operands = flat
        if tuple(operands) != atom.operands:
            return atom.operation.apply(*operands)
        if atom.operation is FLOOR and not is_constant(operands[1]):
            n, d = operands
            if known.is_negative(subtract(n, d)) and known.is_nonnegative(n):
                return ZERO
    return constant(int(low)) if low == high else None


def _spread_quotient(p: Polynomial, picks: int) -> list[Polynomial]:
    """Return the operands of which `p` is the extremum, as `max(a, b)//2 + 1` is of two."""
    atom = polynomial.lone_atom(shift(p, -constant_term(p)))
    if isinstance(atom, Application) and atom.operation is FLOOR and is_constant(atom.operands[1]):
        return spread(shift(floor_of_each(*atom.operands), constant_term(p)), picks)
    return [p]


def without_remainder(p: Polynomial, atom: Application, known: Knowledge) -> Polynomial:
    """Return `p` with a quotient multiplied out, or rounded no more, if its remainder is known."""
    a, b = polynomial.split(p, atom)
    n, d = atom.operands
    if times := polynomial.divide_exactly(a, d):
        low, high = known.bounds(subtract(n, multiply(d, variable(atom))))
        if low == high:
            return add(multiply(times, shift(n, -int(low))), b)
    if a and is_constant(d) and (offset := constant_term(n)):
        low, high = known.bounds(remainder(n := shift(n, -offset), d))
        if low == high:
            carry = (int(low) + offset) // constant_term(d)
            return add(multiply(a, shift(floor_divide(n, d), carry)), b)
    return p


def restated(claim: Claim, known: Knowledge) -> list[Claim]:
    """Return simpler claims that together say what this one does."""
    if is_constant(claim[0]):
        return [claim]
    for step in (_without_factor, _without_extremum, _without_floor, _multiplied_out):
        if parts := step(*claim, known):
            return [simpler for part in parts for simpler in restated(part, known)]
    return [claim]


def _without_factor(p: Polynomial, relation: str, known: Knowledge) -> list[Claim]:
    """Divide by what is positive, so that `8*B*S == 8*B*T` is `S == T` if B is from 1."""
    factor = polynomial.common_factor(p)
    if factor > 1 and (relation == ">=" or constant_term(p) % factor == 0):
        return [(polynomial.shrink(p, factor), relation)]
    # A product is not 0 only if no factor is.
    if len(p[0][0]) > 1 and p == ((p[0][0], 1), ((), -1)) and relation == ">=":
        signs = [known.span(atom)[0] >= 0 for atom in p[0][0]]
        return [(shift(variable(atom), -1), ">=") for atom in p[0][0] if all(signs)]
    shared = functools.reduce(operator.and_, (collections.Counter(m) for m, _ in p))
    for atom in shared:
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
        claims = [(q, ">=") for q in margins]
        if not all(margins):
            return claims
        zeros = [q for q in margins if not known.is_never_zero(q)]
        if len(zeros) == 1:
            return [(q, "==" if q in zeros else ">=") for q in margins]
    return []


def _follows(p: Polynomial, premise: Polynomial, known: Knowledge) -> bool:
    """Whether `p` is 0 or more wherever the premise is."""
    case = known.branch()
    return p == premise or not case.assume(premise) or case.is_nonnegative(p)


def _without_floor(p: Polynomial, relation: str, known: Knowledge) -> list[Claim]:
    """Multiply a quotient out, so that `N//2 >= 3` is `N >= 6`."""
    atoms = polynomial.applications(p)
    if relation == ">=" and len(atoms) == 1 and atoms[0].operation is FLOOR:
        a, b = polynomial.split(p, atoms[0])
        n, d = atoms[0].operands
        if a in (ONE, negate(ONE)) and known.is_negative(negate(d)):
            return [(add(n if a == ONE else mirrored(n, d), multiply(b, d)), ">=")]
    return []


def _multiplied_out(p: Polynomial, relation: str, known: Knowledge) -> list[Claim]:
    """Clear a division that is known to be exact, so that `N//7 == M` is `N == 7*M`."""
    atoms = polynomial.applications(p)
    if len(atoms) == 1 and atoms[0].operation is FLOOR:
        n, d = atoms[0].operands
        a, b = polynomial.split(p, atoms[0])
        if is_constant(d) and known.bounds(remainder(n, d)) == (0, 0):
            return [(add(multiply(a, n), multiply(b, d)), relation)]
    return []
