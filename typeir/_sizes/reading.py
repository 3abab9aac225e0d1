"""The grammar of formulas: arithmetic with Python's precedence, and calls of functions."""

from collections.abc import Callable
from typing import TypeAlias

from typeir._sizes import functions, polynomial
from typeir._sizes.division import unreduced
from typeir._sizes.functions import FUNCTIONS
from typeir._sizes.intervals import EVERYTHING
from typeir._sizes.polynomial import ONE, SIGNED, Polynomial, Ratio
from typeir._support import limits
from typeir._support.errors import InvalidTypeError, brief, suggestion
from typeir._support.lexer import Lexer

UNKNOWN = ("?", "none")

_Products: TypeAlias = dict[str, Callable[[Ratio, Ratio], Ratio]]
_PRODUCTS: _Products = {
    "*": functions.times,
    "/": functions.over,
    "//": FUNCTIONS["floordiv"].compute,
    "%": FUNCTIONS["mod"].compute,
}
_STORED_PRODUCTS = _PRODUCTS | {"//": functions.on_integers(unreduced, 2).compute}
_SIGNS = {sign: (polynomial.constant(sign), ONE) for sign in (1, -1)}
# A printed division stands in up to two pairs of parentheses.
_MAX_PARENTHESES = 2 * limits.MAX_DEPTH


def read_formula(lexer: Lexer) -> Polynomial:
    """Read a formula."""
    start = lexer.position
    try:
        p = functions.whole(_Reader(lexer, _PRODUCTS).sum(0))
        if lexer.signed and all(atom.operation is SIGNED for atom in polynomial.applications(p)):
            # Sums and products are right for negative names as they are.
            return polynomial.substitute(p, {n: polynomial.variable(n) for n in lexer.signed})
        return p
    except InvalidTypeError as error:
        if str(error) not in (limits.TOO_MANY_TERMS, limits.TOO_MANY_PAIRS):
            raise
    lexer.seek(start)
    return functions.whole(_Reader(lexer, _STORED_PRODUCTS).sum(0))


class _Reader:
    def __init__(self, lexer: Lexer, products: _Products) -> None:
        self.products = products
        self.lexer = lexer
        self.is_rounded = False
        """Whether this is inside a function such as `floor`, where fractions may stand."""

    def sum(self, depth: int) -> Ratio:
        lexer = self.lexer
        total = self.product(depth)
        addends: list[Polynomial] = []  # Whole ones are added all at once, in linear time.
        while lexer.token in ("+", "-"):
            sign = -1 if lexer.advance() == "-" else 1
            term = self.product(depth)
            if term[1] == ONE:
                addends.append(polynomial.scale(term[0], sign))
            else:
                total = functions.plus(total, functions.times(term, _SIGNS[sign]))
            if len(addends) > limits.MAX_TERMS:  # Refuses a long sum without reading on.
                total, addends = _plus_all(total, addends), []
        return _plus_all(total, addends) if addends else total

    def product(self, depth: int) -> Ratio:
        lexer = self.lexer
        product = self.factor(depth)
        while lexer.token in _PRODUCTS:
            if lexer.token == "/" and not self.is_rounded:
                lexer.fail("dimensions are whole numbers, so divide with //")
            product = self.products[lexer.advance()](product, self.factor(depth))
        return product

    def factor(self, depth: int) -> Ratio:
        lexer = self.lexer
        if depth > _MAX_PARENTHESES:
            lexer.fail(f"a Dim's {limits.TOO_DEEP}")
        negated = lexer.accept("-")
        if lexer.accept("("):
            factor = self.sum(depth + 1)
            lexer.expect(")")
        elif lexer.token.lower() in UNKNOWN:
            lexer.fail("an unknown dimension takes no arithmetic; write ? for the whole dimension")
        elif lexer.at("word") or lexer.token.startswith(("'", '"')):
            start, is_word, name = lexer.position, lexer.at("word"), lexer.name()
            if is_word and lexer.accept("("):
                factor = self.call(name, start, depth + 2)
            elif name in lexer.signed:
                factor = polynomial.applied(SIGNED, (polynomial.variable(name),), EVERYTHING), ONE
            else:
                factor = polynomial.variable(name), ONE
        else:
            factor = self.number()
        if lexer.accept("^") or self.accept_two_stars():
            factor = functions.power(factor, self.factor(depth + 2))
        return functions.times(factor, _SIGNS[-1]) if negated else factor

    def accept_two_stars(self) -> bool:
        lexer = self.lexer
        if lexer.token != "*" or not lexer.text.startswith("**", lexer.position):
            return False
        return lexer.accept("*") and lexer.accept("*")

    def number(self) -> Ratio:
        lexer = self.lexer
        if not (self.is_rounded and lexer.at("number")) or lexer.token.isdigit():
            return polynomial.constant(lexer.integer("a dimension, such as 3, N or ?")), ONE
        return functions.exact_decimal(lexer.advance())

    def call(self, name: str, start: int, depth: int) -> Ratio:
        lexer = self.lexer
        function = FUNCTIONS.get(name.lower())
        if function is None:
            hint = suggestion(name.lower(), {known: known for known in FUNCTIONS})
            lexer.fail(f"unknown function {brief(name)}{hint or '; a size has min and max'}", start)
        was_rounded = self.is_rounded
        self.is_rounded |= function.rounds
        arguments = []
        for _ in lexer.items(")"):
            arguments.append(self.sum(depth))
            if len(arguments) > limits.MAX_TERMS:
                raise InvalidTypeError(limits.TOO_MANY_TERMS)
        lexer.advance()
        self.is_rounded = was_rounded
        if not arguments or function.arity not in (None, len(arguments)):
            wanted = function.arity or "1 or more"
            lexer.fail(f"the arguments of {name} must number {wanted}, got {len(arguments)}", start)
        return function.compute(*arguments)


def _plus_all(total: Ratio, addends: list[Polynomial]) -> Ratio:
    if total[1] == ONE:
        return polynomial.add(total[0], *addends), ONE
    return functions.plus(total, (polynomial.add(*addends), ONE))
