"""`unify`."""

import collections
from typing import Any

from typeir._sizes.dims import Dim
from typeir._support.errors import InferenceError, InvalidTypeError, Place, brief, error_at
from typeir._support.limits import MAX_DEPTH, TOO_DEEP
from typeir._types.base import Type, require_type
from typeir._types.meta_types import TypeVar
from typeir._types.rewriting import Substituter
from typeir._types.user_types import same_value
from typeir.inference._equations import Equations
from typeir.inference._facets import BOTTOM, are_sizes, facets, is_leaf
from typeir.inference._lattice import meet
from typeir.inference._order import BoundedOrder, choices, is_variable
from typeir.inference._pairing import paired
from typeir.inference._substitution import Substitution
from typeir.inference._wording import outside_bound, shown


def unify(a: Type, b: Type) -> Substitution:
    """Return the most general values for `TypeVar`s and `Dim`s that make `a` and `b` one type.

    Raises `InferenceError` if there are none, if a variable would hold itself or leave its bound,
    or if an equation such as `N * M = 12` cannot be solved for one name.

    >>> from typeir import parse
    >>> unify(parse("Tensor[f32,(2*N)]"), parse("Tensor[f32,(8)]"))["N"]
    4
    """
    unifier = _Unifier()
    require_type(a, "each argument of unify")
    require_type(b, "each argument of unify")
    try:
        unifier.equate(a, b)
        solution = unifier.solve()
        # This also settles what has no parts to pair, such as a set of types.
        if solution.apply(a) is not solution.apply(b):
            raise InferenceError(f"cannot unify {brief(a)} with {brief(b)}")
    except InvalidTypeError as error:
        raise InferenceError(f"cannot unify {brief(a)} with {brief(b)}: {error}") from None
    return solution


class _Unifier:
    def __init__(self) -> None:
        self._order = BoundedOrder()
        self._sizes = Equations()
        self._values: dict[Type, Type] = {}
        self._places: dict[Type, Place] = {}
        self._pending: collections.deque[tuple[Any, Any, Place]] = collections.deque()

    def equate(self, a: Type, b: Type) -> None:
        self._pending.append((a, b, None))
        seen: set[tuple[Type, Type]] = set()
        while self._pending:
            x, y, place = self._pending.popleft()
            if isinstance(x, Type) and isinstance(y, Type):
                pair = self._root(x), self._root(y)
                if pair[0] is not pair[1] and pair not in seen:
                    seen.add(pair)
                    self._equate_types(*pair, place)
            elif are_sizes(x, y):
                self._sizes.require(x, y, place)
            elif not (same_value(x, y) or type(x) is type(y) is frozenset):
                raise error_at(place, f"cannot unify {shown(x)} with {shown(y)}")

    def solve(self) -> Substitution:
        self._sizes.refuse_unsolved()
        sizes = self._sizes.solution()
        roots = {variable: self._root(variable) for variable in self._values}
        resolver = _Resolver({**roots, **sizes}, self._places)
        values = {variable: resolver(variable) for variable in roots}
        for variable, value in values.items():
            if not self._order.admits(variable, value):
                raise error_at(self._places[variable], outside_bound(variable, value))
        return Substitution({**values, **sizes})

    def _root(self, t: Type) -> Type:
        chain = []
        while t in self._values:
            chain.append(t)
            t = self._values[t]
        self._values.update(dict.fromkeys(chain, t))
        return t

    def _equate_types(self, a: Type, b: Type, place: Place) -> None:
        if is_variable(a) and is_variable(b):
            self._equate_variables(a, b, place)
        elif is_variable(a) or is_variable(b):
            self._bind(*((a, b) if is_variable(a) else (b, a)), place)
        elif type(a) is not type(b) or is_leaf(a) or is_leaf(b):
            raise error_at(place, f"cannot unify {brief(a)} with {brief(b)}")
        else:
            for facet in facets(type(a)):
                self._pending += paired(facet.name, facet.of(a), facet.of(b), place)

    def _equate_variables(self, a: Any, b: Any, place: Place) -> None:
        if self._order.admits(a, b):
            self._bind(a, b, place)
        elif self._order.admits(b, a):
            self._bind(b, a, place)
        else:
            common = dict.fromkeys(meet(x, y) for x in choices(a) for y in choices(b))
            common.pop(BOTTOM, None)
            if not common:
                raise error_at(place, f"no type is within both {brief(a)} and {brief(b)}")
            narrower = TypeVar(a.name, tuple(common))
            self._pending += [(a, narrower, place), (b, narrower, place)]

    def _bind(self, variable: Type, t: Type, place: Place) -> None:
        self._values[variable], self._places[variable] = t, place


class _Resolver(Substituter):
    """Replaces variables in their own values too, which is where a cycle shows."""

    def __init__(self, values: dict[Any, Any], places: dict[Type, Place]) -> None:
        super().__init__(values)
        self._places = places
        self._open: set[Type] = set()
        self._depth = 0

    def replace(self, part: Type | Dim) -> object:
        if isinstance(part, TypeVar) and part in self.values:
            value = self.values[part]
            if part in self._open:
                cause = f"{brief(part)} would contain itself, as {brief(value)}"
                raise error_at(self._places[part], cause)
            self._open.add(part)
            return self(value)
        if self._depth > MAX_DEPTH + 1:
            raise InvalidTypeError(TOO_DEEP)
        self._depth += 1
        rebuilt = super().replace(part)
        self._depth -= 1
        return rebuilt
