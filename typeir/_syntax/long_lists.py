"""Finding a list that is too long in text, in a fraction of the time that parsing it would take."""

import re

from typeir._core.limits import MAX_ELEMENTS

STRING = r"""(?:'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+")"""
_OPENERS = "([{<"
_STRUCTURE = re.compile(rf"{STRING}|->|[][(){{}}<>]|\Z")


def overlong_list(text: str) -> int | None:
    """Return the offset of a bracket that holds more elements than the limit, if one does."""
    if text.count(",") < MAX_ELEMENTS:
        return None
    enclosing: list[tuple[int, int]] = []
    opener = commas = done = 0
    for match in _STRUCTURE.finditer(text):
        start, end = match.span()
        commas += text.count(",", done, start)
        # A last comma may have no element after it.
        if commas >= MAX_ELEMENTS + (commas == MAX_ELEMENTS and _ends_list(text, done, match)):
            return opener
        done = end
        if end - start == 1 and match[0] in _OPENERS:
            enclosing.append((opener, commas))
            opener, commas = start, 0
        elif end - start == 1 and enclosing:
            opener, commas = enclosing.pop()
    return None


def _ends_list(text: str, done: int, match: re.Match[str]) -> bool:
    return match[0] in ")]}>" and text[done : match.start()].rstrip().endswith(",")
