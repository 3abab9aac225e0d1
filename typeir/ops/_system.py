"""`System`: the tables that say how one library of arrays types each family of functions."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, Final, NamedTuple, TypeAlias

import attrs

from typeir._support.errors import PromotionError, one_of
from typeir._support.writer import brief
from typeir._types import number_table as n
from typeir._types.numbers import Bool, Complex, Float, Number, UInt, real_part
from typeir._types.tensors import Tensor
from typeir.ops._declaration import STANDARD, Function, Parameter, Rule
from typeir.promotion import RuleSet
from typeir.promotion._result_type import operator_element

INTEGER: Final = "int uint"
INEXACT: Final = "float complex"
REAL: Final = "bool int uint float"
NUMERIC: Final = "int uint float complex"
ANY: Final = "bool int uint float complex"

Operand: TypeAlias = tuple[Parameter, Number, str]
"""An array or a scalar: its element, and its form: `a`rray, rank `z`ero or `s`calar."""
AUXILIARY: Final = {"indices", "condition", "sorter", "repeats", "bins"}
"""The kinds of operand that take no part in promotion."""
_KINDS: Final = {Bool: "bool", UInt: "uint", Float: "float", Complex: "complex"}


@attrs.frozen(kw_only=True, eq=False)
class System:
    """Each table's keys list functions and families, or are `*`. A parent has what they lack."""

    parent: System | None = None
    computes_by: RuleSet | None = None
    """The rules that give the results, if the library's own only check the operands."""
    functions: Mapping[str, Function] = STANDARD
    lacks: str = ""
    """Functions, parameters, and those of one function or family, as in `UFUNC.dtype`."""
    takes: Mapping[str, str] = {}
    """The kinds of number that a function accepts. Its indices are found under `take.indices`."""
    scalars: Mapping[str, str] = {}
    """Where Python scalars may stand: a pattern of `a` for an array and `s` for a scalar."""
    promotes: Mapping[str, Callable[[Mix], Number]] = {}
    computes: Mapping[str, Callable[[Mix], Any]] = {}
    """The type that the operands are cast to, or one for each. None refuses."""
    converts: Mapping[str, Callable[[Mix, Number], Any]] = {}
    """The same, given a `dtype`."""
    gives: Mapping[str, Callable[[Mix, Number], Number]] = {}
    stores: Mapping[str, Callable[[Number, Number], object] | None] = {}
    """Whether a result may be written into a target. With None, the target is rebound."""
    shapes: Mapping[str, Rule] = {}
    """Shape rules in the place of the declared ones."""
    checks: Mapping[str, Callable[..., object]] = {}
    """What else a `Use` must meet. All that apply are called."""
    quirks: Mapping[str, str] = {}
    """For each quirk that the shared code knows, the functions that have it, or `-` have not."""

    def find(self, table: str, keys: tuple[str, ...]) -> list[Any]:
        """Return a table's entries for these keys, from the most particular."""
        rows = [(words.split(), entry) for words, entry in getattr(self, table).items()]
        own = [entry for key in keys for words, entry in rows if key in words]
        return own if self is BASE else own + (self.parent or BASE).find(table, keys)

    def quirks_of(self, keys: tuple[str, ...]) -> frozenset[str]:
        """Return the quirks of the function that has these keys."""
        quirks = self.parent.quirks_of(keys) if self.parent else frozenset()
        for key, (quirk, names) in itertools.product(reversed(keys), self.quirks.items()):
            quirks = quirks - {quirk} if f"-{key}" in names.split() else quirks
            quirks = quirks | {quirk} if key in names.split() else quirks
        return quirks


class Elements(NamedTuple):
    """What a call makes of its operands' element types."""

    casts: tuple[Number, ...]
    computed: tuple[Number, ...]
    """The same for the promoted operands alone, which stay weak if the system's results may."""
    result: Number


