"""`Substitution`: values for type variables and named dimensions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias, overload

from typeir._sizes.dims import Dim, Dimension, DimensionLike, as_dimension, plain_name
from typeir._support.coercion import as_name
from typeir._support.errors import InvalidTypeError, brief
from typeir._types.base import Type, require_type
from typeir._types.meta_types import TypeVar
from typeir._types.rewriting import Substituter
from typeir.inference._order import is_variable

Variable: TypeAlias = TypeVar | Dim | str


class Substitution(Mapping[Variable, Type | Dimension]):
    """A mapping from each `TypeVar` to a type, and from the name of each `Dim` to a dimension.

    `Dim("N")` is the same key as `"N"`. `values` has the entries. Raises `InvalidTypeError` for a
    key of any other kind.
    """

    __slots__ = ("_values",)

    def __init__(self, values: Mapping[Any, Type | DimensionLike] = {}) -> None:
        if not isinstance(values, Mapping):
            raise InvalidTypeError(f"expected a mapping such as {{'N': 8}}, got {brief(values)}")
        self._values: dict[Any, Any] = dict(map(_checked, map(_key, values), values.values()))

    @overload
    def apply(self, target: Type) -> Type: ...
    @overload
    def apply(self, target: Dimension) -> Dimension: ...
    def apply(self, target: Type | Dimension) -> object:
        """Return a type or a dimension with these variables replaced, all at once."""
        if not (target is None or type(target) in (int, Dim)):
            require_type(target, "the argument of apply")
        return Substituter(self._values)(target)

    @overload
    def __getitem__(self, variable: TypeVar) -> Type: ...
    @overload
    def __getitem__(self, variable: Dim | str) -> Dimension: ...
    def __getitem__(self, variable: Variable) -> object:
        return self._values[_key(variable)]

    def __iter__(self) -> Iterator[Variable]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Substitution({self._values!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Substitution, (self._values,)


def _key(variable: object) -> object:
    return plain_name(variable) or variable


def _checked(variable: object, value: Any) -> tuple[object, object]:
    if is_variable(variable):
        return variable, require_type(value, f"the value of {brief(variable)}")
    if isinstance(variable, str):
        return as_name(variable), as_dimension(value)
    raise InvalidTypeError(
        f"a key must be a named TypeVar or the name of a Dim, got {brief(variable)}"
    )
