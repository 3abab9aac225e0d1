"""The value of a signature's type variable, from all the places where it was met.

There are three steps: join or promote the lower bounds, which the arguments give; keep what is
within the upper bounds, which functions' parameters and the variable's own bound give; and check.
An argument that leaves something unknown may give the variable several values, and the answer is
then their join. Where an operand of a promotion is generic, so is the result.
"""

import contextlib
import itertools
import math
from typing import Any, Final

import attrs

from typeir._support.caches import memoized
from typeir._support.errors import InferenceError, Place, PromotionError, brief, error_at, quote
from typeir._types.base import Type
from typeir._types.meta_types import Literal, Optional, Problem, Unknown
from typeir._types.number_table import WEAK_TYPES
from typeir._types.numbers import Float, Number
from typeir._types.tensors import Tensor, Vector
from typeir.inference._facets import BOTTOM, TOP, generic_of_class
from typeir.inference._lattice import BoundedOrder, choices, is_subtype, join, meet
from typeir.inference._parts import conflict, outside_bound, shown_name
from typeir.inference._signatures.fitting import (
    PossibleOrder,
    adopt,
    holds,
    is_maximal,
    literals_below,
)
from typeir.inference._signatures.size_values import SizeValues
from typeir.promotion import RuleSet
from typeir.promotion._operands import category, element_of, is_specific, shaped_like

UNKNOWN: Final = Unknown()
PLACEHOLDERS: Final = (Problem(), UNKNOWN, BOTTOM)
"""The types that fit any parameter and tell nothing. In a result, the first outranks the rest."""
_MAX_COMPARED: Final = 16
_MAX_CASES: Final = 1000


@attrs.define
class Use:
    """What a variable met, and where."""

    type: Any
    """A type, or None for a part that a generic leaves out, such as the element of `Tensor()`."""
    place: Place
    is_upper: bool = False
    """Whether it is an upper bound, as a function's parameter is."""
    is_repeated: bool = False
    """Whether it may occur any number of times, or never, as in a list of any length."""
    is_fixed: bool = False
    """Whether it is in a field that rules never promote, such as the element of a pointer."""
    has_rank_0: bool | None = False
    """Whether it is the element of a tensor of no dimensions, or None if that is not known."""
    constant: Literal | None = None
    """The literal of which `type` is the type."""


