"""Caches that are bounded in bytes, since one type or formula can be of any size."""

import enum
import functools
import gc
import sys
import weakref
from collections.abc import Callable
from typing import Any, Final, TypeVar, cast

Key = TypeVar("Key")
Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])

CACHE_BYTES: Final = 1_000_000
_ENTRY_BYTES: Final = 16_000
"""The most that one entry may hold. A larger result is computed again each time."""
_SLOT_BYTES: Final = 100
_HASHES_KEPT: Final = 1024
_UNCOUNTED: Final[set[type]] = {type, enum.Enum}
_MEASURABLE: Final = ("builtins", "typeir", "weakref")


def permanent(cls: type[Value]) -> type[Value]:
    """Mark a class whose instances are constants of a module, so that no cache counts them."""
    _UNCOUNTED.add(cls)
    return cls


class Cache(dict[Key, Value]):
    """A dict that empties itself before all that it keeps alive passes `CACHE_BYTES`."""

    __slots__ = ("_bytes", "_offered")

    def __init__(self) -> None:
        self._bytes = 0
        self._offered: set[int] = set()

    def keep(self, key: Key, value: Value) -> Value:
        """Store a value, unless the entry is large, and return it."""
        if size := _footprint(key, value):
            self._bytes += size
            if self._bytes > CACHE_BYTES:
                self.clear()
                self._bytes = size
            self[key] = value
        return value

    def keep_if_repeated(self, key: Key, value: Value) -> Value:
        """`keep` from the second time on, for a result that takes less to compute than to weigh."""
        if (code := hash(key)) in self._offered:
            return self.keep(key, value)
        if len(self._offered) >= _HASHES_KEPT:
            self._offered.clear()
        self._offered.add(code)
        return value


def remembered(function: Function) -> Function:
    """Give a pure function of hashable arguments a `Cache`. It must never return None."""
    cache: Cache[tuple[Any, ...], Any] = Cache()

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        result = cache.get(arguments)
        return cache.keep(arguments, function(*arguments)) if result is None else result

    return cast(Function, call)


def remembered_weakly(function: Function) -> Function:
    """`remembered`, without keeping alive the first argument, which may hold anything."""
    call: Callable[..., Any] = remembered(lambda first, *others: function(first(), *others))
    return cast(Function, lambda first, *others: call(weakref.ref(first), *others))


def _footprint(*objects: Any) -> int:
    """Return the bytes of all that these keep alive, or 0 if that is too much or is not known."""
    total, level, uncounted = _SLOT_BYTES, list(objects), tuple(_UNCOUNTED)
    seen: set[int] = set()
    while level:
        new = {id(x): x for x in level if id(x) not in seen and not isinstance(x, uncounted)}
        if not all(map(_is_measurable, set(map(type, new.values())))):
            return 0
        total += sum(map(sys.getsizeof, new.values()))
        if total > _ENTRY_BYTES:
            return 0
        seen.update(new)
        level = gc.get_referents(*new.values())
    return total


def _is_measurable(cls: type) -> bool:
    """Whether instances show all their memory. An object in a user's type may hide it, or grow."""
    return str(cls.__module__).partition(".")[0] in _MEASURABLE or hasattr(cls, "_schema")
