"""Applying one rule to one node: element types, unknown ranks and fresh names are handled here."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import onnx

from typeir import InferenceError, InvalidTypeError, Type, TypeIRError
from typeir.passes.onnx._call import Call, Node
from typeir.passes.onnx._context import Context
from typeir.passes.onnx._errors import MalformedError, check_text, quoted
from typeir.passes.onnx._operators.declaration import RULES
from typeir.passes.onnx._schemas import is_outdated, read_attribute, schema_of
from typeir.passes.onnx._values import NotKnownError, Output, Value, names_in

UserRule: TypeAlias = Callable[[Call], Type | Sequence[Type]]


class Unchanged(list[Value]):
    """The results of a node that only passes its first input on."""


class Operator:
    """What a name means under an opset: a user's rule, the model's function, our rule, or none."""

    def __init__(
        self, domain: str, name: str, opset: int | None, user_rule: UserRule | None, function: Any
    ) -> None:
        check_text(domain, name)
        self.name = f"{domain}.{name}" if domain else name
        if onnx.defs.has(name, opset or 0, domain):
            function = None  # A runtime prefers its own operator to a function of that name.
        self.opset, self.user_rule, self.function = opset or 0, user_rule, function
        self.schema = schema_of(domain, name, self.opset) if onnx.defs.has(name, domain) else None
        self.rule = rule = None if user_rule or function else RULES.get((domain, name))
        if rule and opset is None:
            raise MalformedError(f"the model imports no opset for {domain or 'ai.onnx'}")
        if rule and not domain and is_outdated(name, self.opset):
            raise MalformedError(f"opset {opset} is too old: the operator was different before 7")
        self.is_constant = bool(rule) and name == "Constant"
        self.is_plain = bool(rule and not rule.has_graphs) and not self.is_constant
        """Whether its attributes are certain to be small, so that they can be a key."""
        self.has_attributes = not (rule and self.schema and not self.schema.kinds)
        self.is_repeatable = bool(rule and not rule.is_random)
        """Whether it gives the very same values whenever it is given the very same."""

    def by_rule(
        self, scope: object, context: Context, protos: list[Any], inputs: list[Any], count: int
    ) -> list[Value]:
        """Return the `count` results that our rule gives."""
        rule, schema = self.rule, self.schema
        assert rule
        assert schema
        call = Node(inputs, schema.attributes(protos), count, self.opset, context.sizes)
        call.fresh, call.axes = context.fresh, context.axes
        bound = schema.bind(inputs, count)
        if rule.has_graphs:
            given = rule.function(scope, call, *inputs)
        else:
            given = _attempt(rule.function, call, inputs, rule.keeps_rank)
        context.refresh()
        results = []
        for index, output in enumerate(given[:count] if type(given) is list else [given] * count):
            if type(output) is Value:
                results.append(context.current(output))
                continue
            if type(output) is not Output:
                output = Output(output)
            element = output.element or schema.element(index, bound, call.attributes)
            results.append(context.tensor(output, element))
        if rule.keeps_items and results == inputs[:1] and inputs[0].dims is not None:
            return Unchanged(results)
        return results

    def by_user_rule(
        self, context: Context, protos: list[Any], inputs: list[Any], count: int
    ) -> list[Value]:
        """Return the results that a user's rule gives."""
        assert self.user_rule
        defaults = self.schema.defaults if self.schema else {}
        attributes = defaults | {proto.name: read_attribute(proto) for proto in protos}
        call = Call(inputs, attributes, count, self.opset, context.sizes)
        given: Any = self.user_rule(call)
        types = list(given) if isinstance(given, (list, tuple)) else [given]
        if wrong := [t for t in types if not isinstance(t, Type)]:
            raise MalformedError(f"its rule must give types, and gave {quoted(wrong[0])}")
        context.refresh()
        # A name that no input has may be a fresh one.
        old = {name for t in call.inputs if t for name in names_in(t)}
        for items in filter(None, map(call.value, range(len(inputs)))):
            old.update(*(getattr(item, "symbols", ()) for item in items))
        context.names += [name for t in types for name in names_in(t) if name not in old]
        return [context.current(Value(t)) for t in types]


def _attempt(function: Callable[..., Any], call: Node, inputs: list[Any], keeps_rank: bool) -> Any:
    """Call a rule, and give an unknown shape if it needs what is not known."""
    try:
        return function(call, *inputs)
    except (NotKnownError, InvalidTypeError) as error:
        if isinstance(error, InvalidTypeError) and "past the limit" not in str(error):
            raise  # Only a formula that is too large counts as not known.
        dims = inputs[0].dims if keeps_rank else None
        return dims and (None,) * len(dims)
    except TypeIRError:
        raise
    except (IndexError, ValueError) as error:
        raise InferenceError("its inputs and attributes do not fit each other") from error
