"""Applying one rule to one node: element types, unknown ranks and fresh names are handled here."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import onnx

from typeir import InferenceError, InvalidTypeError, Tensor, Type, TypeIRError, Unknown
from typeir.passes.onnx._call import DEPENDS_ON_DATA, UNCHECKED, Call, Node
from typeir.passes.onnx._context import Context
from typeir.passes.onnx._errors import MalformedError, check_text, quoted
from typeir.passes.onnx._operators.declaration import RULES, Rule
from typeir.passes.onnx._schemas import check_opset, read_attribute, schema_of
from typeir.passes.onnx._values import NotKnownError, Output, Value

UserRule: TypeAlias = Callable[[Call], Type | Sequence[Type]]


class Unchanged(list[Value]):
    """The results of a node that only passes its first input on."""


class Operator:
    """What a name means under an opset: a user's rule, the model's function, our rule, or none."""

    def __init__(
        self, domain: str, name: str, opset: int | None, user_rule: UserRule | None, function: Any
    ) -> None:
        check_text(domain, name)
        self.name, self.opset = f"{domain}.{name}" if domain else name, opset or 0
        self._short_name = name
        self.gap = f"{self.name} has no rule"
        # A runtime prefers its own operator to a function of that name.
        self.function = None if function and onnx.defs.has(name, self.opset, domain) else function
        self.schema = schema_of(domain, name, self.opset)
        ours = None if user_rule or self.function else RULES.get((domain, name))
        if ours and (signature := ours.schema) and not self.schema:
            if domain and opset not in (None, 1):  # onnxruntime has had no other version yet.
                self.gap, ours = f"{self.name} has no rule for version {opset}", None
            else:
                self.schema = signature()
        elif ours:
            check_opset(domain, name, opset)
        self.rule = user_rule or ours
        self.is_constant = bool(ours) and name == "Constant"
        self.is_plain = bool(ours and not ours.has_graphs)
        """Whether it is certain to have no subgraph."""
        self.has_attributes = not (ours and self.schema and not self.schema.kinds)
        self.is_repeatable = bool(ours and not ours.is_random)
        """Whether it gives the very same values whenever it is given the very same."""

    def apply(
        self, scope: object, context: Context, node: Any, protos: list[Any], inputs: list[Any]
    ) -> list[Value]:
        """Return the results that its rule gives."""
        rule, schema, sizes, count = self.rule, self.schema, context.sizes, len(node.output)
        if not (isinstance(rule, Rule) and schema):
            return self._by_user(scope, context, protos, inputs, count)
        shared = None, self._short_name, node, context.axes, sizes.fresh
        call = Node(inputs, schema.attributes(protos), count, self.opset, sizes, *shared)
        bound = schema.bind(inputs, count)
        given = _attempt(rule, scope, call, inputs)
        context.refresh()
        results = []
        for index, output in enumerate(given[:count] if type(given) is list else [given] * count):
            if type(output) is Value:
                results.append(context.current(output))
            else:
                output = output if type(output) is Output else Output(output)
                if output.shape is None or None in output.shape:
                    sizes.drop(DEPENDS_ON_DATA)
                element = output.element or schema.element(index, bound, call.attributes)
                results.append(context.tensor(output, element))
        is_unchanged = rule.keeps_items and results == inputs[:1] and inputs[0].dims is not None
        return Unchanged(results) if is_unchanged else results

    def _by_user(
        self, scope: Any, context: Context, protos: list[Any], inputs: list[Any], count: int
    ) -> list[Value]:
        rule: Any = self.rule
        opset = scope.opsets.get("") or onnx.defs.onnx_opset_version()
        delegate = functools.partial(_delegate, context, opset, protos, count)
        defaults = self.schema.defaults if self.schema else {}
        attributes = defaults | {proto.name: read_attribute(proto) for proto in protos}
        given = rule(Call(inputs, attributes, count, self.opset, context.sizes, delegate))
        types = list(given) if isinstance(given, (list, tuple)) else [given]
        if wrong := [t for t in types if not isinstance(t, Type)]:
            raise MalformedError(f"its rule must give types, and gave {quoted(wrong[0])}")
        context.refresh()
        return [context.current(Value(t)) for t in types]


def _delegate(
    context: Context,
    opset: int,
    protos: list[Any],
    count: int,
    name: str,
    inputs: Sequence[Value | None],
    attributes: dict[str, Any],
) -> list[Value]:
    """Return what a standard operator gives for a user's rule."""
    operator = Operator("", name, opset, None, None) if ("", name) in RULES else None
    if not (operator and operator.is_plain and (schema := operator.schema)):
        raise MalformedError(f"a rule cannot delegate to {quoted(name)}")
    if strangers := attributes.keys() - schema.kinds.keys():
        raise MalformedError(f"{name} has no attribute {min(strangers)!r}")
    protos = [p for p in protos if p.name in schema.kinds and p.name not in attributes]
    for key, value in attributes.items():
        try:
            if value is not None:  # None leaves it out.
                value = float(value) if schema.kinds[key] == onnx.AttributeProto.FLOAT else value
                protos.append(onnx.helper.make_attribute(key, value, attr_type=schema.kinds[key]))
        except (TypeError, ValueError) as error:
            raise MalformedError(f"{name} cannot take {key}={quoted(value)}: {error}") from None
    node = onnx.NodeProto(output=[""] * min(count, schema.most_outputs))
    context = Context(context.sizes, context)  # The rule may be inside a branch or a trial.
    return operator.apply(None, context, node, protos, [x and context.current(x) for x in inputs])


def _attempt(rule: Rule, scope: object, call: Node, inputs: list[Any]) -> Any:
    """Call one of our rules, and give an unknown shape if it needs what is not known."""
    if gap := _gap(rule, call, inputs):
        call.sizes.drop(gap)
    if rule.has_graphs:
        return rule.function(scope, call, *inputs)
    if rule.takes is not None:
        inputs = [inputs[n] if n < len(inputs) else None for n in rule.takes]
    try:
        return rule.function(call, *inputs)
    except (NotKnownError, InvalidTypeError) as error:
        if isinstance(error, InvalidTypeError) and "past the limit" not in str(error):
            raise  # Only a formula that is too large counts as not known.
        dims = inputs[0].dims if rule.keeps_rank else None
        return dims and (None,) * len(dims)
    except TypeIRError:
        raise
    except (IndexError, ValueError) as error:
        raise InferenceError("its inputs and attributes do not fit each other") from error


def _gap(rule: Rule, call: Node, inputs: list[Any]) -> str | None:
    """Say why a run may fail here though it meets all that the rule requires."""
    for index, x in enumerate(inputs):
        if x is None or x.dims is None:
            if x and type(x.type) in (Tensor, Unknown):
                return "a rank is unknown"
        elif rule.takes is not None and index not in rule.takes and x.dims not in ((), (1,)):
            return UNCHECKED
        elif rule.needs_items and not all(call.proves(size, ">", 0) for size in x.dims):
            return "an input may be empty"
    return UNCHECKED if rule.is_partial else None
