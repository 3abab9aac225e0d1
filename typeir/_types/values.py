"""The types of values that are known while compiling, or may be absent."""

from typing import Final, SupportsIndex, TypeAlias

import attrs

from typeir._sizes.dims import Dim
from typeir._support.coercion import as_name, exact_int
from typeir._support.errors import InvalidTypeError
from typeir._support.symbolic import is_symbolic_size
from typeir._support.writer import brief
from typeir._types.base import Object, Type
from typeir._types.declaration import builtin_type, validate_type
from typeir._types.meta_types import AnyType, Never, NoneType
from typeir._types.number_table import bool_, weak_float, weak_int
from typeir._types.objects import String
from typeir._types.user_keys import user_key

Constant: TypeAlias = bool | int | float | str | Dim

_SUPERTYPES: Final[dict[type, Type]] = {
    bool: bool_,
    int: weak_int,
    Dim: weak_int,
    float: weak_float,
    str: String(),
}


def _constant(value: Constant | SupportsIndex) -> Constant:
    if isinstance(value, bool | Dim):
        return value
    if isinstance(value, float | str):
        return float(value) if isinstance(value, float) else as_name(value)
    if (integer := Dim.of(value) if is_symbolic_size(value) else exact_int(value)) is None:
        raise InvalidTypeError(
            f"a Literal holds a bool, an int, a float, a string or a Dim, got {brief(value)}"
        )
    return integer


@builtin_type
class Literal(Object):
    """One `value` that is known while compiling: a bool, an int, a float, a string or a `Dim`.

    It is below `bool_`, `weak_int`, `weak_float` or `String()`, and promotes as that type does.
    1, `True` and 1.0 differ. Raises `InvalidTypeError` for any other value.
    """

    __module__ = "typeir.kernel"
    _notation = ("Literal[{value:value}]",)
    _key = staticmethod(user_key)

    value: Constant = attrs.field(converter=_constant)

    def _supertype(self) -> Type:
        return _SUPERTYPES[type(self.value)]


@builtin_type
class Optional(Type):
    """An `element` or None, which text also writes as `T | None`.

    An optional of an optional is that optional. Of `NoneType()` or `Never()` it is `NoneType()`,
    and of `AnyType()` it is `AnyType()`. Raises `InvalidTypeError` if the element is no type.
    """

    __module__ = "typeir.kernel"
    _notation = ("Optional[{element}]",)

    element: Type = attrs.field(validator=validate_type)

    def _admit(self) -> Type | None:
        if isinstance(self.element, Optional | NoneType | AnyType):
            return self.element
        return NoneType() if isinstance(self.element, Never) else super()._admit()
