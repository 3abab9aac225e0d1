"""`parse`: reads types by following each class's notation, with one token of lookahead."""

import builtins
import functools
import re
from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from typeir._formats.float_format import VARIANT_SYNTAX, read_variant
from typeir._sizes.dims import Dimension, accept_unknown, as_dimension, named, read_expression
from typeir._support import limits
from typeir._support.errors import InvalidTypeError, ParseError, TypeIRError, brief, one_of
from typeir._support.lexer import Lexer
from typeir._text.words import EXAMPLES, meaning_of, read_member
from typeir._types.base import Type
from typeir._types.layouts import Layout
from typeir._types.meta_types import NoneType, Optional
from typeir._types.notation import Content, Hole, Slot, fold
from typeir._types.numbers import Float, Int, UInt, float_of
from typeir._types.tensors import build_tensor
from typeir._types.vocabulary import VALUE_CONSTANTS, Word, is_namespace, known_meanings

Item = TypeVar("Item")

# Most text is a tensor of a built-in number, small integers and names, which needs no lexer.
_SIZE = r"(?:[0-9]{1,18}|(?!none\b)[a-z_]\w*+|\?) *+"
_SIZES = rf"{_SIZE}(?:, *+{_SIZE}){{0,{limits.MAX_RANK - 1}}}+"
_PLAIN_SHAPE = re.compile(rf"(?ai){_SIZES}(?=\))")
_PLAIN_TENSOR = rf"(?ai)tensor\[(\w++), *+\(({_SIZES})\)\]"
_COLLECTIONS = {"(": (")", tuple), "{": ("}", frozenset)}


@attrs.define
class _State:
    """A point in the text of a type, and the ways to go on from it."""

    literals: dict[str, "_State"] = attrs.Factory(dict)
    """By folded token. A literal is tried before the slot."""
    spelling: str = ""
    """The literal that leads here."""
    slot: tuple[Slot, "_State"] | None = None
    """The field to read, under the name of its argument, and what follows it."""
    builds: type[Type] | None = None
    """The class to call, if the text may end here."""


@functools.cache
def _start_state(word: Word) -> _State:
    """Return the state after a word of the vocabulary."""
    start = _State()
    for cls, form in word.forms:
        arguments = {field.name: str(field.alias) for field in cls._schema.fields}
        state = start
        for part in form[1:]:
            if isinstance(part, str):
                state = state.literals.setdefault(fold(part), _State(spelling=part.strip()))
            else:
                state.slot = state.slot or (Slot(arguments[part.field], part.content), _State())
                state = state.slot[1]
        state.builds = cls
    return start


def parse(text: str) -> Type:
    """Return the type that `text` spells, in any letter case and spacing.

    It reads whatever `str` and `pretty` write, and number types as people write them: `float32`,
    `f32`, `bf16`, `i8`. Raises `ParseError`, whose `position` is the offset of the fault.

    >>> parse("tensor[f32, (N, 3)]")
    Tensor(float32, ('N', 3))
    """
    if not isinstance(text, str):
        raise ParseError(f"parse reads a string, got {brief(text)}")
    if len(text) <= limits.MAX_TEXT and (plain := re.fullmatch(_PLAIN_TENSOR, text)):
        meanings = known_meanings(fold(plain[1]))
        if len(meanings) == 1 and meanings[0].constant is not None:
            return build_tensor(meanings[0].constant, _plain_shape(plain[2]))
    lexer = Lexer(text)
    t = Parser(lexer).type()
    if lexer.token:
        lexer.unexpected("the end of the text", hint=EXAMPLES)
    return t


def _plain_shape(text: str) -> tuple[Dimension, ...]:
    words = text.replace(",", " ").split()
    return tuple([int(w) if w.isdigit() else None if w == "?" else named(w) for w in words])


def _read_format(lexer: Lexer, cls: type[Type]) -> Type:
    """Read the brackets after `Int`, `UInt` or `Float`."""
    lexer.expect("[")
    start = lexer.position
    try:
        if cls is not Float:
            t = cls(*[lexer.integer("a width, such as 24")])
        elif layout := read_variant(lexer.skip_to("]").lower().rstrip().removesuffix(",")):
            t = float_of(layout)
        else:
            lexer.fail(f"a float's format is {VARIANT_SYNTAX}", start)
    except InvalidTypeError as error:
        lexer.fail(str(error), start)
    lexer.expect("]")
    return t


