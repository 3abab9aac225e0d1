"""Branches and loops."""

import contextlib
import functools
import operator
from collections.abc import Iterator, Sequence
from typing import Any, Final, NamedTuple

import typeir as ti
from typeir import Dim, InferenceError, List, Tensor, dialects, shapes
from typeir.passes.onnx._arithmetic import choose, greatest
from typeir.passes.onnx._call import UNCHECKED, Node
from typeir.passes.onnx._context import Context
from typeir.passes.onnx._engine import Scope
from typeir.passes.onnx._errors import MalformedError
from typeir.passes.onnx._operators.declaration import rule
from typeir.passes.onnx._operators.layout import replaced
from typeir.passes.onnx._operators.sequences import any_member, repeated
from typeir.passes.onnx._values import Item, Size, Value, join, length, mentions, shapeless, without
from typeir.shapes import Sizes

_FACTS: Final = operator.attrgetter("type", "known", "span")
_PRECISE_LOOPS: Final = 3
"""A deeper loop gets one pass, from unknown shapes, or each level would multiply the passes."""


@rule("If", has_graphs=True)
def _if(scope: Scope, call: Node, condition: Value) -> list[Value]:
    truth = condition.item
    branches = {1: call["then_branch"], 0: call["else_branch"]}
    if any(len(graph.output) != call.outputs for graph in branches.values()):
        raise MalformedError(f"each branch must have {call.outputs} outputs")
    # A result that has its name in both branches too is one value, with the type that it gets here.
    rows = zip(call.proto.output, *(graph.output for graph in branches.values()), strict=True)
    handed_on = {name for name, a, b in rows if name == a.name == b.name not in scope.inner_values}
    results = _branches(scope, call, truth, branches)
    for name in handed_on:
        scope.inner_values.pop(name, None)
    return results


def _branches(scope: Scope, call: Node, truth: Item, branches: dict[int, Any]) -> list[Value]:
    if isinstance(truth, int):
        inner = scope.enter(branches[bool(truth)], scope.context, [])
        scope.keep(inner)
        scope.skip(branches[not truth])
        return inner.outputs()
    sizes, errors = scope.context.sizes, list[InferenceError]()
    ends: list[tuple[list[Value], Sizes]] = []
    taken = len(scope.context.names)
    for outcome, graph in branches.items():
        count = len(ends)
        with sizes.branch(truth, "==", outcome) as is_reached, _noting(errors):
            if is_reached:
                inner = scope.enter(graph, Context(sizes, scope.context), [])
                ends.append((inner.outputs(), sizes.copy()))
                scope.keep(inner)
        if len(ends) == count:
            scope.skip(graph)
    if errors and sizes.rigid:
        raise errors[0]
    if not ends:
        raise InferenceError(f"neither branch can succeed: {'; '.join(map(str, errors[:1]))}")

    @functools.cache  # Sizes that differ between the branches in the same way share one name.
    def either(a: Size, b: Size) -> Size:
        if a == b or _may_divide_by_0(a) or _may_divide_by_0(b):
            return a if a == b else call.fresh()
        size: Size | None = choose(call, truth, a, b)
        if size is not None:
            return size
        own = set(list(scope.context.names)[taken:])
        return call.fresh(0, None if mentions(a, own) or mentions(b, own) else Dim.max(a, b))

    (firsts, if_true), (seconds, if_false) = ends[0], ends[-1]
    results = []
    for a, b in zip(firsts, seconds, strict=True):
        a = _restated(a, b, if_true)
        b = _restated(b, a, if_false)
        result = join(a, b)
        if result.dims and None in result.dims:
            result = Value(Tensor(result.element, tuple(map(either, a.shape, b.shape))))
        results.append(result)
    return results


@contextlib.contextmanager
def _noting(errors: list[InferenceError]) -> Iterator[None]:
    """Note an error on its way to a `branch` or a `loop`, which makes a condition of it."""
    try:
        yield
    except InferenceError as error:
        errors.append(error)
        raise


def _may_divide_by_0(size: Item) -> bool:
    """Whether a formula has a divisor that may be positive only in the graph that it comes from."""
    return Dim in map(type, getattr(size, "divisors", ()))


def _restated(value: Value, other: Value, sizes: Sizes) -> Value:
    """Return a value with the other's sizes, wherever its own `sizes` prove them equal."""
    if value.dims is None or other.dims is None or value.rank != other.rank:
        return value
    shape = tuple(
        b if not _may_divide_by_0(b) and sizes.proves(a, "==", b) else a
        for a, b in zip(value.dims, other.dims, strict=True)
    )
    return value if shape == value.dims else Value(Tensor(value.element, shape))


class Body(NamedTuple):
    """What is true of a loop's body in every iteration."""

    states: list[Value]
    """The carried values, before any iteration or after it."""
    outputs: list[Value] | None
    """Its results, without the names that hold for one iteration. None if it cannot succeed."""
    growth: Sequence[Sequence[Item]] = ()
    """What each iteration adds to the `_extents` of each carried value, where that is invariant."""


