"""Running a program for real, to compare what each assignment gave with what the pass says."""

import ast
import itertools
import linecache
import textwrap
import warnings

import numpy as np

from typeir import Dim, InferenceError, Tensor, Unknown, type_of
from typeir.inference import is_subtype
from typeir.passes import python

_FILES = itertools.count()


class _Recorder(ast.NodeTransformer):
    """Puts a call after each statement that binds plain names."""

    def _records(self, node, *targets):
        names = [n.id for t in targets for n in ast.walk(t) if _is_stored(n)]
        return [ast.parse(f"_record({node.lineno}, {name!r}, {name})").body[0] for name in names]

    def visit_Assign(self, node):
        return [node, *self._records(node, *node.targets)]

    def visit_AugAssign(self, node):
        return [node, *self._records(node, node.target)]

    def visit_For(self, node):
        self.generic_visit(node)
        node.body[:0] = self._records(node, node.target)
        return node


def _is_stored(node):
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)


class Program:
    """The function `name` of some source, once as it is and once with its assignments recorded."""

    def __init__(self, source, name="f"):
        source = textwrap.dedent(source).lstrip("\n")
        self.file, self.name = f"<program {next(_FILES)}>", name
        linecache.cache[self.file] = len(source), None, source.splitlines(True), self.file
        self.globals = {"np": np, "__name__": "program"}
        exec(compile(source, self.file, "exec"), self.globals)
        self.function = self.globals[name]
        self._recorded = compile(
            ast.fix_missing_locations(_Recorder().visit(ast.parse(source))), "<recorded>", "exec"
        )

    def infer(self, *arguments, **options):
        return python.infer(self.function, *arguments, **options)

    def run(self, *arguments):
        """Return the type of the result, and those of each assignment by line and name."""
        seen = {}
        scope = {"np": np, "_record": lambda *_: None}
        exec(self._recorded, scope)
        scope["_record"] = lambda line, name, x: seen.setdefault((line, name), set()).add(
            real_type(x)
        )
        with warnings.catch_warnings(action="ignore"):
            return real_type(scope[self.name](*arguments)), seen

    def check(self, result, world, *arguments):
        """Check both laws on one run. Return the assignments, or None if the run fails."""
        try:
            real, seen = self.run(*arguments)
        except (ValueError, LookupError, AssertionError, ZeroDivisionError, UnboundLocalError):
            if result and result.sizes.complete and meets(result, world):
                raise  # The conditions said that it would run.
            return None
        except (TypeError, NameError, AttributeError):
            return None
        assert result is not None, f"refused, but it runs at {world}"
        result.sizes.check(world)
        assert agrees(real, result.result, world), (real, result.result, world)
        for (line, name), types in seen.items():
            claim = result.types.get((self.file, line, name))
            assert claim or result.unknown, (line, name, world)
            for t in types:
                assert agrees(t, claim or Unknown(), world), (line, name, t, claim, world)
        return seen


def meets(result, world):
    try:
        result.sizes.check(world)
    except InferenceError:
        return False
    return True


def real_type(x):
    if isinstance(x, np.generic):
        return type_of(np.asarray(x))
    if isinstance(x, list | tuple):
        return type(type_of([] if isinstance(x, list) else ()))(map(real_type, x))
    try:
        return Unknown() if isinstance(x, dict) else type_of(x)
    except TypeError:
        return Unknown()


def at(t, world):
    """Return a type with the caller's names filled in, and fresh ones unknown."""
    if isinstance(t, Tensor):
        known = lambda n: not isinstance(n, Dim) or n.symbols <= world.keys()  # noqa: E731
        value = lambda n: n.evaluate(world) if isinstance(n, Dim) else n  # noqa: E731
        return Tensor(t.element, t.shape and [value(n) if known(n) else None for n in t.shape])
    return t.map_children(lambda child: at(child, world))


def agrees(real, claim, world):
    if Unknown() in (real, claim):
        return True
    if getattr(real, "elements", None) is not None and type(real) is type(claim):
        items = claim.elements or [claim.repeated or Unknown()] * len(real.elements)
        pairs = zip(real.elements, items, strict=False)
        return len(items) == len(real.elements) and all(agrees(a, b, world) for a, b in pairs)
    return is_subtype(real, at(claim, world))


def concrete(x, world, random):
    """Return a real argument for one that the pass takes."""
    if isinstance(x, Tensor):
        values = random.integers(-2, 3, at(x, world).shape)
        return (values > 0 if x.element.name == "bool" else values).astype(x.element.name)
    return x.evaluate(world) if isinstance(x, Dim) else x


def check_everywhere(source, *arguments, values=(0, 1, 2, 3, 5), **options):
    """Type a program, check both laws at each mix of sizes, and return the result or None."""
    program, random = Program(source), np.random.default_rng(0)
    try:
        result = program.infer(*arguments, **options)
    except InferenceError:
        result = None
    sizes = [n for x in arguments for n in (x.shape if isinstance(x, Tensor) else [x])]
    names = sorted({name for n in sizes if isinstance(n, Dim) for name in n.symbols})
    for numbers in itertools.product(values, repeat=len(names)):
        world = dict(zip(names, numbers, strict=True))
        program.check(result, world, *(concrete(x, world, random) for x in arguments))
    return result
