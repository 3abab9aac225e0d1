"""`result_type`: the operators whose result is not just the promoted type."""

from typing import cast, overload

import attrs

from typeir._sizes.shapes import merge_dims
from typeir._support.errors import InferenceError, PromotionError, UnsupportedTypeError, one_of
from typeir._support.writer import brief, quote
from typeir._types.base import Type
from typeir._types.number_table import bool_
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir.promotion._declarations import fold_name
from typeir.promotion._operands import element_of, shaped_like
from typeir.promotion._refusals import refusal
from typeir.promotion._registry import RULE_SETS, get_rules
from typeir.promotion._rule_parts import Operators
from typeir.promotion._rule_set import RuleSet

_ARITIES = {"divide": 2, "inplace": 2, "compare": 2, "float_math": 1, "sum": 1, "abs": 1}


@overload
def result_type(op: str, *types: Number, rules: str | RuleSet) -> Number: ...
@overload
def result_type(op: str, a: Tensor, /, *types: Type, rules: str | RuleSet) -> Tensor: ...
@overload
def result_type(op: str, a: Type, b: Tensor, /, *, rules: str | RuleSet) -> Tensor: ...
@overload
def result_type(op: str, *types: Type, rules: str | RuleSet) -> Number | Tensor: ...
def result_type(op: str, *types: Type, rules: str | RuleSet) -> Number | Tensor:
    """Return the type that an operator gives under the `numpy`, `torch`, `jax` or `jax32` rules.

    `op` is `divide` (a / b), `inplace` (a *= b), `compare` (a == b), `float_math` (sqrt(a)),
    `sum` (over all axes) or `abs`. Other rule sets raise `UnsupportedTypeError`.
    """
    name = _checked_name(op, len(types))
    rule_set = get_rules(rules)
    operators = _operators_of(rule_set)
    promoted = rule_set.promote(*types)
    if name == "inplace":
        return _in_place(types, promoted, rule_set)
    common = cast(Number, element_of(promoted))
    element: Number | None = bool_ if name == "compare" else getattr(operators, name)(common)
    if element is None:
        reason = f"they have no {name} of {brief(common)}; cast it to a wider type"
        raise refusal(rule_set, types, reason, f"apply {name} to")
    if not isinstance(promoted, Tensor):
        return element
    return Tensor(element, ()) if name == "sum" else attrs.evolve(promoted, element=element)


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
        others = one_of(name for name, other in RULE_SETS.items() if other._operators)
        raise UnsupportedTypeError(
            f"the {quote(rules.name)} rules say nothing of operators; use the {others} rules"
        )
    return rules._operators


def _in_place(types: tuple[Type, ...], result: Number | Tensor, rules: RuleSet) -> Number | Tensor:
    target = cast(Number | Tensor, types[0])
    stored, computed = cast(list[Number], [element_of(target), element_of(result)])
    can_store = _operators_of(rules).can_store
    # An immutable target, such as a literal or a JAX array, is rebound to the result.
    if can_store is None or stored.weak:
        return result
    if not can_store(computed, stored):
        reason = f"a result of {brief(computed)} cannot be stored as {brief(stored)}"
    elif not _fits(result, target):
        reason = f"the result, {brief(result)}, does not have the shape of the target"
    else:
        # A target that is a number has no shape, so the result takes the other operand's.
        return target if isinstance(target, Tensor) else shaped_like(types, stored)
    raise refusal(rules, types, f"{reason}; assign it instead", "update in place")


def _fits(result: Number | Tensor, target: Number | Tensor) -> bool:
    """Whether the result may have the shape of the target."""
    if not isinstance(target, Tensor) or not isinstance(result, Tensor):
        return True
    if target.shape is None or result.shape is None:
        return True
    try:
        return len(list(map(merge_dims, target.shape, result.shape))) == len(result.shape)
    except InferenceError:
        return False
