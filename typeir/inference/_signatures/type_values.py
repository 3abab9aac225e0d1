"""The value of a signature's type variable, from all the places where it was met."""

import contextlib
from typing import Any, Final

import attrs

from typeir._support.caches import memoized
from typeir._support.errors import InferenceError, PromotionError
from typeir._support.places import error_at, in_words
from typeir._support.writer import brief
from typeir._types.base import Type
from typeir._types.meta_types import Problem, Unknown
from typeir._types.numbers import Number
from typeir._types.tensors import Vector
from typeir.inference._facets import BOTTOM, NONE, TOP
from typeir.inference._lattice import join, meet
from typeir.inference._order import BoundedOrder, choices, is_subtype
from typeir.inference._signatures.abstract import (
    PossibleOrder,
    has_concrete_supertype,
    is_abstract,
    may_fit,
)
from typeir.inference._signatures.literals import adopt, is_weak, literals_below
from typeir.inference._signatures.promoted import (
    generic_of,
    is_exact_operand,
    is_known_operand,
    may_be_operand,
    promoted,
    promoted_exactly,
)
from typeir.inference._signatures.size_values import SizeValues
from typeir.inference._signatures.uses import Use
from typeir.inference._wording import outside_bound, shown_name
from typeir.kernel import Optional
from typeir.promotion import RuleSet
from typeir.promotion._rule_parts import category

UNKNOWN: Final = Unknown()
PLACEHOLDERS: Final = (Problem(), UNKNOWN, BOTTOM)
"""The types that fit any parameter and tell nothing. In a result, the first outranks the rest."""
_MAX_COMPARED: Final = 16


def value_of(variable: Any, uses: list[Use], rules: RuleSet | None, sizes: SizeValues) -> Type:
    """Return a type above all that a variable may stand for, or raise `InferenceError`."""
    # The usual cases come first, as they are a hot path.
    value: Type = uses[0].type
    if rules and len(uses) > 1:
        is_exact = all(is_exact_operand(use, rules) for use in uses)
        value = promoted_exactly(uses, rules) if is_exact else TOP
    elif (rules and uses[0].is_repeated) or any(use.type is not value for use in uses):
        value = TOP
    if isinstance(value, Number) and _admits_number(variable, value):
        return value

    known = [use for use in uses if use.type is not None and use.type not in PLACEHOLDERS]
    given = [use for use in known if not use.is_ceiling]
    ceilings = [use for use in known if use.is_ceiling]
    may_be_unused = all(use.is_repeated for use in given)
    if len(known) < len(uses):
        placeholder = next((t for t in PLACEHOLDERS if any(use.type is t for use in uses)), BOTTOM)
        if placeholder is not BOTTOM and (rules or all(is_weak(use.type) for use in given)):
            return placeholder
        gap = next((use for use in uses if use.type is None), None)
        is_fixed = any(use.is_fixed and _bounds_value(use) for use in given)
        if gap and not is_fixed and (rules or not any(map(_bounds_value, given))):
            # Without rules, only a number is above a number.
            has_number = any(isinstance(u.type, Number) and not u.is_repeated for u in given)
            given.append(Use(Number() if has_number and not rules else TOP, gap.place))
        if gap and not is_fixed:  # What the generic leaves out may be a fixed use, too.
            given = [attrs.evolve(use, is_fixed=False) for use in given]

    values = _possible_values(variable, given, ceilings, rules, sizes)
    if may_be_unused:
        # The value is then the meet of the ceilings, or Never if they share nothing or are absent.
        required = [use.type for use in ceilings if not use.is_repeated]
        values += [meet(*required)] if required else [BOTTOM, *(use.type for use in ceilings)]
        if any(use.type is None or (use.is_ceiling and use.is_repeated) for use in uses):
            values.append(BOTTOM)
    source = _source(values, given or ceilings or uses)
    for ceiling in ceilings:
        below = _within(values, (ceiling.type,), None)
        values = [*values, *below] if ceiling.is_repeated else below
        if not values:
            raise _conflict(variable, source, ceiling)
    bounded = values if variable.bound is None else _within(values, choices(variable), rules)
    if not bounded:
        value = join(*values)
        raise error_at(source.place, outside_bound(variable, value), variable.bound, value)
    value = bounded[0] if len(bounded) == 1 else join(*bounded)
    # Generics promote to a generic, even where all of their instances give one type.
    is_promoted = rules and len(given) > 1 and not any(use.is_fixed for use in given)
    if is_promoted and not all(is_known_operand(use.type) for use in given):
        generic = generic_of(value)
        return generic if BoundedOrder().admits(variable, generic) else value
    return value


