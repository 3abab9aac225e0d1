"""The names of the sizes in a pass's types."""

from collections.abc import Mapping
from typing import TypeVar

from typeir import Dim, Tensor, Type

Place = TypeVar("Place")


def names_in(*types: Type) -> list[str]:
    """Return the distinct names of the sizes in some types, in order."""
    names: list[str] = []
    for t in dict.fromkeys(types):
        sizes = t.shape or () if isinstance(t, Tensor) else [getattr(t, "value", None)]
        names += [name for size in sizes if isinstance(size, Dim) for name in sorted(size.symbols)]
        names += () if isinstance(t, Tensor) else names_in(*t.children)
    return list(dict.fromkeys(names))


def first_uses(types: Mapping[Place, Type]) -> dict[str, Place]:
    """Return the first value that has each name of a size."""
    first = {t: name for name, t in reversed([*types.items()])}
    places: dict[str, Place] = {}
    for t in dict.fromkeys(types.values()):
        places |= {size: first[t] for size in names_in(t) if size not in places}
    return places