class _WidenedError(Exception):
    """A pass over a body does not cover every iteration, so what it required is forgotten."""


def _iterate(
    scope: Scope, graph: Any, inputs: list[Value], carries: slice, fewest: Item, most: Item
) -> Body:
    """Run a body until the values that it carries stop changing.

    They are a slice of its inputs, and its first outputs. It runs from `fewest` to `most` times,
    unless it stops itself: a `Loop` first takes the number of the iteration, and whether to go on.
    """
    sizes, states, is_loop = scope.context.sizes, inputs[carries], carries.start == 1
    if len(graph.output) < len(states):
        raise MalformedError(f"its body has too few outputs for {len(states)} carried values")
    is_deep, is_run = scope.loops >= _PRECISE_LOOPS, sizes.proves(fewest, ">", 0)
    carried = [Value(shapeless(x.type)) if is_deep else x for x in states]
    body, errors = Body(states, None), list[InferenceError]()
    while not sizes.proves(most, "==", 0):
        may_stop = is_loop and carried[0].known != (1,)
        is_counted = most is not None and most == fewest and not may_stop
        turns = sizes.loop(0, most) if is_counted else sizes.branch(None, ">", 0)
        context, taken = Context(sizes, scope.context), len(scope.context.names)
        with contextlib.suppress(_WidenedError):
            with turns as turn, _noting(errors):
                if is_loop:
                    inputs[0] = Value(inputs[0].type, (turn,) if is_counted else None)
                inputs[carries] = named = [_named(x, context) for x in carried]
                inner = scope.enter(graph, context, inputs, loops=1)
                outputs = inner.outputs()
                for index, state in enumerate(carried):
                    outputs[index] = _restated(outputs[index], state, sizes)
                names = set(list(context.names)[taken:])
                pairs = zip(map(context.current, named), outputs, strict=False)
                growth = [_growth(old, new, names) for old, new in pairs]
                outputs = [_forget(x, names) for x in outputs]
                joined = list(map(join, carried, outputs))
                if not is_deep and list(map(_FACTS, carried)) != list(map(_FACTS, joined)):
                    carried = joined
                    raise _WidenedError
                scope.keep(inner)
                body = Body(outputs[: len(states)] if is_run else joined, outputs, growth)
            break
    if errors and (is_run or sizes.rigid):
        raise errors[0]
    if body.outputs is None:
        scope.skip(graph)
    return body


def _extents(x: Value) -> Sequence[Item]:
    """Return the sizes of a tensor, or the length of a sequence."""
    return (length(x),) if isinstance(x.type, List) else x.dims or ()


def _named(x: Value, context: Context) -> Value:
    """Return a value with a fresh name for each extent that is not known."""
    if isinstance(x.type, List) and length(x) is None:
        return Value(x.type, (context.sizes.fresh(),))
    return context.current(x)


def _growth(old: Value, new: Value, names: set[str]) -> list[Item]:
    pairs = zip(_extents(old), _extents(new), strict=False)
    steps = (None if None in (a, b) else b - a for a, b in pairs)
    return [None if mentions(step, names) or _may_divide_by_0(step) else step for step in steps]


def _grown(start: Value, end: Value, growth: Sequence[Item], count: Item) -> Value:
    """Return `end` with the extents that `count` iterations of steady growth come to."""
    if None not in _extents(end) or not len(_extents(start)) == len(_extents(end)) == len(growth):
        return end
    extents = [
        size if size is not None or None in (first, step) else first + count * step
        for first, size, step in zip(_extents(start), _extents(end), growth, strict=True)
    ]
    if isinstance(end.type, List):
        return repeated(any_member(end), extents[0])
    return Value(Tensor(end.element, extents))


def _forget(value: Value, names: set[str]) -> Value:
    """Return a value without what is said of it in terms of these names."""
    if not names:
        return value
    known = value.known and tuple(None if mentions(x, names) else x for x in value.known)
    return Value(without(value.type, names), known)


def _stacked(call: Node, body: Body, index: int, count: Item, axis: int = 0) -> Value:
    """Return the outputs of all the iterations, side by side."""
    if body.outputs is None:
        return Value(Tensor(_declared(call["body"].output[index]).element))
    x = body.outputs[index]
    if x.dims is None or None in x.dims:
        call.sizes.drop("its iterations must give one shape, and may not")
    if x.dims is None:
        return Value(Tensor(x.element))
    axis = shapes.axis(axis, x.rank + 1)
    return Value(Tensor(x.element, (*x.dims[:axis], count, *x.dims[axis:])))


