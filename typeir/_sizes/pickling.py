"""A polynomial as plain tuples, so that a pickle names no private class."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from typeir._sizes import polynomial
from typeir._sizes.operations import FLOOR, MAX, MIN, floor_divide, unreduced
from typeir._sizes.polynomial import Atom, Polynomial, constant
from typeir._support.errors import InvalidTypeError

Stored: TypeAlias = tuple[tuple[tuple[Any, ...], int], ...]
"""Terms, as `(atoms, coefficient)`.

An atom is a name, `(numerator, integer divisor)`, or `(operation's name, *operands)`.
"""

_OPERATIONS = {operation.name: operation for operation in (FLOOR, MIN, MAX, polynomial.SIGNED)}


def store(p: Polynomial) -> Stored:
    return tuple([(tuple(map(_store_atom, monomial)), c) for monomial, c in p])


def load(state: Stored) -> Polynomial:
    """Return today's canonical form of what any release stored, if that is within the limits."""
    try:
        return _load(state, floor_divide)
    except InvalidTypeError:
        return _load(state, unreduced)


def _load(state: Stored, divide: Callable[..., Polynomial]) -> Polynomial:
    terms = ([constant(c), *(_load_atom(x, divide) for x in atoms)] for atoms, c in state)
    return polynomial.add(*(functools.reduce(polynomial.multiply, factors) for factors in terms))


def _store_atom(atom: Atom) -> object:
    if isinstance(atom, str):
        return atom
    if atom.operation is FLOOR and polynomial.is_constant(atom.operands[1]):
        return store(atom.operands[0]), polynomial.constant_term(atom.operands[1])
    return atom.operation.name, *map(store, atom.operands)


def _load_atom(atom: Any, divide: Callable[..., Polynomial]) -> Polynomial:
    if isinstance(atom, str):
        return polynomial.variable(atom)
    if isinstance(atom[0], str):
        return _OPERATIONS[atom[0]].apply(*(_load(p, divide) for p in atom[1:]))
    return divide(_load(atom[0], divide), constant(atom[1]))
