"""What a word in text means, or else what may have been meant by it."""

import contextlib
import enum
import functools
import itertools
import operator
import re
import sys
import typing

from typeir._formats.float_format import NAMED_FORMATS
from typeir._support.errors import brief, one_of, quote, suggestion
from typeir._support.lexer import Lexer
from typeir._types.base import Type
from typeir._types.notation import fold
from typeir._types.number_table import float8_e4m3, float8_e4m3fn
from typeir._types.numbers import MAX_WIDTH, Int, UInt, float_of
from typeir._types.vocabulary import (
    Word,
    is_namespace,
    known_meanings,
    known_spellings,
    subpackage_meanings,
)

Item = typing.TypeVar("Item")

_INTEGER = re.compile(r"(?:(?P<signed>i|si|int)|u|ui|uint)(?P<bits>[1-9][0-9]?)")
_NAMED = {fold(name): layout for name, layout in NAMED_FORMATS.items()}
# Other languages' words. They are hints and not aliases, as some differ between languages.
_FOREIGN = {
    "half": "Float16",
    "single": "Float32",
    "double": "Float64",
    "short": "Int16",
    "long": "Int64",
    "dict": "Dictionary",
    "dynamic": "Dynamic Tuple or Dynamic List",
}
EXAMPLES = "; a type is like f32 or Tensor[f32,(2,N)], and a dialect reads another system's text"


def meaning_of(lexer: Lexer, word: str, start: int) -> Word:
    """Return the one meaning of a bare or dotted word, which began at `start`."""
    meanings = known_meanings(folded := fold(word))
    if not meanings and (number := _number_named(folded)):
        return Word(word, constant=number)
    meanings = meanings or subpackage_meanings(folded)
    if len(meanings) != 1:
        lexer.fail(_why_ambiguous(word, meanings) if meanings else _why_unknown(word), start)
    return meanings[0]


def _number_named(folded: str) -> Type | None:
    """Return the number that a word means where no class has that name, if any."""
    if folded in _NAMED:
        return float_of(_NAMED[folded])
    match = _INTEGER.fullmatch(folded)
    if match is None or int(match["bits"]) > MAX_WIDTH or folded == "i1":  # MLIR's i1 is a bool.
        return None
    return (Int if match["signed"] else UInt)(int(match["bits"]))


def _why_ambiguous(name: str, rivals: list[Word]) -> str:
    classes = one_of(f"{word.owner.__module__}.{word.owner.__qualname__}" for word in rivals)
    texts = {fold(word.spelling): word.spelling for word in rivals}
    remedy = (
        f"write {one_of(texts.values())}"
        if len(texts) == len(rivals)
        else "leave the class whose text you have stored as it is, and give each other one a "
        "namespace of its own, as in @define_type(namespace='mylib')"
    )
    return f"{name} may be the class {classes}; {remedy}"


def _why_unknown(word: str) -> str:
    if fold(word) in ("e4m3", "f8e4m3", "fp8e4m3"):
        choices = (f"{t.name} (largest value {t.max:g})" for t in (float8_e4m3fn, float8_e4m3))
        return f"{brief(word)} is ambiguous: write {one_of(choices)}; most tools mean the first"
    return f"unknown type {brief(word)}{_hint_for(fold(word))}"


def _hint_for(unknown: str) -> str:
    if unknown == "i1":
        return "; in MLIR that is a bool, so write Bool or Int[1]"
    if re.fullmatch(r"(s?i|ui?|u?int)[0-9]+", unknown):
        return f"; an integer has 1 to {MAX_WIDTH} bits, as Int32 and UInt[24] do"
    spellings = known_spellings()
    if sized := re.fullmatch(r"([a-z]{1,20})[0-9]{1,20}", unknown):
        # The variants of float8, or else the other widths of float7.
        for pattern in (unknown + r"\D.*", sized[1] + r"\d+"):
            if alike := [text for word, text in spellings.items() if re.fullmatch(pattern, word)]:
                return f"; use {one_of(alike)}"
    return suggestion(unknown, spellings | _FOREIGN) or EXAMPLES


def read_member(lexer: Lexer, owner: type[Type], prefix: str, start: int) -> enum.Enum | None:
    """Read the member that follows `prefix.`, or read nothing if it is a namespace's class."""
    known = {*owner._schema.enums, *_declared_enums(owner)}
    enums = _named(prefix, [(e.__name__, e) for e in known])
    name_start, name = lexer.position, lexer.name()
    members = [member for e in enums for member in _named(name, list(e.__members__.items()))]
    if is_namespace(prefix) and (not members or lexer.token == "["):
        lexer.seek(name_start)
        return None
    if len(enums) != 1:
        problem = "has two enums" if enums else "has no field annotated with an enum"
        lexer.fail(f"{owner.__name__} {problem} named {brief(prefix)}", start)
    if len(members) != 1:
        choices = one_of(map(quote, enums.pop().__members__))
        lexer.fail(f"expected {choices}, got {brief(name)}", name_start)
    return members[0]


def _named(name: str, pairs: list[tuple[str, Item]]) -> set[Item]:
    """Return the items of exactly this name, or else those that have it in any letter case."""
    exact = {item for key, item in pairs if key == name}
    return exact or {item for key, item in pairs if key.casefold() == name.casefold()}


@functools.cache
def _declared_enums(owner: type[Type]) -> list[type[enum.Enum]]:
    """Return the enums in a class's annotations and defaults, so that a new process knows them."""
    scopes = [s for cls in owner.__mro__ for s in (cls, sys.modules.get(str(cls.__module__)))]
    pending: list[object] = [x for f in owner._schema.fields for x in (f.type, type(f.default))]
    for annotation in pending:
        text = getattr(annotation, "__forward_arg__", annotation)
        if not isinstance(text, str):
            pending += typing.get_args(annotation)
            continue
        # A postponed annotation need not evaluate, so each name in it is looked up on its own.
        for path, scope in itertools.product(re.findall(r"[\w.]+", text), scopes):
            with contextlib.suppress(AttributeError):
                found = operator.attrgetter(path)(scope)
                if not isinstance(found, str) and not any(found is x for x in pending):
                    pending.append(found)
    return [a for a in pending if isinstance(a, type) and issubclass(a, enum.Enum)]
