"""`parse`: reads types by following each class's notation."""

import builtins
import re
from collections.abc import Callable
from typing import Any

from typeir._sizes.reading import UNKNOWN
from typeir._support import limits
from typeir._support.errors import ParseError, TypeIRError, one_of, suggestion
from typeir._support.writer import brief, printable
from typeir._text.dimensions import PLAIN_SIZES, plain_shape, read_shape
from typeir._text.field_values import read_value
from typeir._text.grammar import start_state
from typeir._text.hints import Lexer, why_ambiguous, why_unknown
from typeir._text.number_formats import OPEN_CLASSES, number_named, read_format
from typeir._types.base import Type
from typeir._types.layouts import Layout
from typeir._types.meta_types import NoneType
from typeir._types.notation import Content, Hole, fold
from typeir._types.tensors import build_tensor
from typeir._types.values import Optional
from typeir._types.vocabulary import is_namespace, known_meanings, subpackage_meanings

# Most text is a tensor of a built-in number and plain sizes, which needs no lexer.
_PLAIN_TENSOR = rf"(?ai)tensor\[(\w++), *+\(({PLAIN_SIZES})\)\]"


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
            return build_tensor(meanings[0].constant, plain_shape(plain[2]))
    lexer = Lexer(text)
    t = Parser(lexer).type()
    if lexer.token:
        lexer.unexpected("the end of the text")
    return t


class Parser:
    """Has one method for each `Content` of field."""

    def __init__(self, lexer: Lexer) -> None:
        self.lexer = lexer
        self.depth = 0
        self.elements = 0

    def type(self) -> Type:
        t = self.single_type()
        return self.or_none(t) if self.lexer.token == "|" else t

    def or_none(self, t: Type) -> Type:
        """Read `| None` after a type, or `| T` after None, if that is there."""
        lexer = self.lexer
        while lexer.token == "|":
            start = lexer.position
            lexer.advance()
            other = self.single_type()
            if not (isinstance(t, NoneType) or isinstance(other, NoneType)):
                lexer.fail(
                    "there are no unions but `T | None`; a variable's bound has choices", start
                )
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
        meanings = known_meanings(folded := fold(word))
        if not meanings and (number := number_named(folded)):
            return number
        meanings = meanings or subpackage_meanings(folded)
        if not meanings:
            lexer.fail(why_unknown(word, lexer.text, lexer.position), start)
        if len(meanings) > 1:
            lexer.fail(why_ambiguous(word, meanings), start)
        if (constant := meanings[0].constant) is not None:
            return constant
        self.descend(start)
        state = start_state(meanings[0])
        arguments: dict[str, Any] = {}
        while True:
            literals, token = state.literals, lexer.token
            if following := literals and (literals.get(token) or literals.get(fold(token))):
                lexer.advance()
                state = following
            elif state.slot:
                slot, state = state.slot
                arguments[slot.field] = self.field(slot.content, meanings[0].owner)
            elif state.builds:
                break
            else:
                lexer.unexpected(*(repr(s.spelling) for s in state.literals.values()))
        if lexer.token == "(" and "[" in state.literals:
            lexer.fail(f"in text, the parts of a type are in square brackets: {word}[...]")
        self.depth -= 1
        if lexer.token == "[" and state.builds in OPEN_CLASSES:
            return read_format(lexer, state.builds)
        return self._built(state.builds, arguments, word, start)

    def field(self, content: Content, owner: builtins.type[Type]) -> object:
        """Read one field of a class."""
        # `Pointer[f32,None]` has no space. In the top-level classes, `None` is only a name.
        if owner._schema.namespace and content is Content.NAME and self.accept_unknown():
            return None
        reader = _READERS.get(content)
        return reader(self) if reader else read_value(self, owner)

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
            lexer.fail(f"not a valid {word}: {printable(str(cause))}", start)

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

    def enclosed_types(self, opener: str, closer: str) -> list[Type]:
        self.lexer.expect(opener)
        types = self.types(closer)
        self.lexer.advance()
        return types

    def bound(self) -> Type | list[Type]:
        return self.enclosed_types("(", ")") if self.lexer.token == "(" else self.type()

    def entries(self) -> list[tuple[str, Type]]:
        lexer = self.lexer
        keys: list[str] = []
        lexer.expect("[")
        for _ in lexer.items("]"):
            self.make_room(keys)
            keys.append(lexer.name())
        lexer.advance()
        lexer.expect(",")
        start = lexer.position
        values = self.enclosed_types("[", "]")
        if len(values) != len(keys):
            lexer.fail(f"expected one type for each of {len(keys)} keys, got {len(values)}", start)
        return list(zip(keys, values, strict=True))

    def members(self) -> list[tuple[str, Type]]:
        lexer = self.lexer
        members: list[tuple[str, Type]] = []
        for _ in lexer.items(")"):
            self.make_room(members)
            name = lexer.name()
            lexer.expect(":")
            members.append((name, self.type()))
        return members

    def shape(self) -> object:
        if self.accept_unknown():
            return None
        self.lexer.expect("(")
        shape = read_shape(self.lexer, self.batch)
        self.lexer.advance()
        return shape

    def accept_unknown(self) -> bool:
        return self.lexer.token.lower() in UNKNOWN and bool(self.lexer.advance())

    def layout(self) -> Layout | None:
        lexer = self.lexer
        if self.accept_unknown():
            return None
        if not lexer.at("word"):
            lexer.unexpected("a layout such as NCHW, or before it a shape such as (2,N)")
        layout = Layout.__members__.get(lexer.token.upper())
        if layout is None:
            hint = suggestion(lexer.token.upper(), {name: name for name in Layout.__members__})
            hint = (
                hint or f"; a shape is in parentheses, and a layout is {one_of(Layout.__members__)}"
            )
            lexer.fail(f"unknown layout {brief(lexer.token)}{hint}")
        lexer.advance()
        return layout


_READERS: dict[Content, Callable[[Parser], object]] = {
    Content.TYPE: Parser.type,
    Content.TYPES: lambda parser: parser.types(")"),
    Content.RUNS: lambda parser: parser.types("]"),
    Content.TERMINATED: lambda parser: parser.types("]"),
    Content.ENTRIES: Parser.entries,
    Content.MEMBERS: Parser.members,
    Content.BOUND: Parser.bound,
    Content.NAME: lambda parser: parser.lexer.name(),
    Content.COUNT: lambda parser: parser.lexer.integer(),
    Content.DIMS: lambda parser: read_shape(parser.lexer, parser.batch),
    Content.SHAPE: Parser.shape,
    Content.LAYOUT: Parser.layout,
}
