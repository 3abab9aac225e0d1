"""`result_type`: the operators whose result is not just the promoted type."""

import contextlib
import functools
from collections.abc import Callable, Iterable
from typing import Any, cast, overload

import attrs

from typeir._support.errors import (
    InferenceError,
    PromotionError,
    UnsupportedTypeError,
    brief,
    one_of,
    quote,
)
from typeir._types.base import Type
from typeir._types.number_table import bool_
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor, Vector
from typeir.promotion._declarations import fold_name
from typeir.promotion._operands import Promoted, element_of, shaped_like
from typeir.promotion._registry import get_rules
from typeir.promotion._rule_parts import OfOperands, Operators
from typeir.promotion._rule_set import RuleSet
from typeir.promotion._systems import ADVISED
from typeir.shapes._broadcasting import merge_dims
from typeir.shapes._sizes import Sizes, checked_sizes

_ARITIES = {"divide": 2, "inplace": 2, "compare": 2, "float_math": 1, "sum": 1, "abs": 1}


@overload
def result_type(
    op: str, *types: Number, rules: str | RuleSet, sizes: Sizes | None = ...
) -> Number: ...
@overload
def result_type(
    op: str, a: Tensor, /, *types: Type, rules: str | RuleSet, sizes: Sizes | None = ...
) -> Tensor: ...
@overload
def result_type(
    op: str, a: Type, b: Tensor, /, *, rules: str | RuleSet, sizes: Sizes | None = ...
) -> Tensor: ...
@overload
def result_type(
    op: str, *types: Type, rules: str | RuleSet, sizes: Sizes | None = ...
) -> Promoted: ...
def result_type(
    op: str, *types: Type, rules: str | RuleSet, sizes: Sizes | None = None
) -> Promoted:
    """Return the type that an operator gives.

    `op` is `divide` (a / b), `inplace` (a *= b), `compare` (a == b), `float_math` (sqrt(a)),
    `sum` (over all axes or lanes) or `abs`. All rules know `compare`. For the others, rules that
    have no operators raise `UnsupportedTypeError`; `RuleSet.with_operators` gives them some.
    `sizes` is as for `promote`.
    """
    name, rule_set = _checked_name(op, len(types)), get_rules(rules)
    with contextlib.nullcontext() if sizes is None else checked_sizes(sizes):
        return _result(name, types, rule_set, sizes)


def _result(name: str, types: tuple[Type, ...], rule_set: RuleSet, sizes: Sizes | None) -> Promoted:
    if name == "compare":
        return _with_element(rule_set.promote(*types, sizes=sizes), bool_)
    operators = _operators_of(rule_set)
    if name == "inplace":
        return _in_place(types, rule_set.promote(*types, sizes=sizes), rule_set, sizes)
    if isinstance(getattr(operators, name), OfOperands):
        shaped = _unpromoted(types, rule_set, sizes)
        reason = "they have no such operation; cast to another type"
    else:
        shaped = rule_set.promote(*types, sizes=sizes)
        reason = f"they have no {name} of {brief(element_of(shaped))}; cast it to a wider type"
    element = operator_element(rule_set, name, map(element_of, types), lambda: element_of(shaped))
    if element is None:
        raise rule_set._refusal(types, reason, f"apply {name} to")
    if name == "sum":
        return Tensor(element, ()) if isinstance(shaped, Tensor) else element
    return _with_element(shaped, element)


def operator_element(
    rules: RuleSet, name: str, numbers: Iterable[Any], promoted: Callable[[], Any]
) -> Number | None:
    """Return the number that one of the rules' operators gives, or None. `typeir.ops` asks too."""
    operator = getattr(rules._operators, name, None)
    if isinstance(operator, OfOperands):
        return operator.function(*numbers)
    return cast(Number | None, operator(promoted()) if operator else promoted())


def _with_element(t: Promoted, element: Number) -> Promoted:
    return element if isinstance(t, Number) else attrs.evolve(t, element=element)


def _unpromoted(types: tuple[Type, ...], rules: RuleSet, sizes: Sizes | None) -> Promoted:
    """Return a type with the shape of the result, for operands that the rules know."""
    if not all(isinstance(t, Type) and rules._knows(element_of(t)) for t in types):
        rules.promote(*types)  # It says what is wrong with them.
    try:
        return shaped_like(types, bool_, sizes)
    except InferenceError as error:
        raise rules._refusal(types, str(error)) from None


def _checked_name(op: str, count: int) -> str:
    name = fold_name(op) if isinstance(op, str) else ""
    if name not in _ARITIES:
        raise PromotionError(f"the operator must be {one_of(_ARITIES)}, got {brief(op)}")
    if count != (arity := _ARITIES[name]):
        noun = "operand" if arity == 1 else "operands"
        raise PromotionError(f"{name} takes {arity} {noun}, got {count}")
    return name


def _operators_of(rules: RuleSet) -> Operators:
    if rules._operators is None:
        others = one_of(name for name in ADVISED if get_rules(name)._operators)
        raise UnsupportedTypeError(
            f"the {quote(rules.name)} rules say nothing of operators; use the {others} rules, "
            "or give them some by with_operators"
        )
    return rules._operators


def _in_place(
    types: tuple[Type, ...], result: Promoted, rules: RuleSet, sizes: Sizes | None
) -> Promoted:
    target = cast(Promoted, types[0])
    stored, computed = cast(list[Number], [element_of(target), element_of(result)])
    can_store = _operators_of(rules).can_store
    # An immutable target, such as a literal or a JAX array, is rebound to the result.
    if can_store is None or stored.weak:
        return result
    if not can_store(computed, stored):
        reason = f"a result of {brief(computed)} cannot be stored as {brief(stored)}"
    elif not _fits(result, target, sizes):
        reason = f"the result, {brief(result)}, does not have the shape of the target"
    else:
        # A target that is a number has no shape, so the result takes the other operand's.
        return target if isinstance(target, Tensor | Vector) else _with_element(result, stored)
    raise rules._refusal(types, f"{reason}; assign it instead", "update in place")


def _fits(result: Promoted, target: Promoted, sizes: Sizes | None) -> bool:
    """Whether the result may have the shape of the target."""
    if not isinstance(target, Tensor) or not isinstance(result, Tensor):
        return True
    if target.shape is None or result.shape is None:
        return True
    try:
        merge = functools.partial(merge_dims, sizes=sizes)
        return len(list(map(merge, target.shape, result.shape))) == len(result.shape)
    except InferenceError:
        return False
