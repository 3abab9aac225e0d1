"""From MLIR's text to types."""

import re
from collections.abc import Callable, Mapping
from typing import Final, NoReturn

import attrs

from typeir._support import limits
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.lexer import passed_limit
from typeir._types.base import Type
from typeir._types.number_table import NUMBER_TYPES
from typeir._types.numbers import MAX_WIDTH, Complex, Int, Number, UInt
from typeir._types.objects import Function, Tuple
from typeir._types.quantized import Affine
from typeir._types.tensors import Ref, Tensor, Vector
from typeir.dialects._mlir_quant import check_blocks, read_uniform
from typeir.kernel import Index, Opaque

_SPACE = r"\s*+(?://[^\n\r]*+\s*+)*+"
_TOKEN = re.compile(rf"{_SPACE}(![A-Za-z_$.-][A-Za-z0-9_$.-]*+|[\w.]++|->|\S|\Z)")
_DIMENSION = re.compile(rf"{_SPACE}([0-9]++|[?*]|\[\s*+[0-9]++\s*+\]){_SPACE}[xX]")
_INTEGER = re.compile(r"([su]?)i([0-9]{1,8})")
_BRACKET = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|->|//|[][(){}<>"]|\Z')
_REST_OF_LINE = re.compile(r"[^\n\r]*+")
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_MAX_DIGITS = len(str(limits.MAX_DIMENSION))
_MAX_MLIR_WIDTH = (1 << 24) - 1
_COMPLEX: dict[Type, Type] = {t.component: t for t in NUMBER_TYPES if isinstance(t, Complex)}
_OTHER_WORDS = ("f80", "f128", "token")

# The kinds of element that each container takes. A dialect's type may be one in any but `complex`.
_ELEMENTS: Final = {
    "complex": {"number"},
    "vector": {"number", "index", "dialect", "quantized"},
    "tensor": {"number", "index", "dialect", "quantized", "complex", "vector"},
    "memref": {"number", "index", "dialect", "complex", "vector", "memref"},
}
_NARROWER: Final = {
    "complex": "a Complex has parts of 16, 32 or 64 bits, in IEEE's formats",
    "vector": "a Vector of numbers has one dimension, of a fixed size",
}
_KINDS: Final = {
    Index: "index",
    Complex: "complex",
    Number: "number",
    Vector: "vector",
    Ref: "memref",
    Affine: "quantized",
}
_OPAQUE_KIND = re.compile(r"(?P<dialect>!)|(?P<number>([su]?i|f)[0-9])|\w*")


def holds(container: str, element: Type) -> bool:
    """Whether MLIR has a `complex`, `vector`, `tensor` or `memref` of this kind of type."""
    return _kind(element) in _ELEMENTS[container]


def _kind(t: Type) -> str | None:
    if isinstance(t, Opaque) and (start := _OPAQUE_KIND.match(t.text)):
        return start.lastgroup or start[0]
    return next((kind for cls, kind in _KINDS.items() if isinstance(t, cls)), None)


def is_several_results(t: Type) -> bool:
    """Whether `t`, as a function's result, is written as a list of results."""
    return type(t) is Tuple and t.elements is not None and len(t.elements) != 1


