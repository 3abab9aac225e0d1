"""Integer polynomials in one canonical form: the algebra behind `Dim`.

An atom is a name, or an operation that is applied to polynomials. Terms are sorted by falling
degree and then by their atoms, so the leading term is first and the constant is last.
"""

from __future__ import annotations

import collections
import functools
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import attrs

from typeir._sizes.intervals import EVERYTHING, Interval
from typeir._support import limits
from typeir._support.errors import InvalidTypeError
from typeir._support.interning import intern


@attrs.frozen(eq=False)
class Operation:
    """All that the algebra, the prover and pickles know of a function such as `min`."""

    name: str
    apply: Callable[..., Polynomial]
    """Gives the canonical form of the result, from the operands."""
    compute: Callable[..., int]
    """Gives the result for integers."""
    interval: Callable[..., Interval]
    """Gives an interval for the result, from one for each operand."""
    estimates: Callable[[Operands, int, Callable[[Polynomial], bool]], Iterable[Ratio]]
    """Gives formulas that the result is at most (side 1) or at least (side -1).

    It takes the operands, the side, and a test of whether a polynomial is never negative.
    """
    picks: int = 0
    """1 if the result is its greatest operand, and -1 if it is its least."""


class Application:
    """An operation on operands that it cannot reduce. Equal ones are one object."""

    __slots__ = ("__weakref__", "depth", "key", "names", "operands", "operation", "span", "weight")

    def __init__(
        self, operation: Operation, operands: Operands, span: Interval = EVERYTHING
    ) -> None:
        self.operation = operation
        self.operands = operands
        self.span = span
        """Holds its value, whatever the sizes."""
        self.key = operation.name, operands[::-1]
        self.names: frozenset[str] = frozenset().union(*map(symbols, operands))
        self.depth: int = 1 + max((a.depth for p in operands for a in applications(p)), default=0)
        self.weight: int = sum(weight(p) for p in operands if not is_constant(p))

    # These sort after names, so that monomials compare as plain tuples.
    def __lt__(self, other: Atom) -> bool:
        return not isinstance(other, str) and self.key < other.key

    def __gt__(self, other: Atom) -> bool:
        return isinstance(other, str) or self.key > other.key


Atom: TypeAlias = str | Application
Monomial: TypeAlias = tuple[Atom, ...]
Term: TypeAlias = tuple[Monomial, int]
Polynomial: TypeAlias = tuple[Term, ...]
Operands: TypeAlias = tuple[Polynomial, ...]
Ratio: TypeAlias = tuple[Polynomial, Polynomial]
"""A numerator and a denominator."""

ZERO: Polynomial = ()
ONE: Polynomial = (((), 1),)


def constant(value: int) -> Polynomial:
    return shift(ZERO, value)


def variable(atom: Atom) -> Polynomial:
    return (((atom,), 1),)


def applied(operation: Operation, operands: Operands, span: Interval) -> Polynomial:
    """Return the polynomial of an operation whose operands are reduced."""
    atom = Application(operation, operands, span)
    if atom.depth > limits.MAX_DEPTH:
        raise InvalidTypeError(f"a Dim's {limits.TOO_DEEP}")
    if atom.weight > limits.MAX_TERMS:
        raise InvalidTypeError(limits.TOO_MANY_TERMS)
    return variable(intern(atom, atom.key, hash(atom.key), operator.attrgetter("key")))


SIGNED = Operation("signed", lambda p: p, int, lambda _: EVERYTHING, lambda *_: ())
"""Marks a name of a signature that stands for any integer, so that nothing assumes it is from 0."""


def constant_term(p: Polynomial) -> int:
    return p[-1][1] if p and not p[-1][0] else 0


def is_constant(p: Polynomial) -> bool:
    return not p or not p[0][0]


def lone_atom(p: Polynomial) -> Atom | None:
    """Return the atom that is the whole of `p`, if there is one."""
    return p[0][0][0] if len(p) == 1 and p[0][1] == 1 and len(p[0][0]) == 1 else None


