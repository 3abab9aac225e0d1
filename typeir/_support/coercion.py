"""Turning arguments into plain ints, strings and tuples, so that equal fields have one class."""

import itertools
import operator
from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeVar

from typeir._support.errors import InvalidTypeError, brief
from typeir._support.limits import MAX_DIMENSION
from typeir._support.symbolic import family_of, is_symbolic

Item = TypeVar("Item")


def exact_int(value: Any) -> int | None:
    """Return anything with `__index__` as a plain int; None for a bool, a symbol and all else."""
    if value is None or type(value) is int:
        return value
    if isinstance(value, bool):
        return None
    if is_symbolic(value):  # A SymInt may have only one value.
        return value.node.maybe_as_int() if family_of(value) == "torch.SymInt" else None
    try:
        return int(operator.index(value))
    except (TypeError, RuntimeError):  # PyTorch raises the second for a tensor that has no data.
        return None


def bounded_int(value: object, role: str, low: int, high: int = MAX_DIMENSION) -> int:
    """Return an integer from `low` to `high`. `role` names it in the error."""
    whole = exact_int(value)
    if whole is None or not low <= whole <= high:
        span = f"from {low} to {'2**63 - 1' if high == MAX_DIMENSION else high}"
        raise InvalidTypeError(f"{role} must be an integer {span}, got {brief(value)}")
    return whole


def as_flag(value: bool, role: str) -> bool:
    """Return True or False, and refuse what is only truthy. `role` names it in the error."""
    if not isinstance(value, bool):
        raise InvalidTypeError(f"{role} must be True or False, got {brief(value)}")
    return value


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
    # Iterating over a traced array would fix its length.
    is_refused = type(items) not in (tuple, list) and (
        isinstance(items, str | bytes | Set | Mapping) or is_symbolic(items)
    )
    try:
        iterator = None if is_refused else iter(items)
    except TypeError:
        iterator = None
    if iterator is None:
        raise InvalidTypeError(f"expected {wanted}, got {brief(items)}")
    result = tuple(itertools.islice(iterator, limit + 1))
    if len(result) > limit:
        raise InvalidTypeError(too_many)
    return result
