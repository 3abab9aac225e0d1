"""Integer polynomials with floor division, in one canonical form: the algebra behind `Dim`.

Every atom stands for a non-negative integer. Terms are sorted by falling degree and then by
their atoms, so the leading term is first and the constant is last.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

import attrs

from typeir._support import limits
from typeir._support.errors import InvalidTypeError


@attrs.frozen(cache_hash=True)
class Floor:
    """`numerator // divisor`, reduced as far as `floor_divide` can."""

    divisor: int
    numerator: Polynomial
    depth: int = attrs.field(eq=False)
    weight: int = attrs.field(eq=False)

    # Floors sort after names, so that monomials compare as plain tuples.
    def __lt__(self, other: Atom) -> bool:
        if isinstance(other, str):
            return False
        return (self.divisor, self.numerator) < (other.divisor, other.numerator)

    def __gt__(self, other: Atom) -> bool:
        return isinstance(other, str) or other < self


Atom: TypeAlias = str | Floor
Monomial: TypeAlias = tuple[Atom, ...]
Term: TypeAlias = tuple[Monomial, int]
Polynomial: TypeAlias = tuple[Term, ...]


def constant(value: int) -> Polynomial:
    """Return the polynomial of an integer."""
    return _canonical({(): value})


def variable(atom: Atom) -> Polynomial:
    """Return the polynomial of one atom."""
    return (((atom,), 1),)


def constant_term(p: Polynomial) -> int:
    """Return the term that has no atoms."""
    return p[-1][1] if p and not p[-1][0] else 0


def is_constant(p: Polynomial) -> bool:
    """Whether `p` has no atoms."""
    return not p or not p[0][0]


def is_always_negative(p: Polynomial) -> bool:
    """Whether `p` is certain to be below zero."""
    return constant_term(p) < 0 and all(coefficient < 0 for _, coefficient in p)


def is_never_zero(p: Polynomial) -> bool:
    """Whether the signs or a common factor of the terms prove that `p` is not zero."""
    if is_always_negative(p) or is_always_negative(negate(p)):
        return True
    step = math.gcd(*(coefficient for monomial, coefficient in p if monomial))
    return step > 1 and constant_term(p) % step != 0


def symbols(p: Polynomial) -> Iterator[str]:
    """Yield each name in `p`, at least once."""
    for atom in {atom for monomial, _ in p for atom in monomial}:
        if isinstance(atom, str):
            yield atom
        else:
            yield from symbols(atom.numerator)


def negate(p: Polynomial) -> Polynomial:
    """Return `-p`."""
    return tuple((monomial, -coefficient) for monomial, coefficient in p)


def add(*addends: Polynomial) -> Polynomial:
    """Return the sum."""
    return _collect(term for p in addends for term in p)


def subtract(p: Polynomial, q: Polynomial) -> Polynomial:
    """Return `p - q`."""
    return add(p, negate(q))


def multiply(p: Polynomial, q: Polynomial) -> Polynomial:
    """Return the product."""
    if len(p) * len(q) > limits.MAX_TERM_PAIRS:
        raise InvalidTypeError(limits.TOO_MANY_PAIRS)
    return _collect((tuple(sorted(m + n)), a * b) for m, a in p for n, b in q)


def floor_divide(p: Polynomial, divisor: int) -> Polynomial:
    """Return `p // divisor`, for a positive divisor."""
    whole: list[Polynomial] = []
    while True:
        whole.append(_canonical({monomial: c // divisor for monomial, c in p}))
        p = _canonical({monomial: c % divisor for monomial, c in p})
        if is_constant(p):
            return add(*whole)
        common = math.gcd(divisor, *(c for monomial, c in p if monomial))
        p, divisor = _canonical({monomial: c // common for monomial, c in p}), divisor // common
        inner = next((f for f in _floors(p) if ((f,), 1) in p), None)
        if inner is None:
            return add(*whole, variable(_floor(p, divisor)))
        # (a // e + b) // d is (a + e * b) // (e * d).
        rest = subtract(p, variable(inner))
        p = add(inner.numerator, multiply(rest, constant(inner.divisor)))
        divisor *= inner.divisor


def divide_exactly(p: Polynomial, divisor: Polynomial) -> Polynomial | None:
    """Return `p / divisor` by long division, or None if there is a remainder."""
    lead_monomial, lead_coefficient = divisor[0]
    quotient: dict[Monomial, int] = {}
    while p:
        monomial = _without(p[0][0], lead_monomial)
        coefficient, remainder = divmod(p[0][1], lead_coefficient)
        if monomial is None or remainder:
            return None
        quotient[monomial] = coefficient
        if len(quotient) > limits.MAX_TERMS:
            raise InvalidTypeError(limits.TOO_MANY_TERMS)
        p = add(p, multiply(divisor, ((monomial, -coefficient),)))
    return _canonical(quotient)


def evaluate(p: Polynomial, value_of: Callable[[str], Polynomial]) -> Polynomial:
    """Return `p` with each name replaced by its value."""
    products = []
    for monomial, coefficient in p:
        product = constant(coefficient)
        for atom in monomial:
            if isinstance(atom, str):
                factor = value_of(atom)
            else:
                factor = floor_divide(evaluate(atom.numerator, value_of), atom.divisor)
            product = multiply(product, factor)
        products.append(product)
    return add(*products)


def isolate(p: Polynomial, name: str) -> tuple[Polynomial, Polynomial] | None:
    """Return `(a, b)`, both free of `name`, such that `p` is `a * name + b`, if there are any."""
    a = _collect((rest, c) for m, c in p if (rest := _without(m, (name,))) is not None)
    b = tuple(term for term in p if name not in term[0])
    return (a, b) if a and name not in {*symbols(a), *symbols(b)} else None


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    rest = list(monomial)
    for atom in factors:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def _floors(p: Polynomial) -> Iterator[Floor]:
    return (atom for monomial, _ in p for atom in monomial if isinstance(atom, Floor))


def _floor(numerator: Polynomial, divisor: int) -> Floor:
    depth = 1 + max((inner.depth for inner in _floors(numerator)), default=0)
    if depth > limits.MAX_DEPTH:
        raise InvalidTypeError(f"a Dim's {limits.TOO_DEEP}")
    if divisor.bit_length() > limits.MAX_INTEGER_BITS:
        raise InvalidTypeError(limits.TOO_MANY_BITS)
    return Floor(divisor, numerator, depth, sum(_weight(monomial) for monomial, _ in numerator))


def _weight(monomial: Monomial) -> int:
    # The terms inside a floor count too, or text could double with each division.
    return sum(atom.weight for atom in monomial if isinstance(atom, Floor)) or 1


def _collect(terms: Iterable[Term]) -> Polynomial:
    coefficients: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        coefficients[monomial] = coefficients.get(monomial, 0) + coefficient
        # Terms may still cancel, so there is slack; but a huge product is not worked out.
        if len(coefficients) > 16 * limits.MAX_TERMS:
            raise InvalidTypeError(limits.TOO_MANY_TERMS)
    return _canonical(coefficients)


def _canonical(coefficients: Mapping[Monomial, int]) -> Polynomial:
    terms = [term for term in coefficients.items() if term[1]]
    weight = 0
    for monomial, coefficient in terms:
        weight += _weight(monomial)
        if weight > limits.MAX_TERMS:
            raise InvalidTypeError(limits.TOO_MANY_TERMS)
        if len(monomial) > limits.MAX_FACTORS:
            raise InvalidTypeError(limits.TOO_MANY_FACTORS)
        if coefficient.bit_length() > limits.MAX_INTEGER_BITS:
            raise InvalidTypeError(limits.TOO_MANY_BITS)
    return tuple(sorted(terms, key=lambda term: (-len(term[0]), term[0])))
