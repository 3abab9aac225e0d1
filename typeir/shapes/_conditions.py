"""`Condition`: a relation between two sizes."""

from collections.abc import Mapping
from typing import Any

import attrs

from typeir._sizes import polynomial
from typeir._sizes.claims import RELATIONS, Claim
from typeir._sizes.dims import Dim, as_polynomial, from_polynomial
from typeir._sizes.polynomial import negate
from typeir._support.errors import InvalidTypeError, one_of
from typeir._support.writer import brief


def checked_relation(symbol: str) -> str:
    """Return a key of `RELATIONS`, or raise `InvalidTypeError`."""
    if not isinstance(symbol, str) or symbol.strip() not in RELATIONS:
        raise InvalidTypeError(f"a relation must be {one_of(RELATIONS)}, got {brief(symbol)}")
    return symbol.strip()


def as_integer(value: object) -> Dim | int:
    """Return a name, a `Dim` or an integer of either sign, or raise `InvalidTypeError`."""
    if type(value) is int or type(value) is Dim:
        return value
    return from_polynomial(as_polynomial(value))


def optional_integer(value: object) -> Dim | int | None:
    """`as_integer`, but None for an unknown size, such as a foreign one that no `Dim` can hold."""
    return value if value is None or type(value) is int or type(value) is Dim else Dim.of(value)


@attrs.frozen(getstate_setstate=False)
class Condition:
    """A relation between two sizes, such as `seq <= 512`, that no successful run breaks.

    `relation` is `==`, `!=`, `<`, `<=`, `>` or `>=`; anything else raises `InvalidTypeError`.
    """

    left: Dim | int = attrs.field(converter=as_integer)
    relation: str = attrs.field(converter=checked_relation)
    right: Dim | int = attrs.field(converter=as_integer)

    def holds(self, values: Mapping[str, Any]) -> bool:
        """Whether it is true when each name has the integer that `values` gives it.

        Raises `InvalidTypeError` if a name has no value, or a divisor is 0.
        """
        sides = (x.evaluate(values) if isinstance(x, Dim) else x for x in (self.left, self.right))
        return bool(RELATIONS[self.relation].test(*sides))

    def __str__(self) -> str:
        return f"{self.left} {self.relation} {self.right}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Condition, (self.left, self.relation, self.right)


def stated(left: Dim | int, relation: str, right: Dim | int) -> Condition:
    """Return a condition with a lone number on the right."""
    if isinstance(left, int):
        left, relation, right = right, RELATIONS[relation].mirror, left
    if isinstance(right, int) and isinstance(left, Dim):
        offset = polynomial.constant_term(as_polynomial(left))
        left, right = min((left, right), (left - offset, right - offset), key=_length)
    return Condition(left, relation, right)


def _length(sides: tuple[Dim | int, Dim | int]) -> int:
    return len(str(sides[0]))  # The constant of `max(N,1)-1` or of `(N+1)%8` is not printed.


def condition_of(claim: Claim) -> Condition:
    """Return a claim as people write it: with no minus signs, or else as a formula and 0."""
    p, relation = claim
    plus = from_polynomial(tuple(term for term in p if term[1] > 0))
    minus = from_polynomial(tuple((monomial, -c) for monomial, c in p if c < 0))
    forms = (plus, minus), (from_polynomial(p), 0), (0, from_polynomial(negate(p)))
    return min((stated(a, relation, b) for a, b in forms), key=lambda form: len(str(form)))
