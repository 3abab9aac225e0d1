"""The values in one call of a signature's dimensions, and of its other names that are no types."""

import contextlib
from collections.abc import Iterable
from typing import Any

from typeir._sizes import polynomial
from typeir._sizes.dims import Dim, Dimension, from_polynomial, substitute_dim, to_polynomial
from typeir._sizes.shapes import Shape, brief_shape, plain_broadcast
from typeir._support.errors import InferenceError, InvalidTypeError, Place, error_at, in_words
from typeir._types.user_types import same_value
from typeir.inference._parts import conflict, shown, shown_name
from typeir.inference._signatures.patterns import Batch, Declaration, ShapePattern
from typeir.shapes import Sizes, broadcast_shapes
from typeir.shapes._broadcasting import certain_broadcast
from typeir.shapes._sizes import Sized

_NAMES_SHOWN = 4


class SizeValues:
    """Gives a signature's names values in the caller's terms. A name that is absent is unknown.

    All that must hold is required of a `Sizes`. Unless the caller keeps that, the result claims
    nothing that rests on a condition or on a fresh name.
    """

    def __init__(
        self, declaration: Declaration, sizes: Sizes | None = None, is_kept: bool = False
    ) -> None:
        self.declaration, self._sizes, self._is_kept = declaration, sizes, is_kept
        self._values: dict[str, Any] = {}
        self._places: dict[str, Place] = {}
        self._formulas: dict[Dim, list[tuple[Dim | int, Place]]] = {}
        self._met: dict[str, list[tuple[Shape, Place, bool]]] = {}
        """For each batch, the shapes that it met, where, and whether each may be absent."""
        self._batches: dict[str, Shape | None] = {}

    @property
    def sizes(self) -> Sizes:
        """The caller's `Sizes`, or one for this call alone. Most calls need none."""
        if self._sizes is None:
            self._sizes = Sizes()
        return self._sizes

    def drop(self, place: Place) -> None:
        """Note that what a parameter needs of some sizes was not required."""
        if self._sizes is not None:
            self._sizes.drop(f"the sizes of {in_words(place)} are not all known")

    def match_shape(
        self, pattern: ShapePattern, shape: Shape | None, place: Place, may_be_absent: bool
    ) -> None:
        """Learn from the shape of an argument, or raise `InferenceError`."""
        if shape is None:
            self.forget(pattern.batches, place)
            return
        spare = len(shape) - len(pattern.axes) + len(pattern.batches)
        if spare < 0 or (spare and not pattern.batches):
            rank = len(shape) - spare
            wanted = f"{rank} or more" if pattern.batches else rank
            cause = f"expected rank {wanted}, got the shape {brief_shape(shape)}"
            raise error_at(place, cause, rank, len(shape))
        if may_be_absent and shape:
            self.drop(place)
        index = 0
        for axis in pattern.axes:
            end = index + (spare if type(axis) is Batch else 1)
            if type(axis) is Batch and axis.broadcasts:
                self._met.setdefault(axis.name, []).append((shape[index:end], place, may_be_absent))
            elif type(axis) is Batch and not may_be_absent:
                self._match_exactly(axis, shape[index:end], place)
            elif not may_be_absent:
                self.match(axis, shape[index], (place, "dimension", index))
            index = end

    def match(self, axis: Any, size: Dimension, place: Place) -> None:
        """Learn from one dimension of an argument."""
        if axis is None:
            return
        if size is None:
            self.drop(place)
        elif type(axis) is str:
            if (known := self._values.get(axis)) is not None and known != size:
                self._require(Dim(axis), size, place)
            if known is None or (type(size) is int and known != size):
                self._values[axis], self._places[axis] = size, place
        elif isinstance(axis, Dim):
            self._formulas.setdefault(axis, []).append((size, place))
        else:
            self._require(axis, size, place)

    def match_value(self, name: str, value: Any, place: Place) -> None:
        """Learn from what a variable meets in a field that holds no type."""
        known, source = self._values.setdefault(name, value), self._places.setdefault(name, place)
        if {type(known), type(value)} <= {int, Dim}:
            self.match(name, value, place)
            if name not in self.declaration.signed:
                self.require(value, ">=", 0, place)
        elif not same_value(known, value):
            raise conflict(shown_name(name), known, source, value, place)
        elif name in self.declaration.sizes:
            cause = f"expected an integer for the size {shown_name(name)}, got {shown(value)}"
            raise error_at(place, cause, Dim(name), value)

    def forget(self, batches: Iterable[Batch], place: Place) -> None:
        """Note that part of a parameter met a shape of unknown rank."""
        self.drop(place)
        self._batches.update({batch.name: None for batch in batches if batch.broadcasts})

    def known(self, name: str) -> tuple[Any, Place] | None:
        """Return the value of a name and where it came from, if it has one."""
        return (self._values[name], self._places[name]) if name in self._places else None

    def require(self, value: Dimension, relation: str, limit: int, place: Place = None) -> None:
        """Require a relation of one of the caller's sizes, unless that is unknown."""
        try:
            if value is not None:
                self.sizes.require(value, relation, limit)
        except InferenceError as error:
            raise error_at(place, str(error), limit, value) from None

    def settle(self) -> None:
        """Work through the parameters' arithmetic, broadcast the batches, and name new sizes."""
        for formula in self.declaration.formulas:
            for size, place in self._formulas.get(formula, ()):
                self._solve(formula, size, place)
        for name, shapes in self._met.items():
            self._batches.setdefault(name, self._broadcast(name, shapes))
        for name in self.declaration.new if self._is_kept else ():
            self._values[name] = self.sizes.fresh()

    def simplified(self, t: Sized) -> Sized:
        """Return a size or a type in the light of what the call has required."""
        return t if self._sizes is None else self._sizes.simplify(t)

    def evaluate(self, formula: Dim | int) -> Dimension:
        """Return a size of the signature in the caller's terms."""
        if isinstance(formula, int):
            return formula
        for divisor in formula.divisors:
            self.require(self.evaluate(divisor), "!=", 0, (None, "a divisor", None))
        value = substitute_dim(formula, {name: self._values.get(name) for name in formula.symbols})
        met = self._formulas.get(formula)  # It may be known as a whole, though its names are not.
        return met[0][0] if value is None and met else value

    def shape(self, pattern: ShapePattern) -> Shape | None:
        """Return a shape of the signature in the caller's terms."""
        shape: list[Dimension] = []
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

    def _match_exactly(self, batch: Batch, given: Shape, place: Place) -> None:
        """Learn from the dimensions that `...S` meets, which are the same in every use."""
        source = self._places.setdefault(f"...{batch.name}", place)
        if (known := self._batches.get(batch.name)) is None:
            self._batches[batch.name] = given
            return
        try:
            pairs = list(zip(known, given, strict=True))
            for a, b in pairs:
                if a is None or b is None:
                    self.drop(place)
                elif a != b:
                    self.sizes.require(a, "==", b)
        except ValueError:  # The ranks differ, or two sizes do.
            raise conflict(str(batch), known, source, given, place, brief_shape) from None
        self._batches[batch.name] = tuple(b if a is None or type(b) is int else a for a, b in pairs)

    def _require(self, formula: Dim | int, size: Dim | int, place: Place) -> None:
        """Learn that a size of the signature is one of the caller's."""
        if (expected := self.evaluate(formula)) is not None and expected != size:
            try:
                self.sizes.require(expected, "==", size)
            except InferenceError as error:
                raise self._mismatch(formula, size, place, error) from None

    def _solve(self, formula: Dim, size: Dim | int, place: Place) -> None:
        """Require a formula to be a size, and solve that for its one unknown name."""
        unknown = [name for name in formula.symbols if self._values.get(name) is None]
        line = polynomial.isolate(to_polynomial(formula), unknown[0]) if len(unknown) == 1 else None
        factor, rest = (self.evaluate(from_polynomial(p)) for p in line) if line else (None, None)
        try:
            if rest is not None and self.simplified(factor) == 0:
                self.sizes.require(rest, "==", size)
            elif factor is not None and rest is not None and self.sizes.proves(factor, "!=", 0):
                self.sizes.require(value := (size - rest) // factor, ">=", 0)
                self.sizes.require(value * factor + rest, "==", size)
                self._values[unknown[0]], self._places[unknown[0]] = value, place
                return
            elif unknown:
                values = [self._values.get(name, 0) for name in formula.symbols]
                if any(isinstance(n, Dim) for n in (size, *values)):
                    self.drop(place)
                elif Sizes().proves(substitute_dim(formula, self._values), "!=", size):
                    raise InferenceError
        except InferenceError as error:
            raise self._mismatch(formula, size, place, error) from None
        self._require(formula, size, place)

    def _broadcast(self, name: str, met: list[tuple[Shape, Place, bool]]) -> Shape | None:
        """Return the shape of a batch, or raise `InferenceError`."""
        known: Shape = ()
        source: Place = None
        required = [(shape, place) for shape, place, may_be_absent in met if not may_be_absent]
        for shape, place in required:
            widened = plain_broadcast(known, shape)
            if widened is None or (known and None in widened):
                try:
                    widened = broadcast_shapes(known, shape, sizes=self.sizes)
                except (InferenceError, InvalidTypeError):  # The latter if a size became negative.
                    wanted = f"dimensions that broadcast with {Batch(name)}"
                    raise conflict(wanted, known, source, shape, place, brief_shape) from None
            known, source = widened, (source if widened == known else place)
        if not self._is_kept and self._sizes is not None:
            known = certain_broadcast([self.simplified(shape) for shape, _ in required])
        certain = known
        for shape in (shape for shape, _, may_be_absent in met if may_be_absent):
            with contextlib.suppress(InferenceError, InvalidTypeError):  # Then it must be absent.
                if len(widened := broadcast_shapes(known, shape)) > len(known):
                    return None
                pairs = zip(certain, widened, strict=True)
                certain = tuple(a if a == b else None for a, b in pairs)
        return certain

    def _mismatch(
        self, formula: Dim | int, size: Dim | int, place: Place, cause: Exception
    ) -> InferenceError:
        value, expected = self.evaluate(formula), shown(formula)
        if isinstance(formula, Dim):
            if value not in (None, size):
                expected += f" = {shown(value)}"
            names = [n for n in sorted(formula.symbols) if self._values.get(n) is not None]
            sources = [self._source(name, formula) for name in names[:_NAMES_SHOWN]]
            expected += f" ({'; '.join(sources)})" if sources else ""
        why = f": {cause}" if isinstance(value, Dim) or isinstance(size, Dim) else ""
        message = f"expected {expected}, got {shown(size)}{why}"
        return error_at(place, message, formula if value is None else value, size)

    def _source(self, name: str, formula: Dim) -> str:
        source = f"from {in_words(self._places[name])}"
        if formula == Dim(name):
            return source
        return f"{shown_name(name)} = {shown(self._values[name])} {source}"