@rule("Loop", has_graphs=True)
def _loop(
    scope: Scope, call: Node, limit: Value | None, condition: Value | None, *states: Value
) -> list[Value]:
    graph = call["body"]
    starts = condition.item if condition else 1
    most = 0 if starts == 0 else greatest(call, limit.item, 0) if limit else None
    if starts is not None and most is not None:
        most *= starts
    fewest = 0 if starts is None else most if limit else starts
    # The number of the iteration and the condition are vectors of one if the body says so.
    step, going, *_ = *(_declared(info).dims for info in graph.input[:2]), None, None
    if going is None:
        going = condition.dims if condition else ()
    number = Value(Tensor(ti.int64, (1,) if step else ()))
    states = Value(Tensor(ti.bool_, going and (1,)), (1,)), *states
    body = _iterate(scope, graph, [number, *states], slice(1, None), fewest, most)
    scanned = range(len(states), len(graph.output))
    never_stops = starts is not None and body.outputs and body.outputs[0].known == (1,)
    count = most if never_stops else None
    if scanned and count is None:
        count = call.fresh(int(call.proves(fewest, ">", 0)), most)
    ends = body.states
    if count is not None and body.growth:
        ends = [_grown(*row, count) for row in zip(states, ends, body.growth, strict=True)]
    stacks = [_stacked(call, body, index, count) for index in scanned]
    if not call.proves(count, ">", 0):
        stacks = list(map(_or_empty, stacks, graph.output[len(states) :]))
    return [*ends[1:], *stacks]


def _declared(info: Any) -> Value:
    return Value(dialects.from_onnx(info))


def _or_empty(stack: Value, info: Any) -> Value:
    """Return what is also true of a scanned output of a `Loop` that runs no iteration.

    onnxruntime makes that from the shape that the body declares, with 0 for each named size.
    """
    declared = _declared(info).dims or ()
    if stack.dims is None or stack.rank != len(declared) + 1:
        return Value(Tensor(stack.element))
    count, *rest = stack.dims
    sizes: list[Item] = []
    for size, stated in zip(rest, declared, strict=True):
        is_named = int not in (type(size), type(stated)) and not _may_divide_by_0(size)
        sizes.append(size * Dim.min(count, 1) if is_named else size if size == stated else None)
    return Value(Tensor(stack.element, (count, *sizes)))


@rule("Scan", has_graphs=True, needs_items=True)
def _scan(scope: Scope, call: Node, *inputs: Any) -> list[Value]:
    if call.opset >= 9:
        return _scan_once(scope, call, inputs)
    call.sizes.drop(UNCHECKED)
    # In opset 8 there is first an input of lengths, and each tensor has a batch axis.
    batch = next((x.dims[0] for x in inputs[1:] if x.dims), None)
    unbatched = [Value(Tensor(x.element, x.dims and x.dims[1:])) for x in inputs[1:]]
    return [
        Value(Tensor(x.element, None if x.dims is None else (batch, *x.dims)))
        for x in _scan_once(scope, call, unbatched)
    ]


def _scan_once(scope: Scope, call: Node, inputs: Sequence[Value]) -> list[Value]:
    graph, kept = call["body"], len(inputs) - call.positive("num_scan_inputs")
    if kept < 0:
        raise MalformedError(f"it scans {call['num_scan_inputs']} inputs, and has {len(inputs)}")
    axes = _axes(call, "scan_input_axes", len(inputs) - kept)
    count, slices = None, []
    for x, axis in zip(inputs[kept:], axes, strict=True):
        if x.dims is not None:
            axis = shapes.axis(axis, x.rank)
            count = x.dims[axis] if count is None else call.merge(count, x.dims[axis])
        slices.append(Value(Tensor(x.element, x.dims and replaced(x.dims, axis))))
    count = call.size(count)
    body = _iterate(scope, graph, [*inputs[:kept], *slices], slice(kept), count, count)
    scanned = range(kept, len(graph.output))
    pairs = zip(scanned, _axes(call, "scan_output_axes", len(scanned)), strict=True)
    if any(_declared(info).dims is None for info in graph.output[kept:]):
        call.sizes.drop("onnxruntime may not know the rank of what it scans")
    if any(new.type is not old.type for new, old in zip(body.states, inputs, strict=False)):
        call.sizes.drop("its iterations must give one shape, and may not")
    return [*body.states, *(_stacked(call, body, index, count, axis) for index, axis in pairs)]


def _axes(call: Node, name: str, count: int) -> list[int]:
    axes = call.get(name) or [0] * count
    if len(axes) != count:
        raise MalformedError(f"the attribute {name!r} must have {count} axes")
    return axes


@rule("SequenceMap", has_graphs=True, is_partial=True)
def _map(scope: Scope, call: Node, *inputs: Value) -> list[Value]:
    graph, count = call["body"], length(inputs[0])
    is_sequence = [isinstance(x.type, List) or x is inputs[0] for x in inputs]
    each = [Value(any_member(x)) if s else x for x, s in zip(inputs, is_sequence, strict=True)]
    body = _iterate(scope, graph, each, slice(0), count, count)
    if body.outputs is None:
        return [repeated(Tensor(ti.Unknown()), 0)] * len(graph.output)
    return [repeated(x.type, count) for x in body.outputs]
