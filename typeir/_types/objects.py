"""The objects that are neither numbers nor tensors: containers, functions, strings and tokens."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeAlias

import attrs

from typeir._sizes.dims import Dim, sum_dims
from typeir._support.coercion import as_name, bounded_tuple, optional_name
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.limits import MAX_ELEMENTS, TOO_MANY_ELEMENTS
from typeir._types.base import NoSizeError, Object, Role, Sizer, Type, require_type
from typeir._types.declaration import builtin_type, optional_types, validate_type
from typeir._types.notation import Hole

Entries: TypeAlias = tuple[tuple[str, Type], ...]


def is_entry(value: Any) -> bool:
    """Whether a value is a key and a type, as a `Dictionary` holds."""
    is_pair = type(value) is tuple and len(value) == 2
    return is_pair and type(value[0]) is str and isinstance(value[1], Type | Hole)


def _sequence_bytes(self: Any, count: int | Dim, sizer: Sizer) -> int | Dim:
    if self.elements is None:
        raise NoSizeError("has no fixed length")
    return count * sum_dims(sizer.bytes_of(t, 1) * n for t, n in Counter(self.elements).items())


@builtin_type
class Tuple(Object):
    """A tuple of exactly these `elements`, or of any number of the type `repeated`.

    Raises `InvalidTypeError` if it is given both.
    """

    _notation = ("Tuple", "Tuple[{elements:runs}]", "Dynamic Tuple[element: {repeated}]")
    _roles: ClassVar = {"elements": Role.SEQUENCE}
    _bytes = _sequence_bytes

    elements: tuple[Type, ...] | None = attrs.field(default=None, converter=optional_types)
    repeated: Type | None = attrs.field(default=None, validator=validate_type)


@builtin_type
class List(Object):
    """A list of exactly these `elements`, or of any number of the type `repeated`.

    Raises `InvalidTypeError` if it is given both.
    """

    _notation = ("List", "List[{elements:runs}]", "Dynamic List[element: {repeated}]")
    _roles: ClassVar = {"elements": Role.SEQUENCE}
    _bytes = _sequence_bytes

    elements: tuple[Type, ...] | None = attrs.field(default=None, converter=optional_types)
    repeated: Type | None = attrs.field(default=None, validator=validate_type)


def checked_entries(
    entries: Mapping[str, Type] | Iterable[tuple[str, Type]], owner: str, noun: str
) -> Entries:
    """Return a mapping, or pairs, as pairs. `owner` and `noun` word the errors."""
    wanted = f"a mapping from {noun}s to types, such as {{'a': int32}}"
    pairs = iter(entries.items()) if isinstance(entries, Mapping) else entries
    checked: dict[str, Type] = {}
    for pair in bounded_tuple(pairs, wanted, MAX_ELEMENTS, TOO_MANY_ELEMENTS):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InvalidTypeError(f"expected {wanted}, got the entry {brief(pair)}")
        key, value = as_name(pair[0]), pair[1]
        if key in checked:
            raise InvalidTypeError(f"a {owner} has each {noun} once, got {brief(key)} twice")
        if not isinstance(value, Type):
            require_type(value, f"the value of {brief(key)} in a {owner}")
        checked[key] = value
    return tuple(checked.items())


def _entries(entries: Mapping[str, Type] | Iterable[tuple[str, Type]] | None) -> Entries | None:
    return None if entries is None else checked_entries(entries, "Dictionary", "key")


@builtin_type
class Dictionary(Object):
    """A dictionary with known string keys. `entries` holds (key, type) pairs, in order.

    It takes a mapping too. Raises `InvalidTypeError` if a key comes twice.
    """

    _notation = ("Dictionary", "Dictionary[{entries:entries}]")

    entries: Entries | None = attrs.field(default=None, converter=_entries)


@builtin_type
class Slice(Object):
    """A slice, with the types of its `start`, `stop` and `step`.

    A part that the program leaves out has the type `NoneType()`. Raises `InvalidTypeError` unless
    it is given all three or none.
    """

    _notation = ("Slice", "Slice[{start} : {stop} : {step}]")

    start: Type | None = attrs.field(default=None, validator=validate_type)
    stop: Type | None = attrs.field(default=None, validator=validate_type)
    step: Type | None = attrs.field(default=None, validator=validate_type)


@builtin_type
class Keyword(Object):
    """An argument passed by name: `key=value`.

    Raises `InvalidTypeError` if it is given only one of the two.
    """

    _notation = ("Keyword", "Keyword[{key:name}: {value}]")

    key: str | None = attrs.field(default=None, converter=optional_name)
    value: Type | None = attrs.field(default=None, validator=validate_type)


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
