"""Solving an equation for one name, and replacing the names that have been solved."""

from collections.abc import Iterable

from typeir._sizes import polynomial
from typeir._sizes.dims import Dim, Dimension, from_polynomial, substitute_dim
from typeir._sizes.polynomial import Polynomial


def solve(zero: Polynomial, names: Iterable[str]) -> tuple[str, Dimension] | None:
    """Return one of the names and the value that makes `zero` 0, if that gives one by itself."""
    found = None
    for name in names:
        parts = polynomial.isolate(zero, name)
        if parts is None or not polynomial.is_constant(parts[0]):
            continue
        value = polynomial.divide_exactly(polynomial.negate(parts[1]), parts[0])
        if value is None:
            continue
        # From M = N + 1, a value for M holds for every N, and one for N does not for every M.
        if all(coefficient > 0 for _, coefficient in value):
            return name, from_polynomial(value)
        if polynomial.constant_term(value) or any(coefficient > 0 for _, coefficient in value):
            found = found or (name, from_polynomial(value))
    return found


def resolved(size: Dimension, values: dict[str, Dimension]) -> Dimension:
    """Return a size in terms of the names that have no value, and update the values on the way."""

    def solved_in(size: Dimension) -> list[str]:
        return [name for name in names_in(size) if name in values]

    def substituted(size: Dimension) -> Dimension:
        return substitute_dim(size, values) if isinstance(size, Dim) else size

    # A value may hold names that were solved later, in a chain too long for recursion.
    pending = [name for name in solved_in(size) if solved_in(values[name])]
    while pending:
        value = values[pending[-1]]
        if stale := [name for name in solved_in(value) if solved_in(values[name])]:
            pending += stale
        else:
            values[pending.pop()] = substituted(value)
    return substituted(size)


def names_in(size: Dimension) -> frozenset[str]:
    """Return the names in any dimension."""
    return size.symbols if isinstance(size, Dim) else frozenset()
