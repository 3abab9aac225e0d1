"""Runs the rules over a graph, its subgraphs and the functions that it calls.

This is abstract interpretation, in one forward pass. Each name gets a `Value`: a type whose sizes
are formulas, and the items of a small tensor. A rule maps its inputs' values to its outputs', and
requires of `Sizes` what the operator needs. At the end, all that was learnt simplifies every value.
Branches are joined, and a loop's body is run to a fixed point. For `x` of `(B,S,8)`:

    s = Shape(x)           (3), with the items B, S, 8
    n = Gather(s, 1)       (), with the item S
    r = Range(0, n, 1)     (S), with items from 0 to S-1
    p = Gather(table, r)   (S,8) for a table of (512,8), and requires S <= 512
    y = Add(x, p)          (B,S,8)

Values are interned and calls are memoized, so each further layer of a model costs only look-ups.
"""

import copy
import itertools
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any, Final

import onnx

from typeir import InvalidTypeError, Never, Tensor, Type, TypeIRError, dialects, int32, int64
from typeir.passes._names import names_in
from typeir.passes.onnx._constants import given_value
from typeir.passes.onnx._context import Context
from typeir.passes.onnx._errors import (
    MalformedError,
    UndefinedError,
    check_depth,
    place,
    placed,
    quoted,
)
from typeir.passes.onnx._graphs import defined, in_order, nested, opsets_of, subgraphs
from typeir.passes.onnx._memory import Schedule
from typeir.passes.onnx._model import Model, Options
from typeir.passes.onnx._operator import Operator, Unchanged
from typeir.passes.onnx._values import FED, UNKNOWN, Value, join

NEVER: Final = Value(Never())
_serialized: Final = onnx.AttributeProto.SerializeToString


class Names(dict[str, Any]):
    """A graph's own names, over those of the graph around it. The empty name is None."""

    __slots__ = ("outer",)

    def __init__(self, outer: "Names | None") -> None:
        self.outer = outer

    def __missing__(self, name: str) -> Any:
        if name and self.outer is None:
            raise UndefinedError(f"nothing defines its input {quoted(name)}")
        return self.outer[name] if name and self.outer is not None else None