class Parser:
    """Has one method for each `Content` of field."""

    def __init__(self, lexer: Lexer) -> None:
        self.lexer = lexer
        self.depth = 0
        self.elements = 0

    def type(self) -> Type:
        return self.or_none(self.single_type())

    def or_none(self, t: Type) -> Type:
        """Read `| None` after a type, or `| T` after None, if that is there."""
        lexer = self.lexer
        while lexer.token == "|":
            start = lexer.position
            lexer.advance()
            other = self.single_type()
            if not (isinstance(t, NoneType) or isinstance(other, NoneType)):
                rule = "there are no unions but `T | None`; a variable's bound has choices"
                lexer.fail(rule, start)
            element = other if isinstance(t, NoneType) else t
            t = self._built(Optional, {"element": element}, "Optional", start)
        return t

    def single_type(self) -> Type:
        lexer = self.lexer
        if not lexer.at("word"):
            lexer.unexpected("a type")
        start = lexer.position
        word = lexer.advance()
        if lexer.token == "." and is_namespace(word):
            word += lexer.advance() + lexer.name()
        return self.type_after(word, start)

    def type_after(self, word: str, start: int) -> Type:
        """Read the rest of the type whose name, bare or dotted, began at `start`."""
        lexer = self.lexer
        meaning = meaning_of(lexer, word, start)
        if meaning.constant is not None:
            return meaning.constant
        self.descend(start)
        state = _start_state(meaning)
        arguments: dict[str, Any] = {}
        while True:
            literals, token = state.literals, lexer.token
            if following := literals and (literals.get(token) or literals.get(fold(token))):
                lexer.advance()
                state = following
            elif state.slot:
                slot, state = state.slot
                arguments[slot.field] = self.field(slot.content, meaning.owner)
            elif state.builds:
                break
            else:
                lexer.unexpected(*(repr(s.spelling) for s in state.literals.values()))
        if lexer.token == "(" and "[" in state.literals:
            lexer.fail(f"in text, the parts of a type are in square brackets: {word}[...]")
        self.depth -= 1
        if lexer.token == "[" and state.builds in (Int, UInt, Float):
            return _read_format(lexer, state.builds)
        return self._built(state.builds, arguments, word, start)

    def field(self, content: Content, owner: builtins.type[Type]) -> object:
        # `Pointer[f32,None]` has no space. In the top-level classes, `None` is only a name.
        if owner._schema.namespace and content is Content.NAME and accept_unknown(self.lexer):
            return None
        reader = _READERS.get(content)
        return reader(self) if reader else self.value(owner)

    def batch(self) -> Hole | None:
        """Read what stands for several dimensions, which only a signature has."""
        return None

    def build(self, cls: builtins.type[Type], arguments: dict[str, Any]) -> Type:
        """Return what a class's text stands for."""
        return cls(**arguments)

    def _built(
        self, cls: builtins.type[Type], arguments: dict[str, Any], word: str, start: int
    ) -> Type:
        lexer = self.lexer
        try:
            return self.build(cls, arguments)
        except TypeIRError as error:
            lexer.fail(str(error), start)
        except Exception as error:  # A user's converters and validators may raise anything.
            cause = error.args[0] if error.args else type(error).__name__
            lexer.fail(f"not a valid {word}: {cause}", start)

    def descend(self, position: int) -> None:
        """Count one more level of nesting. The caller takes it off again."""
        if self.depth > limits.MAX_DEPTH:
            self.lexer.fail(limits.TOO_DEEP, position)
        self.depth += 1

    def make_room(self, items: list[Any], count: int = 1) -> None:
        """Refuse `count` more items before they take any memory, if that is past a limit."""
        self.elements += count
        if len(items) + count > limits.MAX_ELEMENTS:
            self.lexer.fail(limits.TOO_MANY_ELEMENTS)
        if self.elements > limits.MAX_PARSED_ELEMENTS:
            self.lexer.fail(limits.TOO_MANY_PARSED)

    def types(self, closer: str) -> list[Type]:
        """Read types up to `closer`. Each may be repeated, as in `Int32*3`."""
        lexer = self.lexer
        types: list[Type] = []
        for _ in lexer.items(closer):
            t = self.type()
            count = lexer.integer("a count") if lexer.accept("*") else 1
            self.make_room(types, count)
            types += [t] * count
        return types

    def listed(self, closer: str, read: Callable[[], Item]) -> list[Item]:
        items: list[Item] = []
        for _ in self.lexer.items(closer):
            self.make_room(items)
            items.append(read())
        return items

    def enclosed(self, opener: str, read: Callable[[], Item], closer: str) -> Item:
        self.lexer.expect(opener)
        content = read()
        self.lexer.expect(closer)
        return content

    def bound(self) -> Type | list[Type]:
        has_choices = self.lexer.token == "("
        return self.enclosed("(", lambda: self.types(")"), ")") if has_choices else self.type()

    def entries(self) -> list[tuple[str, Type]]:
        lexer = self.lexer
        keys = self.enclosed("[", lambda: self.listed("]", lexer.name), "]")
        lexer.expect(",")
        start, values = lexer.position, self.enclosed("[", lambda: self.types("]"), "]")
        if len(values) != len(keys):
            lexer.fail(f"expected one type for each of {len(keys)} keys, got {len(values)}", start)
        return list(zip(keys, values, strict=True))

    def member(self) -> tuple[str, Type]:
        name = self.lexer.name()
        self.lexer.expect(":")
        return name, self.type()

    def shape(self) -> object:
        return None if accept_unknown(self.lexer) else self.enclosed("(", self.dimensions, ")")

    def dimensions(self) -> tuple[Dimension | Hole, ...]:
        lexer = self.lexer
        if plain := _PLAIN_SHAPE.match(lexer.text, lexer.position):
            lexer.seek(plain.end())
            return _plain_shape(plain[0])
        shape: list[Dimension | Hole] = []
        for _ in lexer.items(")"):
            if len(shape) == limits.MAX_RANK:
                lexer.fail(limits.TOO_MANY_DIMENSIONS)
            start = lexer.position
            try:
                size = None if accept_unknown(lexer) else self.batch() or read_expression(lexer)
                shape.append(size if isinstance(size, Hole) else as_dimension(size))
            except InvalidTypeError as error:
                lexer.fail(str(error), start)
        return tuple(shape)

    def layout(self) -> Layout | None:
        if accept_unknown(self.lexer):
            return None
        if self.lexer.token.upper() not in (names := Layout.__members__):
            self.lexer.unexpected(f"a shape such as (2,N), or a layout ({one_of(names)})")
        return Layout[self.lexer.advance().upper()]

    def value(self, owner: builtins.type[Type]) -> object:
        """Read whatever a field of a user's class may hold."""
        lexer = self.lexer
        start = lexer.position
        if lexer.accept("?"):
            return None
        if lexer.token in _COLLECTIONS:
            closer, build = _COLLECTIONS[lexer.advance()]
            self.descend(start)
            items = self.listed(closer, lambda: self.value(owner))
            lexer.advance()
            self.depth -= 1
            return build(items)
        if lexer.at("string") or lexer.token in ("'", '"'):
            return lexer.string().encode("latin-1") if lexer.token[0] == "b" else lexer.string()
        if lexer.token == "<":
            lexer.fail("a value printed in <> has no text form; pickle keeps such types")
        if not lexer.at("word"):
            return -self.number() if lexer.accept("-") else self.number()
        word = lexer.advance()
        if lexer.accept("."):
            if (member := read_member(lexer, owner, word, start)) is not None:
                return member
            word += f".{lexer.name()}"
        if word.lower() in VALUE_CONSTANTS:
            return VALUE_CONSTANTS[word.lower()]
        if word.lower() == "dim":
            return self.enclosed("[", lambda: read_expression(lexer), "]")
        return self.or_none(self.type_after(word, start))

    def number(self) -> float:
        lexer = self.lexer
        if lexer.token.lower() == "inf" or (lexer.at("number") and not lexer.token.isdigit()):
            return float(lexer.advance())
        return lexer.integer("a value, such as a type, 1, 0.5, 'text', (1,2) or ?")


_READERS: dict[Content, Callable[[Parser], object]] = {
    Content.TYPE: Parser.type,
    Content.TYPES: lambda parser: parser.types(")"),
    Content.RUNS: lambda parser: parser.types("]"),
    Content.TERMINATED: lambda parser: parser.types("]"),
    Content.ENTRIES: Parser.entries,
    Content.MEMBERS: lambda parser: parser.listed(")", parser.member),
    Content.BOUND: Parser.bound,
    Content.NAME: lambda parser: parser.lexer.name(),
    Content.COUNT: lambda parser: parser.lexer.integer(),
    Content.DIMS: Parser.dimensions,
    Content.SHAPE: Parser.shape,
    Content.LAYOUT: Parser.layout,
}
