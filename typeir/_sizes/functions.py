"""The functions in formulas, by the names that typeir, SymPy, PyTorch and JAX give them."""

from collections.abc import Callable

import attrs

from typeir._sizes.division import floor_divide, remainder
from typeir._sizes.extrema import MAX, MIN
from typeir._sizes.polynomial import ONE, ZERO, Polynomial, Ratio, add, multiply, negate
from typeir._support import limits
from typeir._support.errors import InvalidTypeError


@attrs.frozen
class Function:
    """A function from ratios to a ratio."""

    compute: Callable[..., Ratio]
    arity: int | None
    """None for one argument or more."""
    rounds: bool = False
    """Whether it makes a whole number of a fraction."""


def whole(x: Ratio) -> Polynomial:
    """Return the polynomial of a ratio that has no denominator, or raise `InvalidTypeError`."""
    if x[1] != ONE:
        raise InvalidTypeError("dimensions are whole numbers, so divide with //")
    return x[0]


def plus(x: Ratio, y: Ratio) -> Ratio:
    """Return `x + y`."""
    if x[1] == y[1]:
        return add(x[0], y[0]), x[1]
    return add(multiply(x[0], y[1]), multiply(y[0], x[1])), multiply(x[1], y[1])


def times(x: Ratio, y: Ratio) -> Ratio:
    """Return `x * y`."""
    return multiply(x[0], y[0]), multiply(x[1], y[1])


def over(x: Ratio, y: Ratio) -> Ratio:
    """Return `x / y`."""
    if not y[0]:
        raise InvalidTypeError("cannot divide a size by 0")
    return times(x, (y[1], y[0]))


def power(x: Ratio, y: Ratio) -> Ratio:
    """Return `x ** y`, for a constant `y`."""
    exponent = whole(y)
    if exponent and (exponent[0][0] or exponent[0][1] < 0):
        raise InvalidTypeError("an exponent must be an integer from 0")
    count = exponent[0][1] if exponent else 0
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
        "trunc trunctoint": _rounding(_truncated),
        "inttruediv floattruediv": Function(over, 2),
        "pow powbynatural": Function(power, 2),
        "tofloat identity": Function(lambda x: x, 1),
    }.items()
    for name in names.split()
}
"""By name, in lower case."""
