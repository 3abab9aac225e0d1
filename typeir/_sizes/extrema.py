"""The least and the greatest of polynomials, in canonical form."""

import functools
import math
from collections.abc import Iterable

from typeir._sizes import polynomial
from typeir._sizes.bounds import ANY_SIZES, Knowledge
from typeir._sizes.division import floor_divide
from typeir._sizes.polynomial import (
    ONE,
    Application,
    Operation,
    Polynomial,
    add,
    constant_term,
    is_constant,
    negate,
    scale,
    subtract,
)
from typeir._support import limits
from typeir._support.caches import memoized
from typeir._support.errors import InvalidTypeError

_MAX_COMPARED = 16
"""Among more operands than this, only those that differ by a constant are compared."""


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
        if is_constant(a) and _leans(inner[0], constant_term(a)) == picks:
            parts = (add(polynomial.multiply(a, q), b) for q in inner[0].operands)
            return [q for part in parts for q in spread(part, picks)]
    return [p]


def floor_of_each(p: Polynomial, divisor: Polynomial) -> Polynomial:
    """Divide by a positive size inside any `min` or `max`, so that chains of strides stay flat."""
    for picks, operation in PICKING.items():
        if len(parts := spread(p, picks)) > 1:
            return operation.apply(*(floor_of_each(part, divisor) for part in parts))
    return floor_divide(p, divisor)


def _leans(atom: Application, coefficient: int) -> int:
    return atom.operation.picks if coefficient > 0 else -atom.operation.picks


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

    def common(p: Polynomial, q: Polynomial) -> Polynomial:
        others = dict(q)
        return tuple(
            (m, min(c, others[m], key=abs)) for m, c in p if m and c * others.get(m, 0) > 0
        )

    return polynomial.shift(functools.reduce(common, operands), min(map(constant_term, operands)))
