"""Long types, broken over lines."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from typeir._support.coercion import exact_int
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.writer import render, render_within
from typeir._text.printing import text_pieces
from typeir._types.base import Type, require_type

_INDENT = 2
_OPENERS = frozenset("[({")
_CLOSERS = frozenset("])}")
_SEPARATORS = frozenset({",", ", ", " : "})


class _Placed(NamedTuple):
    """A type, with all that decides its lines."""

    type: Type
    indent: int
    column: int
    trailing: int
    """The width of what must follow on its last line."""


def pretty(t: Type, width: int = 80) -> str:
    """Return the text of `t` in lines of at most `width` characters, where names allow.

    Brackets whose contents do not fit get one item a line. `parse` reads the result. Raises
    `InvalidTypeError` unless `width` is a positive integer.
    """
    columns = exact_int(width)
    if columns is None or columns < 1:
        raise InvalidTypeError(f"the width must be a positive integer, got {brief(width)}")
    text = str(require_type(t, "the argument of pretty"))  # It refuses what is too long at once.
    if len(text) <= columns:
        return text
    return render([_Placed(t, 0, 0, 0)], _LineBreaker(columns).lay_out)


class _LineBreaker:
    def __init__(self, width: int) -> None:
        self.width = width
        self.on_one_line = functools.cache(lambda t: render_within([t], text_pieces, width))

    def lay_out(self, placed: _Placed) -> Iterator[str | _Placed]:
        """Yield the pieces of one type, breaking the lines of each group that does not fit."""
        t, indent, column, trailing = placed
        pieces = list(text_pieces(t))
        index = 0
        while index < len(pieces):
            piece = pieces[index]
            if whole := self.whole_group(pieces, index, self.width - column, trailing):
                text, index = whole
                column += len(text)
                yield text
                continue
            index += 1
            if isinstance(piece, Type):
                yield _Placed(piece, indent, column, _unbreakable(pieces, index, trailing))
                column = indent + 1
                continue
            if piece in _OPENERS:
                indent += _INDENT
                text = piece + "\n" + " " * indent
            elif piece in _CLOSERS:
                indent -= _INDENT
                text = "\n" + " " * indent + piece
            elif piece in _SEPARATORS and pieces[index] not in _CLOSERS:
                text = piece.rstrip() + "\n" + " " * indent
            else:
                text = piece
            _, broken, last_line = text.rpartition("\n")
            column = len(last_line) if broken else column + len(text)
            yield text

    def whole_group(
        self, pieces: list[str | Type], start: int, room: int, trailing: int
    ) -> tuple[str, int] | None:
        """If a child or a bracketed group starts here and fits, return its text and its end."""
        first = pieces[start]
        if isinstance(first, str) and first not in _OPENERS:
            return None
        if first in _OPENERS and pieces[start + 1] in _CLOSERS:
            return f"{first}{pieces[start + 1]}", start + 2
        text, depth, end = "", 0, start
        while depth or end == start:
            piece = pieces[end]
            line = piece if isinstance(piece, str) else self.on_one_line(piece)
            if line is None or len(text) + len(line) > room:
                return None
            text += line
            depth += (piece in _OPENERS) - (piece in _CLOSERS)
            end += 1
        return (text, end) if len(text) + _unbreakable(pieces, end, trailing) <= room else None


def _unbreakable(pieces: list[str | Type], start: int, trailing: int) -> int:
    """Return the width of the text from `start` to the next place where a line can end."""
    width = 0
    for index in range(start, len(pieces)):
        piece = pieces[index]
        if isinstance(piece, Type) or piece in _CLOSERS:
            return width
        width += len(piece.rstrip())
        if piece in _SEPARATORS or piece in _OPENERS:
            return width
    return width + trailing
