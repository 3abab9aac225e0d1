"""`@define_type`: a front-end's own classes of types."""

import contextlib
import functools
import os
from typing import TYPE_CHECKING, Any, get_type_hints

import attrs

from typeir._support.errors import InvalidTypeError
from typeir._support.writer import brief, quote, separated
from typeir._types.base import USER_CLASSES, Object, Schema
from typeir._types.declaration import freeze
from typeir._types.notation import Content, Form, Slot, fields_of
from typeir._types.tensors import Tensor
from typeir._types.user_keys import user_key
from typeir._types.vocabulary import add_user_class

__all__ = ["define_type"]

_RANDOM_BYTES = 16
_TENSOR_FIELDS = {"shape": Content.SHAPE, "layout": Content.LAYOUT}


def _define_type(cls: type[Object] | None = None, /, *, kw_only: bool = False) -> Any:
    """Make a subclass of `Object` a frozen attrs class that is interned, printed and parsed.

    Its fields must be hashable, and are compared by type and value: `1`, `True` and `1.0`
    differ. A name that is taken is refused, unless by an earlier class of the same module and
    qualified name, which this one then replaces in `parse`.
    """
    if cls is None:
        return functools.partial(_define_type, kw_only=kw_only)
    _check_class(cls)
    cls = freeze(cls, kw_only=kw_only)
    for field in attrs.fields(cls):
        _check_field(cls, field)
    _drop_copied_globals(cls)
    declare(cls, os.urandom(_RANDOM_BYTES) + cls.__qualname__.encode())
    return cls


def declare(cls: Any, token: bytes) -> None:
    """Give a user's attrs class, new or unpickled, its schema and its word in text."""
    # dill restores the qualified name too late, and cloudpickle never, so the token ends in it.
    cls.__qualname__ = token[_RANDOM_BYTES:].decode()
    fields = tuple(field for field in attrs.fields(cls) if field.init)
    # Text may stop after the last required field, so adding an optional one breaks no stored text.
    required = max((n for n, f in enumerate(fields, 1) if f.default is attrs.NOTHING), default=0)
    forms = [_form(cls, fields[:count]) for count in range(required, len(fields) + 1)]
    printed = {fields_of(forms[-1]): forms[-1]}
    cls._schema = Schema(cls, fields, user_key, printed, user_defined=True, token=token)
    add_user_class(cls, forms)
    USER_CLASSES[token] = cls


def _drop_copied_globals(cls: type) -> None:
    """attrs gives `__init__` a copy of the module's globals, and dill would pickle all of them."""
    init = vars(cls).get("__attrs_init__") or vars(cls)["__init__"]
    if not init.__code__.co_filename.startswith("<attrs generated"):
        return
    with contextlib.suppress(Exception):  # They are there for annotations, which need not evaluate.
        init.__annotations__ = get_type_hints(init, include_extras=True)
    for name in init.__globals__.keys() - {*init.__code__.co_names, "__builtins__", "__name__"}:
        del init.__globals__[name]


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


if TYPE_CHECKING:
    # Under dataclass_transform, mypy would reject converters and attrs.evolve.
    from attrs import frozen as define_type
else:
    define_type = _define_type
    define_type.__name__ = define_type.__qualname__ = "define_type"
