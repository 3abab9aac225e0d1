"""Unification: the values of variables that make two types one."""

import collections
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias, overload

from typeir._sizes import polynomial
from typeir._sizes.bounds import ANY_SIZES
from typeir._sizes.dims import (
    Dim,
    Dimension,
    DimensionLike,
    as_dimension,
    names_in,
    plain_name,
    to_polynomial,
)
from typeir._sizes.facts import resolved, solve
from typeir._support.coercion import as_name
from typeir._support.errors import InferenceError, InvalidTypeError, Place, brief, error_at
from typeir._support.limits import MAX_DEPTH, TOO_DEEP
from typeir._types.base import Type, require_type
from typeir._types.meta_types import TypeVar
from typeir._types.rewriting import Substituter
from typeir._types.user_types import same_value
from typeir.inference._facets import BOTTOM, facets, is_leaf
from typeir.inference._lattice import BoundedOrder, choices, is_variable, meet
from typeir.inference._parts import are_sizes, outside_bound, paired, shown

Variable: TypeAlias = TypeVar | Dim | str
_Equation: TypeAlias = tuple[Any, Any, Place]


class Substitution(Mapping[Variable, Type | Dimension]):
    """A mapping from each `TypeVar` to a type, and from the name of each `Dim` to a dimension.

    `Dim("N")` is the same key as `"N"`. `values` has the entries. Raises `InvalidTypeError` for a
    key of any other kind.
    """

    __slots__ = ("_values",)

    def __init__(self, values: Mapping[Any, Type | DimensionLike] = {}) -> None:
        if not isinstance(values, Mapping):
            raise InvalidTypeError(f"expected a mapping such as {{'N': 8}}, got {brief(values)}")
        self._values: dict[Any, Any] = dict(map(_checked_entry, values, values.values()))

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
        return self._values[plain_name(variable) or variable]

    def __iter__(self) -> Iterator[Variable]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Substitution({self._values!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Substitution, (self._values,)


def _checked_entry(key: object, value: Any) -> tuple[object, object]:
    if is_variable(key):
        return key, require_type(value, f"the value of {brief(key)}")
    if isinstance(name := plain_name(key) or key, str):
        return as_name(name), as_dimension(value)
    raise InvalidTypeError(f"a key must be a named TypeVar or the name of a Dim, got {brief(key)}")


def unify(a: Type, b: Type) -> Substitution:
    """Return the most general values for `TypeVar`s and `Dim`s that make `a` and `b` one type.

    Raises `InferenceError` if there are none, if a variable would hold itself or leave its bound,
    or if an equation such as `N * M = 12` cannot be solved for one name.

    >>> from typeir import parse
    >>> unify(parse("Tensor[f32,(2*N)]"), parse("Tensor[f32,(8)]"))["N"]
    4
    """
    require_type(a, "each argument of unify")
    require_type(b, "each argument of unify")
    try:
        solution = _Unifier().solve(a, b)
        # This also settles what has no parts to pair, such as a set of types.
        if solution.apply(a) is not solution.apply(b):
            raise InferenceError(f"cannot unify {brief(a)} with {brief(b)}")
    except InvalidTypeError as error:
        raise InferenceError(f"cannot unify {brief(a)} with {brief(b)}: {error}") from None
    return solution


class _Unifier:
    def __init__(self) -> None:
        self._order = BoundedOrder()
        self._values: dict[Type, Type] = {}
        self._places: dict[Type, Place] = {}

    def solve(self, a: Type, b: Type) -> Substitution:
        pending: collections.deque[_Equation] = collections.deque([(a, b, None)])
        seen: set[tuple[Type, Type]] = set()
        equations = _SizeEquations()
        while pending:
            x, y, place = pending.popleft()
            if isinstance(x, Type) and isinstance(y, Type):
                pair = self._root(x), self._root(y)
                if pair[0] is not pair[1] and pair not in seen:
                    seen.add(pair)
                    pending += self._equate(*pair, place)
            elif are_sizes(x, y):
                equations.require((x, y, place))
            elif not (same_value(x, y) or type(x) is type(y) is frozenset):
                raise error_at(place, f"cannot unify {shown(x)} with {shown(y)}")
        sizes = equations.solution()
        roots = {variable: self._root(variable) for variable in self._values}
        resolver = _Resolver({**roots, **sizes}, self._places)
        values = {variable: resolver(variable) for variable in roots}
        for variable, value in values.items():
            if not self._order.below_any(value, bounds := choices(variable)):
                raise error_at(self._places[variable], outside_bound(variable, bounds, value))
        return Substitution({**values, **sizes})

    def _root(self, t: Type) -> Type:
        chain = []
        while t in self._values:
            chain.append(t)
            t = self._values[t]
        self._values.update(dict.fromkeys(chain, t))
        return t

    def _equate(self, a: Type, b: Type, place: Place) -> list[_Equation]:
        """Give a variable its value, or return the simpler equations that make two types one."""
        for variable, t in (a, b), (b, a):
            # The bound is checked at the end. Of two variables, the narrower one stays.
            if is_variable(variable) and (
                not is_variable(t) or self._order.below_any(t, choices(variable))
            ):
                self._values[variable], self._places[variable] = t, place
                return []
        if isinstance(a, TypeVar) and is_variable(a):
            common = dict.fromkeys(meet(x, y) for x in choices(a) for y in choices(b))
            if not (bound := [t for t in common if t is not BOTTOM]):
                raise error_at(place, f"no type is within both {brief(a)} and {brief(b)}")
            return [(t, TypeVar(a.name, bound), place) for t in (a, b)]
        if type(a) is not type(b) or is_leaf(a) or is_leaf(b):
            raise error_at(place, f"cannot unify {brief(a)} with {brief(b)}")
        return [pair for f in facets(type(a)) for pair in paired(f.name, f.of(a), f.of(b), place)]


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


class _SizeEquations:
    """Finds values for names that make pairs of dimensions equal, one name at a time."""

    def __init__(self) -> None:
        self._values: dict[str, Dimension] = {}
        self._places: dict[str, Place] = {}
        self._open: dict[_Equation, None] = {}
        self._waiting: dict[str, list[_Equation]] = collections.defaultdict(list)
        """The open equations that a value for each name may settle."""

    def require(self, equation: _Equation) -> None:
        """Learn that two dimensions are equal, or raise `InferenceError` if they cannot be."""
        self._open[equation] = None
        ready = [equation]
        while ready:
            if (equation := ready.pop()) in self._open:
                ready += self._settle(equation)

    def solution(self) -> dict[str, Dimension]:
        """Return each name's value in terms of the others, or raise `InferenceError`."""
        for a, b, place in self._open:
            cause = f"cannot solve {self._stated(a)} = {self._stated(b)} for one name"
            raise error_at(place, cause)
        for name in self._values:
            value = resolved(Dim(name), self._values)
            if value is not None and ANY_SIZES.is_negative(to_polynomial(value)):
                cause = f"{brief(Dim(name))} would be {brief(value)}, and cannot be negative"
                raise error_at(self._places[name], cause)
        return self._values

    def _settle(self, equation: _Equation) -> list[_Equation]:
        """Solve an equation if that can be done yet, and return those that waited for it."""
        a, b, place = equation
        left, right = resolved(a, self._values), resolved(b, self._values)
        if left == right:
            del self._open[equation]
            return []
        solution: tuple[str, Dimension] | None
        if left is None or right is None:
            names = names_in(left) | names_in(right)
            solution = (min(names), None) if len(names) == 1 else None
        else:
            difference = polynomial.subtract(to_polynomial(left), to_polynomial(right))
            is_false = ANY_SIZES.is_never_zero(difference)
            names = frozenset(() if is_false else polynomial.symbols(difference))
            solution = solve(difference, sorted(names, key=lambda n: (n not in names_in(left), n)))
        if not names:
            raise error_at(place, f"cannot unify {self._stated(a)} with {self._stated(b)}")
        if solution is None:
            for name in names:
                self._waiting[name].append(equation)
            return []
        del self._open[equation]
        name, self._values[name] = solution
        self._places[name] = place
        return self._waiting.pop(name, [])

    def _stated(self, size: Dimension) -> str:
        value = resolved(size, self._values)
        return shown(size) if value == size else f"{shown(size)} (which is {shown(value)})"
