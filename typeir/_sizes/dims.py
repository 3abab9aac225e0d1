"""Symbolic dimensions."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn, Protocol, SupportsIndex, TypeAlias, cast, final, overload

import attrs

from typeir._sizes import operations, pickling, polynomial, writing
from typeir._sizes.bounds import ANY_SIZES
from typeir._sizes.foreign import read_foreign
from typeir._sizes.operations import FLOOR, MAX, MIN
from typeir._sizes.polynomial import Atom, Operation, Polynomial
from typeir._sizes.reading import UNKNOWN, power, read_formula
from typeir._support.caches import Cache
from typeir._support.coercion import as_name, exact_int
from typeir._support.errors import InvalidTypeError, ParseError, brief
from typeir._support.lexer import Lexer
from typeir._support.limits import MAX_DIMENSION, PAST_MAX_DIMENSION
from typeir._support.symbolic import family_of, is_symbolic, is_symbolic_size
from typeir._support.writer import render, render_briefly, render_within


class _Operator(Protocol):
    """One of `Dim`'s arithmetic methods, as a type checker sees it."""

    @overload
    def __call__(self, other: None, /) -> None: ...
    @overload
    def __call__(self, other: Dim | SupportsIndex, /) -> Dim | int: ...


def _operators(
    operation: Callable[[Polynomial, Polynomial], Polynomial], shifts: int = 0
) -> tuple[_Operator, _Operator]:
    """Return an arithmetic method and its reflection.

    `shifts` is 1 for a sum and -1 for a difference, which with an int are most of all arithmetic.
    """

    def forward(self: Dim, other: object) -> Any:
        if shifts and type(other) is int:
            return from_polynomial(polynomial.shift(self._terms, shifts * other))
        q = to_polynomial(other)
        return _no_result(other) if q is None else from_polynomial(operation(self._terms, q))

    def reflected(self: Dim, other: object) -> Any:
        p = to_polynomial(other)
        return _no_result(other) if p is None else from_polynomial(operation(p, self._terms))

    return cast(_Operator, forward), cast(_Operator, reflected)


def _add(p: Polynomial, q: Polynomial) -> Polynomial:
    total = polynomial.add(p, q)
    is_heavy = min(polynomial.weight(p), polynomial.weight(q)) > operations.LIGHT
    return operations.folded(total) if is_heavy else total


def _no_result(other: object) -> Any:
    if other is None or is_symbolic_size(other):
        return None
    if is_symbolic(other):
        raise InvalidTypeError(f"a Dim computes with integers and Dims, got {brief(other)}")
    return NotImplemented


