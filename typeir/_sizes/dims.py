"""Symbolic dimensions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, SupportsIndex, TypeAlias, final, overload

import attrs

from typeir._sizes import polynomial
from typeir._sizes.polynomial import Floor, Polynomial
from typeir._sizes.polynomial_text import spell_polynomial
from typeir._support.coercion import as_name, exact_int
from typeir._support.errors import InvalidTypeError
from typeir._support.limits import MAX_DIMENSION, PAST_MAX_DIMENSION
from typeir._support.symbolic import is_symbolic
from typeir._support.writer import brief, quote, render, render_briefly

_Operation: TypeAlias = Callable[[Polynomial, Polynomial], Polynomial]


class _Operator(Protocol):
    """One of `Dim`'s arithmetic methods, as a type checker sees it."""

    @overload
    def __call__(self, other: None, /) -> None: ...
    @overload
    def __call__(self, other: Dim | SupportsIndex, /) -> Dim | int: ...


def divide(p: Polynomial, q: Polynomial) -> Polynomial:
    """Return `p // q`, for a positive constant or a `q` that divides exactly."""
    if not polynomial.is_constant(q):
        quotient = polynomial.divide_exactly(p, q)
        if quotient is not None:
            return quotient
    elif polynomial.constant_term(q) > 0:
        return polynomial.floor_divide(p, polynomial.constant_term(q))
    raise InvalidTypeError(
        f"cannot divide {brief(from_polynomial(p))} by {brief(from_polynomial(q))}: "
        "the divisor must be a positive integer, or a Dim that divides exactly"
    )


def _operators(operation: _Operation) -> tuple[_Operator, _Operator]:
    """Return an arithmetic method and its reflection."""

    def apply(left: object, right: object) -> Any:
        if left is None or right is None:
            return None
        p, q = to_polynomial(left), to_polynomial(right)
        if p is not None and q is not None:
            return from_polynomial(operation(p, q))
        if is_symbolic(other := left if p is None else right):
            raise InvalidTypeError(f"a Dim computes with integers and Dims, got {brief(other)}")
        return NotImplemented

    forward: Any = apply
    reflected: Any = lambda right, left: apply(left, right)  # noqa: E731
    return forward, reflected


@final
@attrs.frozen(init=False, repr=False, getstate_setstate=False, match_args=False)
class Dim:
    """A named dimension, or arithmetic on named dimensions, in canonical form.

    A `Dim` takes `+`, `-`, `*` and `//`. A constant result is an `int`, and arithmetic with
    `None`, the unknown dimension, is `None`.
    """

    _terms: Polynomial

    def __init__(self, name: str) -> None:
        object.__setattr__(self, "_terms", polynomial.variable(as_name(name)))

    @property
    def symbols(self) -> frozenset[str]:
        """The names of the variables."""
        return frozenset(polynomial.symbols(self._terms))

    __add__, __radd__ = _operators(polynomial.add)
    __sub__, __rsub__ = _operators(polynomial.subtract)
    __mul__, __rmul__ = _operators(polynomial.multiply)
    __floordiv__, __rfloordiv__ = _operators(divide)

    def __neg__(self) -> Dim | int:
        return from_polynomial(polynomial.negate(self._terms))

    def __str__(self) -> str:
        return render([self], dim_text)

    def __repr__(self) -> str:
        return render([self], dim_source)

    # A pickle holds plain tuples, so it names no private class.
    def __getstate__(self) -> _Stored:
        return _store(self._terms)

    def __setstate__(self, state: _Stored) -> None:
        object.__setattr__(self, "_terms", polynomial.evaluate(_load(state), polynomial.variable))


Dimension: TypeAlias = int | Dim | None
DimensionLike: TypeAlias = SupportsIndex | str | Dim | None

# Terms as (atoms, coefficient), where an atom is a name or (numerator, divisor).
_Stored: TypeAlias = tuple[tuple[tuple["str | tuple[_Stored, int]", ...], int], ...]


