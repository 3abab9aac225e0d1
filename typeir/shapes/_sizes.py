"""`Sizes`: what one pass knows of the names in its shapes."""

from __future__ import annotations

import itertools
import types
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeVar, overload

from typeir._sizes import polynomial
from typeir._sizes.claims import RELATIONS, Claim
from typeir._sizes.dims import (
    Dim,
    Dimension,
    DimensionLike,
    from_polynomial,
    plain_name,
    to_polynomial,
)
from typeir._sizes.facts import Facts, Mark
from typeir._sizes.foreign import read_ranges
from typeir._sizes.simplification import restated
from typeir._support.coercion import as_flag, as_name
from typeir._support.errors import InferenceError, InvalidTypeError
from typeir._support.writer import brief
from typeir.shapes._conditions import (
    Condition,
    checked_relation,
    condition_of,
    optional_integer,
    stated,
)

Range: TypeAlias = tuple[DimensionLike, DimensionLike]
Sized = TypeVar("Sized")

_MAX_WEIGHT = 20
"""The most terms, counting those inside operations, that `shorten` leaves in a formula."""


class Sizes:
    """What one pass knows of its named sizes: their ranges, and what the program requires.

    `ranges` gives a name's `(low, high)`, both inclusive, with None for no bound. If `rigid`, what
    cannot be proven is refused instead of recorded. Raises `InvalidTypeError` for an empty range.
    A `Sizes` changes as it is used, so give each thread its own.

    >>> from typeir import Dim
    >>> seq, sizes = Dim("seq"), Sizes({"seq": (1, None)})
    >>> sizes.require(Dim.min(seq, 512), "==", seq)
    >>> print(*sizes.conditions)
    seq <= 512
    >>> sizes.bounds(2 * seq)
    (2, 1024)
    """

    def __init__(self, ranges: Mapping[Any, Range] | None = None, *, rigid: bool = False) -> None:
        self._rigid = as_flag(rigid, "rigid")
        self._facts = Facts()
        self._ranges: dict[str, tuple[Dim | int, Dimension]] = {}
        self._conditions: list[Condition] = []
        self._learnt: list[tuple[Dim | int, str]] = []
        """Every claim that was required or assumed, which is what a pickle holds."""
        self._marks: list[tuple[Mark, int, int]] = []
        self._numbers = itertools.count(1)
        if ranges is not None and not isinstance(ranges, Mapping):
            raise InvalidTypeError(f"expected ranges like {{'seq': (1, 512)}}, got {brief(ranges)}")
        for key, ends in (ranges or {}).items():
            name = plain_name(key) or as_name(key)
            if not isinstance(ends, tuple | list) or len(ends) != 2:
                cause = f"must be (low, high), with None for no bound, got {brief(ends)}"
                raise InvalidTypeError(f"the range of {brief(Dim(name))} {cause}")
            self._ranges[name] = self._confine(Dim(name), *ends, error=InvalidTypeError)

    @classmethod
    def of(cls, program: object, *, rigid: bool = False) -> Sizes:
        """Return the ranges of the names in a `torch.export.ExportedProgram`.

        A lower bound up to 2 is read as 0, since PyTorch runs the program on those sizes too.
        Raises `InvalidTypeError` for anything but such a program.
        """
        return cls(read_ranges(program), rigid=rigid)

    @property
    def rigid(self) -> bool:
        """Whether `require` refuses what it cannot prove."""
        return self._rigid

    @property
    def ranges(self) -> Mapping[str, tuple[Dim | int, Dimension]]:
        """The ranges that it was built with."""
        return types.MappingProxyType(self._ranges)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """What was required and not already proven, in order."""
        return tuple(self._conditions)

    def bounds(self, size: DimensionLike) -> tuple[int | None, int | None]:
        """Return a `(low, high)` that holds every value of a size, with None for no bound."""
        if (known := optional_integer(size)) is None:
            return 0 if size is None else None, None
        low, high = self._facts.known.bounds(self._facts.simplify(to_polynomial(known)))
        return low if isinstance(low, int) else None, high if isinstance(high, int) else None

    def proves(self, a: DimensionLike, relation: str, b: DimensionLike) -> bool:
        """Whether `a` is certain to be `==`, `!=`, `<`, `<=`, `>` or `>=` `b`.

        False means "not proven". Nothing is proven of None, the unknown size.
        """
        meaning = RELATIONS[checked_relation(relation)]
        left, right = optional_integer(a), optional_integer(b)
        if left is None or right is None:
            return False
        if isinstance(left, int) and isinstance(right, int):
            return bool(meaning.test(left, right))
        claim = self._claim(left, relation, right)
        return claim is not None and self._facts.proves(claim)

    def require(self, a: DimensionLike, relation: str, b: DimensionLike) -> None:
        """Record that the program fails unless a relation holds, and use it from now on.

        Raises `InferenceError`, and changes nothing, if the relation is certain to be false; or,
        if `rigid`, unless it is proven.
        """
        left, right = optional_integer(a), optional_integer(b)
        if self.proves(left, relation, right):
            return
        if left is None or right is None:
            if self._rigid:
                raise InferenceError(f"cannot prove that {_shown(left)} {relation} {_shown(right)}")
            return
        relation = relation.strip()
        conditions = self._conditions_for(self._simple(left), relation, self._simple(right))
        with self:
            self.assume(left, relation, right)
            if self._rigid:
                raise InferenceError(f"cannot prove that {brief(left)} {relation} {brief(right)}")
            self._conditions += conditions

    def assume(self, a: DimensionLike, relation: str, b: DimensionLike) -> None:
        """Use a relation from now on, as in the branch of an `if`, and record no condition.

        Raises `InferenceError`, and changes nothing, if it is certain to be false.
        """
        left, right = optional_integer(a), optional_integer(b)
        if left is None or right is None or self.proves(left, relation, right):
            return
        if claim := self._claim(left, relation, right):
            with self:
                self._learnt.append((from_polynomial(claim[0]), claim[1]))
                if self._facts.learn(claim):
                    return
                self._undo()
                verb = RELATIONS[relation.strip()].words
                raise InferenceError(f"{self._told(left)} must {verb} {self._told(right)}")

    @overload
    def simplify(self, x: Dim | int | str) -> Dim | int: ...
    @overload
    def simplify(self, x: Sized) -> Sized: ...
    def simplify(self, x: Any) -> Any:
        """Return a size, a shape or a type, with each size in its simplest known form."""
        if isinstance(x, tuple | list):
            return tuple([size if type(size) is int else self.simplify(size) for size in x])
        if hasattr(x, "_map_fields"):
            return self._simple_part(x, {})
        size = optional_integer(x)
        return None if size is None else self._simple(size)

    def fresh(self, low: DimensionLike = 0, high: DimensionLike = None) -> Dim:
        """Return a new name, such as `_1`, for a size from `low` to `high` that depends on data.

        Raises `InferenceError` if `low` is certain to be above `high`.
        """
        self.simplify((low, high))  # The new name must not be one of theirs.
        names = (f"_{number}" for number in self._numbers)
        name = next(name for name in names if name not in self._facts.met)
        self._facts.fresh.add(name)
        self._confine(size := Dim(name), low, high, error=InferenceError)
        return size

    def shorten(self, size: Dim | int) -> Dim | int:
        """Return a size, or a name with its bounds if its formula has grown long.

        Slices and broadcasts nest one choice in another, so a formula could double at every layer.
        """
        p = to_polynomial(size)
        if polynomial.weight(p) <= _MAX_WEIGHT or not polynomial.applications(p):
            return size
        if size not in self._facts.abbreviations:
            low, high = self.bounds(size)
            if low is None or low < 0:
                return size  # No name is negative.
            self._facts.abbreviations[size] = self.fresh(low, high)
        return self._simple(self._facts.abbreviations[size])

    def copy(self) -> Sizes:
        """Return a `Sizes` that learns apart from this one. Their fresh names never collide."""
        other = object.__new__(type(self))
        for name, value in vars(self).items():
            setattr(other, name, value.copy() if hasattr(value, "copy") else value)
        other._marks = []
        return other

    __copy__ = copy

    def __enter__(self) -> Sizes:
        """Start a step that leaves no trace if it raises."""
        self._marks.append((self._facts.begin(), len(self._conditions), len(self._learnt)))
        return self

    def __exit__(self, error: object, *_: object) -> None:
        mark, conditions, learnt = self._marks.pop()
        self._facts.end(mark, keep=error is None)
        if error is not None:
            del self._conditions[conditions:], self._learnt[learnt:]

    def __repr__(self) -> str:
        conditions = ", ".join(map(str, self._conditions))
        rigid = ", rigid" if self._rigid else ""
        return f"<Sizes {self._ranges!r}{rigid}{conditions and ', requiring '}{conditions}>"

    def __reduce__(self) -> tuple[Any, ...]:
        facts = self._facts
        known = list(facts.met), sorted(facts.fresh), self._learnt
        return Sizes, (), (self._rigid, self._ranges, self._conditions, *known)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._rigid, self._ranges, self._conditions, names, fresh, learnt = state
        self._facts.met.update(zip(dict.fromkeys(names + fresh), itertools.count()))
        self._facts.fresh.update(fresh)
        for size, relation in learnt:
            self.assume(size, relation, 0)

    def _undo(self) -> None:
        """Forget what the step under way has learnt so far."""
        self.__exit__(True)
        self.__enter__()

    def _simple(self, size: Dim | int) -> Dim | int:
        if isinstance(size, int):
            return size
        p = self._facts.simplify(size._terms)
        return size if p == size._terms else from_polynomial(p)

    def _simple_part(self, part: Any, done: dict[object, object]) -> Any:
        if not hasattr(part, "_map_fields"):
            return self._simple(part) if isinstance(part, Dim) else part
        if part not in done:
            done[part] = part._map_fields(lambda inner: self._simple_part(inner, done))
        return done[part]

    def _claim(self, a: Dim | int, relation: str, b: Dim | int) -> Claim | None:
        """Return a relation as a claim, or None if the difference is past a limit."""
        p, q = (self._facts.simplify(to_polynomial(size)) for size in (a, b))
        try:
            return RELATIONS[relation.strip()].claim(polynomial.subtract(p, q))
        except InvalidTypeError:
            return None

    def _conditions_for(self, a: Dim | int, relation: str, b: Dim | int) -> list[Condition]:
        """Return a relation as it was given, or the simpler ones that it comes to."""
        claim = self._claim(a, relation, b)
        try:
            parts = restated(claim, self._facts.known) if claim else []
        except InvalidTypeError:
            parts = []
        if parts in ([], [claim]):
            return [stated(a, relation, b)]
        return [condition_of(part) for part in dict.fromkeys(parts) if not self._facts.proves(part)]

    def _confine(
        self, size: Dim, low: DimensionLike, high: DimensionLike, *, error: type[Exception]
    ) -> tuple[Dim | int, Dimension]:
        """Assume a range for a name, and return its ends."""
        least = optional_integer(low)
        ends = 0 if least is None else least, optional_integer(high)
        try:
            with self:
                self.assume(size, ">=", ends[0])
                self.assume(size, "<=", ends[1])
        except InferenceError:
            cause = f"no size is from {brief(ends[0])} to {brief(ends[1])}"
            raise error(f"the range of {brief(size)} is empty: {cause}") from None
        return ends

    def _told(self, size: Dim | int) -> str:
        """Return the text of a size, with what was learnt of it."""
        if (simple := self._simple(size)) != size:
            return f"{brief(size)} (which is {brief(simple)})"
        low, high = self.bounds(size)
        if isinstance(size, int) or (low, high) == Sizes().bounds(size):
            return brief(size)
        ends = [
            f"at {end} {brief(n)}" for end, n in [("least", low), ("most", high)] if n is not None
        ]
        return f"{brief(size)} (which is {' and '.join(ends)})"


def _shown(size: object) -> str:
    return "?" if size is None else brief(size)


def checked_sizes(sizes: Sizes) -> Sizes:
    """Return the argument `sizes=`, or raise `InvalidTypeError` if it is no `Sizes`."""
    if not isinstance(sizes, Sizes):
        raise InvalidTypeError(f"sizes must be a typeir.shapes.Sizes, got {brief(sizes)}")
    return sizes
