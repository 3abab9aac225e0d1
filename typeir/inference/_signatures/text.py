"""The text of a signature, read and written."""

import functools
import re
from collections.abc import Container, Iterator, Mapping
from typing import Any, NoReturn

import attrs

from typeir._support.errors import InvalidTypeError, ParseError, brief, quote
from typeir._support.lexer import Lexer
from typeir._support.writer import render, render_briefly, separated
from typeir._text.parser import Parser
from typeir._text.printing import form_pieces, text_pieces
from typeir._types.base import Type
from typeir._types.layouts import Layout
from typeir._types.meta_types import Optional, TypeVar
from typeir._types.notation import Content, Hole, fold
from typeir._types.objects import Class, Keyword
from typeir._types.vocabulary import VALUE_WORDS, known_meanings
from typeir.inference._lattice import choices, is_variable
from typeir.inference._signatures import patterns
from typeir.inference._signatures.patterns import Batch, Declaration, Node, Parameter, Pattern

# The words that are variables without being declared.
_VARIABLE = re.compile(r"[A-Z][0-9]*")
# F32 and I8 are plainly types, but U2 may well be the variable after U1.
_AMBIGUOUS = re.compile(r"[A-Z][0-7]")
# Three types have a colon in their text.
_NAMED = re.compile(r"(?!object\s*:\s*(symbolic_?key|env_?type|ref_?key)\b)\w+\s*:", re.IGNORECASE)
# The classes whose names are never variables.
_NAMING_CLASSES = Class, Keyword, TypeVar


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
    if not parser.accept_symbol("->"):
        lexer.unexpected("'->'")
    result_start, result = lexer.position, parser.type()
    if lexer.position != end:
        lexer.unexpected("'where'", "the end of the text")
    try:
        declaration = Declaration(parameters, result, new)
    except patterns.MalformedError as error:
        fail_at(text, error.name, str(error), result_start if error.in_result else 0)
    except InvalidTypeError as error:
        lexer.fail(str(error), 0)
    # Refuse a bound that was plainly meant to apply and does not. Others may be for a table.
    types = {v.name for v in declaration.variables if is_variable(v)}
    for key in sorted(variables.keys() - types):
        if key in patterns.size_names(declaration.bound):
            fail_at(text, key, f"`where` bounds types, and {quote(key)} is a dimension")
        if (name := key.strip().upper()) in types - variables.keys():
            fail_at(text, name, f"`where` has {brief(key)}; for this variable, write {name!r}")
    # Formulas were simplified as if no name were negative, so some must be read again.
    is_done = signed or not declaration.signed
    return declaration if is_done else read_signature(text, where, declaration.signed)


def fail_at(text: str, name: str, cause: str, start: int = 0) -> NoReturn:
    """Raise `ParseError` with a caret at the first use of a name from `start` on, or else there."""
    lexer = Lexer(text)
    while lexer.token and (lexer.position < start or lexer.token not in (name, quote(name))):
        lexer.advance()
    lexer.fail(cause, lexer.position if lexer.token else start)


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
    return new, position


