"""The wording of errors: where in a type the fault is, and what is there."""

from collections.abc import Iterator
from typing import Any

from typeir._sizes.dims import Dim
from typeir._support.errors import one_of
from typeir._support.places import Place
from typeir._support.writer import brief
from typeir._types.base import Type
from typeir.inference._facets import Repeated, are_alike
from typeir.inference._order import choices

# Arguments and parameters count from 1, as compilers count them; axes and items from 0.
_ITEMS = {
    "elements": ("item", 0),
    "entries": ("entry", 0),
    "parameters": ("parameter", 1),
    "shape": ("dimension", 0),
}
_ITEMS_SHOWN = 16


def shown(value: Any) -> str:
    """Describe the value of a field, or a part of one."""
    if isinstance(value, Repeated):
        return f"any number of {brief(value.element)}"
    if _is_entry(value):
        return f"{shown_name(value[0])}: {brief(value[1])}"
    if isinstance(value, tuple):
        return f"({', '.join(_first_few(value))})"
    return "?" if value is None else brief(value)


def _first_few(items: tuple[object, ...]) -> list[str]:
    few = [
        "(...)" if isinstance(item, tuple) and not _is_entry(item) else shown(item)
        for item in items[:_ITEMS_SHOWN]
    ]
    return few + ["..."] * (len(items) > _ITEMS_SHOWN)


def shown_name(name: str) -> str:
    """Describe the name of a variable."""
    return brief(Dim(name))


def outside_bound(variable: Any, t: Type) -> str:
    """Say that a type is not within the bound of a variable."""
    bound = one_of(_first_few(choices(variable)))
    return f"expected {bound} (the bound of {shown_name(variable.name)}), got {brief(t)}"


def paired(name: str, a: Any, b: Any, place: Place) -> Iterator[tuple[Any, Any, Place]]:
    """Yield the parts that correspond in two values of a field, as far as their forms agree."""
    if isinstance(a, Repeated) and isinstance(b, Repeated):
        yield a.element, b.element, (place, "each item", None)
    elif not are_alike(a, b):
        yield a, b, (place, name, None)
    else:
        noun, start = _ITEMS.get(name, (f"{name} item", 0))
        for index, (x, y) in enumerate(zip(a, b, strict=True), start):
            if _is_entry(x) and _is_entry(y) and x[0] == y[0]:
                yield x[1], y[1], (place, "key", x[0])
            elif isinstance(x, tuple):
                yield from paired("elements", x, y, (place, noun, index))
            else:
                yield x, y, (place, noun, index)


def _is_entry(value: Any) -> bool:
    """Whether a value is a key and a type, as a `Dictionary` holds."""
    is_pair = type(value) is tuple and len(value) == 2
    return is_pair and type(value[0]) is str and isinstance(value[1], Type)
