"""Shapes in text."""

import re
from collections.abc import Callable

from typeir._sizes.dims import Dimension, accept_unknown, as_dimension, named, read_expression
from typeir._support import limits
from typeir._support.errors import InvalidTypeError
from typeir._support.lexer import Lexer
from typeir._types.notation import Hole

# Most shapes have only small integers and names, and can be read at once.
_SIZE = r"(?:[0-9]{1,18}|(?!none\b)[a-z_]\w*+|\?) *+"
PLAIN_SIZES = rf"{_SIZE}(?:, *+{_SIZE}){{0,{limits.MAX_RANK - 1}}}+"
_PLAIN_SHAPE = re.compile(rf"{PLAIN_SIZES}(?=\))", re.ASCII | re.IGNORECASE)


def plain_shape(text: str) -> tuple[Dimension, ...]:
    """Return the sizes in text that `PLAIN_SIZES` matches."""
    words = text.replace(",", " ").split()
    return tuple([int(w) if w.isdigit() else None if w == "?" else named(w) for w in words])


def read_shape(lexer: Lexer, read_batch: Callable[[], Hole | None]) -> tuple[Dimension | Hole, ...]:
    """Read dimensions up to a closing parenthesis. `read_batch` may read a part in place of one."""
    if plain := _PLAIN_SHAPE.match(lexer.text, lexer.position):
        lexer.seek(plain.end())
        return plain_shape(plain[0])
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
