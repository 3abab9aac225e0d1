"""The identity of a user's type: its fields, by type and value."""

import dataclasses
import enum
from collections.abc import Hashable
from typing import Any

import attrs

from typeir._core import limits
from typeir._core.base import Type, field_values
from typeir._core.dims import Dim
from typeir._core.errors import InvalidTypeError
from typeir._core.text import brief


def user_key(t: Type) -> Hashable:
    """Return a key under which `1`, `True` and `1.0` differ, at any depth."""
    keys = []
    for field, value in zip(t._schema.fields, field_values(t), strict=True):
        try:
            keys.append(_FieldWalk(type(t)).key(value, 0, None))
        except InvalidTypeError as error:
            raise InvalidTypeError(f"the {field.name} of a {type(t).__name__}: {error}") from None
    return type(t), *keys


class _FieldWalk:
    def __init__(self, owner: type[Type]) -> None:
        self.owner = owner
        self.room = limits.MAX_ELEMENTS  # For the whole field, since tuples can be shared.

    def key(self, value: Any, depth: int, record: type | None) -> tuple[object, ...]:
        """Return the key of a value that is `depth` deep, perhaps inside a `record`."""
        if isinstance(value, Type | Dim):
            if record:
                raise InvalidTypeError(
                    f"typeir cannot reach {brief(value)} inside a {record.__name__}; use a tuple, "
                    f"or make {record.__name__} a @define_type class"
                )
        elif isinstance(value, tuple):
            return type(value), *self.keys(value, depth, record)
        elif isinstance(value, frozenset):
            return type(value), frozenset(self.keys(value, depth, record))
        elif isinstance(value, enum.Enum):
            self.owner._schema.enums.add(type(value))
        elif isinstance(value, float | complex):
            # By ==, -0.0 would be 0.0 and NaN would not be itself.
            return type(value), value.real.hex(), value.imag.hex()
        elif isinstance(value, int) and value.bit_length() > limits.MAX_INTEGER_BITS:
            raise InvalidTypeError(limits.TOO_MANY_BITS)
        elif parts := _compared_parts(value):
            return type(value), *self.keys(parts, depth, type(value)), _hashable(value)
        return type(value), _hashable(value)

    def keys(self, items: Any, depth: int, record: type | None) -> list[object]:
        self.room -= len(items)
        if self.room < 0:
            raise InvalidTypeError(limits.TOO_MANY_ELEMENTS)
        if depth >= limits.MAX_DEPTH:
            raise InvalidTypeError(limits.TOO_DEEP)
        return [self.key(item, depth + 1, record) for item in items]


def _compared_parts(value: Any) -> list[object]:
    """Return the fields by which an attrs or dataclass instance is compared."""
    cls: Any = type(value)
    if cls.__eq__ is object.__eq__:
        return []
    if attrs.has(cls):
        return [getattr(value, f.name) for f in attrs.fields(cls) if f.eq]
    if dataclasses.is_dataclass(cls):
        return [getattr(value, f.name) for f in dataclasses.fields(cls) if f.compare]
    return []


def _hashable(value: object) -> object:
    try:
        hash(value)
    except TypeError:
        raise InvalidTypeError(
            f"a field must be hashable, as a tuple is and a list is not, got {brief(value)}"
        ) from None
    return value
