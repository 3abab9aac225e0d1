"""One function of one library: binding its arguments, and applying its rules to them."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from typeir._reflect.values import type_of
from typeir._sizes.dims import Dim
from typeir._sizes.shapes import optional_shape
from typeir._support.caches import Cache
from typeir._support.errors import (
    InferenceError,
    InvalidTypeError,
    PromotionError,
    TypeIRError,
    UnsupportedTypeError,
    suggestion,
)
from typeir._support.writer import brief, quote
from typeir._types.base import Type, require_type
from typeir._types.containers import Tuple
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor, make_tensor
from typeir._types.values import Literal
from typeir.inference import Overloads, Signature, join
from typeir.ops._declaration import Function
from typeir.ops._system import AUXILIARY, Elements, Mix, Operand, System
from typeir.ops._use import SCALARS, NotKnownError, Use, reader_of
from typeir.promotion import RuleSet
from typeir.shapes import Condition, Sizes
from typeir.shapes._sizes import checked_sizes

Answer: TypeAlias = tuple[Any, tuple[Number, ...]]
"""The result, and the operands' casts."""
Arguments: TypeAlias = tuple[Any, ...]
Named: TypeAlias = Mapping[str, Any]


class Entry:
    """A declared function, as one system has it."""

    def __init__(
        self, name: str, library: str, system: System, rules: RuleSet, f: Function
    ) -> None:
        self.name, self.library, self.system, self.rules = name, library, system, rules
        self.keys, self.quirks = f.keys, system.quirks_of(f.keys)
        lacks = {word.removeprefix(f"{key}.") for word in system.lacks.split() for key in f.keys}
        self.parameters = [p for p in f.parameters if f"{p.name}=" not in lacks]
        self.rule = next(iter(system.find("shapes", f.keys)), f.rule)
        self._options = list(inspect.signature(self.rule).parameters)
        self._checks = system.find("checks", f.keys)
        operators = rules._operators
        own = operators.can_store if operators else operator.is_
        self.can_store = next(iter(system.find("stores", f.keys)), own)
        self._plans: Cache[tuple[Any, ...], list[Any]] = Cache()
        self._elements: Cache[tuple[Any, ...], Elements] = Cache()

    def mix(self, operands: Sequence[Operand], dtype: Number | None) -> Mix:
        """Return some element types, as this function sees them."""
        return Mix(
            self.system,
            self.system.computes_by or self.rules,
            self.keys,
            self.quirks,
            tuple(operands),
            dtype,
        )

    def apply(self, args: Arguments, kwargs: Named, sizes: Sizes | None) -> Answer:
        """Type a call. A refusal says which call it was, and leaves `sizes` as it was."""
        key = len(args), *kwargs
        plan = self._plans.get(key) or self._plans.keep(key, self._plan(len(args), kwargs))
        try:
            try:
                if sizes is None:
                    return self._apply(Use(self, None), plan, args, kwargs)
                with checked_sizes(sizes):
                    return self._apply(Use(self, sizes), plan, args, kwargs)
            except NotKnownError:
                return _joined(sizes, lambda *use: self._apply(Use(self, *use), plan, args, kwargs))
        except TypeIRError as error:
            given = (f"{p.name}={brief(_at(place, args, kwargs))}" for p, place, *_ in plan)
            cause = re.sub(r"^\w+: ", "", str(error))  # That is a shape rule's own name.
            error.args = (f"{self.name}({', '.join(given)}) under {quote(self.library)}: {cause}",)
            raise error from None

    def _plan(self, count: int, kwargs: Named) -> list[Any]:
        """Return each parameter that is given, with its place, its reader and its use."""
        plan, names = [], {p.name: p.name for p in self.parameters if not p.is_variadic}
        for name in sorted(kwargs.keys() - names):
            hint = suggestion(name, names) or f"; it takes {', '.join(names)}"
            raise UnsupportedTypeError(f"{self.name} has no parameter {brief(name)}{hint}")
        position = 0
        for p in self.parameters:
            place: Any = p.name if p.name in kwargs else None
            if p.is_variadic:
                place, position = slice(position, None), max(count, position)
            elif position < count and (p.is_positional or "keywords only" not in self.quirks):
                if place:
                    raise InvalidTypeError(f"{self.name} got {p.name} twice")
                place, position = position, position + 1
            if place is not None:
                plan.append((p, place, reader_of(p), p.name in self._options))
            elif not p.is_optional:
                raise InvalidTypeError(f"{self.name} needs the argument {p.name}")
        if position < count:
            cause = f"takes {position} arguments by position, got {count}"
            raise UnsupportedTypeError(
                f"{self.name} {cause}; its parameters are {', '.join(names)}"
            )
        return plan

    def _apply(self, op: Use, plan: list[Any], args: Arguments, kwargs: Named) -> Answer:
        required, options, values = [], {}, op.values
        for p, place, read, is_option in plan:
            value = kwargs[place] if type(place) is str else args[place]
            if value is None and p.is_optional and p.name != "axis":
                continue
            try:
                value = [read(op, p, x) for x in value] if p.is_variadic else read(op, p, value)
            except InferenceError as error:
                error.argument = place + 1 if type(place) is int else p.name
                raise
            values[p.name] = value
            if not p.is_optional:
                required.append(value)
            elif is_option:
                options[p.name] = value
        key = values.get("dtype"), *op.operands
        op.casts, op.computed, op.element = self._elements.get(key) or self._elements.keep(
            key, self._mixed(op)
        )
        for check in self._checks:
            check(op)
        result = self.rule(op, *required, **options)
        if type(result) is list:
            result = Tuple([_typed(op, part) for part in result])
        else:
            result = _typed(op, result)
        if "out" in values:
            result = op.stored(result, values["out"])
        elif "IN_PLACE" in self.keys and not op.rebinds():
            result = op.stored(result, args[0] if args else kwargs["a"])
        return result, op.casts

    def _mixed(self, op: Use) -> Elements:
        mix = self.mix(op.operands, op.values.get("dtype"))
        forms = "".join(form for p, _, form in op.operands).replace("z", "a")
        if not re.fullmatch(mix.find("scalars"), forms):
            scalars = [p.name for p, _, form in op.operands if form == "s"]
            raise PromotionError(
                f"{scalars[0]} cannot be a Python scalar; make it an array"
                if scalars
                else "it needs a Python scalar"
            )
        for p, t, form in op.operands:
            if not (self.rules._knows(t) or p.kind in AUXILIARY or form == "s"):
                self.rules.promote(t)  # It says what is wrong.
        return mix.elements()


