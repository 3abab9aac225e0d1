"""Types as text: `str` follows each class's notation, and `repr` is Python that rebuilds them."""

import enum
import keyword
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from typing import Any, TypeAlias

from typeir._formats.float_format import arguments_of
from typeir._sizes.dims import Dim, Dimension, dim_source, dim_text, plain_name, short_text
from typeir._support.coercion import bounded_tuple
from typeir._support.errors import brief, printable, quote
from typeir._support.limits import MAX_ELEMENTS, TOO_MANY_ELEMENTS
from typeir._support.tables import Table
from typeir._support.writer import render, render_briefly, separated
from typeir._types.base import Type, field_values, ordered, require_type
from typeir._types.meta_types import TypeVar
from typeir._types.notation import Content, Hole
from typeir._types.numbers import Float, Number, row_of
from typeir._types.objects import Dictionary, Entries, is_entry
from typeir._types.tensors import Tensor

# Brackets and separators are always pieces of their own, which is where `pretty` breaks lines.
Pieces: TypeAlias = Iterable[str | Type]


def to_text(t: Type) -> str:
    """Return `str(t)`."""
    if type(t) is Tensor and t.shape is not None and t.layout is None:  # The most usual, at once.
        row = row_of(t.element) if isinstance(t.element, Number) else None
        sizes = [str(size) if type(size) is int else short_text(size) for size in t.shape]
        if row and all(sizes):
            return f"Tensor[{row.text},({','.join(sizes)})]"
    return render([t], text_pieces)


def format_types(types: Iterable[Type | None]) -> str:
    """Return types as MindSpore lists them: `[Int32, nullptr]`, where None is `nullptr`."""
    wanted = "a sequence of types, such as [int32, None]"
    items = [
        "nullptr" if t is None else require_type(t, "each item given to format_types")
        for t in bounded_tuple(types, wanted, MAX_ELEMENTS, TOO_MANY_ELEMENTS)
    ]
    return render(["[", *listed(items), "]"], text_pieces)


@brief.register
def _brief_type(t: Type) -> str:
    return render_briefly(t, abridged_pieces)


class _Abridged(str):
    """What is written in the place of a table."""


def abridged_pieces(t: Type) -> Iterator[str | Type]:
    """Yield the text of `t` for people to read, with only the start of a long table."""
    return text_pieces(t, abridged=True)


def text_pieces(t: Type, abridged: bool = False) -> Iterator[str | Type]:
    """Yield the text of `t`, with each child as itself."""
    if isinstance(t, Number) and (row := row_of(t)):
        yield row.text
        return
    if t._is_quantized and (constant := t._constant()):
        yield constant
        return
    values = {f.name: getattr(t, f.name) for f in t._schema.fields}
    if abridged:
        values |= {name: _Abridged(brief(v)) for name, v in values.items() if type(v) is Table}
    yield from form_pieces(type(t), values)


def form_pieces(cls: type[Type], values: dict[str, Any]) -> Iterator[Any]:
    """Yield the text of a class with these fields, with each type and each `Hole` as itself."""
    schema = cls._schema
    if schema.user_defined:
        (form,) = schema.forms.values()  # It writes every field.
    else:
        given = [field.name for field in schema.fields if values[field.name] is not field.default]
        form = schema.forms[frozenset(given)]
    for part in form:
        if isinstance(part, str):
            yield part
        elif isinstance(value := values[part.field], Type | Hole):
            yield value
        else:
            yield from _WRITERS[part.content](value)


def listed(items: Iterable[str | Type], separator: str = ", ") -> Pieces:
    """Yield each item as a piece, with `separator` between them."""
    return separated(items, separator, lambda item: (item,))


def _runs(items: Iterable[Type]) -> Iterator[tuple[Type, int]]:
    """Yield each run of one type, with its length."""
    return ((t, len(list(run))) for t, run in groupby(items))


def _run(run: tuple[Type, int]) -> Pieces:
    return (run[0], f"*{run[1]}") if run[1] > 1 else run[:1]


def _terminated(items: Iterable[str | Type]) -> Pieces:
    for item in items:
        yield from (item, ",")


def _entries(entries: Entries) -> Pieces:
    keys, values = (quote(key) for key, _ in entries), (value for _, value in entries)
    return chain("[", _terminated(keys), "],[", listed(values, ","), "]")


def _dimension(size: Dimension | Hole) -> Iterable[Any]:
    if isinstance(size, Hole):
        return (size,)
    if isinstance(size, Dim):
        return dim_text(size)
    return ("?" if size is None else str(size),)


def _dimensions(shape: Iterable[Dimension]) -> Pieces:
    return separated(shape, ",", _dimension)


def _is_named_member(value: object) -> bool:
    """Whether `value` is an enum member with a name of its own, unlike combined flags."""
    return isinstance(value, enum.Enum) and value.name in type(value).__members__


def _value(value: Any) -> Iterable[Any]:
    if isinstance(value, Type | Hole | _Abridged):
        yield value
    elif value is None:
        yield "?"  # The word None is NoneType().
    elif isinstance(value, Dim):
        yield from ("Dim", "[", *dim_text(value), "]")
    elif _is_named_member(value):
        yield f"{printable(type(value).__name__)}.{quote(value.name)}"
    elif type(value) in (tuple, Table):
        yield from chain("(", separated(value, ",", _value), ")")
    elif type(value) is frozenset:
        yield from chain("{", separated(ordered(value), ",", _value), "}")
    elif type(value) in (bool, int, float, str, bytes):
        yield repr(value)
    else:
        yield f"<{brief(value)}>"


# For the values that are not one type.
_WRITERS: dict[Content, Callable[[Any], Pieces]] = {
    Content.TYPES: listed,
    Content.RUNS: lambda types: separated(_runs(types), ",", _run),
    Content.TERMINATED: _terminated,
    Content.ENTRIES: _entries,
    Content.MEMBERS: lambda pairs: separated(pairs, ", ", lambda p: (f"{quote(p[0])}: ", p[1])),
    Content.BOUND: lambda choices: ("(", *listed(choices), ")"),
    Content.NAME: lambda name: (quote(name),),
    Content.COUNT: lambda count: (str(count),),
    Content.DIMS: _dimensions,
    Content.SHAPE: lambda shape: "?" if shape is None else ("(", *_dimensions(shape), ")"),
    Content.LAYOUT: lambda layout: ("?" if layout is None else layout.name,),
    Content.VALUE: _value,
}


_LONG_RUN = 8
_DEEP = 3  # From this depth even a short run is written with *, or nested runs would multiply.


def to_source(t: Type) -> str:
    """Return `repr(t)`."""
    return render([t], _source_pieces)


def _source_pieces(t: Type) -> Iterator[str | Type]:
    if name := t._constant():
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
    return chain("[", separated(_runs(value), ", ", _run_source), "]")


def _run_source(run: tuple[Type, int]) -> Pieces:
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
    if not _is_named_member(value):
        return f"({value.value!r})"
    is_attribute = value.name.isidentifier() and not keyword.iskeyword(value.name)
    return f".{value.name}" if is_attribute else f"[{value.name!r}]"
