"""Strategies for calls of a library's functions, for programs of them, and for their sizes."""

import functools
import random
import re
import types
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
from hypothesis import assume, reject, strategies as st

from typeir import Dim, InferenceError, InvalidTypeError, Number, Tensor, Type, substitute
from typeir._support.coercion import as_flag, bounded_int
from typeir.ops import Call, Library
from typeir.ops._library import checked_names
from typeir.ops._running import looked_up, real_value
from typeir.ops._samples import Sampler, by_kind, leaves, mapped
from typeir.shapes import Condition, Sizes
from typeir.shapes._conditions import COMPARISONS, negated
from typeir.shapes._sizes import checked_sizes

_NAMES = "NMKLPQRSTUVWXYZ"
_FED = "array", "arrays"
"""The kinds of argument that can take any values, and so an earlier result."""
_UNFED = "allclose", "array_equal", "imag", "linalg.matrix_rank", "real"
"""In NumPy these may give one of Python's scalars, which promotes unlike an array."""
_SIGNS = {
    "iadd": "+", "isub": "-", "imul": "*", "itruediv": "/", "ifloordiv": "//", "imod": "%",
    "ipow": "**", "iand": "&", "ior": "|", "ixor": "^", "ilshift": "<<", "irshift": ">>",
    "imatmul": "@",
}  # fmt: skip
_TAPES = st.binary(min_size=40, max_size=40)
"""The choices for one call. Drawn one by one they are slow, and Hypothesis repeats functions."""


@attrs.frozen(eq=False, repr=False)
class Program:
    """Calls that feed each other, on `inputs` whose sizes are names.

    `source`, which is also its text, defines `program(xp, ...)`. That gives a `result` of this
    type if the sizes meet the conditions of `sizes`, and else it fails.
    """

    inputs: Mapping[str, Tensor]
    result: Type
    sizes: Sizes
    source: str
    calls: tuple[Call, ...]
    _kinds: Mapping[str, str]

    def run(self, xp: Any, values: Mapping[str, int]) -> Any:
        """Return what it gives in a namespace, for arrays of these sizes, or raise as that does."""
        scope: dict[str, Any] = {}
        exec(self.source, scope)
        inputs = {name: substitute(t, values) for name, t in self.inputs.items()}
        used = [
            *(call.name for call in self.calls),
            *re.findall(r"xp\.(\w+)(?![\w.(])", self.source),
        ]
        with warnings.catch_warnings(action="ignore"):
            arrays = [real_value(xp, self._kinds[name], t) for name, t in inputs.items()]
            return scope["program"](_namespace(xp, used), *arrays)

    def __repr__(self) -> str:
        return self.source


def _namespace(xp: Any, names: Iterable[str]) -> Any:
    """Return these parts of a namespace, under the standard's names."""
    root = types.SimpleNamespace()
    for name in names:
        module, _, last = name.rpartition(".")
        home = vars(root).setdefault(module, types.SimpleNamespace()) if module else root
        setattr(home, last, looked_up(xp, name))
    return root


def _tries(draw: st.DrawFn, sampler: Sampler, count: int) -> Iterator[int]:
    """Set up each try. Later ones shift the choices, or the simplest would be tried for ever."""

    def pick(options: Sequence[Any]) -> Any:
        fraction = next(tape, 0) / 256 + (next(tape, 0) / 256**2 if len(options) > 16 else 0)
        return options[int((fraction + (attempt > 3) * shifts.random()) % 1 * len(options))]

    sampler.pick, shifts = pick, random.Random(0)
    for attempt in range(count):
        if attempt <= 4:  # Each draw slows shrinking.
            choices = draw(_TAPES)
        tape = iter(choices)
        yield attempt
    reject()


def _drawn(make: Callable[[st.DrawFn], Any]) -> st.SearchStrategy[Any]:
    """Return a strategy that prints without its hundreds of names."""
    return st.composite(lambda draw: make(draw))()


def _checked(library: Library, names: Iterable[str] | None) -> list[str]:
    if not (chosen := checked_names(library, names)):
        raise InvalidTypeError("names needs at least one function")
    return chosen


def calls(
    library: Library, names: Iterable[str] | None = None, *, valid: bool = True
) -> st.SearchStrategy[Call]:
    """Generate a `Call` of one of a library's functions, on tensors of small fixed shapes.

    With `valid=False` it is wrong in one way, and its `result` is None. Raises
    `UnsupportedTypeError` for an unknown name.
    """
    valid = as_flag(valid, "valid")
    return _drawn(functools.partial(_call, library, _checked(library, names), valid))


