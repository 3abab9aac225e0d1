"""How errors describe the parts of a type."""

from typing import Any

from typeir._sizes.dims import Dim
from typeir._support.errors import brief, one_of
from typeir._types.base import Type
from typeir._types.objects import is_entry
from typeir.inference._facets import Repeated
from typeir.inference._order import choices

_ITEMS_SHOWN = 16


def shown(value: Any) -> str:
    """Describe the value of a field, or a part of one."""
    if isinstance(value, Repeated):
        return f"any number of {brief(value.element)}"
    if is_entry(value):
        return f"{shown_name(value[0])}: {brief(value[1])}"
    if isinstance(value, tuple):
        return f"({', '.join(_first_few(value))})"
    return "?" if value is None else brief(value)


def _first_few(items: tuple[object, ...]) -> list[str]:
    few = [
        "(...)" if isinstance(item, tuple) and not is_entry(item) else shown(item)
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