def common_factor(p: Polynomial) -> int:
    """Return the greatest common divisor of the coefficients, the constant term aside."""
    return math.gcd(*[coefficient for monomial, coefficient in p if monomial])


def common_atoms(p: Polynomial) -> Monomial:
    """Return the product of the atoms that divide every term."""
    if not p[-1][0]:
        return ()
    return tuple(functools.reduce(operator.and_, (collections.Counter(m) for m, _ in p)).elements())


def symbols(p: Polynomial) -> set[str]:
    """Return the names in `p`, at any depth."""
    names: set[str] = set()
    for monomial, _ in p:
        for atom in monomial:
            if isinstance(atom, str):
                names.add(atom)
            else:
                names |= atom.names
    return names


def value(p: Polynomial, values: Mapping[str, int]) -> int:
    """Compute `p` from integers. Raises `KeyError` or `ZeroDivisionError`."""
    total = 0
    for monomial, product in p:
        for atom in monomial:
            if isinstance(atom, str):
                product *= values[atom]
            else:
                product *= atom.operation.compute(*[value(q, values) for q in atom.operands])
        total += product
    return total


def atoms(p: Polynomial) -> list[Atom]:
    """Return the atoms of `p`, once for each use."""
    return [atom for monomial, _ in p for atom in monomial]


def applications(p: Polynomial) -> list[Application]:
    """Return the atoms of `p` that are not names, once for each use."""
    return [atom for monomial, _ in p for atom in monomial if not isinstance(atom, str)]


def weight(p: Polynomial) -> int:
    """Return the number of terms. Those inside atoms count, or text could double at each level."""
    total = 0
    for monomial, _ in p:
        if monomial and not isinstance(monomial[-1], str):
            total += sum([atom.weight for atom in monomial if not isinstance(atom, str)])
        else:
            total += 1
    return total


def total_weight(*operands: Polynomial) -> int:
    return sum(map(weight, operands))


def shift(p: Polynomial, amount: int) -> Polynomial:
    """Return `p + amount`."""
    if p and not p[-1][0]:
        amount += p[-1][1]
        p = p[:-1]
    elif amount and p and (len(p) > 1 or not isinstance(p[0][0][-1], str)):
        _check_weight((*p, *ONE))
    if amount.bit_length() > limits.MAX_INTEGER_BITS:
        raise InvalidTypeError(limits.TOO_MANY_BITS)
    return p + (((), amount),) if amount else p  # noqa: RUF005  Unpacking builds a list first.


def scale(p: Polynomial, factor: int) -> Polynomial:
    """Return `p * factor`."""
    if factor == 1:
        return p
    return _checked_bits([(monomial, c * factor) for monomial, c in p]) if factor else ZERO


