"""The words that start a type's text, and what each means. The parser knows no others."""

import math
from collections.abc import Iterable

import attrs

from typeir._support.errors import InvalidTypeError
from typeir._types.base import Type
from typeir._types.notation import Form, fold


@attrs.frozen(eq=False)
class Word:
    """A word, as it is best spelled, with the constant that it is or the forms that it starts."""

    spelling: str
    constant: Type | None = None
    forms: tuple[tuple[type[Type], Form], ...] = ()


WORDS: dict[str, Word] = {}
"""By folded spelling."""

VALUE_CONSTANTS: dict[str, object] = {
    "true": True,
    "false": False,
    "inf": math.inf,
    "nan": math.nan,
}
VALUE_WORDS = frozenset({*VALUE_CONSTANTS, "dim"})
"""The words of the values in users' types, which no class can take."""


def add_constant(t: Type, spellings: Iterable[str]) -> None:
    """Make each spelling mean `t`."""
    for spelling in spellings:
        WORDS.setdefault(fold(spelling), Word(spelling, constant=t))


def add_forms(cls: type[Type], forms: Iterable[Form]) -> None:
    """Make each form build `cls`. Classes may share a first word, as `Object:RefKey` does."""
    for form in forms:
        first = str(form[0]).strip()
        word = WORDS.get(fold(first), Word(first))
        WORDS[fold(first)] = attrs.evolve(word, forms=(*word.forms, (cls, form)))


def add_user_class(cls: type[Type], forms: Iterable[Form]) -> None:
    """Make each form build `cls`, whose name must be new, unless `cls` is being defined again."""
    name = fold(cls.__name__)
    word = Word(cls.__name__, forms=tuple((cls, form) for form in forms))
    # One setdefault settles a race for the name, with no lock for a fork to find taken.
    holder = Word(name) if name in VALUE_WORDS else WORDS.setdefault(name, word)
    if {_path(owner) for owner, _ in holder.forms} != {_path(cls)}:
        raise InvalidTypeError(
            f"cannot define {cls.__name__}: the name {holder.spelling} is taken, and text ignores "
            "letter case and underscores; give the class another name"
        )
    WORDS[name] = word


def _path(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"
