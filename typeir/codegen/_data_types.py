"""How the generators take a data type."""

from typing import TypeAlias

from typeir._mindspore import type_id_label
from typeir._support.coercion import exact_int
from typeir._types.base import Type, require_type
from typeir._types.ids import TypeId
from typeir._types.numbers import is_built_in, is_concrete

DataType: TypeAlias = Type | int
"""A type, or its `TypeId`."""


def id_of(t: DataType) -> int:
    """Return the id of a type, or an id as it is."""
    number = None if isinstance(t, Type) else exact_int(t)
    if number is not None:
        return number
    # The id of Int(24) is that of Int, which the generators would take for int32.
    if is_concrete(t) and not is_built_in(t):
        return TypeId.NUMBER
    return require_type(t, "a data type that is no TypeId").type_id


def label_of(t: DataType) -> str:
    """Return what a log calls a data type."""
    return str(t) if is_concrete(t) and not is_built_in(t) else type_id_label(id_of(t))
