"""`RuleSet`: one system's promotion rules, and the ways to declare them."""

from __future__ import annotations

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, cast, overload

import attrs

from typeir._sizes.shapes import plain_broadcast
from typeir._support.coercion import as_name
from typeir._support.errors import InferenceError, InvalidTypeError, PromotionError, brief, quote
from typeir._types.base import Type, require_type
from typeir._types.declaration import optional_types
from typeir._types.numbers import Number, is_concrete, require_concrete
from typeir._types.rewriting import Rewriter
from typeir._types.tensors import Tensor, make_tensor
from typeir.promotion._operands import (
    WIDE_DEFAULTS,
    Promoted,
    category,
    element_of,
    has_rank_0,
    is_specific,
    shaped_like,
)
from typeir.promotion._rule_parts import Lattice, OfOperands, Operators, Rule, fold
from typeir.shapes._sizes import Sizes


@attrs.frozen(eq=False, repr=False, getstate_setstate=False, kw_only=True, match_args=False)
class RuleSet:
    """Promotion rules. Get them from `get_rules`, or build them with a `from_` method.

    Each of those methods takes a `name` for messages, and `defaults`: the concrete type that
    `concrete` gives for each weak one. Each raises `InvalidTypeError` for a type that is no
    concrete or weak number, or if no type is concrete. The constructor is not public.
    """

    name: str = attrs.field(converter=as_name)
    types: tuple[Number, ...]
    """The concrete and weak numbers that these rules know. `exact` takes other formats too."""
    _rule: Rule
    _defaults: Mapping[Number, Number] = attrs.Factory(dict)
    _rank_0_rule: Callable[[Sequence[Number], Sequence[Number]], Number | None] | None = None
    """The rule where tensors of rank 0 have lower priority. Takes the other operands first."""
    _keeps_literals: bool = False
    """Whether weak operands alone give the highest of them, and never reach the rule."""
    _takes_any_format: bool = False
    _operators: Operators | None = None
    _recipe: tuple[Any, ...] = ()
    """The public call that builds these rules, which is what a pickle holds."""
    _known: frozenset[Type] = attrs.field(init=False)
    _pairs: dict[tuple[Type | None, ...], Number] = attrs.field(init=False, factory=dict)
    """The results for the pairs of `types` met so far. Other formats are not kept alive."""

    @_known.default
    def _known_types(self) -> frozenset[Type]:
        return frozenset(self.types)

    def __attrs_post_init__(self) -> None:
        if _all_weak(self.types):
            raise InvalidTypeError("a rule set needs at least one concrete type")

    @classmethod
    def from_priority(
        cls, name: str, order: Iterable[Number], defaults: Mapping[Any, Number] | None = None
    ) -> RuleSet:
        """Return the rules under which the operand latest in `order` wins.

        Raises `InvalidTypeError` if a type comes twice.
        """
        types, defaults = _checked_order(order), _checked_defaults(defaults)
        rule = functools.partial(max, key={t: rank for rank, t in enumerate(types)}.__getitem__)
        recipe = cls.from_priority, (name, types, defaults)
        return cls(name=name, types=types, rule=rule, defaults=defaults, recipe=recipe)

    @classmethod
    def from_lattice(
        cls,
        name: str,
        edges: Mapping[Any, Iterable[Number]],
        defaults: Mapping[Any, Number] | None = None,
    ) -> RuleSet:
        """Return the rules that give the least upper bound, and refuse where there is no bound.

        `edges` maps each type to those just above it. Raises `InvalidTypeError` for a cycle, or
        for a pair with two least upper bounds.
        """
        checked, defaults = _checked_edges(edges), _checked_defaults(defaults)
        order = Lattice(checked)
        recipe = cls.from_lattice, (name, checked, defaults)
        return cls(name=name, types=order.types, rule=order.join, defaults=defaults, recipe=recipe)

    @classmethod
    def from_table(
        cls,
        name: str,
        table: Mapping[Any, Number | None],
        defaults: Mapping[Any, Number] | None = None,
    ) -> RuleSet:
        """Return the rules that look up each ordered pair `(a, b)`, folding from the left.

        A pair that is missing, or whose result is None, is refused.
        """
        cells, defaults = _checked_table(table), _checked_defaults(defaults)
        types = tuple({t: None for pair, result in cells.items() for t in (*pair, result) if t})
        rule = functools.partial(fold, lambda a, b: cells.get((a, b)))
        recipe = cls.from_table, (name, cells, defaults)
        return cls(name=name, types=types, rule=rule, defaults=defaults, recipe=recipe)

    @classmethod
    def from_function(
        cls,
        name: str,
        types: Iterable[Number],
        function: Callable[..., Number | None],
        defaults: Mapping[Any, Number] | None = None,
    ) -> RuleSet:
        """Return the rules that ask `function(*numbers)`, which gives a number or None to refuse.

        It gets all the operands at once: one or more of `types`. Its answers may be cached.

        >>> from typeir import int8, int32
        >>> widest = lambda *numbers: max(numbers, key=lambda t: t.bits)
        >>> RuleSet.from_function("widest", [int8, int32], widest).promote(int8, int32, int8)
        int32
        """
        types, defaults = _checked_order(types), _checked_defaults(defaults)
        role = "the function of a rule set"
        ask = OfOperands(_checked_function(function, role), role)
        recipe = cls.from_function, (name, types, function, defaults)
        return cls(
            name=name, types=types, rule=lambda ts: ask(*ts), defaults=defaults, recipe=recipe
        )

    def with_operators(
        self,
        *,
        divide: Callable[[Number, Number], Number | None] | None = None,
        float_math: Callable[[Number], Number | None] | None = None,
        sum: Callable[[Number], Number | None] | None = None,
        abs: Callable[[Number], Number | None] | None = None,
        can_store: Callable[[Number, Number], object] | None = None,
    ) -> RuleSet:
        """Return a copy of these rules with operators, for `result_type`.

        Each function takes the operands' numbers before promotion, and gives a number or None to
        refuse. `can_store(result, target)` says whether an update in place is allowed. An operator
        that is left out stays as these rules have it, or else is promotion.
        """
        given: dict[str, Any] = {"divide": divide, "float_math": float_math, "sum": sum, "abs": abs}
        changes: dict[str, Any] = {
            op: OfOperands(_checked_function(f, op), op) for op, f in given.items() if f is not None
        }
        if can_store is not None:
            changes["can_store"] = _checked_function(can_store, "can_store")
        operators = attrs.evolve(self._operators or Operators(), **changes)
        recipe = functools.partial(self.with_operators, **given, can_store=can_store), ()
        return attrs.evolve(self, operators=operators, recipe=recipe)

    def extend(self, name: str, edges: Mapping[Any, Iterable[Number]]) -> RuleSet:
        """Return this lattice with more `edges`, and with the same defaults and operators.

        `edges` maps each type to those just above it. Raises `InvalidTypeError` if these rules are
        no lattice, or if the edges add a cycle or give a pair two least upper bounds.
        """
        checked = _checked_edges(edges)
        pairs = {(a, b): self.try_promote(a, b) for a in self.types for b in self.types}
        # Some rules never compute in a type: C reads a char as an int.
        read_as = {t: pairs[t, t] or t for t in self.types}

        def read(numbers: Iterable[Number]) -> list[Number]:
            return [read_as.get(t, t) for t in numbers]

        nodes = dict.fromkeys(read_as.values())
        above = {a: [b for b in nodes if b is not a and pairs.get((a, b)) is b] for a in nodes}
        try:
            order = Lattice(above)
            is_lattice = all(order.join(read(pair)) is result for pair, result in pairs.items())
        except InvalidTypeError:
            is_lattice = False
        if not is_lattice:
            raise InvalidTypeError(
                f"the {quote(self.name)} rules are no lattice, as check_laws shows, so they cannot "
                "be extended; build on them with RuleSet.from_function"
            )
        for low, highs in checked.items():
            above.setdefault(read_as.get(low, low), []).extend(read(highs))
        order, recipe = Lattice(above), (self.extend, (name, checked))
        types = tuple(dict.fromkeys(itertools.chain(self.types, checked, *checked.values())))
        return attrs.evolve(
            self, name=name, types=types, rule=lambda ts: order.join(read(ts)), recipe=recipe
        )

    @overload
    def promote(self, *types: Number, sizes: Sizes | None = ...) -> Number: ...
    @overload
    def promote(self, a: Tensor, /, *types: Type, sizes: Sizes | None = ...) -> Tensor: ...
    @overload
    def promote(self, a: Type, b: Tensor, /, *types: Type, sizes: Sizes | None = ...) -> Tensor: ...
    @overload
    def promote(self, *types: Tensor, sizes: Sizes | None = ...) -> Tensor: ...
    @overload
    def promote(self, *types: Type, sizes: Sizes | None = ...) -> Promoted: ...
    def promote(self, *types: Type, sizes: Sizes | None = None) -> Promoted:
        """Return the common type of numbers, tensors or vectors, or raise `PromotionError`."""
        if sizes is None and (result := self._promote_plainly(types)):
            return result
        element = self._promote_elements(types)
        if element is None:
            from typeir.promotion._refusals import why_refused  # It tries the other rule sets.

            raise self._refusal(types, why_refused(self, types))
        return self._shaped_like(types, element, sizes)

    @overload
    def try_promote(self, *types: Number) -> Number | None: ...
    @overload
    def try_promote(self, a: Tensor, /, *types: Type) -> Tensor | None: ...
    @overload
    def try_promote(self, a: Type, b: Tensor, /, *types: Type) -> Tensor | None: ...
    @overload
    def try_promote(self, *types: Type) -> Promoted | None: ...
    def try_promote(self, *types: Type) -> Promoted | None:
        """Return what `promote` does, or None where the rules or the shapes refuse."""
        if result := self._promote_plainly(types):
            return result
        element = self._promote_elements(types)
        try:
            return None if element is None else shaped_like(types, element)
        except InferenceError:
            return None

    @overload
    def concrete(self, t: Number) -> Number: ...
    @overload
    def concrete(self, t: Tensor) -> Tensor: ...
    @overload
    def concrete(self, t: Type) -> Type: ...
    def concrete(self, t: Type) -> Type:
        """Return `t` with each weak type in it replaced by these rules' default.

        Raises `PromotionError` if they have no default for one.
        """
        return cast(Type, _Concretizer(self)(require_type(t, "the argument of concrete")))

    def __repr__(self) -> str:
        return f"<RuleSet {quote(self.name)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe

    def _knows(self, t: object) -> bool:
        """Whether these rules take `t` as an operand."""
        return t in self._known or (self._takes_any_format and is_concrete(t))

    def _stand_in(self, t: Number) -> Number:
        """Return the type whose values `t` has: for a weak type, its default or else the widest."""
        return self._defaults.get(t) or WIDE_DEFAULTS.get(t, t)

    def _refusal(self, operands: Sequence[Type], reason: str, verb: str = "promote") -> Exception:
        shown = ", ".join([*map(brief, operands[:6]), *["..."] * (len(operands) > 6)])
        return PromotionError(f"cannot {verb} {shown} under the {quote(self.name)} rules: {reason}")

    def _shaped_like(self, types: Sequence[Type], element: Number, sizes: Sizes | None) -> Promoted:
        try:
            return shaped_like(types, element, sizes)
        except InferenceError as error:
            raise self._refusal(types, str(error)) from None

    def _promote_plainly(self, operands: Sequence[Any]) -> Promoted | None:
        """Answer for two numbers that have met before, or two plain tensors of them."""
        if len(operands) != 2:
            return None
        a, b = operands
        if type(a) is not Tensor or type(b) is not Tensor:
            return self._pairs.get((a, b)) if isinstance(a, Type) and isinstance(b, Type) else None
        element = self._pairs.get((a.element, b.element))
        if element and a.shape and b.shape and a.layout is b.layout:
            shape = plain_broadcast(a.shape, b.shape)
            return make_tensor(element, shape, a.layout) if shape else None
        return None

    def _promote_elements(self, operands: Sequence[Type]) -> Number | None:
        if not operands:
            raise PromotionError("promotion needs at least one operand")
        elements = [element_of(require_type(t, "each operand", PromotionError)) for t in operands]
        is_listed = self._known.issuperset(elements)
        if not (is_listed or all(map(self._knows, elements))):
            return None
        numbers = tuple(cast(list[Number], elements))
        if self._rank_0_rule and any(map(has_rank_0, operands)) and not _all_weak(numbers):
            tiers: tuple[list[Number], list[Number]] = [], []
            for operand, number in zip(operands, numbers, strict=True):
                tiers[has_rank_0(operand) and not number.weak].append(number)
            return self._rank_0_rule(*tiers)
        if result := self._pairs.get(numbers):
            return result
        stays_weak = self._keeps_literals and _all_weak(numbers)
        result = max(numbers, key=category) if stays_weak else self._rule(numbers)
        if result and is_listed and len(numbers) == 2:
            self._pairs[numbers] = result
        return result


