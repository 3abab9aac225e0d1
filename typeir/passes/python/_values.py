"""What stands for a value that is not fully known. All else is the ordinary Python value.

An integer that depends on the sizes is a `Dim`, and a dtype is a number type. Values that have the
same `number` are equal in any one run (value numbering).
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, Final, TypeAlias

import attrs

from typeir import Dim, Tensor, Unknown

Value: TypeAlias = Any
Size: TypeAlias = Dim | int

UNKNOWN: Final = Unknown()
"""The result of a function that the pass cannot see into."""
UNBOUND: Final = object()
UNSET: Final = object()
"""Among the values of a variable, that it has none on some way here."""
LOST: Final = object()
"""A function that an earlier turn of a loop made, which the pass refuses to call."""
ITEMS: Final = "<items>"
"""The slot for a container's items. It is `UNKNOWN` in any box that unseen code has had."""

new_number: Final = itertools.count().__next__


@attrs.frozen(eq=False)
class Scalar:
    """Some Python bool, int, float, complex or str."""

    cls: type
    number: int = attrs.field(factory=new_number)


@attrs.frozen
class Ratio:
    """A float that is a quotient of sizes, so that `int` of it is a size again."""

    numerator: Size
    denominator: Size


@attrs.frozen
class Test:
    """A bool that compares two sizes."""

    left: Size
    relation: str
    right: Size

    def negated(self) -> Test:
        """Return the opposite."""
        pairs = {"==": "!=", "<": ">=", ">": "<=", "!=": "==", ">=": "<", "<=": ">"}
        return Test(self.left, pairs[self.relation], self.right)


@attrs.define(eq=False)
class Array:
    """An array, or a NumPy scalar, which nothing can change in place."""

    type: Tensor
    is_scalar: bool = False
    number: int = attrs.field(factory=new_number)
    scope: object = None
    """The branch or loop that made it, unless it may be the same object as another."""
    born: int = attrs.field(factory=new_number)
    is_given: bool = False
    """Whether its contents come from the caller's arrays alone."""


@attrs.frozen
class Either:
    """One of several values of different sorts. If there is a `test`, it picks the first of two."""

    options: tuple[Value, ...]
    test: Test | None = None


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
    lists: tuple[Box, ...] = ()
    """The containers that must keep their lengths meanwhile."""


@attrs.define(eq=False)
class Box:
    """Whatever can change: a list, a dict, an iterator, an object, or the variables of a scope."""

    cls: type
    slots: dict[str, Value]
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
    names: frozenset[str] = frozenset()
    globals: frozenset[str] = frozenset()

    def box_of(self, name: str) -> Box:
        """Return the box that holds a variable."""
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
    """A callable that the pass implements. `function` takes the machine first."""

    function: Callable[..., Value]
    born: int = -1
    holds: tuple[Value, ...] = ()
    """The values that it is bound to."""


@attrs.frozen
class Namespace:
    """An array library, or one of its modules or functions, by its path such as `linalg.inv`."""

    path: str
    is_numpy: bool = False


def bound(function: Value, /, *first: Value, **named: Value) -> Builtin:
    """Return a function with some of its arguments given."""

    def call(m: Any, /, *args: Value, **kwargs: Value) -> Value:
        return m.call(function, *first, *args, **named | kwargs)

    return Builtin(call, new_number(), (function, first, named))


def is_concrete(value: Value) -> bool:
    """Whether a value is an ordinary one that nothing can change, and that holds only such."""
    if type(value) in _PLAIN_CLASSES:
        return True
    if type(value) in (tuple, frozenset):
        return all(map(is_concrete, value))
    return type(value) is slice and is_concrete((value.start, value.stop, value.step))


def class_of(x: Value) -> type:
    """Return the class that a container or an object stands for. A named tuple is a tuple."""
    return type(x) if type(x) is not Box else tuple if issubclass(x.cls, tuple) else x.cls


def is_size(value: Value) -> bool:
    """Whether a value is an integer, or a formula for one."""
    return isinstance(value, int | Dim)


def count_of(items: tuple[Value, ...] | Many) -> Any:
    """Return the number of some items."""
    return items.count if isinstance(items, Many) else len(items)


def options_of(value: Value) -> tuple[Value, ...]:
    """Return the values that one may be."""
    return value.options if type(value) is Either else (value,)


def scalar_class(value: Value) -> Any:
    """Return the Python class of a number or a string, known or not; and else None."""
    cls = type(value)
    return value.cls if cls is Scalar else _SCALAR_CLASSES.get(cls)


_PLAIN_CLASSES: Final = {*map(type, [True, 0, 0.0, 0j, "", range(0), None, ..., NotImplemented])}
_SCALAR_CLASSES: Final[dict[type, type]] = {
    **{cls: cls for cls in (bool, int, float, complex, str)},
    **{Dim: int, Ratio: float, Test: bool},
}