@memoized()
def _admits_number(variable: Type, number: Number) -> bool:
    return BoundedOrder().admits(variable, number)


def _bounds_value(use: Use) -> bool:
    """Whether, without rules, the value is within this use's type whatever the others are."""
    return not (use.is_repeated or literals_below(use.type) or has_concrete_supertype(use.type))


def _possible_values(
    variable: Any, uses: list[Use], ceilings: list[Use], rules: RuleSet | None, sizes: SizeValues
) -> list[Type]:
    """Return types that cover every value that these uses may give the variable."""
    required = [use for use in uses if not use.is_repeated]
    if len(uses) == len(required) < 2:
        return [use.type for use in uses]
    if any(use.is_fixed for use in uses):
        return _fixed_values(variable, uses, ceilings, rules, sizes)
    if rules and any(isinstance(use.type, Optional) for use in uses):
        return _optional_values(variable, uses, ceilings, rules, sizes)
    if rules is None or not all(may_be_operand(use.type) for use in required):
        return _highest(variable, uses, required, sizes)
    operands = [use for use in uses if may_be_operand(use.type)]
    others = [] if required else [use.type for use in uses if not may_be_operand(use.type)]
    bounds = [*(choices(variable) if variable.bound else ()), *(use.type for use in ceilings)]
    vectors = [use for use in uses if isinstance(use.type, Vector)]
    if vectors and all(isinstance(use.type, Vector) for use in required):
        # Vectors that agree keep their type, even under rules that would widen or refuse it.
        with contextlib.suppress(InferenceError):
            others += _highest(variable, vectors, required, sizes)
            if required == uses and not any(is_abstract(use.type) for use in uses):
                return others
    try:
        return promoted(operands, rules, bounds) + others if operands else others
    except InferenceError:
        if vectors and others:
            return others
        raise


def _fixed_values(
    variable: Any, uses: list[Use], ceilings: list[Use], rules: RuleSet | None, sizes: SizeValues
) -> list[Type]:
    """Return the values that the fixed uses allow. The others need only promote to the value."""
    fixed = [use for use in uses if use.is_fixed]
    others = [use for use in uses if not use.is_fixed]
    required = [use for use in fixed if not use.is_repeated]
    values = _highest(variable, fixed, required, sizes)
    if not required:
        with contextlib.suppress(InferenceError):  # Then a fixed use is there after all.
            values += _possible_values(variable, others, ceilings, rules, sizes)
        return values
    for use in others:
        fitting = [t for t in values if use.is_repeated or _promotes_to(use, t, rules)]
        if not fitting:
            raise _conflict(variable, _source(values, required), use)
        values = fitting
    return values


def _promotes_to(use: Use, value: Type, rules: RuleSet | None) -> bool:
    order = PossibleOrder()
    if may_fit(use.type, value, order):
        return True
    t = use.type.element if isinstance(use.type, Optional) else use.type
    if not (rules and may_be_operand(t) and may_be_operand(value)):
        return False
    try:
        results = promoted([Use(value, use.place), attrs.evolve(use, type=t)], rules, [value])
    except InferenceError:
        return False
    return any(order.below(result, value._operand()) for result in results)


