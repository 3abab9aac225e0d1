"""Functions, classes, and the other objects that are neither numbers, containers nor tensors."""

from typing import ClassVar

import attrs

from typeir._support.coercion import optional_name
from typeir._types.base import Object, Role, Type
from typeir._types.declaration import builtin_type, optional_types, validate_type


@builtin_type
class Function(Object):
    """A function from `parameters` to `result`.

    Raises `InvalidTypeError` if it is given only one of the two.
    """

    _notation = ("Func", "Func[({parameters:types}), {result}]")
    _roles: ClassVar = {"parameters": Role.CONTRAVARIANT}

    parameters: tuple[Type, ...] | None = attrs.field(default=None, converter=optional_types)
    result: Type | None = attrs.field(default=None, validator=validate_type)


@builtin_type
class Class(Object):
    """An instance of the source program's class of this `name`."""

    _notation = ("Class", "Class[{name:name}]")

    name: str | None = attrs.field(default=None, converter=optional_name)


@builtin_type
class JTagged(Object):
    """An `element` marked for automatic differentiation."""

    _notation = ("JT", "JT[{element}]")

    element: Type | None = attrs.field(default=None, validator=validate_type)


@builtin_type
class String(Object):
    """Text."""


@builtin_type
class SymbolicKey(Object):
    """The key of a value in an environment."""

    _notation = ("Object:SymbolicKey",)


@builtin_type
class EnvType(Object):
    """An environment, which maps symbolic keys to values such as gradients."""

    _notation = ("Object:EnvType",)


@builtin_type
class RefKey(Object):
    """The key that names the storage behind a `Ref`."""

    _notation = ("Object:RefKey",)


@builtin_type
class Monad(Object):
    """Some token that puts side effects in order."""


@builtin_type
class UMonad(Monad):
    """The token that orders reads and writes of memory."""


@builtin_type
class IOMonad(Monad):
    """The token that orders input and output."""
