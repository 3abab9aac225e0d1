"""The values of a signature's dimensions, from the shapes of one call."""

import contextlib
import itertools
from collections.abc import Iterable
from typing import Any

from typeir._sizes import polynomial
from typeir._sizes.bounds import ANY_SIZES
from typeir._sizes.dims import Dim, Dimension, from_polynomial, substitute_dim, to_polynomial
from typeir._sizes.division import divisors
from typeir._sizes.shapes import Shape, brief_shape
from typeir._support.errors import InferenceError, InvalidTypeError
from typeir._support.places import Place, error_at, in_words
from typeir._types.base import Type
from typeir._types.rewriting import Substituter
from typeir.inference._equations import Equations
from typeir.inference._signatures.patterns import Batch, ShapePattern
from typeir.inference._wording import shown, shown_name
from typeir.shapes._broadcasting import broadcast_shapes
from typeir.shapes._sizes import Sized, Sizes

_NAMES_SHOWN = 4


class SizeValues:
    """Gives a signature's names values in the caller's terms. A name that is absent is unknown.

    Sizes that must be equal go to `Equations`, which learns about the caller's own names, or
    to the caller's `Sizes` if there is one.
    """

    __slots__ = (
        "_batches",
        "_equations",
        "_formulas",
        "_given",
        "_is_proven",
        "_is_trial",
        "_met",
        "_places",
        "_values",
    )

    def __init__(self, given: Sizes | None = None, is_trial: bool = False) -> None:
        self._is_trial = is_trial
        """Whether what the call requires will be forgotten, so that it must take no fresh name."""
        self._given = given
        self._is_proven = True
        """Whether all that was required of the caller's `Sizes` was already known."""
        self._values: dict[str, Dimension] = {}
        self._places: dict[str, Place] = {}
        self._formulas: dict[Dim, list[tuple[Dim | int, Place]]] = {}
        self._met: dict[str, list[tuple[Shape, Place, bool]]] = {}
        """For each batch, the shapes that it met, where, and whether each may be absent."""
        self._batches: dict[str, Shape | None] = {}
        self._equations: Equations | None = None

    @property
    def are_watched(self) -> bool:
        """Whether the caller keeps conditions, or will ask if the sizes are certain to fit."""
        return self._given is not None or self._is_trial

    def match_shape(
        self, pattern: ShapePattern, shape: Shape | None, place: Place, may_be_absent: bool
    ) -> None:
        """Learn from the shape of an argument, or raise `InferenceError`."""
        axes = pattern.axes
        if shape is None:
            for batch in pattern.batches:
                self.forget(batch)
            return
        spare = len(shape) - len(axes) + len(pattern.batches)
        if spare < 0 or (spare and not pattern.batches):
            rank = len(shape) - spare
            wanted = f"{rank} or more" if pattern.batches else rank
            raise error_at(
                place,
                f"expected rank {wanted}, got the shape {brief_shape(shape)}",
                rank,
                len(shape),
            )
        index = 0
        for axis in axes:
            if type(axis) is Batch:
                if not axis.broadcasts:
                    if not may_be_absent:
                        self._match_exactly(axis, shape, index, index + spare, place)
                elif spare:
                    met = shape[index : index + spare], place, may_be_absent
                    self._met.setdefault(axis.name, []).append(met)
                index += spare
            else:
                if not may_be_absent:
                    self.match(axis, shape[index], (place, "dimension", index))
                index += 1

    def match(self, axis: Any, size: Dimension, place: Place) -> None:
        """Learn from one dimension of an argument."""
        if size is None or axis is None:
            return
        if type(axis) is str:
            known = self._values.get(axis)
            if known is not None:
                if known == size:
                    return
                self._require(Dim(axis), size, place)
            if known is None or type(size) is int:
                self._values[axis], self._places[axis] = size, place
        elif isinstance(axis, Dim):
            self._formulas.setdefault(axis, []).append((size, place))
        else:
            self._require(axis, size, place)

    def forget(self, batch: Batch) -> None:
        """Note that a batch met a shape of unknown rank."""
        if batch.broadcasts:
            self._batches[batch.name] = None

    def known(self, name: str) -> tuple[Dimension, Place] | None:
        """Return the value of a name and where it came from, if it has one."""
        return (self._values[name], self._places[name]) if name in self._places else None

    def are_certain(self) -> bool:
        """Whether the sizes fit whatever values the caller's names take."""
        axes = (
            set(column) - {1}
            for met in self._met.values()
            for column in itertools.zip_longest(*(shape[::-1] for shape, *_ in met), fillvalue=1)
        )
        solved = [size for met in self._formulas.values() for size, _ in met]
        is_exact = self._is_proven and self._equations is None
        is_exact = is_exact and all(type(size) is int for size in solved)
        return is_exact and all(len(sizes) < 2 for sizes in axes)

    def add_new(self, names: Iterable[str]) -> None:
        """Give values to the sizes that only the result has."""
        if self._given is not None and not self._is_trial:
            self._values.update({name: self._given.fresh() for name in sorted(names)})

    def at_least(self, value: Dimension, least: int, place: Place) -> None:
        """Learn that a call fails if a value is lower, or raise `InferenceError` if it must be."""
        sizes = self._given or Sizes()
        if not sizes.proves(value, ">=", least):
            self._is_proven = False
            try:
                sizes.require(value, ">=", least)
            except InferenceError as error:
                raise error_at(place, str(error), least, value) from None

    def check_result(self, formula: Dim) -> None:
        """Learn that a size of the result divides by no 0, and is not negative."""
        p = to_polynomial(formula)
        for divisor in divisors(p):
            if ANY_SIZES.is_nonnegative(divisor) and not ANY_SIZES.is_never_zero(divisor):
                self.at_least(self.evaluate(from_polynomial(divisor)), 1, None)
        if not ANY_SIZES.is_nonnegative(p):
            self.at_least(self.evaluate(formula), 0, None)

    def settle(self, formulas: list[Dim]) -> None:
        """Solve and check the arithmetic in the parameters, and then broadcast the batches."""
        if formulas:
            met = [(f, *each) for f in formulas for each in self._formulas.get(f, ())]
            for formula, size, place in met:
                unknown = [name for name in formula.symbols if self._values.get(name) is None]
                if len(unknown) == 1:
                    self._bind(unknown[0], formula, size, place)
                self._require(formula, size, place)
        constants = self._constants()
        for name, shapes in self._met.items():
            self._batches.setdefault(name, _broadcast(name, shapes, constants, self._given))

    def assuming(
        self, pairs: Iterable[tuple[Dim | int, Dim | int]], types: list[Type], place: Place
    ) -> list[Type]:
        """Learn that each pair of the caller's sizes is equal, and return types in that light."""
        if self._given is not None:
            with self._given:
                for a, b in pairs:
                    self._equate(a, b, place)
            return list(map(self._given.simplify, types))
        with contextlib.suppress(InvalidTypeError):
            for a, b in pairs:
                self._solver().require(b, a, place)
            return list(map(Substituter(self._solver().solution()), types))
        return types

    def simplified(self, t: Sized) -> Sized:
        """Return `t` with each of the caller's names that the call fixed replaced by its value."""
        if self._given is not None:
            return self._given.simplify(t)
        constants = self._constants()
        return Substituter(constants)(t) if constants else t

    def evaluate(self, formula: Dim | int) -> Dimension:
        """Return a size of the signature in the caller's terms."""
        if isinstance(formula, int):
            return formula
        value = substitute_dim(formula, {name: self._values.get(name) for name in formula.symbols})
        met = self._formulas.get(formula)  # It may be known as a whole, though its names are not.
        return met[0][0] if value is None and met else value

    def shape(self, pattern: ShapePattern) -> Shape | None:
        """Return a shape of the signature in the caller's terms."""
        shape: list[Dimension] = []
        axis: Any
        for axis in pattern.axes:
            if type(axis) is str:
                shape.append(self._values.get(axis))
            elif type(axis) is Batch:
                if (batch := self._batches.get(axis.name, () if axis.broadcasts else None)) is None:
                    return None
                shape += batch
            else:
                shape.append(None if axis is None else self.evaluate(axis))
        return tuple(shape)

    def _match_exactly(
        self, batch: Batch, shape: Shape, start: int, end: int, place: Place
    ) -> None:
        """Learn from the dimensions that `...S` meets, which are the same in every use."""
        given = shape[start:end]
        known = self._batches.setdefault(batch.name, given) or ()
        source = self._places.setdefault(batch.prefix + batch.name, place)
        if known == given:
            return
        try:
            pairs = list(zip(known, given, strict=True))
            for a, b in pairs:
                if a is not None and b is not None:
                    self._equate(a, b, place)
        except ValueError:  # The ranks differ, or two sizes do.
            wanted = f"...{shown_name(batch.name)} = {brief_shape(known)} (from {in_words(source)})"
            cause = f"expected {wanted}, got {brief_shape(given)}"
            raise error_at(place, cause, known, given) from None
        self._batches[batch.name] = tuple(b if a is None or type(b) is int else a for a, b in pairs)

    def _equate(self, known: Dim | int, size: Dim | int, place: Place) -> None:
        """Learn that two of the caller's sizes are equal, or raise `InferenceError`."""
        if self._given is not None:
            self._is_proven = self._is_proven and self._given.proves(known, "==", size)
            self._given.require(known, "==", size)
            return
        try:
            self._solver().require(size, known, place)
        except InvalidTypeError:
            self._equations = None  # A formula went past a limit, so go on without what it knew.

    def _solver(self) -> Equations:
        if self._equations is None:  # Most calls need none.
            self._equations = Equations()
        return self._equations

    def _constants(self) -> dict[str, Dimension]:
        """Return the caller's names that can have only one value."""
        if self._equations is not None:
            with contextlib.suppress(InvalidTypeError):  # A formula past a limit teaches nothing.
                return {name: v for name, v in self._equations.solution().items() if type(v) is int}
        return {}

    def _require(self, formula: Dim | int, size: Dim | int, place: Place) -> None:
        """Learn that a size of the signature is one of the caller's."""
        expected = self.evaluate(formula)
        if expected is None or expected == size:
            return
        try:
            self._equate(expected, size, place)
        except InferenceError as error:
            raise self._mismatch(formula, size, place, error) from None

    def _bind(self, name: str, formula: Dim, size: Dim | int, place: Place) -> None:
        """Give `name` the value that makes a formula `size`, if it is linear in that name."""
        if (linear := polynomial.isolate(to_polynomial(formula), name)) is None:
            return
        factor, rest = (self.evaluate(from_polynomial(part)) for part in linear)
        if isinstance(factor, Dim):
            given = self._given
            factor = given.simplify(factor) if given else substitute_dim(factor, self._constants())
        if factor == 0 and rest is not None:
            self._values[name] = 0  # Any value serves to check the rest, and none is claimed.
            self._places[name] = place
            self._require(formula, size, place)
            del self._values[name], self._places[name]
        # A factor that is still symbolic may be 0 when the program runs, and then any value fits.
        elif factor is not None and rest is not None and self._is_never_zero(factor):
            value = (size - rest) // factor
            remainder = to_polynomial(size - rest - value * factor)
            is_negative = ANY_SIZES.is_negative(to_polynomial(value))
            if is_negative or ANY_SIZES.is_never_zero(remainder):
                raise self._mismatch(formula, size, place)
            if self._given is not None:
                try:
                    self._given.require(value, ">=", 0)
                except InferenceError as error:
                    raise self._mismatch(formula, size, place, error) from None
            self._values[name], self._places[name] = value, place

    def _is_never_zero(self, size: Dim | int) -> bool:
        return self._given.proves(size, "!=", 0) if self._given else isinstance(size, int)

    def _mismatch(
        self, formula: Dim | int, size: Dim | int, place: Place, cause: Exception | None = None
    ) -> InferenceError:
        value = self.evaluate(formula)
        expected = shown(formula)
        if isinstance(formula, Dim):
            if value not in (None, size):
                expected += f" = {shown(value)}"
            names = [n for n in sorted(formula.symbols) if self._values.get(n) is not None]
            sources = [self._source(name, formula) for name in names[:_NAMES_SHOWN]]
            expected += f" ({'; '.join(sources)})" if sources else ""
        is_plain = cause is None or (isinstance(value, int) and isinstance(size, int))
        learned = self._learned(value, size) if is_plain or not self._given else f": {cause}"
        return error_at(
            place,
            f"expected {expected}, got {shown(size)}{learned}",
            formula if value is None else value,
            size,
        )

    def _source(self, name: str, formula: Dim) -> str:
        source = f"from {in_words(self._places[name])}"
        if formula == Dim(name):
            return source
        return f"{shown_name(name)} = {shown(self._values[name])} {source}"

    def _learned(self, *sizes: Dimension) -> str:
        """Return the end of a message: what the call has shown of the names in these sizes."""
        names = sorted({name for size in sizes if isinstance(size, Dim) for name in size.symbols})
        facts = [
            f"{shown_name(name)} = {shown(value)}"
            for name in names[:_NAMES_SHOWN]
            if (value := self._solver().current(Dim(name))) != Dim(name)
        ]
        return f", where the call needs {' and '.join(facts)}" if facts else ""


