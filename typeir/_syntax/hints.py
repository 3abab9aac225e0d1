"""What may have been meant by a word that is no type."""

import re

from typeir._core.errors import one_of, suggestion
from typeir._core.vocabulary import WORDS

# Other languages' words. They are hints and not aliases, as some differ between languages.
_FOREIGN = {
    "half": "Float16",
    "single": "Float32",
    "double": "Float64",
    "short": "Int16",
    "long": "Int64",
    "dict": "Dictionary",
    "dynamic": "Dynamic Tuple or Dynamic List",
    "dynamictuple": "Dynamic Tuple",
    "dynamiclist": "Dynamic List",
}


def hint_for(unknown: str) -> str:
    """Return the end of the error message for a folded word that is not in the vocabulary."""
    spellings = {folded: word.spelling for folded, word in list(WORDS.items())}
    if sized := re.fullmatch(r"([a-z]{1,20})[0-9]{1,20}", unknown):
        # The variants of float8, or else the other widths of int7.
        for pattern in (unknown + r"\D.*", sized[1] + r"\d+"):
            if alike := [text for word, text in spellings.items() if re.fullmatch(pattern, word)]:
                return f"; use {one_of(alike)}"
    nearest = suggestion(unknown, spellings | _FOREIGN)
    return nearest or "; a type is like Float32 or Tensor[f32,(2,N)]"
