"""The value of a signature's type variable, from all the places where it was met.

There are three steps: join or promote the lower bounds, which the arguments give; keep what is
within the upper bounds, which functions' parameters and the variable's own bound give; and check.
An argument that leaves something unknown may give the variable several values, and the answer is
then their join.
"""

import contextlib
from typing import Any, Final

import attrs

from typeir._support.caches import memoized
from typeir._support.errors import InferenceError, PromotionError, brief, error_at, in_words
from typeir._types.base import Type
from typeir._types.meta_types import Problem, Unknown
from typeir._types.number_table import WEAK_TYPES
from typeir._types.numbers import Number
from typeir.inference._facets import BOTTOM, TOP
from typeir.inference._lattice import join, meet
from typeir.inference._order import BoundedOrder, choices, is_subtype
from typeir.inference._signatures.abstract import PossibleOrder, has_concrete_supertype, may_fit
from typeir.inference._signatures.literals import adopt, holds, literals_below
from typeir.inference._signatures.promoted import is_exact, may_be_operand, promoted
from typeir.inference._signatures.size_values import SizeValues
from typeir.inference._signatures.uses import Use
from typeir.inference._wording import outside_bound, shown_name
from typeir.promotion import RuleSet
from typeir.promotion._operands import category

UNKNOWN: Final = Unknown()
PLACEHOLDERS: Final = (Problem(), UNKNOWN, BOTTOM)
"""The types that fit any parameter and tell nothing. In a result, the first outranks the rest."""
_MAX_COMPARED: Final = 16


def value_of(variable: Any, uses: list[Use], rules: RuleSet | None, sizes: SizeValues) -> Type:
    """Return a type above all that a variable may stand for, or raise `InferenceError`."""
    value = _usual_value(uses, rules)
    if not (isinstance(value, Number) and _admits_number(variable, value)):
        value = _any_value(variable, uses, rules, sizes)
    for use in uses:
        if use.constant and not use.is_repeated and not holds(value, use.constant):
            cause = (
                f"{shown_name(variable.name)} = {brief(value)} cannot hold {brief(use.constant)}"
            )
            raise error_at(use.place, cause, value, use.constant)
    return value


def _usual_value(uses: list[Use], rules: RuleSet | None) -> Type | None:
    """Return at once the value of uses that agree, or that are all numbers to promote."""
    first = uses[0]
    if rules is None or (len(uses) == 1 and not first.is_repeated):
        return first.type if all(use.type is first.type for use in uses) else None
    are_plain = all(use.type and not (use.is_upper or use.is_fixed) for use in uses)
    return promoted(uses, rules) if are_plain and all(is_exact(u, rules) for u in uses) else None


@memoized()
def _admits_number(variable: Type, number: Number) -> bool:
    return BoundedOrder().admits(variable, number)


def _any_value(variable: Any, uses: list[Use], rules: RuleSet | None, sizes: SizeValues) -> Type:
    known = [use for use in uses if use.type is not None and use.type not in PLACEHOLDERS]
    lower, upper = ([use for use in known if use.is_upper is side] for side in (False, True))
    may_be_unused = all(use.is_repeated for use in lower)
    for placeholder in PLACEHOLDERS[:2]:
        is_met = any(use.type is placeholder for use in uses)
        if is_met and (rules or all(use.type in WEAK_TYPES for use in lower)):
            return placeholder
    gap = next((use for use in uses if use.type is None), None)
    settled = [use for use in lower if _settles(use)]
    if gap and not any(use.is_fixed for use in settled):
        # What a generic leaves out may be anything, and may be a fixed use.
        lower = [attrs.evolve(use, is_fixed=False) for use in lower]
        if rules or not settled:
            has_number = any(isinstance(u.type, Number) and not u.is_repeated for u in lower)
            lower.append(Use(Number() if has_number and not rules else TOP, gap.place))

    values = _from_below(variable, lower, rules, sizes)
    if may_be_unused:  # It is then the meet of the upper bounds, or Never.
        required = [use.type for use in upper if not use.is_repeated]
        values += [meet(*required)] if required else [BOTTOM, *(use.type for use in upper)]
        values += [BOTTOM] * (bool(gap) or len(required) < len(upper))
    source = next((use for use in lower or upper if use.type in values), None)
    source = source or Use(join(*values), (lower or uses)[-1].place)
    for use in upper:
        below = _within(values, (use.type,), None)
        if not (values := [*values, *below] if use.is_repeated else below):
            raise _conflict(variable, source, use)
    constants = [use.constant for use in lower if use.constant and not use.is_repeated]
    bounds = tuple(t for t in choices(variable) if all(holds(t, c) for c in constants))
    if not (bounded := _within(values, bounds or choices(variable), rules)):
        value = join(*values)
        raise error_at(source.place, outside_bound(variable, value), variable.bound, value)
    return join(*bounded)


