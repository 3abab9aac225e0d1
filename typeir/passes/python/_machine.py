"""The state of a pass, and the forks that try each way that a program may go.

The pass interprets the syntax tree. Every write goes through a journal, so a fork runs one arm,
undoes it, runs the other, and joins only the slots that either wrote. For `y = x if n > 1 else z`
the arms run under `sizes.branch(n, ">", 1)` and its opposite, so what they require is guarded.
"""

from __future__ import annotations

import ast
import collections
import contextlib
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, NoReturn, TypeAlias, TypeVar

import typeir as ti
from typeir import Dim, InferenceError, UnsupportedTypeError, ops
from typeir.passes.python import _values as v
from typeir.passes.python._joins import Join
from typeir.passes.python._source import Line, PlacedCall, Sources
from typeir.passes.python._values import UNBOUND, Box, Size, Test, Value, negation
from typeir.shapes import Condition, Sizes

Arm: TypeAlias = Callable[[], Value]
Changes: TypeAlias = dict[tuple[Box, str], Value]
Outcome: TypeAlias = tuple[Value, Changes]
Handler = TypeVar("Handler", bound=Callable[..., Value])

FAILURES: Final = (InferenceError, ti.PromotionError)
"""The errors that mean that a run cannot get past some point."""
_MAX_FORKS: Final = 50_000
_MAX_TEXT: Final = 80


class Mark(NamedTuple):
    """A point to go back to: the lengths of the journal and the log, and the time."""

    journal: int
    log: int
    time: int


class Table(dict[object, Callable[..., Value]]):
    """Functions, by what they handle."""

    def under(self, *keys: object) -> Callable[[Handler], Handler]:
        def enter(function: Handler) -> Handler:
            self.update(dict.fromkeys(keys, function))
            return function

        return enter

    def under_each(self, *keys: object) -> Callable[[Handler], None]:
        """Enter a function that takes first the key under which it was found."""
        return lambda function: self.update({key: functools.partial(function, key) for key in keys})


_HANDLERS: Final = Table()
"""How to run each class of syntax node, and how to call each class of value."""
handles: Final = _HANDLERS.under


def refuse(what: str) -> NoReturn:
    """Raise the error for a construct that cannot be typed soundly."""
    raise UnsupportedTypeError(f"cannot type {what}")


