"""How the type of a literal gives way to the type that is asked for."""

from typeir._types.base import Type
from typeir._types.number_table import WEAK_TYPES
from typeir._types.numbers import Bool, Complex, Float, Int, Number, UInt
from typeir.inference._order import is_subtype
from typeir.promotion._rule_parts import category

_WEAK_UNDER: dict[Type, Type] = {type(t)(): t for t in WEAK_TYPES}


def is_weak(t: Type) -> bool:
    """Whether `t` is the type of a literal."""
    return t in WEAK_TYPES


def literals_below(t: Type) -> list[Type]:
    """Return the types of the literals that `t` stands for."""
    return [weak for weak in WEAK_TYPES if is_subtype(weak, t)]


def adopt(literal: Type, wanted: Type) -> Type | None:
    """Return what a literal becomes where a number is wanted, or None if that would drop a part."""
    if not (isinstance(literal, Number) and literal.weak):
        return None
    if not isinstance(wanted, Bool | Int | UInt | Float | Complex):
        return None
    return _WEAK_UNDER.get(wanted, wanted) if category(literal) <= category(wanted) else None
