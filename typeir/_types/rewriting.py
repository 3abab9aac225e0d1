"""Replacing parts of a type, at any depth."""

from collections.abc import Callable, Mapping
from typing import SupportsIndex, overload

from typeir._sizes.dims import Dim, Dimension, DimensionLike, as_dimension, substitute_dim
from typeir._support.coercion import as_name
from typeir._support.errors import InvalidTypeError
from typeir._support.writer import brief
from typeir._types.base import T, Type, map_fields


def rewrite(root: Type | Dim, replace: Callable[[Type | Dim], object]) -> object:
    """Apply `replace` to each type and `Dim` in `root`, from the leaves up, once for each."""
    done: dict[Type | Dim, object] = {}

    def visit(value: object) -> object:
        if not isinstance(value, (Type, Dim)):
            return value
        if value not in done:
            done[value] = replace(map_fields(value, visit) if isinstance(value, Type) else value)
        return done[value]

    try:
        return visit(root)
    finally:
        done.clear()  # `visit` is in a cycle with itself, which would keep these types alive.


@overload
def substitute(target: T, values: Mapping[str, DimensionLike]) -> T: ...
@overload
def substitute(target: Dim | int, values: Mapping[str, SupportsIndex | str | Dim]) -> Dim | int: ...
@overload
def substitute(target: DimensionLike, values: Mapping[str, DimensionLike]) -> Dimension: ...
def substitute(target: Type | DimensionLike, values: Mapping[str, DimensionLike]) -> object:
    """Return a type or a dimension with the named dimensions filled in, all at once.

    A value is any dimension. Names that `values` lacks stay as they are.
    """
    if not isinstance(values, Mapping):
        raise InvalidTypeError(f"expected a mapping such as {{'N': 8}}, got {brief(values)}")
    sizes = {as_name(name): as_dimension(value) for name, value in values.items()}
    if type(target) is int:
        return target  # Arithmetic on Dims may have given any integer.
    root = target if isinstance(target, Type | Dim) else as_dimension(target)
    if root is None or isinstance(root, int):
        return root
    return rewrite(
        root, lambda part: substitute_dim(part, sizes) if isinstance(part, Dim) else part
    )
