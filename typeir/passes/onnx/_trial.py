"""What ONNX's own inference makes of a model, as it does when a runtime loads one."""

import contextlib
import copy
import math
from collections.abc import Mapping
from typing import Any, Final

import onnx

from typeir import Type, dialects
from typeir.passes.onnx._arithmetic import is_number
from typeir.passes.onnx._graphs import in_order, nested
from typeir.passes.onnx._values import MAX_ITEMS, Value

_FAILURES: Final = onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError


def skeleton(model: Any, untyped: set[str]) -> Any:
    """Return a sorted copy of a model, without its weights.

    It lacks the nodes that ONNX has no schema for, after which ONNX would report no error, and
    those that read an `untyped` name.
    """
    fields = {field.name: value for field, value in model.graph.ListFields()}
    fields["initializer"] = [_without_data(tensor) for tensor in model.graph.initializer]
    bare = onnx.ModelProto(graph=fields, opset_import=model.opset_import, functions=model.functions)
    bare.ir_version = onnx.IR_VERSION
    own = {(function.name, function.domain) for function in model.functions}
    for graph in nested(bare.graph):
        nodes = [node for node in in_order(graph) if untyped.isdisjoint(node.input)]
        nodes = [n for n in nodes if (key := (n.op_type, n.domain)) in own or onnx.defs.has(*key)]
        graph.ClearField("node")
        graph.node.extend(nodes)
    return bare


def _without_data(tensor: Any) -> Any:
    is_small = math.prod(tensor.dims) <= MAX_ITEMS
    return tensor if is_small else {f: getattr(tensor, f) for f in ("name", "data_type", "dims")}


def fold(model: Any, values: Mapping[str, Value], withheld: set[str]) -> Any:
    """Return a copy in which, as in a runtime, a known value is a constant in each graph.

    One that is `withheld` must follow from constants alone.
    """
    model = copy.deepcopy(model)
    known = {name for name, x in values.items() if x.known and all(map(is_number, x.known))}
    constants = {""}
    for graph in nested(model.graph):
        own = {tensor.name for tensor in graph.initializer}
        constants |= own & known
        for node in graph.node:
            if constants.issuperset(node.input) or withheld.isdisjoint(node.output):
                constants |= known.intersection(node.output)
        read = {name for node in graph.node for name in node.input} | {x.name for x in graph.output}
        for name in read & constants - own - {""}:
            if (x := values[name]).dims is not None:  # A sequence's length is known too.
                code = dialects.onnx.spell(x.element)
                graph.initializer.append(onnx.helper.make_tensor(name, code, x.dims, x.known))
    return model


def check(model: Any) -> tuple[set[str], dict[str, Type]]:
    """Return the errors that ONNX's inference reports, and the types that it finds."""
    errors: set[str] = set()
    try:
        model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except _FAILURES as error:
        errors.update(map(str.strip, str(error).split("(op_type:")))
        with contextlib.suppress(*_FAILURES):
            model = onnx.shape_inference.infer_shapes(model)
    infos = (x for g in nested(model.graph) for x in (*g.input, *g.value_info, *g.output))
    return errors, {info.name: dialects.from_onnx(info) for info in infos}