def _at(place: Any, args: Arguments, kwargs: Named) -> Any:
    return kwargs[place] if type(place) is str else args[place]


def _typed(op: Use, result: Any) -> Any:
    if type(result) is not tuple:
        return result if op._given is None else op.sizes.simplify(result)
    shape = optional_shape(result) if op._given is None else op.result(result)
    return make_tensor(op.element, shape, None)


def _joined(sizes: Sizes | None, apply: Callable[..., Answer]) -> Answer:
    """Type a call that leaves things open: try each rank and element, and join what they give.

    An unknown size is a fresh name meanwhile. Only the first two guesses vary apart.
    """
    scratch = Sizes() if sizes is None else sizes
    answers, needs, errors = [], [], []
    counts: dict[int, int] = {}
    picks = [(0, 0)]

    def guess(options: Sequence[Any]) -> Any:
        counts[turn := next(turns)] = len(options)
        return options[pick[min(turn, 1)] % len(options)]

    for pick in picks:  # noqa: B007
        turns = itertools.count()
        with scratch.trial(rigid=False) as required:
            older = scratch._ledger.facts.fresh.copy()
            try:
                result, casts = apply(scratch, guess)
                hidden = scratch._ledger.facts.fresh - older
                answers.append((_without(result, hidden), casts))
                needs.append((required, hidden))
            except (InferenceError, PromotionError, InvalidTypeError) as error:
                errors.append(error)
        grid = itertools.product(range(counts.get(0, 1)), range(counts.get(1, 1)))
        picks += sorted(set(grid).difference(picks))
    if not answers:
        raise errors[-1] if len(counts) < 3 else UnsupportedTypeError("too much is unknown")
    (first, hidden), *others = needs
    sure = [c for c in first if isinstance(c, Condition) and hidden.isdisjoint(c.symbols)]
    sure = [c for c in sure if all(c in required for required, _ in others)]
    with scratch:
        for condition in sure:
            scratch._require(condition)
    if any(isinstance(e, InferenceError) for e in errors) or any(r != sure for r, _ in needs):
        scratch.drop("a size or a rank is unknown")
    results, each = zip(*answers, strict=True)
    return join(*set(results)), tuple(join(*set(column)) for column in zip(*each, strict=False))  # type: ignore[misc]


def _without(t: Any, names: set[str]) -> Any:
    """Return a result in which each size that has one of these names is unknown."""
    if isinstance(t, Tuple):
        parts = [_without(part, names) for part in t.elements or [t.repeated] if part]
        return Tuple(repeated=parts[0]) if t.repeated else Tuple(parts) if parts else t
    return Tensor(t.element, [None if names & getattr(x, "symbols", set()) else x for x in t.shape])


class UserEntry:
    """A function from `Library.extend`. It has the parameters of the one that it replaces."""

    def __init__(self, function: Any, rules: RuleSet, replaced: Entry | None) -> None:
        self.function, self.rules, self.replaced = function, rules, replaced

    def apply(self, args: Arguments, kwargs: Named, sizes: Sizes | None) -> Answer:
        """Type a call."""
        if isinstance(self.function, Signature | Overloads):
            named = {key: self._type(value) for key, value in kwargs.items()}
            types = map(self._type, args)
            result: Any = self.function.infer(*types, named=named, rules=self.rules, sizes=sizes)
        else:
            with contextlib.nullcontext() if sizes is None else checked_sizes(sizes):
                result = self.function(*args, sizes=sizes, **kwargs)
        if hasattr(result, "operands"):
            return result.result, result.operands
        flat = [
            x for arg in (*args, *kwargs.values()) for x in (arg if type(arg) is list else [arg])
        ]
        own = [getattr(x, "element", None) or SCALARS.get(type(x)) for x in flat]
        casts = tuple([self.rules._stand_in(t) for t in own if isinstance(t, Number)])
        return require_type(result, "the result of a library's function"), casts

    def _type(self, value: Any) -> Type:
        if isinstance(value, Type):
            return value
        return Literal(value) if isinstance(value, int | float | str | Dim) else type_of(value)
