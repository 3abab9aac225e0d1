"""A class as inference sees it: its ancestors, and the part that each field plays in the order."""

import enum
import functools
from typing import Any, Final

import attrs

from typeir._sizes.dims import Dim
from typeir._types.base import Type, field_values, from_fields
from typeir._types.containers import List, Tuple
from typeir._types.declaration import BUILTIN_CLASSES
from typeir._types.meta_types import AnyType, Never, TypeVar
from typeir._types.numbers import Number
from typeir._types.objects import Function
from typeir._types.tensors import Tensor
from typeir._types.user_keys import same_value

TOP: Final = AnyType()
BOTTOM: Final = Never()


class Role(enum.Enum):
    """How the values of a field are ordered."""

    COVARIANT = "types as they are; tuples item by item; any other value only with itself"
    CONTRAVARIANT = "the same, with types reversed"
    SHAPE = "the same, with None above every dimension"
    SEQUENCE = "the same, with `Repeated` above every length"


_ROLES = {
    (Function, "parameters"): Role.CONTRAVARIANT,
    (Tensor, "shape"): Role.SHAPE,
    (Tuple, "elements"): Role.SEQUENCE,
    (List, "elements"): Role.SEQUENCE,
}


@attrs.frozen
class Repeated:
    """The elements of a tuple or list of any length."""

    element: Type


@attrs.frozen
class Facet:
    """One field. The `elements` and `repeated` of a sequence are one facet."""

    name: str
    role: Role
    is_optional: bool
    """Whether None stands for any value."""

    def of(self, t: Type) -> Any:
        """Return its value in `t`."""
        if self.role is Role.SEQUENCE and (element := getattr(t, "repeated", None)) is not None:
            return Repeated(element)
        return getattr(t, self.name)


@functools.cache
def lineage(cls: type[Type]) -> tuple[type[Type], ...]:
    """Return a class and its ancestors that have instances, nearest first."""
    # Only a first base counts, since two parents could leave a pair with no least upper bound.
    parent = next((base for base in cls.__bases__ if issubclass(base, Type)), None)
    ancestors = () if parent is None else lineage(parent)
    return (cls, *ancestors) if cls._schema.forms else ancestors


_LEAF_CLASSES = frozenset(cls for cls in BUILTIN_CLASSES if issubclass(cls, Number | TypeVar))
_GENERICS_OF_LEAVES = frozenset(cls() for cls in _LEAF_CLASSES)


def is_leaf(t: Type) -> bool:
    """Whether `t` is a specific number or a variable, whose fields only name it."""
    return type(t) in _LEAF_CLASSES and t not in _GENERICS_OF_LEAVES


def is_generic(t: Type) -> bool:
    """Whether `t` says no more than its class does, so that it is above every subclass too."""
    if type(t) in _LEAF_CLASSES:
        return t in _GENERICS_OF_LEAVES
    return all(facet.is_optional and facet.of(t) is None for facet in facets(type(t)))


@functools.cache
def facets(cls: type[Type]) -> tuple[Facet, ...]:
    """Return the fields by which the instances of a class are compared."""
    if cls in _LEAF_CLASSES:
        return ()
    roles = {name: role for (owner, name), role in _ROLES.items() if issubclass(cls, owner)}
    # In a class without a generic, a default of None may well mean "has none".
    has_generic = all(field.default is None for field in cls._schema.fields)
    inherited = {f.name: f.is_optional for parent in lineage(cls)[1:2] for f in facets(parent)}
    return tuple(
        Facet(
            field.name,
            roles.get(field.name, Role.COVARIANT),
            inherited.get(field.name, has_generic),
        )
        for field in cls._schema.fields
        if not (field.name == "repeated" and issubclass(cls, Tuple | List))
    )


def from_facets(cls: type[Type], values: list[Any]) -> Type | None:
    """Return the type that has a value for each facet, or None if the class has no such type."""
    if cls in _LEAF_CLASSES:
        return cls()
    named = {facet.name: value for facet, value in zip(facets(cls), values, strict=True)}
    if isinstance(elements := named.get("elements"), Repeated):
        named |= {"elements": None, "repeated": elements.element}
    wanted = [named.get(field.name) for field in cls._schema.fields]
    try:
        t = from_fields(cls, wanted)
    except Exception:  # A user's validators may raise anything.
        return None
    # A user's converters may make it another type than the one that was asked for.
    kept = not cls._schema.user_defined or all(map(same_value, field_values(t), wanted))
    return t if kept else None


def are_alike(a: Any, b: Any) -> bool:
    """Whether two values are tuples of one class and length, to be compared item by item."""
    return isinstance(a, tuple) and type(a) is type(b) and len(a) == len(b)


def are_sizes(a: object, b: object) -> bool:
    """Whether two values are a `Dim` and a dimension, wherever a class keeps them."""
    classes = {type(a), type(b)}
    return Dim in classes and classes <= {Dim, int, type(None)}
