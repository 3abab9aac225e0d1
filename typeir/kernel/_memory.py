"""The types that address memory: pointers and indices."""

from typing import ClassVar, Final

import attrs

from typeir._sizes.dims import Dim
from typeir._support.coercion import optional_name
from typeir._types.base import Object, Role, Sizer, Type
from typeir._types.declaration import builtin_type, validate_type
from typeir._types.number_table import int64
from typeir._types.numbers import Number

POINTER_BITS: Final = 64


@builtin_type
class Pointer(Object):
    """The address of an `element`, in the address `space` of that name, or in any if it is None.

    Rules never promote the element. Raises `InvalidTypeError` if it is no type.
    """

    _notation = ("Pointer[{element}]", "Pointer[{element},{space:name}]")
    _roles: ClassVar = {"element": Role.UNPROMOTED, "space": Role.OPEN}

    element: Type = attrs.field(validator=validate_type)
    space: str | None = attrs.field(default=None, converter=optional_name)

    def _bytes(self, count: int | Dim, sizer: Sizer) -> int | Dim:
        return count * (POINTER_BITS // 8)


@builtin_type
class Index(Number):
    """An integer as wide as the target's pointers. It is sized, and promotes, as `int64`."""

    @property
    def bits(self) -> int:
        """The width of one value."""
        return POINTER_BITS

    @property
    def min(self) -> int:
        """The lowest value."""
        return int64.min

    @property
    def max(self) -> int:
        """The highest value."""
        return int64.max

    def _operand(self) -> Type:
        return int64

    def _check(self) -> None:
        """Accept the one instance, which has no row among the number types."""
