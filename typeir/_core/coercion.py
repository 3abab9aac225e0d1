"""Plain Python values from what users pass, so that equal fields are identical in type."""

import itertools
import operator
from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeVar

from typeir._core.errors import InvalidTypeError
from typeir._core.text import brief

Item = TypeVar("Item")


def exact_int(value: Any) -> int | None:
    """Return anything with `__index__`, except a bool, as a plain int; otherwise None."""
    if isinstance(value, bool):
        return None
    try:
        return int(operator.index(value))
    except TypeError:
        return None


def as_name(name: str) -> str:
    """Return a string, of whatever subclass, as a plain one."""
    if not isinstance(name, str):
        raise InvalidTypeError(
            f"a name or key must be a string, got {brief(name)} ({type(name).__name__})"
        )
    return str.__str__(name)


def optional_name(name: str | None) -> str | None:
    """`as_name`, letting None through."""
    return None if name is None else as_name(name)


def bounded_tuple(
    items: Iterable[Item], wanted: str, limit: int, too_many: str
) -> tuple[Item, ...]:
    """Return ordered items as a tuple, reading no more of them than the limit needs."""
    try:
        iterator = None if isinstance(items, str | bytes | Set | Mapping) else iter(items)
    except TypeError:
        iterator = None
    if iterator is None:
        raise InvalidTypeError(f"expected {wanted}, got {brief(items)}")
    result = tuple(itertools.islice(iterator, limit + 1))
    if len(result) > limit:
        raise InvalidTypeError(too_many)
    return result
