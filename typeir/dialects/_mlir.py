"""MLIR's builtin types, as text."""

import functools
from collections.abc import Iterable, Iterator
from typing import Final

from typeir._formats.variants import NAMED_FORMATS
from typeir._support.writer import brief, render, separated
from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.containers import Tuple
from typeir._types.meta_types import NoneType
from typeir._types.numbers import BFloat, Bool, Complex, Float, Int, Number, UInt, float_of
from typeir._types.objects import Function
from typeir._types.tensors import Ref, Tensor, Vector
from typeir.dialects._dialect import Dialect, is_sized_integer
from typeir.dialects._mlir_reader import Reader, is_lane, is_tensor_element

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


def _listed(opener: str, types: Iterable[Type], closer: str) -> list[str | Type]:
    return [opener, *separated(types, ", ", lambda t: (t,)), closer]


class _MLIR(Dialect[str]):
    def _spell_other(self, t: Type) -> str:
        return render([t], functools.partial(self._pieces, t))

    def _pieces(self, root: Type, t: Type) -> Iterator[str | Type]:
        match t:
            case _ if t in self._spellings:
                yield self._spellings[t]
            case _ if is_sized_integer(t):
                yield _number(t)
            case _ if t._schema.user_defined or isinstance(t, Ref):
                raise self._lacks(t, root)
            case Vector(Type() as element, int(lanes)) if is_lane(element):
                yield from (f"vector<{lanes}x", element, ">")
            case Tensor(Type() as element, shape) if is_tensor_element(element):
                sizes = "*" if shape is None else [s if isinstance(s, int) else "?" for s in shape]
                yield from ("tensor<" + "".join(f"{size}x" for size in sizes), element, ">")
            case Tuple(elements=tuple() as elements):
                yield from _listed("tuple<", elements, ">")
            case Function(tuple() as parameters, Type() as result):
                yield from _listed("(", parameters, ") -> ")
                yield from _results(result)
            case _:
                raise self._lacks(t, root)

    def _lacks(self, part: Type, root: Type) -> Exception:
        within = "" if part is root else f", in {brief(root)}"
        advice = self._advice(part) if isinstance(part, Number) else ""
        return self._cannot_spell(part, within + advice)

    def _read_text(self, text: str) -> Type:
        return Reader(text, _words(self), self._cannot_read).read()


@functools.cache  # Not cached_property, which on Python 3.11 has a lock that a fork can find taken.
def _words(dialect: _MLIR) -> dict[str, Type]:
    return {word: t for word, matches in dialect._folded.items() for t in matches}


def _results(result: Type) -> list[str | Type]:
    """A tuple is a function's several results. In brackets, one result would be no tuple."""
    if type(result) is Tuple and result.elements is not None and len(result.elements) != 1:
        return _listed("(", result.elements, ")")
    return ["(", result, ")"] if isinstance(result, Function) else [result]


# MLIR's builtin dialect, as xDSL 0.75 has it. The signless integers stand for the signed ones.
mlir: Final[Dialect[str]] = _MLIR(
    "mlir",
    {
        **{t: _number(t) for t in n.COMMON_TYPES},
        NoneType(): "none",
        float_of(NAMED_FORMATS["tf32"]): "tf32",
    },
    {f"s{_number(t)}": t for t in n.COMMON_TYPES if isinstance(t, Int)},
)
