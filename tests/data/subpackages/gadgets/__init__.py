"""A mock subpackage that declares classes, which tests load as `typeir.gadgets`."""

import attrs

from typeir._types.base import Object, Type
from typeir._types.declaration import builtin_type, validate_type


@builtin_type
class Pointer(Object):
    _notation = ("Pointer[{element}]", "Pointer[{element},{space:name}]")

    element: Type = attrs.field(validator=validate_type)
    space: str | None = None


@builtin_type
class Literal(Object):
    _notation = ("Literal[{value:value}]",)

    value: object


@builtin_type
class Index(Object):
    pass
