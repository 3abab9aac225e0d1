"""The words that start a type's text, and which class gets a name that several have."""

import importlib
import math
from collections.abc import Iterable

import attrs

from typeir._support.errors import InvalidTypeError
from typeir._types.base import Type
from typeir._types.notation import Form, fold

NAMESPACES = {"kernel": "typeir.kernel", "quant": "typeir._types.quantized"}
"""typeir's own namespaces, each with the module that `parse` loads when it meets a new word."""


@attrs.frozen(eq=False)
class Word:
    """A word, as it is best spelled, with the constant that it is or the forms that it starts."""

    spelling: str
    constant: Type | None = None
    forms: tuple[tuple[type[Type], Form], ...] = ()

    @property
    def owner(self) -> type[Type]:
        return self.forms[0][0]


WORDS: dict[str, Word] = {}
"""typeir's own words, by folded spelling, such as `tensor` or `kernel.pointer`."""

# By folded spelling, and then by the module and qualified name of the class. A class with a
# namespace is under both its spellings. Each change is one dict operation, so none needs a lock.
_USER_WORDS: dict[str, dict[tuple[str, str], Word]] = {}
_USER_NAMESPACES: set[str] = set()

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
    """Make each form build `cls`, in place of any class of the same module and qualified name."""
    namespace, name = cls._schema.namespace, fold(cls.__name__)
    spelling = f"{namespace}.{cls.__name__}" if namespace else cls.__name__
    reserved = Word(name) if name in VALUE_WORDS else WORDS.get(name)
    if holder := (not namespace and reserved) or _rival_of(cls, fold(spelling)):
        raise InvalidTypeError(
            f"cannot define {spelling}: the name {holder.spelling} is taken, and text ignores "
            "letter case and underscores; give the class another name, or a namespace of its "
            "own, as in @define_type(namespace='mylib')"
        )
    path = cls.__module__, cls.__qualname__
    word = Word(spelling, forms=tuple((cls, form) for form in forms))
    if namespace:
        _USER_NAMESPACES.add(fold(namespace))
        _USER_WORDS.setdefault(fold(spelling), {})[path] = word
    if not reserved:
        _USER_WORDS.setdefault(name, {})[path] = word
    # A class that moves out of a namespace gives up its name there, if another class has it too.
    for other in _USER_NAMESPACES - {fold(namespace)}:
        if len(rivals := _USER_WORDS.get(f"{other}.{name}", {})) > 1:
            rivals.pop(path, None)


def _rival_of(cls: type[Type], folded: str) -> Word | None:
    """Return the other class of the same module that prints as `cls` would."""
    for (module, name), word in _USER_WORDS.get(folded, {}).copy().items():
        if module == cls.__module__ and name != cls.__qualname__ and fold(word.spelling) == folded:
            return word
    return None


def is_namespace(word: str) -> bool:
    """Whether the text of some class has this word before a dot."""
    folded = fold(word)
    return folded in _USER_NAMESPACES or folded in NAMESPACES


def known_meanings(folded: str) -> list[Word]:
    """Return what a word means, loading nothing. More than one meaning makes it ambiguous.

    Users' classes come first, and among them those that print as this very word.
    """
    if folded in _USER_WORDS:
        words = list(_USER_WORDS[folded].copy().values())
        return [word for word in words if fold(word.spelling) == folded] or words
    return [WORDS[folded]] if folded in WORDS else []


def subpackage_meanings(folded: str) -> list[Word]:
    """Return the meaning, if any, that a bare or dotted word has in a subpackage, loading that."""
    namespace, _, name = folded.rpartition(".")
    for package, module in NAMESPACES.items():
        if namespace in ("", package):
            if (key := f"{package}.{name}") not in WORDS:
                importlib.import_module(module)
            if key in WORDS:
                return [WORDS[key]]
    return []


def known_spellings() -> dict[str, str]:
    """Return the best spelling of each folded word that is known so far."""
    words = {folded: word for folded in [*WORDS, *_USER_WORDS] for word in known_meanings(folded)}
    bare = {folded.rpartition(".")[2]: word for folded, word in words.items()}
    return {folded: word.spelling for folded, word in (bare | words).items()}
