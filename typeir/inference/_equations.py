"""Equations between dimensions, solved one name at a time."""

import itertools

from typeir._sizes import polynomial
from typeir._sizes.bounds import ANY_SIZES
from typeir._sizes.dims import Dim, Dimension, names_in, to_polynomial
from typeir._sizes.facts import resolved, solve
from typeir._support.errors import Place, brief, error_at
from typeir.inference._wording import shown


class Equations:
    """Finds values for names that make pairs of dimensions equal."""

    def __init__(self) -> None:
        self._values: dict[str, Dimension] = {}
        self._places: dict[str, Place] = {}
        self._numbers = itertools.count()
        self._ready: list[int] = []
        self._open: dict[int, tuple[Dimension, Dimension, Place]] = {}
        self._waiting: dict[str, list[int]] = {}
        """The open equations that a value for each name may settle."""

    def require(self, a: Dimension, b: Dimension, place: Place) -> None:
        """Learn that two dimensions are equal, or raise `InferenceError` if they cannot be."""
        number = next(self._numbers)
        self._open[number] = a, b, place
        self._ready.append(number)
        while self._ready:
            number = self._ready.pop()
            if number in self._open and self._settle(number):
                del self._open[number]

    def refuse_unsolved(self) -> None:
        """Raise `InferenceError` if an equation is left that gives no name a value."""
        for a, b, place in self._open.values():
            raise error_at(
                place, f"cannot solve {self._stated(a)} = {self._stated(b)} for one name"
            )

    def solution(self) -> dict[str, Dimension]:
        """Return the value of each name that has one, in terms of the other names."""
        for name in self._values:
            value = resolved(Dim(name), self._values)
            if value is not None and ANY_SIZES.is_negative(to_polynomial(value)):
                cause = f"{brief(Dim(name))} would be {brief(value)}, and cannot be negative"
                raise error_at(self._places[name], cause)
        return self._values

    def _settle(self, number: int) -> bool:
        a, b, place = self._open[number]
        left, right = resolved(a, self._values), resolved(b, self._values)
        if left == right:
            return True
        solution: tuple[str, Dimension] | None
        if left is None or right is None:
            names = names_in(right if left is None else left)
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
                self._waiting.setdefault(name, []).append(number)
            return False
        name, self._values[name] = solution
        self._places[name] = place
        self._ready += self._waiting.pop(name, ())
        return True

    def _stated(self, size: Dimension) -> str:
        value = resolved(size, self._values)
        return shown(size) if value == size else f"{shown(size)} (which is {shown(value)})"