@final
@attrs.frozen(init=False, repr=False, eq=False, getstate_setstate=False, match_args=False)
class Dim:
    """A named dimension, or arithmetic on named dimensions, in canonical form.

    A name stands for an integer from 0 to 2**63 - 1. A `Dim` takes `+`, `-`, `*`, `//`, `%`,
    `divmod` and `**` with a small integer, which mean what they do for Python's integers. A
    constant result is an `int`, and arithmetic with `None`, the unknown dimension, is `None`.
    Dividing by 0 raises `InvalidTypeError`, and so do `<` and `bool`, which depend on the sizes.

    >>> N = Dim("N")
    >>> print((2 * N + 6) // 2, N - N)
    N+3 0
    """

    _terms: Polynomial
    _hash: int
    _is_checked: bool
    """Whether it has been found fit to be the size of an axis."""

    def __init__(self, name: str) -> None:
        _fill(self, polynomial.variable(as_name(name)))

    @property
    def symbols(self) -> frozenset[str]:
        """The names of the variables."""
        return frozenset(polynomial.symbols(self._terms))

    @property
    def divisors(self) -> tuple[Dim | int, ...]:
        """The formulas that it divides by, at any depth. It has a value only if none is 0."""
        return tuple(map(from_polynomial, operations.divisors(self._terms)))

    @staticmethod
    def parse(text: str) -> Dimension:
        """Return the dimension that a formula such as `"past + seq"` spells; None for `"?"`.

        It reads what `str` writes, and what SymPy, PyTorch and JAX print. Raises `ParseError`.
        """
        if not isinstance(text, str):
            raise ParseError(f"Dim.parse reads a string, got {brief(text)}")
        lexer = Lexer(text)
        size = None if accept_unknown(lexer) else read_expression(lexer)
        if lexer.token:
            lexer.unexpected("the end of the text")
        return size

    @staticmethod
    def of(value: object) -> Dimension:
        """Return the dimension of a `torch.SymInt`, a JAX symbolic size or a SymPy expression.

        It is None for what no `Dim` can hold, such as a symbol that may be negative or a fraction.
        Reading a size adds no guard to its program. A dimension of typeir stands for itself, and
        anything else raises `InvalidTypeError`.
        """
        if value is None or type(value) is Dim or (type(value) is int and value.bit_length() < 64):
            return value
        if family_of(value) == "sympy.Expr" or is_symbolic_size(value):
            p = to_polynomial(value)
            return None if p is None else from_polynomial(p)
        return as_integer(value)

    def evaluate(
        self,
        values: Mapping[str, Any],
        *,
        min: Callable[[Any, Any], Any] = builtins.min,
        max: Callable[[Any, Any], Any] = builtins.max,
    ) -> Any:
        """Compute the formula with Python's operators, from an object of any kind for each name.

        `min` and `max` are called with two arguments. Raises `InvalidTypeError` if a name has no
        value, or a divisor is 0.
        """
        if not isinstance(values, Mapping):
            raise InvalidTypeError(f"expected a mapping such as {{'N': 8}}, got {brief(values)}")
        try:
            known = {name: values[name] for name in sorted(self.symbols)}
        except KeyError as error:
            cause = f"{brief(error.args[0])} has no value"
            raise InvalidTypeError(f"cannot evaluate {brief(self)}: {cause}") from None
        try:
            return writing.evaluate(self._terms, known, {"min": min, "max": max})
        except ZeroDivisionError:
            raise InvalidTypeError(f"cannot evaluate {brief(self)}: a divisor is 0") from None

    @overload
    @staticmethod
    def min(*sizes: SupportsIndex | str | Dim) -> Dim | int: ...
    @overload
    @staticmethod
    def min(*sizes: DimensionLike) -> Dimension: ...
    @staticmethod
    def min(*sizes: DimensionLike) -> Dimension:
        """Return the least of one or more sizes: an int if all are, and None if one is."""
        return _apply(MIN, sizes)

    @overload
    @staticmethod
    def max(*sizes: SupportsIndex | str | Dim) -> Dim | int: ...
    @overload
    @staticmethod
    def max(*sizes: DimensionLike) -> Dimension: ...
    @staticmethod
    def max(*sizes: DimensionLike) -> Dimension:
        """Return the greatest of one or more sizes: an int if all are, and None if one is."""
        return _apply(MAX, sizes)

    __add__, __radd__ = _operators(_add, 1)
    __sub__, __rsub__ = _operators(lambda p, q: _add(p, polynomial.negate(q)), -1)
    __mul__, __rmul__ = _operators(polynomial.multiply)
    __floordiv__, __rfloordiv__ = _operators(operations.floor_divide)
    __mod__, __rmod__ = _operators(operations.remainder)

    def __divmod__(self, other: Dim | SupportsIndex) -> tuple[Dim | int, Dim | int]:
        return self // other, self % other

    def __rdivmod__(self, other: SupportsIndex) -> tuple[Dim | int, Dim | int]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __pow__(self, exponent: SupportsIndex) -> Dim | int:
        if (count := exact_int(exponent)) is None or count < 0:
            raise InvalidTypeError(f"an exponent must be an integer from 0, got {brief(exponent)}")
        ratios = [(p, polynomial.ONE) for p in (self._terms, polynomial.constant(count))]
        return from_polynomial(power(*ratios)[0])

    def __neg__(self) -> Dim | int:
        return from_polynomial(polynomial.negate(self._terms))

    def __eq__(self, other: object) -> bool:
        if type(other) is Dim:
            return self._terms == other._terms
        if type(other) is int:  # A stored formula may open to a constant.
            return polynomial.is_constant(self._terms) and from_polynomial(self._terms) == other
        return NotImplemented

    def __hash__(self) -> int:
        return self._hash

    def __lt__(self, other: NoReturn) -> NoReturn:
        raise InvalidTypeError(
            f"the order of {brief(self)} and {brief(other)} depends on the sizes; use Dim.min or "
            "Dim.max for the lesser or the greater, or Sizes.proves to compare them"
        )

    __le__ = __gt__ = __ge__ = __lt__

    def __bool__(self) -> NoReturn:
        raise InvalidTypeError(
            f"whether {brief(self)} is 0 depends on the sizes; use Sizes.proves to compare it, or "
            "`is None` to test for the unknown size"
        )

    def __str__(self) -> str:
        return short_text(self) or render([self], dim_text)

    def __repr__(self) -> str:
        return render([self], dim_source)

    def __getstate__(self) -> pickling.Stored:
        return pickling.store(self._terms) or (((), 0),)  # An empty state would not be set.

    def __setstate__(self, state: pickling.Stored) -> None:
        _fill(self, pickling.load(state))


