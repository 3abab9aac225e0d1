"""`result_type`: the operators whose result is not just the promoted type."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any, cast, overload

import attrs

from typeir._support.errors import (
    InferenceError,
    PromotionError,
    UnsupportedTypeError,
    brief,
    counted,
    one_of,
    quote,
)
from typeir._types.base import Type
from typeir._types.number_table import bool_
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor, Vector
from typeir.promotion._operands import Promoted, element_of
from typeir.promotion._registry import fold_name, get_rules
from typeir.promotion._rule_parts import OfOperands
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
    `sizes` is as for `promote`. Raises `PromotionError` for another `op`, or refused operands.
    """
    name = fold_name(op) if isinstance(op, str) else ""
    if name not in _ARITIES:
        raise PromotionError(f"the operator must be {one_of(_ARITIES)}, got {brief(op)}")
    if len(types) != (arity := _ARITIES[name]):
        raise PromotionError(f"{name} takes {counted(arity, 'operand')}, got {len(types)}")
    with contextlib.nullcontext() if sizes is None else checked_sizes(sizes):
        return _result(name, types, get_rules(rules), sizes)


def _result(name: str, types: tuple[Type, ...], rules: RuleSet, sizes: Sizes | None) -> Promoted:
    if name == "compare":
        return _with_element(rules.promote(*types, sizes=sizes), bool_)
    if rules._operators is None:
        others = one_of(other for other in ADVISED if get_rules(other)._operators)
        raise UnsupportedTypeError(
            f"the {quote(rules.name)} rules say nothing of operators; use the {others} rules, "
            "or give them some by with_operators"
        )
    if name == "inplace":
        return _in_place(types, rules, sizes)
    # Operands that the rules do not know are left to `promote`, which says what is wrong.
    is_unpromoted = isinstance(getattr(rules._operators, name), OfOperands)
    if is_unpromoted and all(isinstance(t, Type) and rules._knows(element_of(t)) for t in types):
        shaped = rules._shaped_like(types, bool_, sizes)
        reason = "they have no such operation; cast to another type"
    else:
        shaped = rules.promote(*types, sizes=sizes)
        reason = f"they have no {name} of {brief(element_of(shaped))}; cast it to a wider type"
    element = operator_element(rules, name, map(element_of, types), lambda: element_of(shaped))
    if element is None:
        raise rules._refusal(types, reason, f"apply {name} to")
    if name == "sum":
        return Tensor(element, ()) if isinstance(shaped, Tensor) else element
    return _with_element(shaped, element)


def operator_element(
    rules: RuleSet, name: str, numbers: Iterable[Any], promoted: Callable[[], Any]
) -> Number | None:
    """Return the number that one of the rules' operators gives, or None. `typeir.ops` asks too."""
    operator = getattr(rules._operators, name, None)
    if isinstance(operator, OfOperands):
        return operator(*numbers)
    return cast(Number | None, operator(promoted()) if operator else promoted())


def _with_element(t: Promoted, element: Number) -> Promoted:
    return element if isinstance(t, Number) else attrs.evolve(t, element=element)


def _in_place(types: tuple[Type, ...], rules: RuleSet, sizes: Sizes | None) -> Promoted:
    target, result = cast(Promoted, types[0]), rules.promote(*types, sizes=sizes)
    stored, computed = cast(list[Number], [element_of(target), element_of(result)])
    can_store = rules._operators.can_store if rules._operators else None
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
        for wanted, got in zip(target.shape, result.shape, strict=False):
            merge_dims(wanted, got, sizes=sizes)
    except InferenceError:
        return False
    return target.rank == result.rank
