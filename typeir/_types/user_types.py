"""`@define_type`: a front-end's own classes of types, whose fields count by type and value."""

import enum
import functools
import os
import sys
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform, overload

import attrs

from typeir._sizes.dims import Dim
from typeir._support import limits
from typeir._support.errors import InvalidTypeError, brief, quote
from typeir._support.symbolic import TORCH_SCALARS, family_of
from typeir._support.writer import separated
from typeir._types.base import Object, Type, field_values
from typeir._types.declaration import freeze
from typeir._types.metaclass import USER_CLASSES, Schema
from typeir._types.notation import Content, Form, Slot, fields_of, fold, qualified
from typeir._types.tensors import Tensor
from typeir._types.vocabulary import NAMESPACES, add_user_class

__all__ = ["define_type", "same_value", "user_key"]

_Class = TypeVar("_Class", bound=type)

_RANDOM_BYTES = 16
_TENSOR_FIELDS = {"shape": Content.SHAPE, "layout": Content.LAYOUT}


def _define_type(
    cls: type[Object] | None = None, /, *, kw_only: bool = False, namespace: str | None = None
) -> Any:
    """Make a subclass of `Object` a frozen attrs class that is interned, printed and parsed.

    Its fields must be hashable, and are compared by type and value: `1`, `True` and `1.0`
    differ. With `namespace="mylib"`, the class prints as `mylib.Name[...]`. It replaces, in
    `parse`, an earlier class of the same module and qualified name. Raises `InvalidTypeError` if
    it would print as a top-level class of typeir does, or as another class of its module.
    `kw_only` makes every field a keyword argument, as in attrs.
    """
    if namespace is not None:
        _check_namespace(namespace)
    if cls is None:
        return functools.partial(_define_type, kw_only=kw_only, namespace=namespace)
    _check_class(cls)
    try:
        cls = freeze(cls, kw_only=kw_only)
    except ValueError as error:  # As for a field without a default, after one that has.
        raise InvalidTypeError(f"cannot define {cls.__name__}: {error}") from None
    for field in attrs.fields(cls):
        if problem := _problem_with(field):
            raise InvalidTypeError(f"cannot define {cls.__name__}: {problem}")
    declare(cls, os.urandom(_RANDOM_BYTES) + f"{cls.__qualname__}\0{namespace or ''}".encode())
    return cls


def declare(cls: Any, token: bytes) -> None:
    """Give a user's attrs class, new or unpickled, its schema and its word in text."""
    # dill restores the qualified name too late, and cloudpickle never, so the token holds it.
    cls.__qualname__, _, namespace = token[_RANDOM_BYTES:].decode().partition("\0")
    fields = tuple(field for field in attrs.fields(cls) if field.init)
    # Text may stop after the last required field, so adding an optional one breaks no stored text.
    required = max((n for n, f in enumerate(fields, 1) if f.default is attrs.NOTHING), default=0)
    forms = [qualified(_form(cls, fields[:n]), namespace) for n in range(required, len(fields) + 1)]
    printed = {fields_of(forms[-1]): forms[-1]}
    cls._schema = Schema(
        cls, fields, user_key, printed, user_defined=True, token=token, namespace=namespace
    )
    add_user_class(cls, forms)
    USER_CLASSES[token] = cls


def _check_namespace(namespace: object) -> None:
    if not (isinstance(namespace, str) and namespace.isascii() and namespace.isidentifier()):
        raise InvalidTypeError(
            f"a namespace must be one ASCII identifier, such as 'mylib', got {brief(namespace)}"
        )
    if fold(namespace) in NAMESPACES:
        raise InvalidTypeError(f"the namespace {brief(namespace)} is typeir's own; choose another")


def _check_class(cls: object) -> None:
    if not (isinstance(cls, type) and issubclass(cls, Object)):
        raise InvalidTypeError(f"@define_type needs a subclass of Object, got {brief(cls)}")
    if not cls.__name__.isidentifier():
        raise InvalidTypeError(f"cannot define {quote(cls.__name__)}: it is no identifier")
    if cls.__eq__ is not object.__eq__ or cls.__hash__ is not object.__hash__:
        raise InvalidTypeError(
            f"cannot define {cls.__name__}: types are compared by their fields, so remove "
            "__eq__ and __hash__, and any attrs or dataclass decorator"
        )


def _problem_with(field: "attrs.Attribute[Any]") -> str | None:
    if hasattr(Object, field.name):
        return f"every type already has .{field.name}; give the field another name"
    if field.init and (not field.eq or getattr(field, "eq_key", None)):
        return f"equal types are one object, so {field.name} must count in full; remove eq="
    return None