def _store(p: Polynomial) -> _Stored:
    return tuple(
        (tuple(a if isinstance(a, str) else (_store(a.numerator), a.divisor) for a in atoms), c)
        for atoms, c in p
    )


def _load(state: _Stored) -> Polynomial:
    return tuple(
        (tuple(a if isinstance(a, str) else Floor(a[1], _load(a[0]), 0, 0) for a in atoms), c)
        for atoms, c in state
    )


def dim_text(dim: Dim) -> Iterator[str]:
    """Yield the pieces of `str(dim)`."""
    return spell_polynomial(dim._terms, quote)


def dim_source(dim: Dim) -> Iterator[str]:
    """Yield the pieces of `repr(dim)`."""
    return spell_polynomial(dim._terms, lambda name: f"Dim({name!r})", gap=" ")


@brief.register
def _brief_dim(dim: Dim) -> str:
    return render_briefly(dim, dim_text)


def from_polynomial(p: Polynomial) -> Dim | int:
    """Return a constant as an int, and anything else as a `Dim`."""
    if polynomial.is_constant(p):
        return polynomial.constant_term(p)
    dim = object.__new__(Dim)
    object.__setattr__(dim, "_terms", p)
    return dim


@overload
def to_polynomial(value: Dim | int) -> Polynomial: ...
@overload
def to_polynomial(value: object) -> Polynomial | None: ...
def to_polynomial(value: object) -> Polynomial | None:
    """Return the polynomial of a `Dim` or an integer, and None for anything else."""
    if isinstance(value, Dim):
        return value._terms
    integer = exact_int(value)
    return None if integer is None else polynomial.constant(integer)


def plain_name(size: object) -> str | None:
    """Return the name of a `Dim` that is no more than a name."""
    if isinstance(size, Dim) and size == Dim(name := min(size.symbols)):
        return name
    return None


def sum_dims(sizes: Iterable[Dim | int]) -> Dim | int:
    """Return the sum, in time linear in the number of terms."""
    return from_polynomial(polynomial.add(*(to_polynomial(size) for size in sizes)))


# A program has few names and many shapes, which can then share their Dims.
_named = functools.lru_cache(maxsize=256)(Dim)


def as_dimension(value: DimensionLike) -> Dimension:
    """Check a dimension, and return it as an int, a `Dim` or None."""
    if value is None:
        return None
    if isinstance(value, str):
        return _named(as_name(value))
    if isinstance(value, Dim):
        if polynomial.is_always_negative(value._terms):
            raise InvalidTypeError(f"a dimension cannot be negative, and {brief(value)} always is")
        if polynomial.constant_term(value._terms) > MAX_DIMENSION:
            raise InvalidTypeError(_too_large(value))
        return value
    size = exact_int(value)
    if size is None:
        raise InvalidTypeError(
            f"a dimension must be an integer, a name, a Dim or None, got {brief(value)}"
        )
    if size < 0:
        raise InvalidTypeError(
            f"a dimension cannot be negative, got {brief(size)}; "
            "an unknown dimension is None, or ? in text"
        )
    if size > MAX_DIMENSION:
        raise InvalidTypeError(_too_large(size))
    return size


def _too_large(size: Dim | int) -> str:
    return f"the dimension {brief(size)} is {PAST_MAX_DIMENSION}"


def substitute_dim(dim: Dim, values: Mapping[str, Dimension]) -> Dimension:
    """Return `dim` with each name that `values` has replaced, all at once."""
    known: dict[str, Polynomial] = {}
    for name in dim.symbols & values.keys():
        value = values[name]
        if value is None:
            return None
        known[name] = to_polynomial(value)
    if not known:
        return dim
    return from_polynomial(
        polynomial.evaluate(dim._terms, lambda name: known.get(name, polynomial.variable(name)))
    )