def _settles(use: Use) -> bool:
    """Whether, without rules, the value is within this use's type whatever the others are."""
    return not (use.is_repeated or literals_below(use.type) or has_concrete_supertype(use.type))


def _from_below(
    variable: Any, uses: list[Use], rules: RuleSet | None, sizes: SizeValues
) -> list[Type]:
    """Return types that cover every value that these lower bounds may give the variable."""
    required = [use for use in uses if not use.is_repeated]
    if len(uses) == len(required) < 2:
        return [use.type for use in uses]
    if fixed := [use for use in uses if use.is_fixed]:  # The others need only promote to these.
        values, others = _highest(variable, fixed, sizes), [u for u in uses if not u.is_fixed]
        if not (source := next((use for use in fixed if not use.is_repeated), None)):
            with contextlib.suppress(InferenceError):  # Then a fixed use is there after all.
                values += _from_below(variable, others, rules, sizes)
            return values
        for use in others:
            if not (values := [t for t in values if _may_promote_to(t, use, rules)]):
                raise _conflict(variable, source, use)
        return values
    if rules is None or not all(may_be_operand(use.type) for use in required):
        return _highest(variable, uses, sizes)
    operands = [use for use in uses if may_be_operand(use.type)]
    rest = [] if required else [use.type for use in uses if not may_be_operand(use.type)]
    return [promoted(operands, rules), *rest] if operands else rest


def _may_promote_to(value: Type, use: Use, rules: RuleSet | None) -> bool:
    order = PossibleOrder()
    if use.is_repeated or may_fit(use.type, value, order):
        return True
    with contextlib.suppress(InferenceError):
        if rules and may_be_operand(use.type) and may_be_operand(value):
            return order.below(promoted([Use(value, use.place), use], rules), value._operand())
    return False


def _highest(variable: Any, uses: list[Use], sizes: SizeValues) -> list[Type]:
    """Return the type of each use that all those which are sure to occur may fit."""
    required = [use for use in uses if not use.is_repeated]
    distinct, order = list(dict.fromkeys(use.type for use in required)), BoundedOrder()
    optional = _fitted_by_all([use.type for use in uses if use.is_repeated], distinct)
    if not required:
        return optional

    def fits(lower: Use, upper: Use) -> bool:
        return order.below(lower.type, upper.type) or bool(adopt(lower.type, upper.type))

    best = required[0]
    for use in required[1:]:
        best = use if fits(best, use) and not fits(use, best) else best
    if not (misfit := next((use for use in required if not fits(use, best)), None)):
        return [best.type, *optional]
    if highest := _fitted_by_all(distinct, distinct):
        agreed = PossibleOrder()
        for low in distinct if TOP not in highest else ():
            agreed.below(low, highest[0])
        with contextlib.suppress(InferenceError), sizes.sizes:
            for a, b in agreed.sizes:
                sizes.sizes.require(a, "==", b)
            return [*sizes.simplified(highest), *optional]
    raise _conflict(variable, best, misfit)


def _fitted_by_all(candidates: list[Type], types: list[Type]) -> list[Type]:
    order = PossibleOrder()
    # Leaving out some types keeps the time linear, and can only make the answer vaguer.
    return [t for t in candidates if all(may_fit(low, t, order) for low in types[:_MAX_COMPARED])]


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
    with contextlib.suppress(PromotionError):
        if rules and (default := rules.concrete(literal)) in adopted:
            return default
    return min(adopted, key=category, default=None)


def _conflict(variable: Any, first: Use, second: Use) -> Exception:
    expected = f"{shown_name(variable.name)} = {brief(first.type)} (from {in_words(first.place)})"
    return error_at(
        second.place, f"expected {expected}, got {brief(second.type)}", first.type, second.type
    )