class _Concretizer(Rewriter):
    def __init__(self, rules: RuleSet) -> None:
        super().__init__()
        self._rules = rules

    def replace(self, part: Any) -> object:
        if not (isinstance(part, Number) and part.weak):
            return super().replace(part)
        if part not in self._rules._defaults:
            raise PromotionError(
                f"the {quote(self._rules.name)} rules have no default for {brief(part)}; "
                "use a concrete type in its place"
            )
        return self._rules._defaults[part]


def _all_weak(numbers: Sequence[Number]) -> bool:
    return all(t.weak for t in numbers)


def checked_numbers(values: Iterable[Number]) -> tuple[Number, ...]:
    """Return concrete and weak numbers as a tuple."""
    return tuple(map(_checked_number, optional_types(values) or ()))


def _checked_number(value: object) -> Number:
    if not is_specific(require_type(value, "each item")):
        raise InvalidTypeError(f"expected concrete or weak numbers, got {brief(value)}")
    return cast(Number, value)


def _checked_order(order: Iterable[Number]) -> tuple[Number, ...]:
    types = checked_numbers(order)
    if repeated := [t for t, count in Counter(types).items() if count > 1]:
        raise InvalidTypeError(f"a rule set has each type once, got {brief(repeated[0])} again")
    return types


def _checked_edges(edges: Mapping[Any, Iterable[Number]]) -> dict[Number, tuple[Number, ...]]:
    if not isinstance(edges, Mapping):
        wanted = "a lattice maps each type to those just above it: {int8: [int16]}"
        raise InvalidTypeError(f"{wanted}, got {brief(edges)}")
    return {
        # A set gets an order that is the same in every run.
        _checked_number(t): checked_numbers(sorted(ups, key=str) if isinstance(ups, Set) else ups)
        for t, ups in edges.items()
    }


