"""Claims: the three forms to which all relations between sizes reduce."""

import operator
from collections.abc import Callable
from typing import Any, Final, TypeAlias

import attrs

from typeir._sizes.polynomial import Polynomial, negate, shift

Claim: TypeAlias = tuple[Polynomial, str]
"""That a polynomial is `==`, `!=` or `>=` 0."""


@attrs.frozen
class Relation:
    """What a comparison means, and how it is said."""

    test: Callable[[Any, Any], Any]
    claim: Callable[[Polynomial], Claim]
    """Takes the left side less the right."""
    mirror: str
    words: str


RELATIONS: Final = {
    "==": Relation(operator.eq, lambda p: (p, "=="), "==", "equal"),
    "!=": Relation(operator.ne, lambda p: (p, "!="), "!=", "differ from"),
    "<": Relation(operator.lt, lambda p: (shift(negate(p), -1), ">="), ">", "be less than"),
    "<=": Relation(operator.le, lambda p: (negate(p), ">="), ">=", "be at most"),
    ">": Relation(operator.gt, lambda p: (shift(p, -1), ">="), "<", "be more than"),
    ">=": Relation(operator.ge, lambda p: (p, ">="), "<=", "be at least"),
}


def opposite(claim: Claim) -> Claim:
    """Return the claim that is true where this one is false."""
    p, relation = claim
    return RELATIONS[{"==": "!=", "!=": "==", ">=": "<"}[relation]].claim(p)
