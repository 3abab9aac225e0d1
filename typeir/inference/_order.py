"""`is_subtype`."""

from typing import Any

from typeir._types.base import Role, Type, require_type
from typeir._types.meta_types import Optional, TypeVar
from typeir._types.user_types import same_value
from typeir.inference._facets import BOTTOM, NONE, TOP, Facet, facets, is_leaf, lineage
from typeir.inference._pairing import paired, stretched


def is_subtype(lower: Type, upper: Type) -> bool:
    """Whether `upper` describes every value that `lower` does, by structure alone.

    A generic is above its instances, and what is unknown is above what is known. All is covariant
    but a function's parameters. A `Dim` or a `TypeVar` stands only for itself.
    """
    role = "each argument of is_subtype"
    return Order().below(require_type(lower, role), require_type(upper, role))


class Order:
    """Compares types, and each distinct pair only once."""

    def __init__(self) -> None:
        self._known: dict[tuple[Type, Type], bool] = {}

    def below(self, lower: Type, upper: Type) -> bool:
        """Whether `lower` is a subtype of `upper`."""
        if lower is upper or lower is BOTTOM or upper is TOP:
            return True
        if (answer := self._known.get((lower, upper))) is None:
            answer = self._known[lower, upper] = self._compare(lower, upper)
        return answer

    def _compare(self, lower: Type, upper: Type) -> bool:
        cls = type(upper)
        if isinstance(upper, Optional) and not isinstance(lower, Optional):
            return lower is NONE or self.below(lower, upper.element)
        if is_leaf(upper) or cls not in lineage(type(lower)):
            parent = lower._supertype()
            return parent is not None and self.below(parent, upper)
        return all(self._facet_below(f, f.of(lower), f.of(upper)) for f in facets(cls))

    def _facet_below(self, facet: Facet, low: Any, high: Any) -> bool:
        if high is None and facet.is_optional:
            return True
        pairs = paired(facet.name, low, stretched(high, low))
        return all(self._part_below(x, y, facet.role) for x, y, _ in pairs)

    def _part_below(self, low: Any, high: Any, role: Role) -> bool:
        if isinstance(low, Type) and isinstance(high, Type):
            return self.below(high, low) if role is Role.CONTRAVARIANT else self.below(low, high)
        return (high is None and role is Role.SHAPE) or same_value(low, high)


class BoundedOrder(Order):
    """The order in which a variable is also below whatever all of its bound is below."""

    def _compare(self, lower: Type, upper: Type) -> bool:
        if super()._compare(lower, upper):
            return True
        return is_variable(lower) and all(self.below(t, upper) for t in choices(lower))

    def admits(self, variable: Type, t: Type) -> bool:
        """Whether `t` is within the bound of a variable."""
        return self.below_any(t, choices(variable))

    def below_any(self, t: Type, bounds: tuple[Type, ...]) -> bool:
        """Whether `t` is below one of the bounds. A variable's choices need not share that one."""
        return any(self.below(t, bound) for bound in bounds) or (
            is_variable(t) and all(self.below_any(own, bounds) for own in choices(t))
        )


def is_variable(t: object) -> bool:
    """Whether `t` is a named `TypeVar`, and not the generic one."""
    return type(t) is TypeVar and t.name is not None


def choices(variable: Type) -> tuple[Type, ...]:
    """Return the types that a variable must be below one of."""
    bound: Type | tuple[Type, ...] = getattr(variable, "bound", None) or TOP
    return bound if isinstance(bound, tuple) else (bound,)
