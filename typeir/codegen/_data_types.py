"""How the generators take a data type."""

from typing import TypeAlias

from typeir._support.coercion import exact_int
from typeir._types.base import Type, require_type

DataType: TypeAlias = Type | int
"""A type, or its `TypeId`."""


def id_of(t: DataType) -> int:
    """Return the id of a type, or an id as it is."""
    number = None if isinstance(t, Type) else exact_int(t)
    return require_type(t, "a data type that is no TypeId").type_id if number is None else number
