"""Finding a list that is too long in text, in a fraction of the time that parsing it would take."""

import re

from typeir._support import limits

STRING = r"""(?:'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+")"""
_OPENERS = "([{<"
_STRUCTURE = re.compile(rf"{STRING}|->|[][(){{}}<>]|\Z")


def overlong_list(text: str) -> tuple[str, int] | None:
    """If commas alone show too many elements, in one list or in all, return why and where."""
    if text.count(",") < limits.MAX_ELEMENTS:
        return None
    enclosing: list[tuple[int, int]] = []
    opener = commas = total = done = 0
    for match in _STRUCTURE.finditer(text):
        start, end = match.span()
        commas += text.count(",", done, start)
        # A last comma may have no element after it.
        if commas > limits.MAX_ELEMENTS or (
            commas == limits.MAX_ELEMENTS and not _ends_list(text, done, match)
        ):
            return limits.TOO_MANY_ELEMENTS, opener
        done = end
        if end - start == 1 and match[0] in _OPENERS:
            enclosing.append((opener, commas))
            opener, commas = start, 0
        elif end - start == 1 and enclosing:
            if commas > limits.MAX_RANK:  # A shorter list may be a shape, which does not count.
                total += commas
            if total > limits.MAX_PARSED_ELEMENTS:
                return limits.TOO_MANY_PARSED, opener
            opener, commas = enclosing.pop()
    return None


def _ends_list(text: str, done: int, match: re.Match[str]) -> bool:
    return match[0] in ")]}>" and text[done : match.start()].rstrip().endswith(",")
