"""MLIR's builtin types, written as text and read from it."""

import re
from typing import Final

import attrs

from typeir._support import limits
from typeir._support.coercion import as_flag
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.lexer import passed_limit
from typeir._support.writer import render
from typeir._text.printing import listed
from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.meta_types import NoneType
from typeir._types.numbers import MAX_WIDTH, BFloat, Bool, Complex, Float, Int, Number, UInt
from typeir._types.objects import Function, Tuple
from typeir._types.quantized import Affine
from typeir._types.tensors import Ref, Tensor, Vector
from typeir.dialects._dialect import Dialect, is_sized_integer
from typeir.dialects._mlir_quant import checked_element, read_uniform, spell_uniform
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
_COMPLEX: dict[Type, Type] = {t.component: t for t in n.NUMBER_TYPES if isinstance(t, Complex)}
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
_PREFIXES: Final[dict[type[Number], str]] = {Int: "i", UInt: "ui", Float: "f", BFloat: "bf"}


class _MLIR(Dialect[str]):
    def read(self, spelling: str, *, opaque: bool = False) -> Type:
        """Return the type of MLIR's text. Raises `UnsupportedTypeError` if there is none.

        With `opaque`, each part that typeir lacks, or would write back as another type, is a
        `kernel.Opaque`. So `spell` gives the same MLIR type again.
        """
        if opaque is False:
            try:  # Not through super(), which would double the time for a number.
                return self._readings[type(spelling)][spelling]
            except (KeyError, TypeError):
                pass
        if as_flag(opaque, "opaque") and isinstance(spelling, str):
            return _Reader(spelling, opaque=True).read()
        return self._read_other(spelling)

    def _read_text(self, text: str) -> Type:
        return _Reader(text, opaque=False).read()

    def _spell_other(self, t: Type) -> str:
        return _write(t, was_read=False)


def _number(t: Number) -> str:
    if isinstance(t, Bool):
        return "i1"
    if isinstance(t, Int) and t.bits == 1:
        return "si1"
    if isinstance(t, Complex):
        return f"complex<{_number(t.component)}>"
    variant = t.variant if isinstance(t, Float) else None
    return f"{_PREFIXES[type(t)]}{t.bits}{(variant or '').upper()}"


# MLIR's builtin dialect, as xDSL 0.75 has it. The signless integers stand for the signed ones.
mlir: Final = _MLIR(
    "mlir",
    {
        **{t: _number(t) for t in n.NUMBER_TYPES},
        Index(): "index",
        NoneType(): "none",
        Float.of(8, 10): "tf32",
    },
    {f"s{_number(t)}": t for t in n.NUMBER_TYPES if isinstance(t, Int)},
)
_WORDS: Final = {word: t for word, matches in mlir._folded.items() for t in matches}
"""The types without parts, by their names in lower case."""


def _holds(container: str, element: Type) -> bool:
    """Whether MLIR has a `complex`, `vector`, `tensor` or `memref` of this kind of type."""
    if isinstance(element, Opaque) and (start := _OPAQUE_KIND.match(element.text)):
        return (start.lastgroup or start[0]) in _ELEMENTS[container]
    kind = next((kind for cls, kind in _KINDS.items() if isinstance(element, cls)), None)
    return kind in _ELEMENTS[container]


def _is_several_results(t: Type) -> bool:
    """Whether `t`, as a function's result, is written as a list of results."""
    return type(t) is Tuple and t.elements is not None and len(t.elements) != 1


def _write(root: Type, was_read: bool = True) -> str:
    """Spell a type. Unless the reader made it, an `Opaque` in it may have any text."""

    def expand(t: Type) -> list[str | Type]:
        if type(t) is Opaque and t.dialect == "mlir":
            # Reading the text shows that it is one whole type.
            return [t.text if was_read else _write(_Reader(t.text, opaque=True).read())]
        try:
            if not t._schema.user_defined and (pieces := _pieces(t)):
                return pieces
        except InvalidTypeError as error:  # Its scales or blocks are not as MLIR has them.
            raise mlir._cannot_spell(t, f": {error}") from None
        within = "" if t is root else f", in {brief(root)}"
        raise mlir._cannot_spell(t, within + (mlir._advice(t) if isinstance(t, Number) else ""))

    return render([root], expand)


