"""`explain`: the casts that a promotion makes, and what they lose."""

import math
from collections.abc import Iterator
from typing import Any, cast

import attrs

from typeir._types.base import Type
from typeir._types.casting import can_cast, has_value
from typeir._types.numbers import Complex, Float, Number, is_concrete, real_part
from typeir.promotion._operands import Promoted, element_of
from typeir.promotion._registry import get_rules
from typeir.promotion._rule_set import RuleSet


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
    lossless = keeps_values(*ends)
    witness = _witness(*ends) if not lossless and all(map(is_concrete, ends)) else None
    return Cast(source, target, lossless, witness, stand_in=ends[0])


def loses_values(source: Number, target: Number, rules: RuleSet) -> bool:
    """Whether a concrete operand may lose values. A literal is meant to adopt a type."""
    return not source.weak and not keeps_values(source, rules._stand_in(target))


def keeps_values(source: Number, target: Number) -> bool:
    """Whether every value is known to survive a cast."""
    return source is target or (
        is_concrete(source) and is_concrete(target) and can_cast(source, target)
    )


def _witness(source: Number, target: Number) -> complex | None:
    """Return a value of one concrete type that another lacks."""
    if isinstance(source, Complex) and not isinstance(target, Complex):
        return 1j
    for value in _candidates(real_part(source), real_part(target)):
        if has_value(source, value) and not has_value(target, value):
            return complex(value) if isinstance(source, Complex) else value
    return None


def _candidates(source: Any, target: Any) -> Iterator[float]:
    """Yield a value for each way to lose one, the most telling first."""
    if isinstance(source, Float):
        normal, step = source.smallest_normal, source.smallest_subnormal
        yield from (0.5, 1 + source.eps, source.max, source.min, step)
        yield from (math.inf, math.nan, -0.0, 0.0, -step)
        yield from (normal + step, normal - step)  # The most precise, where the range lacks 1.
    else:
        first_gap = 2 << target.format.mantissa_bits if isinstance(target, Float) else target.max
        yield from (-1, first_gap + 1, source.max, source.min, 0, 1)
