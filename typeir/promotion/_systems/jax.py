"""JAX 0.10 with 64-bit types on: a lattice in which literals have their own places."""

from typeir._types import number_table as n
from typeir._types.numbers import Float, Number, UInt, real_part
from typeir.promotion._lattice import Lattice
from typeir.promotion._rule_parts import Operators, is_inexact
from typeir.promotion._rule_set import RuleSet
from typeir.promotion._witness import WIDE_DEFAULTS

_SMALL_FLOATS = [t for t in n.NUMBER_TYPES if isinstance(t, Float) and t.bits < 16]
_SMALL_INTEGERS = (n.int2, n.int4, n.uint2, n.uint4)

_ORDER = Lattice(
    {
        n.bool_: [n.weak_int],
        n.weak_int: [n.uint8, n.int8, *_SMALL_INTEGERS],
        n.uint8: [n.uint16, n.int16],
        n.uint16: [n.uint32, n.int32],
        n.uint32: [n.uint64, n.int64],
        n.uint64: [n.weak_float],
        n.int8: [n.int16],
        n.int16: [n.int32],
        n.int32: [n.int64],
        n.int64: [n.weak_float],
        n.weak_float: [n.float16, n.bfloat16, n.weak_complex, *_SMALL_FLOATS],
        n.float16: [n.float32],
        n.bfloat16: [n.float32],
        n.float32: [n.float64, n.complex64],
        n.float64: [n.complex128],
        n.weak_complex: [n.complex64],
        n.complex64: [n.complex128],
    }
)


def _inexact(t: Number) -> Number | None:
    if is_inexact(t):
        return t
    if t.weak:
        return n.weak_float
    return None if t.bits == 2 else n.float64 if t.bits == 64 else n.float32


def sum_type(t: Number) -> Number | None:
    """Return the type of a sum of `t`s."""
    if is_inexact(t):
        return WIDE_DEFAULTS.get(t, t)
    return None if t in _SMALL_INTEGERS else n.uint64 if isinstance(t, UInt) else n.int64


OPERATORS = Operators(
    divide=lambda t: _inexact(t) or t,  # The 2-bit integers divide as integers.
    float_math=_inexact,
    sum=sum_type,
    abs=lambda t: None if t in (n.int2, n.int4) else real_part(t),
)

RULES = RuleSet(
    name="jax", types=_ORDER.types, rule=_ORDER.join, defaults=WIDE_DEFAULTS, operators=OPERATORS
)
