"""Writing types into a model, so that it stays the same model.

A runtime takes each written size as a fact, and runs ONNX's own inference on from there. So the
types are inferred again with no assumption but the user's, and tried on a copy first. If ONNX's
inference would then refuse a branch that never runs, or come to another size than a run does, some
types are withheld: they get no rank and no number that it does not find in the model as it was.
If it is wrong even so, they get no name either, as a runtime shares buffers between equal shapes.
"""

import contextlib
import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from google.protobuf.message import DecodeError

from typeir import Dim, Tensor, Type, TypeIRError, dialects
from typeir.passes.onnx._context import Context
from typeir.passes.onnx._engine import Scope, run_model
from typeir.passes.onnx._graphs import defined, nested, operands, sources, subgraphs
from typeir.passes.onnx._model import Options, input_types
from typeir.passes.onnx._trial import check, fold, skeleton
from typeir.passes.onnx._values import UNKNOWN, Value
from typeir.shapes import Sizes


def annotate(model: Any, options: Options) -> None:
    """Write the types that hold for these arguments of `infer`."""
    sizes = Sizes(options.sizes.ranges) if options.sizes.rigid else options.sizes
    scope = run_model(model, options._replace(sizes=sizes), least=0)
    # What is known of a name that a skipped branch shares with its sibling is false in that branch.
    skipped = scope.model.skipped - scope.values.keys()
    values = {name: x for name, x in scope.all_values().items() if name not in skipped}
    types = ours = {name: x.type for name, x in values.items()}
    declared = input_types(model)
    inputs = given = {name: t for name, t in options.inputs.items() if t is not declared[name]}
    # Protobuf copies no graphs that nest over 32 deep, and so no runtime loads them.
    with contextlib.suppress(DecodeError):
        untyped = {t for t in set(ours.values()) if _proto(t) is None}
        bare = skeleton(model, {name for name, t in ours.items() if t in untyped})
        old_errors, theirs = check(bare)
        for withheld, kinds in _to_withhold(scope, values):
            types = ours | {n: _agreed(ours.get(n), theirs.get(n), kinds) for n in withheld}
            inputs = given | {n: _agreed(given[n], declared[n]) for n in withheld & given.keys()}
            _write(trial := fold(bare, values, withheld), types, inputs)
            errors, found = check(trial)
            news = (_misleads(t, ours.get(name), theirs.get(name)) for name, t in found.items())
            if errors <= old_errors and not any(news):
                break
    _write(model, types, inputs)


def _to_withhold(scope: Scope, values: Mapping[str, Value]) -> Iterator[tuple[set[str], Any]]:
    """Yield ever larger sets of names, each with the classes of size to withhold."""
    nodes = [node for graph in nested(scope.graph) for node in graph.node]
    flows = [node for node in nodes if subgraphs(node.attribute)]
    risky = [node for node in flows if _is_risky(scope, values, node)]
    # onnxruntime drops an `Expand` from 1 to 0, as if it did nothing, once it knows both sizes.
    empty = {name for name, x in values.items() if x.dims and 0 in x.dims}
    risky += [node for node in nodes if node.op_type == "Expand" and empty & {*node.output}]
    yield sources(nodes, risky), int
    yield sources(nodes, risky + flows), int
    yield set(values), int
    yield set(values), int | Dim


def _is_risky(scope: Scope, values: Mapping[str, Value], node: Any) -> bool:
    """Whether the sizes that a subgraph reads matter to a runtime where it does not run."""
    for graph in subgraphs(node.attribute):
        if scope.model.skipped.issuperset(defined(graph)) and not graph.input:
            read = {name: values.get(name) or Value(UNKNOWN) for name in operands(node)}
            try:
                Scope(scope.model, Context(scope.context.sizes.copy()), graph, scope).run(read)
            except TypeIRError:
                return True
        elif node.op_type == "Loop":  # With no iteration, a scanned output has the declared sizes.
            names = zip(node.output, (info.name for info in graph.output[1:]), strict=False)
            for pair in [*names][len(node.input) - 2 :]:
                stack, part = (values[name].dims if name in values else None for name in pair)
                if stack is None or stack[1:] != part:
                    return True
    return False


def _agreed(ours: Type | None, theirs: Type | None, kinds: Any = int) -> Type:
    """Return our type without the rank, and the sizes of these classes, that theirs lacks."""
    if not isinstance(ours, Tensor):
        return theirs if theirs and theirs is ours else UNKNOWN
    other = getattr(theirs, "shape", None)
    if ours.shape is None or other is None or len(other) != ours.rank:
        return Tensor(ours.element)
    pairs = zip(ours.shape, other, strict=True)
    return Tensor(ours.element, [None if isinstance(a, kinds) and a != b else a for a, b in pairs])


def _misleads(t: Type, ours: Type | None, theirs: Type | None) -> bool:
    """Whether a type has a number that ours lacks: one that is new, or that ours contradicts."""
    new, known, old = (getattr(x, "shape", None) or () for x in (t, ours, theirs))
    rows = zip(new, known, old or known, strict=False)
    return any(type(n) is int and n != a and (n != b or type(a) is int) for n, a, b in rows)


def _write(model: Any, types: Mapping[str, Type], inputs: Mapping[str, Type]) -> None:
    """Write the types of the values and of the replaced inputs, which outdate all other sizes."""
    proto_of, is_stale = functools.cache(_proto), bool(inputs)
    for info in model.graph.input:
        if proto := proto_of(inputs.get(info.name, UNKNOWN)):
            if not (proto.tensor_type.HasField("shape") and info.type.HasField("tensor_type")):
                info.type.ClearField("value")
            _update(info.type, proto, is_stale)
    for graph in nested(model.graph):
        infos = [*graph.value_info, *graph.output]
        infos += graph.input if is_stale and graph is not model.graph else []
        for info in infos:
            _update(info.type, proto_of(types.get(info.name, UNKNOWN)), is_stale)
        listed = {info.name for info in infos}
        for name in (name for node in graph.node for name in node.output if name not in listed):
            if proto := proto_of(types.get(name, UNKNOWN)):
                graph.value_info.add(name=name, type=proto)
    for info in (info for function in model.functions for info in function.value_info):
        _update(info.type, None, is_stale)


def _update(old: Any, new: Any, is_stale: bool) -> None:
    """Put what one `TypeProto` knows into another, which keeps the rest, as its denotations."""
    kind = old.WhichOneof("value")
    if new and kind is None:
        old.MergeFrom(new)
    elif kind in ("sequence_type", "optional_type"):
        _update(getattr(old, kind).elem_type, new and getattr(new, kind).elem_type, is_stale)
    elif kind == "tensor_type":
        shape = old.tensor_type.shape
        for size in shape.dim if is_stale else ():
            size.ClearField("value")
        if new and new.HasField(kind):
            old.tensor_type.elem_type, sizes = new.tensor_type.elem_type, new.tensor_type.shape.dim
            if new.tensor_type.HasField("shape") and not 0 < len(shape.dim) == len(sizes):
                shape.CopyFrom(new.tensor_type.shape)
            for size, known in zip(shape.dim, sizes, strict=False):
                if not (size.dim_value > 0 and re.fullmatch(r"_\d+", known.dim_param)):
                    size.MergeFrom(known)


def _proto(t: Type) -> Any:
    """Return the `TypeProto`, or None where ONNX has none that its checker accepts."""
    parts = [t]
    for part in parts:
        parts += part.children
    try:
        return None if UNKNOWN in parts else dialects.to_onnx(t)
    except TypeIRError:
        return None
