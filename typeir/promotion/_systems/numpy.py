"""NumPy 2: the first type that is safe for every array. A literal counts only by its category."""

from collections.abc import Sequence
from typing import cast

from typeir._types import number_table as n
from typeir._types.casting import can_cast
from typeir._types.numbers import Float, Number, UInt, real_part
from typeir.promotion._rule_parts import Operators, category, first_that_holds, is_inexact
from typeir.promotion._rule_set import RuleSet
from typeir.promotion._witness import WIDE_DEFAULTS

_ORDER = (
    *(n.bool_, n.int8, n.uint8, n.int16, n.uint16, n.int32, n.uint32, n.int64, n.uint64),
    *(n.float16, n.float32, n.float64, n.complex64, n.complex128),
)


def _is_safe(source: Number, target: Number) -> bool:
    # NumPy calls float64 safe for the 64-bit integers, though it rounds them.
    return can_cast(source, target) or (not is_inexact(source) and real_part(target) is n.float64)


def _first_safe(*arrays: Number) -> Number:
    return cast(Number, first_that_holds(_ORDER, _is_safe)(arrays))


def _promote(numbers: Sequence[Number]) -> Number:
    result = _first_safe(*(t for t in numbers if not t.weak))
    highest = max(numbers, key=category)
    if category(highest) <= category(result):
        return result
    # A complex literal keeps the precision of a float.
    return _first_safe(result, n.complex64) if isinstance(result, Float) else WIDE_DEFAULTS[highest]


def _divide(t: Number) -> Number:
    return t if is_inexact(t) else n.weak_float if t.weak else n.float64


def _sum(t: Number) -> Number:
    if is_inexact(t):
        return WIDE_DEFAULTS.get(t, t)
    return n.uint64 if isinstance(t, UInt) else n.int64


def _kind(t: Number) -> tuple[int, bool]:
    """Order the kinds of `same_kind` casting, where unsigned is below signed."""
    return category(t), not isinstance(t, UInt)


RULES = RuleSet(
    name="numpy",
    types=(*_ORDER, *WIDE_DEFAULTS),
    rule=_promote,
    keeps_literals=True,
    defaults=WIDE_DEFAULTS,
    operators=Operators(
        divide=_divide,
        float_math=lambda t: _first_safe(WIDE_DEFAULTS.get(t, t), n.float16),
        sum=_sum,
        abs=real_part,
        can_store=lambda result, target: _kind(result) <= _kind(target),
    ),
)
