"""The operations that an atom can be, each in canonical form: quotients, minima and maxima."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator

from typeir._sizes import intervals, polynomial
from typeir._sizes.bounds import ANY_SIZES, Knowledge
from typeir._sizes.polynomial import (
    ONE,
    ZERO,
    Application,
    Operands,
    Operation,
    Polynomial,
    Ratio,
    add,
    constant,
    constant_term,
    is_constant,
    multiply,
    negate,
    scale,
    shift,
    subtract,
)
from typeir._support import limits
from typeir._support.caches import memoized
from typeir._support.errors import InvalidTypeError

LIGHT = 12
"""The most terms that may be copied to reach a canonical form.

A heavier numerator stays as it is written, or a deep formula would double at every level.
"""
_MAX_COMPARED = 16
"""Among more operands of a `min` or `max`, only those that differ by a constant are compared."""


def floor_divide(p: Polynomial, q: Polynomial) -> Polynomial:
    """Return `p // q`, as Python has it wherever `q` is not 0."""
    if not q:
        raise InvalidTypeError("cannot divide a size by 0")
    if q[0][1] < 0:
        p, q = negate(p), negate(q)
    if q[0][0]:
        return _by_formula(p, q)
    if not p or not p[0][0]:
        return constant(constant_term(p) // q[0][1])
    whole = 0 if p[-1][0] else p[-1][1] // q[0][1]
    if whole:  # Taken out first, so that fewer results need remembering.
        return shift(_by_integer(shift(p, -whole * q[0][1]), q), whole)
    return _by_integer(p, q)


def unreduced(p: Polynomial, q: Polynomial) -> Polynomial:
    """Return `p // q` as it is written, for a stored formula whose canonical form is too long.

    Version 1 of the format has `(N + 1) // 2` as one term, and so products of many such.
    """
    if is_constant(p) or not is_constant(q) or (d := constant_term(q)) < 2:
        return floor_divide(p, q)
    return polynomial.applied(FLOOR, (p, q), intervals.floor_divide(ANY_SIZES.interval(p), (d, d)))


def remainder(p: Polynomial, q: Polynomial) -> Polynomial:
    return subtract(p, multiply(floor_divide(p, q), q))


def divisors(p: Polynomial) -> list[Polynomial]:
    """Return each formula that `p` divides by, at any depth, inner ones first."""
    found = []
    for atom in dict.fromkeys(polynomial.applications(p)):
        found += [q for operand in atom.operands for q in divisors(operand)]
        if atom.operation is FLOOR and not is_constant(atom.operands[1]):
            found.append(atom.operands[1])
    return list(dict.fromkeys(found))


def sole_quotient(p: Polynomial) -> Application | None:
    """Return the operation in `p`, if it has only one and that is a division."""
    atoms = polynomial.applications(p)
    return atoms[0] if len(atoms) == 1 and atoms[0].operation is FLOOR else None


def folded(p: Polynomial) -> Polynomial:
    """Return `p` under one division where that is lighter, as `v - v // 3` is `(2*v + 2) // 3`."""
    floors = {atom: c for monomial, c in p if (atom := _floor_by_integer(monomial))}
    if (factor := math.gcd(*floors.values())) > 1:
        terms = tuple(((atom,), c) for atom, c in floors.items())
        return add(subtract(p, terms), scale(folded(polynomial.shrink(terms, factor)), factor))
    divisor = {atom: constant_term(atom.operands[1]) for atom in floors}
    if not (units := [atom for atom, c in floors.items() if abs(c) == 1]):
        return p
    atom = max(units, key=lambda atom: (atom.weight, divisor[atom]))
    (n, d), (sign, rest) = atom.operands, polynomial.split(p, atom)
    # The quotient n // d may stand for (n // e) // (d // e), where the rest holds n // e.
    forms = [p]
    for e in sorted({1, *divisor.values()} - {divisor[atom]}):
        if divisor[atom] % e == 0 and is_constant(sign):
            top, outer = floor_divide(n, constant(e)), polynomial.shrink(d, e)
            top = top if sign == ONE else mirrored(top, outer)
            forms.append(floor_divide(add(top, multiply(rest, outer)), outer))
    return min(forms, key=polynomial.weight)


def _floor_by_integer(monomial: polynomial.Monomial) -> Application | None:
    if len(monomial) != 1 or isinstance(atom := monomial[0], str):
        return None
    return atom if atom.operation is FLOOR and is_constant(atom.operands[1]) else None


def mirrored(p: Polynomial, q: Polynomial) -> Polynomial:
    """Return the numerator whose quotient by a positive `q` is `-(p // q)`."""
    return shift(subtract(q, p), -1)


def _estimates(
    operands: Operands, side: int, is_nonnegative: Callable[[Polynomial], bool]
) -> Iterator[Ratio]:
    p, q = operands
    if is_constant(q) or is_nonnegative(q):
        yield p if side > 0 else shift(subtract(p, q), 1), q
        if not is_constant(q) and is_nonnegative(scale(p, side)):
            yield p, ONE


FLOOR = Operation("floordiv", floor_divide, operator.floordiv, intervals.floor_divide, _estimates)


@memoized(polynomial.total_weight)
def _by_integer(p: Polynomial, q: Polynomial) -> Polynomial:
    """Reduce `whole + sign * (p // d)` until no step applies."""
    whole, sign, d = ZERO, 1, constant_term(q)
    while True:
        span = intervals.floor_divide(ANY_SIZES.bounds(p), (d, d))
        if span[0] == span[1]:
            return shift(whole, sign * int(span[0]))
        common = math.gcd(d, polynomial.common_factor(p))
        if common > 1:
            p, d = polynomial.shrink(p, common), d // common
        elif d == 1:
            return add(whole, scale(p, sign))
        elif merged := _one_quotient(p, constant(d)):
            return add(whole, scale(floor_divide(*merged), sign))
        elif nested := _nested_floor(p, d):
            # (a // e + b) // d is (a + e * b) // (e * d).
            inner, c, unit = nested
            a, e = inner.operands
            b = tuple(term for term in p if term[0] != (inner,))
            whole = add(whole, scale(polynomial.variable(inner), sign * (c - unit) // d))
            p = add(a if unit > 0 else mirrored(a, e), multiply(b, e))
            d *= constant_term(e)
        elif multiples := _multiples(p, d):
            whole, p = add(whole, scale(multiples, sign)), subtract(p, scale(multiples, d))
        elif _is_backwards(p, d):
            p, sign = mirrored(p, constant(d)), -sign
        else:
            return add(whole, scale(polynomial.applied(FLOOR, (p, constant(d)), span), sign))


def _one_quotient(p: Polynomial, q: Polynomial) -> Ratio | None:
    """Return `(a, e * q)` if `p` is `a // e`, for a positive `q`, and `e` or `q` is a formula."""
    atom = polynomial.lone_atom(p)
    if not isinstance(atom, Application) or atom.operation is not FLOOR:
        return None
    a, e = atom.operands
    return None if is_constant(e) and is_constant(q) else (a, multiply(e, q))


def _nested_floor(p: Polynomial, d: int) -> tuple[Application, int, int] | None:
    """Return a term's floor and coefficient, and the 1 or -1 that this is, modulo `d`."""
    is_light, is_lone = _is_light(p), len(p) - bool(constant_term(p)) == 1
    for monomial, c in p:
        if atom := _floor_by_integer(monomial):
            for unit in (1, -1) if c > 0 else (-1, 1):
                if (c - unit) % d == 0 if is_light else is_lone and c == unit:
                    return atom, c, unit
    return None


