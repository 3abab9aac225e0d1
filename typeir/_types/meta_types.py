"""The types that are not those of run-time objects: placeholders, singletons and variables."""

from collections.abc import Iterable

import attrs

from typeir._support.coercion import optional_name
from typeir._support.errors import InvalidTypeError
from typeir._types.base import Type, require_type
from typeir._types.declaration import builtin_type, optional_types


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
