"""Running the ONNX pass on a file, and wording what it found."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any

from typeir._support.files import is_standard_output, naming_errors, reading
from typeir._support.writer import brief
from typeir.cli._command import Report
from typeir.cli._infer import sections
from typeir.cli._infer.memory import memory
from typeir.cli._infer.settings import Inputs, inputs_of
from typeir.dialects import from_onnx
from typeir.passes._names import first_uses, names_in
from typeir.passes.onnx import Result, infer
from typeir.passes.onnx._files import read_model
from typeir.passes.onnx._model import input_types
from typeir.passes.onnx._saving import external_files, missing_data, save
from typeir.passes.onnx._summary import strongest
from typeir.shapes import Sizes


def run(arguments: argparse.Namespace) -> Report:
    """Infer the types, write the model if that is asked, and return the report."""
    path, output = arguments.model, arguments.output
    with naming_errors("read", path), reading(path) as file:
        model = read_model(file, path, has_weights=output is not None)
        inputs = inputs_of(input_types(model), arguments.dim)
        # Only by its path can the pass find the small tensors among external data.
        source = path if external_files(model) and file.seekable() and path != "-" else model
        sizes = Sizes(inputs.ranges)
        result = infer(source, inputs.types, sizes=sizes, trust_declared=arguments.trust_declared)
        text = "" if arguments.json else _text(model, inputs, result, arguments.all)
        notes = [missing_data(model, path)] if output is None else []
        if output is not None:
            save(result.annotate(model), output, file, path)
            notes += _withheld(model, inputs)
    conditions = [str(condition) for condition in result.sizes.conditions]
    facts = {"types": result.types, "conditions": conditions, "unknown": list(result.unknown)}
    is_mixed = output is not None and is_standard_output(output)
    return Report(text, facts, list(filter(None, notes)), on_stderr=is_mixed)


def _withheld(model: Any, inputs: Inputs) -> Iterator[str]:
    names = names_in(*inputs.types.values())
    for x in model.graph.input:
        if (t := from_onnx(x, names)) is not inputs.types.get(x.name, t):
            cause = "with the sizes given, ONNX's own inference would misjudge the model"
            yield f"the input {brief(x.name)} is written as {brief(t)}: {cause}"


def _text(model: Any, inputs: Inputs, result: Result, has_all: bool) -> str:
    graph, types = model.graph, result.types
    weights = {tensor.name for tensor in graph.initializer}
    fed = [name for name in inputs.types if name not in weights]
    made = [x.name for x in graph.output if x.name]
    ends = {*fed, *made}
    others = [name for name in types if name not in ends] if has_all else []
    given = names_in(*inputs.types.values(), *(types[name] for name in inputs.types))
    names = {*given, *first_uses(types)}
    parts: dict[str, Sequence[object]] = {
        "inputs": sections.table((name, types[name]) for name in fed),
        "values": sections.table((name, types[name]) for name in others),
        "outputs": sections.table({name: types[name] for name in made}.items()),
        "sizes that depend on data": sections.fresh_names(types, given),
        "assumed": sections.assumed(dict.fromkeys(given, (1, None)) | inputs.ranges),
        "conditions": strongest(result.sizes.conditions, names) or ["none"],
        "unknown operators": result.unknown,
        "memory": sections.table(memory(graph, types).items()),
    }
    return sections.worded(parts)