class Scope:
    """One pass over a graph or over the body of a function."""

    def __init__(self, model: Model, context: Context, graph: Any, outer: "Scope | None") -> None:
        self.model, self.context, self.graph = model, context, graph
        self.depth: int = outer.depth + 1 if outer else 0
        check_depth(self.depth)
        self.loops: int = outer.loops if outer else 0
        """How many loops are around it."""
        self.opsets: dict[str, int] = outer.opsets if outer else model.opsets
        self.arguments: Mapping[str, Any] | None = outer.arguments if outer else None
        """In a function, the attributes of its call."""
        self.values: Names = Names(outer.values if outer else None)
        self.numbers: Names = Names(outer.numbers if outer else None)
        """The value number of each name, for the `Memo`."""
        self.inner_values: dict[str, Value] = {}
        self._revision = context.revision
        self._infos: dict[str, Any] | None = None
        self._steps: list[tuple[str | None, ...]] = []
        self._bodies: dict[int, list[Schedule]] = {}

    def define(self, name: str, value: Value) -> None:
        """Give a name to a value that no node computes."""
        self.values[name] = value
        is_constant = value.known is not None and value.dims is not None and None not in value.known
        self.numbers[name] = value if is_constant else object()

    def run(self, inputs: Mapping[str, Value]) -> "Scope":
        """Infer a graph from its initializers and these inputs, and return this scope."""
        for tensor in self.graph.initializer:
            self.define(tensor.name, self.model.constants.read(tensor))
        for sparse in self.graph.sparse_initializer:
            self.define(sparse.values.name, Value(dialects.from_onnx(sparse)))
        for name, value in inputs.items():
            self.define(name, self.context.current(value))
        self._run_nodes()
        return self

    def enter(self, graph: Any, context: Context, inputs: list[Value], loops: int = 0) -> "Scope":
        """Run a subgraph, and return its scope."""
        names, defaults = [x.name for x in graph.input], {x.name for x in graph.initializer}
        if len(names) < len(inputs) or not defaults.issuperset(names[len(inputs) :]):
            raise MalformedError(f"its subgraph takes {len(names)} inputs, and gets {len(inputs)}")
        scope = Scope(self.model, context, graph, self)
        scope.loops += loops
        for value in scope.run(dict(zip(names, inputs, strict=False))).values.values():
            context.current(value)  # What it learnt last may rule out an early value.
        return scope

    def outputs(self) -> list[Value]:
        """Return the results of the graph."""
        names = [getattr(output, "name", output) for output in self.graph.output]
        if missing := [n for n in names if n and n not in self.values and not self.depth]:
            raise MalformedError(f"nothing defines the output {quoted(missing[0])}")
        return [self.context.current(self.values[name] or Value(UNKNOWN)) for name in names]

    def all_values(self) -> dict[str, Value]:
        """Return each value here and in the subgraphs, by all that is now known."""
        simple = {x: self.context.current(x) for x in dict.fromkeys(self.values.values())}
        values = dict(zip(self.values, map(simple.__getitem__, self.values.values()), strict=True))
        inner = {x: x for x in self.inner_values.values()}
        for x in inner.keys() - {NEVER} if self.context.revision != self._revision else ():
            try:
                inner[x] = Value(self.context.sizes.simplify(x.type), x.known)
            except InvalidTypeError:  # What was learnt later rules its branch out.
                inner[x] = NEVER
        _merge(values, ((name, inner[x]) for name, x in self.inner_values.items()))
        return values

    def keep(self, inner: "Scope") -> None:
        """Record the values of a subgraph that may run. One that may not has its own context."""
        values = inner.all_values()
        _merge(self.inner_values, values.items())
        facts = [] if inner.context is self.context else self.context.sizes._ledger.of_this_step()
        schedule = inner.schedule(types_of(values))._replace(facts=facts)
        self._bodies.setdefault(len(self._steps), []).append(schedule)

    def schedule(self, types: Mapping[str, Type]) -> Schedule:
        """Return what the graph did."""
        inputs, outputs = ([x.name for x in xs] for xs in (self.graph.input, self.graph.output))
        stored = {tensor.name for tensor in self.graph.initializer} if not self.depth else ()
        fed = [name for name in inputs if name not in stored]
        return Schedule(fed, self._steps, self._bodies, outputs, types)

    def skip(self, graph: Any) -> None:
        """Record that the values of a subgraph never exist."""
        names = [name for inner in nested(graph) for name in defined(inner)]
        self.model.skipped.update(names)
        _merge(self.inner_values, ((name, NEVER) for name in names))

    def _run_nodes(self) -> None:
        # This loop is most of the time on a large model, so it reads each field of a proto once,
        # and calls no Python function for a call that is memoized.
        values, numbers, memo = self.values, self.numbers, self.context.memo
        value_of, number_of = values.__getitem__, numbers.__getitem__
        number_for, record = memo.numbers.setdefault, self._steps.append
        operators = self.model.operators.setdefault(tuple(self.opsets.items()), {})
        for node in in_order(self.graph) if self.model.is_unsorted else self.graph.node:
            try:
                domain = node.domain
                key: Any = (domain, node.op_type, node.overload) if domain else node.op_type
                if not (operator := operators.get(key)):
                    operator = operators[key] = self.model.operator(node, self.opsets)
                outputs = node.output[:]
                attributes = node.attribute[:] if operator.has_attributes else []
                if attributes and self.arguments is not None:
                    attributes = _resolved(attributes, self.arguments)
                if operator.is_constant and len(attributes) == 1 == len(outputs):
                    tensor = attributes[0].t
                    if tensor.data_type and outputs[0] not in values:
                        self.define(outputs[0], self.model.constants.read(tensor))
                        continue
                names = node.input[:]
                if not operator.is_plain and subgraphs(attributes):  # They read more than inputs.
                    head: Any = object()
                else:  # A number, since the garbage collector skips a key that holds only those.
                    key = (operator, len(outputs), *map(_serialized, attributes))
                    head = number_for(key, len(memo.numbers))
                call = (head, *map(value_of, names))
                key = (head, *map(number_of, names)) if operator.is_repeatable else object()
                number = number_for(key, len(memo.numbers))
                if not (results := memo.by_values.get(call)):
                    with self.context.sizes.at(place(node)):
                        results = self._apply(operator, node, attributes, call, number)
                if type(results) is Unchanged:
                    number = numbers[names[0]]
                for index, name in enumerate(outputs):
                    if name:
                        if name in values:
                            raise MalformedError(f"{quoted(name)} is defined twice")
                        values[name] = results[index]
                        numbers[name] = (number, index) if index else number
                if not operator.is_constant:
                    record((*outputs, None, *names))
            except TypeIRError as error:
                raise placed(error, node, values) from error.__cause__

    def _apply(
        self, operator: Operator, node: Any, protos: list[Any], call: tuple[Any, ...], number: int
    ) -> list[Value]:
        """Return the results of a call that is not memoized by its inputs' values."""
        context, memo = self.context, self.context.memo
        if results := memo.recall(number):
            return results
        inputs = [value and context.current(value) for value in call[1:]]
        names_before = len(context.names) + memo.shared
        if operator.rule:
            results = operator.apply(self, context, node, protos, inputs)
        elif operator.function:
            results = self._call(operator.function, node, protos, inputs)
        else:
            self.model.unknown[operator.name] = None
            context.sizes.drop(operator.gap)
            infos, type_of = map(self._declared, node.output), self.model.declarations.type_of
            return [context.current(Value(type_of(info, self.depth > 0))) for info in infos]
        if len(results) < (count := len(node.output)):
            raise MalformedError(f"it has {count} outputs, and only {len(results)} results")
        is_fresh = len(context.names) + memo.shared > names_before
        if self.model.constants.absent and (is_fresh or any(x.dims is None for x in results)):
            self.model.constants.require(node.input)
        memo.store(call, number, results, is_fresh)
        return results

    def _declared(self, name: str) -> Any:
        if self._infos is None:
            infos = (*self.graph.value_info, *self.graph.output)
            self._infos = {x.name: x for x in infos if not isinstance(x, str) and x.type.ByteSize()}
        return self._infos.get(name)

    def _call(self, function: Any, node: Any, protos: list[Any], inputs: list[Any]) -> list[Value]:
        """Return the results of one of the model's functions."""
        if len(inputs) > len(function.input):
            raise MalformedError(f"it has {len(inputs)} inputs, and takes {len(function.input)}")
        scope = Scope(self.model, self.context, function, self)
        scope.opsets = self.opsets | opsets_of(function)
        scope.arguments = {a.name: a for a in (*function.attribute_proto, *protos)}
        scope.values.outer = scope.numbers.outer = None
        for name, given, value in itertools.zip_longest(function.input, node.input, inputs):
            scope.values[name], scope.numbers[name] = value, self.numbers[given]
        scope._run_nodes()
        return scope.outputs()


