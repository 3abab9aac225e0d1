"""A dialect: one table, read in both directions."""

import copyreg
import enum
import re
import sys
from collections.abc import Hashable, Mapping
from typing import Any, Generic, TypeGuard, TypeVar

from typeir._support.coercion import as_name, exact_int
from typeir._support.errors import (
    InvalidTypeError,
    UnsupportedTypeError,
    brief,
    one_of,
    printable,
    suggestion,
)
from typeir._types.base import Type, require_type
from typeir._types.number_table import WEAK_TYPES, float32
from typeir._types.numbers import Int, Number, UInt, is_concrete
from typeir._types.tensors import Tensor, Vector

Spelling = TypeVar("Spelling", bound=Hashable)

_TOKEN = re.compile(r"[\w.]+|\S")
_TABLES = ("_name", "_spellings", "_aliases", "_readings", "_folded")


class Dialect(Generic[Spelling]):
    """One system's names for types: `Dialect("wgsl", {float16: "f16"}, aliases={"half": float16})`.

    A spelling is any hashable value, and names one type. `aliases` are read, but never written.
    `spellings` maps each type to its name. Raises `InvalidTypeError` if two types have one
    spelling.
    """

    def __init__(
        self,
        name: str,
        spellings: Mapping[Any, Spelling],
        aliases: Mapping[Spelling, Type] | None = None,
    ) -> None:
        self._name = as_name(name)
        for table in (spellings, aliases or {}):
            if not isinstance(table, Mapping):
                raise InvalidTypeError(f"spellings and aliases are mappings, got {brief(table)}")
        self._spellings: dict[Type, Spelling] = dict(spellings)
        self._aliases = dict(aliases or {})
        # By class first, or True and 1.0 would be found under the key of 1.
        self._readings: dict[type, dict[object, Type]] = {}
        self._folded: dict[str, dict[Type, str]] = {}
        for t, spelling in self._spellings.items():
            self._add(spelling, t)
        for spelling, t in self._aliases.items():
            self._add(spelling, t)

    @property
    def name(self) -> str:
        """The name of the system."""
        return self._name

    @property
    def types(self) -> tuple[Type, ...]:
        """The types in the table. Some dialects also spell types that it cannot list."""
        return tuple(self._spellings)

    def spell(self, t: Type) -> Spelling:
        """Return the system's name for `t`. Raises `UnsupportedTypeError` if it has none."""
        try:
            return self._spellings[t]
        except (KeyError, TypeError):
            pass
        return self._spell_other(require_type(t, "the argument of spell"))

    def read(self, spelling: Spelling) -> Type:
        """Return the type of one of the system's names. Raises `UnsupportedTypeError` if none."""
        try:
            return self._readings[type(spelling)][spelling]
        except (KeyError, TypeError):
            pass
        return self._read_other(spelling)

    def __repr__(self) -> str:
        return f"<Dialect {self._name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if getattr(sys.modules["typeir.dialects"], self._name, None) is self:
            import pkgutil  # Slow to import, and needed only here.

            return pkgutil.resolve_name, (f"typeir.dialects:{self._name}",)
        # Not through the constructor, which a subclass may have changed.
        own = {key: value for key, value in vars(self).items() if key not in _TABLES}
        state = self._name, self._spellings, self._aliases, own
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]

    def __setstate__(self, state: tuple[Any, Any, Any, dict[str, Any]]) -> None:
        Dialect.__init__(self, *state[:3])
        vars(self).update(state[3])

    def _add(self, spelling: object, t: Type) -> None:
        require_type(t, "each key of spellings and each value of aliases")
        try:
            earlier = self._readings.setdefault(type(spelling), {}).setdefault(spelling, t)
        except TypeError:
            raise InvalidTypeError(f"a spelling must be hashable, got {brief(spelling)}") from None
        if earlier is not t:
            raise InvalidTypeError(
                f"a spelling names one type, but {brief(spelling)} is given for both "
                f"{brief(earlier)} and {brief(t)}"
            )
        if isinstance(spelling, str):
            self._folded.setdefault(self._fold(spelling), {}).setdefault(t, spelling)
        elif isinstance(spelling, enum.IntEnum):
            self._add(spelling.value, t)

    def _fold(self, text: str) -> str:
        """Return what the ways of typing one name have in common."""
        return " ".join(_TOKEN.findall(text.casefold()))

    def _spell_other(self, t: Type) -> Spelling:
        """Spell a type that is not in the table."""
        raise self._cannot_spell(t, self._advice(t))

    def _read_other(self, spelling: object) -> Type:
        """Read what is not in the table as it stands."""
        if isinstance(spelling, str) and self._folded:
            return self._read_text(spelling)
        number = exact_int(spelling)
        if t := self._readings.get(int, {}).get(number):
            return t
        if type(spelling if number is None else number) in self._readings or not self._spellings:
            raise self._cannot_read(spelling)
        example = brief(self._spellings.get(float32, next(iter(self._spellings.values()))))
        raise self._cannot_read(spelling, f"; its spellings are like {example}")

    def _read_text(self, text: str) -> Type:
        if t := self._readings.get(str, {}).get(text.strip()):
            return t
        folded = self._fold(text)
        matches = self._folded.get(folded, {})
        if len(matches) == 1:
            return next(iter(matches))
        if matches:
            raise self._cannot_read(text, f"; it could be {one_of(map(brief, matches.values()))}")
        known = {key: brief(next(iter(names.values()))) for key, names in self._folded.items()}
        raise self._cannot_read(text, suggestion(folded, known))

    def _advice(self, t: Type) -> str:
        """Say what the table has in the place of `t`, if that helps."""
        if t in WEAK_TYPES:
            return "; rules.concrete(t) gives a weak type a width"
        if isinstance(t, Number) and t.bits is None:
            return "; use a type with a width, such as float32"
        if isinstance(t, Tensor) and t.element in self._spellings:
            return "; spell its element"
        if isinstance(t, Vector):
            vectors = [v for v in self._spellings if isinstance(v, Vector)]
            if lanes := [v.lanes for v in vectors if v.element is t.element]:
                return f"; its vectors of {brief(t.element)} have {one_of(lanes)} lanes"
        return ""

    def _cannot_spell(self, t: Type, why: str = "") -> UnsupportedTypeError:
        return UnsupportedTypeError(f"{printable(self._name)} has no type for {brief(t)}{why}")

    def _cannot_read(self, spelling: object, why: str = "") -> UnsupportedTypeError:
        name = printable(self._name)
        return UnsupportedTypeError(f"cannot read {brief(spelling)} as a type of {name}{why}")


def is_sized_integer(t: object) -> TypeGuard[Int | UInt]:
    """Whether `t` is `Int(n)` or `UInt(n)`, which some systems spell for every n."""
    return isinstance(t, Int | UInt) and is_concrete(t)