@attrs.define
class Reader:
    """A position in the text of one type."""

    text: str
    opaque: bool
    """Whether what would be refused, or written back as another type, becomes an `Opaque`."""
    words: Mapping[str, Type]
    """The types without parts, in lower case."""
    write: Callable[[Type], str]
    error: Callable[[str, str], Exception]
    # Of the last token read.
    start: int = 0
    end: int = 0
    elements: int = 0

    def read(self) -> Type:
        if passed := passed_limit(self.text):
            cause, self.start = passed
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
        if (t := self.words.get(token)) and not (self.opaque and token.startswith("si")):
            return t
        if token == "(":
            return self.function(depth + 1)
        if token == "tuple":
            self.expect("<")
            return Tuple(self.types(">", depth + 1))
        if token in _ELEMENTS:
            return self.container(token, depth + 1)
        if (integer := _INTEGER.fullmatch(token)) and int(integer[2]) <= _MAX_MLIR_WIDTH:
            return self.integer(integer[1], int(integer[2]))
        if token.startswith("!") and token != "!":
            return self.dialect_type(token)
        cause = f"{brief(token)} is no type that typeir has" if token else "a type is missing"
        if token not in _OTHER_WORDS:
            self.fail(cause)
        return self.carry(token, cause)

    def integer(self, sign: str, bits: int) -> Type:
        """Build an integer. `sign` is `s`, `u` or nothing."""
        text = f"{sign}i{bits}"
        # Int(n) is written without a sign, but for Int(1), since i1 is a bool.
        would_lose_sign = self.opaque and sign == "s" and bits != 1
        if would_lose_sign or not 1 <= bits <= MAX_WIDTH:
            return self.carry(text, f"the width of an integer must be from 1 to {MAX_WIDTH}")
        return self.words.get(text) or (UInt if sign == "u" else Int)(bits)

    def dialect_type(self, name: str) -> Type:
        """Read the rest of a type such as `!tt.ptr<f32>`, whose syntax only its dialect knows."""
        start, cause = self.start, f"{brief(name)} is no type that typeir has"
        if self.text.startswith("<", self.end):
            self.end += 1
            body = self.unparsed(has_comments=False)
            if name == "!quant.uniform":
                try:
                    return read_uniform(body, self.words, exactly=self.opaque)
                except InvalidTypeError as error:
                    cause = str(error)
        self.start = start
        return self.carry(self.text[start : self.end], cause)

    def container(self, kind: str, depth: int) -> Type:
        """Read the rest of a complex number, a vector, a tensor or a memref."""
        self.expect("<")
        sizes = [] if kind == "complex" else self.dimensions(kind)
        element = self.type(self.next(), depth)
        if not holds(kind, element):
            self.fail(f"there is no {kind} of {brief(element)}")
        attributes, shape = self.attributes(kind, sizes), "".join(f"{size}x" for size in sizes)
        try:
            if not attributes and (t := _shaped(kind, sizes, element)):
                return t
            cause = _NARROWER.get(kind, f"typeir has no {kind} with attributes")
        except InvalidTypeError as error:
            if not element._is_quantized:
                raise
            cause = str(error)  # MLIR compares scales with a shape only in an operation.
        return self.carry(f"{kind}<{shape}{self.write(element)}{attributes}>", cause)

    def attributes(self, kind: str, sizes: list[str]) -> str:
        """Read a container's `>`. Return its encoding, strides or space, with their comma."""
        token = self.next()
        if token == ">":
            return ""
        if token != "," or not (kind == "memref" or (kind == "tensor" and sizes != ["*"])):
            self.unexpected(token, ">")
        text = self.unparsed(has_comments=True).lstrip()
        if not text and kind == "memref":
            self.fail("an attribute is missing")
        # A comment needs the end of its line.
        return text and f", {text if '//' in text else text.rstrip()}"

    def unparsed(self, has_comments: bool) -> str:
        """Read past the `>` that closes an open `<`, and return the text before it."""
        first, closers = self.end, [">"]
        while closers and (match := _BRACKET.search(self.text, self.end)):
            token = match[0]
            if token == "//" and has_comments and len(closers) == 1:
                match = _REST_OF_LINE.match(self.text, match.end()) or match
            self.start, self.end = match.span()
            # Between parentheses, these may be the comparisons of an affine set.
            if len(token) > 1 or (token in ("<", ">") and closers[-1] == ")"):
                continue
            if token in _CLOSERS:
                closers.append(_CLOSERS[token])
            elif token == '"':
                self.fail("this quote is not closed on its line")
            elif token != (closer := closers.pop()):
                self.unexpected(token, closer)
        return self.text[first : self.start]

    def function(self, depth: int) -> Function:
        """Read what follows the opening bracket."""
        parameters = self.types(")", depth)
        self.expect("->")
        token = self.next()
        results = self.types(")", depth) if token == "(" else [self.type(token, depth)]
        if len(results) != 1:
            return Function(parameters, Tuple(results))
        if self.opaque and is_several_results(results[0]):
            return Function(parameters, Opaque("mlir", self.write(results[0])))
        return Function(parameters, results[0])

    def types(self, closer: str, depth: int) -> list[Type]:
        """Read a list with commas, and its closing bracket."""
        token = self.next()
        if token == closer:
            return []
        types = [self.type(token, depth)]
        while self.expect(",", closer) == ",":
            types.append(self.type(self.next(), depth))
        self.elements += len(types)
        if self.elements > limits.MAX_PARSED_ELEMENTS:
            self.fail(limits.TOO_MANY_PARSED)
        return types

    def dimensions(self, kind: str) -> list[str]:
        """Read each size with its `x`: a number, `?`, `*`, or a vector's scalable `[4]`."""
        sizes: list[str] = []
        while match := _DIMENSION.match(self.text, self.end):
            self.start, self.end = match.start(1), match.end()
            if len(sizes) == limits.MAX_RANK:
                self.fail(limits.TOO_MANY_DIMENSIONS)
            sizes.append(match[1] if match[1] in "?*" else self.size(match[1], kind))
        if kind == "vector" and not {"?", "*"}.isdisjoint(sizes):
            self.fail(_NARROWER[kind])
        if "*" in sizes and len(sizes) > 1:
            self.fail("'*' stands for the whole shape")
        return sizes

    def size(self, text: str, kind: str) -> str:
        """Check a size that is known, and return it as MLIR prints it."""
        digits = text.strip("[]").strip()
        if len(digits) > _MAX_DIGITS or (size := int(digits)) > limits.MAX_DIMENSION:
            self.fail(f"this dimension is {limits.PAST_MAX_DIMENSION}")
        if kind == "vector" and not size:
            self.fail("the sizes of a vector must be from 1 to 2**63 - 1")
        if kind != "vector" and digits != text:
            self.fail("only a vector has scalable sizes")
        return str(size) if digits == text else f"[{size}]"

    def carry(self, text: str, cause: str) -> Opaque:
        """Return the type that only carries `text`. `cause` says why there is no other."""
        if not self.opaque:
            self.fail(f"{cause}; opaque=True reads it as a kernel.Opaque")
        return Opaque("mlir", text)

    def next(self) -> str:
        """Read a token, in lower case. The empty one is the end."""
        match = _TOKEN.match(self.text, self.end)
        assert match, "the end of the text is a token"
        self.start, self.end = match.span(1)
        return match[1].lower()

    def expect(self, *wanted: str) -> str:
        token = self.next()
        if token not in wanted:
            self.unexpected(token, *wanted)
        return token

    def unexpected(self, token: str, *wanted: str) -> NoReturn:
        got, *choices = (brief(word) if word else "the end" for word in (token, *wanted))
        self.fail(f"expected {' or '.join(choices)}, got {got}")

    def fail(self, cause: str) -> NoReturn:
        """Refuse the text, at the last token read."""
        raise self.error(self.text, f": at character {self.start + 1:,}, {cause}") from None


def _shaped(kind: str, sizes: list[str], element: Type) -> Type | None:
    """Return typeir's own type for a container, if it has one."""
    if kind == "complex":
        return _COMPLEX.get(element)
    if kind == "vector":
        is_plain = len(sizes) == 1 and sizes[0].isdigit() and isinstance(element, Number)
        return Vector(element, int(sizes[0])) if is_plain else None
    shape = None if sizes == ["*"] else [None if size == "?" else int(size) for size in sizes]
    check_blocks(t := (Ref if kind == "memref" else Tensor)(element, shape))
    return t
