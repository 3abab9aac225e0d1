"""The functions in formulas, by the names that typeir, SymPy, PyTorch and JAX give them."""

from collections.abc import Callable

import attrs

from typeir._sizes.division import floor_divide, remainder
from typeir._sizes.extrema import MAX, MIN
from typeir._sizes.polynomial import (
    ONE,
    ZERO,
    Polynomial,
    Ratio,
    add,
    constant,
    constant_term,
    is_constant,
    multiply,
    negate,
    scale,
    subtract,
)
from typeir._support import limits
from typeir._support.errors import InvalidTypeError

_ROUNDED_TWICE = "this is rounded twice as a float, so no formula gives it"


@attrs.frozen
class Function:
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
        raise InvalidTypeError("dimensions are whole numbers, so divide with //")
    return x[0]


def plus(x: Ratio, y: Ratio) -> Ratio:
    """Return `x + y`."""
    if x[1] == y[1]:
        total = add(x[0], y[0]), x[1]
    else:
        total = add(multiply(x[0], y[1]), multiply(y[0], x[1])), multiply(x[1], y[1])
    return _like(total, x, y, lambda other: _is_power_of_two(other[1]))


def times(x: Ratio, y: Ratio) -> Ratio:
    """Return `x * y`."""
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
    return is_constant(p) and constant_term(p).bit_count() == 1


def over(x: Ratio, y: Ratio) -> Ratio:
    """Return `x / y`."""
    if not y[0]:
        raise InvalidTypeError("cannot divide a size by 0")
    if type(y) is _Rounded:
        raise InvalidTypeError(_ROUNDED_TWICE)
    return times(x, (y[1], y[0]))


def _over_in_floats(x: Ratio, y: Ratio) -> Ratio:
    quotient = over(x, y)
    return quotient if _is_power_of_two(quotient[1]) else _Rounded(quotient)


def power(x: Ratio, y: Ratio) -> Ratio:
    """Return `x ** y`, for a constant `y`."""
    exponent = whole(y)
    if not is_constant(exponent):
        raise InvalidTypeError("an exponent must be an integer")
    count = constant_term(exponent)
    if count < 0:
        x, count = over((ONE, ONE), x), -count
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
    twice, divisor = scale(p, 2), scale(q, 4)
    return add(floor_divide(add(twice, q), divisor), _ceiling(subtract(twice, q), divisor))


def on_integers(compute: Callable[..., Polynomial], arity: int | None) -> Function:
    """Return the function that takes no fractions."""
    return Function(lambda *arguments: (compute(*map(whole, arguments)), ONE), arity)


def _rounding(divide: Callable[[Polynomial, Polynomial], Polynomial]) -> Function:
    return Function(lambda x: (divide(*x), ONE), 1, rounds=True)


FUNCTIONS = {
    name: function
    for names, function in {
        "min": on_integers(MIN.apply, None),
        "max": on_integers(MAX.apply, None),
        "abs": on_integers(lambda p: MAX.apply(p, negate(p)), 1),
        "floordiv cleandiv": on_integers(floor_divide, 2),
        "ceildiv": on_integers(_ceiling, 2),
        "mod pythonmod": on_integers(remainder, 2),
        "modularindexing": on_integers(lambda p, q, r: remainder(floor_divide(p, q), r), 3),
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
