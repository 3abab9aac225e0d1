"""`Sizes`: what one pass knows of the names in its shapes."""

from __future__ import annotations

import contextlib
import itertools
import types
from collections.abc import Iterator, Mapping
from typing import Any, Final, TypeAlias, TypeVar, overload

import attrs

from typeir._sizes import polynomial
from typeir._sizes.dims import Dim, Dimension, DimensionLike, as_integer, name_of, to_polynomial
from typeir._sizes.foreign import read_ranges
from typeir._support.coercion import as_flag
from typeir._support.errors import InferenceError, InvalidTypeError, PromotionError, brief
from typeir._types.base import Type
from typeir._types.rewriting import Rewriter
from typeir.shapes._conditions import (
    BROADCASTS_WITH,
    COMPARISONS,
    Condition,
    checked_relation,
    integer_values,
    negated,
)
from typeir.shapes._examples import Search
from typeir.shapes._ledger import ASSUMED, GAP, IMPLIED, RANGE, REQUIRED, Gap, Ledger
from typeir.shapes._loops import Turns
from typeir.shapes._reducing import PROOFS, reduced

Range: TypeAlias = tuple[DimensionLike, DimensionLike]
Sized = TypeVar("Sized")

_MAX_FRESH: Final = 3
"""The most fresh names that `shorten` leaves in a formula. Their bounds slow every proof."""
MAX_WEIGHT: Final = 20
"""The most terms, counting those inside operations, that `shorten` leaves in a formula."""


