"""What the options say of a model, and what to say when it refuses them."""

import ast
import contextlib
import functools
import itertools
import traceback
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from typeir import Dim, InferenceError, List, Tensor, Type, TypeIRError, Unknown, substitute
from typeir._sizes.dims import plain_name
from typeir._support.errors import brief
from typeir.cli._command import CommandError
from typeir.cli._infer.settings import Inputs, meant
from typeir.cli._rule_options import load
from typeir.passes._names import names_in
from typeir.passes.onnx import Result


def named(types: Mapping[str, Type]) -> dict[str, Type]:
    """Give each unnamed axis a name, which stays the same whatever `--dim` does to the others."""
    taken = names_in(*types.values())
    new = (name for n in itertools.count(1) if (name := f"_{n}") not in taken)
    return {
        name: Tensor(t.element, [next(new) if size is None else size for size in t.shape])
        if isinstance(t, Tensor) and t.shape
        else t
        for name, t in types.items()
    }


def read_values(settings: Iterable[str], inputs: Collection[str]) -> dict[str, Any]:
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


def read_rules(text: str | None) -> Any:
    """Return the rules that `--rules` names."""
    if not isinstance(rules := {} if text is None else load(text), Mapping):
        raise CommandError(f"{brief(text)} must map (domain, name) to rules, got {brief(rules)}")
    return {key: functools.partial(_run, f) if callable(f) else f for key, f in rules.items()}


def _run(rule: Callable[[Any], Any], call: Any) -> Any:
    try:
        return rule(call)
    except TypeIRError:
        raise
    except Exception as error:  # No InferenceError, of which a branch would make a condition.
        own = traceback.extract_tb(error.__traceback__)[:2][-1]
        where = f"{own.filename}:{own.lineno}"
        raise CommandError(f"its rule raised {type(error).__name__} at {where}: {error}") from None


def advice(declared: Mapping[str, Type], given: Inputs, run: Callable[[Inputs], Result]) -> str:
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


def require_static(types: Mapping[str, Type]) -> None:
    """Refuse the first value whose shape is not a constant."""
    for name, t in types.items():
        if not _is_static(t):
            raise CommandError(f"the shape of {brief(name)} is not static: it is {brief(t)}")


def _is_static(t: Type) -> bool:
    if isinstance(t, Tensor):
        return t.shape is not None and all(type(size) is int for size in t.shape)
    is_open = t is Unknown() or (isinstance(t, List) and t.elements is None)
    return not is_open and all(map(_is_static, t.children))
