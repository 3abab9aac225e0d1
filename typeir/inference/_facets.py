"""A class as inference sees it: its ancestors, and the part that each field plays in the order."""

from typing import Any, Final, NamedTuple

import attrs

from typeir._support.caches import memoized
from typeir._types.base import Role, Type, field_values, from_fields
from typeir._types.meta_types import AnyType, Never, NoneType
from typeir._types.user_types import same_value

TOP: Final = AnyType()
BOTTOM: Final = Never()
NONE: Final = NoneType()


class Repeated(NamedTuple):
    """The elements of a sequence of any length. As a tuple, it is walked as other elements are."""

    element: Any


@attrs.frozen
class Facet:
    """One field. The `elements` and `repeated` of a sequence are one facet."""

    name: str
    role: Role
    is_optional: bool
    """Whether None stands for any value."""

    def of(self, t: object) -> Any:
        """Return its value in `t`."""
        if self.role is Role.SEQUENCE and (element := getattr(t, "repeated", None)) is not None:
            return Repeated(element)
        return getattr(t, self.name)


@memoized()
def lineage(cls: type[Type]) -> tuple[type[Type], ...]:
    """Return a class and its ancestors that have instances, nearest first."""
    # Only a first base counts, since two parents could leave a pair with no least upper bound.
    parent = next((base for base in cls.__bases__ if issubclass(base, Type)), None)
    ancestors = () if parent is None else lineage(parent)
    return (cls, *ancestors) if cls._schema.forms else ancestors


def _is_atomic(cls: type[Type]) -> bool:
    """Whether a class's fields only name its types. A user's subclass has fields like any other."""
    return cls._is_atomic and not cls._schema.user_defined


@memoized()
def generic_of_class(cls: type[Type]) -> Type | None:
    """Return a built-in class's generic, if it has one."""
    has_defaults = all(field.default is not attrs.NOTHING for field in cls._schema.fields)
    return cls() if has_defaults and not cls._schema.user_defined else None


def is_leaf(t: Type) -> bool:
    """Whether `t` is of an atomic class, as a number or a variable is, and not its generic."""
    return _is_atomic(type(t)) and t is not generic_of_class(type(t))


def is_generic(t: Type) -> bool:
    """Whether `t` says no more than its class does, so that it is above every subclass too."""
    return not is_leaf(t) and all(f.is_optional and f.of(t) is None for f in facets(type(t)))


@memoized()
def facets(cls: type[Type]) -> tuple[Facet, ...]:
    """Return the fields by which the instances of a class are compared."""
    if _is_atomic(cls):
        return ()
    roles = {field.name: cls._roles.get(field.name, Role.COVARIANT) for field in cls._schema.fields}
    if Role.SEQUENCE in roles.values():
        del roles["repeated"]
    # In a class without a generic, a default of None may well mean "has none".
    has_generic = all(field.default is None for field in cls._schema.fields)
    inherited = {f.name: f.is_optional for parent in lineage(cls)[1:2] for f in facets(parent)}
    return tuple(
        Facet(name, role, inherited.get(name, has_generic or role is Role.OPEN))
        for name, role in roles.items()
    )


def from_facets(cls: type[Type], values: list[Any]) -> Type | None:
    """Return the type that has a value for each facet, or None if the class has no such type."""
    if _is_atomic(cls):
        return generic_of_class(cls)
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