def _form(cls: type, fields: "tuple[attrs.Attribute[Any], ...]") -> Form:
    special = _TENSOR_FIELDS if issubclass(cls, Tensor) else {}
    slots = separated(fields, ",", lambda f: [Slot(f.name, special.get(f.name, Content.VALUE))])
    return (cls.__name__, "[", *slots, "]") if fields else (cls.__name__,)


MYPY = False  # mypy takes this name to be true.

if MYPY:
    # Under dataclass_transform, mypy would reject converters and attrs.evolve.
    from attrs import frozen as define_type
elif TYPE_CHECKING:

    @overload
    def define_type(
        cls: _Class, /, *, kw_only: bool = ..., namespace: str | None = ...
    ) -> _Class: ...
    @overload
    def define_type(
        *, kw_only: bool = ..., namespace: str | None = ...
    ) -> Callable[[_Class], _Class]: ...
    @dataclass_transform(frozen_default=True, field_specifiers=(attrs.field,))
    def define_type(*args: Any, **kwargs: Any) -> Any: ...
else:
    define_type = _define_type
    define_type.__name__ = define_type.__qualname__ = "define_type"


def user_key(t: Type) -> Hashable:
    """Return a key under which `1`, `True` and `1.0` differ, at any depth."""
    keys = []
    for field, value in zip(t._schema.fields, field_values(t), strict=True):
        try:
            keys.append(_FieldWalk(type(t)).key(value, 0, None))
        except InvalidTypeError as error:
            raise InvalidTypeError(f"the {field.name} of a {type(t).__name__}: {error}") from None
    return type(t), *keys


def same_value(a: object, b: object) -> bool:
    """Whether two values of fields are one, as `user_key` sees them."""
    if a is b or type(a) is not type(b):
        return a is b
    return _FieldWalk(Type).key(a, 0, None) == _FieldWalk(Type).key(b, 0, None)


class _FieldWalk:
    def __init__(self, owner: type[Type]) -> None:
        self.owner = owner
        self.room = limits.MAX_ELEMENTS  # For the whole field, since tuples can be shared.
        # For each collection met: its keys, its elements at any depth, and itself, to hold its id.
        self.met: dict[object, tuple[list[object], int, object]] = {}

    def key(self, value: Any, depth: int, record: type | None) -> tuple[object, ...]:
        """Return the key of a value that is `depth` deep, perhaps inside a `record`."""
        if isinstance(value, Type | Dim):
            if record:
                raise InvalidTypeError(
                    f"typeir cannot reach {brief(value)} inside a {record.__name__}; use a tuple, "
                    f"or make {record.__name__} a @define_type class"
                )
            return type(value), value
        if isinstance(value, tuple):
            return type(value), *self.keys(value, depth, record)
        if isinstance(value, frozenset):
            return type(value), frozenset(self.keys(value, depth, record))
        if isinstance(value, enum.Enum):
            self.owner._schema.enums.add(type(value))
        elif isinstance(value, float | complex):
            # By ==, -0.0 would be 0.0 and NaN would not be itself.
            return type(value), value.real.hex(), value.imag.hex()
        elif isinstance(value, int) and value.bit_length() > limits.MAX_INTEGER_BITS:
            raise InvalidTypeError(limits.TOO_MANY_BITS)
        elif parts := _compared_parts(value):
            return type(value), *self.keys(parts, depth, type(value)), _hashable(value)
        return type(value), _hashable(value)

    def keys(self, items: Any, depth: int, record: type | None) -> list[object]:
        room, place = self.room, (id(items), depth, record)
        keys, count, _ = self.met.get(place) or ([], len(items), items)
        self.room -= count
        if self.room < 0:
            raise InvalidTypeError(limits.TOO_MANY_ELEMENTS)
        if depth >= limits.MAX_DEPTH:
            raise InvalidTypeError(limits.TOO_DEEP)
        if not keys:
            keys = [self.key(item, depth + 1, record) for item in items]
            self.met[place] = keys, room - self.room, items
        return keys


def _compared_parts(value: Any) -> list[object]:
    """Return the fields by which an attrs or dataclass instance is compared."""
    cls: Any = type(value)
    if cls.__eq__ is object.__eq__:
        return []
    if attrs.has(cls):
        return [getattr(value, f.name) for f in attrs.fields(cls) if f.eq]
    # The module is slow to import, and is loaded if there is any dataclass.
    if (dataclasses := sys.modules.get("dataclasses")) and dataclasses.is_dataclass(cls):
        return [getattr(value, f.name) for f in dataclasses.fields(cls) if f.compare]
    return []


def _hashable(value: object) -> object:
    if family_of(value) in TORCH_SCALARS:  # Even hashing one would specialize it.
        raise InvalidTypeError(f"a field cannot hold {brief(value)}")
    try:
        hash(value)
    except TypeError:
        rule = "a field must be hashable, as a tuple is and a list is not"
        raise InvalidTypeError(f"{rule}, got {brief(value)}") from None
    return value