class Machine:
    """Runs syntax on values that may not be fully known."""

    def __init__(self, library: ops.Library, sizes: Sizes, sources: Sources) -> None:
        self.library, self.sizes, self.sources = library, sizes, sources
        self.is_numpy = library.rules is ops.numpy.rules
        self.is_torch = library.rules is ops.torch.rules
        self.is_jax = library.rules in (ops.jax.rules, ops.jax32.rules)
        """If so, no array changes in place, and an index that is out of range is clamped."""
        self.frame = v.Frame(Box(object, {}), "")
        self.node: Any = None
        self.callers: list[tuple[str, Any, Any]] = []
        """For each call under way, its file, its node, and the definition that it entered."""
        self.scope: object = object()
        self.log: list[Any] = []
        """Each `PlacedCall`, and each assignment's place and type, of the runs that succeed."""
        self.unknown: dict[str, None] = {}
        self.callee: tuple[Value, Any] = None, None
        """The function of the latest call in the source, and the expression that gave it."""
        self.lift: Any = None
        """Gives the value that stands for one of the caller's own."""
        self.born: dict[str, int] = {}
        """When each name of a size was first met."""
        self.names_used = 0
        """How often a size that depends on data was named, or its name was used again."""
        self.has_changed_inputs = False
        """Whether the program has written to any of the caller's objects or variables."""
        self.known = Box(dict, {})
        """What is known of value numbers. A scope's entries end with it."""
        self.epochs = Box(dict, {kind: v.Scalar(int) for kind in (bool, int, float)})
        """A number for the contents of all arrays of a kind, since any may be a view of another."""
        self.trusted = Box(dict, dict.fromkeys(self.epochs.slots, True))
        """For each kind, whether every array that `is_given` still has only the caller's values."""
        self.nest: Any = None
        """The symbolic loops that are under way."""
        self.sites: dict[object, Box] = {}
        self.summaries: dict[object, Box] = {}
        self.visits: collections.Counter[object] = collections.Counter()
        self.unrolled, self.effort = 1, collections.Counter[str]()
        self._journal: list[tuple[Box, Any, Value]] = []

    @property
    def origin(self) -> Line:
        return Line(self.frame.file, self.node.lineno)

    def run(self, node: Any) -> Value:
        """Run a statement, or give the value of an expression."""
        outer, self.node = self.node, node
        try:
            if (handler := _HANDLERS.get(type(node))) is None:
                refuse(f"the construct `{ast.unparse(node).splitlines()[0]}`")
            return handler(self, node)
        except Exception as error:
            vars(error).setdefault("trace", [*self.callers, (self.frame.file, node, None)])
            raise
        finally:
            self.node = outer

    def run_in(self, frame: v.Frame, node: ast.AST) -> Value:
        outer, self.frame = self.frame, frame
        try:
            return self.run(node)
        finally:
            self.frame = outer

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        if type(function) is v.Either:
            return self.each(lambda f: self.call(f, *args, **kwargs), function)
        return _HANDLERS.get(type(function), _HANDLERS[object])(self, function, args, kwargs)

    def bound(self, function: Value, /, *first: Value, **named: Value) -> v.Builtin:
        """Return a function with some of its arguments given."""
        return v.Builtin(Machine.call, (function, *first), named)

    def record(self, call: ops.Call) -> None:
        fields = call.name, call.args, call.kwargs, call.result, call.operands
        self.log.append(PlacedCall(*fields, origin=self.origin, column=self.node.col_offset))

    def spend(self, what: str, limit: int) -> None:
        """Count a step of a kind that could go on for too long."""
        self.effort[what] += 1
        if self.effort[what] > limit:
            refuse(f"a program of more than {limit:,} {what}")

    def site(self) -> object:
        """Return a name for this visit to the node, which is the same in each pass over a loop."""
        self.visits[self.node] += 1
        return self.node, self.visits[self.node]

    def box(self, cls: type, slots: dict[str, Value]) -> Box:
        box = Box(cls, slots, v.new_number())
        if self.nest:
            box.site = self.site()
            self.sites[box.site] = box
        return box

    def new_list(self, items: Value, cls: type = list) -> Box:
        """Make a list, a dict or an iterator."""
        return self.box(cls, {v.ITEMS: items})

    def stored(self, box: Box, name: str) -> Value:
        """Return what a slot holds, or `UNBOUND`."""
        if name not in box.slots and box.host is not None and name in box.host:
            box.slots[name] = self.lift(box.host[name])
        return box.slots.get(name, UNBOUND)

    def read(self, box: Box, name: str = v.ITEMS) -> Value:
        """Return what the program finds in a slot, or `UNBOUND`."""
        value = self.stored(box, name)
        return self.one_of(value, name) if box.is_summary else value

    def one_of(self, value: Value, name: str = "") -> Value:
        """Return one of the values that a summary's slot, or an item of a `Many`, stands for."""
        join = Join(lambda size, *_: self.fresh() if size is None else size)
        return join.slot(name, value, value)

    def fresh(self, low: Size = 0, high: Size | None = None) -> Dim:
        self.names_used += 1
        self.born[str(size := self.sizes.fresh(low, high))] = v.new_number()
        return size

    def names_since(self, time: int, size: Size) -> set[str]:
        """Return the names in a size that were not yet met at some time."""
        names = size.symbols if isinstance(size, Dim) else ()
        return {name for name in names if self.born.get(name, time) >= time}

    def write(self, box: Box, name: Any, value: Value) -> None:
        """Change a slot, in a way that can be undone."""
        if box.born < 0 and box not in (self.known, self.epochs, self.trusted):
            self.has_changed_inputs = True
        self._journal.append((box, name, old := self.stored(box, name)))
        box.slots[name] = Join().slot(name, old, value) if box.is_summary else value

    def recall(self, key: Any, make: Arm | None = None) -> Value:
        """Return what is known under a key. If nothing is, it is what `make` gives, or None."""
        if (value := self.known.slots.get(key, UNBOUND)) is UNBOUND:
            if make is None:
                return None
            self.write(self.known, key, value := make())
        self.names_used += type(value) is Dim and bool(self.names_since(0, value))
        return value

    def mark(self) -> Mark:
        return Mark(len(self._journal), len(self.log), v.new_number())

    def written_since(self, mark: Mark) -> set[Box]:
        """Return the boxes that are older than a mark, and have changed since."""
        return {box for box, _, _ in self._journal[mark.journal :] if box.born < mark.time}

    def undo(self, mark: Mark, keep_log: bool = True) -> Changes:
        """Go back, and return what was written. A box newer than the mark stays as it is."""
        changes: Changes = {}
        while len(self._journal) > mark.journal:
            box, name, old = self._journal.pop()
            if box.born < mark.time:
                if box is not self.known:
                    changes.setdefault((box, name), box.slots[name])
                box.slots[name] = old
        if not keep_log:
            del self.log[mark.log :]
        return dict(reversed(changes.items()))

    def require(self, a: Size | None, relation: str, b: Size) -> None:
        """Require a relation, from this line."""
        with self.sizes.at(self.origin):
            self.sizes.require(a, relation, b)

    def drop(self, reason: str, origin: object = None) -> None:
        """Record that a run may fail though it meets every condition, by default on this line."""
        with self.sizes.at(origin or self.origin):
            self.sizes.drop(reason)

    def each(self, function: Callable[..., Value], *values: Value) -> Value:
        """Apply a function to each value that its arguments may be, and join the results."""
        for place, value in enumerate(values):
            if type(value) is v.Either:
                cases = ((*values[:place], x, *values[place + 1 :]) for x in value.options)
                arms = [functools.partial(self.each, function, *case) for case in cases]
                return self.fork(value.test, *arms)
        return function(*values)

    def fork(self, truth: Value, *arms: Arm) -> Value:
        """Run the first arm where `truth` holds and the second elsewhere; if it is unknown, any."""
        if type(truth) is Test:
            decided = self.sizes.decide(truth.left, truth.relation, truth.right)
            truth = truth if decided is None else decided
        if type(truth) is bool:
            return arms[not truth]()
        self.spend("branches", _MAX_FORKS)
        test = truth if type(truth) is Test else None
        outcomes: list[Outcome] = []
        with self.sizes.at(self.origin):
            if test:
                for side, arm in zip((test, negation(test)), arms, strict=True):
                    with self.sizes.branch(side.left, side.relation, side.right) as is_reached:
                        outcomes += [self.attempt(arm)] if is_reached else []
            else:
                outcomes = self._either_way(arms)
        if not outcomes:
            raise InferenceError("no sizes lead here")
        join = Join(functools.cache(functools.partial(self._join_sizes, test)), test, None)
        value, changes = functools.reduce(functools.partial(_joined, join), outcomes)
        for (box, name), each in changes.items():
            self.write(box, name, each)
        return value

    def attempt(self, arm: Arm) -> Outcome:
        """Run an arm in a scope of its own, and undo it. Return its value and what it wrote."""
        mark, outer, self.scope = self.mark(), self.scope, object()
        try:
            return arm(), self.undo(mark)
        except FAILURES:
            self.undo(mark, keep_log=False)
            raise
        finally:
            self.scope = outer

    def _either_way(self, arms: Sequence[Arm]) -> list[Outcome]:
        """Run arms of which the data picks one. Only what all of them require is a condition."""
        outcomes, needs, errors = [], [], []
        for arm in arms:
            try:
                with self.sizes.trial() as required:
                    outcomes.append(self.attempt(arm))
                needs.append(required)
            except FAILURES as error:
                errors.append(error)
        if not outcomes:
            raise errors[0]
        for need in dict.fromkeys(need for required in needs for need in required):
            if not isinstance(need, Condition):
                origin, reason = need
                self.drop(reason, origin)
            elif all(need in required or self._follows(need, required) for required in needs):
                self.sizes._require(need)
            else:
                self.drop(f"{need} is needed only for some data", need.origin)
        for failure in errors:
            self.sizes.drop(f"for some data, {failure}")
        return outcomes

    def _follows(self, need: Condition, required: list[Any]) -> bool:
        with self.sizes.trial(), contextlib.suppress(InferenceError):
            for premise in (each for each in required if isinstance(each, Condition)):
                self.sizes._require(premise)
            with self.sizes.trial() as more:
                self.sizes._require(need)
            return not more
        return False

    def _join_sizes(self, test: Test | None, a: Any, b: Any, is_length: bool) -> Any:
        """Return a formula that is right in both arms; else a name, unless it may be negative."""
        if a == b or a is None or b is None:
            return a if a == b else None
        if test and (chosen := self._chosen(test, a, b)) is not None:
            return chosen
        ends: Any = self.sizes.bounds(a), self.sizes.bounds(b)
        lows, highs = zip(*ends, strict=True)
        low = -1 if None in lows else min(lows)
        high = None if None in highs else max(highs)
        return self.fresh(max(low, 0), high) if is_length or low >= 0 else None

    def _chosen(self, test: Test, a: Size, b: Size) -> Size | None:
        """Return a short formula for `a if test else b`, or None."""
        for size in (a, b, Dim.min(a, b), Dim.max(a, b)):
            if self._implies(test, size, a) and self._implies(negation(test), size, b):
                return size
        if test.relation in ("==", "<", "<="):
            test, a, b = negation(test), b, a
        with contextlib.suppress(ti.InvalidTypeError):  # It is past a limit.
            gap = test.left - test.right + int(test.relation == ">=")
            is_true = Dim.min(Dim.max(gap, -gap if test.relation == "!=" else 0), 1)
            size = self.sizes.simplify(b + (a - b) * self.sizes.simplify(is_true))
            # An arm may divide by a size that is 0 in the other.
            is_plain = len(str(size)) <= _MAX_TEXT and not re.search(r"(//|%)\D", str(size))
            return size if is_plain and not self.names_since(0, size) else None
        return None

    def _implies(self, test: Test, a: Size, b: Size) -> bool:
        with self.sizes.trial(), contextlib.suppress(InferenceError):
            self.sizes.assume(test.left, test.relation, test.right)
            return self.sizes.proves(a, "==", b)
        return True


def _joined(join: Join, first: Outcome, second: Outcome) -> Outcome:
    changes = {}
    for box, name in first[1] | second[1]:
        a, b = (c.get((box, name), box.slots.get(name, UNBOUND)) for c in (first[1], second[1]))
        if box.cls is object and box.host is None and name[0] != "<":  # A variable.
            a, b = (v.UNSET if x is UNBOUND else x for x in (a, b))
        changes[box, name] = join.slot(name, a, b)
    return join(first[0], second[0]), changes
