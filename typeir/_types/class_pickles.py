"""Pickling a user's class itself: by value for dill and cloudpickle, or once it is replaced."""

import operator
import os
import sys
from collections.abc import Callable
from typing import Any

USER_CLASSES: dict[bytes, Any] = {}
"""By token."""

_RANDOM_BYTES = 16


def new_token(qualified_name: str, namespace: str) -> bytes:
    """Return the bytes that tell one definition of a class from any other, in every process."""
    names = f"{qualified_name}\0{namespace}" if namespace else qualified_name
    return os.urandom(_RANDOM_BYTES) + names.encode()


def names_in(token: bytes) -> tuple[str, str]:
    """Return the qualified name and the namespace that a token was made from."""
    qualified_name, _, namespace = token[_RANDOM_BYTES:].decode().partition("\0")
    return qualified_name, namespace


class PicklableClass(type):
    """The metaclass's part in unpickling. A class's schema is pickled as only its token.

    dill passes that token in the class's namespace, and cloudpickle assigns it afterwards.
    """

    _schema: Any
    _blank_schema: Callable[[], object]
    """Gives the schema of a class that is not declared yet."""

    def __new__(
        mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], /, **kwargs: Any
    ) -> Any:
        token = namespace.get("_schema")
        if isinstance(token, bytes) and token in USER_CLASSES:
            return USER_CLASSES[token]
        # Else a class that is made by calling `type` would claim to be of this module.
        namespace = {"__module__": sys._getframe(1).f_globals.get("__name__"), **namespace}
        cls = super().__new__(mcs, name, bases, namespace, **kwargs)
        cls._schema = cls._blank_schema()  # A schema is not inherited.
        if isinstance(token, bytes):
            cls._schema = token
        return cls

    def __setattr__(cls, name: str, value: Any) -> None:
        if name != "_schema" or not isinstance(value, bytes):
            super().__setattr__(name, value)
        elif value != cls._schema.token:
            from typeir._types.user_types import declare  # It needs the classes above this one.

            declare(cls, value)

    @classmethod
    def _recall(mcs, token: bytes, successor: type) -> Any:
        """Return a replaced class, or its successor if this process lacks it. Pickles call this."""
        return USER_CLASSES.get(token, successor)


def reduce_class(cls: PicklableClass) -> str | tuple[Any, ...]:
    """Pickle a class by its name, or by its token if a later definition has taken that name."""
    if cls._schema.token:
        try:
            successor = operator.attrgetter(cls.__qualname__)(sys.modules.get(cls.__module__))
        except AttributeError:
            successor = None
        if successor is not cls and isinstance(successor, PicklableClass):
            return type(cls)._recall, (cls._schema.token, successor)
    return cls.__qualname__
