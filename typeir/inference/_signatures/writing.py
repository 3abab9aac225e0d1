"""Writing a signature as the text that reads back to it."""

from collections.abc import Iterator
from typing import Any

import attrs

from typeir._support.errors import quote
from typeir._support.writer import render, render_briefly, separated
from typeir._text.printing import form_pieces, text_pieces
from typeir._types.meta_types import Optional, TypeVar
from typeir._types.notation import Content, Hole, fold
from typeir._types.vocabulary import VALUE_WORDS, known_meanings
from typeir.inference._order import choices, is_variable
from typeir.inference._signatures.declaration import Declaration, Parameter
from typeir.inference._signatures.patterns import (
    NAMING_CLASSES,
    VARIABLE,
    Batch,
    Node,
    Pattern,
    PatternMaker,
    value_fields,
)


def signature_text(declaration: Declaration, with_bounds: bool = True) -> str:
    """Return a signature's text. Without bounds, it leaves its variables to a `where` mapping."""
    variables = sorted((v for v in declaration.variables if _is_bare(v)), key=str)
    clauses = [_clause(v) for v in variables if with_bounds and _needs_clause(v)]
    clauses += [f"new {quote(name)}" for name in declaration.new]
    parameters = separated(declaration.parameters, ", ", _parameter_pieces)
    where = f" where {', '.join(clauses)}" if clauses else ""
    speller = _Speller({v.name for v in variables})  # type: ignore[union-attr]
    return render(["(", *parameters, ") -> ", declaration.result, where], speller.pieces)


def brief_pattern(pattern: Pattern) -> str:
    """Return as much of a parameter's text as suits an error message."""
    return render_briefly(pattern, _Speller(set()).pieces)


def _is_bare(v: Any) -> bool:
    """Whether `v` is a type variable whose name alone cannot be taken for anything else."""
    if not is_variable(v) or quote(v.name) != v.name or fold(v.name) in VALUE_WORDS:
        return False
    return all(
        word.constant and str(word.constant) != v.name for word in known_meanings(fold(v.name))
    )


def _needs_clause(v: Any) -> bool:
    return bool(v.bound or not VARIABLE.fullmatch(v.name) or known_meanings(fold(v.name)))


def _clause(v: Any) -> str:
    return f"{v.name}: {' | '.join(map(str, choices(v)))}" if v.bound else str(v.name)


def _parameter_pieces(parameter: Parameter) -> Iterator[Any]:
    if parameter.name is not None:
        yield f"*{quote(parameter.name)}: " if parameter.is_variadic else f"{parameter.name}: "
    yield parameter.pattern
    if parameter.default:
        yield from (" = ", PatternMaker().of_type(parameter.default))


@attrs.frozen
class _Quoted(Hole):
    """A name that would be read as a variable if it were bare."""

    name: str


@attrs.frozen
class _Speller:
    names: set[str | None]

    def pieces(self, part: Any) -> Iterator[Any]:
        if isinstance(part, Batch):
            yield part.prefix + quote(part.name)
        elif isinstance(part, _Quoted):
            yield repr(part.name)
        elif isinstance(part, TypeVar) and _is_bare(part):
            yield part.name
        elif not isinstance(part, Node):
            yield from text_pieces(part)
        elif part.cls is Optional:
            yield from (part.fields.element, " | None")
        else:
            yield from form_pieces(part.cls, self._values(part))

    def _values(self, node: Node) -> dict[str, Any]:
        values = dict(vars(node.fields))
        for field, content in value_fields(node.cls).items():
            name = values[field]
            is_name = content is Content.NAME and isinstance(name, str)
            is_taken = is_name and (name in self.names or VARIABLE.fullmatch(name))
            if is_taken and node.cls not in NAMING_CLASSES:
                values[field] = _Quoted(name)
        return values
