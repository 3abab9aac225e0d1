"""`compare`: where another library, a compiler or a real namespace types a call otherwise."""

import itertools
import random
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import attrs

from typeir._support import errors
from typeir._support.errors import brief
from typeir._types.base import Type
from typeir._types.numbers import Number
from typeir._types.objects import Tuple
from typeir._types.tensors import Tensor
from typeir.inference import is_subtype
from typeir.ops._arguments import by_kind, leaves, replaced
from typeir.ops._library import Call, Library, checked_names
from typeir.ops._running import LackError, looked_up, run, type_in
from typeir.ops._samples import PYTHON_SCALARS, Sampler, parts_of, types_of
from typeir.shapes import Sizes

_CRASHES = (
    AssertionError, AttributeError, ImportError, KeyError, MemoryError, NameError, OSError,
    RecursionError, StopIteration, ZeroDivisionError,
)  # fmt: skip
_NO_KERNEL = re.compile(r"not implemented for .*(UInt(16|32|64)|ComplexHalf|Float8)")


@attrs.frozen
class Difference:
    """A `call`, with the type that the library `expected` and the one it `got`. None refuses."""

    call: Call
    expected: Any
    got: Any

    def __str__(self) -> str:
        in_shapes = _elements(self.expected) == _elements(self.got)
        has_shapes = in_shapes or not (self.expected and self.got)
        words = [_described(x, has_shapes) for x in self.call.args]
        words += [f"{key}={brief(value)}" for key, value in self.call.kwargs.items()]
        got, expected = map(str if in_shapes else _elements, (self.got, self.expected))
        outcome = f"gives {got}" if got else "is refused"
        return f"{self.call.name}: {' with '.join(words)} {outcome}, not {expected or 'a refusal'}"


@attrs.frozen(repr=False)
class Report:
    """What `compare` found. It is true if that is nothing, and prints a line for each cause."""

    differences: tuple[Difference, ...]
    problems: Mapping[str, str]
    """Why a function was not compared to the end: it is missing, or it crashed."""
    count: int
    """How many calls were compared."""

    def __bool__(self) -> bool:
        return not (self.differences or self.problems)

    def __repr__(self) -> str:
        causes: dict[Any, list[Difference]] = {}
        for d in self.differences:
            has_scalar = any(x is y for x in d.call.args for y in PYTHON_SCALARS)
            what = d.expected is None, d.got is None, _elements(d.expected) == _elements(d.got)
            causes.setdefault((d.call.name, has_scalar, what), []).append(d)
        lines = [f"{d}{f' (and {len(more)} like it)' * bool(more)}" for d, *more in causes.values()]
        lines += [f"{name}: {problem}" for name, problem in self.problems.items()]
        return "\n".join(lines) or f"no differences in {self.count:,} calls"


def _elements(t: Any) -> str:
    return ", ".join(getattr(getattr(x, "element", None), "name", str(x)) for x in parts_of(t) if x)


def _described(x: Any, has_shape: bool) -> str:
    if isinstance(x, Tensor):
        return f"{_elements(x)} array" + f" of shape {x.shape}" * (has_shape or not x.shape)
    if isinstance(x, list):
        return f"[{', '.join(_described(item, has_shape) for item in x)}]"
    return f"a Python {type(x).__name__}" if any(x is y for y in PYTHON_SCALARS) else brief(x)


def observed(xp: Any) -> Callable[..., Type]:
    """Return a function for `compare` that finds each type by running the call in a namespace.

    It raises `InferenceError` where the call fails, `UnsupportedTypeError` if the namespace lacks
    the function, and `NotImplementedError` if it lacks the dtype, or a rare dtype's kernel. In
    `jax.numpy`, a call whose kernels have all run before is only traced.
    """
    calls = itertools.count(1)
    proven: set[Any] | None = set() if xp is sys.modules.get("jax.numpy") else None

    def observe(name: str, /, *args: Any, **kwargs: Any) -> Any:
        looked_up(xp, name)  # A missing function is an error, but a missing dtype only a skip.
        if proven is not None and next(calls) % 1000 == 0:  # Its traces would take gigabytes.
            sys.modules["jax"].clear_caches()
        try:
            result = run(xp, name, args, kwargs, proven)
        except Exception as error:  # Systems refuse with every kind of error.
            is_skipped = isinstance(error, LackError) or _NO_KERNEL.search(str(error))
            kind = NotImplementedError if is_skipped else errors.InferenceError
            raise kind(str(error)) from error
        return type_in(xp, result)

    return observe


