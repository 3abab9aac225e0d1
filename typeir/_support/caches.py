"""The one kind of cache: bounded by count, and closed to large entries."""

import functools
from collections.abc import Callable
from typing import Any, Final, TypeVar, cast

Key = TypeVar("Key")
Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])

MAX_ENTRIES: Final = 512
MAX_SIZE: Final = 100
"""In terms or characters. A larger result is computed again each time."""


class Cache(dict[Key, Value]):
    """A dict that empties itself before it has more than `count` entries."""

    __slots__ = ("_count",)

    def __init__(self, count: int = MAX_ENTRIES) -> None:
        self._count = count

    def keep(self, key: Key, value: Value, size: int = 1) -> Value:
        """Store a value, and return it. Pass the `size` of an entry that can be large."""
        if size <= MAX_SIZE:
            if len(self) >= self._count:
                self.clear()
            self[key] = value
        return value


def memoized(
    size: Callable[..., int] = lambda *_: 1, count: int = MAX_ENTRIES
) -> Callable[[Function], Function]:
    """Give a pure function of hashable arguments a `Cache`. `size` takes the same arguments."""

    def decorate(function: Function) -> Function:
        cache: Cache[tuple[Any, ...], Any] = Cache(count)

        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            if (result := cache.get(arguments, cache)) is cache:
                result = cache.keep(arguments, function(*arguments), size(*arguments))
            return result

        return cast(Function, call)

    return decorate
