"""The metaclass of types: it interns their instances, and lets a user's class be pickled."""

import copyreg
import enum
import inspect
import operator
import sys
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import attrs

from typeir._support.interning import find, intern, overflow
from typeir._types.notation import Form

Instance = TypeVar("Instance")

USER_CLASSES: dict[bytes, Any] = {}
"""By the token of their schema."""


def _constructor(cls: type) -> Any:
    # Bound once, since type.__call__(cls, *args) would copy the arguments for each type built.
    return vars(type)["__call__"].__get__(cls)


@attrs.frozen
class Schema:
    """What the generic code knows of one class of types."""

    construct: Callable[..., Any] = attrs.field(converter=_constructor)
    """Builds an instance that is not yet interned. Pass the class itself to `Schema`."""
    fields: tuple["attrs.Attribute[Any]", ...]
    """The constructor's arguments, which are the whole of a type's identity."""
    key: Callable[[Any], Hashable]
    """Gives equal types equal keys."""
    forms: dict[frozenset[str], Form]
    """The notation for each set of fields that may be given together."""
    user_defined: bool = False
    enums: set[type[enum.Enum]] = attrs.Factory(set)
    """The enums that the fields of a user's class have held, for the parser."""
    token: bytes = b""
    """Tells one definition of a user's class from any other, in every process."""
    namespace: str = ""
    """What the class's text has before a dot: its subpackage, or a user's `namespace`."""
    build: Callable[..., Any] | None = None
    """Takes the place of calling the class, where that must be faster than attrs can make it."""

    def __reduce__(self) -> tuple[Any, ...]:
        # dill and cloudpickle copy a class's attributes. The metaclass declares the copy.
        return bytes, (self.token,)


class Interned(type):
    """Makes calling a class return the one live instance that has those fields.

    A class that is pickled by value has only a token for its schema. dill passes that token in the
    class's namespace, and cloudpickle assigns it afterwards.
    """

    _schema: Schema

    def __new__(
        mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], /, **kwargs: Any
    ) -> Any:
        token = namespace.get("_schema")
        if isinstance(token, bytes) and token in USER_CLASSES:
            return USER_CLASSES[token]
        # Else a class that is made by calling `type` would claim to be of this module.
        namespace = {"__module__": sys._getframe(1).f_globals.get("__name__"), **namespace}
        cls: Any = super().__new__(mcs, name, bases, namespace, **kwargs)
        # A schema is not inherited, so a class has no instances until it is declared.
        cls._schema = Schema(cls, (), operator.methodcaller("_refuse_undeclared"), {})
        if isinstance(token, bytes):
            cls._schema = token
        return cls

    def __setattr__(cls, name: str, value: Any) -> None:
        if name != "_schema" or not isinstance(value, bytes):
            super().__setattr__(name, value)
        elif value != cls._schema.token:
            from typeir._types.user_types import declare  # It needs the classes above this one.

            declare(cls, value)

    def __call__(cls: type[Instance], /, *args: Any, **kwargs: Any) -> Instance:
        # Converters and validators run first, or True would be found under the key of 1.
        schema: Schema = cls._schema  # type: ignore[attr-defined]
        if build := schema.build:
            return build(*args, **kwargs)  # type: ignore[no-any-return]
        candidate = schema.construct(*args, **kwargs)
        key_of = schema.key
        key = key_of(candidate)
        entry = find(code := hash(key))
        if entry is not None and code not in overflow:
            known: Any = entry()
            if type(known) is cls and key_of(known) == key:
                return known
        admitted: Instance = candidate._admit() or intern(candidate, key, code, key_of)
        return admitted

    @property
    def __signature__(cls) -> inspect.Signature:
        # Without this, help() would show the arguments of __call__ above.
        constructor = inspect.signature(inspect.getattr_static(cls, "__init__"))
        return inspect.Signature(list(constructor.parameters.values())[1:])

    @classmethod
    def _recall(mcs, token: bytes, successor: type) -> Any:
        """Return a replaced class, or its successor if this process lacks it. Pickles call this."""
        return USER_CLASSES.get(token, successor)


def _reduce_class(cls: Interned) -> str | tuple[Any, ...]:
    """Pickle a class by its name, or by its token if a later definition has taken that name."""
    successor: object = sys.modules.get(cls.__module__)
    for name in cls.__qualname__.split("."):
        successor = getattr(successor, name, None)
    if cls._schema.token and successor is not cls and isinstance(successor, Interned):
        return Interned._recall, (cls._schema.token, successor)
    return cls.__qualname__


# A class that is pickled by value names its metaclass, so the metaclass needs a public path.
Interned.__module__, Interned.__qualname__ = "typeir", "Type.__class__"
copyreg.pickle(Interned, _reduce_class)
