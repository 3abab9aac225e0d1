"""The types that describe memory: pointers, indices and structs."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Final

import attrs

from typeir._sizes.dims import Dim, sum_dims
from typeir._support.coercion import as_flag, optional_name
from typeir._types.base import Object, Sizer, Type
from typeir._types.containers import Entries, checked_entries
from typeir._types.declaration import builtin_type, validate_required_type
from typeir._types.number_table import int64
from typeir._types.numbers import Number
from typeir._types.roles import Role

POINTER_BITS: Final = 64


@builtin_type
class Pointer(Object):
    """The address of an `element`, in the address `space` of that name, or in any if it is None.

    Rules never promote the element. Raises `InvalidTypeError` if it is no type.
    """

    _notation = ("Pointer[{element}]", "Pointer[{element},{space:name}]")
    _roles: ClassVar = {"element": Role.UNPROMOTED, "space": Role.OPEN}

    element: Type = attrs.field(validator=validate_required_type)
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


def _fields(fields: Mapping[str, Type] | Iterable[tuple[str, Type]]) -> Entries:
    return checked_entries(fields, "Struct", "field")


def _packed(packed: bool) -> bool:
    return as_flag(packed, "packed")


@builtin_type
class Struct(Object):
    """A record of named `fields`, given in order as a mapping or as pairs.

    An array member is a `Tensor` of fixed shape. Structs that differ in `name` are unrelated. A
    `packed` one has no padding. Raises `InvalidTypeError` if two fields have one name.

    >>> from typeir import float32
    >>> print(Struct({"x": float32, "y": float32}, name="Point"))
    kernel.Struct[(x: Float32, y: Float32),name=Point]
    """

    _notation = (
        "Struct[({fields:members})]",
        "Struct[({fields:members}),name={name:name}]",
        "Struct[({fields:members}),packed={packed:value}]",
        "Struct[({fields:members}),name={name:name},packed={packed:value}]",
    )
    # A struct is memory, so a field of another type makes it another struct.
    _roles: ClassVar = {"fields": Role.UNPROMOTED}

    fields: Entries = attrs.field(converter=_fields)
    name: str | None = attrs.field(default=None, converter=optional_name)
    packed: bool = attrs.field(default=False, converter=_packed)

    def _bytes(self, count: int | Dim, sizer: Sizer) -> int | Dim:
        return count * sum_dims(sizer.bytes_of(t, 1) for _, t in self.fields)
