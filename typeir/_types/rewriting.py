"""Replacing parts of a type, at any depth."""

from collections.abc import Mapping
from typing import Any, SupportsIndex, overload

from typeir._sizes.dims import Dim, Dimension, DimensionLike, as_dimension, name_of, substitute_dim
from typeir._support.errors import InvalidTypeError, brief
from typeir._types.base import T, Type, map_fields
from typeir._types.meta_types import TypeVar
from typeir._types.numbers import Number


class Rewriter:
    """Rebuilds types with parts replaced, each distinct part once. A subclass says which parts."""

    def __init__(self) -> None:
        self._done: dict[Type | Dim, object] = {}

    def __call__(self, value: Any) -> Any:
        """Return what becomes of a type, a `Dim`, or any other leaf of a field."""
        if value is None or type(value) is int or not isinstance(value, (Dim, Type)):
            return value
        if (result := self._done.get(value, self)) is self:
            result = self._done[value] = self.replace(value)
        return result

    def replace(self, part: Type | Dim) -> object:
        """Return what becomes of a part not met before. This one looks inside it."""
        return map_fields(part, self) if isinstance(part, Type) else part


class Substituter(Rewriter):
    """Fills in names of sizes, all at once, and the type variables that `values` has."""

    enters_bounds = False
    """A bound is part of which variable it is, so as a rule it is left alone."""

    def __init__(self, values: Mapping[Any, Any]) -> None:
        super().__init__()
        self.values = values

    def replace(self, part: Type | Dim) -> object:
        if isinstance(part, Dim):
            return substitute_dim(part, self.values)
        if isinstance(part, TypeVar) and not self.enters_bounds:
            return self.values.get(part, part)
        has_no_sizes = isinstance(part, Number) and not part._schema.user_defined
        return part if has_no_sizes else map_fields(part, self)


@overload
def substitute(target: T, values: Mapping[Any, DimensionLike]) -> T: ...
@overload
def substitute(target: Dim | int, values: Mapping[Any, SupportsIndex | str | Dim]) -> Dim | int: ...
@overload
def substitute(target: DimensionLike, values: Mapping[Any, DimensionLike]) -> Dimension: ...
def substitute(target: Type | DimensionLike, values: Mapping[Any, DimensionLike]) -> object:
    """Return a type or a dimension with the named dimensions filled in, all at once.

    A key is a name or its `Dim`, and a value is any dimension. Other names stay as they are. Raises
    `InvalidTypeError` if a size in a shape becomes negative, or a divisor 0.

    >>> from typeir import parse
    >>> substitute(parse("Tensor[i8,(N,2*N)]"), {"N": 8})
    Tensor(int8, (8, 16))
    """
    if not isinstance(values, (dict, Mapping)):
        raise InvalidTypeError(f"expected a mapping such as {{'N': 8}}, got {brief(values)}")
    sizes = {name_of(name): as_dimension(value) for name, value in values.items()}
    if type(target) is int:
        return target  # Arithmetic on Dims may have given any integer.
    root = target if isinstance(target, (Type, Dim)) else as_dimension(target)
    substituter = Substituter(sizes)
    substituter.enters_bounds = True
    return substituter(root)
