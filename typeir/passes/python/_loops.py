"""Loops. A short one is unrolled, and any other is typed for all its turns at once.

A pass over the body starts from a state that stands for every turn. What the body wrote is then
compared with that state, which is widened until it holds the result: a size that changes by a fixed
step gets its formula, and any other a fresh name. For `x = concat([x, y])` the first pass sees N
become N+M, and the second checks that N+M*i becomes N+M*(i+1).

Only the outermost loop is repeated. Each inner one keeps its widenings from pass to pass, so that
the cost grows with the depth, and not as a power of it.
"""

import ast
import functools
from collections.abc import Callable
from typing import Any, Final

import attrs

from typeir import Dim, substitute
from typeir.passes.python import _values as v
from typeir.passes.python._joins import Join
from typeir.passes.python._machine import FAILURES, Changes, Machine, refuse
from typeir.passes.python._values import Box, Size, Test, Value

LEFT: Final = "<left>"
"""Whether the block has been left by `continue`, `break` or `return`."""
STOPPED: Final = "<stopped>"
"""Whether by `break` or `return`."""
RETURNED: Final = "<returned>"
FLAGS: Final = LEFT, STOPPED, RETURNED

MAX_UNROLLED: Final = 4096
"""The most turns that are run one by one, counting those of the loops around."""
_FEW_TURNS: Final = 150
_MAX_PASSES: Final = 24
_STEP: Final = Dim("<step>")
"""In a widening, `_STEP + d` is a size that grows by d on each turn."""


class _AgainError(Exception):
    """The pass over a nest of loops rested on too narrow a state."""


@attrs.define
class _Nest:
    """What the passes over one outermost loop have found."""

    widenings: dict[object, dict[tuple[object, str], Value]] = attrs.Factory(dict)
    """For each visit to a loop, and each slot that it writes, the values that the slot takes."""
    may_stop: set[object] = attrs.Factory(set)
    counted: dict[str, ast.AST] = attrs.Factory(dict)
    """The loops that could be unrolled, by the name of the turn."""
    to_unroll: set[ast.AST] = attrs.Factory(set)
    since: int = attrs.Factory(v.new_number)
    is_stable: bool = True


def needs_values(m: Machine, key: Value) -> None:
    """Start again with the loops unrolled on whose turns a key may depend, if they can be."""
    counted = m.nest.counted if m.nest else {}
    if names := counted.keys() & (key.symbols if isinstance(key, Dim) else counted):
        m.nest.to_unroll.update(map(counted.get, names))
        raise _AgainError


def loop(
    m: Machine, count: Size | None, body: Callable[[Size], None], is_listed: bool, weight: int = 1
) -> None:
    """Run a body on each turn from 0, until it stops. A count of None is unknown, but from 1.

    Unrolling the loops inside it costs `weight` times as much as its count shows.
    """
    if isinstance(count, int) and _is_unrolled(m, count, is_listed):
        outer = m.unrolled
        m.unrolled *= 1 if is_listed else max(count, 1) * weight
        try:
            for turn in range(count):
                one_turn(m, functools.partial(body, turn))
        finally:
            m.unrolled = outer
    elif m.nest:
        _Pass(m, body).run(count)
    else:
        _to_fixed_point(m, functools.partial(loop, m, count, body, is_listed))


def one_turn(m: Machine, body: Callable[[], None]) -> None:
    """Run a turn, unless the loop has stopped."""

    def turn() -> None:
        set_flags(m, False, FLAGS)
        body()

    m.fork(m.frame.box.slots[STOPPED], lambda: None, turn)


def set_flags(m: Machine, truth: Value, flags: tuple[str, ...]) -> None:
    for flag in flags:
        if m.frame.box.slots[flag] is not truth:
            m.write(m.frame.box, flag, truth)


def _is_unrolled(m: Machine, count: int, is_listed: bool) -> bool:
    if is_listed or count < 2:
        return True
    is_asked = m.nest and m.node in m.nest.to_unroll
    is_short = count ** _depth(m.node) <= _FEW_TURNS
    return bool(is_asked or is_short) and m.unrolled * count <= MAX_UNROLLED


def _depth(node: ast.AST) -> int:
    inner = (_depth(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt))
    return isinstance(node, ast.For | ast.While) + max(inner, default=0)


def _to_fixed_point(m: Machine, run: Callable[[], None]) -> None:
    m.nest = nest = _Nest()
    try:
        for _ in range(_MAX_PASSES):
            mark, nest.is_stable, nest.counted, m.sites = m.mark(), True, {}, {}
            m.visits.clear()
            try:
                with m.sizes:
                    run()
                    if nest.is_stable:
                        return
                    raise _AgainError
            except (_AgainError, *FAILURES) as error:
                if nest.is_stable and not isinstance(error, _AgainError):
                    raise
                m.undo(mark, keep_log=False)
        refuse("a loop whose variables change their structure on every turn")
    finally:
        m.nest = None


