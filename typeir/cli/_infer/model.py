"""Running the ONNX pass on a file, and wording what it found."""

import argparse
import ast
import contextlib
import functools
import itertools
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from typeir import Dim, InferenceError, List, Never, Tensor, Type, TypeIRError, Unknown, substitute
from typeir._sizes.dims import plain_name
from typeir._support.errors import brief
from typeir._support.files import is_standard_output, naming_errors, reading
from typeir.cli._command import CommandError, Report, load
from typeir.cli._infer import sections
from typeir.cli._infer.settings import Inputs, inputs_of, meant
from typeir.dialects import from_onnx
from typeir.passes._names import first_uses, names_in
from typeir.passes.onnx import Result, infer
from typeir.passes.onnx._errors import place
from typeir.passes.onnx._files import read_model
from typeir.passes.onnx._memory import bytes_of, peak
from typeir.passes.onnx._model import Declarations, input_types
from typeir.passes.onnx._saving import external_files, missing_data, save
from typeir.passes.onnx._summary import after_unknown, weights
from typeir.passes.onnx._values import without
from typeir.shapes import Sizes


def run(arguments: argparse.Namespace) -> Report:
    """Infer the types, write the model if that is asked, and return the report."""
    path, output = arguments.model, arguments.output
    options: dict[str, Any] = {
        "rules": _read_rules(arguments.rules),
        "trust_declared": arguments.trust_declared,
    }
    with naming_errors("read", path), reading(path) as file:
        model = read_model(file, path, has_weights=output is not None)
        # Only by its path can the pass find the small tensors among external data.
        source = path if external_files(model) and file.seekable() and path != "-" else model

        def infer_with(inputs: Inputs) -> Result:
            return infer(source, inputs.types, sizes=Sizes(inputs.ranges), **options)

        declared = _named(stated := input_types(model))
        inputs = inputs_of(dict(declared), arguments.dim)
        options["values"] = _read_values(arguments.value, declared)
        try:
            result = infer_with(inputs)
        except InferenceError as error:
            more = _advice(declared, inputs, infer_with) if arguments.dim else ""
            raise CommandError(f"{error}{more}") from None
        if arguments.static:
            _require_static(result.types)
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
        "memory": sections.table(_memory(graph, result)),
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


def _named(types: Mapping[str, Type]) -> dict[str, Type]:
    """Give each unnamed axis a name, which stays the same whatever `--dim` does to the others."""
    taken = names_in(*types.values())
    new = (name for n in itertools.count(1) if (name := f"_{n}") not in taken)
    return {
        name: Tensor(t.element, [next(new) if size is None else size for size in t.shape])
        if isinstance(t, Tensor) and t.shape
        else t
        for name, t in types.items()
    }


def _read_values(settings: Iterable[str], inputs: Collection[str]) -> dict[str, Any]:
    """Return the items of each input that `--value` names."""
    values = {}
    for setting in settings:
        name, _, text = map(str.strip, setting.rpartition("="))
        try:
            items = ast.literal_eval(text.title())  # Which makes True of true.
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            items = None
        if not name or items is None or "j" in text.lower():  # Nothing complex.
            raise CommandError(f"--value {brief(setting)} is not like sr=16000 or shape=1,3")
        values[meant(name, inputs)] = [*items] if type(items) is tuple else items
    return values


def _read_rules(text: str | None) -> Any:
    """Return the rules that `--rules` names."""
    if not isinstance(rules := {} if text is None else load(text), Mapping):
        raise CommandError(f"{brief(text)} must map (domain, name) to rules, got {brief(rules)}")
    return {key: functools.partial(_run_rule, f) if callable(f) else f for key, f in rules.items()}


def _run_rule(rule: Callable[[Any], Any], call: Any) -> Any:
    try:
        return rule(call)
    except TypeIRError:
        raise
    except Exception as error:  # No InferenceError, of which a branch would make a condition.
        own = traceback.extract_tb(error.__traceback__)[:2][-1]
        where = f"{own.filename}:{own.lineno}"
        raise CommandError(f"its rule raised {type(error).__name__} at {where}: {error}") from None


def _advice(declared: Mapping[str, Type], given: Inputs, run: Callable[[Inputs], Result]) -> str:
    """Suggest the sizes nearest to those given, if any are found that the model takes."""
    types, values = dict(given.types), {name: low for name, (low, _) in given.ranges.items()}
    for name, t in given.types.items():
        if isinstance(t, Tensor) and t.shape:
            shape, before = [*t.shape], getattr(declared[name], "shape", None) or ()
            for axis, (size, old) in enumerate(itertools.zip_longest(t.shape, before)):
                if type(size) is int and size != old:  # It becomes a name again.
                    key = plain_name(old)
                    if key is None or values.get(key, size) != size:
                        key = f"{name}:{axis}"
                    shape[axis], values[key] = Dim(key), size
            types[name] = Tensor(t.element, shape)
    with contextlib.suppress(TypeIRError):
        # Any other name is taken to be 1 or more, and an empty cache is no fault.
        sizes = run(Inputs(types, {key: (0, None) for key, n in values.items() if not n})).sizes
        try:
            sizes.check(values)
        except InferenceError as error:
            if changes := error.expected:
                assert isinstance(changes, dict)
                run(Inputs({name: substitute(t, values | changes) for name, t in types.items()}))
                flags = " ".join(f"--dim {key}={size}" for key, size in changes.items())
                return f"; the nearest that would do is {flags}"
    return ""


def _require_static(types: Mapping[str, Type]) -> None:
    """Refuse the first value whose shape is not a constant."""
    for name, t in types.items():
        if not _is_static(t):
            raise CommandError(f"the shape of {brief(name)} is not static: it is {brief(t)}")


def _is_static(t: Type) -> bool:
    if isinstance(t, Tensor):
        return t.shape is not None and all(type(size) is int for size in t.shape)
    is_open = t is Unknown() or (isinstance(t, List) and t.elements is None)
    return not is_open and all(map(_is_static, t.children))


def _memory(graph: Any, result: Result) -> Iterator[tuple[str, str]]:
    """Word the bytes of the weights, and of the values at their peak."""
    sizes = [bytes_of(result.types.get(name, Never())) for name in weights(graph)]
    rest = f", and {sizes.count(None)} of unknown size" * (None in sizes)
    yield "weights", f"{sum(filter(None, sizes)):,} bytes{rest}"
    size, name = peak(result._schedule, result.sizes)
    if size is None:
        yield "peak", f"not known, as the size of {brief(name)} has no bound"
    else:
        maker = next((place(node) for node in graph.node if name in node.output), "the start")
        yield "peak", f"{size:,} bytes, at {maker}"
