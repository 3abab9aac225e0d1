"""Dimensions in text: integers, `?`, names, and arithmetic on them."""

from typeir._sizes import polynomial
from typeir._sizes.dims import Dim, Dimension, as_dimension, divide, from_polynomial
from typeir._sizes.polynomial import Polynomial
from typeir._support import limits
from typeir._support.errors import InvalidTypeError
from typeir._text.lexer import Lexer

UNKNOWN = ("?", "none")
_OPERATORS = frozenset({"+", "-", "*", "//", "/"})
# A printed division stands in up to two pairs of parentheses.
_MAX_PARENTHESES = 2 * limits.MAX_DEPTH


def read_shape(lexer: Lexer, starred: bool = False) -> tuple[Dimension, ...]:
    """Read dimensions up to a closing parenthesis. If `starred`, `*B` is a `Dim` of that name."""
    shape: list[Dimension] = []
    for _ in lexer.items(")"):
        if len(shape) == limits.MAX_RANK:
            lexer.fail(limits.TOO_MANY_DIMENSIONS)
        start = lexer.position
        if lexer.token.lower() in UNKNOWN:
            lexer.advance()
            shape.append(None)
            continue
        size = f"*{lexer.name()}" if starred and lexer.accept("*") else read_expression(lexer)
        try:
            shape.append(as_dimension(size))
        except InvalidTypeError as error:
            lexer.fail(str(error), start)
    return tuple(shape)


def read_expression(lexer: Lexer) -> Dim | int:
    """Read arithmetic on integers and names, with Python's precedence."""
    start = lexer.position
    try:
        first = None
        if lexer.token.isdigit():
            size = lexer.integer("a dimension")
            if lexer.token not in _OPERATORS:
                return size  # Most dimensions are no more than this.
            first = polynomial.constant(size)
        return from_polynomial(_sum(lexer, 0, first))
    except InvalidTypeError as error:
        lexer.fail(str(error), start)


def _sum(lexer: Lexer, depth: int, first: Polynomial | None = None) -> Polynomial:
    terms = [_product(lexer, depth, first)]
    while lexer.token in ("+", "-"):
        subtract = lexer.advance() == "-"
        term = _product(lexer, depth)
        terms.append(polynomial.negate(term) if subtract else term)
        if len(terms) > limits.MAX_TERMS:
            terms = [polynomial.add(*terms)]  # Refuses a sum that is too long without reading on.
    return polynomial.add(*terms)


def _product(lexer: Lexer, depth: int, first: Polynomial | None = None) -> Polynomial:
    product = _factor(lexer, depth) if first is None else first
    while lexer.token in ("*", "//"):
        operation = polynomial.multiply if lexer.advance() == "*" else divide
        product = operation(product, _factor(lexer, depth))
    if lexer.token == "/":
        lexer.fail("dimensions are whole numbers, so divide with //")
    return product


def _factor(lexer: Lexer, depth: int) -> Polynomial:
    negated = lexer.accept("-")
    if lexer.token == "(":
        if depth == _MAX_PARENTHESES:
            lexer.fail(f"a Dim's {limits.TOO_DEEP}")
        lexer.advance()
        factor = _sum(lexer, depth + 1)
        lexer.expect(")")
    elif lexer.token.lower() in UNKNOWN:
        lexer.fail("an unknown dimension takes no arithmetic; write ? for the whole dimension")
    elif lexer.at("word") or lexer.token.startswith(("'", '"')):
        factor = polynomial.variable(lexer.name())
    else:
        factor = polynomial.constant(lexer.integer("a dimension, such as 3, N or ?"))
    return polynomial.negate(factor) if negated else factor
