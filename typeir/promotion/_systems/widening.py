"""The default: the order of `priority`, but a result holds each operand of its own kind."""

from typeir._types import number_table as n
from typeir.promotion._rule_set import RuleSet

RULES = RuleSet.from_lattice(
    "widening",
    {
        n.bool_: [n.weak_int],
        n.weak_int: [n.uint8, n.int8],
        n.uint8: [n.int16],
        n.int8: [n.int16],
        n.int16: [n.int32],
        n.int32: [n.int64],
        n.int64: [n.weak_float],
        n.weak_float: [n.float16, n.bfloat16],
        n.float16: [n.float32],
        n.float32: [n.float64],
        n.float64: [],
        n.bfloat16: [n.float32],
    },
    {n.weak_int: n.int64, n.weak_float: n.float32},
)
