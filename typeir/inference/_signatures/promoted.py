"""What a variable's uses promote to, where their types, ranks or number are not all known."""

import contextlib
import functools
import itertools
from collections.abc import Iterable
from typing import Any, Final, TypeAlias

from typeir._support.caches import memoized
from typeir._support.errors import InferenceError, PromotionError
from typeir._support.places import error_at
from typeir._support.writer import brief, quote
from typeir._types.base import Type
from typeir._types.numbers import Float, Int, Number, UInt, is_concrete
from typeir._types.tensors import Tensor, Vector
from typeir.inference._facets import TOP
from typeir.inference._lattice import join
from typeir.inference._order import is_subtype
from typeir.inference._signatures.uses import Use
from typeir.kernel import Optional
from typeir.promotion import RuleSet
from typeir.promotion._declarations import is_specific
from typeir.promotion._operands import element_of, shaped_like
from typeir.promotion._rule_parts import Lossless

_Operands: TypeAlias = tuple[Type, ...]
_Step: TypeAlias = tuple[_Operands, bool]
"""The operands that one use may be, and whether it occurs any number of times."""
_MAX_PROMOTIONS: Final = 10_000


def may_be_operand(t: Type) -> bool:
    """Whether `t` stands for a number, or for a tensor or a vector of numbers."""
    element = element_of(t)
    return element is None or _is_open(element) or isinstance(element, Number)


def _is_open(element: Type | None) -> bool:
    """Whether an element may be a number, and may be something else."""
    return element is TOP or isinstance(element, Optional)


def is_known_operand(t: Type) -> bool:
    """Whether `t` is a number that is no generic, or a tensor or a vector of those."""
    element = element_of(t)
    return isinstance(element, Number) and is_specific(element)


def generic_of(t: Type) -> Type:
    """Return a built-in number's generic, or a tensor of that."""
    if isinstance(t, Tensor):
        return t.map_children(generic_of)
    if not isinstance(t, Number) or t._schema.user_defined:
        return t
    return Float() if isinstance(t, Float) else type(t)()


def promoted(uses: list[Use], rules: RuleSet, bounds: Iterable[Type]) -> list[Type]:
    """Return types that cover all that these uses may promote to, or raise `InferenceError`.

    Of the results that only formats outside `rules.types` give, it has those in `bounds`.
    """
    if all(is_exact_operand(use, rules) for use in uses):
        return [promoted_exactly(uses, rules)]
    if any(use.type is TOP for use in uses):
        return [TOP]
    if any(element_of(use.type) is None for use in uses):
        generics = (cls() for cls in (Tensor, Vector) for use in uses if isinstance(use.type, cls))
        results = [join(*generics, *_alone(uses))]
        # The generics may all be absent.
        rest = [use for use in uses if element_of(use.type) or not use.is_repeated]
        if len(rest) > 1 and all(element_of(use.type) for use in rest):
            with contextlib.suppress(InferenceError):
                results += promoted(rest, rules, bounds)
        return results
    is_open = any(_is_open(element_of(use.type)) for use in uses)
    elements = [TOP] if is_open else _elements(rules, _steps(uses, rules))
    if isinstance(rules._rule, Lossless) and not is_open:
        elements = [*elements, *_through_other_formats(uses, rules, elements, bounds)]
    results = [*_alone(uses), *(t for element in elements for t in _shaped(uses, element))]
    if results or all(use.is_repeated for use in uses):
        return results
    required = [use for use in uses if not use.is_repeated]
    if all(is_known_operand(use.type) for use in required):
        promoted_exactly(required, rules)  # It raises the rules' own refusal, which gives advice.
    operands = ", ".join(dict.fromkeys(brief(use.type) for use in uses))
    cause = f"the {quote(rules.name)} rules promote no instances of {operands}"
    raise error_at(uses[-1].place, cause, uses[0].type, uses[-1].type)


def _through_other_formats(
    uses: list[Use], rules: RuleSet, listed: list[Any], bounds: Iterable[Type]
) -> list[Type]:
    """Return the numbers in `bounds` that a generic's instance outside `rules.types` may lead to.

    Such a result is of the same generic as a `listed` one, and holds each operand that is known.
    """
    operands: list[Any] = [element_of(use.type) for use in uses]
    if not {Int(), UInt(), Float(), Number()}.intersection(operands):
        return []
    known = [t for t, use in zip(operands, uses, strict=True) if t.bits and not use.is_repeated]
    generics = set(map(generic_of, listed))
    return [
        t
        for t in filter(is_concrete, map(element_of, bounds))
        if generic_of(t) in generics and rules.try_promote(t, *known) is t
    ]


def promoted_exactly(uses: list[Use], rules: RuleSet) -> Any:
    """Return what uses that are all exact operands promote to, or raise `InferenceError`."""
    is_whole = any(isinstance(use.type, Tensor) for use in uses)
    operands = [
        Tensor(use.type, ()) if use.has_rank_0 and isinstance(use.type, Number) else use.type
        for use in uses
    ]
    try:
        result = rules.promote(*operands)
    except PromotionError as error:
        raise error_at(uses[-1].place, str(error), uses[0].type, uses[-1].type) from None
    return result if is_whole else element_of(result)


