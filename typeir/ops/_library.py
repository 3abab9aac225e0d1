"""`Library`: the functions of one system, by name."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from typeir._reflect.values import type_of
from typeir._support import errors
from typeir._support.coercion import as_name
from typeir._support.errors import brief, quote, suggestion
from typeir._types.base import Type, require_type
from typeir._types.meta_types import Constant, Literal
from typeir._types.numbers import Number
from typeir.inference import Overloads, Signature
from typeir.ops import _running
from typeir.ops._arguments import SCALARS, leaves, plain
from typeir.ops._entry import Entry
from typeir.ops._systems import SYSTEMS, USERS
from typeir.promotion import RULE_SETS, RuleSet, get_rules
from typeir.shapes._sizes import Sizes, checked_sizes


@attrs.frozen(repr=False)
class Call:
    """One call of a function, with its `args` and `kwargs` as they were given.

    `operands` has the number type to which each array or scalar operand is cast, in order.
    `result` is None only in a call that is refused.
    """

    name: str
    args: tuple[Any, ...] = attrs.field(hash=False)
    kwargs: Mapping[str, Any] = attrs.field(factory=dict, hash=False)
    result: Any = None
    operands: tuple[Number, ...] = ()

    def run(self, xp: Any) -> Any:
        """Return what a namespace, such as `numpy` or `torch`, gives for arrays of these types.

        It raises what the namespace does, `UnsupportedTypeError` if that lacks the function, or
        `InvalidTypeError` if a size is not fixed.
        """
        return _running.run(xp, self.name, self.args, self.kwargs)

    def __str__(self) -> str:
        named = (f"{key}={value!r}" for key, value in self.kwargs.items())
        return f"{self.name}({', '.join([*map(repr, self.args), *named])})"

    def __repr__(self) -> str:
        return f"<Call {self}: {self.result}>"


class Library:
    """The array API standard's functions, under `rules`: a rule set, or the name of one.

    A built-in library's rules give its functions too. Raises `PromotionError` for an unknown name.

    >>> from typeir import Tensor, int8
    >>> Library("c").infer("negative", Tensor(int8, ("N",)))
    Tensor(int32, ('N',))
    """

    def __init__(self, rules: str | RuleSet) -> None:
        self.rules: RuleSet = get_rules(rules)
        self.name: str = self.rules.name
        is_built_in = self.name in SYSTEMS and self.rules is RULE_SETS[self.name]
        self._system = SYSTEMS[self.name] if is_built_in else USERS
        self._added: dict[str, Any] = {}
        self._entries: dict[str, Entry] = {}
        lacks, functions = set(self._system.lacks.split()), self._system.functions
        self.names = frozenset(k for k, f in functions.items() if lacks.isdisjoint(f.keys))
        """The functions that it knows."""

    def infer(self, name: str, /, *args: Any, sizes: Sizes | None = None, **kwargs: Any) -> Any:
        """Return the type of a function's result: a `Tensor`, or a `Tuple` of them.

        An array is passed as a `Tensor`, a dtype as a number type, and all else as itself, with
        `Dim`s among the integers. What the call needs of sizes is required of `sizes`.

        Raises `PromotionError` if the system refuses the element types, `InferenceError` if it
        refuses the shapes, `InvalidTypeError` for a malformed argument, and `UnsupportedTypeError`
        for an unknown function or parameter.
        """
        return self._apply(name, args, kwargs, sizes)[0]

    def resolve(self, name: str, /, *args: Any, sizes: Sizes | None = None, **kwargs: Any) -> Call:
        """Return the `Call`, with its result and its casts. It takes and raises as `infer` does."""
        return Call(name, args, kwargs, *self._apply(name, args, kwargs, sizes))

    def extend(self, name: str, functions: Mapping[str, Any]) -> "Library":
        """Return a library called `name`, with more or other `functions`.

        Each is a `Signature`, an `Overloads`, or a function that takes the call's arguments and
        `sizes=`, and gives a type or a `Call`. Raises `InvalidTypeError` for anything else.
        """
        for key, f in functions.items() if isinstance(functions, Mapping) else [(0, functions)]:
            if not (isinstance(key, str) and (isinstance(f, Signature | Overloads) or callable(f))):
                wanted = "a mapping of names to Signatures, Overloads or functions"
                raise errors.InvalidTypeError(f"extend takes {wanted}, got {brief(f)}")
        other = Library(self.rules)
        other.__setstate__((as_name(name), {**self._added, **functions}))
        return other

    def __repr__(self) -> str:
        return f"<Library {quote(self.name)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Library, (self.rules,), (self.name, self._added)

    def __setstate__(self, state: tuple[str, dict[str, Any]]) -> None:
        self.name, self._added = state
        self.names = self.names.union(self._added)

    def _entry(self, name: str) -> Entry:
        if as_name(name) not in self.names:
            hint = suggestion(name.lower(), {known: known for known in sorted(self.names)})
            cause = f"{quote(self.name)} has no function {brief(name)}"
            raise errors.UnsupportedTypeError(f"{cause}{hint or '; add it with extend'}")
        return self._entries.get(name) or self._entries.setdefault(name, Entry(name, self))

    def _apply(self, name: str, args: Any, kwargs: dict[str, Any], sizes: Sizes | None) -> Any:
        if type(name) is not str or (f := self._added.get(name)) is None:
            return (self._entries.get(str(name)) or self._entry(name)).apply(args, kwargs, sizes)
        if isinstance(f, Signature | Overloads):
            named = {key: _as_type(value) for key, value in kwargs.items()}
            try:
                result = f.infer(*map(_as_type, args), named=named, rules=self.rules, sizes=sizes)
            except errors.TypeIRError as error:
                error.args = (f"{name} in {self.name}: {error}",)
                raise
        else:
            with contextlib.nullcontext() if sizes is None else checked_sizes(sizes):
                result = f(*args, sizes=sizes, **kwargs)
        if isinstance(result, Call):
            return result.result, result.operands
        own = (getattr(x, "element", SCALARS.get(type(plain(x)))) for x in leaves(args))
        casts = tuple([self.rules._stand_in(t) for t in own if isinstance(t, Number)])
        return require_type(result, f"the result of {quote(name)}"), casts


def checked_names(library: Library, names: Iterable[str] | None) -> list[str]:
    """Return some of a library's functions, or else all. Raise for an unknown one, or none."""
    if not isinstance(library, Library):
        cause = f"expected a Library, such as ops.numpy, got {brief(library)}"
        raise errors.InvalidTypeError(cause)
    names = sorted(library.names) if names is None else names
    chosen = [*names] if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not chosen:
        raise errors.InvalidTypeError("names needs at least one function")
    return [k if as_name(k) in library.names else library._entry(k).name for k in chosen]


def _as_type(x: Any) -> Type:
    return x if isinstance(x, Type) else Literal(x) if isinstance(x, Constant) else type_of(x)
