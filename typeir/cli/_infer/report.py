"""Running the ONNX pass on a file, and wording what it found."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from typeir import Dim, InferenceError, Tensor, Type, Unknown
from typeir._support.errors import brief
from typeir._support.files import is_standard_output, naming_errors, reading
from typeir.cli._command import CommandError, Report
from typeir.cli._infer import model_options, sections
from typeir.cli._infer.memory import memory
from typeir.cli._infer.settings import Inputs, inputs_of
from typeir.dialects import from_onnx
from typeir.passes._names import first_uses, names_in
from typeir.passes.onnx import Result, infer
from typeir.passes.onnx._errors import place
from typeir.passes.onnx._files import read_model
from typeir.passes.onnx._model import Declarations, input_types
from typeir.passes.onnx._saving import external_files, missing_data, save
from typeir.passes.onnx._summary import after_unknown
from typeir.passes.onnx._values import without
from typeir.shapes import Sizes


def run(arguments: argparse.Namespace) -> Report:
    """Infer the types, write the model if that is asked, and return the report."""
    path, output = arguments.model, arguments.output
    options: dict[str, Any] = {
        "rules": model_options.read_rules(arguments.rules),
        "trust_declared": arguments.trust_declared,
    }
    with naming_errors("read", path), reading(path) as file:
        model = read_model(file, path, has_weights=output is not None)
        # Only by its path can the pass find the small tensors among external data.
        source = path if external_files(model) and file.seekable() and path != "-" else model

        def infer_with(inputs: Inputs) -> Result:
            return infer(source, inputs.types, sizes=Sizes(inputs.ranges), **options)

        declared = model_options.named(stated := input_types(model))
        inputs = inputs_of(dict(declared), arguments.dim)
        options["values"] = model_options.read_values(arguments.value, declared)
        try:
            result = infer_with(inputs)
        except InferenceError as error:
            more = model_options.advice(declared, inputs, infer_with) if arguments.dim else ""
            raise CommandError(f"{error}{more}") from None
        if arguments.static:
            model_options.require_static(result.types)
        wrong = dict(_contradictions(model, Declarations(declared, inputs.types, True), result))
        text = "" if arguments.json else _text(model, inputs, result, wrong, arguments.all)
        notes = [missing_data(model, path)] if output is None else []
        if output is not None:  # The names that were made up for the report are not written.
            ours = {*names_in(*declared.values())} - {*names_in(*stated.values()), *inputs.ranges}
            inputs.types = {name: without(t, ours) for name, t in inputs.types.items()}
            save((infer_with(inputs) if ours else result).annotate(model), output, file, path)
            notes += _withheld(model, inputs)
    facts = {
        "types": result.types,
        **sections.facts_of(result.sizes),
        "unknown": list(result.unknown),
        "contradicted": wrong,
        "peak_memory": result.peak_memory() if arguments.json else None,
    }
    is_mixed = output is not None and is_standard_output(output)
    return Report(text, facts, list(filter(None, notes)), on_stderr=is_mixed)


def _withheld(model: Any, inputs: Inputs) -> Iterator[str]:
    names = names_in(*inputs.types.values())
    for x in model.graph.input:
        if (t := from_onnx(x, names)) is not inputs.types.get(x.name, t):
            cause = "with the sizes given, ONNX's own inference would misjudge the model"
            yield f"the input {brief(x.name)} is written as {brief(t)}: {cause}"


def _contradictions(model: Any, known: Declarations, result: Result) -> Iterator[tuple[str, Type]]:
    """Yield each output whose declared type is not true of every run, with that type."""
    given = {*names_in(*(result.types[x.name] for x in model.graph.input))}

    def differ(said: Any, size: Any) -> bool:
        if type(said) is int and isinstance(size, Dim) and given >= size.symbols:
            return not result.sizes.proves(said, "==", size)
        return result.sizes.proves(said, "!=", size)

    for info in model.graph.output:
        said, t = known.type_of(info, is_nested=False), result.types.get(info.name, Unknown())
        if isinstance(said, Tensor) and isinstance(t, Tensor):
            pairs = (said.element, t.element), (said.rank, t.rank)
            is_other = any(a != b and {None, Unknown()}.isdisjoint((a, b)) for a, b in pairs)
            if is_other or any(map(differ, said.shape or (), t.shape or ())):
                yield info.name, said
        elif isinstance(said, Tensor) != isinstance(t, Tensor) and Unknown() not in (said, t):
            yield info.name, said


def _text(
    model: Any, inputs: Inputs, result: Result, wrong: Mapping[str, Type], has_all: bool
) -> str:
    graph, types = model.graph, result.types
    weights = {tensor.name for tensor in graph.initializer}
    fed = [name for name in inputs.types if name not in weights]
    made = {x.name: types[x.name] for x in graph.output if x.name}
    others = [name for name in types if name not in made and name not in fed] if has_all else []
    given = names_in(*inputs.types.values(), *(types[name] for name in inputs.types))
    hidden = after_unknown(model, result)
    hidden_values = {name for node in hidden for name in node.output}
    unruled = {size for size, name in first_uses(types).items() if name in hidden_values}
    parts: dict[str, Sequence[object]] = {
        "inputs": sections.table((name, types[name]) for name in fed),
        "values": sections.table((name, types[name]) for name in others),
        "outputs": sections.table(made.items()),
        "outputs that contradict their declared types": sections.table(
            (name, f"is declared as {t}") for name, t in wrong.items()
        ),
        "sizes that depend on data": sections.fresh_names(types, [*given, *unruled]),
        "sizes that are unknown for want of a rule": sections.fresh_names(
            types, first_uses(types).keys() - unruled
        ),
        "assumed": sections.assumed(dict.fromkeys(given, (1, None)) | inputs.ranges),
        **sections.conditions(result.sizes),
        "unknown operators": result.unknown,
        "memory": sections.table(memory(graph, result).items()),
    }
    if result.sizes.gaps:
        parts["complete"] = ["no, because of", *_gaps(result.sizes, {*map(place, hidden)})]
    return sections.worded(parts)


def _gaps(sizes: Sizes, hidden: set[str]) -> Iterator[str]:
    """Word each reason once, but for those that only follow from an unknown operator."""
    origins: dict[str, dict[object, None]] = {}
    for origin, reason in sizes.gaps:
        if origin not in hidden or " has no rule" in reason:
            origins.setdefault(reason, {})[origin] = None
    for reason, (first, *rest) in origins.items():
        yield f"{first}{f' and {len(rest)} more' * bool(rest)}: {reason}"
