"""The exceptions, and how their messages word a value, a name, a choice or a place."""

import functools
import re
import reprlib
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from typeir._support.symbolic import is_symbolic

BRIEF_WIDTH = 120

# ASCII only, so that stored text does not depend on Python's Unicode version.
# `None` is kept for an unknown dimension, as people type it.
_PLAIN_NAME = re.compile(r"(?!none\Z)[a-z_]\w*", re.ASCII | re.IGNORECASE)


Place: TypeAlias = "tuple[Place, str, int | str | None] | None"
"""The enclosing place, a noun, and perhaps an index or key. None is the whole type."""

_STEPS_SHOWN = 8


class TypeIRError(Exception):
    """The base of every error that typeir raises."""


# Array libraries disagree on whether a bad dtype or shape is a TypeError or a ValueError,
# so the errors about types are both.


class InvalidTypeError(TypeIRError, TypeError, ValueError):
    """A type or dimension cannot be built, or cannot answer what it was asked."""


class PromotionError(TypeIRError, TypeError, ValueError):
    """A rule set refuses the operands' types or shapes, or no rule set has the name."""


class UnsupportedTypeError(TypeIRError, TypeError, ValueError):
    """A system lacks the type, a library the function or parameter, or a pass the construct."""


class InferenceError(TypeIRError, TypeError, ValueError):
    """Types, shapes or dimensions that must agree do not.

    In a call, `argument` is the one at fault: its position from 1, or its name if it was not
    passed by position. `expected` and `got` are the types, sizes or values that disagree. Each is
    None where there is no such thing. `origin` is that of `Sizes.at`, where the fault came from.
    """

    argument: int | str | None = None
    expected: object = None
    got: object = None
    origin: object = None


class ParseError(TypeIRError, ValueError):
    """Text is not a type. `position` is the offset of the fault, in characters."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


class ConversionError(TypeIRError, ValueError):
    """A buffer cannot be converted. If one element is why, `index` and `value` give it."""

    def __init__(
        self, message: str, index: int | None = None, value: complex | None = None
    ) -> None:
        super().__init__(message)
        self.index = index
        self.value = value


def one_of(choices: Iterable[object]) -> str:
    """List the choices as prose: `8, 16 or 32`."""
    *rest, last = map(str, choices)
    return f"{', '.join(rest)} or {last}" if rest else last


def counted(count: int, noun: str) -> str:
    """Return a phrase such as `1 tensor` or `1,000 tensors`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def suggestion(word: str, known: Mapping[str, str]) -> str:
    """Return `; did you mean X?` for the key of `known` nearest to `word`, or nothing."""
    import difflib  # Slow to import, and needed only for errors.

    nearest = difflib.get_close_matches(word[:100], known, n=1, cutoff=0.7)
    return f"; did you mean {known[nearest[0]]}?" if nearest else ""


def quote(name: str) -> str:
    """Return a plain identifier as it is, and any other name as a Python string literal."""
    return name if _PLAIN_NAME.fullmatch(name) else repr(name)


def printable(text: str) -> str:
    """Escape whatever a terminal would act on instead of showing."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class _ShortRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 2
        self.maxstring = self.maxother = BRIEF_WIDTH // 2

    def repr_instance(self, x: object, level: int) -> str:
        if not is_symbolic(x):
            return super().repr_instance(x, level)
        # A SymInt prints as a bare name, which would not show why it is refused.
        text = "" if hasattr(type(x), "shape") else f" {super().repr_instance(x, level)}"
        way_out = "use a name such as 'N' for a size that varies, or int(...) to fix it on purpose"
        return f"the symbolic {type(x).__name__}{text} ({way_out})"

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to print an integer of thousands of digits.
        return repr(x) if x.bit_length() <= 128 else f"an integer of {x.bit_length():,} bits"


@functools.singledispatch
def brief(value: object) -> str:
    """Describe any value for an error message, in one short line."""
    return printable(_ShortRepr().repr(value))


def in_words(place: Place) -> str:
    """Return a place as in `argument 2, dimension 0`."""
    steps = []
    while place is not None:
        place, noun, index = place
        key = quote(index[:BRIEF_WIDTH]) if isinstance(index, str) else index
        steps.append(noun if index is None else f"{noun} {key}")
    steps.reverse()
    if len(steps) > _STEPS_SHOWN:
        steps[_STEPS_SHOWN // 2 : -_STEPS_SHOWN // 2] = ["..."]
    return ", ".join(steps)


def error_at(
    place: Place, cause: str, expected: object = None, got: object = None
) -> InferenceError:
    """Return the error for a fault at a place, between what was expected and what was there."""
    error = InferenceError(cause if place is None else f"{in_words(place)}: {cause}")
    error.expected, error.got = expected, got
    while place is not None:
        place, noun, index = place
        if noun == "argument":
            error.argument = index
    return error
