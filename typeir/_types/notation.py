"""The templates of a class's text, which the printer and the parser both follow.

In a template such as `Func[({parameters:types}), {result}]`, a field is in braces, with the kind
of text that it holds after a colon. A field of no kind holds one type.
"""

import enum
import re

import attrs


class Content(enum.Enum):
    """The kinds of text that a field can hold."""

    TYPE = "Int32"
    TYPES = "Int32, Int32, Bool"
    RUNS = "Int32*2,Bool"
    TERMINATED = "Int32,Bool,"
    ENTRIES = "[a,b,],[Int32,Bool]"
    MEMBERS = "a: Int32, b: Bool"
    BOUND = "Float, or (Int32, Bool)"
    NAME = "axis, or 'any text'"
    COUNT = "4"
    DIMS = "N,3,?"
    SHAPE = "(N,3,?), or ?"
    LAYOUT = "NCHW, or ?"
    VALUE = "whatever a field of a user's class holds"

    __hash__ = object.__hash__  # An enum's own is written in Python, and slows the parser.


class Hole:
    """What stands in a signature for a type, a value or some dimensions, and has its own text."""

    __slots__ = ()


@attrs.frozen
class Slot:
    """The place of one field in a template."""

    field: str
    content: Content


Form = tuple[str | Slot, ...]
"""A template, split into slots and literal tokens. The tokens keep their spaces."""

_PART = re.compile(r"\{(\w+):?(\w*)\}|(\w+ ?| ?[^\w{] ?)")


def compile_form(template: str) -> Form:
    parts = _PART.findall(template)
    return tuple(
        text or Slot(field, Content[(kind or "type").upper()]) for field, kind, text in parts
    )


def qualified(form: Form, namespace: str) -> Form:
    """Return a form with `namespace` and a dot before its first word, if there is a namespace."""
    return (f"{namespace}.{form[0]}", *form[1:]) if namespace else form


def fields_of(form: Form) -> frozenset[str]:
    """Return the names of the fields that a form writes."""
    return frozenset(part.field for part in form if isinstance(part, Slot))


def fold(word: str) -> str:
    """Return a word as the parser compares it: without case, underscores or spaces."""
    return word.strip().casefold().replace("_", "")
