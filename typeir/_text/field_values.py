"""The values in the fields of users' types."""

from __future__ import annotations

import contextlib
import enum
import functools
import itertools
import operator
import re
import sys
import typing
from typing import TYPE_CHECKING

from typeir._support.errors import one_of
from typeir._support.writer import brief, quote
from typeir._text.dimensions import read_expression
from typeir._text.lexer import Lexer
from typeir._types.base import Type
from typeir._types.vocabulary import VALUE_CONSTANTS

if TYPE_CHECKING:
    from typeir._text.parser import Parser

_COLLECTIONS = {"(": (")", tuple), "{": ("}", frozenset)}


def read_value(parser: Parser, owner: type[Type]) -> object:
    """Read one value for a field of `owner`."""
    lexer = parser.lexer
    start = lexer.position
    if lexer.accept("?"):
        return None
    if lexer.token in _COLLECTIONS:
        closer, build = _COLLECTIONS[lexer.advance()]
        parser.descend(start)
        items: list[object] = []
        for _ in lexer.items(closer):
            parser.make_room(items)
            items.append(read_value(parser, owner))
        lexer.advance()
        parser.depth -= 1
        return build(items)
    if lexer.at("string") or lexer.token in ("'", '"'):
        return lexer.string().encode("latin-1") if lexer.token[0] == "b" else lexer.string()
    if lexer.token == "<":
        lexer.fail("a value printed in <> has no text form; pickle keeps such types")
    if not lexer.at("word"):
        return -_number(lexer) if lexer.accept("-") else _number(lexer)
    word = lexer.advance()
    if lexer.accept("."):
        return _member(lexer, _enum_named(lexer, word, owner, start))
    if word.lower() in VALUE_CONSTANTS:
        return VALUE_CONSTANTS[word.lower()]
    if word.lower() == "dim":
        lexer.expect("[")
        dim = read_expression(lexer)
        lexer.expect("]")
        return dim
    return parser.type_after(word, start)


def _number(lexer: Lexer) -> float:
    if lexer.token.lower() == "inf" or (lexer.at("number") and not lexer.token.isdigit()):
        return float(lexer.advance())
    return lexer.integer("a value, such as a type, 1, 0.5, 'text', (1,2) or ?")


def _member(lexer: Lexer, choices: type[enum.Enum]) -> enum.Enum:
    start = lexer.position
    name = lexer.name()
    members = choices.__members__
    alike = {member for key, member in members.items() if key.casefold() == name.casefold()}
    if name not in members and len(alike) != 1:
        lexer.fail(f"expected {one_of(map(quote, members))}, got {brief(name)}", start)
    return members[name] if name in members else alike.pop()


def _enum_named(lexer: Lexer, name: str, owner: type[Type], start: int) -> type[enum.Enum]:
    known = {*owner._schema.enums, *_declared_enums(owner)}
    found = [cls for cls in known if cls.__name__ == name] or [
        cls for cls in known if cls.__name__.casefold() == name.casefold()
    ]
    if len(found) != 1:
        problem = "has two enums" if found else "has no field annotated with an enum"
        lexer.fail(f"{owner.__name__} {problem} named {brief(name)}", start)
    return found[0]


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