class _SignatureParser(Parser):
    """Builds patterns where `Parser` builds types."""

    def __init__(self, lexer: Lexer, variables: dict[str, TypeVar]) -> None:
        super().__init__(lexer)
        self._variables = variables
        self._maker = patterns.PatternMaker()

    def accept_symbol(self, symbol: str) -> bool:
        """Read a symbol of several tokens, if it is next."""
        is_next = self.lexer.text.startswith(symbol, self.lexer.position)
        return is_next and all(map(self.lexer.accept, symbol))

    def parameters(self) -> list[Parameter]:
        lexer = self.lexer
        self.descend(0)
        lexer.expect("(")
        parameters: list[Parameter] = []
        for _ in lexer.items(")"):
            is_variadic, name = lexer.accept("*"), ""
            if is_variadic or _NAMED.match(lexer.text, lexer.position):
                name = lexer.name()
                lexer.expect(":")
            pattern = self.type()
            count = lexer.integer("a count") if not name and lexer.accept("*") else 1
            self.make_room(parameters, count)
            default = self._default() if lexer.accept("=") else None
            parameters += [Parameter(pattern, name, default, is_variadic)] * count
        lexer.advance()
        return parameters

    def _default(self) -> Type:
        if self.lexer.at("number") or self.lexer.token in ("-", "True", "False"):
            self.lexer.fail("a default is the type of an argument, such as Literal[0]")
        start, default = self.lexer.position, self.type()
        if patterns.variables_of([default]):
            self.lexer.fail("a default is the type of an argument, so it holds no variable", start)
        return default.type if isinstance(default, Node) else default

    def type_after(self, word: str, start: int) -> Any:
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

    def field(self, content: Content, owner: type[Type]) -> object:
        word = self.lexer.token
        # In a user's field a variable is read as a type is, and finds out at a call what it holds.
        is_value = content in patterns.VALUE_CONTENTS - {Content.VALUE}
        is_layout = content is Content.LAYOUT and word.upper() in Layout.__members__
        if is_value and not is_layout and _reads_as_variable(word, owner, self._variables):
            return self._variables.get(self.lexer.advance()) or TypeVar(word)
        return super().field(content, owner)

    def batch(self) -> Batch | None:
        if self.accept_symbol("..."):
            return Batch(self.lexer.name(), broadcasts=False)
        return Batch(self.lexer.name()) if self.lexer.accept("*") else None

    def build(self, cls: type[Type], arguments: dict[str, Any]) -> Any:
        return self._maker.of_arguments(cls, arguments)


def _reads_as_variable(word: str, owner: type[Type], declared: Container[str]) -> bool:
    """Whether a word is a variable, in a field of this class that holds a value."""
    return owner not in _NAMING_CLASSES and bool(word in declared or _VARIABLE.fullmatch(word))


def signature_text(declaration: Declaration, with_bounds: bool = True) -> str:
    """Return a signature's text. Without bounds, it leaves its variables to a `where` mapping."""
    variables = sorted(filter(_is_bare, declaration.variables), key=str)
    clauses = []
    for v in variables if with_bounds else ():
        if v.bound:
            clauses.append(f"{v.name}: {' | '.join(map(str, choices(v)))}")
        elif not _VARIABLE.fullmatch(v.name) or known_meanings(fold(v.name)):
            clauses.append(v.name)
    clauses += [f"new {quote(name)}" for name in declaration.new]
    parameters = separated(declaration.parameters, ", ", _parameter_pieces)
    where = f" where {', '.join(clauses)}" if clauses else ""
    pieces = functools.partial(_pieces, declared={v.name for v in variables})
    return render(["(", *parameters, ") -> ", declaration.result, where], pieces)


def brief_pattern(pattern: Pattern) -> str:
    """Return as much of a parameter's text as suits an error message."""
    return render_briefly(pattern, _pieces)


def _is_bare(v: Any) -> bool:
    """Whether `v` is a type variable whose name alone cannot be taken for anything else."""
    if not is_variable(v) or quote(v.name) != v.name or fold(v.name) in VALUE_WORDS:
        return False
    meanings = known_meanings(fold(v.name))
    return all(word.constant and str(word.constant) != v.name for word in meanings)


def _parameter_pieces(parameter: Parameter) -> Iterator[Any]:
    if parameter.name or parameter.is_variadic:
        yield f"*{quote(parameter.name)}: " if parameter.is_variadic else f"{parameter.name}: "
    yield parameter.pattern
    if parameter.default:
        yield from (" = ", patterns.PatternMaker().of_type(parameter.default))


@attrs.frozen
class _Quoted(Hole):
    """A name that would be read as a variable if it were bare."""

    name: str


def _pieces(part: Any, declared: Container[str] = ()) -> Iterator[Any]:
    if isinstance(part, Batch):
        yield ("*" if part.broadcasts else "...") + quote(part.name)
    elif isinstance(part, _Quoted):
        yield repr(part.name)
    elif _is_bare(part):
        yield part.name
    elif not isinstance(part, Node):
        yield from text_pieces(part)
    elif part.cls is Optional:
        yield from (part.fields.element, " | None")
    else:
        values = dict(vars(part.fields))
        for field, content in patterns.value_fields(part.cls).items():
            is_name = content is Content.NAME and isinstance(values[field], str)
            if is_name and _reads_as_variable(values[field], part.cls, declared):
                values[field] = _Quoted(values[field])
        yield from form_pieces(part.cls, values)
