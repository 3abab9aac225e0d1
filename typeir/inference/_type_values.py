"""The value of a signature's type variable, from all the places where it was met."""

import contextlib
import functools
from typing import Any, Final

import attrs

from typeir._core.base import Type
from typeir._core.errors import PromotionError
from typeir._core.meta_types import Problem, Unknown
from typeir._core.numbers import Float, Number
from typeir._core.tensors import Tensor
from typeir._core.text import brief, quote
from typeir.inference._facets import BOTTOM
from typeir.inference._lattice import join, meet
from typeir.inference._order import BoundedOrder, choices, is_subtype
from typeir.inference._places import Place, error_at, in_words, outside_bound, shown_name
from typeir.inference._weak import adopt, is_weak
from typeir.promotion import RuleSet
from typeir.promotion._declarations import is_specific
from typeir.promotion._operands import element_of
from typeir.promotion._rules import category

UNKNOWN: Final = Unknown()
PLACEHOLDERS: Final = (Problem(), UNKNOWN, BOTTOM)
"""The types that fit any parameter and tell nothing. In a result, the first outranks the rest."""


@attrs.define
class Use:
    """One place where a variable met a type."""

    type: Type
    place: Place
    is_ceiling: bool = False
    """Whether it is a function's parameter, which the value need only be below."""
    has_rank_0: bool = False
    """Whether it is the element of a tensor of no dimensions, which some rules rank lower."""


def value_of(variable: Any, uses: list[Use], rules: RuleSet | None) -> Type:
    """Return the type that a variable stands for, or raise `InferenceError`."""
    first = uses[0].type
    if rules is None and isinstance(first, Number) and _admits_number(variable, first):
        for use in uses:
            if use.type is not first:
                break
        else:
            return first  # The usual case, and a hot path.
    ceilings = [use for use in uses if use.is_ceiling and use.type not in PLACEHOLDERS]
    given = [use for use in uses if not use.is_ceiling and use.type not in PLACEHOLDERS]
    placeholder = next((t for t in PLACEHOLDERS if any(use.type is t for use in uses)), BOTTOM)
    if placeholder is not BOTTOM and (rules or all(is_weak(use.type) for use in given)):
        return placeholder
    if given:
        value, place = _common(variable, given, rules)
    elif ceilings:
        value, place = meet(*(use.type for use in ceilings)), ceilings[0].place
    else:
        return BOTTOM
    order = BoundedOrder()
    for ceiling in ceilings:
        if not order.below(value, ceiling.type):
            if (adopted := adopt(value, ceiling.type)) is None:
                raise _conflict(variable, Use(value, place), ceiling)
            value = adopted
    if not order.admits(variable, value):
        if (adopted := _within_bound(variable, value, rules)) is None:
            raise error_at(place, outside_bound(variable, value))
        return adopted
    return value


@functools.lru_cache(maxsize=1024)
def _admits_number(variable: Type, number: Number) -> bool:
    return BoundedOrder().admits(variable, number)


def _common(variable: Any, uses: list[Use], rules: RuleSet | None) -> tuple[Type, Place]:
    """Return the one type for these uses, and the place that it is best traced to."""
    if rules and len(uses) > 1:
        if all(_is_operand(use.type) for use in uses):
            value = _promoted(uses, rules)
            return value, next((use for use in uses if use.type is value), uses[-1]).place
        if all(isinstance(use.type, Number) for use in uses):
            return _promoted_generics(uses, rules), uses[-1].place
    order = BoundedOrder()

    def fits(lower: Use, upper: Use) -> bool:
        return order.below(lower.type, upper.type) or bool(adopt(lower.type, upper.type))

    best = uses[0]
    for use in uses[1:]:
        if fits(best, use) and not fits(use, best):
            best = use
    for use in uses:
        if not fits(use, best):
            raise _conflict(variable, best, use)
    return best.type, best.place


def _promoted_generics(uses: list[Use], rules: RuleSet) -> Type:
    """Return a generic that is above whatever the instances of these numbers promote to."""
    first, *rest = ([t for t in rules.types if is_subtype(t, use.type)] for use in uses)
    results = set(first)
    for instances in rest:
        results = {t for a in results for b in instances if (t := rules.try_promote(a, b))}
    if not results:
        operands = ", ".join(dict.fromkeys(brief(use.type) for use in uses))
        cause = f"the {quote(rules.name)} rules promote no instances of {operands}"
        raise error_at(uses[-1].place, cause)
    return join(*(Float() if isinstance(t, Float) else type(t)() for t in results))


def _is_operand(t: Type) -> bool:
    element = element_of(t)
    return isinstance(element, Number) and is_specific(element)


def _promoted(uses: list[Use], rules: RuleSet) -> Type:
    def promote(uses: list[Use]) -> Any:
        result = rules.promote(*(Tensor(u.type, ()) if u.has_rank_0 else u.type for u in uses))
        return result if any(isinstance(u.type, Tensor) for u in uses) else element_of(result)

    try:
        promoted: Type = promote(uses)
    except PromotionError as error:
        raise error_at(uses[-1].place, str(error)) from None
    return promoted


def _within_bound(variable: Any, value: Type, rules: RuleSet | None) -> Type | None:
    """Return what a literal becomes in the bound: the rules' default, else the nearest choice."""
    adopted: list[Any] = [t for choice in choices(variable) if (t := adopt(value, choice))]
    if rules:
        with contextlib.suppress(PromotionError):
            if (default := rules.concrete(value)) in adopted:
                return default
    return min(adopted, key=category, default=None)


def _conflict(variable: Any, first: Use, second: Use) -> Exception:
    expected = f"{shown_name(variable.name)} = {brief(first.type)} (from {in_words(first.place)})"
    return error_at(second.place, f"expected {expected}, got {brief(second.type)}")
