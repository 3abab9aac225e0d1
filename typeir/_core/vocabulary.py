"""The words that start a type's text, and what each means. The parser knows no others."""

import math
import threading
from collections.abc import Iterable

import attrs

from typeir._core.base import Type
from typeir._core.errors import InvalidTypeError
from typeir._core.notation import Form, fold


@attrs.frozen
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

_lock = threading.Lock()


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
    """Make each form build `cls`, whose name must be new."""
    name = fold(cls.__name__)
    with _lock:
        if name in WORDS or name in VALUE_WORDS:
            taken = WORDS[name].spelling if name in WORDS else name
            raise InvalidTypeError(
                f"cannot define {cls.__name__}: the name {taken} is taken, and text ignores "
                "letter case and underscores; give the class another name"
            )
        add_forms(cls, forms)
