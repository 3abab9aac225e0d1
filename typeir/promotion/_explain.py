"""`explain`: the casts that a promotion makes, and what they lose."""

from typing import cast

import attrs

from typeir._types.base import Type
from typeir._types.casting import can_cast
from typeir._types.numbers import Number, is_concrete
from typeir.promotion._operands import Promoted, element_of
from typeir.promotion._registry import get_rules
from typeir.promotion._rule_set import RuleSet
from typeir.promotion._witness import witness


@attrs.frozen
class Cast:
    """The cast of one operand, or of its elements if it is a tensor, from `source` to `target`."""

    source: Number
    target: Number
    lossless: bool
    """Whether every value is known to survive. The values of users' own numbers are not known."""
    witness: complex | None
    """A value of `source` that the cast changes, or None if none is known."""
    _stand_in: Number = attrs.field(repr=False, kw_only=True)

    def __str__(self) -> str:
        if self.source is self.target:
            return f"{self.source} stays"
        if self.witness is not None:
            effect = f"changes values, such as {self.witness}"
        else:
            effect = "keeps every value" if self.lossless else "may change values"
        taken_as = f" (as {self._stand_in})" if self.source.weak else ""
        return f"{self.source}{taken_as} to {self.target} {effect}"


@attrs.frozen
class Explanation:
    """The `result` of a promotion, and in `casts` one `Cast` for each operand."""

    result: Promoted
    casts: tuple[Cast, ...]

    def __str__(self) -> str:
        return "\n  ".join(map(str, [self.result, *self.casts]))


def explain(*types: Type, rules: str | RuleSet = "widening") -> Explanation:
    """Promote, and say which casts that takes and whether each can change a value.

    A weak type has the values of its default under the rules. It takes and raises what `promote`
    does.
    """
    rule_set = get_rules(rules)
    result = rule_set.promote(*types)
    target, *sources = cast(list[Number], [element_of(t) for t in (result, *types)])
    casts = {source: _cast(source, target, rule_set) for source in set(sources)}
    return Explanation(result, tuple(casts[source] for source in sources))


def _cast(source: Number, target: Number, rules: RuleSet) -> Cast:
    ends = rules._stand_in(source), rules._stand_in(target)
    lossless = _keeps_values(*ends)
    proof = witness(*ends) if not lossless and _are_known(*ends) else None
    return Cast(source, target, lossless, proof, stand_in=ends[0])


def loses_values(source: Number, target: Number, rules: RuleSet) -> bool:
    """Whether a concrete operand may lose values. A literal is meant to adopt a type."""
    return not source.weak and not _keeps_values(source, rules._stand_in(target))


def _keeps_values(source: Number, target: Number) -> bool:
    return source is target or (_are_known(source, target) and can_cast(source, target))


def _are_known(source: Number, target: Number) -> bool:
    return is_concrete(source) and is_concrete(target)