Dimension: TypeAlias = int | Dim | None
DimensionLike: TypeAlias = SupportsIndex | str | Dim | None

_set_terms, _set_hash, _set_checked = (vars(Dim)[f.name].__set__ for f in attrs.fields(Dim))


def _fill(dim: Dim, p: Polynomial) -> None:
    _set_checked(dim, False)
    _set_terms(dim, p)
    _set_hash(dim, hash(from_polynomial(p) if polynomial.is_constant(p) else p))


def _apply(operation: Operation, sizes: tuple[DimensionLike, ...]) -> Dimension:
    if not sizes:
        raise InvalidTypeError(f"Dim.{operation.name} takes one size or more")
    operands = [to_polynomial(size) for size in map(Dim.of, sizes) if size is not None]
    return from_polynomial(operation.apply(*operands)) if len(operands) == len(sizes) else None


def accept_unknown(lexer: Lexer) -> bool:
    """Move past the next token if it is the unknown dimension."""
    return lexer.token.lower() in UNKNOWN and bool(lexer.advance())


def read_expression(lexer: Lexer) -> Dim | int:
    start = lexer.position
    try:
        return from_polynomial(read_formula(lexer))
    except InvalidTypeError as error:
        lexer.fail(str(error), start)


def dim_text(dim: Dim) -> Iterator[str]:
    return writing.TEXT.spell(dim._terms)


def short_text(size: Dimension) -> str:
    """Return the text of a dimension, or nothing if it is long."""
    if not isinstance(size, Dim):
        return "?" if size is None else str(size)
    if not (text := _TEXTS.get(size, "")) and (text := render_within([size], dim_text, 1000) or ""):
        _TEXTS.keep(size, text, len(text))
    return text


def dim_source(dim: Dim) -> Iterator[str]:
    return writing.SOURCE.spell(dim._terms)


@brief.register
def _brief_dim(dim: Dim) -> str:
    return render_briefly(dim, dim_text)


def from_polynomial(p: Polynomial) -> Dim | int:
    """Return a constant as an int, and anything else as a `Dim`."""
    if not p or not p[0][0]:
        return p[0][1] if p else 0
    dim = object.__new__(Dim)
    _set_terms(dim, p)
    _set_hash(dim, hash(p))
    _set_checked(dim, False)
    return dim


@overload
def to_polynomial(value: Dim | int) -> Polynomial: ...
@overload
def to_polynomial(value: object) -> Polynomial | None: ...
def to_polynomial(value: object) -> Polynomial | None:
    """Return the polynomial of a `Dim`, an integer or a symbolic size, and else None."""
    if isinstance(value, Dim):
        return value._terms
    if type(value) is int and 0 < value <= MAX_DIMENSION:
        return (((), value),)
    integer = exact_int(value)
    return read_foreign(value) if integer is None else polynomial.constant(integer)


