"""`@define_type`: a front-end's own classes of types."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform, overload

import attrs

from typeir._support.errors import InvalidTypeError
from typeir._support.writer import brief, quote, separated
from typeir._types.base import Object, Schema
from typeir._types.class_pickles import USER_CLASSES, names_in, new_token
from typeir._types.declaration import freeze
from typeir._types.notation import Content, Form, Slot, fields_of, fold, qualified
from typeir._types.tensors import Tensor
from typeir._types.user_keys import user_key
from typeir._types.vocabulary import NAMESPACES, add_user_class

__all__ = ["define_type"]

_Class = TypeVar("_Class", bound=type)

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
    cls = freeze(cls, kw_only=kw_only)
    for field in attrs.fields(cls):
        _check_field(cls, field)
    declare(cls, new_token(cls.__qualname__, namespace or ""))
    return cls


def declare(cls: Any, token: bytes) -> None:
    """Give a user's attrs class, new or unpickled, its schema and its word in text."""
    # dill restores the qualified name too late, and cloudpickle never, so the token holds it.
    cls.__qualname__, namespace = names_in(token)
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


def _check_field(cls: type, field: Any) -> None:
    if hasattr(Object, field.name):
        problem = f"every type already has .{field.name}; give the field another name"
    elif field.init and (not field.eq or field.eq_key):
        problem = f"equal types are one object, so {field.name} must count in full; remove eq="
    else:
        return
    raise InvalidTypeError(f"cannot define {cls.__name__}: {problem}")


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
