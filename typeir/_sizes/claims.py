"""Claims and clauses: the forms to which all relations between sizes reduce."""

from collections.abc import Mapping
from operator import eq, ge, gt, le, lt, ne
from typing import Final, TypeAlias

from typeir._sizes import polynomial
from typeir._sizes.polynomial import Polynomial, negate, shift

Claim: TypeAlias = tuple[Polynomial, str]
"""That a polynomial is `==`, `!=` or `>=` 0."""
Clause: TypeAlias = tuple[Claim, ...]
"""That at least one of some claims is true."""

TESTS: Final = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}


def opposite(claim: Claim) -> Claim:
    """Return the claim that is true where this one is false."""
    p, relation = claim
    if relation == ">=":
        return shift(negate(p), -1), relation
    return p, "!=" if relation == "==" else "=="


def names_of(clause: Clause) -> set[str]:
    """Return the names in a clause."""
    return polynomial.symbols(tuple([term for p, _ in clause for term in p]))


def is_true(clause: Clause, values: Mapping[str, int]) -> bool:
    """Try each claim in order. No run divides by 0, so that is false. Raises `KeyError`."""
    try:
        for p, relation in clause:
            if TESTS[relation](polynomial.value(p, values), 0):
                return True
    except ZeroDivisionError:
        pass
    return False
