"""`Library`: the functions of one system, by name."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import attrs

from typeir._support.coercion import as_name
from typeir._support.errors import (
    InvalidTypeError,
    UnsupportedTypeError,
    suggestion,
)
from typeir._support.writer import brief, quote
from typeir._types.base import Type
from typeir._types.numbers import Number
from typeir.inference import Overloads, Signature
from typeir.ops._entry import Entry, UserEntry
from typeir.ops._systems import SYSTEMS, USERS
from typeir.promotion import RULE_SETS, RuleSet, get_rules
from typeir.shapes import Sizes


@attrs.frozen(repr=False)
class Call:
    """One call of a function, with its `args` and `kwargs` as they were given.

    `operands` has the number type to which each array or scalar operand is cast, in order.
    `result` is None only in a call that is meant to be refused.
    """

    name: str
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any] = attrs.field(factory=dict, hash=False)
    result: Type | None = None
    operands: tuple[Number, ...] = ()

    def __repr__(self) -> str:
        named = (f"{key}={value!r}" for key, value in self.kwargs.items())
        return (
            f"<Call {self.name}({', '.join([*map(repr, self.args), *named])}) -> {self.result!r}>"
        )


class Library:
    """The array API standard's functions, under a rule set or the name of one.

    The rules of a built-in library give that library. Raises `PromotionError` for an unknown name.

    >>> from typeir import Tensor, int8
    >>> Library("c").infer("negative", Tensor(int8, ("N",)))
    Tensor(int32, ('N',))
    """

    def __init__(self, rules: str | RuleSet) -> None:
        self._rules = get_rules(rules)
        self._name = self._rules.name
        is_built_in = self._name in SYSTEMS and self._rules is RULE_SETS[self._name]
        self._system = SYSTEMS[self._name] if is_built_in else USERS
        self._added: dict[str, Any] = {}
        self._entries: dict[str, Entry | UserEntry] = {}

    @property
    def name(self) -> str:
        """The name that messages use."""
        return self._name

    @property
    def rules(self) -> RuleSet:
        """The rules of promotion."""
        return self._rules

    @functools.cached_property
    def names(self) -> frozenset[str]:
        """The functions that it knows."""
        lacks, functions = set(self._system.lacks.split()), self._system.functions
        own = (name for name, f in functions.items() if lacks.isdisjoint(f.keys))
        return frozenset(own).union(self._added)

    def infer(self, name: str, /, *args: Any, sizes: Sizes | None = None, **kwargs: Any) -> Any:
        """Return the type of a function's result: a `Tensor`, or a `Tuple` of them.

        An array is passed as a `Tensor`, a dtype as a number type, and all else as itself, with
        `Dim`s among the integers. What the call needs of sizes is required of `sizes`.

        Raises `PromotionError` if the system refuses the element types, `InferenceError` if it
        refuses the shapes, `InvalidTypeError` for a malformed argument, and `UnsupportedTypeError`
        for an unknown function or parameter.
        """
        return self._entry(name).apply(args, kwargs, sizes)[0]

    def resolve(self, name: str, /, *args: Any, sizes: Sizes | None = None, **kwargs: Any) -> Call:
        """Return the `Call`, with its result and its casts. It takes and raises as `infer` does."""
        return Call(name, args, kwargs, *self._entry(name).apply(args, kwargs, sizes))

    def extend(self, name: str, functions: Mapping[str, Any]) -> Library:
        """Return a library called `name`, with more or other `functions`.

        Each is a `Signature`, an `Overloads`, or a function that takes the call's arguments and
        `sizes=`, and gives a type or a `Call`. Raises `InvalidTypeError` for anything else.
        """
        if not isinstance(functions, Mapping):
            raise InvalidTypeError(f"expected functions by name, got {brief(functions)}")
        for key, function in functions.items():
            if not (isinstance(function, Signature | Overloads) or callable(function)):
                wanted = "a Signature, an Overloads or a function"
                raise InvalidTypeError(
                    f"{quote(as_name(key))} must be {wanted}, got {brief(function)}"
                )
        other = Library(self._rules)
        other._name, other._added = as_name(name), {**self._added, **functions}
        return other

    def __repr__(self) -> str:
        return f"<Library {quote(self._name)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Library, (self._rules,), {"_name": self._name, "_added": self._added}

    def _entry(self, name: str) -> Entry | UserEntry:
        if type(name) is str and (known := self._entries.get(name)):
            return known
        if as_name(name) not in self.names:
            hint = suggestion(name.lower(), {known: known for known in sorted(self.names)})
            cause = f"{quote(self._name)} has no function {brief(name)}"
            raise UnsupportedTypeError(f"{cause}{hint or '; add it with extend'}")
        function = self._system.functions.get(name)
        entry: Any = function and Entry(name, self._name, self._system, self._rules, function)
        if name in self._added:
            entry = UserEntry(self._added[name], self._rules, entry)
        return self._entries.setdefault(name, entry)
