"""`explain`: the casts that a promotion makes, and what they lose."""

from typing import cast

import attrs

from typeir._core.base import Type
from typeir._core.casting import can_cast
from typeir._core.number_table import NUMBER_TYPES
from typeir._core.numbers import Number
from typeir._core.tensors import Tensor
from typeir.promotion._operands import element_of
from typeir.promotion._registry import get_rules
from typeir.promotion._rule_set import RuleSet
from typeir.promotion._witness import stand_in, witness


@attrs.frozen
class Cast:
    """What happens to one operand, or to its elements if it is a tensor."""

    source: Number
    target: Number
    witness: complex | None
    """A value of `source` that the cast changes, or None if there is none."""

    @property
    def lossless(self) -> bool:
        """Whether every value survives."""
        return self.witness is None

    def __str__(self) -> str:
        if self.source is self.target:
            return f"{self.source} stays"
        effect = "keeps every value" if self.lossless else f"changes values, such as {self.witness}"
        return f"{self.source} to {self.target} {effect}"


@attrs.frozen
class Explanation:
    """The result of a promotion, and one cast for each operand."""

    result: Number | Tensor
    casts: tuple[Cast, ...]

    def __str__(self) -> str:
        return "\n  ".join(map(str, [self.result, *self.casts]))


def explain(*types: Type, rules: str | RuleSet = "priority") -> Explanation:
    """Promote, and say which casts that takes and whether each can change a value.

    A weak type has the values of its default under the rules.
    """
    rule_set = get_rules(rules)
    result = rule_set.promote(*types)
    target, *sources = cast(list[Number], [element_of(t) for t in (result, *types)])
    casts = {source: _cast(source, target, rule_set) for source in set(sources)}
    return Explanation(result, tuple(casts[source] for source in sources))


def _cast(source: Number, target: Number, rules: RuleSet) -> Cast:
    ends = stand_in(source, rules), stand_in(target, rules)
    return Cast(source, target, None if source is target or can_cast(*ends) else witness(*ends))


def loses_values(source: Number, target: Number, rules: RuleSet) -> bool:
    """Whether a concrete operand is known to lose values. A literal is meant to adopt a type."""
    target = stand_in(target, rules)
    return source in NUMBER_TYPES and target in NUMBER_TYPES and not can_cast(source, target)
