"""Solving clauses in one name exactly, by trying values until they repeat.

Past some start, a formula in one name changes by a fixed step each period. So a table of truth
values up to that point tells them all: `2*(H//4) == H//2` with `H%2 == 0` is true at 0, 4, 8 and so
on, which is `H%4 == 0`.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Final, TypeAlias

from typeir._sizes import polynomial
from typeir._sizes.claims import Claim, Clause, is_true
from typeir._sizes.intervals import Interval
from typeir._sizes.operations import FLOOR, remainder
from typeir._sizes.polynomial import Atom, Polynomial, constant, negate, shift

_MAX_VALUES: Final = 1024
_Cycle: TypeAlias = tuple[int, int]
"""A start and a period."""


class _AperiodicError(Exception):
    """A formula does not repeat, or not soon enough."""


def solved(clauses: Sequence[Clause], name: str, span: Interval) -> list[Claim] | None:
    """Return the clauses as a range and a remainder, or None if that cannot say what they do."""
    low, high, cycles = int(span[0]), span[1], _Cycles(name, int(span[0]))
    try:
        start, period = cycles.joint(cycles.of_sign(p) for clause in clauses for p, _ in clause)
    except (_AperiodicError, ZeroDivisionError):
        return None
    end = int(min(start + 2 * period, high + 1))
    found = [n for n in range(low, end) if all(is_true(clause, {name: n}) for clause in clauses)]
    if not found:
        return [(polynomial.ONE, "==")]
    x, first, last = polynomial.variable(name), found[0], found[-1]
    if first == last:
        return [(shift(x, -first), "==")]
    stride = found[1] - first
    is_endless = last + stride >= end and (last >= start or end > high)
    if found != list(range(first, last + 1, stride)) or not (is_endless or stride == 1):
        return None
    claims = [
        (stride > 1, shift(remainder(x, constant(stride)), -(first % stride)), "=="),
        (first - stride >= low, shift(x, -first), ">="),
        (not is_endless, shift(negate(x), last), ">="),
    ]
    return [(p, relation) for is_needed, p, relation in claims if is_needed]


class _Cycles:
    """Finds from where, and with what period, formulas change by a fixed step."""

    def __init__(self, name: str, low: int) -> None:
        self._name, self._low = name, low

    def joint(self, cycles: Iterable[_Cycle]) -> _Cycle:
        starts, periods = zip((self._low, 1), *cycles, strict=True)
        start, period = max(starts), math.lcm(*periods)
        if start - self._low + 2 * period > _MAX_VALUES:
            raise _AperiodicError
        return start, period

    def of_sign(self, p: Polynomial) -> _Cycle:
        """Return a cycle of `p` in which its sign repeats too."""
        start, period = cycle = self._of_sum(p)
        *values, after = self._values(p, cycle)
        if step := after - values[0]:
            behind = max(-value if step > 0 else value for value in values)
            start += period * max(behind // abs(step) + 1, 0)
        return start, period

    def _values(self, p: Polynomial, cycle: _Cycle) -> list[int]:
        start, period = self.joint([cycle])
        return [polynomial.value(p, {self._name: n}) for n in range(start, start + period + 1)]

    def _step(self, p: Polynomial, cycle: _Cycle) -> int:
        first, *_, last = self._values(p, cycle)
        return last - first

    def _of_sum(self, p: Polynomial) -> _Cycle:
        cycle = self.joint(map(self._of_atom, dict.fromkeys(polynomial.atoms(p))))
        for monomial in (monomial for monomial, _ in p if len(monomial) > 1):
            factors = (set(self._values(polynomial.variable(atom), cycle)) for atom in monomial)
            if sum(len(values) > 1 for values in factors) > 1:
                raise _AperiodicError
        return cycle

    def _of_atom(self, atom: Atom) -> _Cycle:
        if isinstance(atom, str):
            return self._low, 1
        start, period = cycle = self.joint(map(self._of_sum, atom.operands))
        if atom.operation is not FLOOR:
            gaps = itertools.starmap(polynomial.subtract, itertools.combinations(atom.operands, 2))
            return self.joint([cycle, *map(self.of_sign, gaps)])
        n, d = atom.operands
        if polynomial.is_constant(d):
            divisor = polynomial.constant_term(d)
            return start, period * divisor // math.gcd(self._step(n, cycle), divisor)
        if self._step(n, cycle):
            raise _AperiodicError
        # Once the divisor has outgrown the numerator, the quotient is 0 or -1.
        gaps_to_divisor = polynomial.subtract(d, n), polynomial.add(d, n)
        return self.joint([cycle, *map(self.of_sign, gaps_to_divisor)])
