"""Reading formulas: Python's arithmetic, and the functions that SymPy, PyTorch and JAX print."""

from collections.abc import Callable
from typing import NamedTuple

from typeir._sizes import polynomial
from typeir._sizes.intervals import EVERYTHING
from typeir._sizes.operations import MAX, MIN, floor_divide, remainder, unreduced
from typeir._sizes.polynomial import (
    ONE,
    SIGNED,
    ZERO,
    Polynomial,
    Ratio,
    add,
    constant,
    multiply,
    negate,
    variable,
)
from typeir._support import limits
from typeir._support.errors import InvalidTypeError, brief, suggestion
from typeir._support.lexer import Lexer

UNKNOWN = ("?", "none")
_MAX_PARENTHESES = 2 * limits.MAX_DEPTH
"""A printed division stands in up to two pairs."""
_NOT_WHOLE = "dimensions are whole numbers, so divide with //"
_ROUNDED_TWICE = "this is rounded twice as a float, so no formula gives it"


class Function(NamedTuple):
    """A function from ratios to a ratio."""

    compute: Callable[..., Ratio]
    arity: int | None
    """None for one argument or more."""
    rounds: bool = False
    """Whether it makes a whole number of a fraction."""


class _Rounded(tuple[Polynomial, Polynomial]):
    """A quotient that PyTorch computes in floats, and that is seldom exact."""


def exact_decimal(text: str) -> Ratio:
    """Return a number such as 1.5, or raise `InvalidTypeError` unless a float holds it exactly."""
    import decimal  # Slow to import, and seldom needed.

    # A product with any other float is rounded, so no formula gives it for every size.
    exact = decimal.Decimal(text[:40], decimal.Context(traps=[]))
    if len(text) > 40 or not exact.is_finite() or exact != float(text):
        raise InvalidTypeError("a float does not hold this number exactly; write it as a fraction")
    numerator, denominator = exact.as_integer_ratio()
    return constant(numerator), constant(denominator)


def whole(x: Ratio) -> Polynomial:
    """Return the polynomial of a ratio that has no denominator, or raise `InvalidTypeError`."""
    if x[1] != ONE:
        raise InvalidTypeError(_NOT_WHOLE)
    return x[0]


def plus(x: Ratio, y: Ratio) -> Ratio:
    if x[1] == y[1]:
        total = add(x[0], y[0]), x[1]
    else:
        total = add(multiply(x[0], y[1]), multiply(y[0], x[1])), multiply(x[1], y[1])
    return _like(total, x, y, lambda other: _is_power_of_two(other[1]))


def times(x: Ratio, y: Ratio) -> Ratio:
    product = multiply(x[0], y[0]), multiply(x[1], y[1])
    return _like(product, x, y, lambda other: _is_power_of_two(other[0]))


def _like(result: Ratio, x: Ratio, y: Ratio, is_harmless: Callable[[Ratio], bool]) -> Ratio:
    """Return `result`, unless the rounding of `x` or `y` could carry it past an integer."""
    if type(x) is not _Rounded and type(y) is not _Rounded:
        return result
    other = y if type(x) is _Rounded else x
    if type(other) is _Rounded or not is_harmless(other):  # In floats, 1 / 49 * 49 is below 1.
        raise InvalidTypeError(_ROUNDED_TWICE)
    return _Rounded(result)


def _is_power_of_two(p: Polynomial) -> bool:
    return polynomial.is_constant(p) and polynomial.constant_term(p).bit_count() == 1


def _over(x: Ratio, y: Ratio) -> Ratio:
    if not y[0]:
        raise InvalidTypeError("cannot divide a size by 0")
    if type(y) is _Rounded:
        raise InvalidTypeError(_ROUNDED_TWICE)
    return times(x, (y[1], y[0]))


def _over_in_floats(x: Ratio, y: Ratio) -> Ratio:
    quotient = _over(x, y)
    return quotient if _is_power_of_two(quotient[1]) else _Rounded(quotient)


def power(x: Ratio, y: Ratio) -> Ratio:
    """Return `x ** y`, for a constant `y`."""
    exponent = whole(y)
    if not polynomial.is_constant(exponent):
        raise InvalidTypeError("an exponent must be an integer")
    count = polynomial.constant_term(exponent)
    if count < 0:
        x, count = _over((ONE, ONE), x), -count
    if count > limits.MAX_INTEGER_BITS:
        raise InvalidTypeError(f"an exponent is past the limit of {limits.MAX_INTEGER_BITS:,}")
    result = ONE, ONE
    for bit in f"{count:b}":
        result = times(result, result)
        result = times(result, x) if bit == "1" else result
    return result


