"""Arithmetic on the items of small tensors, as a runtime does it, whether or not they are symbolic.

Each function gives None where it cannot be certain.
"""

import contextlib
import functools
import math
import operator
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Final

import numpy

import typeir as ti
from typeir import Dim, InferenceError, Type
from typeir._support.caches import memoized
from typeir.passes.onnx._call import Node
from typeir.passes.onnx._values import Item, Ratio, Size
from typeir.shapes import Sizes

FLOAT_CODES: Final[dict[Type, str]] = {ti.float16: "e", ti.float32: "f", ti.float64: "d"}
INTEGER_RANGES: Final[dict[Type, tuple[int, int]]] = {
    **{ti.Int(bits): (-(1 << bits - 1), (1 << bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{ti.UInt(bits): (0, (1 << bits) - 1) for bits in (8, 16, 32, 64)},
}
HUGE: Final = 1 << 30
"""With a constant so large, arithmetic on a size may wrap around."""
_MAX_EXACT_DENOMINATOR: Final = 64
_LONGEST_AXIS: Final = 1 << 20
"""A formula that passed through a float must be exact up to this, unless an axis has a bound."""
_LAST_INTEGER: Final[dict[Type, int]] = {ti.float32: 1 << 24, ti.float64: 1 << 53}
"""Up to this, a format holds every integer."""
_CHUNK: Final = 1 << 14


def is_number(item: Item) -> bool:
    """Whether an item is a constant."""
    return isinstance(item, (int, float))


def fit(call: Node, item: Item, element: Type) -> Item:
    """Return an exact result as a tensor of `element` holds it."""
    if item is None or element is ti.bool_:
        return item
    if element in INTEGER_RANGES:
        low, high = INTEGER_RANGES[element]
        if isinstance(item, int):
            return (item - low) % (high - low + 1) + low
        if element is ti.int64 or element is ti.int32:  # Sizes are taken to fit these.
            return item
        return item if _is_within(call.sizes, item, low, high) else None
    if is_number(item):
        return rounded(item, element)
    top, last = item.numerator if isinstance(item, Ratio) else item, _LAST_INTEGER.get(element)
    if isinstance(item, Ratio) and item.format is element:
        return item
    return item if last and _is_within(_short_axes(call, top), top, -last, last) else None


def _is_within(sizes: Sizes, size: Size, low: int, high: int) -> bool:
    return sizes.proves(size, ">=", low) and sizes.proves(size, "<=", high)


def _longest(sizes: Sizes, axis: Size, default: int = _LONGEST_AXIS) -> int:
    """Return the length up to which a formula for an axis must be exact."""
    high = sizes.bounds(axis)[1]
    return default if high is None or high >= INTEGER_RANGES[ti.int32][1] else high


def _short_axes(call: Node, size: Size) -> Sizes:
    """Return a `Sizes` in which each axis that a formula is made of is at most its `_longest`."""
    names, short = size.symbols if isinstance(size, Dim) else frozenset(), Sizes()
    for axis in (*map(Dim, sorted(names)), *(n for n in call.axes if n.symbols <= names)):
        with contextlib.suppress(InferenceError):
            short.assume(axis, "<=", _longest(call.sizes, axis))
    return short


def rounded(number: float, element: Type) -> float | None:
    """Return the nearest float of a format, if it is finite."""
    try:
        code = FLOAT_CODES[element]
        result: float = struct.unpack(code, struct.pack(code, number))[0]
    except (KeyError, OverflowError):
        return None
    return result if math.isfinite(result) else None


def cast(call: Node, item: Item, source: Type, target: Type) -> Item:
    """Return an item as `Cast` converts it."""
    if item is None or source is target:
        return item
    if target is ti.bool_:
        return negation(equal(call, item, 0))
    if target in INTEGER_RANGES and isinstance(item, (float, Ratio)):
        whole = int(item) if isinstance(item, float) else quotient(call, *item[:2])
        fitted = fit(call, whole, target)
        return fitted if fitted == whole else None  # Out of range, it is undefined.
    return fit(call, item, target)


def quotient(call: Node, a: Size, b: Size) -> Size | None:
    """Divide integers, and round toward zero."""
    if b == 0:
        return None
    if not call.proves(b, ">=", 0):
        return quotient(call, -a, -b) if call.proves(b, "<=", 0) else None
    if call.proves(a, ">=", 0):
        return a // b
    return -(-a // b) if call.proves(a, "<=", 0) else Dim.max(a // b, Dim.min(-(-a // b), 0))


def _pick(relation: str, call: Node, a: Item, b: Item) -> Item:
    """Return the item that has a relation to the other."""
    if is_number(a) and is_number(b):
        return (min if relation == "<=" else max)(a, b)
    a, b = whole(a), whole(b)
    pick = Dim.min if relation == "<=" else Dim.max
    return a if call.proves(a, relation, b) else b if call.proves(b, relation, a) else pick(a, b)


least: Final = functools.partial(_pick, "<=")
greatest: Final = functools.partial(_pick, ">=")


def whole(item: Item) -> Size | None:
    """Return an item as an int or a `Dim`, if it is an integer."""
    if isinstance(item, float):
        return int(item) if item.is_integer() else None
    return None if isinstance(item, Ratio) else item


def less(call: Node, a: Item, b: Item) -> Size | None:
    """Return 1 if `a < b` and else 0, as a formula where it depends on the sizes."""
    if is_number(a) and is_number(b):
        return int(a < b)
    p, q = exact(a), exact(b)
    if p is None or q is None:
        return None
    gap = q.numerator * p.denominator - p.numerator * q.denominator
    if call.proves(gap, ">", 0):
        return 1
    return 0 if call.proves(gap, "<=", 0) else Dim.min(greatest(call, gap, 0), 1)


def equal(call: Node, a: Item, b: Item) -> Size | None:
    """Return 1 if `a == b` and else 0, as a formula where it depends on the sizes."""
    if (a == b and not isinstance(a, Ratio)) or (is_number(a) and is_number(b)):
        return int(a == b)
    below = less(call, a, b)
    above = 0 if below == 1 else less(call, b, a)
    return None if below is None or above is None else 1 - below - above


def negation(truth: Size | None) -> Size | None:
    """Return the opposite of a bool."""
    return None if truth is None else 1 - truth


def choose(call: Node, truth: Item, a: Item, b: Item) -> Item:
    """Return `a if truth else b`."""
    if isinstance(truth, int) or a == b:
        return b if truth == 0 else a
    a, b = whole(a), whole(b)
    if truth is None or a is None or b is None:
        return None
    if truth in (less(call, a, b), negation(less(call, b, a))):
        return Dim.min(a, b)
    if truth in (less(call, b, a), negation(less(call, a, b))):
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


@memoized()
def _as_fraction(scale: float, longest: int) -> Ratio | None:
    """Return the simplest fraction that rounds to a float32, if it can stand for it.

    It can if, for each integer up to `longest`, float32's product has the floor of the exact one.
    """
    last = _LAST_INTEGER[ti.float32]
    near = (Fraction(scale).limit_denominator(1 << bits) for bits in (0, 4, 8, 16))
    fraction = next((f for f in near if rounded(float(f), ti.float32) == scale), 0)
    if fraction <= 0 or longest > last:
        return None
    top, bottom = fraction.as_integer_ratio()
    # Below this, two roundings cannot cross an integer, and only whole products need a look.
    step, has_ceiling = bottom if top * longest < last // 2 else 1, True
    is_exact = fraction == scale and top * longest <= last
    for start in () if is_exact else range(0, longest + 1, _CHUNK * step):
        n = numpy.arange(start, min(start + _CHUNK * step, longest + 1), step, dtype=float)
        product, wanted = (n * scale).astype("float32"), n * top / bottom
        if (numpy.floor(product) != numpy.floor(wanted)).any():
            return None
        has_ceiling = has_ceiling and (numpy.ceil(product) == numpy.ceil(wanted)).all()
    return Ratio(top, bottom, False, bool(has_ceiling), ti.float32)


def scaled(call: Node, size: Dim, scale: float) -> Size:
    """Return the floor of an axis times a positive float32: a formula, or a name with bounds."""
    longest = _longest(call.sizes, size, int(_LONGEST_AXIS / max(scale, 1)))
    if ratio := _as_fraction(scale, longest):
        return size * ratio.numerator // ratio.denominator
    below, above = (int(scale * 4096 * (1 + error)) for error in (-1e-6, 1e-6))
    return call.fresh(size * below // 4096, size * (above + 1) // 4096)


def _float(numerator: Size, denominator: Size) -> Item:
    if denominator == 1:
        return numerator
    is_binary = isinstance(denominator, int) and _MAX_EXACT_DENOMINATOR % denominator == 0
    return Ratio(numerator, denominator, is_binary)


def _combine(exactly: Callable[[Any, Any], Item], call: Node, a: Item, b: Item) -> Item:
    """Add, subtract or multiply."""
    if is_number(a) and is_number(b):
        return exactly(a, b)
    if call.element not in FLOAT_CODES:
        may_wrap = any(is_number(item) and abs(item) >= HUGE for item in (a, b))
        return None if may_wrap else exactly(a, b)
    if exactly is operator.mul:
        return _float_product(call, *((b, a) if is_number(a) else (a, b)))
    p, q = exact(a), exact(b)
    return p and q and _float(exactly(p[0] * q[1], q[0] * p[1]), p[1] * q[1])


add: Final = functools.partial(_combine, operator.add)
subtract: Final = functools.partial(_combine, operator.sub)
multiply: Final = functools.partial(_combine, operator.mul)


def _float_product(call: Node, a: Item, b: Item) -> Item:
    p, q = exact(a), exact(b)
    product = fit(call, _float(p[0] * q[0], p[1] * q[1]), call.element) if p and q else None
    if product is not None or not (type(a) is Dim and is_number(b) and call.element is ti.float32):
        return product
    longest = _short_axes(call, a).bounds(a)[1]
    ratio = _as_fraction(b, longest) if longest and call.proves(a, ">=", 0) else None
    return ratio and ratio._replace(numerator=a * ratio.numerator)


def divide(call: Node, a: Item, b: Item) -> Item:
    """Divide integers or floats."""
    if call.element not in FLOAT_CODES:
        return quotient(call, a, b)
    if is_number(a) and is_number(b):
        return a / b if b else None
    p, q = exact(a), exact(b)
    sign = q and (call.proves(q[0], ">", 0) - call.proves(q[0], "<", 0))
    return _float(sign * p[0] * q[1], sign * p[1] * q[0]) if p and q and sign else None


def floor(call: Node, x: Item) -> Item:
    """Round an item down."""
    if isinstance(x, Ratio):
        return x.numerator // x.denominator
    return math.floor(x) if is_number(x) else x


def ceiling(call: Node, x: Item) -> Item:
    """Round an item up."""
    if isinstance(x, Ratio):
        return -(-x.numerator // x.denominator) if x.has_ceiling else None
    return math.ceil(x) if is_number(x) else x
