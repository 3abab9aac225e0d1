"""Running the Python pass on a file's function, and wording what it found."""

import argparse
import ast
import contextlib
import importlib.machinery
import importlib.util
import linecache
import operator
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

from typeir import Dim, Type, TypeIRError, from_annotation, ops, parse
from typeir._support.errors import brief
from typeir.cli._command import CommandError, Report, SourceError, read_type
from typeir.cli._infer import sections
from typeir.cli._infer.settings import inputs_of
from typeir.kernel import Literal
from typeir.passes import python
from typeir.passes._names import names_in
from typeir.shapes import Sizes

_WORDS: Final[dict[str, object]] = {
    **{cls.__name__: from_annotation(cls) for cls in (int, float, complex, bool)},
    **{"true": True, "false": False, "none": None},
}


def run(arguments: argparse.Namespace, path: str, name: str) -> Report:
    """Infer the types, and return the report."""
    given = _read_arguments(arguments.arg)
    inputs = inputs_of({k: t for k, t in given.items() if isinstance(t, Type)}, arguments.dim)
    given |= inputs.types
    library = ops.LIBRARIES[arguments.library or "numpy"]
    function = _function(path, name)
    try:
        result = python.infer(function, named=given, library=library, sizes=Sizes(inputs.ranges))
    except TypeIRError as error:
        raise SourceError(str(error).replace(os.getcwd() + os.sep, "")) from None
    types = {f"{file}:{line}: {name}": t for (file, line, name), t in result.types.items()}
    widenings = [(c.origin, c.name, before, after) for c, before, after in result.widenings]
    shown = {k: _shown(given.get(k, t)) for k, t in result.parameters.items()}
    known = names_in(*inputs.types.values(), *result.parameters.values())
    parts: dict[str, Sequence[object]] = {
        "inputs": sections.table(shown.items()),
        **dict(_annotated(result) if arguments.all else ()),
        "outputs": [result.result],
        "sizes that vary": sections.fresh_names(types | {"the result": result.result}, known),
        "assumed": sections.assumed(inputs.ranges),
        **sections.conditions(result.sizes),
        "widened by a scalar": sections.table(
            (f"{before.name} to {after.name}, in {function}", origin)
            for origin, function, before, after in widenings
        ),
        "unknown functions": result.unknown,
    }
    facts = {
        "inputs": shown,
        "result": result.result,
        "types": [
            dict(zip(("file", "line", "name", "type"), (*place, t), strict=True))
            for place, t in result.types.items()
        ],
        **sections.facts_of(result.sizes),
        "widenings": [
            {"origin": str(origin), "function": function, "from": before, "to": after}
            for origin, function, before, after in widenings
        ],
        "unknown": result.unknown,
    }
    return Report(sections.worded(parts).replace(os.getcwd() + os.sep, ""), facts)


def _shown(x: object) -> str:
    if isinstance(x, Literal):
        return f"the int {x.value}" if isinstance(x.value, Dim) else repr(x.value)
    return str(x) if isinstance(x, Type) else brief(x)


def _annotated(result: python.Result) -> Iterator[tuple[str, list[str]]]:
    """Yield each file that was entered, with the types beside its lines."""
    files: dict[str, dict[int, list[str]]] = {}
    for (file, line, name), t in result.types.items():
        files.setdefault(file, {}).setdefault(line, []).append(f"{name}: {t}")
    for file, notes in files.items():
        lines = enumerate(map(str.expandtabs, linecache.getlines(file)), 1)
        rows = [(f"{n:4}", text.rstrip(), ", ".join(notes.get(n, ()))) for n, text in lines]
        yield f"source of {brief(file)}", sections.table(rows)


def _read_arguments(settings: list[str]) -> dict[str, object]:
    given: dict[str, object] = {}
    for setting in settings:
        name, _, text = map(str.strip, setting.partition("="))
        if not (name.isidentifier() and text):
            raise CommandError(f"--arg {brief(setting)} is not like x=Tensor[f32,(N,3)] or axis=0")
        if name in given:
            raise CommandError(f"--arg gives {name} twice")
        given[name] = _WORDS[text.lower()] if text.lower() in _WORDS else _read_value(text)
    return given


def _read_value(text: str) -> object:
    """Read a Python literal, a type, or else a size."""
    with contextlib.suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return ast.literal_eval(text)
    with contextlib.suppress(TypeIRError):
        return parse(text)
    with contextlib.suppress(TypeIRError):
        if (size := Dim.parse(text)) is not None:
            return Literal(size)
    return read_type(text)


def _function(path: str, name: str) -> Any:
    """Import a file as Python would from its folder, or from the folder above its package."""
    if not (file := Path(path).absolute()).is_file():
        raise CommandError(f"cannot read {brief(path)}: there is no such file")
    root = next((p for p in file.parents if not (p / "__init__.py").exists()), file.parent)
    dotted = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    loader = importlib.machinery.SourceFileLoader(dotted, path)
    spec: Any = importlib.util.spec_from_file_location(dotted, path, loader=loader)
    module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(root))
    sys.modules.setdefault(dotted, module)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            loader.exec_module(module)
    except (Exception, SystemExit) as error:  # The user's module may raise anything.
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        lines = traceback.format_list(frames[-1:]) + traceback.format_exception_only(error)
        raise SourceError(f"cannot import {brief(path)}\n{''.join(lines).rstrip()}") from None
    try:
        return operator.attrgetter(name)(module)
    except AttributeError:
        own = [k for k, x in vars(module).items() if getattr(x, "__module__", None) == dotted]
        cause = f"has no function {brief(name)}" if name else "needs :FUNCTION after it"
        raise CommandError(f"{brief(path)} {cause}; it has {', '.join(own) or 'none'}") from None
