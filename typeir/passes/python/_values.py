"""What stands for a value that is not fully known, and its type.

All else is the ordinary Python value. An integer that depends on the sizes is a `Dim`, and a dtype
is a number type. Arrays that have the same `number` are equal in any one run (value numbering).
"""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Callable, Set
from typing import Any, Final, TypeAlias

import attrs

import typeir as ti
from typeir.inference import join
from typeir.shapes._conditions import Condition, negated

Value: TypeAlias = Any
Size: TypeAlias = ti.Dim | int
Test: TypeAlias = Condition
"""A bool that compares two sizes."""

UNKNOWN: Final = ti.Unknown()
"""The result of a function that the pass cannot see into."""
UNBOUND: Final = object()
UNSET: Final = object()
"""Among the values of a variable, that it has none on some way here."""
LOST: Final = object()
"""A function that an earlier turn of a loop made, which the pass refuses to call."""
ITEMS: Final = "<items>"
"""The slot for a container's items. It is `UNKNOWN` in any box that unseen code has had."""
PARTIAL: Final = object()
"""Among the keys of a dict, that some of the others may be missing, or in another order."""
_MAX_DEPTH: Final = 6

new_number: Final = itertools.count().__next__
ends_of: Final = operator.attrgetter("start", "stop", "step")


@attrs.frozen(eq=False)
class Scalar:
    """Some Python bool, int, float, complex or str. It equals only itself."""

    cls: type


@attrs.frozen
class Ratio:
    """A float that is a quotient of sizes, so that `int` of it is a size again."""

    numerator: Size
    denominator: Size


@attrs.define(eq=False)
class Array:
    """An array, or a NumPy scalar, which nothing can change in place."""

    type: ti.Tensor
    is_scalar: bool = False
    number: int = attrs.field(factory=new_number)
    scope: object = None
    """The branch or loop that made it, unless it may be the same object as another."""
    is_given: bool = False
    """Whether its contents come from the caller's arrays alone."""
    is_apart: bool = False
    """Whether it is certain to share no memory with any that `is_given`."""


@attrs.frozen
class Either:
    """One of several values of different sorts. If there is a `test`, it picks the first of two."""

    options: tuple[Value, ...]
    test: Test | None = None
    shape: tuple[Size, ...] | None = None
    """If those two are arrays of one rank, the shape of the one that is picked."""


@attrs.frozen
class Many:
    """The items of a list whose length is symbolic. A size that varies among them is None."""

    item: Value
    count: Any


@attrs.frozen
class Span:
    """A `range` with a symbolic end."""

    start: Size
    stop: Size
    step: Size


@attrs.frozen(eq=False)
class Turns:
    """What iteration gives: a count, and a function from a position to the item there."""

    count: Size
    item: Callable[[Size], Value]
    is_listed: bool = False
    """Whether each item is written out, and so may be of another type."""
    lists: tuple[tuple[Box, Value], ...] = ()
    """The containers that must keep their lengths meanwhile, each with the items that it had."""


@attrs.define(eq=False)
class Box:
    """Whatever can change: a list, a dict, an iterator, an object, or the variables of a scope."""

    cls: type
    slots: dict[Any, Value]
    born: int = -1
    site: Any = None
    """The node that made it and the count of its visit, which each pass over a loop repeats."""
    host: Any = None
    """The caller's own variables or attributes, which are read into `slots` and never written."""
    is_summary: bool = False
    """Whether it stands for all that one expression made in loops, so that a write only adds."""


@attrs.define(eq=False)
class Frame:
    """A scope of variables, and the scopes around it."""

    box: Box
    file: str
    outer: Frame | None = None
    names: Set[str] = frozenset()
    globals: Set[str] = frozenset()

    def box_of(self, name: str) -> Box:
        frame, is_global = self, False
        while frame.outer and (is_global or name not in frame.names):
            is_global |= name in frame.globals
            frame = frame.outer
        return frame.box


@attrs.define(eq=False)
class Closure:
    """One of the program's functions."""

    node: Any
    frame: Frame
    defaults: dict[str, Value]
    born: int = -1


