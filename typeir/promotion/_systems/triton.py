"""Triton 3.9: C's ranks without its promotion to int. A literal counts only by its category."""

from collections.abc import Sequence

from typeir._types import number_table as n
from typeir._types.numbers import Number, UInt
from typeir.promotion._rule_parts import OfOperands, Operators, category, folding, is_inexact, width
from typeir.promotion._rule_set import RuleSet

_DEFAULTS: dict[Number, Number] = {n.weak_int: n.int32, n.weak_float: n.float32}
# Each from low to high.
_INTEGERS = (n.bool_, n.int8, n.uint8, n.int16, n.uint16, n.int32, n.uint32, n.int64, n.uint64)
_FLOATS = (n.bfloat16, n.float16, n.float32, n.float64)
_FLOAT8 = (n.float8_e4m3fn, n.float8_e4m3fnuz, n.float8_e5m2, n.float8_e5m2fnuz)
_ORDER = (*_INTEGERS, *_FLOAT8, *_FLOATS)


def _pair(a: Number, b: Number) -> Number | None:
    low, high = sorted((a, b), key=_ORDER.index)
    if low is high:
        return high
    if high in _FLOAT8:
        return n.float16 if low in _FLOAT8 else None
    return n.float32 if high is n.bfloat16 else high


def _that_count(numbers: Sequence[Number]) -> list[Number]:
    """Return the concrete operands, and the default of a literal of a higher category than all."""
    concrete = [t for t in numbers if not t.weak]
    highest = max([*concrete, *numbers], key=category)
    return [*concrete, _DEFAULTS[highest]] if highest.weak else concrete


def _is_unsigned(t: Number) -> bool:
    return t is n.bool_ or isinstance(t, UInt)


def _divide(*numbers: Number) -> Number | None:
    if all(t.weak for t in numbers):
        return n.weak_float
    operands = _that_count(numbers)
    if not any(map(is_inexact, operands)) and len(set(map(_is_unsigned, operands))) > 1:
        return None
    return n.float64 if n.float64 in operands else n.float32


def _float_math(t: Number) -> Number | None:
    return _DEFAULTS.get(t, t) if t in (n.weak_float, n.float32, n.float64) else None


def _sum(t: Number) -> Number:
    if t.weak or is_inexact(t) or width(t) >= 32:
        return _DEFAULTS.get(t, t)
    return n.uint32 if _is_unsigned(t) else n.int32


RULES = RuleSet(
    name="triton",
    types=(*_ORDER, *_DEFAULTS),
    rule=lambda numbers: folding(_pair)(_that_count(numbers)),
    keeps_literals=True,
    defaults=_DEFAULTS,
    operators=Operators(
        divide=OfOperands(_divide),
        float_math=_float_math,
        sum=_sum,
        abs=lambda t: _DEFAULTS.get(t, t),
    ),
)
