"""Floor division and remainders of polynomials, in canonical form."""

import collections
import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from typeir._sizes import intervals, polynomial
from typeir._sizes.bounds import ANY_SIZES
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
from typeir._support.caches import memoized
from typeir._support.errors import InvalidTypeError

LIGHT = 12
"""The most terms that may be copied to reach a canonical form.

A heavier numerator stays as it is written, or a deep formula would double at every level.
"""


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
    """Return `p % q`."""
    return subtract(p, multiply(floor_divide(p, q), q))


def divisors(p: Polynomial) -> list[Polynomial]:
    """Return each formula that `p` divides by, at any depth, inner ones first."""
    found = []
    for atom in dict.fromkeys(polynomial.applications(p)):
        found += [q for operand in atom.operands for q in divisors(operand)]
        if atom.operation is FLOOR and not is_constant(atom.operands[1]):
            found.append(atom.operands[1])
    return list(dict.fromkeys(found))


def folded(p: Polynomial) -> Polynomial:
    """Return `p` under one division where that is lighter, as `v - v // 3` is `(2*v + 2) // 3`."""
    floors = [term for term in p if _floor_by_integer(term[0])]
    if (factor := polynomial.common_factor(tuple(floors))) > 1:
        quotients = scale(folded(polynomial.shrink(tuple(floors), factor)), factor)
        return add(subtract(p, tuple(floors)), quotients)
    atom = max((m[0] for m, c in floors if abs(c) == 1), key=_weight_and_divisor, default=None)
    if not isinstance(atom, Application):
        return p
    (n, d), (sign, rest) = atom.operands, polynomial.split(p, atom)
    # The quotient n // d may stand for (n // e) // (d // e), where the rest holds n // e.
    inner = {1, *(_weight_and_divisor(monomial[0])[1] for monomial, _ in floors)}
    forms = [p]
    for e in sorted(inner - {constant_term(d)}):
        if constant_term(d) % e == 0 and is_constant(sign):
            top, outer = floor_divide(n, constant(e)), polynomial.shrink(d, e)
            top = top if sign == ONE else mirrored(top, outer)
            forms.append(floor_divide(add(top, multiply(rest, outer)), outer))
    return min(forms, key=polynomial.weight)


def _floor_by_integer(monomial: polynomial.Monomial) -> Application | None:
    if len(monomial) != 1 or isinstance(atom := monomial[0], str):
        return None
    return atom if atom.operation is FLOOR and is_constant(atom.operands[1]) else None


def _weight_and_divisor(floor: Any) -> tuple[int, int]:
    return floor.weight, constant_term(floor.operands[1])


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
        return (c + (d - 1) // 2) // d if is_light else 0 if c % d else c // d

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
    atoms = functools.reduce(operator.and_, (collections.Counter(m) for m, _ in p + q))
    common = ((tuple(sorted(atoms.elements())), math.gcd(*(c for _, c in p + q))),)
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
