"""Types as the Python source that rebuilds them: `repr`."""

import enum
import keyword
import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

from typeir._formats.variants import arguments_of
from typeir._sizes.dims import Dim, dim_source, plain_name
from typeir._support.tables import Table
from typeir._support.writer import printable, render, separated
from typeir._text.printing import Pieces, is_named_member, listed, runs
from typeir._types.base import Type, field_values, ordered
from typeir._types.containers import Dictionary, is_entry
from typeir._types.meta_types import TypeVar
from typeir._types.numbers import Float, Number, constant_name
from typeir._types.tensors import Tensor

_LONG_RUN = 8
_DEEP = 3  # From this depth even a short run is written with *, or nested runs would multiply.


def to_source(t: Type) -> str:
    """Return `repr(t)`."""
    return render([t], _source_pieces)


def _source_pieces(t: Type) -> Iterator[str | Type]:
    if name := constant_name(t) if isinstance(t, Number) else t._constant():
        yield name
        return
    if t._schema.namespace and not t._schema.user_defined:  # A user's namespace is no Python name.
        yield f"{t._schema.namespace}."
    if type(t) is Float and t.variant:
        yield f"Float.of({arguments_of(t.format)})"
        return
    yield from chain([type(t).__name__, "("], separated(_arguments(t), ", ", iter), ")")


def _arguments(t: Type) -> Iterator[Pieces]:
    """Yield each argument that is not its default; by keyword, once one has been left out."""
    pairs = zip(t._schema.fields, field_values(t), strict=True)
    by_keyword = False
    for field, value in sorted(pairs, key=lambda pair: pair[0].kw_only):
        if value is field.default and (t._is_quantized or value is None or value is False):
            by_keyword = True
        elif by_keyword or field.kw_only or (isinstance(t, TypeVar) and field.name == "bound"):
            yield chain([f"{field.alias}="], _argument(t, value))
        else:
            yield _argument(t, value)


def _argument(owner: Type, value: Any) -> Pieces:
    """Return a field as users pass it, where that is not as it is stored."""
    is_as_stored = owner._schema.user_defined or owner._is_quantized or isinstance(owner, TypeVar)
    if is_as_stored or not isinstance(value, tuple):
        return _literal(value)
    if isinstance(owner, Dictionary) or any(map(is_entry, value[:1])):
        return chain("{", separated(value, ", ", lambda pair: (f"{pair[0]!r}: ", pair[1])), "}")
    if isinstance(owner, Tensor):
        return _literal(tuple(plain_name(size) or size for size in value))
    return chain("[", separated(runs(value), ", ", _run), "]")


def _run(run: tuple[Type, int]) -> Pieces:
    t, length = run
    if length >= _LONG_RUN or (length > 1 and t._depth >= _DEEP):
        return "*[", t, f"] * {length}"
    return listed([t] * length)


def _literal(value: Any) -> Pieces:
    if isinstance(value, Type):
        yield value
    elif isinstance(value, Dim):
        yield from dim_source(value)
    elif isinstance(value, enum.Enum):
        yield printable(type(value).__qualname__.rpartition("<locals>.")[2] + _member(value))
    elif type(value) in (tuple, Table):
        yield from chain("(", separated(value, ", ", _literal), ",)" if len(value) == 1 else ")")
    elif type(value) is frozenset:
        yield from chain(["frozenset(["], separated(ordered(value), ", ", _literal), "])")
    elif type(value) is float and not math.isfinite(value):
        yield f"float('{value}')"
    else:
        yield printable(repr(value))


def _member(value: enum.Enum) -> str:
    if not is_named_member(value):
        return f"({value.value!r})"
    is_attribute = value.name.isidentifier() and not keyword.iskeyword(value.name)
    return f".{value.name}" if is_attribute else f"[{value.name!r}]"