@attrs.define
class Solver:
    """Solves for one variable in one call."""

    variable: Any
    rules: RuleSet | None
    sizes: SizeValues

    def value(self, uses: list[Use]) -> Type:
        """Return a type above all that the variable may stand for, or raise `InferenceError`."""
        value = self._usual_value(uses)
        if not (isinstance(value, Number) and _admits_number(self.variable, value)):
            value = self._any_value(uses)
        for use in uses:
            if use.constant and not use.is_repeated and not holds(value, use.constant):
                name = shown_name(self.variable.name)
                cause = f"{name} = {brief(value)} cannot hold {brief(use.constant)}"
                raise error_at(use.place, cause, value, use.constant)
        return value

    def _usual_value(self, uses: list[Use]) -> Type | None:
        """Return at once the value of uses that agree, or that are all numbers to promote."""
        first, rules = uses[0], self.rules
        if rules is None or (len(uses) == 1 and not first.is_repeated):
            return first.type if all(use.type is first.type for use in uses) else None
        are_plain = all(u.type and not (u.is_upper or u.is_fixed) for u in uses)
        return _promoted_exactly(uses, rules) if are_plain else None

    def _any_value(self, uses: list[Use]) -> Type:
        known = [use for use in uses if use.type is not None and use.type not in PLACEHOLDERS]
        lower, upper = ([use for use in known if use.is_upper is side] for side in (False, True))
        for placeholder in PLACEHOLDERS[:2]:
            is_met = any(use.type is placeholder for use in uses)
            if is_met and (self.rules or all(use.type in WEAK_TYPES for use in lower)):
                return placeholder
        may_be_unused = not _required(lower)
        if gap := next((use for use in uses if use.type is None), None):
            lower = self._with_gap(lower, gap.place)
        values = self._from_below(lower)
        if may_be_unused:  # It is then the meet of the upper bounds, or Never.
            limits = [use.type for use in _required(upper)]
            values += [meet(*limits)] if limits else [BOTTOM, *(use.type for use in upper)]
            values += [BOTTOM] * (bool(gap) or len(limits) < len(upper))

        source = next((use for use in lower or upper if use.type in values), None)
        source = source or Use(join(*values), (lower or uses)[-1].place)
        for use in upper:
            below = _within(values, (use.type,), None)
            if not (values := [*values, *below] if use.is_repeated else below):
                raise self._conflict(source, use)
        bounds, constants = choices(self.variable), [u.constant for u in _required(lower)]
        roomy = tuple(t for t in bounds if all(holds(t, c) for c in constants if c))
        if not (bounded := _within(values, roomy or bounds, self.rules)):
            cause = outside_bound(self.variable, bounds, value := join(*values))
            raise error_at(source.place, cause, self.variable.bound, value)
        return join(*bounded)

    def _with_gap(self, lower: list[Use], place: Place) -> list[Use]:
        """Allow for what a generic leaves out, which may be anything, and may be a fixed use."""
        settled = [use for use in _required(lower) if is_maximal(use.type)]
        if any(use.is_fixed for use in settled):
            return lower
        lower = [attrs.evolve(use, is_fixed=False) for use in lower]
        if self.rules or not settled:
            has_number = any(isinstance(use.type, Number) for use in _required(lower))
            lower.append(Use(Number() if has_number and not self.rules else TOP, place))
        return lower

    def _from_below(self, uses: list[Use]) -> list[Type]:
        """Return types that cover every value that these lower bounds may give the variable."""
        required = _required(uses)
        if len(uses) == len(required) < 2:
            return [use.type for use in uses]
        if fixed := [use for use in uses if use.is_fixed]:  # The others need only promote to these.
            values, others = self._highest(fixed), [use for use in uses if not use.is_fixed]
            if not (sources := _required(fixed)):
                with contextlib.suppress(InferenceError):  # Then a fixed use is there after all.
                    values += self._from_below(others)
                return values
            for use in _required(others):
                if not (values := [t for t in values if self._may_promote_to(t, use)]):
                    raise self._conflict(sources[0], use)
            return values
        if self.rules is None or not all(_may_be_operand(use.type) for use in required):
            return self._highest(uses)
        operands = [use for use in uses if _may_be_operand(use.type)]
        rest = [] if required else [use.type for use in uses if not _may_be_operand(use.type)]
        return [_promoted(operands, self.rules), *rest] if operands else rest

    def _may_promote_to(self, value: Type, use: Use) -> bool:
        order = PossibleOrder()
        if order.fits(use.type, value):
            return True
        with contextlib.suppress(InferenceError):
            if self.rules and _may_be_operand(use.type) and _may_be_operand(value):
                result = _promoted([Use(value, use.place), use], self.rules)
                return order.below(result, value._operand())
        return False

    def _highest(self, uses: list[Use]) -> list[Type]:
        """Return the type of each use that all those which are sure to occur may fit."""
        required, order = _required(uses), BoundedOrder()
        distinct = list(dict.fromkeys(use.type for use in required))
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
            with contextlib.suppress(InferenceError), self.sizes.sizes as sizes:
                for a, b in agreed.sizes:
                    sizes.require(a, "==", b)
                return [*sizes.simplify(highest), *optional]
        raise self._conflict(best, misfit)

    def _conflict(self, first: Use, second: Use) -> InferenceError:
        name = shown_name(self.variable.name)
        return conflict(name, first.type, first.place, second.type, second.place)


@memoized()
def _admits_number(variable: Type, number: Number) -> bool:
    return BoundedOrder().below_any(number, choices(variable))


def _required(uses: list[Use]) -> list[Use]:
    """Return the uses that are sure to occur."""
    return [use for use in uses if not use.is_repeated]


def _fitted_by_all(candidates: list[Type], types: list[Type]) -> list[Type]:
    order = PossibleOrder()
    # Leaving out some types keeps the time linear, and can only make the answer vaguer.
    return [t for t in candidates if all(order.fits(low, t) for low in types[:_MAX_COMPARED])]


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


def _may_be_operand(t: Type) -> bool:
    """Whether `t` stands for a number, or for a tensor or a vector of numbers."""
    element = element_of(t)
    return element is None or element is TOP or isinstance(element, Number | Optional)


