"""What a variable's uses promote to. Where an operand is generic, so is the result."""

import itertools
import math
from typing import Any, Final

from typeir._support.errors import InferenceError, PromotionError, brief, error_at, quote
from typeir._types.base import Type
from typeir._types.meta_types import Optional
from typeir._types.numbers import Float, Number
from typeir._types.tensors import Tensor, Vector
from typeir.inference._facets import TOP, generic_of_class
from typeir.inference._lattice import join
from typeir.inference._order import is_subtype
from typeir.inference._signatures.uses import Use
from typeir.promotion import RuleSet
from typeir.promotion._operands import element_of, is_specific, shaped_like

_MAX_CASES: Final = 1000


def may_be_operand(t: Type) -> bool:
    """Whether `t` stands for a number, or for a tensor or a vector of numbers."""
    element = element_of(t)
    return element is None or element is TOP or isinstance(element, Number | Optional)


def is_exact(use: Use, rules: RuleSet) -> bool:
    """Whether all that promotion asks of a use is known."""
    element = element_of(use.type)
    is_known = isinstance(element, Number) and is_specific(element) and not use.is_repeated
    return is_known and len(_rank_0_cases(use, rules)) == 1


def promoted(uses: list[Use], rules: RuleSet) -> Type:
    """Return a type above all that these uses may promote to, or raise `InferenceError`."""
    types: list[Type] = [use.type for use in uses]
    are_vectors = all(isinstance(use.type, Vector) for use in uses if not use.is_repeated)
    if all(is_exact(use, rules) for use in uses):
        # Vectors that agree keep their type, even under rules that would widen or refuse it.
        return types[0] if are_vectors and len(set(types)) == 1 else _exactly(uses, rules)
    if not all(isinstance(element_of(t), Number) for t in types):
        return TOP
    required = [use.type for use in uses if not use.is_repeated]
    results = [] if len(required) > 1 and not are_vectors else required or types  # Not promoted.
    if element := _common_element(uses, rules):
        extras = dict.fromkeys(use.type for use in uses if use.is_repeated)
        for operands in filter(None, [required, *([*required, t] for t in extras)]):
            try:
                t = shaped_like(operands, element)
            except InferenceError:
                continue
            results.append(Tensor(element) if isinstance(t, Tensor) and t.shape is None else t)
    if not results:
        operands_text = ", ".join(dict.fromkeys(map(brief, types)))
        cause = f"the {quote(rules.name)} rules promote no instances of {operands_text}"
        raise error_at(uses[-1].place, cause, types[0], types[-1])
    return join(*results)


def _exactly(uses: list[Use], rules: RuleSet) -> Type:
    operands = [
        Tensor(use.type, ()) if use.has_rank_0 and isinstance(use.type, Number) else use.type
        for use in uses
    ]
    try:
        result = rules.promote(*operands)
    except PromotionError as error:
        raise error_at(uses[-1].place, str(error), uses[0].type, uses[-1].type) from None
    is_whole = any(isinstance(use.type, Tensor) for use in uses) or isinstance(result, Vector)
    return result if is_whole else element_of(result) or result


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
    choices = [
        [Tensor(t, ()) if case else t for t in each for case in _rank_0_cases(use, rules)]
        for use, each in zip(uses, instances, strict=True)
    ]
    if math.prod(map(len, choices)) <= _MAX_CASES and not any(use.is_repeated for use in uses):
        results = filter(None, itertools.starmap(rules.try_promote, itertools.product(*choices)))
        numbers: list[Any] = list(map(element_of, results))
    else:  # Take all that promotion can lead to from these numbers.
        numbers = list(dict.fromkeys(itertools.chain(*instances)))
        for a in numbers:
            pairs = [pair for b in numbers for pair in ((a, b), (b, a))]
            found = dict.fromkeys(itertools.starmap(rules.try_promote, pairs))
            numbers += [t for t in found if t and t not in numbers]
    if not numbers or all(map(is_specific, elements)):
        return join(*numbers) if numbers else None
    # A generic also stands for formats that the rules take without listing them.
    result = join(*numbers)
    return Float() if isinstance(result, Float) else generic_of_class(type(result)) or result
