"""The form of a polynomial that people write: `N % 8` for `N - 8 * (N // 8)`.

Each step trades an atom for one that leaves fewer terms. It is taken only if the new atom reads
back as what it stands for, so text always opens to the `Dim` that printed it.
"""

import contextlib
import operator
from collections.abc import Iterator

import attrs

from typeir._sizes import polynomial
from typeir._sizes.division import FLOOR, floor_divide, mirrored, remainder
from typeir._sizes.extrema import PICKING
from typeir._sizes.polynomial import (
    ZERO,
    Application,
    Polynomial,
    add,
    is_constant,
    multiply,
    scale,
    subtract,
    variable,
)
from typeir._support.caches import memoized
from typeir._support.errors import InvalidTypeError

REMAINDER = attrs.evolve(FLOOR, name="mod", apply=remainder, compute=operator.mod)
"""Stands only in readable forms, which are printed and evaluated but never bounded."""

_MAX_TERMS = 128


@memoized(polynomial.total_weight)
def readable(p: Polynomial) -> Polynomial:
    """Return `p` in other atoms, whose operands are still in canonical form."""
    atoms = dict.fromkeys(polynomial.applications(p) if len(p) <= _MAX_TERMS else ())
    for atom in sorted(atoms, key=lambda atom: -atom.depth):
        with contextlib.suppress(InvalidTypeError):  # Another form may be past a limit.
            p = min(p, *_other_forms(p, atom), p, key=_clutter)
    return p


def _clutter(p: Polynomial) -> tuple[int, int, int]:
    divisions = [atom for atom in polynomial.applications(p) if not atom.operation.picks]
    # A numerator with N is plainer than one with -N, and that than one with 7*N.
    numerators = [atom.operands[0] for atom in divisions]
    factors = [min((c for m, c in n if m and c > 0), default=min(n[0][1], 1)) for n in numerators]
    return len(p), sum(abs(2 * c - 1) for c in factors), sum(c < 0 for _, c in p)


def _other_forms(p: Polynomial, atom: Application) -> Iterator[Polynomial]:
    a, b = polynomial.split(p, atom)
    if not a:
        return
    if atom.operation is FLOOR:
        yield from _other_divisions(p, atom, a, b)
    elif is_constant(atom.operands[-1]):
        offset = _beside(p, a, [()])
        sign = 1 if a[0][1] > 0 else -1
        operation = PICKING[sign * atom.operation.picks]
        operands = tuple(scale(add(q, offset), sign) for q in atom.operands)
        is_faithful = operation.apply(*operands) == scale(add(variable(atom), offset), sign)
        is_difference = sign < 0 and all(any(c > 0 for _, c in q) for q in operands if q)
        if is_faithful and (polynomial.constant_term(offset) < 0 or is_difference):
            shifted = variable(Application(operation, operands))
            yield _replaced(p, atom, subtract(scale(shifted, sign), offset))


def _other_divisions(
    p: Polynomial, atom: Application, a: Polynomial, b: Polynomial
) -> Iterator[Polynomial]:
    n, d = atom.operands
    times = polynomial.divide_exactly(a, d)
    monomials = [monomial for monomial, _ in n if monomial]
    offsets = [ZERO]
    if is_constant(d):
        offsets += [_beside(p, a, monomials), tuple((monomial, -1) for monomial in monomials)]
    elif times:
        # The numerator of a remainder by a formula may have lost multiples of it.
        offsets += [_beside(p, a, [()])]
    for offset in dict.fromkeys(offsets):
        moved = add(n, multiply(offset, d))
        for sign, top in (1, moved), (-1, mirrored(moved, d)):
            if floor_divide(top, d) != scale(add(variable(atom), offset), sign):
                continue
            if any(c > 0 for monomial, c in top if monomial):
                quotient = variable(Application(FLOOR, (top, d)))
                yield _replaced(p, atom, subtract(scale(quotient, sign), offset))
            if times:
                multiple = subtract(top, variable(Application(REMAINDER, (top, d))))
                yield add(multiply(times, subtract(scale(multiple, sign), multiply(offset, d))), b)


def _beside(p: Polynomial, factor: Polynomial, monomials: list[polynomial.Monomial]) -> Polynomial:
    """Return the terms in these monomials that `p` multiplies by the first term of `factor`."""
    quotients = (polynomial.divide_term(term, factor[0]) for term in p)
    return tuple(term for term in quotients if term and term[0] in monomials)


def _replaced(p: Polynomial, atom: Application, value: Polynomial) -> Polynomial:
    return polynomial.replace_atoms(p, lambda other: value if other is atom else None)
