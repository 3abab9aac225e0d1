"""Finding a function's syntax tree, and pointing at a place in it."""

import ast
import bisect
import functools
import inspect
import itertools
import linecache
import os
import sys
import sysconfig
import types
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import attrs

from typeir import ops

Definition: TypeAlias = ast.FunctionDef | ast.Lambda

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class Line(NamedTuple):
    """A line of a source file, counted from 1."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@attrs.frozen(repr=False)
class PlacedCall(ops.Call):
    """An `ops.Call`, with the `origin` and the `column`, from 0, of the expression that made it."""

    origin: Line = attrs.field(kw_only=True)
    column: int = attrs.field(kw_only=True)


class Outline(NamedTuple):
    """What a definition takes, its own variables, those it declares global, and its statements."""

    signature: inspect.Signature
    names: Set[str]
    globals: Set[str]
    body: ast.Module


class Sources:
    """The definitions in the program's files. Other installed packages are not the program."""

    def __init__(self, module: str) -> None:
        self._package = module.partition(".")[0]
        self._statements = functools.cache(_statements_of)
        self._starts = functools.cache(_definitions_by_line)
        self.outline = functools.cache(_outline)
        self.as_loops = functools.cache(_as_loops)

    def has(self, definition: Any) -> bool:
        """Whether a function or a class is the program's own."""
        module = str(definition.__module__)
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        is_foreign = file.startswith(_INSTALLED) or module in sys.stdlib_module_names
        return not is_foreign or module.partition(".")[0] == self._package

    def definition(self, function: types.FunctionType) -> Definition | None:
        """Return the syntax tree of one of the program's functions, if it has source."""
        code, package = function.__code__, function.__globals__.get("__name__", "").split(".")[0]
        if code.co_filename.startswith(_INSTALLED) and package != self._package:
            return None
        linecache.lazycache(code.co_filename, function.__globals__)
        line, statements = code.co_firstlineno, self._statements(code.co_filename)
        later = statements[bisect.bisect_left(statements, line, key=lambda s: s.end_lineno) :]
        around = itertools.takewhile(lambda statement: _first_line(statement) <= line, later)
        nodes = [node for statement in around for node in self._starts(statement).get(line, ())]
        # Of several lambdas on one line, it is the innermost that holds all of the code.
        named = [n for n in nodes if getattr(n, "name", "<lambda>").endswith(code.co_name)]
        return next((n for n in named if len(named) == 1 or _holds(n, code)), None)


def _statements_of(file: str) -> list[Any]:
    linecache.checkcache(file)
    source = Path(file).read_bytes() if os.path.isfile(file) else "".join(linecache.getlines(file))
    try:
        return ast.parse(source).body
    except SyntaxError:  # The file has changed since it was imported.
        return []


def _first_line(node: Any) -> int:
    return int(next(iter(getattr(node, "decorator_list", ())), node).lineno)


def _definitions_by_line(statement: ast.stmt) -> dict[int, list[Definition]]:
    starts: dict[int, list[Definition]] = {}
    for node in reversed([*ast.walk(statement)]):  # Inner ones come first.
        if isinstance(node, ast.ClassDef):
            _mangle_private_names(node)
        elif isinstance(node, Definition):
            starts.setdefault(_first_line(node), []).append(node)
    return starts


def _mangle_private_names(cls: ast.ClassDef) -> None:
    attributes = [(node, "attr") for node in ast.walk(cls) if isinstance(node, ast.Attribute)]
    for node, field in [*attributes, *((member, "name") for member in cls.body)]:
        if (name := getattr(node, field, "")).startswith("__") and not name.endswith("__"):
            setattr(node, field, f"_{cls.name.lstrip('_')}{name}")


def _outline(node: Any) -> Outline:
    given, parameter = node.args, inspect.Parameter
    positional = [*given.posonlyargs, *given.args]
    defaults = dict(zip(reversed(positional), reversed(given.defaults), strict=False))
    defaults |= zip(given.kwonlyargs, given.kw_defaults, strict=True)
    groups = {
        parameter.POSITIONAL_ONLY: given.posonlyargs,
        parameter.POSITIONAL_OR_KEYWORD: given.args,
        parameter.VAR_POSITIONAL: [given.vararg],
        parameter.KEYWORD_ONLY: given.kwonlyargs,
        parameter.VAR_KEYWORD: [given.kwarg],
    }
    parameters = [
        parameter(a.arg, kind, default=defaults.get(a) or parameter.empty)
        for kind, group in groups.items()
        for a in filter(None, group)
    ]
    is_lambda = isinstance(node, ast.Lambda)
    end = ast.copy_location(ast.Return(node.body if is_lambda else None), node)
    body = ast.Module([end] if is_lambda else [*node.body, end], [])
    body.lineno = node.lineno  # type: ignore[attr-defined]
    names, outer, declared = {p.name for p in parameters}, set[str](), set[str]()
    for each in own_nodes(body):
        if isinstance(each, ast.Global | ast.Nonlocal):
            outer.update(each.names)
            declared.update(each.names if isinstance(each, ast.Global) else ())
        names.update(bound_names(each))
    return Outline(inspect.Signature(parameters), names - outer, declared, body)


def _as_loops(node: Any) -> tuple[ast.stmt, Set[str]]:
    """Return the statement that a comprehension stands for, and its variables."""
    parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
    statement: Any = ast.Expr(ast.Call(ast.Name("<add>"), parts, []))
    for generator in reversed(node.generators):
        for test in reversed(generator.ifs):
            statement = ast.If(test, [statement], [])
        source = ast.Name("<first>") if generator is node.generators[0] else generator.iter
        statement = ast.For(generator.target, source, [statement], [])
    targets = (each for generator in node.generators for each in ast.walk(generator.target))
    names = {"<add>", "<first>", *(name for each in targets for name in bound_names(each))}
    return ast.fix_missing_locations(ast.copy_location(statement, node)), names


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes of a scope, without its functions' bodies and its comprehensions' targets."""
    pending = [node]
    for each in pending:
        yield each
        if each is node or not isinstance(each, Definition | ast.ClassDef):
            target = each.target if isinstance(each, ast.comprehension) else None
            pending += [child for child in ast.iter_child_nodes(each) if child is not target]


def bound_names(node: ast.AST) -> list[str]:
    """Return the name that a node binds, if any."""
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.ExceptHandler(name=str(name)):
            return [name]
        case ast.alias(name, alias):
            return [alias or name.partition(".")[0]]
    return []


def _holds(node: Any, code: types.CodeType) -> bool:
    start, end = (node.body.lineno, node.body.col_offset), (node.end_lineno, node.end_col_offset)
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if d]
    return all(start <= first and last <= end for first, last in spans)


def pointed_at(origin: Line, node: Any) -> str:
    """Return a source line, indented, with carets under a node of it or else under all of it."""
    line = linecache.getline(*origin).rstrip()
    start, end = len(line) - len(line.lstrip()), len(line)
    indent = start
    if getattr(node, "lineno", None) == origin.line:
        start = len(line.encode()[: node.col_offset].decode())  # Offsets count bytes.
        if node.end_lineno == node.lineno:
            end = len(line.encode()[: node.end_col_offset].decode())
    shown = "".join(c if c.isprintable() else " " for c in line[indent:])
    return f"\n    {shown}\n    {' ' * (start - indent)}{'^' * max(end - start, 1)}"
