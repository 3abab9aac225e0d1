"""Where in a type or a call a fault is."""

from typing import TypeAlias

from typeir._support.errors import InferenceError
from typeir._support.writer import BRIEF_WIDTH, quote

Place: TypeAlias = "tuple[Place, str, int | str | None] | None"
"""The enclosing place, a noun, and perhaps an index or key. None is the whole type."""

_STEPS_SHOWN = 8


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