def compare(library: Library, other: Any, names: Iterable[str] | None = None) -> Report:
    """Try functions on each mix of common element types and Python scalars, and on a few shapes.

    `other` is a `Library`, or a function `(name, *args, **kwargs)` that gives a type, raises to
    refuse, or raises `NotImplementedError` to skip. An error such as `AttributeError`, `KeyError`
    or `ZeroDivisionError` counts as a crash. Raises `UnsupportedTypeError` for an unknown name.
    """
    if not (isinstance(other, Library) or callable(other)):
        wanted = "a Library or a function, such as observed(xp)"
        raise errors.InvalidTypeError(f"compare takes {wanted}, got {brief(other)}")
    chosen, types = checked_names(library, names), types_of(library)
    rules = library.rules
    if isinstance(other, Library):
        rules, types = other.rules, [t for t in types if t in other.rules.types]
        chosen = [name for name in chosen if names is not None or name in other.names]
    differences, problems, count = [], {}, 0
    for name in chosen:
        args = ()
        try:
            for args, kwargs in _cases(library, name, types):
                got = _answer(other, name, args, kwargs)
                expected = _answer(library, name, args, kwargs)
                if got is NotImplemented or expected is NotImplemented:
                    continue
                count += 1
                if expected is not got and not _agree(library.rules, expected, rules, got):
                    call = Call(name, args, kwargs, expected)
                    differences.append(Difference(call, expected, got))
        except errors.UnsupportedTypeError as error:
            problems[name] = f"missing, since {error}"
        except Exception as error:
            problems[name] = f"crashed on {brief(args)} with {error!r}"
    return Report(tuple(differences), problems, count)


def _answer(side: Any, name: str, args: Any, kwargs: Any) -> Any:
    """Return a type, None for a refusal, or `NotImplemented`. Raise if it is missing or crashes."""
    is_library = isinstance(side, Library)
    try:
        t = (side.infer if is_library else side)(name, *args, **kwargs)
    except (NotImplementedError, errors.UnsupportedTypeError) as error:
        if isinstance(error, LackError) or (is_library and name not in side.names):
            raise
        return NotImplemented
    except errors.TypeIRError:
        return None
    except Exception as error:
        is_unbound = type(error) is TypeError and not getattr(error.__traceback__, "tb_next", None)
        if is_library or is_unbound or isinstance(error, _CRASHES):
            raise
        return None
    if not isinstance(t, Type):
        raise TypeError(f"it gave {brief(t)}, which is no type")
    return Tensor(t, ()) if isinstance(t, Number) else t


def _agree(rules: Any, a: Any, other_rules: Any, b: Any) -> bool:
    """A weak type counts as its default. One may know less, as of a size that depends on data."""
    a, b = _concrete(rules, a), _concrete(other_rules, b)
    return bool(a and b) and (is_subtype(a, b) or is_subtype(b, a))


def _concrete(rules: Any, t: Any) -> Any:
    if isinstance(t, Tuple) and t.elements:
        return Tuple([_concrete(rules, part) for part in t.elements])
    is_weak = isinstance(t, Tensor) and getattr(t.element, "weak", False)
    return Tensor(rules._stand_in(t.element), t.shape) if is_weak else t


def _cases(library: Library, name: str, types: list[Number]) -> Iterator[Any]:
    """Yield each mix in the last two arrays of one plain call, and then some other calls."""
    sampler = Sampler(library, random.Random(name).choice)
    sampler.types = [t for t in sampler.types if t in types] or types
    sampler.sizes, sampler.scalars = (2, 3), ()
    tries = (sampler.valid(name, Sizes(), name in ("clip", "where")) for _ in range(400))
    if call := max(itertools.islice(filter(None, tries), 4), key=_merit, default=None):
        plain = call.args, call.kwargs
        kinds = leaves(by_kind(name, *plain, lambda kind, x: kind))
        arrays = [(k, x) for k, x in enumerate(leaves(plain)) if type(x) is Tensor][-2:]
        options: dict[int, list[Any]] = {k: [Tensor(t, x.shape) for t in types] for k, x in arrays}
        for place, each in options.items():
            if kinds[place] in ("array", "arrays", "positive"):  # It may have rank 0 too.
                some = [t for t in types if len(arrays) == 1 or t.bits == 64]
                each += [*PYTHON_SCALARS, *[Tensor(t, ()) for t in some if place == arrays[-1][0]]]
        for mix in itertools.product(*options.values()):
            yield replaced(plain, dict(zip(options, mix, strict=True)))
    sampler.sizes, sampler.scalars = (1, 2, 3, 0, 4), PYTHON_SCALARS
    others = [sampler.valid(name, Sizes()) for _ in range(5)]
    others += [sampler.invalid(name) for _ in range(5)]
    yield from ((call.args, call.kwargs) for call in others if call)


def _merit(call: Call) -> int:
    """Count the arrays that have axes, up to two."""
    return min(sum(bool(getattr(x, "shape", ())) for x in leaves((call.args, call.kwargs))), 2)