@attrs.define(eq=False)
class Builtin:
    """A callable that the pass implements. `function` takes the machine, and then `first`."""

    function: Callable[..., Value]
    first: tuple[Value, ...] = ()
    named: dict[str, Value] = attrs.Factory(dict)
    born: int = attrs.Factory(new_number)


class Indexer(Builtin):
    """One that takes its last argument in square brackets, as JAX's `x.at` does."""


@attrs.frozen
class Namespace:
    """An array library, or one of its modules or functions, by its path such as `linalg.inv`."""

    path: str
    is_numpy: bool = False


def is_concrete(value: Value) -> bool:
    """Whether a value is an ordinary one that nothing can change, and that holds only such."""
    if type(value) in _PLAIN_CLASSES:
        return True
    if type(value) in (tuple, frozenset):
        return all(map(is_concrete, value))
    return type(value) is slice and is_concrete(ends_of(value))


def class_of(x: Value) -> type:
    """Return the class that a container or an object stands for. A named tuple is a tuple."""
    if type(x) is not Box:
        return type(x)
    return tuple if issubclass(x.cls, tuple) else dict if x.cls is OrderedDict else x.cls


def is_size(value: Value) -> bool:
    return isinstance(value, Size)


def is_class(value: Value) -> bool:
    """Whether a value is a class or a dtype."""
    return isinstance(value, type | ti.Number)


def as_tuple(value: Value) -> tuple[Value, ...]:
    return value if isinstance(value, tuple) else (value,)


def span_of(*ends: Size) -> Span:
    """Return what `range` would give for these integers."""
    return Span(*{1: (0, *ends, 1), 2: (*ends, 1)}.get(len(ends), ends))


def negation(truth: Value) -> Value:
    if type(truth) is Test:
        return negated(truth)
    return not truth if type(truth) is bool else Scalar(bool)


def count_of(items: tuple[Value, ...] | Many) -> Any:
    return items.count if isinstance(items, Many) else len(items)


def options_of(value: Value) -> tuple[Value, ...]:
    return value.options if type(value) is Either else (value,)


def scalar_class(value: Value) -> Any:
    """Return the Python class of a number or a string, known or not; and else None."""
    cls = type(value)
    return value.cls if cls is Scalar else _SCALAR_CLASSES.get(cls)


def joined(*types: ti.Type) -> ti.Type:
    """Return what is true of values of several types."""
    return UNKNOWN if UNKNOWN in types else join(*types)


def type_of(x: Value, depth: int = 0) -> ti.Type:
    """Return what is true of a value. An array or a NumPy scalar is a `Tensor`."""

    def of(part: Value) -> ti.Type:
        return type_of(part, depth + 1)

    if type(x) is Array:
        return x.type
    if (cls := scalar_class(x)) or x is None or x is ...:
        return ti.type_of(cls() if cls else x)
    if depth > _MAX_DEPTH or x is UNKNOWN or x is UNBOUND:
        return ti.Never() if x is UNBOUND else UNKNOWN
    if type(x) is Either:
        t = joined(*map(of, x.options))
        return ti.Tensor(t.element, x.shape) if x.shape and isinstance(t, ti.Tensor) else t
    if type(x) is slice:
        return ti.Slice(*map(of, ends_of(x)))
    cls = class_of(x)
    items: Value = x.slots.get(ITEMS) if type(x) is Box else x
    if cls is dict:
        is_known = isinstance(items, dict) and all(isinstance(key, str) for key in items)
        return ti.Dictionary({key: of(items[key]) for key in items} if is_known else None)
    if cls in (list, tuple):
        sequence = ti.List if cls is list else ti.Tuple
        elements = map(of, items) if isinstance(items, tuple) else None
        return sequence(repeated=of(items.item)) if type(items) is Many else sequence(elements)
    if type(x) is Box or is_class(x):
        return ti.TypeType() if is_class(x) else ti.Class(cls.__name__)
    is_function = callable(x) or cls in (Closure, Builtin) or x is LOST
    return ti.Function() if is_function else ti.External()


_PLAIN_CLASSES: Final = {*map(type, [True, 0, 0.0, 0j, "", range(0), None, ..., NotImplemented])}
_SCALAR_CLASSES: Final[dict[type, type]] = {
    **{cls: cls for cls in (bool, int, float, complex, str)},
    **{ti.Dim: int, Ratio: float, Test: bool},
}