def shrink(p: Polynomial, divisor: int) -> Polynomial:
    """Return `p` with each coefficient divided by `divisor`, and rounded down."""
    return tuple([(monomial, q) for monomial, c in p if (q := c // divisor)])


def negate(p: Polynomial) -> Polynomial:
    return tuple([(monomial, -coefficient) for monomial, coefficient in p])


def add(*addends: Polynomial) -> Polynomial:
    if len(addends) == 2:
        p, q = addends
        if not q or not q[0][0]:
            return shift(p, q[0][1]) if q else p
        if not p or not p[0][0]:
            return shift(q, p[0][1]) if p else q
    return collect([term for p in addends for term in p])


def subtract(p: Polynomial, q: Polynomial) -> Polynomial:
    return add(p, negate(q))


def multiply(p: Polynomial, q: Polynomial) -> Polynomial:
    if is_constant(q):
        return scale(p, constant_term(q))
    if is_constant(p):
        return scale(q, constant_term(p))
    if len(p) * len(q) > limits.MAX_TERM_PAIRS:
        raise InvalidTypeError(limits.TOO_MANY_PAIRS)
    if len(p[0][0]) + len(q[0][0]) > limits.MAX_FACTORS:
        raise InvalidTypeError(limits.TOO_MANY_FACTORS)
    if len(p) == len(q) == 1:
        (m, a), (n, b) = p[0], q[0]
        product = _checked_bits([(monomial := tuple(sorted(m + n)), a * b)])
        return product if type(monomial[-1]) is str else _check_weight(product)
    return collect((tuple(sorted(m + n)), a * b) for m, a in p for n, b in q)


def divide_exactly(p: Polynomial, divisor: Polynomial) -> Polynomial | None:
    """Return `p / divisor` by long division, or None if there is a remainder."""
    # The last terms must divide as the first do, which rules out most pairs at once.
    if p and divide_term(p[-1], divisor[-1]) is None:
        return None
    quotient: list[Term] = []
    while p:
        term = divide_term(p[0], divisor[0])
        if term is None or len(quotient) == limits.MAX_TERMS:
            return None
        quotient.append(term)
        p = p[1:] if len(divisor) == 1 else subtract(p, multiply(divisor, (term,)))
    return tuple(quotient)


def divide_term(term: Term, divisor: Term) -> Term | None:
    """Return `term / divisor`, or None if there is a remainder."""
    rest = list(term[0])
    for atom in divisor[0]:
        if atom not in rest:
            return None
        rest.remove(atom)
    return None if term[1] % divisor[1] else (tuple(rest), term[1] // divisor[1])


def split(p: Polynomial, atom: Atom) -> tuple[Polynomial, Polynomial]:
    """Return `(a, b)` such that `p` is `a * atom + b`, and no term of `b` has that factor."""
    a, b = [], []
    for monomial, c in p:
        if atom in monomial:
            index = monomial.index(atom)
            a.append((monomial[:index] + monomial[index + 1 :], c))
        else:
            b.append((monomial, c))
    return tuple(a), tuple(b)


def isolate(p: Polynomial, name: str) -> tuple[Polynomial, Polynomial] | None:
    """Return `(a, b)`, both free of `name`, such that `p` is `a * name + b`, if there are any."""
    a, b = split(p, name)
    return (a, b) if a and name not in symbols(a + b) else None


def replace_atoms(p: Polynomial, values: Mapping[Atom, Polynomial]) -> Polynomial:
    """Return `p` with each atom that `values` has replaced, but not inside other atoms."""
    if not values or values.keys().isdisjoint(atoms(p)):
        return p
    terms: list[Term] = []
    for monomial, c in p:
        product: Polynomial = ((tuple([atom for atom in monomial if atom not in values]), c),)
        for atom in filter(values.__contains__, monomial):
            product = multiply(product, values[atom])
        terms += product
    return collect(terms)


def substitute(p: Polynomial, values: dict[Atom, Polynomial]) -> Polynomial:
    """Replace names at any depth, all at once. `values` gains each operation that is worked out."""
    for atom in applications(p):
        if atom not in values and not values.keys().isdisjoint(atom.names):
            values[atom] = atom.operation.apply(*[substitute(q, values) for q in atom.operands])
    return replace_atoms(p, values)


def collect(terms: Iterable[Term]) -> Polynomial:
    """Return the sum of terms that are in any order."""
    coefficients: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        coefficients[monomial] = coefficients.get(monomial, 0) + coefficient
        # Terms may still cancel, so there is slack; but a huge product is not worked out.
        if len(coefficients) > 16 * limits.MAX_TERMS:
            raise InvalidTypeError(limits.TOO_MANY_TERMS)
    ranked = [(-len(monomial), monomial, c) for monomial, c in coefficients.items() if c]
    ranked.sort()
    return _check_weight(_checked_bits([term[1:] for term in ranked]))


def _checked_bits(terms: list[Term]) -> Polynomial:
    for _, coefficient in terms:
        if coefficient.bit_length() > limits.MAX_INTEGER_BITS:
            raise InvalidTypeError(limits.TOO_MANY_BITS)
    return tuple(terms)


def _check_weight(p: Polynomial) -> Polynomial:
    if weight(p) > limits.MAX_TERMS:
        raise InvalidTypeError(limits.TOO_MANY_TERMS)
    return p
