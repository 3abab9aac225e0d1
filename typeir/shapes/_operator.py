"""What all shape rules share: reading arguments, requiring relations, and wording refusals."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex, TypeAlias, TypeVar

from typeir._sizes.claims import TESTS
from typeir._sizes.dims import Dim, Dimension, DimensionLike, sum_dims
from typeir._sizes.shapes import Shape, ShapeLike, optional_shape
from typeir._support.coercion import bounded_tuple, exact_int
from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir._support.limits import MAX_RANK, TOO_MANY_DIMENSIONS
from typeir.shapes._broadcasting import broadcast_shapes, require_if_known
from typeir.shapes._ledger import IMPLIED
from typeir.shapes._sizes import Sizes, checked_sizes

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
        self._own = self._given or self._own or Sizes()
        return self._own

    def __enter__(self) -> Operator:
        if self._given:
            self._given._ledger.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if self._given:
            self._given._ledger.__exit__(kind)
        if isinstance(error, (InferenceError, InvalidTypeError)):
            error.args = (f"{self._name}: {error}",)

    def shape(self, shape: ShapeLike | None) -> Shape | None:
        """Read the shape of an operand."""
        if (checked := optional_shape(shape)) is None:
            self.sizes.drop("a rank is unknown")
        return checked and tuple([self.size(n) if type(n) is Dim else n for n in checked])

    def size(self, size: Dimension) -> Dimension:
        """Take in a checked size of an operand. The operand exists, so the size is not negative."""
        for monomial, c in size._terms if type(size) is Dim else ():
            if c < 0 or (monomial and type(monomial[-1]) is not str):
                self.sizes._ledger.assume(IMPLIED, size, ">=", 0)
                break
        return self.length(size)

    def integer(self, value: DimensionLike) -> Dimension:
        """Read an argument that may be negative."""
        return value if type(value) is int else self.length(Dim.of(value))

    def at_least(self, value: DimensionLike, least: int, what: str) -> Dimension:
        """Read an argument that has a lower limit."""
        self.require(size := self.integer(value), ">=", least, what)
        return size

    def proves(self, a: Dimension, relation: str, b: Dimension) -> bool:
        """Whether a comparison is certain. Two numbers need no `Sizes`."""
        if type(a) is int is type(b):
            return bool(TESTS[relation](a, b))
        return self.sizes._ledger.proves(a, relation, b)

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

    def result(self, shape: Iterable[Dimension]) -> Shape:
        """Return a shape in the light of what the operator required."""
        result = tuple(map(self.length, shape) if self._given else shape)
        try:
            return optional_shape(result) or ()
        except InvalidTypeError as error:  # The arguments were fine, but no array is like this.
            raise InferenceError(str(error)) from None

    def length(self, size: Dimension) -> Dimension:
        """Return one size in the light of what the operator required."""
        return self._given._ledger.simple(size) if self._given and type(size) is Dim else size


def listed(items: Iterable[Item], wanted: str) -> tuple[Item, ...]:
    """Read an argument that has at most one item for each axis."""
    return bounded_tuple(items, wanted, MAX_RANK, TOO_MANY_DIMENSIONS)


def one_or_more(value: Any, wanted: str) -> tuple[Any, ...]:
    """Read an argument that is one item, or one for each of several axes."""
    is_one = type(value) not in (tuple, list) and (
        isinstance(value, str) or exact_int(value) is not None or not isinstance(value, Iterable)
    )
    return (value,) if is_one else listed(value, wanted)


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
