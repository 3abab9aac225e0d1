"""Arithmetic on the items of small tensors, as a runtime does it, whether or not they are symbolic.

Each function gives None where it cannot be certain.
"""

import math
import struct
from fractions import Fraction
from typing import Final, NamedTuple

import typeir as ti
from typeir import Dim, Type
from typeir.passes.onnx._values import Item, Size
from typeir.shapes import Sizes

FLOAT_CODES: Final[dict[Type, str]] = {ti.float16: "e", ti.float32: "f", ti.float64: "d"}
INTEGER_RANGES: Final[dict[Type, tuple[int, int]]] = {
    **{ti.Int(bits): (-(1 << bits - 1), (1 << bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{ti.UInt(bits): (0, (1 << bits) - 1) for bits in (8, 16, 32, 64)},
}
_MAX_EXACT_DENOMINATOR: Final = 64
_MAX_NUMERATOR: Final = 1000
_HARMLESS_ERROR: Final = Fraction(1, 1 << 25)
"""A float32 product that should be an integer still rounds to it, with a factor this far off."""


class Ratio(NamedTuple):
    """A symbolic float: a quotient with a positive denominator."""

    numerator: Size
    denominator: Size
    is_exact: bool = True
    """If not, it was rounded once. That keeps its floor and ceiling, which no second step would."""
    has_ceiling: bool = True
    """Not if a factor was rounded up so far that 25 * 0.6 is above 15."""


def is_number(item: Item) -> bool:
    """Whether an item is a constant."""
    return isinstance(item, (int, float))


def fit(sizes: Sizes, item: Item, element: Type) -> Item:
    """Return an exact result as a tensor of `element` holds it."""
    if item is None or element is ti.bool_:
        return item
    if element in INTEGER_RANGES:
        low, high = INTEGER_RANGES[element]
        if isinstance(item, int):
            return (item - low) % (high - low + 1) + low
        if element is ti.int64 or element is ti.int32:  # Sizes are taken to fit these.
            return item
        return item if sizes.proves(item, ">=", low) and sizes.proves(item, "<=", high) else None
    if not is_number(item):
        return item if element is ti.float32 or element is ti.float64 else None
    return rounded(item, element)


def rounded(number: float, element: Type) -> float | None:
    """Return the nearest float of a format, if it is finite."""
    try:
        code = FLOAT_CODES[element]
        result: float = struct.unpack(code, struct.pack(code, number))[0]
    except (KeyError, OverflowError):
        return None
    return result if math.isfinite(result) else None


def cast(sizes: Sizes, item: Item, source: Type, target: Type) -> Item:
    """Return an item as `Cast` converts it."""
    if item is None or source is target:
        return item
    if target is ti.bool_:
        return negation(equal(sizes, item, 0))
    if target in INTEGER_RANGES and isinstance(item, (float, Ratio)):
        whole = int(item) if isinstance(item, float) else quotient(sizes, *item[:2])
        fitted = fit(sizes, whole, target)
        return fitted if fitted == whole else None  # Out of range, it is undefined.
    return fit(sizes, item, target)


def quotient(sizes: Sizes, a: Size, b: Size) -> Size | None:
    """Divide integers, and round toward zero."""
    if b == 0:
        return None
    if not sizes.proves(b, ">=", 0):
        return quotient(sizes, -a, -b) if sizes.proves(b, "<=", 0) else None
    if sizes.proves(a, ">=", 0):
        return a // b
    if sizes.proves(a, "<=", 0):
        return -(-a // b)
    return Dim.max(a // b, Dim.min(-(-a // b), 0))


def least(sizes: Sizes, a: Item, b: Item) -> Item:
    """Return the lesser of two items."""
    if is_number(a) and is_number(b):
        return min(a, b)
    a, b = whole(a), whole(b)
    if a is None or b is None:
        return None
    return a if sizes.proves(a, "<=", b) else b if sizes.proves(b, "<=", a) else Dim.min(a, b)


def greatest(sizes: Sizes, a: Item, b: Item) -> Item:
    """Return the greater of two items."""
    if is_number(a) and is_number(b):
        return max(a, b)
    a, b = whole(a), whole(b)
    if a is None or b is None:
        return None
    return a if sizes.proves(a, ">=", b) else b if sizes.proves(b, ">=", a) else Dim.max(a, b)


def whole(item: Item) -> Size | None:
    """Return an item as an int or a `Dim`, if it is an integer."""
    if isinstance(item, float):
        return int(item) if item.is_integer() else None
    return None if isinstance(item, Ratio) else item


def less(sizes: Sizes, a: Item, b: Item) -> Size | None:
    """Return 1 if `a < b` and else 0, as a formula where it depends on the sizes."""
    if is_number(a) and is_number(b):
        return int(a < b)
    p, q = exact(a), exact(b)
    if p is None or q is None:
        return None
    gap = q.numerator * p.denominator - p.numerator * q.denominator
    if sizes.proves(gap, ">", 0):
        return 1
    return 0 if sizes.proves(gap, "<=", 0) else Dim.min(greatest(sizes, gap, 0), 1)


def equal(sizes: Sizes, a: Item, b: Item) -> Size | None:
    """Return 1 if `a == b` and else 0, as a formula where it depends on the sizes."""
    if a == b or (is_number(a) and is_number(b)):
        return int(a == b)
    below = less(sizes, a, b)
    above = 0 if below == 1 else less(sizes, b, a)
    return None if below is None or above is None else 1 - below - above


def negation(truth: Size | None) -> Size | None:
    """Return the opposite of a bool."""
    return None if truth is None else 1 - truth


def choose(sizes: Sizes, truth: Item, a: Item, b: Item) -> Item:
    """Return `a if truth else b`."""
    if isinstance(truth, int) or a == b:
        return b if truth == 0 else a
    a, b = whole(a), whole(b)
    if truth is None or a is None or b is None:
        return None
    if truth in (less(sizes, a, b), negation(less(sizes, b, a))):
        return Dim.min(a, b)
    if truth in (less(sizes, b, a), negation(less(sizes, a, b))):
        return Dim.max(a, b)
    return b + truth * (a - b)


def exact(item: Item) -> Ratio | None:
    """Return an item as a ratio, if sums and products of it need no rounding."""
    if isinstance(item, Ratio):
        return item if item.is_exact else None
    if isinstance(item, float):
        numerator, denominator = item.as_integer_ratio()
        is_plain = denominator <= _MAX_EXACT_DENOMINATOR and abs(item) < 1 << 24
        return Ratio(numerator, denominator) if is_plain else None
    return None if item is None else Ratio(item, 1)


def simplest_fraction(scale: float) -> tuple[Fraction, bool] | None:
    """Return the simplest fraction that rounds to a float32, if products keep their floor.

    The flag says whether they keep their ceiling too.
    """
    for limit in (1, 16, 1 << 8, 1 << 16) if scale > 0 else ():
        fraction = Fraction(scale).limit_denominator(limit)
        is_simple = limit == 1 or fraction.numerator <= _MAX_NUMERATOR
        if is_simple and rounded(float(fraction), ti.float32) == scale:
            error = Fraction(scale) / fraction - 1  # With 1.3 it is too low: 90 * 1.3 is below 117.
            return (fraction, error <= _HARMLESS_ERROR) if error >= -_HARMLESS_ERROR else None
    return None


def _float(numerator: Size, denominator: Size) -> Item:
    if denominator == 1:
        return numerator
    is_binary = isinstance(denominator, int) and _MAX_EXACT_DENOMINATOR % denominator == 0
    return Ratio(numerator, denominator, is_binary)


def float_sum(a: Item, b: Item, sign: int = 1) -> Item:
    """Add or subtract floats, of which one is symbolic."""
    p, q = exact(a), exact(b)
    return p and q and _float(p[0] * q[1] + sign * q[0] * p[1], p[1] * q[1])


def float_product(sizes: Sizes, a: Item, b: Item, element: Type) -> Item:
    """Multiply floats, of which one is symbolic."""
    if is_number(a):
        a, b = b, a
    p, q = exact(a), exact(b)
    if p and q:
        return _float(p[0] * q[0], p[1] * q[1])
    simple = simplest_fraction(b) if is_number(b) and element is ti.float32 else None
    if not (p and simple and sizes.proves(p[0], ">=", 0)):
        return None
    numerator, denominator = simple[0].as_integer_ratio()
    return Ratio(p[0] * numerator, p[1] * denominator, False, simple[1])


def float_quotient(sizes: Sizes, a: Item, b: Item) -> Item:
    """Divide floats, of which one is symbolic."""
    p, q = exact(a), exact(b)
    sign = q and (sizes.proves(q[0], ">", 0) - sizes.proves(q[0], "<", 0))
    return _float(sign * p[0] * q[1], sign * p[1] * q[0]) if p and q and sign else None


def floor(x: Item) -> Item:
    """Round an item down."""
    if isinstance(x, Ratio):
        return x.numerator // x.denominator
    return math.floor(x) if is_number(x) else x


def ceiling(x: Item) -> Item:
    """Round an item up."""
    if isinstance(x, Ratio):
        return -(-x.numerator // x.denominator) if x.has_ceiling else None
    return math.ceil(x) if is_number(x) else x
