"""Reading the enum members in the fields of users' types, such as `Space.SHARED`."""

import contextlib
import enum
import functools
import itertools
import operator
import re
import sys
import typing

from typeir._support.errors import one_of
from typeir._support.lexer import Lexer
from typeir._support.writer import brief, quote
from typeir._types.base import Type
from typeir._types.vocabulary import is_namespace

Item = typing.TypeVar("Item")


def read_member(lexer: Lexer, owner: type[Type], prefix: str, start: int) -> enum.Enum | None:
    """Read the member that follows `prefix.`, or read nothing if it is a namespace's class."""
    known = {*owner._schema.enums, *_declared_enums(owner)}
    enums = _named(prefix, [(e.__name__, e) for e in known])
    name_start, name = lexer.position, lexer.name()
    members = [member for e in enums for member in _named(name, list(e.__members__.items()))]
    if is_namespace(prefix) and (not members or lexer.token == "["):
        lexer.seek(name_start)
        return None
    if len(enums) != 1:
        problem = "has two enums" if enums else "has no field annotated with an enum"
        lexer.fail(f"{owner.__name__} {problem} named {brief(prefix)}", start)
    if len(members) != 1:
        choices = one_of(map(quote, enums.pop().__members__))
        lexer.fail(f"expected {choices}, got {brief(name)}", name_start)
    return members[0]


def _named(name: str, pairs: list[tuple[str, Item]]) -> set[Item]:
    """Return the items of exactly this name, or else those that have it in any letter case."""
    exact = {item for key, item in pairs if key == name}
    return exact or {item for key, item in pairs if key.casefold() == name.casefold()}


@functools.cache
def _declared_enums(owner: type[Type]) -> list[type[enum.Enum]]:
    """Return the enums in a class's annotations and defaults, so that a new process knows them."""
    scopes = [s for cls in owner.__mro__ for s in (cls, sys.modules.get(str(cls.__module__)))]
    pending: list[object] = [x for f in owner._schema.fields for x in (f.type, type(f.default))]
    for annotation in pending:
        text = getattr(annotation, "__forward_arg__", annotation)
        if not isinstance(text, str):
            pending += typing.get_args(annotation)
            continue
        # A postponed annotation need not evaluate, so each name in it is looked up on its own.
        for path, scope in itertools.product(re.findall(r"[\w.]+", text), scopes):
            with contextlib.suppress(AttributeError):
                found = operator.attrgetter(path)(scope)
                if not isinstance(found, str) and not any(found is x for x in pending):
                    pending.append(found)
    return [a for a in pending if isinstance(a, type) and issubclass(a, enum.Enum)]
