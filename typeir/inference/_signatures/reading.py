"""Reading a signature from text."""

import re
from collections.abc import Mapping
from typing import Any

from typeir._support.errors import InferenceError, InvalidTypeError, ParseError, brief, quote
from typeir._support.lexer import Lexer
from typeir._text.parser import Parser
from typeir._types.base import Type
from typeir._types.meta_types import TypeVar
from typeir._types.notation import Content, fold
from typeir._types.tensors import Layout
from typeir._types.vocabulary import known_meanings
from typeir.inference._signatures.call import Call
from typeir.inference._signatures.declaration import (
    Declaration,
    MalformedError,
    Parameter,
    size_names,
)
from typeir.inference._signatures.patterns import (
    NAMING_CLASSES,
    VALUE_CONTENTS,
    VARIABLE,
    Batch,
    PatternMaker,
    type_of_pattern,
    variables_of,
)
from typeir.inference._signatures.size_values import SizeValues

# F32 and I8 are plainly types, but U2 may well be the variable after U1.
_AMBIGUOUS = re.compile(r"[A-Z][0-7]")
# Three types have a colon in their text.
_NAMED = re.compile(r"(?!object\s*:\s*(symbolic_?key|env_?type|ref_?key)\b)\w+\s*:", re.IGNORECASE)


def read_signature(
    text: str, where: Mapping[str, Any], signed: frozenset[str] = frozenset()
) -> Declaration:
    """Return what a signature's text declares, or raise `ParseError`."""
    if not isinstance(text, str):
        raise ParseError(f"a signature is read from a string, got {brief(text)}")
    if not isinstance(where, Mapping):
        raise InvalidTypeError(f"where must be like {{'T': Float()}}, got {brief(where)}")
    variables = {name: TypeVar(name, where[name]) for name in where}
    new, end = _read_where(text, variables)
    lexer = Lexer(text)
    lexer.signed = signed
    parser = _SignatureParser(lexer, variables)
    parameters = parser.parameters()
    if not text.startswith("->", lexer.position):
        lexer.unexpected("'->'")
    lexer.advance()
    lexer.advance()
    result_start = lexer.position
    result = parser.type()
    if lexer.position != end:
        lexer.unexpected("'where'", "the end of the text")
    try:
        declaration = Declaration(parameters, result, new)
        _check_where(variables, declaration)
        _check_defaults(declaration)
    except MalformedError as error:
        start = result_start if error.in_result else 0
        lexer.fail(str(error), _position_of(error.name, text, start))
    except InvalidTypeError as error:
        lexer.fail(str(error), 0)
    # Formulas were simplified as if no name were negative, so some must be read again.
    is_done = signed or not declaration.signed
    return declaration if is_done else read_signature(text, where, declaration.signed)


def _read_where(text: str, variables: dict[str, TypeVar]) -> tuple[list[str], int]:
    """Add the variables of the `where` clause, and return its new sizes and its position."""
    if not re.search("where", text, re.IGNORECASE):
        return [], len(text)
    lexer, depth, previous = Lexer(text), 0, ""
    while lexer.token and (depth or previous == ">" or lexer.token.lower() != "where"):
        previous = lexer.advance()
        depth += (previous in ("(", "[", "{")) - (previous in (")", "]", "}"))
    position, new = lexer.position, []
    if lexer.advance() and not lexer.token:
        lexer.unexpected("a variable, as in T: Float")
    parser = Parser(lexer)
    for _ in lexer.items(""):
        start, name = lexer.position, lexer.name()
        if name.lower() == "new" and lexer.token not in (",", ":", ""):
            new.append(lexer.name())
            continue
        if name in variables:
            lexer.fail(f"{quote(name)} is declared twice", start)
        bound: list[Type] = []
        while lexer.accept("|" if bound else ":"):
            bound.append(parser.single_type())
        try:
            variables[name] = TypeVar(name, bound or None)
        except InvalidTypeError as error:
            lexer.fail(str(error), start)
    return list(dict.fromkeys(new)), position


