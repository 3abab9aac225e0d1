"""Checks on what users declare their rule sets with."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

from typeir._support.errors import InvalidTypeError, brief
from typeir._types.base import require_type
from typeir._types.declaration import optional_types
from typeir._types.number_table import WEAK_TYPES
from typeir._types.numbers import Number, require_concrete
from typeir.promotion._rule_parts import category
from typeir.promotion._witness import WIDE_DEFAULTS


def fold_name(name: str) -> str:
    """Return the name of a rule set or an operator, however its words are cased and joined."""
    return "_".join(name.lower().replace("-", " ").split())


def is_specific(t: Number) -> bool:
    """Whether `t` is concrete, weak or a user's own, and not a generic."""
    return t.weak or t.bits is not None or t._schema.user_defined


def checked_order(order: Iterable[Number]) -> tuple[Number, ...]:
    """Return the types of a priority order."""
    types = checked_numbers(order)
    for t, count in Counter(types).items():
        if count > 1:
            raise InvalidTypeError(f"a rule set has each type once, got {brief(t)} again")
    return types


def checked_edges(edges: Mapping[Any, Iterable[Number]]) -> dict[Number, tuple[Number, ...]]:
    """Return the edges of a lattice."""
    _require_mapping(edges, "a lattice maps each type to those just above it: {int8: [int16]}")
    return {
        # A set gets an order that is the same in every run.
        _number(t): checked_numbers(sorted(above, key=str) if isinstance(above, Set) else above)
        for t, above in edges.items()
    }


def checked_table(table: Mapping[Any, Number | None]) -> dict[tuple[Number, Number], Number | None]:
    """Return the cells of a table."""
    wanted = "a table maps pairs of types to results: {(int8, int16): int16}"
    _require_mapping(table, wanted)
    for pair in table:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InvalidTypeError(f"{wanted}, got the key {brief(pair)}")
    return {
        (_number(a), _number(b)): None if result is None else _number(result)
        for (a, b), result in table.items()
    }


def checked_defaults(defaults: Mapping[Any, Number] | None) -> dict[Number, Number]:
    """Return the concrete type of each weak one."""
    if defaults is None:
        return {}
    if not isinstance(defaults, Mapping) or not all(weak in WEAK_TYPES for weak in defaults):
        raise InvalidTypeError(
            f"defaults map weak types to concrete ones, as {{weak_float: float32}} does, "
            f"got {brief(defaults)}"
        )
    for weak, t in defaults.items():
        if category(require_concrete(t, f"the default for {weak}")) < category(weak):
            raise InvalidTypeError(
                f"the default for {weak} must be able to stand for it, as {WIDE_DEFAULTS[weak]} "
                f"can, got {brief(t)}"
            )
    return dict(defaults)


def require_function(function: object, role: str) -> None:
    """Refuse what cannot be called."""
    if not callable(function):
        raise InvalidTypeError(f"{role} must be a function of numbers, got {brief(function)}")


def checked_function(function: Callable[..., Any], role: str) -> Callable[..., Number | None]:
    """Return a user's function of numbers, which now raises unless it gives a number or None."""
    require_function(function, role)

    def checked(*numbers: Number) -> Number | None:
        result = function(*numbers)
        if result is None or (isinstance(result, Number) and is_specific(result)):
            return result
        raise InvalidTypeError(
            f"{role} must give a concrete or weak number, or None, "
            f"got {brief(result)} for {brief(numbers)}"
        )

    return checked


def _require_mapping(value: object, wanted: str) -> None:
    if not isinstance(value, Mapping):
        raise InvalidTypeError(f"{wanted}, got {brief(value)}")


def _number(value: object) -> Number:
    t = require_type(value, "each item")
    if not (isinstance(t, Number) and is_specific(t)):
        raise InvalidTypeError(f"expected concrete or weak numbers, got {brief(t)}")
    return t


def checked_numbers(values: Iterable[Number]) -> tuple[Number, ...]:
    """Return concrete and weak numbers as a tuple."""
    return tuple(map(_number, optional_types(values) or ()))