class _Pass:
    """One pass over a loop's body, for all turns at once."""

    def __init__(self, m: Machine, body: Callable[[Size], None]) -> None:
        self.m, self.nest, self.body, self.site = m, m.nest, body, m.site()
        self.widenings = self.nest.widenings.setdefault(self.site, {})
        self.since = 0
        self.markers: dict[Size, Size] = {}
        """The marker of each size that the turn began with."""
        self.is_stable = True

    def run(self, count: Size | None) -> None:
        m = self.m
        if count is None or self.site in self.nest.may_stop:
            # The data decides the number of turns, but not whether there is a first.
            runs = count is None or Test(count, ">=", 1)
            m.fork(runs, lambda: self._turns(m.fresh(1, count)), lambda: None)
        elif m.sizes.decide(count, ">=", 1) is not False:
            self._turns(count)

    def _turns(self, count: Size) -> None:
        m, changes, self.since = self.m, None, v.new_number()
        with m.sizes.at(m.origin), m.sizes.loop(0, count) as turn:
            m.born[name := str(turn)], m.names_used = v.new_number(), m.names_used + 1
            if isinstance(count, int) and m.unrolled * count <= MAX_UNROLLED:
                self.nest.counted[name] = m.node
            start, changes = m.attempt(functools.partial(self._turn, turn))
            self._widen(start, changes)
        self.nest.counted.pop(name, None)
        if not self.is_stable:
            self._write_start(count)  # A good guess, for the loops around to make theirs from.
        elif changes is not None:
            last = functools.partial(self._write_end, changes, {name: count - 1})
            m.fork(Test(count, ">=", 1), last, lambda: None)

    def _turn(self, turn: Size) -> Changes:
        """Run the body, and then put the objects that it made into summaries."""

        def summary_of(box: Box) -> Box:
            if box.born < self.since:
                return box
            new = Box(box.cls, {}, is_summary=True)
            summary = m.summaries.setdefault((box.site[0], box.cls), new)
            if box not in seen:
                seen.add(box)
                for name, value in box.slots.items():
                    m.write(summary, name, join.slot(name, value, value))
            return summary

        m, start = self.m, self._write_start(turn)
        seen: set[Box] = set()
        join = Join(since=self.since, current=summary_of)
        for (box, name), value in m.attempt(lambda: self.body(turn))[1].items():
            m.write(box, name, join.slot(name, value, value))
        return start

    def _join(self, sizes: Callable[[Any, Any, bool], Any]) -> Join:
        def current(box: Box) -> Box:
            return self.m.sites.get(box.site, box) if box.born >= self.nest.since else box

        @functools.cache
        def checked(a: Any, b: Any, is_length: bool) -> Any:
            join.has_grown |= b is None and a is not None
            size = None if a is None or b is None else sizes(a, b, is_length)
            # A wrong guess at a step may run below 0.
            return 0 if is_length and self.m.sizes.proves(size, "<", 0) else size

        join = Join(checked, None, self.since, current)
        return join

    def _write_start(self, turn: Size) -> Changes:
        """Widen the state to what it may be at the start of a turn."""

        def instance(entry: Size, marker: Size, is_length: bool) -> Size | None:
            if not _is_marker(marker):
                return entry
            if _is_step(marker) and not _is_marker(entry):
                size = entry + (marker - _STEP) * turn
            elif is_length or self.m.sizes.proves(entry, ">=", 0):
                size = names(entry, marker)
            else:
                return None
            self.markers[size] = marker
            return size

        m, names = self.m, functools.cache(lambda *_: self.m.fresh())
        join, start = self._join(instance), {}
        for (key, name), widened in self.widenings.items():
            if box := key if isinstance(key, Box) else m.sites.get(key):
                start[box, name] = join.slot(name, m.stored(box, name), widened)
        for (box, name), value in start.items():
            m.write(box, name, value)
        return start

    def _widen(self, start: Changes, changes: Changes) -> None:
        """Make the widenings hold what the turn ended with, and note whether they did already."""

        def marker_for(first: Size, last: Size, is_length: bool) -> Size | None:
            marker, step = self.markers.get(first), sizes.simplify(last - first)
            if marker is None and sizes.proves(step, "==", 0):
                return first
            if marker is None and not self.m.names_since(self.nest.since, step):
                self.is_stable = False
                return _STEP + step
            if marker is not None and _is_step(marker) and sizes.proves(step, "==", marker - _STEP):
                return marker
            # Sizes share a name for as long as they both begin equal and end equal.
            end = sizes.simplify(last)
            is_from_0 = is_length or all(sizes.proves(size, ">=", 0) for size in (first, end))
            was_named = marker is not None and not _is_step(marker)
            self.is_stable &= was_named and is_from_0 and ends.setdefault(first, end) == end
            group = groups.setdefault((first, end), len(groups))
            return Dim(f"<name {group}>") if is_from_0 else None

        ends: dict[Size, Size] = {}
        groups: dict[tuple[Size, Size], int] = {}
        sizes, join = self.m.sizes, self._join(marker_for)
        for (box, name), value in changes.items():
            if name not in FLAGS:
                key = box.site if box.born >= self.nest.since else box, name
                self.is_stable &= key in self.widenings
                first = start.get((box, name), self.m.stored(box, name))
                self.widenings[key] = join.slot(name, first, value)
            elif name == STOPPED and value is not False and self.site not in self.nest.may_stop:
                self.nest.may_stop.add(self.site)
                self.is_stable = False
        self.is_stable &= not join.has_grown
        self.nest.is_stable &= self.is_stable

    def _write_end(self, changes: Changes, values: dict[str, Size]) -> None:
        """Write what the last turn ended with, with new names for those of the turn itself."""

        def on_last_turn(size: Size, *_: object) -> Size:
            for name in self.m.names_since(self.since, size) - values.keys():
                values[name] = self.m.fresh()
            return substitute(size, values)

        join = self._join(on_last_turn)
        for (box, name), value in changes.items():
            self.m.write(box, name, join.slot(name, value, value))


def _is_marker(size: Size) -> bool:
    return isinstance(size, Dim) and any(name.startswith("<") for name in size.symbols)


def _is_step(size: Size) -> bool:
    return isinstance(size, Dim) and _STEP.symbols <= size.symbols
