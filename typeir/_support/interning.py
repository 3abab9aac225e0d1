"""The weak table that makes equal things one object.

An object is under its hash, and its weak reference's callback is the dict's own `pop`. So no Python
runs when it dies, where an exception, such as Ctrl-C's, would be printed and lost.
"""

import os
import threading
from collections.abc import Callable, Hashable
from types import MethodType
from typing import Any
from weakref import ref

_entries: dict[int, ref[Any]] = {}
"""An entry is never replaced, even when its object is dead: its callback is yet to remove it."""
find, _add, _remove = _entries.get, _entries.setdefault, _entries.pop

overflow: dict[int, dict[ref[Any], None]] = {}
"""The objects that found their hash's entry taken. They come before what `find` gives."""

_lock = threading.RLock()  # For `overflow`. A signal handler or a finalizer may take it again.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def intern(candidate: Any, key: Hashable, code: int, key_of: Callable[[Any], Hashable]) -> Any:
    """Return the live object of this key, which is `candidate` if there is no other.

    `code` is the key's hash, and `key_of` gives the key of any object of the candidate's class.
    """
    first: Any = _add(code, ref(candidate, MethodType(_remove, code)))()
    if code not in overflow and (
        first is candidate or (type(first) is type(candidate) and key_of(first) == key)
    ):
        return first
    return _intern_among_rivals(candidate, key, code, key_of)


def _intern_among_rivals(
    candidate: Any, key: Hashable, code: int, key_of: Callable[[Any], Hashable]
) -> Any:
    def first_alike(*references: ref[Any] | None) -> Any:
        rivals = (reference() for reference in references if reference)
        return next((x for x in rivals if type(x) is type(candidate) and key_of(x) == key), None)

    try:
        _lock.acquire()  # From Python 3.14, Ctrl-C can come as `with` begins, and leave it held.
        if code not in overflow and len(overflow).bit_count() == 1:  # Each time it has doubled.
            for other in list(overflow):
                if other in overflow and not overflow[other]:
                    del overflow[other]
        # From here on, a thread that takes the entry sees the queue, and waits for the lock.
        queue = overflow.setdefault(code, {})
        if (known := first_alike(*queue.copy(), find(code))) is not None:
            return known
        queue = overflow.setdefault(code, queue)
        queue[ref(candidate, queue.pop)] = None
        return first_alike(*queue.copy())  # A signal handler may have come first.
    finally:
        try:  # noqa: SIM105  # Ctrl-C could come in `suppress` too.
            _lock.release()
        except RuntimeError:  # The wait for it was interrupted.
            pass
