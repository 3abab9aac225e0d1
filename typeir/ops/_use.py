"""`Use`: one call while it is typed, and what it offers the rules."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from typeir._sizes.dims import Dim
from typeir._sizes.shapes import brief_shape, element_count
from typeir._support.errors import InferenceError, PromotionError, brief
from typeir._support.limits import MAX_RANK
from typeir._types.number_table import weak_int
from typeir._types.numbers import Int, Number, UInt, real_part
from typeir._types.tensors import Tensor
from typeir.ops._system import Mix
from typeir.shapes import Sizes
from typeir.shapes._operator import Operator, axes_of, axis_of


class NotKnownError(Exception):
    """The answer depends on a size, a rank or an element type that is open."""


class Use(Operator):
    """The arguments are read into `values`, and the arrays and scalars also into `operands`."""

    mix: Mix
    """The promoted operands. They, the element and the casts are known before any rule runs."""
    element: Number
    casts: tuple[Any, ...]
    computed: tuple[Number, ...]
    """The casts of the promoted operands, which stay weak if the system's results may."""
    known: tuple[tuple[int, Any], ...] = ()
    """Each Python scalar whose value is known, with its place in `operands`."""
    count = staticmethod(element_count)

    def __init__(self, entry: Any, sizes: Sizes | None, guess: Any = None) -> None:
        self._given, self.entry, self.quirks, self._guess = sizes, entry, entry.quirks, guess
        self.values: dict[str, Any] = {}
        self.operands: list[tuple[Number, str, str]] = []
        """The element, the form and the kind of each."""
        self.shapes: list[Any] = []

    def by(self, rule: Callable[..., Any], *arguments: Any) -> Any:
        return rule(*arguments, sizes=self._given)

    def need(self, holds: object, cause: str, error: type[Exception] = InferenceError) -> None:
        if not holds:
            raise error(cause)

    def need_type(self, holds: object, cause: str) -> None:
        self.need(holds, cause, PromotionError)

    def ranked(self, shape: Any, least: int, most: int = MAX_RANK) -> Any:
        if not least <= len(shape) <= most:
            end = f"least {least}" if len(shape) < least else f"most {most}"
            raise InferenceError(f"{brief_shape(shape)} must have a rank of at {end}")
        return shape

    def filled(self, shape: Any, axes: Iterable[int] | None = None) -> None:
        for axis in range(len(shape)) if axes is None else axes:
            self.require(shape[axis], ">=", 1, f"it needs an item, so on axis {axis}")

    def same(self, a: Any, b: Any, where: str) -> Any:
        if len(a) != len(b):
            raise InferenceError(f"{where}, {brief_shape(a)} must match {brief_shape(b)}")
        return tuple([self.merge(x, y, where) for x, y in zip(a, b, strict=True)])

    def axis(self, axis: Any, shape: Any) -> int:
        return axis_of(axis, len(shape) or int("rank 0 has an axis" in self.quirks))

    def axes(self, axes: Any, shape: Any) -> Sequence[int]:
        if axes is None or (axes == () and "no axes are all axes" in self.quirks):
            return range(len(shape))
        if type(axes) is int:
            return [self.axis(axes, shape)][: len(shape)]
        if "axes may repeat" in self.quirks:
            return [axis_of(axis, len(shape)) for axis in axes]
        return axes_of(axes, len(shape) or int("rank 0 has axes" in self.quirks))[: len(shape)]

    def some(self, shape: Any, least: int = 0) -> Any:
        """Return how many of an array's items the data picks: `least` or more, if it has any."""
        if "size" in self.values:  # JAX pads them or cuts them to that.
            return self.values["size"]
        low = Dim.min(high := element_count(shape), least)
        return high if low == high else self._given and self.sizes.fresh(low, high)

    def unknown(self, options: Sequence[Any] = ()) -> Any:
        """Return each of some options in turn, or else a name for a size that is not known."""
        self.need(self._guess, "", NotKnownError)
        return self._guess(options) if options else self.sizes.fresh()

    def holds(self, a: Any, relation: str, b: Any) -> bool:
        """Whether a comparison holds. If that is not proven, the results of both cases join."""
        decided = self.sizes.decide(a, relation, b)
        return self.unknown((False, True)) if decided is None else decided

    def indices(self, shape: Any) -> Any:
        return Tensor(self.mix.concrete(weak_int), shape)

    def real(self, shape: Any) -> Tensor:
        return Tensor(real_part(self.element), shape)

    @property
    def own(self) -> Any:
        """The element of the first operand, before any cast."""
        return self.mix.settled(self.mix.numbers[0])

    @property
    def rebinds(self) -> bool:
        """Whether an operator in place makes a new array, as its target cannot be changed."""
        return self.mix.forms[0] == "s" or self.entry.can_store is None


def ranks(least: int, most: int = MAX_RANK) -> Callable[[Use], object]:
    """Return the check that each operand has so many axes."""
    return lambda op: [op.ranked(shape, least, most) for shape in op.shapes]


def has_axis(op: Use) -> None:
    op.need(op.values.get("axis", 0) is not None, "it needs an axis")


def in_range(op: Use) -> None:
    """Require each Python integer to fit the integer type that it is cast to."""
    for place, x in () if "compares any integer" in op.quirks else op.known:
        is_integer = isinstance(t := op.casts[place], Int | UInt)
        if is_integer and type(x) is int and not t.min <= x <= t.max:
            raise PromotionError(f"{brief(x)} does not fit {t}; cast to a wider type")
        if is_integer and type(x) is Dim:  # No size is past 64 bits.
            op.require(x, ">=", t.min if t.bits < 64 or t.min == 0 else x, f"to fit {t}")
            op.require(x, "<=", t.max if t.bits < 64 else x, f"to fit {t}")


def within(op: Use, low: Any, high: Any = None) -> None:
    """Refuse a Python integer that is below one type or above another, whatever it is cast to."""
    for _, x in op.known:
        if type(x) is int and not low.min <= x <= (high or low).max:
            raise PromotionError(f"an integer does not fit {low.name}; use a float")


def whole_powers(op: Use, *, count: Any = 1) -> None:
    """Refuse a negative Python integer as the exponent of so many integers."""
    for place, x in op.known:
        if place and isinstance(op.element, Int | UInt) and type(x) in (int, Dim):
            op.require_unless_empty(count, x, ">=", 0, "in the exponent of an integer")