def _promoted(uses: list[Use], rules: RuleSet) -> Type:
    """Return a type above all that these uses may promote to, or raise `InferenceError`."""
    if exact := _promoted_exactly(uses, rules):
        return exact
    types, required = [use.type for use in uses], [use.type for use in _required(uses)]
    if not all(isinstance(element_of(t), Number) for t in types):
        return TOP
    may_be_kept = len(required) < 2 or all(isinstance(t, Vector) for t in required)
    results = list(required or types) if may_be_kept else []
    if element := _common_element(uses, rules):
        extras = dict.fromkeys(use.type for use in uses if use.is_repeated)
        for operands in filter(None, [required, *([*required, t] for t in extras)]):
            with contextlib.suppress(InferenceError):
                t = shaped_like(operands, element)
                results.append(Tensor(element) if isinstance(t, Tensor) and t.shape is None else t)
    if not results:
        operands_text = ", ".join(dict.fromkeys(map(brief, types)))
        cause = f"the {quote(rules.name)} rules promote no instances of {operands_text}"
        raise error_at(uses[-1].place, cause, types[0], types[-1])
    return join(*results)


def _promoted_exactly(uses: list[Use], rules: RuleSet) -> Type | None:
    """Return what the uses promote to, or None unless all that promotion asks of them is known."""
    operands: list[Type] = []
    for use in uses:
        element = element_of(use.type)
        is_known = isinstance(element, Number) and is_specific(element) and not use.is_repeated
        if not is_known or len(_rank_0_cases(use, rules)) > 1:
            return None
        has_rank_0 = use.has_rank_0 and isinstance(use.type, Number)
        operands.append(Tensor(use.type, ()) if has_rank_0 else use.type)
    if isinstance(operands[0], Vector) and len(set(operands)) == 1:
        return operands[0]  # They keep their type, even under rules that would widen or refuse it.
    try:
        result = rules.promote(*operands)
    except PromotionError as error:
        raise error_at(uses[-1].place, str(error), uses[0].type, uses[-1].type) from None
    is_whole = any(isinstance(use.type, Tensor) for use in uses) or isinstance(result, Vector)
    return result if is_whole else element_of(result)


def _rank_0_cases(use: Use, rules: RuleSet) -> tuple[bool, ...]:
    has_rank_0 = use.has_rank_0
    if isinstance(use.type, Tensor):
        has_rank_0 = None if use.type.shape is None else not use.type.shape
    return (False, True) if has_rank_0 is None and rules._rank_0_rule else (bool(has_rank_0),)


def _common_element(uses: list[Use], rules: RuleSet) -> Any:
    """Return a number above the promoted elements, or None if the rules refuse them all."""
    elements: list[Any] = [element_of(use.type) for use in uses]
    instances = [
        [t] if is_specific(t) else [u for u in rules.types if is_subtype(u, t)] for t in elements
    ]
    cases = [
        [Tensor(t, ()) if case else t for t in each for case in _rank_0_cases(use, rules)]
        for use, each in zip(uses, instances, strict=True)
    ]
    if math.prod(map(len, cases)) <= _MAX_CASES and not any(use.is_repeated for use in uses):
        results = filter(None, itertools.starmap(rules.try_promote, itertools.product(*cases)))
        numbers: list[Any] = list(map(element_of, results))
    else:  # Take all that promotion can lead to from these numbers.
        numbers = every = _promotions(list(dict.fromkeys(itertools.chain(*instances))), rules)
        has_rank_0 = any(isinstance(t, Tensor) for t in itertools.chain(*cases))
        if all(map(is_specific, elements)) and not (has_rank_0 and rules._rank_0_rule):
            # Each operand that is sure to occur has a part in the result.
            for element in dict.fromkeys(element_of(use.type) for use in _required(uses)):
                reached = _promotions([element], rules, every)
                numbers = [t for t in numbers if t in reached]
    if not numbers or all(map(is_specific, elements)):
        return join(*numbers) if numbers else None
    # A generic also stands for formats that the rules take without listing them.
    result = join(*numbers)
    return Float() if isinstance(result, Float) else generic_of_class(type(result)) or result


def _promotions(start: list[Any], rules: RuleSet, others: list[Any] | None = None) -> list[Any]:
    """Return some numbers, and all that promoting them with `others`, or each other, leads to."""
    reached = list(start)
    for a in reached:
        pairs = [pair for b in others or reached for pair in ((a, b), (b, a))]
        found = dict.fromkeys(itertools.starmap(rules.try_promote, pairs))
        reached += [t for t in found if t and t not in reached]
    return reached
