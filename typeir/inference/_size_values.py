"""The values of a signature's dimensions, from the shapes of one call."""

from typing import Any

from typeir._core import polynomial
from typeir._core.dims import Dim, Dimension, from_polynomial, substitute_dim, to_polynomial
from typeir._core.errors import InferenceError, InvalidTypeError
from typeir._core.shapes import Shape, brief_shape, broadcast_shapes, merge_dims
from typeir.inference._patterns import Batch, ShapePattern
from typeir.inference._places import Place, error_at, in_words, shown, shown_name


class Sizes:
    """What one call has shown of the named dimensions. A name that is absent is unknown."""

    __slots__ = ("_batches", "_formulas", "_places", "_unranked", "values")

    def __init__(self) -> None:
        self.values: dict[str, Dimension] = {}
        self._places: dict[str, Place] = {}
        self._batches: dict[str, tuple[Shape, Place]] = {}
        self._unranked: set[str] = set()
        self._formulas: dict[Dim, list[tuple[Dim | int, Place]]] = {}

    def match_shape(self, pattern: ShapePattern, shape: Shape | None, place: Place) -> None:
        """Learn from the shape of an argument, or raise `InferenceError`."""
        axes = pattern.axes
        if shape is None:
            for index in pattern.batches:
                self.forget(axes[index])
            return
        spare = len(shape) - len(axes) + len(pattern.batches)
        if spare < 0 or (spare and not pattern.batches):
            rank = f"{len(shape) - spare}{' or more' * len(pattern.batches)}"
            raise error_at(place, f"expected rank {rank}, got the shape {brief_shape(shape)}")
        index = 0
        for axis in axes:
            if type(axis) is Batch:
                if spare:
                    self._broadcast(axis.name, shape[index : index + spare], place)
                index += spare
            else:
                self.match(axis, shape[index], (place, "dimension", index))
                index += 1

    def match(self, axis: Any, size: Dimension, place: Place) -> None:
        """Learn from one dimension of an argument."""
        if size is None or axis is None:
            return
        if type(axis) is str:
            known = self.values.get(axis)
            if known is None or (known != size and self._refines(axis, known, size, place)):
                self.values[axis], self._places[axis] = size, place
        elif isinstance(axis, Dim):
            self._formulas.setdefault(axis, []).append((size, place))
        elif _merged(axis, size) is None:
            raise error_at(place, f"expected {axis}, got {shown(size)}")

    def forget(self, batch: Any) -> None:
        """Note that a batch met a shape of unknown rank."""
        self._unranked.add(batch.name)

    def settle(self, formulas: list[Dim]) -> None:
        """Solve and check the arithmetic in the parameters."""
        for formula in formulas:
            for size, place in self._formulas.get(formula, ()):
                unknown = [name for name in formula.symbols if self.values.get(name) is None]
                if len(unknown) == 1:
                    self.values[unknown[0]] = self._solved(formula, unknown[0], size, place)
                    self._places[unknown[0]] = place
        for formula in formulas:
            for size, place in self._formulas.get(formula, ()):
                expected = self.evaluate(formula)
                if expected is not None and _merged(expected, size) is None:
                    raise self._mismatch(formula, size, place)

    def evaluate(self, formula: Dim) -> Dimension:
        """Return a `Dim` of the signature in the caller's terms."""
        value = substitute_dim(formula, {name: self.values.get(name) for name in formula.symbols})
        met = self._formulas.get(formula)  # It may be known as a whole, though its names are not.
        return met[0][0] if value is None and met else value

    def shape(self, pattern: ShapePattern) -> Shape | None:
        """Return a shape of the signature in the caller's terms."""
        shape: list[Dimension] = []
        axis: Any
        for axis in pattern.axes:
            if type(axis) is str:
                shape.append(self.values.get(axis))
            elif type(axis) is Batch:
                if axis.name in self._unranked:
                    return None
                shape += self._batches[axis.name][0] if axis.name in self._batches else ()
            else:
                shape.append(self.evaluate(axis) if isinstance(axis, Dim) else axis)
        return tuple(shape)

    def _refines(self, name: str, known: Dim | int, size: Dim | int, place: Place) -> bool:
        merged = _merged(known, size)
        if merged is None:
            raise self._mismatch(Dim(name), size, place)
        return merged != known

    def _broadcast(self, name: str, shape: Shape, place: Place) -> None:
        known, source = self._batches.get(name) or (shape, place)
        if shape != known:
            try:
                widened = broadcast_shapes(known, shape)
            except InferenceError:
                wanted = f"*{shown_name(name)} = {brief_shape(known)} (from {in_words(source)})"
                cause = (
                    f"expected dimensions that broadcast with {wanted}, got {brief_shape(shape)}"
                )
                raise error_at(place, cause) from None
            known, source = widened, (source if widened == known else place)
        self._batches[name] = known, source

    def _solved(self, formula: Dim, name: str, size: Dim | int, place: Place) -> Dimension:
        """Return the value for `name` that makes a formula `size`."""
        if (linear := polynomial.isolate(to_polynomial(formula), name)) is None:
            return None
        parts = map(from_polynomial, linear)
        factor, rest = (self.evaluate(x) if isinstance(x, Dim) else x for x in parts)
        if factor == 0 and rest is not None and _merged(rest, size) is None:
            raise self._mismatch(formula, size, place)
        if not factor or rest is None:
            return None
        multiple = size - rest
        if isinstance(factor, Dim):
            # If the factor is 0 when the program runs, so is the multiple, whatever the value.
            return None
        value = multiple // factor if factor > 0 else -multiple // -factor
        remainder = to_polynomial(multiple - value * factor)
        if polynomial.is_never_zero(remainder) or polynomial.is_always_negative(
            to_polynomial(value)
        ):
            raise self._mismatch(formula, size, place)
        return value

    def _mismatch(self, formula: Dim, size: Dimension, place: Place) -> InferenceError:
        names = [name for name in sorted(formula.symbols) if self.values.get(name) is not None]
        value = self.evaluate(formula)
        expected = shown(formula) if value in (None, size) else f"{shown(formula)} = {shown(value)}"
        if names:
            is_plain = formula == Dim(names[0])
            sources = "; ".join(
                f"{f'{shown_name(name)} = {shown(self.values[name])} ' * (not is_plain)}"
                f"from {in_words(self._places[name])}"
                for name in names[:4]
            )
            expected += f" ({sources})"
        return error_at(place, f"expected {expected}, got {shown(size)}")


def _merged(a: Dim | int, b: Dim | int) -> Dimension:
    """Return what `merge_dims` does, or None if the two cannot be equal."""
    try:
        return merge_dims(a, b)
    except (InferenceError, InvalidTypeError):  # The latter if the arithmetic went below zero.
        return None