class Sizes:
    """What one pass knows of its named sizes: their ranges, and what the program requires.

    `ranges` gives a name's `(low, high)`, both inclusive, with None for no bound. If `rigid`, what
    cannot be proven is refused instead of recorded. With `broadcast="equal"`, sizes that broadcast
    must be equal unless one is provably 1. Raises `InvalidTypeError` for an empty range.

    `with sizes:` is a step that leaves no trace if it raises. A `Sizes` changes as it is used, so
    give each thread its own.

    >>> from typeir import Dim
    >>> seq, sizes = Dim("seq"), Sizes({"seq": (1, None)})
    >>> sizes.require(Dim.min(seq, 512), "==", seq)
    >>> print(*sizes.conditions)
    seq <= 512
    >>> sizes.bounds(2 * seq)
    (2, 1024)
    """

    def __init__(
        self,
        ranges: Mapping[Any, Range] | None = None,
        *,
        rigid: bool = False,
        broadcast: str = "numpy",
    ) -> None:
        self._rigid = as_flag(rigid, "rigid")
        self._broadcast = str(broadcast).strip().lower()
        self._ledger = Ledger()
        self._ranges: dict[str, tuple[Dim | int, Dimension]] = {}
        self._revision = 0
        if self._broadcast not in ("numpy", "equal"):
            raise InvalidTypeError(f"broadcast must be 'numpy' or 'equal', got {brief(broadcast)}")
        if ranges is not None and not isinstance(ranges, Mapping):
            raise InvalidTypeError(f"expected ranges like {{'seq': (1, 512)}}, got {brief(ranges)}")
        for key, ends in (ranges or {}).items():
            name = name_of(key)
            if not isinstance(ends, tuple | list) or len(ends) != 2:
                cause = f"must be (low, high), with None for no bound, got {brief(ends)}"
                raise InvalidTypeError(f"the range of {brief(Dim(name))} {cause}")
            low, high = map(Dim.of, ends)
            self._ranges[name] = 0 if low is None else low, high
            self._ledger.confine(RANGE, Dim(name), *self._ranges[name])

    @classmethod
    def of(cls, program: object, *, rigid: bool = False, broadcast: str = "numpy") -> Sizes:
        """Return the ranges of the names in a `torch.export.ExportedProgram`.

        A lower bound up to 2 is read as 0, since PyTorch runs the program on those sizes too.
        Raises `InvalidTypeError` for anything but such a program.
        """
        return cls(read_ranges(program), rigid=rigid, broadcast=broadcast)

    @property
    def rigid(self) -> bool:
        """Whether `require` refuses what it cannot prove."""
        return self._rigid

    @property
    def broadcast(self) -> str:
        """`"numpy"` if a size that may be 1 broadcasts with any other, and else `"equal"`."""
        return self._broadcast

    @property
    def ranges(self) -> Mapping[str, tuple[Dim | int, Dimension]]:
        """The ranges that it was built with."""
        return types.MappingProxyType(self._ranges)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """What a run must meet: in order, solved, and without those that others imply."""
        return self._ledger.report().conditions

    @property
    def revision(self) -> int:
        """A count that rises with each new requirement, for a pass that caches what it derives."""
        return self._revision

    @property
    def complete(self) -> bool:
        """Whether a run that meets the ranges and conditions cannot fail for its shapes."""
        return not self.gaps

    @property
    def gaps(self) -> tuple[Gap, ...]:
        """Why it is not `complete`: an origin and a reason for each requirement that is missing."""
        return self._ledger.report().gaps

    def bounds(self, size: DimensionLike) -> tuple[int | None, int | None]:
        """Return a `(low, high)` that holds every value of a size, with None for no bound."""
        known = Dim.of(size)
        return (0 if size is None else None, None) if known is None else self._ledger.bounds(known)

    def proves(self, a: DimensionLike, relation: str, b: DimensionLike) -> bool:
        """Whether a relation, such as `==` or `<=`, is certain. `Condition` lists them all.

        False means "not proven". Nothing is proven of None, the unknown size.
        """
        return self._ledger.proves(Dim.of(a), checked_relation(relation), Dim.of(b))

    def decide(self, a: DimensionLike, relation: str, b: DimensionLike) -> bool | None:
        """Return True or False if that is proven of a comparison, and else None."""
        negation = COMPARISONS[checked_relation(relation, COMPARISONS)].negation
        return self.proves(a, relation, b) or (False if self.proves(a, negation, b) else None)

    def require(self, a: DimensionLike, relation: str, b: DimensionLike) -> None:
        """Record that the program fails unless a relation holds, and use it from now on.

        Raises `InferenceError`, and changes nothing, if the relation is certain to be false; or,
        if `rigid`, unless it is proven.
        """
        left, relation, right = Dim.of(a), checked_relation(relation), Dim.of(b)
        if left is None or right is None:
            wanted = f" {relation} ".join("?" if x is None else brief(x) for x in (left, right))
            if self._rigid:
                raise InferenceError(f"cannot prove that {wanted}")
            self.drop(f"{wanted} rests on an unknown size")
        elif relation not in COMPARISONS or not self._ledger.proves(left, relation, right):
            self._require(Condition(left, relation, right, (), self._ledger.origin))

    def assume(self, a: DimensionLike, relation: str, b: DimensionLike) -> None:
        """Take a relation as given from now on, and record no condition.

        Raises `InferenceError`, and changes nothing, if it is certain to be false.
        """
        self._ledger.assume(ASSUMED, Dim.of(a), checked_relation(relation), Dim.of(b))

    def drop(self, reason: str) -> None:
        """Record that a run may fail in a way that no condition states, so none is `complete`."""
        self._ledger.write(GAP, (self._ledger.origin, reason))

    def check(self, values: Mapping[Any, Any]) -> None:
        """Return if integers for the names meet each range, assumption and condition they decide.

        Raises `InferenceError` with the first that they break, its origin, and the nearest values
        that would do, which are also its `expected`.
        """
        if type(values) is not dict or {*map(type, (*values, *values.values()))} != {str, int}:
            values = integer_values(values)
        Search(self._ledger.facts, self._ledger.report().checks).check(values)

    def example(self, near: Mapping[Any, Any] | None = None) -> dict[str, int] | None:
        """Return small values, or ones close to `near`, that meet every range and condition.

        It is None if a short search finds none.
        """
        search = Search(self._ledger.facts, self._ledger.report().checks)
        return search.example({} if near is None else integer_values(near))

    @overload
    def simplify(self, x: Dim | int | str) -> Dim | int: ...
    @overload
    def simplify(self, x: Sized) -> Sized: ...
    def simplify(self, x: Any) -> Any:
        """Return a size, a shape or a type, with each size in its simplest known form."""
        if type(x) is Dim:
            return self._ledger.simple(x)
        if isinstance(x, (tuple, list)):
            return tuple([size if type(size) is int else self.simplify(size) for size in x])
        if isinstance(x, Type):
            return _Simplifier(self._ledger)(x)
        size = Dim.of(x)
        return None if size is None else self._ledger.simple(size)

    def fresh(self, low: DimensionLike = 0, high: DimensionLike = None) -> Dim:
        """Return a new name, such as `_1`, for a size from `low` to `high` that depends on data.

        Raises `InferenceError` if `low` is certain to be above `high`, and `InvalidTypeError` if it
        is negative, as no name is.
        """
        self.simplify((low, high))  # The new name must not be one of theirs.
        if self.proves(low, "<", 0):
            raise InvalidTypeError(
                f"a name is never negative, so it cannot start at {brief(low)}; "
                "use low + fresh(0, high - low)"
            )
        return self._ledger.confine(IMPLIED, self._ledger.new_name(), Dim.of(low), Dim.of(high))

    def shorten(self, size: Dim | int | str) -> Dim | int:
        """Return a size, or a name with its bounds if its formula has grown long.

        Slices and broadcasts nest one choice in another, so a formula could double at every layer.
        Conditions on the name are given in terms of the formula. Raises `InvalidTypeError` if it
        is no known size.
        """
        p = to_polynomial(size := as_integer(size))
        # A plain sum grows no faster than the program, and no name is negative.
        is_long = polynomial.applications(p) and (
            polynomial.weight(p) > MAX_WEIGHT
            or len(self._ledger.facts.fresh & polynomial.symbols(p)) > _MAX_FRESH
        )
        return self._ledger.abbreviated(size) if is_long and self.proves(size, ">=", 0) else size

    @contextlib.contextmanager
    def at(self, origin: object) -> Iterator[None]:
        """Give each condition, gap and `InferenceError` from inside this `origin`."""
        outer, self._ledger.origin = self._ledger.origin, origin
        try:
            yield
        except InferenceError as error:
            error.origin = origin if error.origin is None else error.origin
            raise
        finally:
            self._ledger.origin = outer

    @contextlib.contextmanager
    def trial(self, *, rigid: bool | None = None) -> Iterator[list[Condition | Gap]]:
        """Forget all that is learnt inside, where `rigid` may differ.

        It gives a list, which afterwards has the conditions and gaps that would have been added.
        """
        outer, self._rigid = self._rigid, self._rigid if rigid is None else rigid
        required: list[Condition | Gap] = []
        with self._ledger:
            try:
                yield required
            finally:
                required += [each for kind, each in self._ledger.undo() if kind in (REQUIRED, GAP)]
                self._rigid = outer

    @contextlib.contextmanager
    def branch(self, a: DimensionLike, relation: str, b: DimensionLike) -> Iterator[bool]:
        """Assume a comparison inside, and guard by it all that is required there.

        It gives whether the branch can be taken. An `InferenceError` or a `PromotionError` inside
        ends the block and requires the opposite; only if that cannot hold either does it go on up.
        If a side is None, what is required inside is dropped.
        """
        left, relation, right = Dim.of(a), checked_relation(relation, COMPARISONS), Dim.of(b)
        guard = None if left is None or right is None else Condition(left, relation, right)
        with self._scope(guard) as is_reached:
            yield is_reached

    @contextlib.contextmanager
    def loop(
        self, start: DimensionLike, stop: DimensionLike, step: DimensionLike = 1
    ) -> Iterator[Dim | int]:
        """Give a formula that stands for every value of `range(start, stop, step)`.

        What is required inside comes out without it, guarded by the loop's running at all. An error
        inside requires that it does not run, as in `branch`. Raises `InferenceError` for a step of
        0, and `InvalidTypeError` for an unknown size.
        """
        first, end, stride = self.simplify([as_integer(x) for x in (start, stop, step)])
        if self.proves(stride, "==", 0):
            raise InferenceError("the step of a loop cannot be 0")
        self.require(stride, "!=", 0)
        turns = Turns(self._ledger, last=-((first - end) // stride) - 1)
        index = first + stride * turns.turn
        with self._scope(Condition(turns.last, ">=", 0), turns) as is_reached:
            with contextlib.suppress(InferenceError):  # Only now is it seen never to run.
                if is_reached:
                    self._ledger.assume(IMPLIED, turns.turn, "<=", turns.last)
                    if self.proves(stride, ">", 1):  # The prover may not see through a quotient.
                        self._ledger.assume(IMPLIED, index, "<", end)
            yield index

    def copy(self) -> Sizes:
        """Return a `Sizes` that learns apart from this one. Their fresh names never collide."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _ledger=self._ledger.copy())
        return other

    __copy__ = copy

    def __enter__(self) -> Sizes:
        self._ledger.__enter__()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._ledger.__exit__(error)

    def __repr__(self) -> str:
        conditions = ", ".join(map(str, self.conditions))
        rigid = ", rigid" if self._rigid else ""
        return f"<Sizes {self._ranges!r}{rigid}{conditions and ', requiring '}{conditions}>"

    def __reduce__(self) -> tuple[Any, ...]:
        ledger = self._ledger
        names = list(ledger.facts.met), sorted(ledger.facts.fresh), ledger.definitions
        return Sizes, (), (self._rigid, self._ranges, *names, ledger.log, self._broadcast)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if len(state) == 6:  # Format version 2.
            rigid, ranges, conditions, names, fresh, learnt = state
            log: list[Any] = [*Sizes(ranges)._ledger.log, *((REQUIRED, c) for c in conditions)]
            log += [(IMPLIED, Condition(size, relation, 0)) for size, relation in learnt]
            log.append((GAP, (None, "it was stored by a release that recorded no broadcasts")))
            state = rigid, ranges, names, fresh, {}, log, "numpy"
        ledger = self._ledger
        self._rigid, self._ranges, names, fresh, ledger.definitions, log, self._broadcast = state
        ledger.facts.met.update(zip(dict.fromkeys(names + fresh), itertools.count()))
        ledger.facts.fresh.update(fresh)
        for kind, entry in log:
            if kind == GAP or not ledger.learn(kind, entry):
                ledger.write(kind, entry)

    def _require(self, c: Condition) -> None:
        if self._broadcast == "equal" and c.relation not in COMPARISONS:
            ones = (c.left, c.right) if c.relation == BROADCASTS_WITH else (c.left,)
            if any(self.proves(size, "==", 1) for size in ones):
                return
            c = attrs.evolve(c, relation="==")
        try:
            parts = reduced(c, self._ledger.facts)
        except InvalidTypeError as error:
            self.drop(str(error))
            parts = []
        self._revision += len(parts)
        with self._ledger:
            if parts and not self._ledger.learn(REQUIRED, *parts):
                raise self._ledger.impossible(c)
            if parts and self._rigid:
                wanted = f"{brief(c.left)} {c.relation} {brief(c.right)}"
                raise InferenceError(f"cannot prove that {wanted}")

    @contextlib.contextmanager
    def _scope(self, guard: Condition | None, turns: Turns | None = None) -> Iterator[bool]:
        """Assume a guard inside, and give whether it can hold. Then require again, under it."""
        ledger, failure = self._ledger, None
        with ledger:
            is_reached = guard is None or ledger.learn(IMPLIED, guard)
            try:
                yield is_reached
            except (InferenceError, PromotionError) as error:
                failure = error
            entries: list[Any] = ledger.undo(keeps_names=True)
        if is_reached and failure:
            self._rule_out(guard, failure)
        if failure or not is_reached:
            return
        for gap in (entry for kind, entry in entries if kind == GAP):
            ledger.write(GAP, gap)
        required = [entry for kind, entry in entries if kind == REQUIRED]
        if turns:
            required = [outside for c in required for outside in turns.without_turn(c)]
        with ledger, ledger.facts.effort(PROOFS + 10 * len(required)):
            for c in required:
                if guard is None:
                    ledger.write(GAP, (c.origin, "a branch depends on an unknown size"))
                else:
                    self._require(attrs.evolve(c, guards=(guard, *c.guards)))

    def _rule_out(self, guard: Condition | None, failure: Exception) -> None:
        """Require that a scope that fails is never entered, or else raise its failure."""
        origin = getattr(failure, "origin", None) or self._ledger.origin
        try:
            if guard is None:
                self._ledger.write(GAP, (origin, f"a branch that may be taken fails: {failure}"))
            else:
                self._require(negated(guard, (), origin))
        except InferenceError:
            raise failure from failure.__cause__


class _Simplifier(Rewriter):
    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger

    def replace(self, part: Type | Dim) -> object:
        return self._ledger.simple(part) if isinstance(part, Dim) else super().replace(part)


def checked_sizes(sizes: Sizes) -> Sizes:
    """Return the argument `sizes=`, or raise `InvalidTypeError` if it is no `Sizes`."""
    if not isinstance(sizes, Sizes):
        raise InvalidTypeError(f"sizes must be a typeir.shapes.Sizes, got {brief(sizes)}")
    return sizes
