"""`System`: the tables that say how one library of arrays types each family of functions."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any, Final

import attrs

from typeir._support.caches import memoized
from typeir._support.errors import PromotionError, one_of
from typeir._types import number_table as n
from typeir._types.numbers import Bool, Complex, Float, Number, UInt, real_part
from typeir._types.tensors import Tensor
from typeir.ops._declaration import STANDARD, Function, Parameter, Rule
from typeir.promotion import RuleSet
from typeir.promotion._operands import category, element_of, is_inexact
from typeir.promotion._result_type import operator_element

INTEGER, INEXACT, NUMERIC = "int uint", "float complex", "int uint float complex"
REAL, ANY = "bool int uint float", "bool int uint float complex"
_KINDS: Final = {Bool: "bool", UInt: "uint", Float: "float", Complex: "complex"}


@attrs.frozen(kw_only=True, eq=False)
class System:
    """Each table's keys list functions and families, or are `*`. A parent has what they lack."""

    parent: System | None = None
    computes_by: RuleSet | None = None
    """The rules that give the results, if the library's own only check the operands."""
    functions: Mapping[str, Function] = STANDARD
    lacks: str = ""
    """Functions, families and parameters, as in `out=` or `UFUNC.dtype=`."""
    undrawn: str = ""
    """Types, and parameters as in `sort.stable`, that have a type rule but often cannot run."""
    takes: Mapping[str, str] = {}
    """The kinds and types that a function accepts; or its indices or dtype, as in `SUM.dtype`."""
    scalars: Mapping[str, str] = {}
    """Where Python scalars may stand: a pattern of `a` for an array and `s` for a scalar."""
    promotes: Mapping[str, Callable[[Mix], Number]] = {}
    computes: Mapping[str, Callable[[Mix], Any]] = {}
    """The type that the operands are cast to, or one for each. A false value refuses."""
    converts: Mapping[str, Callable[[Mix, Number], Any]] = {}
    """The same, given a `dtype`."""
    gives: Mapping[str, Callable[[Mix, Number], Any]] = {}
    stores: Mapping[str, Callable[[Number, Number], object] | None] = {}
    """Whether a result may be written into a target. With None, the target is rebound."""
    checks: Mapping[str, Rule] = {}
    """Every rule that matches runs before the shape rule, to refuse or to change the element."""
    firms: Mapping[str, Rule] = {}
    """When a weak result turns firm. The rule is asked after the checks."""
    shapes: Mapping[str, Rule] = {}
    quirks: Mapping[str, str] = {}
    """For each quirk that the shared code knows, the functions that have it, or `-` have not."""

    def find(self, table: str, keys: tuple[str, ...]) -> list[Any]:
        """Return a table's entries for these keys, from the most particular."""
        rows = getattr(self, table).items()
        own = [x for key in keys for words, x in rows if key in words and key in words.split()]
        return own if self is BASE else own + (self.parent or BASE).find(table, keys)

    def parameters(self, name: str) -> list[Parameter]:
        f, lacks = self.functions[name], self.lacks.split()
        starts = "", *[f"{key}." for key in (name, *f.keys[1:])]
        return [p for p in f.parameters if all(f"{x}{p.name}=" not in lacks for x in starts)]

    def quirks_of(self, keys: tuple[str, ...]) -> frozenset[str]:
        quirks = self.parent.quirks_of(keys) if self.parent else frozenset()
        for key, (quirk, names) in itertools.product(reversed(keys), self.quirks.items()):
            quirks = quirks - {quirk} if f"-{key}" in names.split() else quirks
            quirks = quirks | {quirk} if key in names.split() else quirks
        return quirks


