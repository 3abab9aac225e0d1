"""PyTorch 2.13: three tiers, which are tensors with dimensions, tensors of rank 0, and literals.

Each tier is promoted apart, and a lower one counts only if it brings a higher category.
"""

from collections.abc import Sequence

from typeir._types import number_table as n
from typeir._types.numbers import Complex, Float, Number, real_part
from typeir.promotion._lattice import Lattice
from typeir.promotion._rule_parts import Operators, category, folding, is_inexact
from typeir.promotion._rule_set import RuleSet

_DEFAULTS: dict[Number, Number] = {
    n.weak_int: n.int64,
    n.weak_float: n.float32,
    n.weak_complex: n.complex64,
}

_ORDER = Lattice(
    {
        n.bool_: [n.uint8, n.int8],
        n.uint8: [n.int16],
        n.int8: [n.int16],
        n.int16: [n.int32],
        n.int32: [n.int64],
        n.int64: [n.float16, n.bfloat16],
        n.float16: [n.float32, n.complex32],
        n.bfloat16: [n.float32],
        n.float32: [n.float64, n.complex64],
        n.float64: [n.complex128],
        n.complex32: [n.complex64],
        n.complex64: [n.complex128],
    }
)
# Outside the lattice: these mix only with its real floats,
_UNSIGNED = (n.uint16, n.uint32, n.uint64)
# and these with nothing.
_FLOAT8 = (n.float8_e4m3fn, n.float8_e4m3fnuz, n.float8_e5m2, n.float8_e5m2fnuz, n.float8_e8m0fnu)


def _pair(a: Number, b: Number) -> Number | None:
    if a is b:
        return a
    if a in _FLOAT8 or b in _FLOAT8:
        return None
    if a in _UNSIGNED or b in _UNSIGNED:
        return next((t for t in (a, b) if isinstance(t, Float)), None)
    return _ORDER.join([a, b])


def _across_tiers(lower: Number, higher: Number) -> Number | None:
    if category(lower) <= category(higher):
        return higher
    if isinstance(lower, Complex):
        # A float keeps its precision.
        return _pair(higher, n.complex32) if isinstance(higher, Float) else lower
    return _pair(higher, lower)


def _promote(numbers: Sequence[Number], rank_0: Sequence[Number] = ()) -> Number | None:
    tiers = [_DEFAULTS[t] for t in numbers if t.weak], rank_0, [t for t in numbers if not t.weak]
    results = [folding(_pair)(tier) for tier in tiers if tier]
    return None if None in results else folding(_across_tiers)([t for t in results if t])


def _inexact(t: Number) -> Number:
    return _DEFAULTS.get(t, t) if is_inexact(t) else n.float32


RULES = RuleSet(
    name="torch",
    types=(*_ORDER.types, *_UNSIGNED, *_FLOAT8, *_DEFAULTS),
    rule=_promote,
    rank_0_rule=_promote,
    keeps_literals=True,
    defaults=_DEFAULTS,
    operators=Operators(
        divide=lambda t: max(t, n.weak_float, key=category) if t.weak else _inexact(t),
        float_math=_inexact,
        sum=lambda t: _DEFAULTS.get(t, t) if is_inexact(t) else n.int64,
        abs=lambda t: None if t is n.bool_ else real_part(t),
        can_store=lambda result, target: category(result) <= category(target),
    ),
)