def is_exact_operand(use: Use, rules: RuleSet) -> bool:
    """Whether all that promotion asks of a use is known."""
    if use.is_repeated or use.is_ceiling or use.is_fixed or not is_known_operand(use.type):
        return False
    if isinstance(use.type, Tensor):
        return use.type.shape is not None
    if isinstance(use.type, Vector):
        return False  # Vectors that agree are not promoted, which the general path sees to.
    return use.has_rank_0 is not None or rules._rank_0_rule is None


def _alone(uses: list[Use]) -> list[Type]:
    """Return the types of the uses that may be the only one, which is not promoted."""
    required = [use for use in uses if not use.is_repeated]
    return [use.type for use in required or uses] if len(required) < 2 else []


def _rank_0_cases(use: Use, rules: RuleSet) -> tuple[bool, ...]:
    if rules._rank_0_rule is None:
        return (False,)
    has_rank_0 = use.has_rank_0
    if isinstance(use.type, Tensor):
        has_rank_0 = None if use.type.shape is None else not use.type.shape
    return (False, True) if has_rank_0 is None else (has_rank_0,)


def _steps(uses: list[Use], rules: RuleSet) -> tuple[_Step, ...]:
    """Return a step for each use. Repeated uses in a row are one step, as they may interleave."""

    def operands(use: Use) -> _Operands:
        element: Any = element_of(use.type)
        instances = [element] if is_specific(element) else _instances(rules, element)
        cases = _rank_0_cases(use, rules)
        return tuple(Tensor(t, ()) if has_rank_0 else t for t in instances for has_rank_0 in cases)

    steps: list[_Step] = []
    for is_repeated, run in itertools.groupby(uses, lambda use: use.is_repeated):
        choices = list(map(operands, run))
        steps += [(_union(choices), True)] if is_repeated else [(each, False) for each in choices]
    return tuple(steps)


@memoized()
def _instances(rules: RuleSet, generic: Number) -> list[Number]:
    return [t for t in rules.types if is_subtype(t, generic)]


def _union(choices: Iterable[_Operands]) -> _Operands:
    return tuple(dict.fromkeys(itertools.chain.from_iterable(choices)))


@memoized(lambda _, steps: len(steps))
def _elements(rules: RuleSet, steps: tuple[_Step, ...]) -> list[Any]:
    """Return types that cover what two or more operands, one choice at each step, promote to.

    Promotion is not always a fold, so whole sequences of operands are promoted. To keep their
    number small, one sequence stands for all that give the same results, both as they are and
    with any one operand more.
    """
    every = _union(choices for choices, _ in steps)

    @functools.cache
    def result(operands: _Operands) -> Type | None:
        common = rules.try_promote(*operands) if len(operands) > 1 else None
        return common and element_of(common)

    def is_spent() -> bool:
        return result.cache_info().currsize > _MAX_PROMOTIONS

    @functools.cache
    def representative(operands: _Operands) -> _Operands:
        if len(operands) < 2 or is_spent():
            return operands[:1]
        behaviour = result(operands), *(result((*operands, t)) for t in every)
        return representatives.setdefault(behaviour, operands)

    representatives: dict[tuple[Type | None, ...], _Operands] = {}
    sequences: list[_Operands] = [()]
    for number, (choices, is_repeated) in enumerate(steps, 1):
        if is_repeated:
            for sequence in sequences:
                longer = dict.fromkeys(representative((*sequence, t)) for t in choices)
                sequences += [each for each in longer if each not in sequences]
        else:
            sequences = [(*sequence, t) for sequence in sequences for t in choices]
            if number < len(steps):
                sequences = list(dict.fromkeys(map(representative, sequences)))
    if is_spent():
        return [_closed_generic(rules, every)]
    return [t for t in dict.fromkeys(map(result, sequences)) if t]


def _closed_generic(rules: RuleSet, operands: _Operands) -> Type:
    """Return a generic above the operands that promotion never leads out of."""
    generic: Any = generic_of(join(*filter(None, map(element_of, operands))))
    pairs = itertools.product(_instances(rules, generic), repeat=2)
    results = filter(None, itertools.starmap(rules.try_promote, pairs))
    return generic if is_subtype(join(*results), generic) else Number()


def _shaped(uses: list[Use], element: Any) -> list[Type]:
    """Return `element` in the shapes that the uses may broadcast to."""
    required = [use.type for use in uses if not use.is_repeated]
    extras = dict.fromkeys(use.type for use in uses if use.is_repeated)
    results: list[Type] = []
    for operands in filter(None, [required, *([*required, t] for t in extras)]):
        try:
            t = shaped_like(operands, element)
        except InferenceError:
            continue
        # If the unknown rank is 0, every operand has a say in the layout.
        layouts = {each.layout for each in operands if isinstance(each, Tensor)}
        is_unsure = isinstance(t, Tensor) and t.shape is None and len(layouts) > 1
        results.append(Tensor(element) if is_unsure else t)
    return results