@attrs.define
class Mix:
    """The elements that one call promotes. Each has a form: `a`rray, rank `z`ero or `s`calar."""

    entry: Any
    numbers: tuple[Number, ...]
    forms: str
    dtype: Number | None = None

    @property
    def types(self) -> list[Any]:
        """The operands, as `promote` takes them."""
        return list(map(_operand, self.numbers, self.forms))

    @property
    def common(self) -> Number:
        """The promoted type, which the function must accept."""
        t = self.settled(self.entry.find("promotes")(self) if self.numbers else n.weak_int)
        return t if "checks no result" in self.entry.quirks else self.entry.taken(t)

    def not_bool(self, instead: Number) -> Number:
        return instead if self.common is n.bool_ else self.common

    def weakly(self) -> Any:
        return self.promote(*self.types)

    def strongly(self) -> Any:
        """Promote as if each operand were an array with axes."""
        return self.promote(*map(self.concrete, self.numbers))

    def alike(self) -> Any:
        """Give the one type that all the operands have, if they do."""
        return len(set(self.numbers)) == 1 and self.numbers[0]

    def promote(self, *types: Any, rules: RuleSet | None = None) -> Any:
        if isinstance(promoted := _promoted(rules or self.entry.computes_by, *types), str):
            raise PromotionError(promoted)
        return promoted

    def concrete(self, t: Number) -> Any:
        return self.entry.rules._stand_in(t)

    def settled(self, t: Number) -> Number:
        """Return a type as an array holds it, which in most systems is never weak."""
        return t if "weak results" in self.entry.quirks else self.concrete(t)

    def operator(self, name: str, count: int = 1) -> Any:
        """Return what one of the rule set's operators gives, as `result_type` does."""
        if not self.entry.computes_by._operators and name in ("float_math", "divide"):
            return self.common if is_inexact(self.common) else self.concrete(n.weak_float)
        numbers = (self.numbers * 2)[:count]
        if len(self.numbers) > count and name != "divide":  # A user's function takes just one.
            numbers = (self.common,)
        return operator_element(self.entry.computes_by, name, numbers, lambda: self.common)

    def only(self, start: int, stop: int) -> Mix:
        return Mix(self.entry, self.numbers[start:stop], self.forms[start:stop])

    def all_of(self, t: Number) -> Mix:
        return Mix(self.entry, (t,) * len(self.numbers), "a" * len(self.numbers))

    def outcome(self) -> tuple[tuple[Number, ...], Number]:
        """Return what each operand is cast to, and the result, or raise `PromotionError`."""
        for t in self.numbers if "checks each operand" in self.entry.quirks else ():
            if not t.weak:
                self.entry.taken(t)
        dtype, find = self.dtype and self.entry.taken(self.dtype, "dtype"), self.entry.find
        computed = find("converts")(self, dtype) if dtype else find("computes")(self)
        if not computed:
            raise PromotionError("it is not defined for these types; cast them to one wider type")
        each = computed if isinstance(computed, tuple) else (computed,) * len(self.numbers)
        return each, self.settled(find("gives")(self, each[0] if each else computed))


@memoized()
def _operand(t: Number, form: str) -> Any:
    return t if t.weak and form == "s" else Tensor(t, (1,) * (form == "a"))


@memoized()
def why_not(takes: str, t: Number, role: str) -> str:
    words = takes.split()
    kind = next((word for cls, word in _KINDS.items() if isinstance(t, cls)), "int")
    if f"-{t.name}" not in words and (kind in words or t.name in words):
        return ""
    wanted = one_of(word for word in words if word[0] != "-")
    return f"it takes no {t}{role and ' as '}{role}; cast to another {wanted} type"


@memoized(lambda *types: len(types), count=4096)
def _promoted(rules: RuleSet, *types: Any) -> Any:
    """Return the common element, or the text of a refusal, which is slow to word."""
    try:
        return element_of(rules.promote(*types))
    except PromotionError as error:
        return re.sub(r"^.*? under the", "the operands do not mix under the", str(error))


def complex_of(t: Number) -> Number:
    wide = n.complex128 if t.bits == 64 else n.complex64
    return max(t, n.weak_complex if t.weak else wide, key=category)


BASE: Final = System(
    takes={
        "* condition bins dtype svd": ANY,
        "BITWISE key": "bool int uint",
        "REAL": REAL,
        "indices sorter repeats gcd lcm": INTEGER,
        "COVARIANCE.dtype": INEXACT,
    },
    scalars={"*": ".*", "getitem STORE": "a.?"},
    promotes={
        "*": Mix.weakly,
        "MOVE": lambda m: m.alike() or m.weakly(),
        "FIRST": lambda m: m.numbers[0],
    },
    computes={
        "*": lambda m: m.common,
        "EACH": lambda m: tuple(map(m.settled, m.numbers)) or m.common,
        "NEW": lambda m: m.concrete(n.weak_float),
        "MATH LINALG FFT": lambda m: m.operator("float_math"),
        "DIVIDE MEAN SPACE COVARIANCE": lambda m: m.operator("divide", 2),
        "SUM": lambda m: m.operator("sum"),
        "ABS": lambda m: m.operator("abs") and m.numbers[0],
    },
    converts={"*": lambda m, t: t},
    gives={
        "*": lambda m, t: t,
        "ABS": lambda m, t: m.all_of(t).operator("abs"),
        "bitwise_count": lambda m, t: n.uint8,
        "TO_BOOL": lambda m, t: n.bool_,
        "TO_INDEX": lambda m, t: m.concrete(n.weak_int),
        "TO_REAL": lambda m, t: real_part(t),
        "TO_COMPLEX": lambda m, t: complex_of(t),
    },
)
