"""Running the ONNX pass on a file, and wording what it found."""

import argparse
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from typeir import Dim, Type
from typeir._support.files import is_standard_output, naming_errors, reading
from typeir._support.writer import brief, printable
from typeir.cli._command import Report
from typeir.cli._infer.memory import memory
from typeir.cli._infer.settings import Inputs, inputs_of, size_names
from typeir.dialects import from_onnx
from typeir.passes.onnx import Result, infer
from typeir.passes.onnx._files import read_model
from typeir.passes.onnx._saving import external_files, missing_data, save
from typeir.shapes import Condition, Sizes


def run(arguments: argparse.Namespace) -> Report:
    """Infer the types, write the model if that is asked, and return the report."""
    path, output = arguments.model, arguments.output
    with naming_errors("read", path), reading(path) as file:
        model = read_model(file, path, has_weights=output is not None)
        inputs = inputs_of(model, arguments.dim)
        declared = {x.name: from_onnx(x) for x in model.graph.input}
        changed = {name: t for name, t in inputs.types.items() if t is not declared[name]}
        # Only by its path can the pass find the small tensors among external data.
        source = path if external_files(model) and file.seekable() and path != "-" else model
        sizes = Sizes(inputs.ranges)
        result = infer(source, changed, sizes=sizes, trust_declared=arguments.trust_declared)
        text = "" if arguments.json else "\n".join(_lines(model, inputs, result, arguments.all))
        notes = [missing_data(model, path)] if output is None else []
        if output is not None:
            save(result.annotate(model), output, file, path)
            notes += [
                f"the input {brief(x.name)} is written as {brief(from_onnx(x))}, since with the "
                "sizes given ONNX's own inference would misjudge the model"
                for x in model.graph.input
                if x.name in changed
                and from_onnx(x, size_names(changed.values())) is not changed[x.name]
            ]
    conditions = [str(condition) for condition in result.sizes.conditions]
    facts = {"types": result.types, "conditions": conditions, "unknown": list(result.unknown)}
    is_mixed = output is not None and is_standard_output(output)
    return Report(text, facts, list(filter(None, notes)), on_stderr=is_mixed)


def _lines(model: Any, inputs: Inputs, result: Result, has_all: bool) -> Iterator[str]:
    graph, types = model.graph, result.types
    weights = {tensor.name for tensor in graph.initializer}
    fed = [name for name in inputs.types if name not in weights]
    made = [x.name for x in graph.output if x.name]
    ends = {*fed, *made}
    others = [name for name in types if name not in ends] if has_all else []
    given = size_names([*inputs.types.values(), *(types[name] for name in inputs.types)])
    ranges = dict.fromkeys(given, (1, None)) | inputs.ranges
    assumed = [_range(name, *ends) for name, ends in ranges.items() if ends != (0, None)]
    fresh = _fresh_names(types, given)
    # A condition may only define a name that it then replaced in every type.
    known = {*given, *fresh}
    conditions = [c for c in result.sizes.conditions if _names(c) <= known]
    sections = {
        "inputs": _columns({name: types[name] for name in fed}),
        "values": _columns({name: types[name] for name in others}),
        "outputs": _columns({name: types[name] for name in made}),
        "sizes that depend on data": _columns({str(Dim(n)): at for n, at in fresh.items()}),
        "assumed": [", ".join(assumed)] if assumed else [],
        "conditions": _strongest(conditions) or ["none"],
        "unknown operators": result.unknown,
        "memory": _columns(memory(graph, types)),
    }
    for title, lines in sections.items():
        if lines:
            yield title
            yield from (f"  {printable(line)}" for line in lines)


def _columns(rows: Mapping[str, object]) -> list[str]:
    """Align the second column, but for the rows of a few long names."""
    labels = [printable(name) for name in rows]
    width = max((len(label) for label in labels if len(label) <= 48), default=0)
    return [f"{label:{width}}  {text}" for label, text in zip(labels, rows.values(), strict=True)]


def _fresh_names(types: dict[str, Type], given: Collection[str]) -> dict[str, str]:
    """Say where each size that no input has is first seen."""
    first = {t: name for name, t in reversed(types.items())}
    places: dict[str, str] = {}
    for t in dict.fromkeys(types.values()):
        for size in size_names([t]):
            places.setdefault(size, f"first in {first[t]}")
    return {size: place for size, place in places.items() if size not in given}


def _names(condition: Condition) -> set[str]:
    sides = condition.left, condition.right
    return {name for side in sides if isinstance(side, Dim) for name in side.symbols}


def _strongest(conditions: Sequence[Condition]) -> list[str]:
    """Leave out each condition that a later one implies, as `H >= 32` does `H >= 16`."""
    later, kept = Sizes(), []
    for condition in reversed(conditions):
        claim = condition.left, condition.relation, condition.right
        if not later.proves(*claim):
            kept.append(str(condition))
            later.require(*claim)
    return kept[::-1]


def _range(name: str, low: int, high: int | None) -> str:
    return f"{Dim(name)} >= {low}" if high is None else f"{low} <= {Dim(name)} <= {high}"
