"""What is known of one value: its type, and the items of a small tensor."""

from collections.abc import Iterable, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

import numpy

from typeir import Dim, InferenceError, List, Tensor, Type, Unknown
from typeir.dialects._onnx import common_type, members

MAX_ITEMS: Final = 256
"""The most items that are carried for one tensor, and the most types for one sequence."""
UNKNOWN: Final = Unknown()

Size: TypeAlias = int | Dim
Shape: TypeAlias = tuple[Size, ...]
PartialShape: TypeAlias = tuple[Size | None, ...] | None
Item: TypeAlias = Any
"""An int (0 or 1 for a bool), a float, a `Dim`, a `Ratio`, or None where it is not known."""
Items: TypeAlias = tuple[Item, ...]


class Span(NamedTuple):
    """Bounds on the items of a tensor of integers."""

    low: Item
    high: Item
    is_reached: bool = True
    """Whether the tensor holds both, unless it is empty."""


Spans: TypeAlias = Span | tuple[Span, ...] | None
FED: Final = Span(None, None, False)
"""The span of the caller's own items, such as tokens, which have nothing to do with any size."""


class Ratio(NamedTuple):
    """A symbolic float: a quotient with a positive denominator."""

    numerator: Size
    denominator: Size
    is_exact: bool = True
    """If not, it was rounded once. That keeps its floor and ceiling, which no second step would."""
    has_ceiling: bool = True
    """Not if a factor was rounded up so far that 25 * 0.6 is above 15."""
    format: Type | None = None
    """The floats in which its floor was tried at every size, if it was."""


class NotKnownError(Exception):
    """A rule needs a rank or an item that is known only when the model runs."""


class Value:
    """A type, and what else is known. A run interns these, so they compare by identity.

    A tensor's sizes are never None, as the engine names each one that is not known.
    """

    __slots__ = ("columns", "dims", "element", "known", "span", "type")

    def __init__(self, t: Type, known: Items | None = None, span: Spans = None) -> None:
        self.type = t
        self.known = known
        """A tensor's items, a sequence's length, or whether an optional has an element."""
        self.span = span if isinstance(span, Span) else None
        self.columns = None if self.span else span
        """A span for each position on the last axis, as in a list of coordinates."""
        self.element: Type = getattr(t, "element", None) or UNKNOWN
        self.dims: Shape | None = getattr(t, "shape", None)

    @property
    def shape(self) -> Shape:
        """The sizes. Raises `NotKnownError` if the rank is not known."""
        if self.dims is None:
            raise NotKnownError
        return self.dims

    @property
    def rank(self) -> int:
        """The number of axes. Raises `NotKnownError`."""
        return len(self.shape)

    @property
    def items(self) -> Items:
        """The items, of which any may be None. Raises `NotKnownError` unless they are few."""
        if self.known is not None:
            return self.known
        if (count := small_count(self.shape)) is None:
            raise NotKnownError
        return (None,) * count

    @property
    def item(self) -> Item:
        """The item of a tensor that must hold just one."""
        if self.known is not None and len(self.known) != 1:
            raise InferenceError(f"expected one item, got {len(self.known)}")
        return self.known and self.known[0]

    @property
    def bounds(self) -> Span | None:
        """The span of any part of the items."""
        if self.known and all(type(item) is int for item in self.known):
            return Span(min(self.known), max(self.known), False)
        return self.span and Span(*self.span[:2], False)

    @property
    def array(self) -> Any:
        """The items in their shape, for NumPy to move."""
        return numpy.fromiter(self.items, object).reshape(self.shape)


class Output(NamedTuple):
    """A tensor that a rule gives, when there is more to say than its shape."""

    shape: Sequence[Size | None] | None
    items: Iterable[Item] | None = None
    span: Spans = None
    element: Type | None = None
    """Given only where it does not follow from the operator's schema."""


def small_count(shape: Iterable[Size | None]) -> int | None:
    """Return the number of items, if it is a constant and they are few enough to carry."""
    count = bound = 1
    for size in shape:
        if type(size) is not int:
            return None
        count *= size
        bound *= size or 1
    return count if bound <= MAX_ITEMS else None


def without(t: Type, names: set[str]) -> Type:
    """Return a type in which each size that uses one of these names is unknown."""
    if isinstance(t, Tensor) and t.shape:
        return Tensor(t.element, [None if mentions(size, names) else size for size in t.shape])
    return t.map_children(lambda child: without(child, names))


def shapeless(t: Type) -> Type:
    """Return a type without its ranks, sizes and lengths."""
    if isinstance(t, List):
        return List(repeated=shapeless(common_type(*members(t))))
    return Tensor(t.element) if isinstance(t, Tensor) else t.map_children(shapeless)


def mentions(item: Item, names: set[str]) -> bool:
    """Whether a size or an item uses one of these names."""
    parts = item if isinstance(item, tuple) else [item]
    return any(isinstance(part, Dim) and not names.isdisjoint(part.symbols) for part in parts)


def length(sequence: Value) -> Size | None:
    """Return the length of a sequence."""
    elements = getattr(sequence.type, "elements", None)
    return len(elements) if elements is not None else sequence.known and sequence.known[0]  # type: ignore[return-value]


def join(a: Value, b: Value) -> Value:
    """Return what is true of a value that is one of these two."""
    if a is b:
        return a
    if type(a.type) is type(b.type) is List and (length(a) == 0) != (length(b) == 0):
        return Value(List(repeated=common_type(*members((a if length(b) == 0 else b).type))))
    t, known = common_type(a.type, b.type), None
    if a.known and b.known and a.dims == b.dims and type(a.type) is type(b.type):
        known = tuple(x if x == y else None for x, y in zip(a.known, b.known, strict=True))
    return Value(t, known if known and known.count(None) < len(known) else None)
