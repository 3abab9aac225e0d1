"""What may have been meant by text that is no type."""

import re

from typeir._support.errors import one_of, suggestion
from typeir._support.writer import brief, printable
from typeir._types.notation import fold
from typeir._types.number_table import float8_e4m3, float8_e4m3fn
from typeir._types.numbers import MAX_WIDTH
from typeir._types.vocabulary import Word, known_spellings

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


def why_ambiguous(name: str, rivals: list[Word]) -> str:
    """Return the error message for a name that several users' classes have."""
    classes = one_of(f"{word.owner.__module__}.{word.owner.__qualname__}" for word in rivals)
    texts = {fold(word.spelling): word.spelling for word in rivals}
    remedy = (
        f"write {one_of(texts.values())}"
        if len(texts) == len(rivals)
        else "leave the class whose text you have stored as it is, and give each other one a "
        "namespace of its own, as in @define_type(namespace='mylib')"
    )
    return printable(f"{name} may be the class {classes}; {remedy}")


def why_unknown(word: str) -> str:
    """Return the error message for a word that is not in the vocabulary."""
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
