"""Building text within bounds, from trees whose parts may be shared."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from typeir._support.errors import BRIEF_WIDTH, InvalidTypeError
from typeir._support.limits import MAX_TEXT, TOO_MUCH_TEXT

Node = TypeVar("Node", bound=Hashable)
Item = TypeVar("Item")
Piece = TypeVar("Piece")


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
