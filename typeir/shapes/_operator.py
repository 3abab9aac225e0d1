"""What all shape rules share: reading arguments, requiring relations, and wording refusals."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex, TypeAlias, TypeVar

from typeir._sizes import polynomial
from typeir._sizes.claims import TESTS
from typeir._sizes.dims import (
    Dim,
    Dimension,
    DimensionLike,
    as_dimension,
    from_polynomial,
    sum_dims,
    to_polynomial,
)
from typeir._sizes.extrema import floor_of_each
from typeir._sizes.shapes import Shape, ShapeLike, optional_shape
from typeir._support.coercion import bounded_tuple, exact_int
from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir._support.limits import MAX_RANK, TOO_MANY_DIMENSIONS
from typeir.shapes._broadcasting import broadcast_shapes, require_if_known
from typeir.shapes._conditions import optional_integer
from typeir.shapes._ledger import IMPLIED
from typeir.shapes._sizes import MAX_WEIGHT, Sizes, checked_sizes

Axes: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Item = TypeVar("Item")


class Operator:
    """One use of a shape rule. As a context, it puts the operator's name before any error."""

    _own: Sizes | None = None

    def __init__(self, name: str, sizes: Sizes | None) -> None:
        self._name, self._given = name, None if sizes is None else checked_sizes(sizes)

    @property
    def sizes(self) -> Sizes:
        """The caller's, or else its own, which most rules on fixed sizes never need."""
        if self._given is None and self._own is None:
            self._own = Sizes()
        return self._given or self._own  # type: ignore[return-value]

    def __enter__(self) -> Operator:
        if self._given:
            self._given.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if self._given:
            self._given.__exit__(kind)
        if isinstance(error, InferenceError | InvalidTypeError):
            error.args = (f"{self._name}: {error}",)

    def shape(self, shape: ShapeLike | None) -> Shape | None:
        """Read the shape of an operand."""
        if (checked := optional_shape(shape)) is None:
            self.sizes.drop("a rank is unknown")
        return checked and tuple([n if type(n) is int else self.size(n) for n in checked])

    def size(self, size: DimensionLike) -> Dimension:
        """Read one size of an operand. The operand exists, so the size is not negative."""
        size = as_dimension(size)
        if isinstance(size, Dim):
            if any(c < 0 or not all(type(x) is str for x in m) for m, c in size._terms):
                self.sizes._assume(size, ">=", 0, IMPLIED)
            return self._simple(size)
        return size

    def integer(self, value: DimensionLike) -> Dimension:
        """Read an argument that may be negative."""
        return self.length(optional_integer(value))

    def at_least(self, value: DimensionLike, least: int, what: str) -> Dimension:
        """Read an argument that has a lower limit."""
        self.require(size := self.integer(value), ">=", least, what)
        return size

    def require(self, a: Dimension, relation: str, b: Dimension, where: str) -> None:
        """Require a relation between two sizes, unless one is unknown."""
        if not (type(a) is int is type(b) and relation in TESTS and TESTS[relation](a, b)):
            self.at(where, require_if_known, self.sizes, a, relation, b)

    def require_unless_empty(
        self, count: Dimension, a: Dimension, relation: str, b: Dimension, where: str
    ) -> None:
        """Require a relation wherever a count is not 0."""
        if type(count) is int and count:
            self.require(a, relation, b, where)
        elif not self.sizes.proves(a, relation, b):
            with self.sizes.branch(count, ">=", 1):
                self.require(a, relation, b, where)

    def merge(self, a: Dimension, b: Dimension, where: str) -> Dimension:
        """Return what is known of two sizes that must be equal."""
        if a != b or a is None:
            self.require(a, "==", b, where)
        return b if a is None or type(b) is int else a

    def at(self, where: str, function: Callable[..., Item], *arguments: Any) -> Item:
        """Call a function, and say where if it refuses."""
        try:
            return function(*arguments)
        except InferenceError as error:
            raise InferenceError(f"{where}, {error}") from None

    def broadcast(self, *shapes: Shape | None) -> Shape | None:
        """Broadcast shapes, to formulas only if the caller keeps what they rest on."""
        return broadcast_shapes(*shapes, sizes=self._given)

    def fresh(self, high: Dimension) -> Dimension:
        """Return a size that depends on data."""
        return None if self._given is None else self.sizes.fresh(0, high)

    def shortened(self, size: Dim | int) -> Dim | int:
        """Return a size, or a fresh name for it if its formula has grown too long."""
        is_long = self._given and polynomial.weight(to_polynomial(size)) > MAX_WEIGHT
        return self.sizes._abbreviated(size) if is_long else size

    def result(self, shape: Iterable[Dimension]) -> Shape:
        """Return a shape in the light of what the operator required."""
        result = tuple(map(self.length, shape))
        try:
            return optional_shape(result) or ()
        except InvalidTypeError as error:  # The arguments were fine, but no array is like this.
            raise InferenceError(str(error)) from None

    def length(self, size: Dimension) -> Dimension:
        """Return one size in the light of what the operator required."""
        return self._simple(size) if isinstance(size, Dim) else size

    def _simple(self, size: Dim | int) -> Dim | int:
        return size if self._given is None else self.sizes._ledger.simple(size)


def listed(items: Iterable[Item], wanted: str) -> tuple[Item, ...]:
    """Read an argument that has at most one item for each axis."""
    return bounded_tuple(items, wanted, MAX_RANK, TOO_MANY_DIMENSIONS)


def one_or_more(value: Any, wanted: str) -> tuple[Any, ...]:
    """Read an argument that is one item, or one for each of several axes."""
    is_one = isinstance(value, str) or exact_int(value) is not None
    return (value,) if is_one or not isinstance(value, Iterable) else listed(value, wanted)


def whole_number(value: object, what: str) -> int:
    """Read an argument that cannot be symbolic."""
    number = exact_int(value)
    if number is None:
        raise InvalidTypeError(f"{what} must be an integer, got {brief(value)}")
    return number


def axis_of(axis: SupportsIndex, rank: int | None) -> int:
    """Return an axis counted from the start, or as it is if the rank is unknown."""
    number = whole_number(axis, "an axis")
    if rank is not None and not -rank <= number < rank:
        raise InferenceError(f"axis {brief(number)} is out of range for rank {rank}")
    return number % rank if rank else number


def axes_of(axes: Axes, rank: int | None) -> list[int]:
    """Return `axis_of` for each of one or more distinct axes."""
    numbers = [axis_of(axis, rank) for axis in one_or_more(axes, "an axis, or a list of them")]
    for number in numbers:
        if numbers.count(number) > 1:
            raise InferenceError(f"axis {brief(number)} is given twice")
    return numbers


def total(sizes: Iterable[Dimension]) -> Dimension:
    """Return the sum of sizes, or None if one is unknown."""
    terms: list[Any] = list(sizes)
    return None if None in terms else sum_dims(terms)


def floor_of(size: Dim | int, divisor: Dim | int) -> Dim | int:
    """Divide by a positive size, inside any `min` or `max`."""
    return from_polynomial(floor_of_each(to_polynomial(size), to_polynomial(divisor)))