def _check_where(where: Mapping[str, Any], declaration: Declaration) -> None:
    """Refuse a bound that was plainly meant to apply and does not. Others may be for a table."""
    types = {str(v.name) for v in declaration.variables if isinstance(v, TypeVar)}
    for key in sorted(where.keys() - types):
        if key in size_names(declaration.bound):
            raise MalformedError(f"`where` bounds types, and {quote(key)} is a dimension", key)
        if (name := key.strip().upper()) in types - where.keys():
            raise MalformedError(
                f"`where` has {brief(key)}; for this variable, write {name!r}", name
            )


def _check_defaults(declaration: Declaration) -> None:
    for number, parameter in enumerate(declaration.parameters, 1):
        if parameter.default:
            place = None, "the default of parameter", parameter.name or number
            try:
                Call(SizeValues()).match(parameter.pattern, parameter.default, place)
            except InferenceError as error:
                raise MalformedError(str(error), parameter.name or "") from None


class _SignatureParser(Parser):
    """Builds patterns where `Parser` builds types."""

    def __init__(self, lexer: Lexer, variables: dict[str, TypeVar]) -> None:
        super().__init__(lexer)
        self._variables = variables
        self._maker = PatternMaker()

    def parameters(self) -> list[Parameter]:
        lexer = self.lexer
        self.descend(0)
        lexer.expect("(")
        parameters: list[Parameter] = []
        for _ in lexer.items(")"):
            is_variadic, name = lexer.accept("*"), None
            if is_variadic or _NAMED.match(lexer.text, lexer.position):
                name = lexer.name()
                lexer.expect(":")
            pattern = self.type()
            count = lexer.integer("a count") if name is None and lexer.accept("*") else 1
            self.make_room(parameters, count)
            parameters += [Parameter(pattern, name, self._default(), is_variadic)] * count
        lexer.advance()
        return parameters

    def _default(self) -> Type | None:
        if not self.lexer.accept("="):
            return None
        if self.lexer.at("number") or self.lexer.token in ("-", "True", "False"):
            self.lexer.fail("a default is the type of an argument, such as Literal[0]")
        start, default = self.lexer.position, self.type()
        if variables_of([default]):
            self.lexer.fail("a default is the type of an argument, so it holds no variable", start)
        t: Type = type_of_pattern(default)
        return t

    def type_after(self, word: str, start: int) -> Any:
        if word in self._variables:
            return self._variables[word]
        known = next(iter(known_meanings(fold(word))), None)
        if known and known.constant and _AMBIGUOUS.fullmatch(word):
            remedy = f"write {word.lower()} for the type, or put {word} in `where` for a variable"
            self.lexer.fail(f"{word} may be {known.constant} or a variable; {remedy}", start)
        if not known and VARIABLE.fullmatch(word):
            return TypeVar(word)
        if not known and len(word) == 1:
            remedy = "a variable is a capital letter, or a key of `where`"
            self.lexer.fail(f"unknown type {brief(word)}; {remedy}", start)
        return super().type_after(word, start)

    def field(self, content: Content, owner: type[Type]) -> object:
        word = self.lexer.token
        # In a user's field a variable is read as a type is, and finds out at a call what it holds.
        takes_variable = content in VALUE_CONTENTS - {Content.VALUE} and owner not in NAMING_CLASSES
        is_layout = content is Content.LAYOUT and word.upper() in Layout.__members__
        if (
            takes_variable
            and not is_layout
            and (word in self._variables or VARIABLE.fullmatch(word))
        ):
            return self._variables.get(self.lexer.advance()) or TypeVar(word)
        return super().field(content, owner)

    def batch(self) -> Batch | None:
        lexer = self.lexer
        if lexer.text.startswith("...", lexer.position):
            for _ in "...":
                lexer.advance()
            return Batch(lexer.name(), broadcasts=False)
        return Batch(lexer.name()) if lexer.accept("*") else None

    def build(self, cls: type[Type], arguments: dict[str, Any]) -> Any:
        return self._maker.of_arguments(cls, arguments)


def _position_of(name: str, text: str, start: int) -> int:
    lexer = Lexer(text)
    while lexer.token:
        if lexer.position >= start and lexer.token in (name, quote(name)):
            return lexer.position
        lexer.advance()
    return start
