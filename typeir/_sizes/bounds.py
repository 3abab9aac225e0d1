"""The prover: bounds on a polynomial, from what is known of its names.

To prove `p >= 0`, it looks for a lower bound of `p`. It first tries interval arithmetic. If that is
not enough, it eliminates one atom and tries again: a quotient by its estimates, a `min` or `max` by
cases, and a name by subtracting a multiple of a known fact. The search is sound and not complete:
when its effort is spent, it keeps the best bound so far.

For `M - 2*(N//2)`, given `N <= M`, intervals give no bound. The quotient is at most `N/2`, which
leaves `M - N`, and subtracting the fact `M - N >= 0` leaves 0.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import inf
from typing import TypeAlias

from typeir._sizes import intervals, polynomial
from typeir._sizes.intervals import EVERYTHING, Bound, Interval
from typeir._sizes.polynomial import (
    Application,
    Atom,
    Monomial,
    Polynomial,
    Ratio,
    add,
    constant_term,
    is_constant,
    multiply,
    negate,
    scale,
    subtract,
)
from typeir._support.caches import Cache
from typeir._support.errors import InvalidTypeError
from typeir._support.limits import MAX_DIMENSION

_EFFORT = 200
"""How many terms one search may look at."""
_FACTS_TRIED = 6
"""How many facts about one monomial a search tries. The newest are kept."""
_CHAIN = 10
"""How many facts one proof may string together."""

_Subject: TypeAlias = Atom | Polynomial


class Knowledge:
    """Ranges of atoms and of polynomials.

    `assume` writes to an overlay, so that a case costs nothing to drop. `commit` moves the overlay
    to the tables, which all cases share.
    """

    def __init__(
        self, ranges: dict[_Subject, Interval], facts: dict[Monomial, tuple[Polynomial, ...]]
    ) -> None:
        self._top: Bound = inf
        """The most that a name stands for."""
        self._known = ranges
        self._assumed: dict[_Subject, Interval] = {}
        self._facts = facts
        """For each monomial, polynomials that hold it and have a range."""
        self._assumed_facts: dict[Monomial, tuple[Polynomial, ...]] = {}
        self._spans: Cache[_Subject, Interval] = Cache()
        """The ranges that were worked out since the last thing was assumed."""

    def branch(self) -> Knowledge:
        """Return knowledge that can assume more without changing this."""
        other = Knowledge(self._known, self._facts)
        other._assumed, other._assumed_facts = self._assumed.copy(), self._assumed_facts.copy()
        other._top = self._top
        return other

    def commit(self) -> None:
        for subject, span in self._assumed.items():
            self._known[subject] = span
        for monomial, facts in self._assumed_facts.items():
            self._facts[monomial] = facts
        self._assumed, self._assumed_facts = {}, {}

    def relates(self, p: Polynomial, q: Polynomial) -> bool:
        """Whether two formulas may depend on each other, through a name or through facts."""
        if max(constant_term(p), constant_term(q)) >= MAX_DIMENSION // 2:
            return True  # Through the limit of a name.
        is_shared = not polynomial.symbols(p).isdisjoint(polynomial.symbols(q))
        return is_shared or (self._has_facts(p) and self._has_facts(q))

    def _has_facts(self, p: Polynomial) -> bool:
        if not (self._facts or self._assumed_facts):
            return False
        inner = (q for atom in polynomial.applications(p) for q in atom.operands)
        return any(self.facts(monomial) for monomial, _ in p) or any(map(self._has_facts, inner))

    def bounds(self, p: Polynomial) -> Interval:
        """Return a range that holds every value of `p`."""
        if (span := self._spans.get(p)) is None:
            span = self.least(p), -self.least(negate(p))
            self._spans.keep(p, span, polynomial.weight(p))
        return span

    def least(self, p: Polynomial, enough: Bound = inf) -> Bound:
        """Return a lower bound of `p`, and look for none that is better than `enough`."""
        try:
            return _Search().least(self, p, enough)
        except (InvalidTypeError, OverflowError):  # A step went past a limit, or past all floats.
            return -inf

    def is_nonnegative(self, p: Polynomial) -> bool:
        if self._is_at_least(p, 0):
            return True
        if constant_term(p) < MAX_DIMENSION // 2:
            return False
        capped = self.branch()  # Only against so large a constant does a name's limit count.
        capped._top = MAX_DIMENSION
        return capped.least(p, 0) >= 0

    def is_negative(self, p: Polynomial) -> bool:
        return self._is_at_least(negate(p), 1)

    def is_never_zero(self, p: Polynomial) -> bool:
        """Whether its sign, or a common factor of its terms, proves that `p` is not 0."""
        step = polynomial.common_factor(p)
        if step > 1 and constant_term(p) % step:
            return True
        return self._is_at_least(p, 1) or self.is_negative(p)

    def _is_at_least(self, p: Polynomial, goal: int) -> bool:
        """Search for a bound, unless the goal is plainly met or plainly out of reach.

        A name that stands alone, and in no fact, may well be at its worst end.
        """
        low, high = self.interval(p)
        if low >= goal or high < goal:
            return low >= goal
        operations = [atom.names for atom in polynomial.applications(p)]
        inside = {name for m, _ in p if len(m) > 1 for name in m}.union(*operations)
        rest, worst = [], 0
        for m, c in p:
            if not m or type(m[0]) is not str or m[0] in inside or self.facts(m):
                rest.append((m, c))
            elif isinstance(end := self.span(m[0])[c < 0], float):
                return False
            else:
                worst += c * end
        if len(rest) < len(p) and self.interval(tuple(rest))[1] < goal - worst:
            return False
        return self.least(tuple(rest), goal - worst) >= goal - worst

    def interval(self, p: Polynomial) -> Interval:
        """Return a range for `p` at once, as if its terms varied apart."""
        low: Bound = 0
        high: Bound = 0
        try:
            for monomial, c in p:
                span = self.span(monomial[0]) if monomial else (1, 1)
                for atom in monomial[1:]:
                    span = intervals.multiply(span, self.span(atom))
                low += c * span[c < 0]
                high += c * span[c > 0]
        except OverflowError:
            return EVERYTHING
        return low, high

    def span(self, atom: Atom) -> Interval:
        if isinstance(atom, str):
            low, high = self._assumed.get(atom) or self._known.get(atom) or (0, inf)
            return low, min(high, self._top)
        if not (self._known or self._assumed or self._top < inf):
            return atom.span
        if (span := self._spans.get(atom)) is None:
            span = atom.operation.interval(*map(self.narrowed, atom.operands))
            span = intervals.intersect(span, self._range(atom))
            span = self._spans.keep(atom, intervals.intersect(span, atom.span))
        return span

    def assume(self, p: Polynomial, effort: int = 8) -> bool:
        """Take it that `p` is 0 or more. Return False if that is seen to be impossible."""
        low, high = self.interval(p)
        if low >= 0 or high < 0:
            return high >= 0
        if not self._narrow(p):
            return False
        for monomial, c in p if 1 < len(p) - bool(constant_term(p)) <= effort else ():
            if len(monomial) == 1:  # It must make up for the most that the other terms can be.
                most = self.interval(tuple(term for term in p if term[0] != monomial))[1]
                if isinstance(most, int) and not self._narrow(((monomial, c), ((), most))):
                    return False
        if effort and (atom := _outermost(p)):
            a, b = polynomial.split(p, atom)
            side = self._sign(a)
            estimates = self.estimates(atom, side) if side else ()
            for estimated in (_in_place(a, estimate, b) for estimate in estimates):
                if estimated and not self.assume(estimated[0], effort - 1 - (effort > 4)):
                    return False
        return True

    def estimates(self, atom: Application, side: int) -> Iterable[Ratio]:
        """Return formulas that an atom is at most (side 1) or at least (side -1)."""
        return atom.operation.estimates(atom.operands, side, lambda p: self._sign(p) > 0)

    def cases(self, atom: Application) -> Iterator[tuple[Polynomial, Knowledge]]:
        """Yield each operand that a `min` or `max` may pick, with what is known when it does."""
        for operand in atom.operands:
            case = self.branch()
            margins = (scale(subtract(operand, q), atom.operation.picks) for q in atom.operands)
            if all(case.assume(margin, 4) for margin in margins):
                yield operand, case

    def facts(self, monomial: Monomial) -> tuple[Polynomial, ...]:
        """Return polynomials that hold this monomial, and whose range is known."""
        return self._assumed_facts.get(monomial) or self._facts.get(monomial, ())

    def _range(self, subject: _Subject) -> Interval:
        return self._assumed.get(subject) or self._known.get(subject, EVERYTHING)

    def narrowed(self, p: Polynomial) -> Interval:
        """Return `interval(p)`, or less if the range of `p` itself is known."""
        span = self.interval(p)
        if not is_constant(p) and self.facts(p[0][0]):
            factor, core = _primitive(p)
            low, high = intervals.multiply(self._range(core), (factor, factor))
            return intervals.intersect(span, (low + constant_term(p), high + constant_term(p)))
        return span

    def _sign(self, p: Polynomial) -> int:
        low, high = self.narrowed(p)
        if low >= 0:
            return 1
        return -1 if high <= 0 else 0

    def _narrow(self, p: Polynomial) -> bool:
        """Record that `p` is 0 or more, as a range of its primitive part."""
        factor, core = _primitive(p)
        limit = constant_term(p) // abs(factor)
        atom = polynomial.lone_atom(core)
        subject = core if atom is None else atom
        before = self._range(core) if atom is None else self.span(atom)
        after = intervals.intersect(before, (-limit, inf) if factor > 0 else (-inf, limit))
        if after != before:
            self._assumed[subject] = after
            self._spans.clear()
            for monomial, _ in core if atom is None else ():
                if core not in (facts := self.facts(monomial)):
                    self._assumed_facts[monomial] = (core, *facts[: _FACTS_TRIED - 1])
        return after[0] <= after[1]


ANY_SIZES = Knowledge({}, {})
"""Knows only that no name is negative."""


class _Search:
    """Looks for a lower bound by taking atoms out of a polynomial, one at a time."""

    def __init__(self) -> None:
        self._effort = _EFFORT
        self._facts_in_use: list[Polynomial] = []

    def least(self, known: Knowledge, p: Polynomial, enough: Bound) -> Bound:
        if is_constant(p):
            return constant_term(p)
        best, most = known.narrowed(p)
        enough = min(enough, most)
        self._effort -= len(p)
        if best < enough and self._effort > 0:
            for bound in self._bounds(known, p, enough):
                best = max(best, bound)
                if best >= enough or self._effort <= 0:
                    break
        step = polynomial.common_factor(p)
        return best + (constant_term(p) - best) % step if isinstance(best, int) else best

    def _bounds(self, known: Knowledge, p: Polynomial, enough: Bound) -> Iterator[Bound]:
        atom = _outermost(p) or _repeated_name(p)
        if atom is None:
            yield from self._by_facts(known, p, enough)
            return
        a, b = polynomial.split(p, atom)
        side = -self._sign(known, a)
        if side and isinstance(atom, Application):
            for estimate in known.estimates(atom, side):
                if estimated := _in_place(a, estimate, b):
                    q, divisor = estimated
                    goal = (enough - 1) * divisor + 1
                    yield intervals.ceiling(self.least(known, q, goal), divisor)
        yield from self._by_facts(known, p, enough)
        if isinstance(atom, Application) and atom.operation.picks:
            worst: Bound = inf
            for operand, case in known.cases(atom):
                self._effort -= len(atom.operands)
                bound = self.least(case, add(multiply(a, operand), b), min(enough, worst))
                worst = min(worst, bound) if self._effort > 0 else -inf
                if worst == -inf:
                    break
            yield worst if worst < inf else -inf
        elif side and isinstance(end := known.span(atom)[side > 0], int):
            yield self.least(known, add(scale(a, end), b), enough)

    def _sign(self, known: Knowledge, p: Polynomial) -> int:
        if self.least(known, p, 0) >= 0:
            return 1
        return -1 if self.least(known, negate(p), 0) >= 0 else 0

    def _by_facts(self, known: Knowledge, p: Polynomial, enough: Bound) -> Iterator[Bound]:
        """Yield bounds from cancelling a term against a polynomial whose range is known."""
        for monomial, c in p if len(self._facts_in_use) < _CHAIN else ():
            for fact in known.facts(monomial):
                d = dict(fact)[monomial]
                times, divisor = (c, d) if d > 0 else (-c, -d)
                end = known._range(fact)[times < 0]
                if isinstance(end, int) and fact not in self._facts_in_use:
                    rest = subtract(scale(p, divisor), scale(polynomial.shift(fact, -end), times))
                    self._facts_in_use.append(fact)
                    bound = self.least(known, rest, (enough - 1) * divisor + 1)
                    self._facts_in_use.pop()
                    yield intervals.ceiling(bound, divisor)


def _primitive(p: Polynomial) -> tuple[int, Polynomial]:
    """Return `(factor, core)`, where `p` is `factor * core` and a constant.

    The core has no common factor and its first term is positive, so that multiples share it.
    """
    factor = polynomial.common_factor(p) * (1 if p[0][1] > 0 else -1)
    terms = p if p[-1][0] else p[:-1]
    return factor, terms if factor == 1 else polynomial.shrink(terms, factor)


def _outermost(p: Polynomial) -> Application | None:
    """Return an operation in `p` that is inside no other."""
    return max(polynomial.applications(p), key=lambda atom: atom.depth, default=None)


def _repeated_name(p: Polynomial) -> Atom | None:
    if len(p[0][0]) == 1:
        return None
    seen: set[Atom] = set()
    for monomial, _ in p:
        if shared := seen.intersection(monomial):
            return min(shared)
        seen.update(monomial)
    return None


def _in_place(a: Polynomial, ratio: Ratio, b: Polynomial) -> tuple[Polynomial, int] | None:
    """Return `a * ratio + b` as a polynomial over a positive integer, if it is one."""
    numerator, denominator = ratio
    if is_constant(denominator):
        divisor = constant_term(denominator)
        return add(multiply(a, numerator), scale(b, divisor)), divisor
    times = polynomial.divide_exactly(a, denominator)
    return None if times is None else (add(multiply(times, numerator), b), 1)
