"""The wording of a refusal: why, and what would work."""

from collections.abc import Sequence

from typeir._support.errors import brief, one_of
from typeir._types.base import Type
from typeir._types.number_table import NUMBER_TYPES
from typeir._types.numbers import Number, is_concrete
from typeir.promotion._explain import keeps_values
from typeir.promotion._operands import Category, category, element_of, is_specific, width
from typeir.promotion._registry import RULE_SETS
from typeir.promotion._rule_set import RuleSet
from typeir.promotion._systems import ADVISED


def why_refused(rules: RuleSet, operands: Sequence[Type]) -> str:
    """Say why the rules have no type for the elements of these operands, and what to do."""
    numbers: list[Number] = []
    for operand in operands:
        element = element_of(operand)
        if element and element._is_quantized:
            return f"{brief(element)} is quantized, and no rules promote that; dequantize it first"
        if not isinstance(element, Number):
            return f"{brief(operand)} is not a number, or a tensor of numbers"
        if not is_specific(element):
            concrete = one_of(brief(t) for t in rules.types if not t.weak)
            return f"{brief(element)} is generic; use {concrete}"
        numbers.append(element)
    lacking = next((t for t in numbers if not rules._knows(t)), None)
    cause = f"they lack {lack(rules, lacking)}" if lacking else "they have no type for this mix"
    accepting = [name for name in ADVISED if RULE_SETS[name].try_promote(*operands)]
    others = f", or use the {one_of(accepting)} rules" if accepting else ""
    return f"{cause}; {_cast_advice(rules, numbers)}{others}"


def lack(rules: RuleSet, t: Type) -> str:
    """Name a type that the rules do not know, and say why if their system has it."""
    if t in NUMBER_TYPES and rules is RULE_SETS["numpy"]:
        return f"{brief(t)}, as they leave out ml_dtypes, whose results change between versions"
    return brief(t)


def _cast_advice(rules: RuleSet, numbers: Sequence[Number]) -> str:
    sources = set(map(rules._stand_in, numbers))
    usable = [t for t in rules.types if rules.try_promote(t, t) is t]
    if not usable:
        return _table_advice(rules, numbers)
    in_order = dict.fromkeys([*NUMBER_TYPES, *filter(is_concrete, usable)])
    kept = sorted((t for t in in_order if t in usable), key=width)
    for t in kept:
        if all(keeps_values(source, t) for source in sources):
            return f"cast to {brief(t)}, which holds every value"
    highest = max(Category.FLOAT, *map(category, numbers))
    nearest = [t for t in kept if category(t) <= highest][-1:] or usable
    return f"cast to a type such as {brief(nearest[0])}, which may lose values"


def _table_advice(rules: RuleSet, numbers: Sequence[Number]) -> str:
    """Name the pair that a table lacks. A cast cannot help if no type promotes to itself."""
    left: Type = numbers[0]
    for right in numbers[1:] or numbers:
        if (result := rules.try_promote(left, right)) is None:
            break
        left = result
    return f"add the pair ({brief(left)}, {brief(right)}) to their table"
