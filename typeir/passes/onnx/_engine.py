"""Runs the rules over a graph, its subgraphs and the functions that it calls."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final, NamedTuple

import onnx

from typeir import InvalidTypeError, Never, Type, TypeIRError, dialects
from typeir.passes.onnx._constants import Constants
from typeir.passes.onnx._context import Context
from typeir.passes.onnx._declared import Declarations
from typeir.passes.onnx._errors import MalformedError, OutOfOrderError, check_depth, placed, quoted
from typeir.passes.onnx._graphs import defined, in_order, nested, subgraphs
from typeir.passes.onnx._operator import Operator, Unchanged, UserRule
from typeir.passes.onnx._values import UNKNOWN, Value, join

NEVER: Final = Value(Never())
_LIGHT_ATTRIBUTES: Final = frozenset(
    onnx.AttributeProto.AttributeType.Value(kind + plural)
    for kind in ("INT", "FLOAT", "STRING")
    for plural in ("", "S")
)


class Run(NamedTuple):
    """What all the graphs of one model share."""

    rules: Mapping[tuple[str, str], UserRule]
    functions: dict[tuple[str, str, str], Any]
    constants: Constants
    declarations: Declarations
    sorts: bool
    """Whether the nodes of each graph are sorted first."""
    unknown: dict[str, None]
    skipped: set[str]
    """The names in subgraphs that never run, which a sibling may share."""
    numbers: dict[tuple[Any, ...], int]
    """A number for each distinct computation, which tells the very same values from equal types."""
    operators: dict[tuple[Any, ...], dict[Any, Operator]]


class Names(dict[str, Any]):
    """A graph's own names, over those of the graph around it."""

    __slots__ = ("outer",)

    def __init__(self, outer: "Names | None") -> None:
        self.outer = outer

    def __missing__(self, name: str) -> Any:
        if name and self.outer is None:
            raise KeyError(name)
        return self.outer[name] if name and self.outer is not None else None


def standard_domain(domain: str) -> str:
    """Return the one spelling of a domain."""
    return "" if domain == "ai.onnx" else domain


