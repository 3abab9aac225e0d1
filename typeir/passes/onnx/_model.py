"""Starting the engine on a whole model."""

from collections.abc import Mapping
from typing import Any, Final, NamedTuple

import onnx

from typeir import InferenceError, Tensor, Type, dialects
from typeir.passes.onnx._constants import Constants
from typeir.passes.onnx._context import Context
from typeir.passes.onnx._declared import Declarations
from typeir.passes.onnx._engine import Run, Scope, standard_domain
from typeir.passes.onnx._errors import OutOfOrderError, quoted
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
from typeir.passes.onnx._values import Value, names_in
from typeir.shapes import Sizes

_OLDEST_ONNX: Final = (1, 24)


class Options(NamedTuple):
    """The arguments of `infer`, but for the model and the types of its inputs."""

    sizes: Sizes | None = None
    rules: Mapping[tuple[str, str], UserRule] = {}
    trust_declared: bool = False
    directory: str | None = None
    """Where external data is, if the model came from a file."""


def input_types(model: Any) -> dict[str, Type]:
    """Return the declared type of each input."""
    # Before version 4 every initializer was listed as an input. Since then, one that is listed is
    # only a default, which a run may replace.
    weights = {tensor.name for tensor in model.graph.initializer} if model.ir_version < 4 else ()
    return {x.name: dialects.from_onnx(x) for x in model.graph.input if x.name not in weights}


def run_model(
    model: Any, replaced: Mapping[str, Type], options: Options, least: int, sorts: bool = False
) -> Scope:
    """Infer every node. An input's size is at least `least`, unless it was given a range."""
    if not model.HasField("graph"):
        raise InferenceError("the model holds no graph")
    opsets = {standard_domain(opset.domain): opset.version for opset in model.opset_import}
    _check_versions(model, opsets)
    types = input_types(model)
    if strangers := replaced.keys() - types.keys():
        known = quoted(list(types))
        raise InferenceError(f"the model has no input {quoted(min(strangers))}; it has {known}")
    run = Run(
        rules={(standard_domain(domain), name): f for (domain, name), f in options.rules.items()},
        functions={(standard_domain(f.domain), f.name, f.overload): f for f in model.functions},
        constants=Constants(options.directory),
        declarations=Declarations(types, replaced, options.trust_declared),
        sorts=sorts,
        skipped=set(),
        unknown={},
        numbers={},
        operators={},
    )
    types |= replaced
    context = Context(options.sizes.copy() if options.sizes else Sizes())
    for name in (name for t in dict.fromkeys(types.values()) for name in names_in(t)):
        if name not in context.sizes.ranges and not context.sizes.proves(name, "==", 0):
            context.sizes.assume(name, ">=", least)
    scope = Scope(run, context, model.graph, opsets)
    scope.define_weights()
    for name, t in types.items():
        if isinstance(t, Tensor) and t.shape and None in t.shape:
            t = Tensor(t.element, [context.fresh(least) if n is None else n for n in t.shape])
        scope.define(name, context.current(Value(t)))
    try:
        scope.run_nodes()
        scope.outputs()
    except OutOfOrderError:
        return run_model(model, replaced, options, least, sorts=True)
    return scope


def _check_versions(model: Any, opsets: dict[str, int]) -> None:
    """Refuse to guess what the installed `onnx` does not know."""
    too_old = f"onnx {onnx.__version__} is too old for {{}}: pip install --upgrade onnx"
    if tuple(map(int, onnx.__version__.split(".")[:2])) < _OLDEST_ONNX:
        raise InferenceError(too_old.format("typeir, which needs {}.{}".format(*_OLDEST_ONNX)))
    for what, version, newest in (
        ("IR version", model.ir_version, onnx.IR_VERSION),
        ("opset", opsets.get("", 0), onnx.defs.onnx_opset_version()),
        ("ai.onnx.ml opset", opsets.get("ai.onnx.ml", 0), onnx.defs.onnx_ml_opset_version()),
    ):
        if version > newest:
            raise InferenceError(too_old.format(f"this model, which has {what} {version}"))
