"""Signatures as text, in which a variable is a bare name and `*B` is many dimensions."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from typeir._sizes.dims import Dim, plain_name
from typeir._support.errors import InvalidTypeError, ParseError
from typeir._support.writer import brief, quote, render, render_briefly, separated
from typeir._text.lexer import Lexer
from typeir._text.parser import Parser
from typeir._text.printing import text_pieces
from typeir._types.base import Type
from typeir._types.meta_types import TypeVar
from typeir._types.notation import fold
from typeir._types.objects import Function
from typeir._types.tensors import Tensor
from typeir._types.vocabulary import known_meanings
from typeir.inference._order import choices, is_variable
from typeir.inference._signatures.patterns import FlawError, Patterns

_VARIABLE = re.compile(r"[A-Z][0-9]*")
# F32 and I8 are plainly types, but U2 may well be the variable after U1.
_AMBIGUOUS = re.compile(r"[A-Z][0-7]")


def read_signature(text: str, where: Mapping[str, Any]) -> Function:
    """Return the type that a signature's text spells, or raise `ParseError`."""
    if not isinstance(text, str):
        raise ParseError(f"a signature is read from a string, got {brief(text)}")
    if not isinstance(where, Mapping):
        raise InvalidTypeError(f"where must be like {{'T': Float()}}, got {brief(where)}")
    lexer = Lexer(text)
    parser = _SignatureParser(lexer, {name: TypeVar(name, where[name]) for name in where})
    parser.descend(0)
    parameters = parser.enclosed_types("(", ")")
    if not text.startswith("->", lexer.position):
        lexer.unexpected("'->'")
    lexer.advance()
    lexer.advance()
    result_start = lexer.position
    result = parser.type()
    try:
        function = Function(parameters, result)
    except InvalidTypeError as error:
        lexer.fail(str(error), 0)
    if lexer.token:
        lexer.unexpected("the end of the text")
    try:
        _check_where(where, Patterns(function))
    except FlawError as flaw:
        lexer.fail(str(flaw), _position_of(flaw.name, text, result_start * flaw.in_result))
    return function


def _check_where(where: Mapping[str, Any], patterns: Patterns) -> None:
    """Refuse a bound that was plainly meant to apply and does not. Others may be for a table."""
    types = {str(v.name) for v in patterns.bound if isinstance(v, TypeVar)}
    dims = {name for v in patterns.bound if isinstance(v, Dim) for name in v.symbols}
    for key in sorted(where.keys() - types):
        if key in dims:
            raise FlawError(f"`where` bounds types, and {quote(key)} is a dimension", key)
        if key.strip().upper() in types - where.keys():
            name = key.strip().upper()
            raise FlawError(f"`where` has {brief(key)}; for this variable, write {name!r}", name)


class _SignatureParser(Parser):
    starred = True

    def __init__(self, lexer: Lexer, variables: dict[str, TypeVar]) -> None:
        super().__init__(lexer)
        self._variables = variables

    def type_after(self, word: str, start: int) -> Type:
        if word in self._variables:
            return self._variables[word]
        known = next(iter(known_meanings(fold(word))), None)
        if known and known.constant and _AMBIGUOUS.fullmatch(word):
            remedy = f"write {word.lower()} for the type, or put {word} in `where` for a variable"
            self.lexer.fail(f"{word} may be {known.constant} or a variable; {remedy}", start)
        if not known and _VARIABLE.fullmatch(word):
            return TypeVar(word)
        if not known and len(word) == 1:
            remedy = "a variable is a capital letter, or a key of `where`"
            self.lexer.fail(f"unknown type {brief(word)}; {remedy}", start)
        return super().type_after(word, start)


def _position_of(name: str, text: str, start: int) -> int:
    lexer = Lexer(text)
    while lexer.token:
        if lexer.position >= start and lexer.token in (name, quote(name)):
            return lexer.position
        lexer.advance()
    return start


def signature_text(function: Function, variables: list[TypeVar]) -> str:
    """Return a signature as it is written, and then the bounds of its variables."""
    parameters = separated(function.parameters or (), ", ", lambda t: [t])
    bounds = [
        f"{quote(v.name or '')}: {' | '.join(map(str, choices(v)))}" for v in variables if v.bound
    ]
    where = f" where {', '.join(bounds)}" if bounds else ""
    pieces: list[Any] = ["(", *parameters, ") -> ", function.result, where]
    return render(pieces, _pattern_pieces)


def brief_pattern(pattern: Type) -> str:
    """Return as much of a parameter's text as suits an error message."""
    return render_briefly(pattern, _pattern_pieces)


def _pattern_pieces(t: Any) -> Iterator[str | Type]:
    if is_variable(t):
        yield quote(t.name)
        return
    names = map(plain_name, t.shape or ()) if isinstance(t, Tensor) else ()
    starred = {quote(name): f"*{quote(name[1:])}" for name in names if name and name[0] == "*"}
    for piece in text_pieces(t):
        yield starred.get(piece, piece) if isinstance(piece, str) else piece
