"""The weak table that makes equal types one object.

It has no lock, so a fork, a signal handler or a finalizer never finds one taken. Each change is
one operation on a dict whose keys hash and compare in C, so it is atomic. And no Python
runs when an object dies, since an exception there, such as Ctrl-C's, would be printed and lost.
"""

import functools
import itertools
import operator
import weakref
from _weakref import _remove_dead_weakref  # type: ignore[attr-defined]
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

Value = TypeVar("Value")

_entries: dict[Any, Any] = {}

find: Callable[[int], "_Entry | None"] = _entries.get
"""Gives the entry for a hash. The caller must check that its object is alive and has the key."""


def _shrinker() -> Iterator[object]:
    """Return an endless iterator, all in C, whose every step adds and removes a key four times.

    A dict is resized only when insertions have used up its spare room, which is at most three
    times its length. So a step for each removal keeps the table in proportion to what is alive.
    """
    # Each step has a new key, which equals no hash code. Without the GIL, a dict does not reuse a
    # removed key's slot, so one key for all steps would take longer to place each time.
    steps: Iterator[object] = itertools.count(0.5)
    twice = operator.attrgetter("real", "real")
    for _ in range(4):
        steps = map(_entries.pop, itertools.starmap(_entries.setdefault, map(twice, steps)))
    return steps


class _Entry(weakref.ref[Any]):
    """A reference to the first live object that has a hash."""

    __slots__ = ("__dict__", "code", "key")
    code: int
    key: Hashable

    # It hashes and compares as its code, so `_forget` can remove it given only the reference.
    __hash__: Any = property(operator.attrgetter("code.__hash__"))
    __eq__: Any = property(operator.attrgetter("code.__eq__"))
    __del__ = _shrinker().__next__


# As in WeakValueDictionary, this leaves alone a live entry that has taken the dead one's place.
_forget = functools.partial(_remove_dead_weakref, _entries)


def intern(
    candidate: Value, key: Hashable, code: int, key_of: Callable[[Any], Hashable], keep_key: bool
) -> Value:
    """Return the live object of this key, which is `candidate` if there is no other.

    `code` is the key's hash. `key_of` gives the key of any object of that class, and `keep_key`
    spends memory to save that call.
    """
    entry = _Entry(candidate, _forget)
    entry.code = code
    entry.key = key if keep_key else None
    while True:
        head = _entries.setdefault(code, entry)
        first: Value | None = head()
        if first is not None:
            break
        _forget(code)
    if head is entry or (type(first) is type(candidate) and (head.key or key_of(first)) == key):
        return first
    # A hash collision. Later objects are listed on the first one's entry, and keep it alive so that
    # the list lasts. Threads that race all append, and then all take the earliest live match.
    queue = vars(head).setdefault("queue", {})
    queue[weakref.ref(candidate, queue.pop)] = key, first
    alike = (reference() for reference, (other, _) in queue.copy().items() if other == key)
    return next((known for known in alike if known is not None), candidate)