@attrs.define(slots=False)
class Mix:
    """The element types of one call. All that follows from them is memoized."""

    system: System
    rules: RuleSet
    keys: tuple[str, ...]
    quirks: frozenset[str]
    operands: tuple[Operand, ...]
    dtype: Number | None

    @functools.cached_property
    def types(self) -> list[Any]:
        """The operands, as `promote` takes them."""
        shapes = {"a": (1,), "z": (), "s": ()}
        promoted = [(t, form) for p, t, form in self.operands if p.kind not in AUXILIARY]
        return [t if t.weak and form == "s" else Tensor(t, shapes[form]) for t, form in promoted]

    @functools.cached_property
    def numbers(self) -> list[Any]:
        """The elements of `types`."""
        return [t.element if isinstance(t, Tensor) else t for t in self.types]

    @functools.cached_property
    def common(self) -> Number:
        """The promoted type, which the function must accept."""
        t = self.settled(self.find("promotes")(self)) if self.types else self.index
        return self.taken(t, self.keys) if "checks no result" not in self.quirks else t

    @property
    def index(self) -> Number:
        """The type of a position or a count."""
        return self.concrete(n.weak_int)

    def find(self, table: str) -> Any:
        """Return this function's entry in a table."""
        return self.system.find(table, self.keys)[0]

    def promote(self, *types: Any) -> Number:
        """Return the element that the rules give."""
        promoted: Any = self.rules.promote(*types)
        return promoted.element if isinstance(promoted, Tensor) else promoted  # type: ignore[return-value]

    def concrete(self, t: Number) -> Number:
        """Return a type, or a weak one's default."""
        return self.rules._stand_in(t)

    def settled(self, t: Number) -> Number:
        """Return a type as an array holds it, which in most systems is never weak."""
        return t if "weak results" in self.quirks else self.concrete(t)

    def taken(self, t: Number, keys: tuple[str, ...], role: str = "it") -> Number:
        """Return a type, or raise `PromotionError` if `takes` does not list it."""
        words = self.system.find("takes", keys)[0].split()
        kind = next((word for cls, word in _KINDS.items() if isinstance(t, cls)), "int")
        if f"-{t.name}" in words or not (kind in words or t.name in words):
            wanted = one_of(word for word in words if word[0] != "-")
            raise PromotionError(f"{role} takes no {brief(t)}; cast to another {wanted} type")
        return t

    def operator(self, name: str) -> Number | None:
        """Return what one of the rule set's operators gives, as `result_type` does."""
        return operator_element(self.rules, name, self.numbers, lambda: self.common)

    def only(self, place: int) -> Mix:
        """Return the mix of one operand."""
        return attrs.evolve(self, operands=self.operands[place : place + 1])

    def tried(self, t: Number) -> Elements | None:
        """Return the `elements` if each operand had this type, or None if that is refused."""
        operands = tuple([(p, t, "a") for p, _, _ in self.operands])
        try:
            return attrs.evolve(self, operands=operands, dtype=None).elements()
        except PromotionError:
            return None

    def elements(self) -> Elements:
        """Return each operand's cast and the result's element, or raise `PromotionError`."""
        for p, t, form in self.operands:
            if p.kind in AUXILIARY:
                self.taken(
                    self.concrete(t), (*[f"{k}.{p.kind}" for k in self.keys], p.kind), p.name
                )
            elif "checks each operand" in self.quirks and form != "s" and p.is_standard:
                self.taken(t, self.keys)
        computed = (
            self.find("converts")(self, self.dtype) if self.dtype else self.find("computes")(self)
        )
        if computed is None:
            raise PromotionError("it is not defined for these types; cast to a wider one")
        each = computed if isinstance(computed, tuple) else (computed,) * len(self.types)
        rest = map(self.concrete, each)
        casts = [t if p.kind in AUXILIARY else next(rest) for p, t, _ in self.operands]
        result = self.find("gives")(self, each[0] if each else computed)
        return Elements(tuple(map(self.concrete, casts)), each, self.settled(result))


def complex_of(mix: Mix, t: Number) -> Number:
    """Return the complex type that holds a real one."""
    return t if isinstance(t, Complex) else n.complex128 if t.bits == 64 else n.complex64


def _unless_alike(mix: Mix) -> Number:
    return mix.numbers[0] if len(set(mix.numbers)) == 1 else mix.promote(*mix.types)


def _operator(name: str) -> Callable[[Mix], Number | None]:
    return lambda mix: mix.operator(name)


def _mean(mix: Mix) -> Number | None:
    return operator_element(mix.rules, "divide", mix.numbers[:1] * 2, lambda: mix.common)


BASE: Final = System(
    takes={
        "*": ANY,
        "BITWISE": "bool int uint",
        "REAL": REAL,
        "indices sorter repeats": INTEGER,
        "key": "bool int uint",
        "condition bins": ANY,
    },
    scalars={"*": ".*"},
    promotes={
        "*": lambda mix: mix.promote(*mix.types),
        "MOVE": _unless_alike,
        "FIRST": lambda mix: mix.numbers[0],
    },
    computes={
        "*": lambda mix: mix.common,
        "EACH": lambda mix: tuple(map(mix.settled, mix.numbers)) or mix.index,
        "NEW": lambda mix: mix.concrete(n.weak_float),
        "MATH LINALG FFT": _operator("float_math"),
        "DIVIDE": _operator("divide"),
        "SUM": _operator("sum"),
        "MEAN SPACE COVARIANCE INTERP QUANTILE": _mean,
        "ABS": lambda mix: mix.operator("abs") and mix.common,
    },
    converts={"*": lambda mix, t: t},
    gives={
        "*": lambda mix, t: t,
        "ABS": lambda mix, t: (
            operator_element(mix.rules, "abs", [t] if mix.dtype else mix.numbers, lambda: t) or t
        ),
        "TO_BOOL": lambda mix, t: n.bool_,
        "TO_INDEX": lambda mix, t: mix.index,
        "TO_REAL": lambda mix, t: real_part(t),
        "TO_COMPLEX": complex_of,
    },
)
