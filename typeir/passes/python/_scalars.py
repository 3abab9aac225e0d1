"""Python's operators on numbers and strings that may not be fully known."""

import math
import operator
from collections.abc import Callable
from typing import Any, Final

from typeir import Dim, InferenceError, InvalidTypeError
from typeir.passes.python import _values as v
from typeir.passes.python._machine import Machine
from typeir.passes.python._values import Ratio, Scalar, Size, Test, Value

RELATIONS: Final = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SAMPLES: Final = {bool: True, int: 2, float: 2.0, complex: 2j, str: "%s"}
_MAX_BITS: Final = 4096
"""The most bits, or characters, in a result that is worked out."""
_MAX_EXACT: Final = 1 << 10
"""The greatest denominator of a float that is taken for a fraction."""


def computed(function: Callable[..., Value], *args: Value, **kwargs: Value) -> Value:
    """Call a pure function on ordinary values. If it raises, so would the program."""
    try:
        return function(*args, **kwargs)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise InferenceError(f"{type(error).__name__}: {error}") from None


def unknown(m: Machine, cls: type, *key: Value) -> Value:
    """Return an unknown scalar, which is the same one for the same operation on the same values."""
    return m.recall((cls, *key, *map(type, key)), lambda: Scalar(cls))  # 1 is not 1.0.


def apply(m: Machine, name: str, *operands: Value) -> Value:
    """Apply a function of `operator`, such as `add`."""
    function = getattr(operator, name)
    if all(map(v.is_concrete, operands)) and not _is_huge(name, *operands):
        return computed(function, *operands)
    classes: list[Any] = list(map(v.scalar_class, operands))
    samples = map(_SAMPLES.get, classes, operands)
    if None in classes:  # Such as None, beside a number that is not known.
        return name == "ne" if name in ("eq", "ne") else computed(function, *samples)
    cls = type(computed(function, *samples))
    is_inverse = name == "pow" and isinstance(operands[1], int | float) and operands[1] < 0
    if is_inverse or (name in ("truediv", "floordiv", "mod") and cls is not str):
        divisor = operands[0 if is_inverse else 1]
        if ratio := as_ratio(divisor) or m.recall(("root of", divisor)):
            m.require(ratio.numerator, "!=", 0)
    try:
        result = _exactly(m, name, cls, operands)
    except InvalidTypeError:  # The formula is past a limit.
        result = None
    if result is None and name == "pow" and classes[1] is not bool:
        return _power(m, cls, *operands)
    return unknown(m, cls, name, *operands) if result is None else result


def as_ratio(value: Value) -> Ratio | None:
    """Return a number as a quotient of sizes, if it is exactly that."""
    if isinstance(value, int | Dim):
        return Ratio(value + 0, 1)
    if isinstance(value, float) and math.isfinite(value):
        numerator, denominator = value.as_integer_ratio()
        return Ratio(numerator, denominator) if denominator <= _MAX_EXACT else None
    return value if isinstance(value, Ratio) else None


def rounded(m: Machine, how: str, value: Value) -> Value:
    """Return `floor`, `ceil` or `trunc` of a number."""
    if v.is_concrete(value):
        return computed(getattr(math, how), value)
    if type(value) is Test:
        return m.fork(value, lambda: 1, lambda: 0)
    if (ratio := as_ratio(value)) is None:
        return value if v.scalar_class(value) is int else unknown(m, int, how, value)
    n, d = ratio.numerator, ratio.denominator
    down, up = n // d, -(-n // d)
    toward_0 = down if d == 1 else Dim.max(down, Dim.min(up, 0))
    return m.sizes.simplify({"floor": down, "ceil": up, "trunc": toward_0}[how])


def _is_huge(name: str, a: Value, b: Value = None) -> bool:
    if name == "mul" and isinstance(b, str):
        a, b = b, a
    if not (isinstance(b, int) and isinstance(a, int | str)):
        return False
    size = len(a) if isinstance(a, str) else a.bit_length()
    growth = {"pow": (size - 1) * b, "lshift": b, "mul": size * b if isinstance(a, str) else size}
    return growth.get(name, 0) > _MAX_BITS


