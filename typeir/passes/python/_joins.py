"""One value that stands for two."""

import functools
import math
from collections.abc import Callable
from typing import Any, Final

import attrs

from typeir import Tensor, UnsupportedTypeError
from typeir.passes.python import _values as v
from typeir.passes.python._values import UNBOUND, UNKNOWN, Array, Box, Many, Scalar, Value

_MAX_SORTS: Final = 6
_MAX_OBJECTS: Final = 64


def common(a: Any, b: Any, is_length: bool) -> Any:
    """Join sizes that stand for many values at once, which no name can."""
    return a if a == b else None


@attrs.define
class Join:
    """Merges values of one sort part by part, and keeps different sorts side by side."""

    sizes: Callable[[Any, Any, bool], Any] = common
    """Joins two integers, given whether they are lengths."""
    test: v.Test | None = None
    """What is true where the first value is the real one, and false where the second is."""
    since: float | None = math.inf
    """Unless None, every value is made anew, and functions that are newer than this are lost."""
    current: Callable[[Box], Box] = lambda box: box
    has_grown: bool = False
    """Whether some result stands for more than the first value did, but for what `sizes` did."""

    def __call__(self, a: Value, b: Value) -> Value:
        """Return a value that stands for both. A variable that may be unbound is the other."""
        if a is UNBOUND or b is UNBOUND:
            self.has_grown |= b is not UNBOUND
            a = b = b if a is UNBOUND else a
        if a is b and (self.since is None or a is UNBOUND):
            return a
        first, second = self._by_sort(a), self._by_sort(b)
        sorts = first | second
        objects = {s: x for s, x in sorts.items() if isinstance(x, Box | v.Closure | v.Builtin)}
        if len(objects) > _MAX_OBJECTS:
            raise UnsupportedTypeError(f"cannot type one of more than {_MAX_OBJECTS} objects")
        if UNKNOWN in sorts or len(sorts) - len(objects) > _MAX_SORTS:
            sorts = objects | {UNKNOWN: UNKNOWN}
        self.has_grown |= not first.keys() >= sorts.keys()
        options = [self._merge(first.get(s, x), second.get(s, x)) for s, x in sorts.items()]
        if self.test and len(sorts) == 2 and [*sorts] == [*first, *second]:
            is_alike = type(a) is type(b) is Array and a.type.rank == b.type.rank
            return v.Either(tuple(options), self.test, self._shape(a, b) if is_alike else None)
        return v.Either(tuple(options)) if options[1:] else options[0]

    def slot(self, name: str, a: Value, b: Value) -> Value:
        """Join the values of one slot of a box."""
        if name != v.ITEMS or (a is b and self.since is None):
            return self(a, b)
        self.has_grown |= a is UNBOUND and b is not UNBOUND
        a, b = b if a is UNBOUND else a, a if b is UNBOUND else b
        if isinstance(a, dict) and isinstance(b, dict):
            merged = {key: self(a.get(key, UNBOUND), b.get(key, UNBOUND)) for key in a | b}
            self.has_grown |= [*a] != [*b] and v.PARTIAL not in a
            return merged if [*a] == [*b] else merged | {v.PARTIAL: None}
        if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
            return tuple(map(self, a, b))
        if isinstance(a, tuple | Many) and isinstance(b, tuple | Many):
            return Many(self.item(a, b), self.sizes(v.count_of(a), v.count_of(b), True))
        self.has_grown |= a is not UNKNOWN and a is not UNBOUND
        return a if a is UNBOUND else UNKNOWN

    def item(self, a: Many | tuple[Value, ...], b: Many | tuple[Value, ...]) -> Value:
        """Return what stands for every item of two sequences."""

        def sizes(m: Any, n: Any, is_length: bool) -> Any:
            items.has_grown |= m is not None and m != n
            return self.sizes(m, n, is_length) if m == n and m is not None else None

        items = attrs.evolve(self, sizes=sizes, test=None)
        rows = [[row.item] if isinstance(row, Many) else row for row in (a, b)]
        first, second = (functools.reduce(items, row, UNBOUND) for row in rows)
        items.has_grown = not isinstance(a, Many)
        item = items(first, second)
        self.has_grown |= items.has_grown
        return item

    def _by_sort(self, value: Value) -> dict[object, Value]:
        sorts: dict[object, Value] = {}
        for x in v.options_of(value):
            if type(x) is Array:
                sorts[x.type.element, x.type.rank, x.is_scalar] = x
            elif isinstance(x, tuple | slice | range | v.Span):
                sorts[type(x), isinstance(x, tuple) and len(x)] = x
            elif cls := v.scalar_class(x):
                sorts[Scalar, cls] = x
            else:
                is_function = isinstance(x, v.Closure | v.Builtin) and self.since is not None
                x = v.LOST if is_function and x.born >= self.since else x
                x = self.current(x) if isinstance(x, Box) else x
                sorts[x] = x
        return sorts

    def _shape(self, a: Array, b: Array) -> Any:
        pairs = zip(a.type.shape or (), b.type.shape or (), strict=True)
        return a.type.shape and tuple([self.sizes(m, n, True) for m, n in pairs])

    def _merge(self, a: Value, b: Value) -> Value:
        if a is b and self.since is None:
            return a
        if type(a) is Array:
            a.scope = b.scope = None
            self.has_grown |= a.is_given > b.is_given or a.is_apart > b.is_apart
            t = Tensor(a.type.element, self._shape(a, b))
            is_given, is_apart = a.is_given and b.is_given, a.is_apart and b.is_apart
            return Array(t, a.is_scalar, is_given=is_given, is_apart=is_apart)
        if isinstance(a, tuple):
            return tuple(map(self, a, b))
        if isinstance(a, slice | range | v.Span):
            ends = list(map(self, v.ends_of(a), v.ends_of(b)))
            if type(a) is slice or all(type(end) is int for end in ends):
                return type(a)(*ends)
            return v.Span(*ends) if all(map(v.is_size, ends)) else UNKNOWN
        if (cls := v.scalar_class(a)) is int and v.is_size(a) and v.is_size(b):
            return Scalar(int) if (size := self.sizes(a, b, False)) is None else size
        is_same = repr(a) == repr(b) if v.is_concrete(a) else self.since is None and a == b
        if is_same or not cls:
            return a
        if self.test and type(a) is type(b) is bool:
            return self.test if a else v.negation(self.test)
        self.has_grown |= type(a) is not Scalar
        return Scalar(cls)
