"""Translating a graph of Python objects, which may be shared, deep or circular."""

from collections.abc import Callable, Collection
from typing import Any

from typeir._support import limits
from typeir._support.errors import InvalidTypeError, printable
from typeir._types.base import Type


class Walk:
    """Gives each object its type once. `step` types one object, and calls the walk on its parts."""

    def __init__(self, step: Callable[[Any, "Walk"], Type]) -> None:
        self._step = step
        # Each object is held, so that no other can take its id.
        self._done: dict[int, tuple[object, Type]] = {}
        self._open: set[int] = set()

    def __call__(self, value: object) -> Type:
        key = id(value)
        if key in self._done:
            return self._done[key][1]
        if key in self._open:
            name = value.__name__ if isinstance(value, type) else type(value).__name__
            raise InvalidTypeError(
                f"this {printable(name)} contains itself, so it has no finite type"
            )
        if len(self._open) > limits.MAX_DEPTH:
            raise InvalidTypeError(limits.TOO_DEEP)
        self._open.add(key)
        t = self._step(value, self)
        self._open.remove(key)
        self._done[key] = value, t
        return t

    def is_open(self, value: object) -> bool:
        """Whether the walk is inside `value`."""
        return id(value) in self._open

    def each(
        self, values: Collection[object], leaves: dict[type, Type] | None = None
    ) -> list[Type]:
        """Return the type for each value. `leaves` has the classes that need no closer look."""
        if len(values) > limits.MAX_ELEMENTS:
            raise InvalidTypeError(limits.TOO_MANY_ELEMENTS)
        known = (leaves or {}).get
        return [known(type(value)) or self(value) for value in values]