def _broadcast(
    name: str,
    met: list[tuple[Shape, Place, bool]],
    constants: dict[str, Dimension],
    sizes: Sizes | None,
) -> Shape | None:
    """Return the shape of a batch, or raise `InferenceError`."""
    known: Shape = ()
    source: Place = None
    optional: list[Shape] = []
    for shape, place, may_be_absent in met:
        if constants:
            shape = tuple(map(Substituter(constants), shape))
        if may_be_absent:
            optional.append(shape)
        elif not known:
            known, source = shape, place
        elif shape != known:
            try:
                widened = broadcast_shapes(known, shape, sizes=sizes)
            except (InferenceError, InvalidTypeError):  # The latter if a size became negative.
                wanted = f"*{shown_name(name)} = {brief_shape(known)} (from {in_words(source)})"
                cause = f"expected dimensions that broadcast with {wanted}"
                raise error_at(place, f"{cause}, got {brief_shape(shape)}", known, shape) from None
            known, source = widened, (source if widened == known else place)
    certain = known
    for shape in optional:
        with contextlib.suppress(InferenceError, InvalidTypeError):  # Then it must be absent.
            widened = broadcast_shapes(known, shape)
            if len(widened) > len(known):
                return None
            certain = tuple(a if a == b else None for a, b in zip(certain, widened, strict=True))
    return certain
