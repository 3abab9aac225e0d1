"""Rule sets by name, and `promote`, which takes one."""

import pkgutil
from collections.abc import Iterator, Mapping
from typing import Final, overload

import attrs

from typeir._support.errors import PromotionError, brief, one_of, suggestion
from typeir._types.base import Type
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir.promotion._operands import Promoted
from typeir.promotion._rule_set import RuleSet
from typeir.promotion._systems import SYSTEMS
from typeir.shapes._sizes import Sizes

_built: dict[str, RuleSet] = {}


class _RuleSets(Mapping[str, RuleSet]):
    def __getitem__(self, name: str) -> RuleSet:
        if not isinstance(name, str):
            raise KeyError(name)
        if name not in _built:
            # It pickles as its name, so it is one object in each process.
            _built.setdefault(name, attrs.evolve(SYSTEMS[name](), recipe=(get_rules, (name,))))
        return _built[name]

    def __iter__(self) -> Iterator[str]:
        return iter(SYSTEMS)

    def __len__(self) -> int:
        return len(SYSTEMS)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[object, ...]:
        return pkgutil.resolve_name, ("typeir.promotion:RULE_SETS",)


RULE_SETS: Final[Mapping[str, RuleSet]] = _RuleSets()
"""The built-in rule sets, by name."""


def fold_name(name: str) -> str:
    """Return the name of a rule set or an operator, however its words are cased and joined."""
    return "_".join(name.lower().replace("-", " ").split())


def get_rules(name: str | RuleSet) -> RuleSet:
    """Return the built-in rule set of this name. A `RuleSet` is returned as it is.

    Raises `PromotionError` for an unknown name.
    """
    if isinstance(name, RuleSet):
        return name
    if not isinstance(name, str):
        raise PromotionError(f"rules must be a RuleSet or the name of one, got {brief(name)}")
    if name in _built:
        return _built[name]
    key = fold_name(name)
    if key not in SYSTEMS:
        hint = suggestion(key, {known: known for known in SYSTEMS})
        raise PromotionError(f"unknown rule set {brief(name)}{hint or f'; use {one_of(SYSTEMS)}'}")
    return RULE_SETS[key]


@overload
def promote(*types: Number, rules: str | RuleSet = ..., sizes: Sizes | None = ...) -> Number: ...
@overload
def promote(
    a: Tensor, /, *types: Type, rules: str | RuleSet = ..., sizes: Sizes | None = ...
) -> Tensor: ...
@overload
def promote(
    a: Type, b: Tensor, /, *types: Type, rules: str | RuleSet = ..., sizes: Sizes | None = ...
) -> Tensor: ...
@overload
def promote(*types: Tensor, rules: str | RuleSet = ..., sizes: Sizes | None = ...) -> Tensor: ...
@overload
def promote(*types: Type, rules: str | RuleSet = ..., sizes: Sizes | None = ...) -> Promoted: ...
def promote(
    *types: Type, rules: str | RuleSet = "widening", sizes: Sizes | None = None
) -> Promoted:
    """Return the type in which an operation on these numbers, tensors or vectors is computed.

    With a tensor among them, it is a tensor of the broadcast shape. Vectors promote lane by lane.
    Weak operands alone stay weak. `rules` is a `RuleSet` or its name, and `sizes` is as for
    `broadcast_shapes`. Raises `PromotionError` for a generic, or if the rules or shapes refuse.

    >>> from typeir import Tensor, float16, int32
    >>> promote(Tensor(int32, ("N", 1)), Tensor(float16, (3,)), rules="torch")
    Tensor(float16, ('N', 3))
    """
    try:
        known = (_built[rules] if isinstance(rules, str) else rules)._pairs.get(types)
    except (KeyError, TypeError, AttributeError):
        known = None  # The call below reports bad input.
    return known or get_rules(rules).promote(*types, sizes=sizes)
