"""Translating a graph of Python objects, which may be shared, deep or circular."""

from collections.abc import Callable, Collection
from typing import Any

from typeir._support import limits
from typeir._support.errors import InvalidTypeError, printable
from typeir._types.base import Type


class Walk:
    """Gives each object its type once. `step` types one object, and calls the walk on its parts."""

    def __init__(self, step: Callable[[Any, "Walk"], Type], leaves: dict[type, Type]) -> None:
        self.step = step
        self.leaves = leaves  # The classes whose instances need no closer look.
        # Each object is held, so that no other can take its id.
        self._done: dict[int, tuple[object, Type]] = {}
        self._open: set[int] = set()

    def __call__(self, value: object) -> Type:
        key = id(value)
        if key in self._done:
            return self._done[key][1]
        if key in self._open:
            name = printable((value if isinstance(value, type) else type(value)).__name__)
            raise InvalidTypeError(f"this {name} contains itself, so it has no finite type")
        if len(self._open) > limits.MAX_DEPTH:
            raise InvalidTypeError(limits.TOO_DEEP)
        self._open.add(key)
        t = self.step(value, self)
        self._open.remove(key)
        self._done[key] = value, t
        return t

    def is_open(self, value: object) -> bool:
        """Whether the walk is inside `value`."""
        return id(value) in self._open

    def each(self, values: Collection[object]) -> list[Type]:
        """Return the type for each value."""
        if len(values) > limits.MAX_ELEMENTS:
            raise InvalidTypeError(limits.TOO_MANY_ELEMENTS)
        known = self.leaves.get
        return [known(type(value)) or self(value) for value in values]
