"""The identity of a user's type: its fields, by type and value."""

import enum
import sys
from collections.abc import Hashable
from typing import Any

import attrs

from typeir._sizes.dims import Dim
from typeir._support import limits
from typeir._support.errors import InvalidTypeError
from typeir._support.symbolic import TORCH_SCALARS, family_of
from typeir._support.writer import brief
from typeir._types.base import Type, field_values


def user_key(t: Type) -> Hashable:
    """Return a key under which `1`, `True` and `1.0` differ, at any depth."""
    keys = []
    for field, value in zip(t._schema.fields, field_values(t), strict=True):
        try:
            keys.append(_FieldWalk(type(t)).key(value, 0, None))
        except InvalidTypeError as error:
            raise InvalidTypeError(f"the {field.name} of a {type(t).__name__}: {error}") from None
    return type(t), *keys


def same_value(a: object, b: object) -> bool:
    """Whether two values of fields are one, as `user_key` sees them."""
    if a is b or type(a) is not type(b):
        return a is b
    return _FieldWalk(Type).key(a, 0, None) == _FieldWalk(Type).key(b, 0, None)


class _FieldWalk:
    def __init__(self, owner: type[Type]) -> None:
        self.owner = owner
        self.room = limits.MAX_ELEMENTS  # For the whole field, since tuples can be shared.
        # For each collection met: its keys, its elements at any depth, and itself, to hold its id.
        self.met: dict[object, tuple[list[object], int, object]] = {}

    def key(self, value: Any, depth: int, record: type | None) -> tuple[object, ...]:
        """Return the key of a value that is `depth` deep, perhaps inside a `record`."""
        if isinstance(value, Type | Dim):
            if record:
                raise InvalidTypeError(
                    f"typeir cannot reach {brief(value)} inside a {record.__name__}; use a tuple, "
                    f"or make {record.__name__} a @define_type class"
                )
            return type(value), value
        if isinstance(value, tuple):
            return type(value), *self.keys(value, depth, record)
        if isinstance(value, frozenset):
            return type(value), frozenset(self.keys(value, depth, record))
        if isinstance(value, enum.Enum):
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
        room, place = self.room, (id(items), depth, record)
        keys, count, _ = self.met.get(place) or ([], len(items), items)
        self.room -= count
        if self.room < 0:
            raise InvalidTypeError(limits.TOO_MANY_ELEMENTS)
        if depth >= limits.MAX_DEPTH:
            raise InvalidTypeError(limits.TOO_DEEP)
        if not keys:
            keys = [self.key(item, depth + 1, record) for item in items]
            self.met[place] = keys, room - self.room, items
        return keys


def _compared_parts(value: Any) -> list[object]:
    """Return the fields by which an attrs or dataclass instance is compared."""
    cls: Any = type(value)
    if cls.__eq__ is object.__eq__:
        return []
    if attrs.has(cls):
        return [getattr(value, f.name) for f in attrs.fields(cls) if f.eq]
    # The module is slow to import, and is loaded if there is any dataclass.
    if (dataclasses := sys.modules.get("dataclasses")) and dataclasses.is_dataclass(cls):
        return [getattr(value, f.name) for f in dataclasses.fields(cls) if f.compare]
    return []


def _hashable(value: object) -> object:
    if family_of(value) in TORCH_SCALARS:  # Even hashing one would specialize it.
        raise InvalidTypeError(f"a field cannot hold {brief(value)}")
    try:
        hash(value)
    except TypeError:
        raise InvalidTypeError(
            f"a field must be hashable, as a tuple is and a list is not, got {brief(value)}"
        ) from None
    return value
