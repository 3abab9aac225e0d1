"""`widen`: a join that cannot climb for ever."""

import functools
from typing import Final

from typeir._support.caches import memoized
from typeir._types.base import Role, Type, map_leaves, require_type
from typeir._types.numbers import Number
from typeir.inference._facets import BOTTOM, TOP, Repeated, facets, from_facets
from typeir.inference._lattice import Bounds
from typeir.inference._order import Order
from typeir.promotion import RuleSet, get_rules

_FREE_DEPTH: Final = 6


def widen(previous: Type, current: Type, rules: str | RuleSet | None = None) -> Type:
    """Return a type at or above the `join` with the same arguments, for the head of a loop.

    Feeding each result back as `previous` always reaches a fixed point, because whatever would
    nest more than 6 deep, and deeper than `previous`, becomes `AnyType()`.
    """
    require_type(previous, "each argument of widen")
    require_type(current, "each argument of widen")
    promote = None if rules is None else functools.partial(_promote_upwards, get_rules(rules))
    joined = Bounds(promote).join((previous, current))
    if previous is BOTTOM:
        return joined
    return _Pruner().prune(joined, max(previous._depth, _FREE_DEPTH), upper=True)


def _promote_upwards(rules: RuleSet, previous: Number, *others: Number) -> Type | None:
    """Promote, unless the rules could lead back from the result, as a user's table may."""
    result = rules.try_promote(previous, *others)
    if result is None or result is previous:
        return result
    return Number() if previous in _reachable(rules, result) else result


@memoized()
def _reachable(rules: RuleSet, start: Number) -> frozenset[Number]:
    reached = [start]
    for t in reached:
        results = {rules.try_promote(t, other) for other in rules.types}
        reached += [result for result in results if result and result not in reached]
    return frozenset(reached)


class _Pruner:
    def __init__(self) -> None:
        self._order = Order()
        self._pruned: dict[tuple[Type, int, bool], Type] = {}

    def prune(self, t: Type, depth: int, upper: bool) -> Type:
        """Return a type of at most this depth that is above `t`, or else below it."""
        if t._depth <= depth:
            return t
        if (t, depth, upper) not in self._pruned:
            pruned = self._with_pruned_fields(t, depth - 1, upper) if depth else None
            # What cannot be pruned in place, such as a set of types, takes its owner with it.
            if pruned is None or pruned._depth > depth or not self._bounds(pruned, t, upper):
                pruned = TOP if upper else BOTTOM
            self._pruned[t, depth, upper] = pruned
        return self._pruned[t, depth, upper]

    def _bounds(self, bound: Type, t: Type, upper: bool) -> bool:
        return self._order.below(t, bound) if upper else self._order.below(bound, t)

    def _with_pruned_fields(self, t: Type, depth: int, upper: bool) -> Type | None:
        def prune_leaf(leaf: object, upper: bool) -> object:
            if isinstance(leaf, Repeated):
                return Repeated(self.prune(leaf.element, depth, upper))
            return self.prune(leaf, depth, upper) if isinstance(leaf, Type) else leaf

        values = []
        for facet in facets(type(t)):
            direction = upper != (facet.role is Role.CONTRAVARIANT)
            values.append(map_leaves(facet.of(t), functools.partial(prune_leaf, upper=direction)))
        return from_facets(type(t), values)
