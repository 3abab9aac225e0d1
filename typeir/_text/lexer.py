"""The lexer of types, whose errors recognize other systems' notations."""

from typeir._support import lexer
from typeir._text.hints import notation_hint


class Lexer(lexer.Lexer):
    """A position in the text of a type."""

    def hint(self) -> str:
        return notation_hint(self.text, self.position)
