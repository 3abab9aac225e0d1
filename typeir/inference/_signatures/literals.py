"""How the type of a literal gives way to the type that is asked for."""

import math
from typing import Any

from typeir._sizes.bounds import ANY_SIZES
from typeir._sizes.dims import Dim, to_polynomial
from typeir._types.base import Role, Type
from typeir._types.meta_types import Literal, Optional
from typeir._types.number_table import WEAK_TYPES
from typeir._types.numbers import Bool, Complex, Float, Int, Number, UInt, real_part
from typeir._types.rewriting import Rewriter
from typeir.inference._order import is_subtype
from typeir.promotion._operands import category

_WEAK_UNDER: dict[Type, Type] = {type(t)(): t for t in WEAK_TYPES}


def literals_below(t: Type) -> list[Type]:
    """Return the types of the literals that `t` stands for."""
    if isinstance(t, Optional):
        t = t.element._supertype() or t
    return [weak for weak in WEAK_TYPES if is_subtype(weak, t)]


def adopt(literal: Type, wanted: Type) -> Type | None:
    """Return what a literal becomes where a number is wanted, or None if that would drop a part."""
    if not (isinstance(literal, Number) and literal.weak):
        return None
    if isinstance(wanted, Optional):
        return adopt(literal, wanted.element)
    number = wanted._operand() if isinstance(wanted, Number) else None
    if not isinstance(number, Bool | Int | UInt | Float | Complex):
        return None
    return _WEAK_UNDER.get(wanted, wanted) if category(literal) <= category(number) else None


def holds(t: Type, literal: Literal) -> bool:
    """Whether a constant may be within the range of `t`. Only a number of known width has one."""
    number: Any = t.element if isinstance(t, Optional) else t
    number, value = real_part(number._operand()), literal.value
    if not isinstance(number, Int | UInt | Float) or not number.bits or isinstance(value, str):
        return True
    if isinstance(value, Dim):
        low, high = ANY_SIZES.bounds(to_polynomial(value))
        return low <= number.max and high >= number.min
    if isinstance(number, Float) and isinstance(value, float) and not math.isfinite(value):
        return number.format.has_nan if math.isnan(value) else number.format.has_infinity
    return number.min <= value <= number.max


def without_constants(t: Type) -> Type:
    """Return `t` with its supertype in the place of each `Literal`, as a variable takes it."""
    forgotten: Type = _ConstantForgetter()(t) if t._depth else t._supertype() or t
    return forgotten


class _ConstantForgetter(Rewriter):
    def replace(self, part: Type | Dim) -> object:
        if isinstance(part, Dim) or Role.CONTRAVARIANT in part._roles.values():
            return part
        return part._supertype() or super().replace(part)