def _is_light(p: Polynomial) -> bool:
    return polynomial.weight(p) - bool(constant_term(p)) <= LIGHT


def _multiples(p: Polynomial, d: int) -> Polynomial:
    """Return what to take out of `p // d`, to leave each coefficient as near to 0 as it can be."""
    is_light = _is_light(p)

    def taken(c: int) -> int:
        return (c + (d - 1) // 2) // d if is_light or c % d == 0 else 0

    return tuple((m, count) for m, c in p if (count := taken(c) if m else c // d))


def _is_backwards(p: Polynomial, d: int) -> bool:
    """Whether `p // d` is written by its mirror image, so that the two have one form."""
    if not _is_light(p):
        return p[0][1] < 0
    # Half of `d` is its own opposite. If all terms are so, `(N + 1) // 2` becomes `N - N // 2`.
    return next((c < 0 for m, c in p if m and 2 * c != d), constant_term(p) > 0)


@memoized(polynomial.total_weight)
def _by_formula(p: Polynomial, q: Polynomial) -> Polynomial:
    if (exact := polynomial.divide_exactly(p, q)) is not None:
        return exact
    if p[0][0] == q[0][0] and scale(p, q[0][1]) == scale(q, p[0][1]):
        return constant(p[0][1] // q[0][1])
    common = ((polynomial.common_atoms(p + q), math.gcd(*(c for _, c in p + q))),)
    if common != ONE:
        return floor_divide(*(polynomial.divide_exactly(x, common) or ZERO for x in (p, q)))
    whole = ZERO
    for term in p:
        if times := polynomial.divide_term(term, q[0]):
            multiple = multiply(q, (times,))
            if set(p).issuperset(term for term in multiple if term[0]):
                whole, p = add(whole, (times,)), subtract(p, multiple)
    if whole:
        return add(whole, floor_divide(p, q))
    if ANY_SIZES.is_nonnegative(q):
        if merged := _one_quotient(p, q):
            return floor_divide(*merged)
        if p[0][1] < 0:
            return shift(negate(floor_divide(shift(negate(p), -1), q)), -1)
        if ANY_SIZES.is_nonnegative(p) and ANY_SIZES.is_negative(subtract(p, q)):
            return ZERO
    span = intervals.floor_divide(ANY_SIZES.bounds(p), ANY_SIZES.bounds(q))
    return constant(int(span[0])) if span[0] == span[1] else polynomial.applied(FLOOR, (p, q), span)


def _declare(name: str, picks: int) -> Operation:
    pick = max if picks > 0 else min
    return Operation(
        name,
        memoized(polynomial.total_weight)(lambda *operands: _extremum(picks, operands)),
        pick,
        lambda *spans: (pick(low for low, _ in spans), pick(high for _, high in spans)),
        lambda operands, side, _: [(p, ONE) for p in operands if side != picks],
        picks,
    )


MIN, MAX = _declare("min", -1), _declare("max", 1)
PICKING = {-1: MIN, 1: MAX}


def _extremum(picks: int, given: Iterable[Polynomial]) -> Polynomial:
    operands = contenders(picks, [q for p in given for q in spread(p, picks)], ANY_SIZES)
    if len(operands) == 1:
        return operands[0]
    apply = PICKING[picks].apply
    if shared := _shared(operands):
        return add(shared, apply(*(subtract(p, shared) for p in operands)))
    if all(p[0][1] < 0 for p in operands if not is_constant(p)):
        return negate(PICKING[-picks].apply(*map(negate, operands)))
    if (factor := math.gcd(*(c for p in operands for _, c in p))) > 1:
        return scale(apply(*(polynomial.shrink(p, factor) for p in operands)), factor)
    span = PICKING[picks].interval(*map(ANY_SIZES.bounds, operands))
    return polynomial.applied(PICKING[picks], tuple(operands), span)


def spread(p: Polynomial, picks: int) -> list[Polynomial]:
    """Return the operands of which `p` is the extremum, as `min(a, b) + 1` is of two."""
    inner = [atom for atom in polynomial.applications(p) if atom.operation.picks]
    if len(inner) == 1:
        a, b = polynomial.split(p, inner[0])
        if is_constant(a) and constant_term(a) * inner[0].operation.picks * picks > 0:
            parts = (add(multiply(a, q), b) for q in inner[0].operands)
            return [q for part in parts for q in spread(part, picks)]
    return [p]


def spread_quotient(p: Polynomial, picks: int) -> list[Polynomial]:
    """Return the operands of which `p` is the extremum, as `max(a, b)//2 + 1` is of two."""
    terms = shift(p, -constant_term(p))
    if polynomial.lone_atom(terms) and (atom := _floor_by_integer(terms[0][0])):
        return spread(shift(floor_of_each(*atom.operands), constant_term(p)), picks)
    return [p]


def floor_of_each(p: Polynomial, divisor: Polynomial) -> Polynomial:
    """Divide by a positive size inside any `min` or `max`, so that chains of strides stay flat."""
    for picks, operation in PICKING.items():
        if len(parts := spread(p, picks)) > 1:
            return operation.apply(*(floor_of_each(part, divisor) for part in parts))
    return floor_divide(p, divisor)


def contenders(picks: int, given: Iterable[Polynomial], known: Knowledge) -> list[Polynomial]:
    """Return the operands that no other is certain to beat, sorted, with any constant last."""
    best: dict[Polynomial, Polynomial] = {}
    for p in given:
        rival = best.setdefault(varying := p[:-1] if constant_term(p) else p, p)
        if (constant_term(p) - constant_term(rival)) * picks > 0:
            best[varying] = p
    if len(best) > limits.MAX_TERMS + 1:
        raise InvalidTypeError(limits.TOO_MANY_TERMS)
    operands = sorted(best.values(), key=lambda p: (is_constant(p), p))

    def beats(q: Polynomial, p: Polynomial) -> bool:
        if known.relates(p, q):
            return known.is_nonnegative(scale(subtract(q, p), picks))
        first, second = known.bounds(q), known.bounds(p)
        return first[0] >= second[1] if picks > 0 else first[1] <= second[0]

    if len(operands) <= _MAX_COMPARED:
        for p in sorted(operands, key=polynomial.weight, reverse=True):
            if any(beats(q, p) for q in operands if q is not p):
                operands.remove(p)
    return operands


def _shared(operands: list[Polynomial]) -> Polynomial:
    """Return what to take out of every operand: common terms, and the least constant."""
    common = operands[0]
    for q in map(dict, operands[1:]):
        common = tuple((m, min(c, q[m], key=abs)) for m, c in common if m and c * q.get(m, 0) > 0)
    return shift(common, min(map(constant_term, operands)))