def _optional_values(
    variable: Any, uses: list[Use], ceilings: list[Use], rules: RuleSet, sizes: SizeValues
) -> list[Type]:
    """Return the values where the optionals among the uses are present, and where they are None."""
    required = [use for use in uses if not use.is_repeated]
    values: list[Type] = [NONE] if all(is_subtype(NONE, use.type) for use in required) else []
    present = [
        attrs.evolve(u, type=u.type.element) if isinstance(u.type, Optional) else u for u in uses
    ]
    try:
        return values + _possible_values(variable, present, ceilings, rules, sizes)
    except InferenceError:
        if values:
            return values
        raise


def _highest(variable: Any, uses: list[Use], required: list[Use], sizes: SizeValues) -> list[Type]:
    """Return the type of each use that all the required ones may fit."""
    distinct = list(dict.fromkeys(use.type for use in required))
    order = BoundedOrder()

    def fits(lower: Type, upper: Type) -> bool:
        return order.below(lower, upper) or bool(adopt(lower, upper))

    highest: list[Type] = []
    if required:
        best = required[0]
        for use in required[1:]:
            if fits(best.type, use.type) and not fits(use.type, best.type):
                best = use
        misfit = next((use for use in required if not fits(use.type, best.type)), None)
        if misfit is None:
            highest = [best.type]
        elif not (highest := _possibly_highest(distinct, sizes, misfit)):
            raise _conflict(variable, best, misfit)
    return highest + _fitted_by_all([use.type for use in uses if use.is_repeated], distinct)


def _fitted_by_all(candidates: list[Type], types: list[Type]) -> list[Type]:
    order = PossibleOrder()
    # Leaving out some types keeps the time linear, and can only make the answer vaguer.
    sample = types[:_MAX_COMPARED]
    return [t for t in candidates if all(may_fit(low, t, order) for low in sample)]


def _possibly_highest(types: list[Type], sizes: SizeValues, misfit: Use) -> list[Type]:
    """Return the types that all may fit, and learn which sizes must then be equal."""
    highest = _fitted_by_all(types, types)
    if not highest or TOP in highest:
        return highest
    agreed = PossibleOrder()
    for low in types:
        agreed.below(low, highest[0])
    try:
        return sizes.assuming(agreed.sizes, highest, misfit.place)
    except InferenceError:
        return []


def _source(values: list[Type], uses: list[Use]) -> Use:
    """Return what an error should say that the value is, and where it came from."""
    for use in uses:
        if use.type in values:
            return use
    return Use(join(*values), uses[-1].place)


def _within(values: list[Type], bounds: tuple[Type, ...], rules: RuleSet | None) -> list[Type]:
    """Return types that cover what the values become where one of the bounds is wanted."""
    order, possible = BoundedOrder(), PossibleOrder()
    results: list[Type] = []
    for value in dict.fromkeys(values):
        if order.below_any(value, bounds):
            results.append(value)
            continue
        overlapping = [t for t in bounds if possible.below(value, t)]
        results += [t if is_subtype(t, value) else value for t in overlapping]
        outside = [t for t in literals_below(value) if not order.below_any(t, bounds)]
        results += filter(None, (_adopted(literal, bounds, rules) for literal in outside))
    return results


def _adopted(literal: Type, bounds: tuple[Type, ...], rules: RuleSet | None) -> Type | None:
    """Return what a literal becomes in the bounds: the rules' default, else the nearest choice."""
    adopted: list[Any] = [t for bound in bounds if (t := adopt(literal, bound))]
    if rules:
        with contextlib.suppress(PromotionError):
            if (default := rules.concrete(literal)) in adopted:
                return default
    return min(adopted, key=category, default=None)


def _conflict(variable: Any, first: Use, second: Use) -> Exception:
    expected = f"{shown_name(variable.name)} = {brief(first.type)} (from {in_words(first.place)})"
    return error_at(
        second.place, f"expected {expected}, got {brief(second.type)}", first.type, second.type
    )
