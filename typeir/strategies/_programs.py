"""Strategies for calls of a library's functions, for programs of them, and for their sizes."""

import math
import random
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
from hypothesis import assume, reject, strategies as st

from typeir import Dim, InferenceError, Number, Tensor, Tuple, Type, substitute
from typeir._support.coercion import as_flag, bounded_int
from typeir.ops import Call, Library, numpy
from typeir.ops._arguments import by_kind, leaves, mapped
from typeir.ops._declaration import is_in
from typeir.ops._library import checked_names
from typeir.ops._running import Translated, real_value
from typeir.ops._samples import Sampler, parts_of
from typeir.shapes import Condition, Sizes
from typeir.shapes._conditions import COMPARISONS, negated
from typeir.shapes._sizes import checked_sizes

_NAMES = "NMKLPQRSTUVWXYZ"
_VALUES = {"N": 4, "M": 4, "K": 4}
"""The names in a program's shapes, and where its results must be small."""
_FED = "array", "arrays"
"""The kinds of argument that can take any values, and so an earlier result."""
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
        with warnings.catch_warnings(action="ignore"):
            arrays = [real_value(xp, self._kinds[name], t) for name, t in inputs.items()]
            return scope["program"](Translated(xp), *arrays)

    def __repr__(self) -> str:
        return self.source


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


def calls(
    library: Library, names: Iterable[str] | None = None, *, valid: bool = True
) -> st.SearchStrategy[Call]:
    """Generate a `Call` of one of a library's functions, on tensors of small fixed shapes.

    With `valid=False` it is wrong in one way, and its `result` is None. Raises
    `UnsupportedTypeError` for an unknown name.
    """
    valid, chosen = as_flag(valid, "valid"), checked_names(library, names)

    @st.composite
    def drawn_calls(draw: st.DrawFn) -> Any:
        sampler = Sampler(library)
        for attempt in _tries(draw, sampler, 80):
            if attempt % (40 if valid else 4) == 0:
                name = sampler.pick(chosen)
            if call := sampler.valid(name, Sizes()) if valid else sampler.invalid(name):
                # Without a `Sizes`, a size that depends on data is unknown, and not a name.
                return library.resolve(name, *call.args, **call.kwargs) if valid else call
        return None

    return drawn_calls()


def programs(
    library: Library, names: Iterable[str] | None = None, *, max_calls: int = 8
) -> st.SearchStrategy[Program]:
    """Generate a `Program` of up to `max_calls` calls. Its conditions are complete and can be met.

    Raises `UnsupportedTypeError` for an unknown name.
    """
    most, chosen = bounded_int(max_calls, "max_calls", 1, 64), checked_names(library, names)
    if names is None and _is_immutable(library):  # Only JAX can run `x.at[key].set(value)`.
        chosen.remove("setitem")

    @st.composite
    def drawn_programs(draw: st.DrawFn) -> Program:
        builder = _Builder(library)
        # A fault may need a type that only earlier calls make, so the last can stand alone on that.
        is_whole = draw(st.sampled_from(range(24)))
        count = min(draw(st.integers(1, 2 * most)), most)
        guarded = draw(st.sampled_from(range(-1, count)))  # Few calls have a condition by chance.
        for step in range(count):
            tried = builder.known.copy()  # It meets names that the program may never have.
            for attempt in _tries(draw, builder, 60):
                call = builder.valid(builder.pick(chosen), tried)
                if call and builder.suits(call, attempt, step == guarded):
                    builder.add(call)
                    break
        if not is_whole:
            last, builder = builder.calls[-1], _Builder(library)
            builder.add(_alone(last))
        assume(builder.known.complete and builder.known.example() is not None)
        return _written(library, builder.calls, builder.known)

    return drawn_programs()


def _is_immutable(library: Library) -> bool:
    return library._entry("setitem").can_store is None


