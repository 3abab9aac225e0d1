"""Reading the numbers that are not built in: `Int[24]`, `Float[e8m10]`, and words like `i24`."""

import re
from typing import Final

from typeir._formats.variants import NAMED_FORMATS, VARIANT_SYNTAX, read_variant
from typeir._support.errors import InvalidTypeError
from typeir._support.lexer import Lexer
from typeir._types.base import Type
from typeir._types.notation import fold
from typeir._types.numbers import MAX_WIDTH, Float, Int, Number, UInt, float_of

OPEN_CLASSES: Final = (Int, UInt, Float)
"""The classes whose name may be followed by a format in brackets."""

_INTEGER = re.compile(r"(?:(?P<signed>i|si|int)|u|ui|uint)(?P<bits>[1-9][0-9]?)")
_NAMED = {fold(name): layout for name, layout in NAMED_FORMATS.items()}
_MAX_TOKENS = 16


def number_named(folded: str) -> Number | None:
    """Return the number that a word means where no class has that name, if any."""
    if folded in _NAMED:
        return float_of(_NAMED[folded])
    match = _INTEGER.fullmatch(folded)
    if match is None or int(match["bits"]) > MAX_WIDTH or folded == "i1":  # MLIR's i1 is a bool.
        return None
    return (Int if match["signed"] else UInt)(int(match["bits"]))


def read_format(lexer: Lexer, cls: type[Type]) -> Type:
    """Read the brackets after the name of one of `OPEN_CLASSES`."""
    lexer.expect("[")
    start = lexer.position
    try:
        t = _read_float(lexer) if cls is Float else cls(*[lexer.integer("a width, such as 24")])
    except InvalidTypeError as error:
        lexer.fail(str(error), start)
    lexer.expect("]")
    return t


def _read_float(lexer: Lexer) -> Float:
    start = lexer.position
    tokens: list[str] = []
    while lexer.token not in ("]", "") and len(tokens) < _MAX_TOKENS:
        tokens.append(lexer.advance().lower())
    layout = read_variant(" ".join(tokens).removesuffix(","))
    if layout is None:
        lexer.fail(f"a float's format is {VARIANT_SYNTAX}", start)
    return float_of(layout)
