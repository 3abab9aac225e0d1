"""MLIR's builtin types, as text."""

import functools
from collections.abc import Iterable, Iterator
from typing import Final

from typeir._formats.float_format import NAMED_FORMATS
from typeir._support.coercion import as_flag
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.writer import render
from typeir._text.printing import listed
from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.meta_types import NoneType
from typeir._types.numbers import BFloat, Bool, Complex, Float, Int, Number, UInt, float_of
from typeir._types.objects import Function, Tuple
from typeir._types.quantized import Affine
from typeir._types.tensors import Ref, Tensor, Vector
from typeir.dialects._dialect import Dialect, is_sized_integer
from typeir.dialects._mlir_quant import check_blocks, spell_uniform, with_rank
from typeir.dialects._mlir_reader import Reader, holds, is_several_results
from typeir.kernel import Index, Opaque

_PREFIXES: Final[dict[type[Number], str]] = {Int: "i", UInt: "ui", Float: "f", BFloat: "bf"}


def _number(t: Number) -> str:
    if isinstance(t, Bool):
        return "i1"
    if isinstance(t, Int) and t.bits == 1:
        return "si1"
    if isinstance(t, Complex):
        return f"complex<{_number(t.component)}>"
    variant = t.variant if isinstance(t, Float) else None
    return f"{_PREFIXES[type(t)]}{t.bits}{(variant or '').upper()}"


class _MLIR(Dialect[str]):
    def read(self, spelling: str, *, opaque: bool = False) -> Type:
        """Return the type of MLIR's text. Raises `UnsupportedTypeError` if there is none.

        With `opaque`, each part that typeir lacks, or would write back as another type, is a
        `kernel.Opaque`. So `spell` gives the same MLIR type again.
        """
        if opaque is False:
            try:  # Not through super(), which would double the time for a number.
                return self._readings[type(spelling)][spelling]
            except (KeyError, TypeError):
                pass
        if as_flag(opaque, "opaque") and isinstance(spelling, str):
            return self._read_text(spelling, opaque=True)
        return self._read_other(spelling)

    def _read_text(self, text: str, opaque: bool = False) -> Type:
        return Reader(text, opaque, _WORDS, self._write, self._cannot_read).read()

    def _spell_other(self, t: Type) -> str:
        def pieces(part: Type) -> Iterable[str | Type]:
            if type(part) is Opaque and part.dialect == "mlir":
                # A user may have given it any text. Reading that shows that it is one whole type.
                return [self._write(self._read_text(part.text, opaque=True))]
            try:
                return list(self._pieces(t, part))
            except InvalidTypeError as error:  # Its scales or blocks are not as MLIR has them.
                raise self._cannot_spell(part, f": {error}") from None

        return render([t], pieces)

    def _write(self, t: Type) -> str:
        """Spell a type that the reader made."""
        return render([t], functools.partial(self._pieces, t))

    def _pieces(self, root: Type, t: Type) -> Iterator[str | Type]:
        kind = "memref" if isinstance(t, Ref) else "tensor"
        match t:
            case _ if t in self._spellings:
                yield self._spellings[t]
            case _ if is_sized_integer(t):
                yield _number(t)
            case _ if t._schema.user_defined:
                raise self._lacks(t, root)
            case Opaque("mlir", text):
                yield text
            case Affine():
                yield spell_uniform(t, self.spell)
            case Vector(Type() as element, int(lanes)) if holds("vector", element):
                yield from (f"vector<{lanes}x", element, ">")
            case Tensor(Type() as element, shape) if holds(kind, element):
                check_blocks(t)
                sizes = "*" if shape is None else [s if isinstance(s, int) else "?" for s in shape]
                opening = f"{kind}<" + "".join(f"{size}x" for size in sizes)
                yield from (opening, with_rank(element, t.rank), ">")
            case Tuple(elements=tuple() as elements):
                yield from ("tuple<", *listed(elements), ">")
            case Function(tuple() as parameters, Type() as result):
                yield from ("(", *listed(parameters), ") -> ", *_results(result))
            case _:
                raise self._lacks(t, root)

    def _lacks(self, part: Type, root: Type) -> Exception:
        within = "" if part is root else f", in {brief(root)}"
        advice = self._advice(part) if isinstance(part, Number) else ""
        return self._cannot_spell(part, within + advice)


def _results(result: Type) -> list[str | Type]:
    """A tuple is a function's several results. In brackets, one result would be no tuple."""
    if is_several_results(result):
        return ["(", *listed(result.children), ")"]
    is_opaque_function = isinstance(result, Opaque) and result.text.lstrip().startswith("(")
    return ["(", result, ")"] if is_opaque_function or isinstance(result, Function) else [result]


# MLIR's builtin dialect, as xDSL 0.75 has it. The signless integers stand for the signed ones.
mlir: Final = _MLIR(
    "mlir",
    {
        **{t: _number(t) for t in n.NUMBER_TYPES},
        Index(): "index",
        NoneType(): "none",
        float_of(NAMED_FORMATS["tf32"]): "tf32",
    },
    {f"s{_number(t)}": t for t in n.NUMBER_TYPES if isinstance(t, Int)},
)
_WORDS: Final = {word: t for word, matches in mlir._folded.items() for t in matches}
