"""Shapes in text."""

from collections.abc import Callable

from typeir._sizes.dims import Dimension, accept_unknown, as_dimension, read_expression
from typeir._support import limits
from typeir._support.errors import InvalidTypeError
from typeir._text.lexer import Lexer
from typeir._types.notation import Hole


def read_shape(lexer: Lexer, read_batch: Callable[[], Hole | None]) -> tuple[Dimension | Hole, ...]:
    """Read dimensions up to a closing parenthesis. `read_batch` may read a part in place of one."""
    shape: list[Dimension | Hole] = []
    for _ in lexer.items(")"):
        if len(shape) == limits.MAX_RANK:
            lexer.fail(limits.TOO_MANY_DIMENSIONS)
        start = lexer.position
        if accept_unknown(lexer):
            shape.append(None)
            continue
        try:
            shape.append(read_batch() or as_dimension(read_expression(lexer)))
        except InvalidTypeError as error:
            lexer.fail(str(error), start)
    return tuple(shape)
