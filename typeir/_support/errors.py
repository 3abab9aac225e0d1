"""The exceptions, and the wording that their messages share."""

from collections.abc import Iterable, Mapping


class TypeIRError(Exception):
    """The base of every error that typeir raises."""


# Array libraries disagree on whether a bad dtype or shape is a TypeError or a ValueError,
# so the errors about types are both.


class InvalidTypeError(TypeIRError, TypeError, ValueError):
    """A type or dimension cannot be built, or cannot answer what it was asked."""


class PromotionError(TypeIRError, TypeError, ValueError):
    """A rule set has no common type for the operands."""


class UnsupportedTypeError(TypeIRError, TypeError, ValueError):
    """The type is valid, but the other system has nothing like it."""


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