def _call(library: Library, names: list[str], valid: bool, draw: st.DrawFn) -> Any:
    sampler = Sampler(library, draw)  # type: ignore[arg-type]
    for attempt in _tries(draw, sampler, 80):
        if attempt % (40 if valid else 4) == 0:
            name = sampler.pick(names)
        if found := sampler.valid(name, Sizes()) if valid else sampler.invalid(name):
            return library.resolve(name, *found[0], **found[1]) if valid else Call(name, *found)
    return None


def programs(
    library: Library, names: Iterable[str] | None = None, *, max_calls: int = 8
) -> st.SearchStrategy[Program]:
    """Generate a `Program` of up to `max_calls` calls. Its conditions are complete and can be met.

    Raises `UnsupportedTypeError` for an unknown name.
    """
    most, chosen = bounded_int(max_calls, "max_calls", 1, 64), _checked(library, names)
    if names is None and _is_immutable(library):  # Only JAX can run `x.at[key].set(value)`.
        chosen.remove("setitem")
    return _drawn(functools.partial(_program, library, chosen, most))


def _is_immutable(library: Library) -> bool:
    return library._entry("setitem").can_store is None


class _Builder(Sampler):
    """A sampler whose calls take earlier results."""

    def __init__(self, library: Library) -> None:
        super().__init__(library, random.choice)
        self.sizes = [*map(Dim, _NAMES[:3]), 2, 3, 1]
        self.results: list[Tensor] = []

    def tensor(self, p: Any) -> Any:
        is_fed = self.results and p.kind in _FED and (not self.first or self.pick((0, 0, 1)))
        return self.pick([*self.results[-1:] * 8, *self.results]) if is_fed else super().tensor(p)


def _program(library: Library, names: list[str], max_calls: int, draw: st.DrawFn) -> Program:
    builder, sizes = _Builder(library), Sizes()
    steps: list[Call] = []
    # A fault may need a type that only earlier calls make, so the last can stand alone on that.
    is_whole = draw(st.sampled_from(range(24)))
    count = min(draw(st.integers(1, 2 * max_calls)), max_calls)
    guarded = draw(st.sampled_from(range(-1, count)))  # Few calls have a condition by chance.
    for step in range(count):
        for attempt in _tries(draw, builder, 60):
            if found := builder.valid(name := builder.pick(names), sizes):
                trial = sizes.copy()
                call = library.resolve(name, *found[0], sizes=trial, **found[1])
                parts = getattr(call.result, "elements", None) or [call.result]
                is_fed = not steps or attempt > 30 or any(map(builder.results.count, leaves(found)))
                is_guarded = step != guarded or attempt > 12 or trial.conditions
                if is_fed and is_guarded and all(map(_is_small, parts)):
                    break
        sizes, steps = trial, [*steps, call]
        builder.results += parts[: name not in _UNFED]
    program = _written(library, steps if is_whole else [_alone(steps[-1])])
    assume(program.sizes.complete and program.sizes.example() is not None)
    return program


def _is_small(t: Any) -> bool:
    """Whether a result is an array whose size is known before the run, and small."""
    size: Any = t.size if isinstance(t, Tensor) and len(t.shape or ()) < 5 else None
    if size is None or None in t.shape or "_" in str(t.shape):
        return False
    may_divide_by_0 = "//" in str(size) or "%" in str(size)
    return may_divide_by_0 or substitute(size, dict.fromkeys(_NAMES, 4)) < 2000


def _alone(call: Call) -> Call:
    """Return a call with a plain name for each of its formulas."""
    names: dict[Dim, Dim] = {}

    def renamed(x: Any) -> Any:
        if isinstance(x, slice):
            return slice(*map(renamed, (x.start, x.stop, x.step)))
        if isinstance(x, Tensor):
            return Tensor(x.element, map(renamed, x.shape or ()))
        return names.setdefault(x, Dim(_NAMES[len(names)])) if isinstance(x, Dim) else x

    return Call(call.name, *mapped((call.args, dict(call.kwargs)), renamed))