def as_integer(value: object) -> Dim | int:
    """Return a name, a `Dim` or an integer of either sign, or raise `InvalidTypeError`."""
    if type(value) is Dim:
        return value
    if isinstance(value, str):
        return named(as_name(value))
    if (p := to_polynomial(value)) is not None:
        return from_polynomial(p)
    if is_symbolic_size(value):
        raise InvalidTypeError(f"no Dim can hold {brief(str(value))}")
    raise InvalidTypeError(f"expected an integer, a name or a Dim, got {brief(value)}")


def names_in(size: Dimension) -> frozenset[str]:
    return size.symbols if isinstance(size, Dim) else frozenset()


def plain_name(size: object) -> str | None:
    """Return the name of a `Dim` that is no more than a name."""
    atom = polynomial.lone_atom(size._terms) if isinstance(size, Dim) else None
    return atom if isinstance(atom, str) else None


def name_of(key: Any) -> str:
    """Return the name in a mapping's key, which is a string or its `Dim`."""
    return key if type(key) is str else plain_name(key) or as_name(key)


def sum_dims(sizes: Iterable[Dim | int]) -> Dim | int:
    """Return the sum, in time linear in the number of terms."""
    return from_polynomial(polynomial.add(*(to_polynomial(size) for size in sizes)))


# A program has few names and many shapes, which can then share their Dims.
_NAMED: Cache[str, Dim] = Cache()
_TEXTS: Cache[Dim, str] = Cache()


def named(name: str) -> Dim:
    """Return the `Dim` of a plain string."""
    if (dim := _NAMED.get(name)) is None:
        _set_checked(dim := Dim(name), True)
        _NAMED.keep(name, dim, len(name))
    return dim


def as_dimension(value: DimensionLike) -> Dimension:
    """Check a dimension, and return it as an int, a `Dim` or None."""
    if value is None or (type(value) is int and 0 <= value <= MAX_DIMENSION):
        return value
    if isinstance(value, str):
        return named(value if type(value) is str else as_name(value))
    if isinstance(value, Dim):
        if value._is_checked:
            return value
        if not polynomial.is_constant(value._terms):
            return _checked(value)
        value = from_polynomial(value._terms)  # A stored `Dim` may open to a constant.
    if (size := exact_int(value)) is None:
        if is_symbolic_size(value):
            return as_dimension(Dim.of(value))
        wanted = "an integer, a name, a Dim or None"
        raise InvalidTypeError(f"a dimension must be {wanted}, got {brief(value)}")
    if size < 0:
        hint = "an unknown dimension is None, or ? in text"
        raise InvalidTypeError(f"a dimension cannot be negative, got {brief(size)}; {hint}")
    if size > MAX_DIMENSION:
        raise InvalidTypeError(f"the dimension {brief(size)} is {PAST_MAX_DIMENSION}")
    return size


def _checked(dim: Dim) -> Dim:
    p = dim._terms
    is_doubtful = p[0][1] < 0 or not isinstance(p[0][0][-1], str)
    # Stored types may hold a quotient that is always negative, and must still open.
    is_judged = is_doubtful and all(x.operation is not FLOOR for x in polynomial.applications(p))
    if is_judged and ANY_SIZES.interval(p)[1] < 0:
        raise InvalidTypeError(f"a dimension cannot be negative, and {brief(dim)} always is")
    if p[-1][1] > MAX_DIMENSION and not p[-1][0]:
        raise InvalidTypeError(f"the dimension {brief(dim)} is {PAST_MAX_DIMENSION}")
    _set_checked(dim, True)
    return dim


def substitute_dim(size: Dimension, values: Mapping[str, Dimension]) -> Dimension:
    """Return a size with each name that `values` has replaced, all at once."""
    if not isinstance(size, Dim):
        return size
    if type(name := polynomial.lone_atom(size._terms)) is str:
        return values.get(name, size)
    known: dict[Atom, Polynomial] = {}
    for name in filter(values.__contains__, polynomial.symbols(size._terms)):
        if (value := values[name]) is None:
            return None
        known[name] = to_polynomial(value)
    return from_polynomial(polynomial.substitute(size._terms, known)) if known else size
