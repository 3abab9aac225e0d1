"""The way in: from a model to a result."""

import os
from collections.abc import Mapping

import onnx

from typeir import InferenceError, InvalidTypeError, Type, TypeIRError
from typeir.passes.onnx._errors import check_text, quoted
from typeir.passes.onnx._files import read_model
from typeir.passes.onnx._model import Options, run_model
from typeir.passes.onnx._operator import UserRule
from typeir.passes.onnx._result import Result
from typeir.shapes import Sizes


def infer(
    model: "onnx.ModelProto | str | os.PathLike[str]",
    inputs: Mapping[str, Type] | None = None,
    *,
    sizes: Sizes | None = None,
    rules: Mapping[tuple[str, str], UserRule] | None = None,
    trust_declared: bool = False,
) -> Result:
    """Return the type of every value of a model, and the conditions under which it runs.

    `model` is a `ModelProto`, which is left unchanged, or a path. `inputs` has types by name, in
    the place of the declared ones. `sizes` is copied; a name of an input's size that it does not
    list is taken to be 1 or more. `rules` has your own operators by `(domain, name)`: each takes a
    `Call`, and gives a type or a sequence of types. A result of an operator without a rule has the
    element type that the model declares, and with `trust_declared` the shape too.

    Raises `InferenceError` if the model is malformed, cannot run or needs a newer `onnx`, and
    `OSError` if its file cannot be read.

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
        replaced = dict(inputs or {})
        options = Options(sizes and sizes.copy(), dict(rules or {}), trust_declared, directory)
        scope = run_model(model, replaced, options, least=1)
        types = {name: value.type for name, value in scope.all_values().items()}
        check_text(*types)
        return Result(types, scope.context.sizes, tuple(scope.run.unknown), replaced, options)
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
