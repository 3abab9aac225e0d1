"""Exhaustive checks of one rule set, and the differences between two."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import attrs

from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir.promotion._explain import loses_values
from typeir.promotion._registry import get_rules
from typeir.promotion._rule_set import RuleSet

Pair: TypeAlias = tuple[Number, Number]
Differences: TypeAlias = dict[tuple[Any, Any], tuple[Any, Any]]

_ALGEBRAIC_LAWS = ("commutative", "associative", "idempotent")


@attrs.frozen
class LawReport:
    """What `check_laws` found. `counterexamples` has, by law, the operands that break it."""

    counterexamples: Mapping[str, tuple[tuple[Number, ...], ...]]

    @property
    def ok(self) -> bool:
        """Whether promotion is commutative, associative and idempotent."""
        return not any(self.counterexamples[law] for law in _ALGEBRAIC_LAWS)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        broken = [
            f"not {law} ({len(cases)})" for law, cases in self.counterexamples.items() if cases
        ]
        return f"<LawReport: {', '.join(broken) or 'every law holds'}>"


def check_laws(rules: str | RuleSet) -> LawReport:
    """Try the laws on all of a rule set's types, with `+` for promotion.

    `commutative`: a + b is b + a. `associative`: (a + b) + c is a + (b + c), where a refusal is a
    result like any other. `idempotent`: a + a is a. `total`: no pair is refused. `lossless`: no
    concrete operand of a pair loses a value.

    >>> check_laws("jax").ok, check_laws("numpy").ok
    (True, False)
    """
    rule_set = get_rules(rules)
    types = rule_set.types
    table: dict[Any, Number | None] = pair_table(rule_set, types)
    found: dict[str, Iterable[tuple[Number, ...]]] = {
        "commutative": ((a, b) for a, b in table if table[a, b] is not table[b, a]),
        "associative": (
            (a, b, c)
            for a, b, c in itertools.product(types, repeat=3)
            if table.get((table[a, b], c)) is not table.get((a, table[b, c]))
        ),
        "idempotent": ((a,) for a in types if table[a, a] is not a),
        "total": (pair for pair in table if table[pair] is None),
        "lossless": (pair for pair in table if table[pair] and is_lossy(pair, rule_set)),
    }
    return LawReport({law: tuple(cases) for law, cases in found.items()})


def diff_rules(a: str | RuleSet, b: str | RuleSet) -> Differences:
    """Return each ordered pair on which two rule sets differ, with both results.

    It covers the types that both know. None is a refusal. If the two agree on all numbers, it
    has the pairs of a number and a tensor of rank 0 on which they differ.
    """
    first, second = get_rules(a), get_rules(b)
    pairs = itertools.product(shared_types(first, second), repeat=2)
    return _differences(first, second, pairs) or rank_0_differences(first, second)


def rank_0_differences(first: RuleSet, second: RuleSet) -> Differences:
    """Return the pairs that differ only once one of the two is a tensor of rank 0."""
    pairs = [
        pair
        for a, b in itertools.product(shared_types(first, second), repeat=2)
        if first.try_promote(a, b) is second.try_promote(a, b)
        for pair in ((a, Tensor(b, ())), (Tensor(a, ()), b))
    ]
    return _differences(first, second, pairs)


def _differences(first: RuleSet, second: RuleSet, pairs: Iterable[Any]) -> Differences:
    results = {pair: (first.try_promote(*pair), second.try_promote(*pair)) for pair in pairs}
    return {pair: (a, b) for pair, (a, b) in results.items() if a is not b}


def shared_types(a: RuleSet, b: RuleSet) -> list[Number]:
    """Return the types that one of two rule sets lists, and that both take."""
    return [t for t in dict.fromkeys(a.types + b.types) if a._knows(t) and b._knows(t)]


def pair_table(rules: RuleSet, types: Iterable[Number]) -> dict[Pair, Number | None]:
    """Return the result for each ordered pair of the types."""
    return {(a, b): rules.try_promote(a, b) for a, b in itertools.product(types, repeat=2)}


def is_lossy(pair: Pair, rules: RuleSet) -> bool:
    """Whether the pair is accepted, and a concrete operand then loses values."""
    result = rules.try_promote(*pair)
    return result is not None and any(loses_values(t, result, rules) for t in pair)