def _written(library: Library, steps: list[Call]) -> Program:
    inputs: dict[str, Tensor] = {}
    results: dict[Any, str] = {}
    kinds, lines, done, sizes = {}, [], [], Sizes()

    def variable(kind: str, x: Any) -> Any:
        if not isinstance(x, Tensor):
            return x
        if (name := results.get(x) if kind in _FED else None) is None:
            name = f"x{len(inputs)}"
            inputs[name], kinds[name] = x, kind
        for axis, size in enumerate(x.shape or ()):
            texts.setdefault(size, f"{name}.shape[{axis}]")
        return _Text(name)

    for k, step in enumerate(steps):
        texts: dict[Any, str] = {}
        args, kwargs = by_kind(step.name, step.args, step.kwargs, variable)
        with sizes.at(f"v{k}"):
            done.append(library.resolve(step.name, *step.args, sizes=sizes, **step.kwargs))
        parts = getattr(done[-1].result, "elements", None)
        if step.name not in _UNFED:
            results[parts[0] if parts else done[-1].result] = f"v{k}{'[0]' * bool(parts)}"
        args, kwargs = mapped((args, kwargs), functools.partial(_text, texts))
        lines += _statements(library, f"v{k}", step.name, args, kwargs)
    comment = f"# {', '.join(f'{name}: {t}' for name, t in inputs.items())}"
    body = "".join(f"    {line}\n" for line in [*[comment] * bool(inputs), *lines, f"return v{k}"])
    source = f"def program({', '.join(['xp', *inputs])}):\n{body}"
    return Program(inputs, sizes.simplify(done[-1].result), sizes, source, tuple(done), kinds)


class _Text(str):
    __repr__ = str.__str__


def _text(texts: dict[Any, str], x: Any) -> Any:
    """Return an argument that prints as its Python."""
    if isinstance(x, slice):
        ends = ("" if end is None else repr(_text(texts, end)) for end in (x.start, x.stop, x.step))
        return _Text(":".join(ends).removesuffix(":"))
    if isinstance(x, Dim | Number) or x is ...:
        return _Text("..." if x is ... else texts[x] if isinstance(x, Dim) else f"xp.{x.name}")
    return _Text(f"float('{x}')") if x in (float("inf"), float("-inf")) else x


def _statements(library: Library, v: str, name: str, args: Any, named: Any) -> list[str]:
    words = list(map(repr, args))
    if name in _SIGNS:
        return [f"{v} = {words[0]}", f"{v} {_SIGNS[name]}= {words[1]}"]
    if name in ("getitem", "setitem"):
        key = f"[{words[1][1:-1] if type(args[1]) is tuple and args[1] else words[1]}]"
        if name == "setitem" and _is_immutable(library):
            return [f"{v} = {words[0]}.at{key}.set({words[2]})"]
        if name == "setitem":
            return [f"{v} = {words[0]}", f"{v}{key} = {words[2]}"]
        return [f"{v} = {words[0]}{key}"]
    return [f"{v} = xp.{name}({', '.join([*words, *(f'{k}={x!r}' for k, x in named.items())])})"]


def size_values(sizes: Sizes, *, valid: bool = True) -> st.SearchStrategy[dict[str, int]]:
    """Generate small values for the names of `sizes`, which meet its ranges and conditions.

    With `valid=False` they break a condition, mostly by a little. It draws nothing if none can.
    """
    if (start := checked_sizes(sizes).example()) is None:
        return st.nothing()
    start = {name: n for name, n in start.items() if name not in sizes._ledger.facts.fresh}
    near = st.fixed_dictionaries(
        {k: st.integers(0, 5).map(max(n - 1, 0).__add__) for k, n in start.items()}
    )
    good = near.map(
        lambda values: {k: n for k, n in (sizes.example(values) or start).items() if k in start}
    )
    if as_flag(valid, "valid"):
        return good
    outside = (_outside(sizes, c) for c in sizes.conditions if c.symbols <= start.keys())
    if not (breakable := [other for other in outside if other and other.example(start)]):
        return st.nothing()
    return st.builds(
        lambda s, x: s.example(x) or s.example(start), st.sampled_from(breakable), good
    )


def _outside(sizes: Sizes, c: Condition) -> Sizes | None:
    """Return the same ranges, in which a condition is false."""
    ones = [Condition(x, "!=", 1) for x in (c.left, c.right)[: 1 + c.relation.endswith("with")]]
    opposite = (
        [negated(c)] if c.relation in COMPARISONS else [Condition(c.left, "!=", c.right), *ones]
    )
    other = Sizes(sizes.ranges)
    try:
        for part in *c.guards, *opposite:
            other.require(part.left, part.relation, part.right)
    except InferenceError:
        return None
    return other