def _resolved(attributes: list[Any], arguments: Mapping[str, Any]) -> list[Any]:
    """Return a node's attributes, with those of the function's call where it refers to them."""
    resolved = [attribute for attribute in attributes if not attribute.ref_attr_name]
    for attribute in (a for a in attributes if a.ref_attr_name in arguments):
        resolved.append(copy.deepcopy(arguments[attribute.ref_attr_name]))
        resolved[-1].name = attribute.name
    return resolved


def types_of(values: Mapping[str, Value]) -> dict[str, Type]:
    """Return the type of each value."""
    return dict(zip(values, map(attrgetter("type"), values.values()), strict=True))


def _merge(values: dict[str, Value], more: Iterable[tuple[str, Value]]) -> None:
    """Add values by name. A name that sibling subgraphs share gets the join."""
    for name, x in more:
        old = values.get(name, NEVER)
        values[name] = x if old is NEVER else old if x is NEVER else join(old, x)


def run_model(proto: Any, options: Options, least: int, is_unsorted: bool = False) -> Scope:
    """Infer a whole model. An input's size is at least `least`, unless it was given a range."""
    model, sizes = Model(proto, options, is_unsorted), options.sizes.copy()
    for name in names_in(*model.inputs.values()):
        if name not in sizes.ranges and not sizes.proves(name, "==", 0):
            sizes.assume(name, ">=", least)
    inputs = {}
    for name, t in model.inputs.items():
        if name in options.values:
            inputs[name] = given_value(name, t, options.values[name], sizes)
            continue
        if isinstance(t, Tensor) and t.shape and None in t.shape:
            t = Tensor(t.element, [sizes.fresh(least) if n is None else n for n in t.shape])
        inputs[name] = Value(t, span=FED if Value(t).element in (int32, int64) else None)
    try:
        scope = Scope(model, Context(sizes), proto.graph, None).run(inputs)
    except UndefinedError:  # Sorting would slow every model, and few need it.
        if is_unsorted:
            raise
        return run_model(proto, options, least, is_unsorted=True)
    scope.outputs()
    return scope