def _ceiling(p: Polynomial, q: Polynomial) -> Polynomial:
    return negate(floor_divide(negate(p), q))


def _truncated(p: Polynomial, q: Polynomial) -> Polynomial:
    return add(MAX.apply(floor_divide(p, q), ZERO), MIN.apply(_ceiling(p, q), ZERO))


def _nearest(p: Polynomial, q: Polynomial) -> Polynomial:
    """Return `round(p / q)`, with ties to even."""
    twice, divisor = polynomial.scale(p, 2), polynomial.scale(q, 4)
    return add(floor_divide(add(twice, q), divisor), _ceiling(add(twice, negate(q)), divisor))


def _on_integers(compute: Callable[..., Polynomial], arity: int | None) -> Function:
    return Function(lambda *arguments: (compute(*map(whole, arguments)), ONE), arity)


def _rounding(divide: Callable[[Polynomial, Polynomial], Polynomial]) -> Function:
    return Function(lambda x: (divide(*x), ONE), 1, rounds=True)


FUNCTIONS = {
    name: function
    for names, function in {
        "min": _on_integers(MIN.apply, None),
        "max": _on_integers(MAX.apply, None),
        "abs": _on_integers(lambda p: MAX.apply(p, negate(p)), 1),
        "floordiv cleandiv": _on_integers(floor_divide, 2),
        "ceildiv": _on_integers(_ceiling, 2),
        "mod pythonmod": _on_integers(remainder, 2),
        "modularindexing": _on_integers(lambda p, q, r: remainder(floor_divide(p, q), r), 3),
        "floor floortoint": _rounding(floor_divide),
        "ceiling ceil ceiltoint": _rounding(_ceiling),
        "trunc trunctoint trunctofloat": _rounding(_truncated),
        "round roundtoint": _rounding(_nearest),
        "inttruediv floattruediv": Function(_over_in_floats, 2),
        "pow powbynatural floatpow": Function(power, 2),
        "tofloat identity": Function(lambda x: x, 1),
    }.items()
    for name in names.split()
}
"""By name, in lower case."""
_PRODUCTS: dict[str, Callable[..., Ratio]] = {
    "*": times,
    "/": _over,
    "//": FUNCTIONS["floordiv"].compute,
    "%": FUNCTIONS["mod"].compute,
}
_STORED_PRODUCTS = _PRODUCTS | {"//": _on_integers(unreduced, 2).compute}
_SIGNS = {sign: (constant(sign), ONE) for sign in (1, -1)}


def read_formula(lexer: Lexer) -> Polynomial:
    """Read a formula."""
    start = lexer.position
    try:
        p = whole(_Reader(lexer, _PRODUCTS).sum(0))
        if lexer.signed and all(atom.operation is SIGNED for atom in polynomial.applications(p)):
            # Sums and products are right for negative names as they are.
            return polynomial.substitute(p, {n: variable(n) for n in lexer.signed})
        return p
    except InvalidTypeError as error:
        if str(error) not in (limits.TOO_MANY_TERMS, limits.TOO_MANY_PAIRS):
            raise
    lexer.seek(start)
    return whole(_Reader(lexer, _STORED_PRODUCTS).sum(0))


class _Reader:
    def __init__(self, lexer: Lexer, products: dict[str, Callable[..., Ratio]]) -> None:
        self.lexer, self.products = lexer, products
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
                total = plus(total, times(term, _SIGNS[sign]))
            if len(addends) > limits.MAX_TERMS:  # Refuses a long sum without reading on.
                total, addends = _plus_all(total, addends), []
        return _plus_all(total, addends) if addends else total

    def product(self, depth: int) -> Ratio:
        lexer = self.lexer
        product = self.factor(depth)
        while lexer.token in _PRODUCTS:
            if lexer.token == "/" and not self.is_rounded:
                lexer.fail(_NOT_WHOLE)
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
                factor = polynomial.applied(SIGNED, (variable(name),), EVERYTHING), ONE
            else:
                factor = variable(name), ONE
        elif self.is_rounded and lexer.at("number") and not lexer.token.isdigit():
            factor = exact_decimal(lexer.advance())
        else:
            factor = constant(lexer.integer("a dimension, such as 3, N or ?")), ONE
        is_two_stars = lexer.token == "*" and lexer.text.startswith("**", lexer.position)
        if lexer.accept("^") or (is_two_stars and lexer.accept("*") and lexer.accept("*")):
            factor = power(factor, self.factor(depth + 2))
        return times(factor, _SIGNS[-1]) if negated else factor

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
        return add(total[0], *addends), ONE
    return plus(total, (add(*addends), ONE))
