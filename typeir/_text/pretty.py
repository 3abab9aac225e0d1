"""Long types, broken over lines."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from typeir._support.coercion import exact_int
from typeir._support.errors import InvalidTypeError
from typeir._support.limits import MAX_TEXT
from typeir._support.writer import brief, render, render_within, too_long_to_print
from typeir._text.printing import abridged_pieces, text_pieces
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
    root = _Placed(require_type(t, "the argument of pretty"), 0, 0, 0)
    return render([root], _LineBreaker(min(columns, MAX_TEXT), text_pieces).lay_out)


def abridged(t: Type, width: int) -> str:
    """Return what `pretty` does, with only the start of each long table of scales."""
    return render([_Placed(t, 0, 0, 0)], _LineBreaker(width, abridged_pieces).lay_out)


class _LineBreaker:
    def __init__(self, width: int, pieces_of: Callable[[Type], Iterator[str | Type]]) -> None:
        self.width = width
        self.pieces_of = pieces_of
        self.lines: dict[Type, str | None] = {}

    def lay_out(self, placed: _Placed) -> Iterator[str | _Placed]:
        """Yield the pieces of one type, breaking the lines of each group that does not fit."""
        t, indent, column, trailing = placed
        pieces = list(_within_the_limit(self.pieces_of(t)))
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
                text = piece + _newline(indent)
            elif piece in _CLOSERS:
                indent -= _INDENT
                text = _newline(indent) + piece
            elif piece in _SEPARATORS and pieces[index] not in _CLOSERS:
                text = piece.rstrip() + _newline(indent)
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

    def on_one_line(self, t: Type) -> str | None:
        """Return the text of a type, unless it is wider than any line."""
        if t not in self.lines:
            self.lines[t] = render_within([t], self.pieces_of, self.width)
        return self.lines[t]


def _within_the_limit(pieces: Iterator[str | Type]) -> Iterator[str | Type]:
    room = MAX_TEXT
    for piece in pieces:
        room -= len(piece) if isinstance(piece, str) else 1
        if room < 0:
            raise too_long_to_print()
        yield piece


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


def _newline(indent: int) -> str:
    return "\n" + " " * indent
