"""The array API standard, 2025.12: bools, integers and floats do not mix."""

from typeir._types import number_table as n
from typeir.promotion._rule_set import RuleSet
from typeir.promotion._witness import WIDE_DEFAULTS

RULES = RuleSet.from_lattice(
    "array_api",
    {
        n.bool_: [],
        n.weak_int: [n.uint8, n.int8, n.weak_float],
        n.uint8: [n.uint16, n.int16],
        n.uint16: [n.uint32, n.int32],
        n.uint32: [n.uint64, n.int64],
        n.int8: [n.int16],
        n.int16: [n.int32],
        n.int32: [n.int64],
        n.weak_float: [n.float32, n.weak_complex],
        n.float32: [n.float64, n.complex64],
        n.float64: [n.complex128],
        n.weak_complex: [n.complex64],
        n.complex64: [n.complex128],
    },
    WIDE_DEFAULTS,
)
