"""MindSpore 2.10: a lattice, whose result is never left weak."""

from collections.abc import Sequence

from typeir._types import number_table as n
from typeir._types.numbers import Number
from typeir.promotion._lattice import Lattice
from typeir.promotion._rule_set import RuleSet

_DEFAULTS: dict[Number, Number] = {n.weak_int: n.int64, n.weak_float: n.float32}

_ORDER = Lattice(
    {
        n.bool_: [n.weak_int, n.uint16, n.uint32, n.uint64],
        n.weak_int: [n.uint8, n.int8],
        n.uint8: [n.int16],
        n.int8: [n.int16],
        n.int16: [n.int32],
        n.int32: [n.int64],
        n.int64: [n.weak_float],
        n.weak_float: [n.float16, n.bfloat16],
        n.float16: [n.float32],
        n.bfloat16: [n.float32],
        n.float32: [n.float64, n.complex64],
        n.float64: [n.complex128],
        n.complex64: [n.complex128],
    }
)


def _promote(numbers: Sequence[Number]) -> Number | None:
    result = _ORDER.join(numbers)
    return result and _DEFAULTS.get(result, result)


RULES = RuleSet(
    name="mindspore", types=_ORDER.types, rule=_promote, keeps_literals=True, defaults=_DEFAULTS
)