def _checked_table(table: Mapping[Any, Number | None]) -> dict[tuple[Number, ...], Number | None]:
    wanted = "a table maps pairs of types to results: {(int8, int16): int16}"
    if not isinstance(table, Mapping):
        raise InvalidTypeError(f"{wanted}, got {brief(table)}")
    cells = {}
    for pair, t in table.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InvalidTypeError(f"{wanted}, got the key {brief(pair)}")
        cells[tuple(map(_checked_number, pair))] = None if t is None else _checked_number(t)
    return cells


def _checked_defaults(defaults: Mapping[Any, Number] | None) -> dict[Number, Number]:
    if defaults is None:
        return {}
    if not isinstance(defaults, Mapping) or not all(weak in WIDE_DEFAULTS for weak in defaults):
        wanted = "defaults map weak types to concrete ones, as {weak_float: float32} does"
        raise InvalidTypeError(f"{wanted}, got {brief(defaults)}")
    for weak, t in defaults.items():
        if category(require_concrete(t, f"the default for {weak}")) < category(weak):
            raise InvalidTypeError(
                f"the default for {weak} must be able to stand for it, as {WIDE_DEFAULTS[weak]} "
                f"can, got {brief(t)}"
            )
    return dict(defaults)


def _checked_function(function: object, role: str) -> Callable[..., Any]:
    if not callable(function):
        raise InvalidTypeError(f"{role} must be a function of numbers, got {brief(function)}")
    return function
