"""Shapes in text."""

from typeir._sizes.dims import Dimension, accept_unknown, as_dimension, read_expression
from typeir._support import limits
from typeir._support.errors import InvalidTypeError
from typeir._text.lexer import Lexer


def read_shape(lexer: Lexer, starred: bool = False) -> tuple[Dimension, ...]:
    """Read dimensions up to a closing parenthesis. If `starred`, `*B` is a `Dim` of that name."""
    shape: list[Dimension] = []
    for _ in lexer.items(")"):
        if len(shape) == limits.MAX_RANK:
            lexer.fail(limits.TOO_MANY_DIMENSIONS)
        start = lexer.position
        if accept_unknown(lexer):
            shape.append(None)
            continue
        size = f"*{lexer.name()}" if starred and lexer.accept("*") else read_expression(lexer)
        try:
            shape.append(as_dimension(size))
        except InvalidTypeError as error:
            lexer.fail(str(error), start)
    return tuple(shape)
