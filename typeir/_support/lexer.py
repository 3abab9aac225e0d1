"""Tokens, read one at a time, and errors that point at them."""

import re
from collections.abc import Iterator
from typing import NoReturn

from typeir._support import limits
from typeir._support.errors import ParseError, brief, one_of, printable

_STRING = r"""(?:'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+")"""
# The loops are possessive, so no text makes the match backtrack. The empty token is the end.
_TOKEN = re.compile(
    rf"""\s*+(
        (?P<string>b?{_STRING})
      | (?P<word>[^\W\d]\w*+)
      | (?P<number>[0-9]++(?:\.[0-9]*+)?+(?:[eE][-+]?[0-9]++)?+)
      | // | \S | \Z
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(
    r"""\\(?:(?P<byte>[\\'"nrt]|x[0-9a-fA-F]{2})
           | (?P<wide>u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}))?""",
    re.VERBOSE,
)
_BRACKET = rf"{_STRING}|->|(?P<opener>[([{{<])|(?P<closer>[])}}>])|\Z"
_MAX_DIGITS = len(str(1 << limits.MAX_INTEGER_BITS))
_CONTEXT = 40


def passed_limit(text: str) -> tuple[str, int] | None:
    """Return a limit that text's length or its commas pass, and where. Parsing is far slower."""
    if len(text) > limits.MAX_TEXT:
        return limits.TOO_MUCH_TEXT, limits.MAX_TEXT
    commas, total, done = [0], 0, 0  # Of each open list, and of all the long ones that have ended.
    for match in re.finditer(_BRACKET, text) if text.count(",") >= limits.MAX_ELEMENTS else ():
        between, done = text[done : match.start()], match.end()
        commas[-1] += between.count(",")
        if commas[-1] - between.rstrip().endswith(",") >= limits.MAX_ELEMENTS:
            return limits.TOO_MANY_ELEMENTS, match.start()
        if match["opener"]:
            commas.append(0)
        elif match["closer"] and len(commas) > 1 and (count := commas.pop()) > limits.MAX_RANK:
            total += count  # A shorter list may be a shape, whose sizes are no elements.
            if total > limits.MAX_PARSED_ELEMENTS:
                return limits.TOO_MANY_PARSED, match.start()
    return None


class Lexer:
    """A position in text. `token` is the next token, which is empty at the end."""

    signed: frozenset[str] = frozenset()
    """The names in formulas that may be negative, which only a signature has."""

    def __init__(self, text: str) -> None:
        self.text = text
        if passed := passed_limit(text):
            self.fail(*passed)
        self.seek(0)

    def seek(self, position: int) -> None:
        """Go on, or back, to the token at an offset."""
        self._matches = _TOKEN.finditer(self.text, position)
        self._match = next(self._matches)
        self.token: str = self._match[1]

    @property
    def position(self) -> int:
        """The offset of the next token."""
        return self._match.start(1)

    def at(self, kind: str) -> bool:
        """Whether the next token is a `string`, a `word` or a `number`."""
        return self._match.start(kind) >= 0

    def advance(self) -> str:
        """Return the next token, and move past it."""
        token = self.token
        self._match = next(self._matches, self._match)
        self.token = self._match[1]
        return token

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.advance()
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.unexpected(repr(token))

    def skip_to(self, closer: str) -> str:
        """Return the text before the next `closer`, or else all the rest, and move past it."""
        start, end = self.position, self.text.find(closer, self.position)
        self.seek(len(self.text) if end < 0 else end)
        return self.text[start : self.position]

    def items(self, closer: str) -> Iterator[None]:
        """Yield at each item of a list with commas, stopping before `closer`."""
        while self.token != closer:
            yield
            if not self.accept(",") and self.token != closer:
                self.unexpected("','", repr(closer) if closer else "the end of the text")

    def integer(self, role: str = "an integer") -> int:
        """Read a whole number, without a sign."""
        if not (self.at("number") and self.token.isdigit()):
            self.unexpected(role)
        if len(self.token) > _MAX_DIGITS:
            self.fail(limits.TOO_MANY_BITS)
        return int(self.advance())

    def name(self) -> str:
        """Read an identifier or a quoted name."""
        if self.at("word"):
            return self.advance()
        if not self.token.startswith(("'", '"')):
            self.unexpected("a name")
        return self.string()

    def string(self) -> str:
        """Read a Python string literal, or a bytes literal as Latin-1."""
        if not self.at("string"):
            self.fail("this quote is not closed on its line")
        is_bytes = self.token.startswith("b")
        for escape in _ESCAPE.finditer(self.token):
            if not escape["byte"] and (is_bytes or not escape["wide"]):
                known = r"\\, \', \", \n, \r, \t, \xHH, \uHHHH and \UHHHHHHHH"
                position = self.position + escape.start()
                self.fail(f"unknown escape; the escapes are {known}", position)
        if is_bytes and not self.token.isascii():
            self.fail(r"bytes must be ASCII; write any other as \xHH")
        body = self.advance()[1 + is_bytes : -1]
        return body.encode("ascii", "backslashreplace").decode("unicode_escape")

    def unexpected(self, *wanted: str, hint: str = "") -> NoReturn:
        """Refuse the next token, saying what could stand there."""
        got = brief(self.token) if self.token else "the end of the text"
        self.fail(f"expected {one_of(wanted)}, got {got}{hint}")

    def fail(self, cause: str, position: int | None = None) -> NoReturn:
        """Raise a `ParseError` with a caret under `position`, or under the next token."""
        if position is None:
            position = self.position
        line_start = self.text.rfind("\n", 0, position) + 1
        before = self.text[max(line_start, position - _CONTEXT) : position]
        after = self.text[position : position + _CONTEXT].partition("\n")[0].rstrip()
        ellipsis = "..." if position - line_start > _CONTEXT else ""
        lead = ellipsis + printable(before.replace("\t", " "))
        line = self.text.count("\n", 0, position) + 1
        column = f"column {position - line_start + 1}"
        where = f"line {line}, {column}" if line > 1 else column
        excerpt = f"  {lead}{printable(after)}\n  {' ' * len(lead)}^"
        raise ParseError(f"{where}: {printable(cause)}\n{excerpt}", position) from None
