"""`Opaque`: a type that belongs to another system."""

import attrs

from typeir._support.coercion import as_name
from typeir._types.base import Object
from typeir._types.declaration import builtin_type


@builtin_type
class Opaque(Object):
    """A type of another system that typeir only carries: the `text` that its `dialect` writes.

    Raises `InvalidTypeError` unless both are strings.
    """

    _notation = ("Opaque[{dialect:name},{text:name}]",)

    dialect: str = attrs.field(converter=as_name)
    text: str = attrs.field(converter=as_name)
