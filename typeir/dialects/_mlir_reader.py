"""From MLIR's text to types."""

import re
from collections.abc import Callable, Mapping
from typing import NoReturn

from typeir._support import limits
from typeir._support.errors import InvalidTypeError
from typeir._support.long_lists import overlong_list
from typeir._support.writer import brief
from typeir._types.base import Type
from typeir._types.containers import Tuple
from typeir._types.number_table import NUMBER_TYPES
from typeir._types.numbers import Complex, Int, Number, UInt
from typeir._types.objects import Function
from typeir._types.tensors import Tensor, Vector

_TOKEN = re.compile(r"\s*+([\w.!]++|->|\S|\Z)")
_DIMENSION = re.compile(r"\s*+([0-9]++|[?*])\s*+[xX]")
_INTEGER = re.compile(r"([su]?)i([1-9][0-9]{0,7})")
_MAX_DIGITS = len(str(limits.MAX_DIMENSION))
_COMPLEX: dict[Type, Type] = {t.component: t for t in NUMBER_TYPES if isinstance(t, Complex)}


def is_lane(t: Type) -> bool:
    """Whether MLIR has vectors of this kind of type."""
    return isinstance(t, Number) and not isinstance(t, Complex)


def is_tensor_element(t: Type) -> bool:
    """Whether MLIR has tensors of this kind of type."""
    return isinstance(t, Number | Vector)


class Reader:
    """A position in the text of one type. `words` has the types without parts, in lower case."""

    def __init__(
        self, text: str, words: Mapping[str, Type], error: Callable[[str, str], Exception]
    ) -> None:
        self.text = text
        self.words = words
        self.error = error
        self.start = self.end = 0  # Of the last token read.

    def read(self) -> Type:
        """Read the whole text."""
        if len(self.text) > limits.MAX_TEXT:
            self.fail(limits.TOO_MUCH_TEXT)
        if fault := overlong_list(self.text):
            cause, self.start = fault
            self.fail(cause)
        try:
            t = self.type(self.next(), 0)
        except InvalidTypeError as error:
            self.fail(str(error))
        self.expect("")
        return t

    def type(self, token: str, depth: int) -> Type:
        """Read the type that starts with `token`."""
        # A complex number is a level of text, though not of types.
        if depth > limits.MAX_DEPTH + 1:
            self.fail(limits.TOO_DEEP)
        if t := self.words.get(token):
            return t
        if integer := _INTEGER.fullmatch(token):
            return (UInt if integer[1] == "u" else Int)(int(integer[2]))
        if token == "(":
            return self.function(depth + 1)
        if token not in ("tuple", "tensor", "vector", "complex"):
            self.fail(
                f"{brief(token)} is no type that typeir has" if token else "a type is missing"
            )
        self.expect("<")
        if token == "tuple":
            return Tuple(self.types(">", depth + 1))
        sizes = [] if token == "complex" else self.dimensions()
        t = self.shaped(token, sizes, self.type(self.next(), depth + 1))
        self.expect(">")
        return t

    def shaped(self, kind: str, sizes: list[str], element: Type) -> Type:
        """Build a complex number, a vector or a tensor."""
        if kind == "complex" and element in _COMPLEX:
            return _COMPLEX[element]
        if kind == "vector" and is_lane(element):
            if len(sizes) != 1 or not sizes[0].isdigit():
                self.fail("a Vector has one dimension, of a fixed size")
            return Vector(element, int(sizes[0]))
        if kind != "tensor" or not is_tensor_element(element):
            self.fail(f"there is no {kind} of {brief(element)}")
        if sizes == ["*"]:
            return Tensor(element)
        if "*" in sizes:
            self.fail("'*' stands for the whole shape")
        return Tensor(element, [None if size == "?" else int(size) for size in sizes])

    def function(self, depth: int) -> Function:
        """Read what follows the opening bracket."""
        parameters = self.types(")", depth)
        self.expect("->")
        token = self.next()
        results = self.types(")", depth) if token == "(" else [self.type(token, depth)]
        return Function(parameters, results[0] if len(results) == 1 else Tuple(results))

    def types(self, closer: str, depth: int) -> list[Type]:
        """Read a list with commas, and its closing bracket."""
        token = self.next()
        if token == closer:
            return []
        types = [self.type(token, depth)]
        while self.expect(",", closer) == ",":
            types.append(self.type(self.next(), depth))
        return types

    def dimensions(self) -> list[str]:
        """Read each size with its `x`."""
        sizes: list[str] = []
        while match := _DIMENSION.match(self.text, self.end):
            self.start, self.end = match.start(1), match.end()
            if len(sizes) == limits.MAX_RANK:
                self.fail(limits.TOO_MANY_DIMENSIONS)
            if len(match[1]) > _MAX_DIGITS:
                self.fail(f"this dimension is {limits.PAST_MAX_DIMENSION}")
            sizes.append(match[1])
        return sizes

    def next(self) -> str:
        """Read a token, in lower case. The empty one is the end."""
        match = _TOKEN.match(self.text, self.end)
        assert match, "the end of the text is a token"
        self.start, self.end = match.span(1)
        return match[1].lower()

    def expect(self, *wanted: str) -> str:
        """Read a token, which must be one of these."""
        token = self.next()
        if token not in wanted:
            got, *choices = (brief(word) if word else "the end" for word in (token, *wanted))
            self.fail(f"expected {' or '.join(choices)}, got {got}")
        return token

    def fail(self, cause: str) -> NoReturn:
        """Refuse the text, at the last token read."""
        raise self.error(self.text, f": at character {self.start + 1:,}, {cause}") from None
