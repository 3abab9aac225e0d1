"""The way in: from a model to a result."""

import os
from collections.abc import Mapping
from typing import Any

import attrs
import onnx

from typeir import Dim, InferenceError, InvalidTypeError, Type, TypeIRError
from typeir._support.coercion import as_flag
from typeir._support.errors import suggestion
from typeir.passes._names import names_in
from typeir.passes.onnx._annotation import annotate
from typeir.passes.onnx._engine import run_model, types_of
from typeir.passes.onnx._errors import check_text, quoted
from typeir.passes.onnx._files import read_model
from typeir.passes.onnx._memory import Schedule, peak
from typeir.passes.onnx._model import Options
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
from typeir.passes.onnx._runtime import (  # noqa: F401
    attention,
    images,
    matrices,
    tensors,
    transformers,
)
from typeir.shapes import Sizes


@attrs.frozen(eq=False, repr=False)
class Result:
    """What `infer` found.

    `types` has the type of every value by name, in subgraphs too. `sizes.conditions` are the
    conditions for the model to run. `unknown` names the operators that had no rule.
    """

    types: dict[str, Type]
    sizes: Sizes
    unknown: tuple[str, ...]
    _replaced: dict[str, Type]
    _options: Options
    _schedule: Schedule

    def __repr__(self) -> str:
        counts = len(self.types), len(self.sizes.conditions), len(self.unknown)
        return "<Result: {} values, {} conditions, {} unknown operators>".format(*counts)

    def peak_memory(self, values: Mapping[str, int] | None = None) -> int | None:
        """Return the most bytes that are live at once, if the nodes run in the graph's order.

        It counts the inputs and the nodes' results, and no stored weights. `values` has integers
        for the names of sizes. Any other size is taken at its upper bound, and the result is None
        if one has none. Raises `InferenceError` for a name that the model lacks, or if the values
        break a condition.
        """
        sizes, values = self.sizes.copy(), {} if values is None else values
        sizes.check(values)
        names = {name: name for name in (*names_in(*self.types.values()), *sizes.ranges)}
        for name, value in values.items():
            size = name if isinstance(name, Dim) else Dim(name)
            # A name that was solved for is in no type.
            if size.symbols.isdisjoint(names) and self.sizes.simplify(size) == size:
                raise InferenceError(f"the model has no size {size}{suggestion(str(size), names)}")
            sizes.assume(name, "==", value)
        # A pickle of format version 2 has no schedule.
        return peak(self._schedule, sizes).size if hasattr(self, "_schedule") else None

    def annotate(self, model: Any) -> Any:
        """Write the types into the `value_info` and the outputs of a `ModelProto`, and return it.

        It stays the same model: what is written holds at every size that `infer` was not told to
        exclude, 0 too. An input whose type was replaced gets that type. Raises `InvalidTypeError`
        for anything but a `ModelProto`.
        """
        if not isinstance(model, onnx.ModelProto):
            raise InvalidTypeError(f"annotate takes a ModelProto, got {type(model).__name__}")
        # A pickle of format version 2 has only the inputs that were replaced.
        annotate(model, getattr(self, "_options", Options(self._replaced, Sizes())))
        return model


def infer(
    model: "onnx.ModelProto | str | os.PathLike[str]",
    inputs: Mapping[str, Type] | None = None,
    *,
    sizes: Sizes | None = None,
    rules: Mapping[tuple[str, str], UserRule] | None = None,
    trust_declared: bool = False,
    values: Mapping[str, Any] | None = None,
) -> Result:
    """Return the type of every value of a model, and the conditions under which it runs.

    `model` is a `ModelProto`, which is left unchanged, or a path. `inputs` has types by name, in
    the place of the declared ones. `sizes` is copied; a name of an input's size that it does not
    list is taken to be 1 or more. `rules` has your own operators by `(domain, name)`: each takes a
    `Call`, and gives a type or a sequence of types. A result of an operator without a rule has the
    element type that the model declares, and with `trust_declared` the shape too. `values` has the
    items of small inputs by name, each a number or a list.

    Raises `InferenceError` if the model is malformed, cannot run or needs a newer `onnx`, and
    `OSError` if its file cannot be read.

    >>> graph = "g (float[N,3] x) => (y) { y = Transpose(x) }"
    >>> model = onnx.parser.parse_model('<opset_import: ["": 21]>' + graph)
    >>> print(infer(model).types["y"])
    Tensor[Float32,(3,N)]
    """
    inputs, rules = {} if inputs is None else inputs, {} if rules is None else rules
    _check_arguments(model, inputs, sizes, rules)
    if not isinstance(values, Mapping | None):
        raise InvalidTypeError(f"values must map names to items, got {quoted(values)}")
    as_flag(trust_declared, "trust_declared")
    directory = None
    try:
        if not isinstance(model, onnx.ModelProto):
            directory = os.path.dirname(os.path.abspath(model))
            with open(model, "rb") as file:
                model = read_model(file, os.fspath(model))
        replaced, sizes = dict(inputs), sizes.copy() if sizes else Sizes()
        options = Options(
            replaced, sizes, dict(rules), trust_declared, directory, dict(values or {})
        )
        scope = run_model(model, options, least=1)
        types = types_of(scope.all_values())
        check_text(*types)
        found = types, scope.context.sizes, tuple(scope.model.unknown)
        return Result(*found, replaced, options, scope.schedule(types))
    except TypeIRError as error:
        refusal = InferenceError(str(error))
        refusal.origin = getattr(error, "origin", None)
        raise refusal from error.__cause__


def _check_arguments(model: object, inputs: object, sizes: object, rules: object) -> None:
    if not isinstance(model, (onnx.ModelProto, str, os.PathLike)):
        raise InvalidTypeError(f"expected a ModelProto or a path, got {type(model).__name__}")
    if not isinstance(sizes, Sizes | None):
        raise InvalidTypeError(f"sizes must be a Sizes, got {quoted(sizes)}")
    if not (isinstance(inputs, Mapping) and all(isinstance(t, Type) for t in inputs.values())):
        raise InvalidTypeError(f"inputs must map names to types, got {quoted(inputs)}")
    pairs = rules.items() if isinstance(rules, Mapping) else [(None, None)]
    if not all(type(key) is tuple and len(key) == 2 and callable(f) for key, f in pairs):
        raise InvalidTypeError(f"rules must map (domain, name) to functions, got {quoted(rules)}")
