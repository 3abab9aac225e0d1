"""Rewrite api.md from the public names and their docstrings: `python -m docs.api_reference`."""

import enum
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.public_api import MODULES, has_constructor, members, parameters, public_names

PAGE = Path(__file__).with_name("api.md")
OPENING = """\
<!-- Written by docs/api_reference.py. -->

# API reference

These are all of the public names. A module or name that starts with `_` may change in any release.
"""


def is_constant(value: object) -> bool:
    """Whether a public name has no docstring of its own."""
    return not (inspect.isclass(value) or inspect.isroutine(value))


def entry(name: str, value: Any) -> Iterator[str]:
    """Yield the paragraphs for one function or class."""
    is_class = inspect.isclass(value)
    yield f"### `{name}{parameters(value) if not is_class or has_constructor(value) else ''}`"
    yield inspect.getdoc(value)
    if is_class and issubclass(value, enum.Enum):
        yield ", ".join(f"`{member}`" for member in value.__members__)
    elif is_class and (rows := [member_row(value, member) for member in members(value)]):
        yield "\n".join(rows)


def member_row(cls: type, name: str) -> str:
    """Return the item for one method, property or field."""
    member = getattr(cls, name)
    if member is None or inspect.ismemberdescriptor(member):
        return f"- `.{name}`"
    call = parameters(member) if inspect.isroutine(member) else ""
    return f"- `.{name}{call}`: {' '.join(inspect.getdoc(member).split())}"


def current_page() -> str:
    """Return the page as it should be."""
    paragraphs = [OPENING.strip()]
    for module in MODULES:
        names = public_names(module)
        paragraphs.append(f"## `{module}`")
        if constants := [f"`{name}`" for name in names if is_constant(names[name])]:
            paragraphs.append(f"Constants: {', '.join(constants)}.")
        for name, value in names.items():
            paragraphs += () if is_constant(value) else entry(name, value)
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
