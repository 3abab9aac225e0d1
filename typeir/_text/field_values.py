"""The values in the fields of users' types."""

import contextlib
import enum
import functools
import itertools
import operator
import re
import sys
import typing

from typeir._sizes.dims import read_expression
from typeir._support.errors import one_of
from typeir._support.writer import brief, quote
from typeir._text.hints import Lexer
from typeir._types.base import Type
from typeir._types.vocabulary import VALUE_CONSTANTS, is_namespace

Item = typing.TypeVar("Item")

_COLLECTIONS = {"(": (")", tuple), "{": ("}", frozenset)}


class TypeReader(typing.Protocol):
    """What reading a value needs of the parser, since a value may be a type."""

    lexer: Lexer
    depth: int

    def type_after(self, word: str, start: int) -> Type: ...
    def or_none(self, t: Type) -> Type: ...
    def descend(self, position: int) -> None: ...
    def make_room(self, items: list[typing.Any]) -> None: ...


def read_value(parser: TypeReader, owner: type[Type]) -> object:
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
        return _member_or_type(parser, owner, word, start)
    if word.lower() in VALUE_CONSTANTS:
        return VALUE_CONSTANTS[word.lower()]
    if word.lower() == "dim":
        lexer.expect("[")
        dim = read_expression(lexer)
        lexer.expect("]")
        return dim
    return parser.or_none(parser.type_after(word, start))


def _number(lexer: Lexer) -> float:
    if lexer.token.lower() == "inf" or (lexer.at("number") and not lexer.token.isdigit()):
        return float(lexer.advance())
    return lexer.integer("a value, such as a type, 1, 0.5, 'text', (1,2) or ?")


def _member_or_type(parser: TypeReader, owner: type[Type], prefix: str, start: int) -> object:
    """Read what follows `prefix.`: an enum's member if it can be one, or else a type."""
    lexer = parser.lexer
    known = {*owner._schema.enums, *_declared_enums(owner)}
    enums = _named(prefix, [(e.__name__, e) for e in known])
    if len(enums) != 1 and not is_namespace(prefix):
        _refuse_enums(lexer, owner, prefix, len(enums), start)
    name_start, name = lexer.position, lexer.name()
    members = [member for e in enums for member in _named(name, list(e.__members__.items()))]
    if is_namespace(prefix) and (not members or lexer.token == "["):
        return parser.or_none(parser.type_after(f"{prefix}.{name}", start))
    if len(enums) != 1:
        _refuse_enums(lexer, owner, prefix, len(enums), start)
    if len(members) != 1:
        choices = one_of(map(quote, enums.pop().__members__))
        lexer.fail(f"expected {choices}, got {brief(name)}", name_start)
    return members[0]


def _named(name: str, pairs: list[tuple[str, Item]]) -> set[Item]:
    """Return the items of exactly this name, or else those that have it in any letter case."""
    exact = {item for key, item in pairs if key == name}
    return exact or {item for key, item in pairs if key.casefold() == name.casefold()}


def _refuse_enums(lexer: Lexer, owner: type[Type], name: str, count: int, start: int) -> None:
    problem = "has two enums" if count else "has no field annotated with an enum"
    lexer.fail(f"{owner.__name__} {problem} named {brief(name)}", start)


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