class _Builder(Sampler):
    """A sampler whose calls take earlier results."""

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self.sizes, self.known = [*map(Dim, _VALUES), 2, 3, 1], Sizes()
        self.calls: list[Call] = []
        self.results: list[Tensor] = []

    def tensor(self, p: Any) -> Any:
        is_fed = self.results and p.kind in _FED and (not self.first or self.pick((0, 0, 1)))
        return self.pick([*self.results[-1:] * 8, *self.results]) if is_fed else super().tensor(p)

    def suits(self, call: Call, attempt: int, wants_guard: bool) -> bool:
        """Its results must be small. Early tries must also be fed, and guarded if wanted."""
        given = leaves((call.args, call.kwargs))
        is_fed = not self.calls or attempt > 30 or any(map(self.results.count, given))
        is_guarded = not wants_guard or attempt > 12 or bool(self.needs or self.known.conditions)
        return is_fed and is_guarded and all(map(self.is_small, parts_of(call.result)))

    def is_small(self, t: Any) -> bool:
        """Whether a result is an array whose size is known before the run, and small."""
        if not isinstance(t, Tensor) or t.shape is None or (size := t.size) is None:
            return False
        is_known = None not in t.shape and all(map(self.is_known, t.shape))
        return is_known and len(t.shape) < 5 and Condition(size, "<", 2000).holds(_VALUES)

    def add(self, call: Call) -> None:
        with self.known.at(f"v{len(self.calls)}"):
            call = self.library.resolve(call.name, *call.args, sizes=self.known, **call.kwargs)
        self.calls.append(call)
        if not is_in(call.name, "TO_PYTHON"):  # Python's scalars promote unlike arrays.
            self.results.append(parts_of(call.result)[0])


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


class _Text(str):
    __repr__ = str.__str__


def _written(library: Library, steps: list[Call], sizes: Sizes) -> Program:
    inputs: dict[str, Tensor] = {}
    kinds, lines = {}, []
    texts: dict[Any, str] = {...: "...", math.inf: "float('inf')", -math.inf: "float('-inf')"}
    """The Python of each earlier result, of each size, and of what `repr` cannot write."""

    def python(kind: str, x: Any) -> _Text:
        if isinstance(x, slice):
            ends = ("" if end is None else python(kind, end) for end in (x.start, x.stop, x.step))
            return _Text(":".join(ends).removesuffix(":"))
        if not isinstance(x, Tensor):
            return _Text(f"xp.{x.name}" if isinstance(x, Number) else texts.get(x, repr(x)))
        if not (name := kind in _FED and texts.get(x)):
            name = f"x{len(inputs)}"
            inputs[name], kinds[name] = x, kind
        shape = enumerate(x.shape or ())
        texts.update({size: f"{name}.shape[{k}]" for k, size in shape if isinstance(size, Dim)})
        return _Text(name)

    for k, step in enumerate(steps):
        call = Call(step.name, *by_kind(step.name, step.args, step.kwargs, python))
        lines += _statements(library, f"v{k}", call)
        if not is_in(step.name, "TO_PYTHON"):
            texts[parts_of(step.result)[0]] = f"v{k}[0]" if type(step.result) is Tuple else f"v{k}"
    comment = f"# {', '.join(f'{name}: {t}' for name, t in inputs.items())}"
    may_be_scalar = is_in(step.name, "TO_PYTHON") and library.rules is numpy.rules
    lines.append(f"return xp.asarray(v{k})" if may_be_scalar else f"return v{k}")
    body = "".join(f"    {line}\n" for line in [*[comment] * bool(inputs), *lines])
    source = f"def program({', '.join(['xp', *inputs])}):\n{body}"
    return Program(inputs, sizes.simplify(step.result), sizes, source, tuple(steps), kinds)


def _statements(library: Library, target: str, call: Call) -> list[str]:
    name, args = call.name, call.args
    if name in _SIGNS:
        return [f"{target} = {args[0]}", f"{target} {_SIGNS[name]}= {args[1]}"]
    if name not in ("getitem", "setitem"):
        return [f"{target} = xp.{call}"]
    key = repr(args[1])[1:-1] if type(args[1]) is tuple and args[1] else args[1]
    if name == "getitem":
        return [f"{target} = {args[0]}[{key}]"]
    if _is_immutable(library):
        return [f"{target} = {args[0]}.at[{key}].set({args[2]})"]
    return [f"{target} = {args[0]}", f"{target}[{key}] = {args[2]}"]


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
