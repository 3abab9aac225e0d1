"""A polynomial as people write it, to print or to compute: `N % 8` for `N - 8 * (N // 8)`.

Each step trades an atom for one that leaves fewer terms. It is taken only if the new atom reads
back as what it stands for, so text always opens to the `Dim` that printed it.
"""

import contextlib
import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs

from typeir._sizes import polynomial
from typeir._sizes.operations import FLOOR, PICKING, floor_divide, mirrored, remainder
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
from typeir._support.errors import InvalidTypeError, quote

_REMAINDER = attrs.evolve(FLOOR, name="mod", apply=remainder, compute=operator.mod)
"""Stands only in readable forms, which are printed and evaluated but never bounded."""
_INFIX = {"floordiv": "//", "mod": "%"}
_MAX_TERMS = 128


@memoized(polynomial.total_weight)
def _readable(p: Polynomial) -> Polynomial:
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
            yield polynomial.replace_atoms(p, {atom: subtract(scale(shifted, sign), offset)})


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
                yield polynomial.replace_atoms(p, {atom: subtract(scale(quotient, sign), offset)})
            if times:
                multiple = subtract(top, variable(Application(_REMAINDER, (top, d))))
                yield add(multiply(times, subtract(scale(multiple, sign), multiply(offset, d))), b)


def _beside(p: Polynomial, factor: Polynomial, monomials: list[polynomial.Monomial]) -> Polynomial:
    """Return the terms in these monomials that `p` multiplies by the first term of `factor`."""
    quotients = (polynomial.divide_term(term, factor[0]) for term in p)
    return tuple(term for term in quotients if term and term[0] in monomials)


@attrs.frozen
class Style:
    """How to write names, and what to put around an operator and before a function."""

    name: Callable[[str], str]
    gap: str
    prefix: str

    def spell(self, p: Polynomial) -> Iterator[str]:
        """Yield the pieces of the text."""
        # A sum without operations has been stored with its terms in their own order.
        return self._sum(_as_written(p) if polynomial.applications(p) else p)

    def _sum(self, p: Polynomial) -> Iterator[str]:
        gap = self.gap
        if not p:
            yield "0"
        for index, (monomial, coefficient) in enumerate(p):
            negated = index == 0 and coefficient < 0
            if negated:
                yield "-"
            elif index:
                yield f"{gap}{'-' if coefficient < 0 else '+'}{gap}"
            scaled = abs(coefficient) != 1 or not monomial
            if scaled:
                yield str(abs(coefficient))
            for position, atom in enumerate(monomial):
                if scaled or position:
                    yield f"{gap}*{gap}"
                if isinstance(atom, str):
                    yield self.name(atom)
                elif atom.operation is polynomial.SIGNED:
                    yield from self._sum(*atom.operands)
                elif atom.operation.name not in _INFIX:
                    yield from self._call(atom)
                else:
                    yield from _enclosed(self._infix(atom), scaled or negated or len(monomial) > 1)

    def _call(self, atom: Application) -> Iterator[str]:
        for index, operand in enumerate(atom.operands):
            yield f",{self.gap}" if index else f"{self.prefix}{atom.operation.name}("
            yield from self._sum(_as_written(operand))
        yield ")"

    def _infix(self, atom: Application) -> Iterator[str]:
        left, right = map(_as_written, atom.operands)
        yield from _enclosed(self._sum(left), len(left) > 1 or left[0][1] < 0)
        yield f"{self.gap}{_INFIX[atom.operation.name]}{self.gap}"
        yield from _enclosed(self._sum(right), not _is_one_word(right))


TEXT = Style(quote, gap="", prefix="")
SOURCE = Style(lambda name: f"Dim({name!r})", gap=" ", prefix="Dim.")


def _as_written(p: Polynomial) -> Polynomial:
    """Return the readable form with a positive term first, as in `5-N`."""
    p = _readable(p)
    first = next((index for index, (_, c) in enumerate(p) if c > 0), 0)
    return p[first : first + 1] + p[:first] + p[first + 1 :]


def _is_one_word(p: Polynomial) -> bool:
    atom = polynomial.lone_atom(p)
    if isinstance(atom, Application):
        return atom.operation.name not in _INFIX
    return atom is not None or (len(p) == 1 and is_constant(p))


def _enclosed(pieces: Iterator[str], is_needed: bool) -> Iterator[str]:
    return itertools.chain("(", pieces, ")") if is_needed else pieces


def evaluate(p: Polynomial, values: Mapping[str, Any], functions: Mapping[str, Any]) -> Any:
    """Compute `p` as it is printed, on any objects. `functions` take the place of Python's own."""

    def value_of(atom: polynomial.Atom) -> Any:
        if isinstance(atom, str):
            return values[atom]
        function = functions.get(atom.operation.name, atom.operation.compute)
        return functools.reduce(function, [evaluate(q, values, functions) for q in atom.operands])

    total: Any = 0
    for index, (monomial, c) in enumerate(_readable(p)):
        factors = [value_of(atom) for atom in monomial]
        if (size := abs(c) if index else c) != 1 or not factors:
            factors.insert(0, size)
        term = functools.reduce(operator.mul, factors)
        combine = operator.add if c > 0 else operator.sub
        total = combine(total, term) if index else term
    return total
