"""Pairing up the parts of one field in two or more types."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from typeir._support.errors import Place
from typeir._types.base import refill
from typeir._types.objects import is_entry
from typeir.inference._facets import Repeated

# Arguments and parameters count from 1, as compilers count them; axes and items from 0.
_ITEMS = {
    "elements": ("item", 0),
    "entries": ("entry", 0),
    "parameters": ("parameter", 1),
    "shape": ("dimension", 0),
}


def columns(values: Sequence[Any]) -> Iterable[tuple[Any, ...]] | None:
    """Return the items that correspond, if the values are sequences of one class and length."""
    first = values[0]
    if not isinstance(first, tuple | Repeated) or any(type(v) is not type(first) for v in values):
        return None
    if isinstance(first, Repeated):
        return [tuple(value.element for value in values)]
    return zip(*values, strict=True) if len(set(map(len, values))) == 1 else None


def with_items(sequence: Any, items: list[Any]) -> object:
    """Return a sequence like this one that has an item for each of its `columns`."""
    return Repeated(*items) if isinstance(sequence, Repeated) else refill(sequence, items)


def stretched(value: Any, other: Any) -> Any:
    """Return a sequence of any length at the length of `other`, if that has one."""
    if isinstance(value, Repeated) and isinstance(other, tuple):
        return (value.element,) * len(other)
    return value


def paired(name: str, a: Any, b: Any, place: Place = None) -> Iterator[tuple[Any, Any, Place]]:
    """Yield the innermost parts that correspond in two values of a field, each with its place."""
    pairs = columns((a, b))
    if pairs is None:
        yield a, b, (place, name, None)
    elif isinstance(a, Repeated):
        yield a.element, b.element, (place, "each item", None)
    else:
        noun, start = _ITEMS.get(name, (f"{name} item", 0))
        for index, (x, y) in enumerate(pairs, start):
            if not isinstance(x, tuple):
                yield x, y, (place, noun, index)
            elif is_entry(x) and is_entry(y) and x[0] == y[0]:
                yield x[1], y[1], (place, "key", x[0])
            else:
                yield from paired("elements", x, y, (place, noun, index))