def _pieces(t: Type) -> list[str | Type] | None:
    """Return a type's own text with its parts in their places, or None if MLIR lacks it."""
    kind = "memref" if isinstance(t, Ref) else "tensor"
    match t:
        case _ if t in mlir._spellings:
            return [mlir._spellings[t]]
        case _ if is_sized_integer(t):
            return [_number(t)]
        case Affine():
            return [spell_uniform(t, mlir.spell)]
        case Vector(Type() as element, int(lanes)) if _holds("vector", element):
            return [f"vector<{lanes}x", element, ">"]
        case Tensor(Type() as element, shape) if _holds(kind, element):
            sizes = "*" if shape is None else [s if isinstance(s, int) else "?" for s in shape]
            return [f"{kind}<", *(f"{size}x" for size in sizes), checked_element(t), ">"]
        case Tuple(elements=tuple() as elements):
            return ["tuple<", *listed(elements), ">"]
        case Function(tuple() as parameters, Type() as result):
            results = result.children if _is_several_results(result) else [result]
            is_opaque_function = isinstance(result, Opaque) and result.text.lstrip().startswith("(")
            if len(results) != 1 or isinstance(result, Function) or is_opaque_function:
                return ["(", *listed(parameters), ") -> (", *listed(results), ")"]
            return ["(", *listed(parameters), ") -> ", result]
    return None


