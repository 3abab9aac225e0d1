"""The types that are no class of run-time objects: placeholders, variables, literals, optionals."""

from collections.abc import Iterable
from typing import Final, SupportsIndex, TypeAlias

import attrs

from typeir._sizes.dims import Dim
from typeir._support.coercion import as_name, exact_int, optional_name
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.symbolic import is_symbolic_size
from typeir._types.base import Object, Type, require_type
from typeir._types.declaration import builtin_type, optional_types, validate_type
from typeir._types.number_table import bool_, weak_complex, weak_float, weak_int
from typeir._types.objects import String
from typeir._types.user_types import user_key


@builtin_type
class Unknown(Type):
    """A type that has not been inferred yet."""


@builtin_type
class AnyType(Type):
    """The type above every other: any value at all."""

    _notation = ("Any",)


@builtin_type
class Never(Type):
    """The type below every other: no value, as of a call that does not return."""


@builtin_type
class NoneType(Type):
    """The type of Python's `None`."""

    _notation = ("None",)


@builtin_type
class NullType(Type):
    """The type of an absent value, such as an argument left out."""

    _notation = ("Null",)


@builtin_type
class EllipsisType(Type):
    """The type of Python's `...`."""

    _notation = ("Ellipsis",)


@builtin_type
class TypeType(Type):
    """The type of a value that is itself a type."""


@builtin_type
class Problem(Type):
    """The type of an expression in error, which lets a pass go on."""


@builtin_type
class External(Type):
    """The type of a host-language value that the compiler does not look into."""


def _bound(bound: Type | Iterable[Type] | None) -> Type | tuple[Type, ...] | None:
    if bound is None:
        return None
    if isinstance(bound, str) or not isinstance(bound, Iterable):
        return require_type(bound, "the bound of a TypeVar")
    choices = optional_types(bound)
    if not choices:
        raise InvalidTypeError("the bound of a TypeVar cannot be empty; for no bound, pass None")
    return choices if len(choices) > 1 else choices[0]


@builtin_type
class TypeVar(Type):
    """The type variable of this `name`.

    Its `bound` is a type above it, or a tuple of types to choose from. Raises `InvalidTypeError`
    for an empty tuple, or a bound without a name.
    """

    _is_atomic = True
    _notation = ("TypeVar", "TypeVar[{name:name}]", "TypeVar[{name:name}: {bound:bound}]")

    name: str | None = attrs.field(default=None, converter=optional_name)
    bound: Type | tuple[Type, ...] | None = attrs.field(default=None, converter=_bound)


Constant: TypeAlias = bool | int | float | str | Dim

SCALARS: Final[dict[type, Type]] = {
    bool: bool_,
    int: weak_int,
    float: weak_float,
    complex: weak_complex,
    str: String(),
    type(None): NoneType(),
    type(...): EllipsisType(),
}
"""The type of the values of each of Python's scalar classes."""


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
        return weak_int if isinstance(self.value, Dim) else SCALARS[type(self.value)]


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