def _power(m: Machine, cls: type, base: Value, exponent: Value) -> Value:
    """The class of a power depends on signs: `2 ** -1` is a float, and `(-1) ** 0.5` complex."""
    is_whole = v.scalar_class(exponent) is int or (type(exponent) is float and exponent % 1 == 0)
    classes = [cls]
    if cls is int and not _is_from_0(m, exponent):
        classes = [float] if isinstance(exponent, int) else [int, float]
    elif cls is float and not is_whole and not _is_from_0(m, base):
        classes = [float, complex]
    results = tuple(unknown(m, each, "pow", base, exponent) for each in classes)
    if type(exponent) is float and exponent > 0 and as_ratio(base):
        m.write(m.known, ("root of", results[0]), as_ratio(base))
    return v.Either(results) if results[1:] else results[0]


def _is_from_0(m: Machine, value: Value) -> bool:
    if ratio := as_ratio(value):
        return m.sizes.proves(ratio.numerator * ratio.denominator, ">=", 0)
    return isinstance(value, float) and value >= 0


def _exactly(m: Machine, name: str, cls: type, operands: tuple[Value, ...]) -> Value:
    """Return the result as a formula in the sizes, or None."""
    ratios: list[Any] = list(map(as_ratio, operands))
    if None in ratios:
        return None
    if name in RELATIONS:
        return _compared(m, RELATIONS[name], *ratios)
    if cls is int:
        return _of_integers(m, name, *(ratio.numerator for ratio in ratios))
    if len(ratios) == 1:
        return {"neg": Ratio(-ratios[0].numerator, ratios[0].denominator)}.get(name)
    (a, b), (c, d) = ((ratio.numerator, ratio.denominator) for ratio in ratios)
    # A float is rounded unless its denominator is a power of 2. One rounding keeps the floor and
    # the ceiling, and so does adding an integer. After more, 1 / 49 * 49 is below 1.
    is_exact = [isinstance(n, int) and n.bit_count() == 1 for n in (b, d)]
    if not (all(is_exact) or (name in ("add", "sub") and 1 in (b, d))):
        return None
    match name:
        case "add" | "sub":
            return Ratio(getattr(operator, name)(a * d, c * b), b * d)
        case "mul":
            return Ratio(a * c, b * d)
        case "truediv" | "floordiv":
            return Ratio(a * d, b * c) if name == "truediv" else Ratio(a * d // (b * c), 1)
    return None


def _compared(m: Machine, relation: str, x: Ratio, y: Ratio) -> Value:
    if not all(m.sizes.proves(ratio.denominator, ">", 0) for ratio in (x, y)):
        return None
    test = Test(x.numerator * y.denominator, relation, y.numerator * x.denominator)
    decided = m.sizes.decide(test.left, relation, test.right)
    return test if decided is None else decided


def _of_integers(m: Machine, name: str, a: Size, b: Size = 0) -> Size | None:
    match name:
        case "add" | "sub" | "mul" | "floordiv" | "mod":
            result = getattr(operator, name)(a, b)
        case "neg" | "pos" | "invert" | "abs":
            result = {"neg": -a, "pos": a, "invert": -a - 1, "abs": Dim.max(a, -a)}[name]
        case "pow" if isinstance(a, Dim) and isinstance(b, int) and 0 <= b < 64:
            result = a**b
        case "lshift" | "rshift" if isinstance(a, Dim) and isinstance(b, int) and 0 <= b < 64:
            result = a * 2**b if name == "lshift" else a // 2**b
        case "and_" if isinstance(b, int) and b >= 0 and (b + 1).bit_count() == 1:
            result = a % (b + 1)
        case _:
            return None
    return m.sizes.shorten(m.sizes.simplify(result))


def as_size(m: Machine, value: Value) -> Size:
    """Return a count that is not fully known, or 0 if it is negative, as a size."""
    if isinstance(value, int | Dim):
        return value
    if v.scalar_class(value) not in (int, bool) and value is not v.UNKNOWN:
        raise InferenceError("TypeError: an integer is needed")
    size: Size = m.fresh() if value is v.UNKNOWN else m.recall(("size", value), m.fresh)
    return size


def as_integer(m: Machine, value: Value) -> Size:
    """Return an integer that is not fully known as a formula. No one name can be negative."""
    if isinstance(value, int | Dim):
        return value
    negative = m.fresh() if value is v.UNKNOWN else m.recall(("negative", value), m.fresh)
    return as_size(m, value) - negative
