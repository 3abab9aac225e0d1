"""Building text within bounds: quoted names, shared subtrees, and abbreviations for errors."""

import functools
import re
import reprlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from typeir._support.errors import InvalidTypeError
from typeir._support.limits import MAX_TEXT, TOO_MUCH_TEXT
from typeir._support.symbolic import WAY_OUT, is_symbolic

Node = TypeVar("Node", bound=Hashable)
Item = TypeVar("Item")
Piece = TypeVar("Piece")

BRIEF_WIDTH = 120

# ASCII only, so that stored text does not depend on Python's Unicode version.
# `None` is kept for an unknown dimension, as people type it.
_PLAIN_NAME = re.compile(r"(?!none\Z)[a-z_]\w*", re.ASCII | re.IGNORECASE)


def quote(name: str) -> str:
    """Return a plain identifier as it is, and any other name as a Python string literal."""
    return name if _PLAIN_NAME.fullmatch(name) else repr(name)


def printable(text: str) -> str:
    """Escape whatever a terminal would act on instead of showing."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def separated(
    items: Iterable[Item], separator: str, spell: Callable[[Item], Iterable[Piece]]
) -> Iterator[Piece | str]:
    """Yield the pieces of each item, with `separator` between items."""
    for index, item in enumerate(items):
        if index:
            yield separator
        yield from spell(item)


class _Writer(Generic[Node]):
    """Flattens pieces into text. A node met twice is expanded once, and then copied."""

    def __init__(self, expand: Callable[[Node], Iterable[str | Node]], room: int) -> None:
        self.expand = expand
        self.room = room
        self.output: list[str] = []
        self.written: dict[Node, slice | str] = {}

    def write(self, pieces: Iterable[str | Node]) -> bool:
        """Append the text of the pieces, or stop and return False once there is no room."""
        for piece in pieces:
            if isinstance(piece, str):
                text = piece
            elif (earlier := self.written.get(piece)) is None:
                start = len(self.output)
                if not self.write(self.expand(piece)):
                    return False
                self.written[piece] = slice(start, len(self.output))
                continue
            elif isinstance(earlier, slice):
                text = self.written[piece] = "".join(self.output[earlier])
            else:
                text = earlier
            self.output.append(text)
            self.room -= len(text)
            if self.room < 0:
                return False
        return True


def render_within(
    pieces: Iterable[str | Node], expand: Callable[[Node], Iterable[str | Node]], room: int
) -> str | None:
    """Return the text of the pieces, or None if it is longer than `room`.

    A piece is a string or a node, and `expand` gives the pieces of a node.
    """
    writer = _Writer(expand, room)
    return "".join(writer.output) if writer.write(pieces) else None


def render(pieces: Iterable[str | Node], expand: Callable[[Node], Iterable[str | Node]]) -> str:
    """Return the text of the pieces, which must be within the limit on text."""
    text = render_within(pieces, expand, MAX_TEXT)
    if text is None:
        raise InvalidTypeError(f"cannot print: {TOO_MUCH_TEXT}")
    return text


def render_briefly(node: Node, expand: Callable[[Node], Iterable[str | Node]]) -> str:
    """Return as much of the text of a node as suits an error message."""
    writer = _Writer(expand, BRIEF_WIDTH)
    if writer.write([node]):
        return "".join(writer.output)
    return "".join(writer.output)[: BRIEF_WIDTH - 3] + "..."


class _ShortRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 2
        self.maxstring = self.maxother = BRIEF_WIDTH // 2

    def repr_instance(self, x: object, level: int) -> str:
        if not is_symbolic(x):
            return super().repr_instance(x, level)
        # A SymInt prints as a bare name, which would not show why it is refused.
        text = "" if hasattr(type(x), "shape") else f" {super().repr_instance(x, level)}"
        return f"the symbolic {type(x).__name__}{text} ({WAY_OUT})"

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to print an integer of thousands of digits.
        return repr(x) if x.bit_length() <= 128 else f"an integer of {x.bit_length():,} bits"


@functools.singledispatch
def brief(value: object) -> str:
    """Describe any value for an error message, in one short line."""
    return printable(_ShortRepr().repr(value))
