"""The forms that start with one word, merged into a state machine with one token of lookahead."""

from __future__ import annotations

import functools

import attrs

from typeir._types.base import Type
from typeir._types.notation import Slot, fold
from typeir._types.vocabulary import Word


@attrs.define
class State:
    """A point in the text of a type, and the ways to go on from it."""

    literals: dict[str, State] = attrs.Factory(dict)
    """By folded token. A literal is tried before the slot."""
    spelling: str = ""
    """The literal that leads here."""
    slot: tuple[Slot, State] | None = None
    """The field to read, under the name of its argument, and what follows it."""
    builds: type[Type] | None = None
    """The class to call, if the text may end here."""


@functools.cache
def start_state(word: Word) -> State:
    """Return the state after a word of the vocabulary."""
    start = State()
    for cls, form in word.forms:
        arguments = {field.name: str(field.alias) for field in cls._schema.fields}
        state = start
        for part in form[1:]:
            if isinstance(part, str):
                state = state.literals.setdefault(fold(part), State(spelling=part.strip()))
            else:
                state.slot = state.slot or (Slot(arguments[part.field], part.content), State())
                state = state.slot[1]
        state.builds = cls
    return start
