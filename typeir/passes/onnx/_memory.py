"""The most bytes that are live at once, if the nodes run in the graph's order."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from typeir import List, Never, Tensor, Type, TypeIRError, storage_size
from typeir.kernel import Optional
from typeir.shapes import Condition, Sizes
from typeir.shapes._ledger import IMPLIED


class Schedule(NamedTuple):
    """What one graph does, without its stored constants."""

    inputs: list[str]
    steps: list[tuple[str | None, ...]]
    """For each node, the names that it makes, None, and the names that it reads."""
    bodies: dict[int, list["Schedule"]]
    """The subgraphs that a step may run."""
    outputs: list[str]
    types: Mapping[str, Type]
    facts: Sequence[Condition] = ()
    """What holds only where a subgraph runs: its guard, and the bounds of its own names."""

    def reads(self, index: int) -> list[str | None]:
        """Return the names that a step reads, in its subgraphs too."""
        step = self.steps[index]
        names = [*step[step.index(None) + 1 :]]
        for body in self.bodies.get(index, ()):
            names += [name for n in range(len(body.steps)) for name in body.reads(n)]
            names += body.outputs
        return names


class Peak(NamedTuple):
    """Some bytes, and the value that is made then; or None, and a value whose size has no bound."""

    size: int | None
    name: str | None


class _UnboundedError(Exception):
    pass


def peak(schedule: Schedule, sizes: Sizes) -> Peak:
    """Return the peak, with each size at its upper bound."""

    def inside(body: Schedule) -> int:
        """The results of a branch, which has no inputs, are counted as those of its node."""
        with sizes.trial():
            may_run = sizes._ledger.learn(IMPLIED, *body.facts)
            return walk(body, [] if body.inputs else body.outputs)[0] if may_run else 0

    def walk(graph: Schedule, counted_outside: list[str]) -> tuple[int, str | None]:
        size_of = functools.cache(functools.partial(_most_bytes, sizes))
        last = {name: n for n in range(len(graph.steps)) for name in graph.reads(n)}
        last |= dict.fromkeys(graph.outputs, len(graph.steps))
        live, total, highest, when = dict[str, int](), 0, 0, None
        made = [graph.inputs, *(step[: step.index(None)] for step in graph.steps)]
        for index, names in enumerate(made, -1):
            for name in filter(None, names):
                if (size := size_of(graph.types[name])) is None:
                    raise _UnboundedError(name)
                live[name] = 0 if name in counted_outside else size
                total += live[name]
            inner = max(map(inside, graph.bodies.get(index, ())), default=0)
            if total + inner > highest:
                highest, when = total + inner, next(filter(None, names), None)
            for used in *names, *(graph.reads(index) if index >= 0 else ()):
                if used in live and last.get(used, index) <= index:
                    total -= live.pop(used)
        return highest, when

    try:
        return Peak(*walk(schedule, []))
    except _UnboundedError as error:
        return Peak(None, error.args[0])


def _most_bytes(sizes: Sizes, t: Type) -> int | None:
    if isinstance(t, Tensor) and t.shape is not None:
        highs = [sizes.bounds(size)[1] for size in t.shape]
        # A size is negative only in a branch that these sizes do not take.
        return bytes_of(Tensor(t.element, [n and max(n, 0) for n in highs]))
    if isinstance(t, Optional) or (isinstance(t, List) and t.elements is not None):
        parts = [_most_bytes(sizes, part) for part in t.children]
        return None if None in parts else sum(filter(None, parts))
    return bytes_of(t)


def bytes_of(t: Type) -> int | None:
    """Return the bytes of a tensor, if they are a number."""
    try:
        size = 0 if t is Never() else storage_size(t, packed=True)
    except TypeIRError:
        return None
    return size if isinstance(size, int) else None
