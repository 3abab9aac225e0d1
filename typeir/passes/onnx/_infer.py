"""The way in: from a model to a result."""

import os
from collections.abc import Mapping
from typing import Any

import onnx

from typeir import InferenceError, InvalidTypeError, Tensor, Type, TypeIRError, dialects
from typeir.passes.onnx._constants import Constants
from typeir.passes.onnx._context import Context
from typeir.passes.onnx._declared import Declarations
from typeir.passes.onnx._engine import Run, Scope, standard_domain
from typeir.passes.onnx._errors import check_text, quoted
from typeir.passes.onnx._files import read_model
from typeir.passes.onnx._operator import UserRule
from typeir.passes.onnx._operators import (  # noqa: F401 (each declares its rules)
    control,
    creation,
    elementwise,
    indexing,
    layers,
    layout,
    ml,
    products,
    reductions,
    sampling,
    sequences,
    windows,
)
from typeir.passes.onnx._result import Result
from typeir.passes.onnx._values import Value, names_in
from typeir.shapes import Sizes


def infer(
    model: "onnx.ModelProto | str | os.PathLike[str]",
    inputs: Mapping[str, Type] | None = None,
    *,
    sizes: Sizes | None = None,
    rules: Mapping[tuple[str, str], UserRule] | None = None,
) -> Result:
    """Return the type of every value of a model, and the conditions under which it runs.

    `model` is a `ModelProto`, which is left unchanged, or a path. `inputs` has types by name, in
    the place of the declared ones. `sizes` is copied; a name of an input's size that it does not
    list is taken to be 1 or more. `rules` has your own operators by `(domain, name)`: each takes a
    `Call`, and gives a type or a sequence of types.

    Raises `InferenceError` if the model is malformed or cannot run, and `OSError` if its file
    cannot be read.

    >>> graph = "g (float[N,3] x) => (y) { y = Transpose(x) }"
    >>> model = onnx.parser.parse_model('<opset_import: ["": 21]>' + graph)
    >>> print(infer(model).types["y"])
    Tensor[Float32,(3,N)]
    """
    _check_arguments(inputs, sizes, rules)
    directory = None
    if not isinstance(model, (onnx.ModelProto, str, os.PathLike)):
        raise InvalidTypeError(f"expected a ModelProto or a path, got {type(model).__name__}")
    try:
        if not isinstance(model, onnx.ModelProto):
            directory = os.path.dirname(os.path.abspath(model))
            with open(model, "rb") as file:
                model = read_model(file, os.fspath(model))
        return _infer(model, dict(inputs or {}), sizes, rules or {}, Constants(directory))
    except TypeIRError as error:
        raise InferenceError(str(error)) from error.__cause__


def _check_arguments(inputs: object, sizes: object, rules: object) -> None:
    if not isinstance(sizes, Sizes | None):
        raise InvalidTypeError(f"sizes must be a Sizes, got {quoted(sizes)}")
    if inputs is not None and not (
        isinstance(inputs, Mapping) and all(isinstance(t, Type) for t in inputs.values())
    ):
        raise InvalidTypeError(f"inputs must map names to types, got {quoted(inputs)}")
    if rules is not None and not (
        isinstance(rules, Mapping)
        and all(type(k) is tuple and len(k) == 2 and callable(f) for k, f in rules.items())
    ):
        raise InvalidTypeError(f"rules must map (domain, name) to functions, got {quoted(rules)}")


def _infer(
    model: Any,
    replaced: dict[str, Type],
    sizes: Sizes | None,
    rules: Mapping[tuple[str, str], UserRule],
    constants: Constants,
) -> Result:
    if not model.HasField("graph"):
        raise InferenceError("the model holds no graph")
    graph = model.graph
    # Before version 4 every initializer was listed as an input. Since then, one that is listed is
    # only a default, which a run may replace.
    weights = {tensor.name for tensor in graph.initializer} if model.ir_version < 4 else ()
    types = {x.name: dialects.from_onnx(x) for x in graph.input if x.name not in weights}
    if strangers := replaced.keys() - types.keys():
        known = quoted(list(types))
        raise InferenceError(f"the model has no input {quoted(min(strangers))}; it has {known}")
    declarations = Declarations(types, replaced)
    types |= replaced
    context = Context(Sizes() if sizes is None else sizes.copy())
    for name in (name for t in dict.fromkeys(types.values()) for name in names_in(t)):
        if name not in context.sizes.ranges and not context.sizes.proves(name, "==", 0):
            context.sizes.assume(name, ">=", 1)
    run = Run(
        rules={(standard_domain(domain), name): f for (domain, name), f in rules.items()},
        functions={(standard_domain(f.domain), f.name, f.overload): f for f in model.functions},
        constants=constants,
        declarations=declarations,
        skipped=set(),
        unknown={},
        numbers={},
        operators={},
    )
    opsets = {standard_domain(opset.domain): opset.version for opset in model.opset_import}
    scope = Scope(run, context, graph, opsets)
    scope.define_weights()
    for name, t in types.items():
        if isinstance(t, Tensor) and t.shape and None in t.shape:
            t = Tensor(t.element, [context.fresh(1) if size is None else size for size in t.shape])
        scope.define(name, context.current(Value(t)))
    scope.run_nodes()
    scope.outputs()
    types = scope.types()
    check_text(*types)
    return Result(types, context.sizes, tuple(run.unknown), replaced, run.skipped)