@attrs.define
class _Reader:
    """A position in the text of one type. Each method refuses by raising `InvalidTypeError`."""

    text: str
    opaque: bool
    """Whether what would be refused, or written back as another type, becomes an `Opaque`."""
    # Of the last token read.
    start: int = 0
    end: int = 0
    elements: int = 0

    def read(self) -> Type:
        """Return the type, or raise the dialect's error, which points at the last token read."""
        try:
            if passed := passed_limit(self.text):
                cause, self.start = passed
                raise InvalidTypeError(cause)
            t = self.type(self.next(), 0)
            self.expect("")
        except InvalidTypeError as error:
            where = f"at character {self.start + 1:,}"
            raise mlir._cannot_read(self.text, f": {where}, {error}") from None
        return t

    def type(self, token: str, depth: int) -> Type:
        """Read the type that starts with `token`."""
        # A complex number is a level of text, though not of types.
        if depth > limits.MAX_DEPTH + 1:
            raise InvalidTypeError(limits.TOO_DEEP)
        if (t := _WORDS.get(token)) and not (self.opaque and token.startswith("si")):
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
            raise InvalidTypeError(cause)
        return self.carry(token, cause)

    def integer(self, sign: str, bits: int) -> Type:
        """Build an integer. `sign` is `s`, `u` or nothing."""
        text = f"{sign}i{bits}"
        # Int(n) is written without a sign, but for Int(1), since i1 is a bool.
        would_lose_sign = self.opaque and sign == "s" and bits != 1
        if would_lose_sign or not 1 <= bits <= MAX_WIDTH:
            return self.carry(text, f"the width of an integer must be from 1 to {MAX_WIDTH}")
        return _WORDS.get(text) or (UInt if sign == "u" else Int)(bits)

    def dialect_type(self, name: str) -> Type:
        """Read the rest of a type such as `!tt.ptr<f32>`, whose syntax only its dialect knows."""
        start, cause = self.start, f"{brief(name)} is no type that typeir has"
        if self.text.startswith("<", self.end):
            self.end += 1
            body = self.unparsed(has_comments=False)
            if name == "!quant.uniform":
                try:
                    return read_uniform(body, _WORDS, exactly=self.opaque)
                except InvalidTypeError as error:
                    cause = str(error)
        self.start = start
        return self.carry(self.text[start : self.end], cause)

    def container(self, kind: str, depth: int) -> Type:
        """Read the rest of a complex number, a vector, a tensor or a memref."""
        self.expect("<")
        sizes = [] if kind == "complex" else self.dimensions(kind)
        element = self.type(self.next(), depth)
        if not _holds(kind, element):
            raise InvalidTypeError(f"there is no {kind} of {brief(element)}")
        attributes, shape = self.attributes(kind, sizes), "".join(f"{size}x" for size in sizes)
        try:
            if not attributes and (t := _shaped(kind, sizes, element)):
                return t
            cause = _NARROWER.get(kind, f"typeir has no {kind} with attributes")
        except InvalidTypeError as error:
            if not element._is_quantized:
                raise
            cause = str(error)  # MLIR compares scales with a shape only in an operation.
        return self.carry(f"{kind}<{shape}{_write(element)}{attributes}>", cause)

    def attributes(self, kind: str, sizes: list[str]) -> str:
        """Read a container's `>`. Return its encoding, strides or space, with their comma."""
        token = self.next()
        if token == ">":
            return ""
        if token != "," or not (kind == "memref" or (kind == "tensor" and sizes != ["*"])):
            raise _unexpected(token, ">")
        text = self.unparsed(has_comments=True).lstrip()
        if not text and kind == "memref":
            raise InvalidTypeError("an attribute is missing")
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
                raise InvalidTypeError("this quote is not closed on its line")
            elif token != (closer := closers.pop()):
                raise _unexpected(token, closer)
        return self.text[first : self.start]

    def function(self, depth: int) -> Function:
        """Read what follows the opening bracket."""
        parameters = self.types(")", depth)
        self.expect("->")
        token = self.next()
        results = self.types(")", depth) if token == "(" else [self.type(token, depth)]
        if len(results) != 1:
            return Function(parameters, Tuple(results))
        if self.opaque and _is_several_results(results[0]):
            return Function(parameters, Opaque("mlir", _write(results[0])))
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
            raise InvalidTypeError(limits.TOO_MANY_PARSED)
        return types

    def dimensions(self, kind: str) -> list[str]:
        """Read each size with its `x`: a number, `?`, `*`, or a vector's scalable `[4]`."""
        sizes: list[str] = []
        while match := _DIMENSION.match(self.text, self.end):
            self.start, self.end = match.start(1), match.end()
            if len(sizes) == limits.MAX_RANK:
                raise InvalidTypeError(limits.TOO_MANY_DIMENSIONS)
            sizes.append(match[1] if match[1] in "?*" else self.size(match[1], kind))
        if kind == "vector" and not {"?", "*"}.isdisjoint(sizes):
            raise InvalidTypeError(_NARROWER[kind])
        if "*" in sizes and len(sizes) > 1:
            raise InvalidTypeError("'*' stands for the whole shape")
        return sizes

    def size(self, text: str, kind: str) -> str:
        """Check a size that is known, and return it as MLIR prints it."""
        digits = text.strip("[]").strip()
        if len(digits) > _MAX_DIGITS or (size := int(digits)) > limits.MAX_DIMENSION:
            raise InvalidTypeError(f"this dimension is {limits.PAST_MAX_DIMENSION}")
        if kind == "vector" and not size:
            raise InvalidTypeError("the sizes of a vector must be from 1 to 2**63 - 1")
        if kind != "vector" and digits != text:
            raise InvalidTypeError("only a vector has scalable sizes")
        return str(size) if digits == text else f"[{size}]"

    def carry(self, text: str, cause: str) -> Opaque:
        """Return the type that only carries `text`. `cause` says why there is no other."""
        if not self.opaque:
            raise InvalidTypeError(f"{cause}; opaque=True reads it as a kernel.Opaque")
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
            raise _unexpected(token, *wanted)
        return token


def _unexpected(token: str, *wanted: str) -> InvalidTypeError:
    got, *choices = (brief(word) if word else "the end" for word in (token, *wanted))
    return InvalidTypeError(f"expected {' or '.join(choices)}, got {got}")


def _shaped(kind: str, sizes: list[str], element: Type) -> Type | None:
    """Return typeir's own type for a container, if it has one."""
    if kind == "complex":
        return _COMPLEX.get(element)
    if kind == "vector":
        is_plain = len(sizes) == 1 and sizes[0].isdigit() and isinstance(element, Number)
        return Vector(element, int(sizes[0])) if is_plain else None
    shape = None if sizes == ["*"] else [None if size == "?" else int(size) for size in sizes]
    t = (Ref if kind == "memref" else Tensor)(element, shape)
    checked_element(t)  # It refuses a short block.
    return t