class Scope:
    """One pass over a graph or over the body of a function."""

    def __init__(
        self,
        run: Run,
        context: Context,
        graph: Any,
        opsets: dict[str, int],
        outer: "Scope | None" = None,
        depth: int = 0,
    ) -> None:
        check_depth(depth)
        self.run, self.context, self.graph, self.opsets = run, context, graph, opsets
        self.depth = depth
        self.loops: int = outer.loops if outer else 0
        """How many loops are around it."""
        self.arguments: dict[str, Any] | None = outer.arguments if outer else None
        """In a function, the attributes of its call."""
        self.values: Names = Names(outer.values if outer else None)
        self.origins: Names = Names(outer.origins if outer else None)
        self.inner_values: dict[str, Value] = {}
        self._operators = run.operators.setdefault(tuple(opsets.items()), {})
        self._learnt_before = context.learnt
        self._declared: dict[str, Any] | None = None

    def define(self, name: str, value: Value) -> None:
        """Give a name to a value that no node computes."""
        self.values[name] = value
        self.origins[name] = value if _is_fully_known(value) else object()

    def define_weights(self) -> None:
        """Define the initializers of a graph."""
        for tensor in self.graph.initializer:
            self.define(tensor.name, self.run.constants.read(tensor))
        for sparse in self.graph.sparse_initializer:
            self.define(sparse.values.name, Value(dialects.from_onnx(sparse)))

    def enter(
        self, graph: Any, context: Context, inputs: Sequence[Value], loops: int = 0
    ) -> "Scope":
        """Run a subgraph, and return its scope."""
        scope = Scope(self.run, context, graph, self.opsets, self, self.depth + 1)
        scope.loops += loops
        scope.define_weights()
        names = [info.name for info in graph.input]
        if len(names) < len(inputs) or any(n not in scope.values for n in names[len(inputs) :]):
            raise MalformedError(f"its subgraph takes {len(names)} inputs, and gets {len(inputs)}")
        for name, value in zip(names, inputs, strict=False):
            scope.define(name, context.current(value))
        scope.run_nodes()
        for value in scope.values.values():  # What it learnt last may rule out an early value.
            context.current(value)
        return scope

    def outputs(self) -> list[Value]:
        """Return the results of the graph."""
        names = [getattr(output, "name", output) for output in self.graph.output]
        try:
            return [self.context.current(self.values[name] or Value(UNKNOWN)) for name in names]
        except KeyError as error:
            raise self._undefined("the output", error) from None

    def _undefined(self, what: str, error: KeyError) -> Exception:
        cause = f"nothing defines {what} {quoted(error.args[0])}"
        return MalformedError(cause) if self.run.sorts else OutOfOrderError()

    def all_values(self) -> dict[str, Value]:
        """Return each value here and in the subgraphs, by all that is now known."""
        current, sizes = self.context.current, self.context.sizes
        simple = {value: current(value) for value in dict.fromkeys(self.values.values())}
        values = dict(zip(self.values, map(simple.__getitem__, self.values.values()), strict=True))
        inner = {value: value for value in self.inner_values.values()}
        for x in inner if self.context.learnt != self._learnt_before else ():
            try:
                inner[x] = x if x is NEVER else Value(sizes.simplify(x.type), x.known)
            except InvalidTypeError:  # What was learnt later rules its branch out.
                inner[x] = NEVER
        _merge(values, ((name, inner[x]) for name, x in self.inner_values.items()))
        return values

    def keep(self, inner: "Scope") -> None:
        """Record the values of a subgraph that may run."""
        _merge(self.inner_values, inner.all_values().items())

    def skip(self, graph: Any) -> None:
        """Record that the values of a subgraph never exist."""
        names = [name for inner in nested(graph) for name in defined(inner)]
        self.run.skipped.update(names)
        _merge(self.inner_values, ((name, NEVER) for name in names))

    def run_nodes(self) -> None:
        """Infer the outputs of each node in turn."""
        # This loop is most of the time on a large model, so it reads each field of a proto once.
        values, origins, operators = self.values, self.origins, self._operators
        value_of, origin_of = values.__getitem__, origins.__getitem__
        numbers, cache = self.run.numbers, self.context.results
        for node in in_order(self.graph) if self.run.sorts else self.graph.node:
            try:
                domain = node.domain
                key = (domain, node.op_type, node.overload) if domain else node.op_type
                operator = operators.get(key) or operators.setdefault(key, self._operator(node))
                outputs = node.output[:]
                attributes = node.attribute[:] if operator.has_attributes else []
                if attributes and self.arguments is not None:
                    attributes = self._with_arguments(attributes)
                if operator.is_constant and len(attributes) == 1 == len(outputs):
                    tensor = attributes[0].t
                    if tensor.data_type and outputs[0] not in values:
                        self.define(outputs[0], self.run.constants.read(tensor))
                        continue
                names = node.input[:]
                head: Any = operator, len(outputs)
                if not (operator.is_plain or all(a.type in _LIGHT_ATTRIBUTES for a in attributes)):
                    head = object()
                elif attributes:
                    head += tuple([attribute.SerializeToString() for attribute in attributes])
                try:
                    call = (head, *map(value_of, names))
                except KeyError as error:
                    raise self._undefined("its input", error) from None
                same = (head, *map(origin_of, names)) if operator.is_repeatable else (object(),)
                number = numbers.setdefault(same, len(numbers))
                results = cache.get(call) or self._apply(operator, node, attributes, call, number)
                if type(results) is Unchanged:
                    number = origins[names[0]]
                for index, name in enumerate(outputs):
                    if name:
                        if name in values:
                            raise MalformedError(f"{quoted(name)} is defined twice")
                        values[name] = results[index]
                        origins[name] = (number, index) if index else number
            except TypeIRError as error:
                raise placed(error, node, value_of) from error.__cause__

    def _operator(self, node: Any) -> Operator:
        domain = standard_domain(node.domain)
        user_rule = self.run.rules.get((domain, node.op_type))
        function = self.run.functions.get((domain, node.op_type, node.overload))
        return Operator(domain, node.op_type, self.opsets.get(domain), user_rule, function)

    def _with_arguments(self, attributes: list[Any]) -> list[Any]:
        """Return a node's attributes, with those of the function's call where it refers to them."""
        resolved = [attribute for attribute in attributes if not attribute.ref_attr_name]
        for attribute in attributes:
            if self.arguments and attribute.ref_attr_name in self.arguments:
                resolved.append(onnx.AttributeProto())
                resolved[-1].CopyFrom(self.arguments[attribute.ref_attr_name])
                resolved[-1].name = attribute.name
        return resolved

    def _apply(
        self, operator: Operator, node: Any, protos: list[Any], key: tuple[Any, ...], number: int
    ) -> list[Value]:
        """Return the results of a call that the cache does not have."""
        context = self.context
        if number in context.named_results:
            context.reuses += 1
            return context.named_results[number]
        inputs = [value and context.current(value) for value in key[1:]]
        count, taken = len(node.output), context.name_uses
        if operator.user_rule:
            results = operator.by_user_rule(context, protos, inputs, count)
        elif operator.function:
            results = self._by_function(operator.function, node, protos, inputs)
        elif operator.rule and operator.schema:
            handed_on = self._handed_on(node) if operator.name == "If" else ()
            results = operator.by_rule(self, context, protos, inputs, count)
            for name in handed_on:
                self.inner_values.pop(name, None)
        else:
            self.run.unknown[operator.name] = None
            return [context.current(Value(self._declared_type(name))) for name in node.output]
        if len(results) < count:
            raise MalformedError(f"it has {count} outputs, and only {len(results)} results")
        has_names = context.name_uses > taken
        if self.run.constants.absent:
            self._check_data(node, results, has_names)
        if has_names:
            context.named_results[number] = results
        else:
            context.results[key] = results
        return results

    def _handed_on(self, node: Any) -> list[str]:
        """Return the results of an `If` that have the same name in its branches.

        Such a name is one value, so the node's type for it is true in the branches too.
        """
        branches = ([output.name for output in graph.output] for graph in subgraphs(node))
        rows = zip(node.output, *branches, strict=False)
        return [name for name, *own in rows if set(own) == {name} and name not in self.inner_values]

    def _by_function(
        self, function: Any, node: Any, protos: list[Any], inputs: list[Any]
    ) -> list[Value]:
        opsets = self.opsets | {standard_domain(o.domain): o.version for o in function.opset_import}
        scope = Scope(self.run, self.context, function, opsets, None, self.depth + 1)
        scope.loops = self.loops
        scope.arguments = {a.name: a for a in (*function.attribute_proto, *protos)}
        if len(inputs) > len(function.input):
            raise MalformedError(f"it has {len(inputs)} inputs, and takes {len(function.input)}")
        scope.values.update(dict.fromkeys(function.input))
        scope.origins.update(scope.values)
        for name, given, value in zip(function.input, node.input, inputs, strict=False):
            scope.values[name], scope.origins[name] = value, self.origins[given]
        scope.run_nodes()
        return scope.outputs()

    def _declared_type(self, name: str) -> Type:
        """Return what the model says of a result of an unknown operator."""
        if self._declared is None:
            infos = (*self.graph.value_info, *self.graph.output)
            self._declared = {
                x.name: x for x in infos if not isinstance(x, str) and x.type.ByteSize()
            }
        return self.run.declarations.type_of(self._declared.get(name), self.depth > 0)

    def _check_data(self, node: Any, results: list[Value], took_names: bool) -> None:
        """Refuse a node whose result is not known for want of external data."""
        absent = self.run.constants.absent
        for name in filter(absent.__contains__, node.input):
            if took_names or any(result.dims is None for result in results):
                file = quoted(absent[name])
                raise MalformedError(f"the external data of {quoted(name)} is not in {file}")


def _is_fully_known(value: Value) -> bool:
    return value.known is not None and value.dims is not None and None not in value.known


def _merge(values: dict[str, Value], more: Iterable[tuple[str, Value]]) -> None:
    """Add values by name. A name that sibling subgraphs share gets the join."""
    for name, x in more:
        old = values.get(name, NEVER)
        values[name] = x if old is NEVER else old if x is NEVER else join(old, x)
