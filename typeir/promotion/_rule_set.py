"""`RuleSet`: one system's promotion rules."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast, overload

import attrs

from typeir._sizes.shapes import plain_broadcast
from typeir._support.coercion import as_name
from typeir._support.errors import InferenceError, InvalidTypeError, PromotionError, brief, quote
from typeir._types.base import Type, require_type
from typeir._types.numbers import Number, is_concrete
from typeir._types.rewriting import Rewriter
from typeir._types.tensors import Tensor, make_tensor
from typeir.promotion._declarations import (
    checked_defaults,
    checked_edges,
    checked_function,
    checked_order,
    checked_table,
    require_function,
)
from typeir.promotion._lattice import Lattice, extended
from typeir.promotion._operands import Promoted, element_of, has_rank_0, shaped_like
from typeir.promotion._rule_parts import (
    Lossless,
    OfOperands,
    Operators,
    Rule,
    category,
    folding,
)
from typeir.promotion._witness import WIDE_DEFAULTS
from typeir.shapes._sizes import Sizes


@attrs.frozen(eq=False, repr=False, getstate_setstate=False, kw_only=True, match_args=False)
class RuleSet:
    """Promotion rules. Get them from `get_rules`, or build them with a `from_` method.

    Each of those methods takes a `name` for messages, and `defaults`: the concrete type that
    `concrete` gives for each weak one. Each raises `InvalidTypeError` for a type that is no
    concrete or weak number, or if no type is concrete. The constructor is not public.
    """

    name: str = attrs.field(converter=as_name)
    types: tuple[Number, ...] = attrs.field()
    """The concrete and weak numbers that these rules know. `exact` takes other formats too."""
    _rule: Rule
    _defaults: Mapping[Number, Number] = attrs.Factory(dict)
    _rank_0_rule: Callable[[Sequence[Number], Sequence[Number]], Number | None] | None = None
    """The rule where tensors of rank 0 have lower priority. Takes the other operands first."""
    _keeps_literals: bool = False
    """Whether weak operands alone give the highest of them, and never reach the rule."""
    _operators: Operators | None = None
    _recipe: tuple[Any, ...] = ()
    """The public call that builds these rules, which is what a pickle holds."""
    _known: frozenset[Type] = attrs.field(init=False)
    _pairs: dict[tuple[Type | None, ...], Number] = attrs.field(init=False, factory=dict)
    """The results for the pairs of `types` met so far. Other formats are not kept alive."""

    @types.validator
    def _check_types(self, field: object, types: tuple[Number, ...]) -> None:
        if all(t.weak for t in types):
            raise InvalidTypeError("a rule set needs at least one concrete type")

    @_known.default
    def _known_types(self) -> frozenset[Type]:
        return frozenset(self.types)

    @classmethod
    def from_priority(
        cls, name: str, order: Iterable[Number], defaults: Mapping[Any, Number] | None = None
    ) -> RuleSet:
        """Return the rules under which the operand latest in `order` wins.

        Raises `InvalidTypeError` if a type comes twice.
        """
        types, defaults = checked_order(order), checked_defaults(defaults)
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
        checked, defaults = checked_edges(edges), checked_defaults(defaults)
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
        cells, defaults = checked_table(table), checked_defaults(defaults)
        types = tuple({t: None for pair, result in cells.items() for t in (*pair, result) if t})
        rule = folding(lambda a, b: cells.get((a, b)))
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
        types, defaults = checked_order(types), checked_defaults(defaults)
        ask = checked_function(function, "the function of a rule set")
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
        given = {"divide": divide, "float_math": float_math, "sum": sum, "abs": abs}
        changes: dict[str, Any] = {
            op: OfOperands(checked_function(f, op)) for op, f in given.items() if f is not None
        }
        if can_store is not None:
            require_function(can_store, "can_store")
            changes["can_store"] = can_store
        operators = attrs.evolve(self._operators or Operators(), **changes)
        recipe = functools.partial(self.with_operators, **given, can_store=can_store), ()  # type: ignore[arg-type]
        return attrs.evolve(self, operators=operators, recipe=recipe)

    def extend(self, name: str, edges: Mapping[Any, Iterable[Number]]) -> RuleSet:
        """Return this lattice with more `edges`, and with the same defaults and operators.

        `edges` maps each type to those just above it. Raises `InvalidTypeError` if these rules are
        no lattice, or if the edges add a cycle or give a pair two least upper bounds.
        """
        checked = checked_edges(edges)
        pairs = {(a, b): self.try_promote(a, b) for a in self.types for b in self.types}
        types = tuple(dict.fromkeys(itertools.chain(self.types, checked, *checked.values())))
        rule, recipe = extended(self.name, pairs, checked), (self.extend, (name, checked))
        return attrs.evolve(self, name=name, types=types, rule=rule, recipe=recipe)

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
        try:
            return shaped_like(types, element, sizes)
        except InferenceError as error:
            raise self._refusal(types, str(error)) from None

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
        return t in self._known or (isinstance(self._rule, Lossless) and is_concrete(t))

    def _stand_in(self, t: Number) -> Number:
        """Return the type whose values `t` has: for a weak type, its default or else the widest."""
        return self._defaults.get(t) or WIDE_DEFAULTS.get(t, t)

    def _refusal(self, operands: Sequence[Type], reason: str, verb: str = "promote") -> Exception:
        shown = ", ".join([*map(brief, operands[:6]), *["..."] * (len(operands) > 6)])
        return PromotionError(f"cannot {verb} {shown} under the {quote(self.name)} rules: {reason}")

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
        if not (self._known.issuperset(elements) or all(self._knows(t) for t in elements)):
            return None
        numbers = cast(list[Number], elements)
        if self._rank_0_rule and any(map(has_rank_0, operands)) and not _all_weak(numbers):
            tiers: tuple[list[Number], list[Number]] = [], []
            for operand, number in zip(operands, numbers, strict=True):
                tiers[has_rank_0(operand) and not number.weak].append(number)
            return self._rank_0_rule(*tiers)
        return self._promote_numbers(tuple(numbers))

    def _promote_numbers(self, numbers: tuple[Number, ...]) -> Number | None:
        if (result := self._pairs.get(numbers)) is not None:
            return result
        if self._keeps_literals and _all_weak(numbers):
            result = max(numbers, key=category)
        else:
            result = self._rule(numbers)
        if result is not None and len(numbers) == 2 and self._known.issuperset(numbers):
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
