"""`Use`: one call while it is typed. It reads each kind of argument, and serves the shape rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final

from typeir import shapes
from typeir._reflect.values import type_of
from typeir._sizes.dims import Dim
from typeir._sizes.shapes import brief_shape, element_count
from typeir._support.errors import InferenceError, InvalidTypeError, PromotionError, one_of
from typeir._support.limits import MAX_RANK, TOO_MANY_DIMENSIONS
from typeir._support.writer import brief
from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.numbers import Int, Number, UInt, real_part
from typeir._types.tensors import Tensor
from typeir._types.values import Literal
from typeir.inference import is_subtype
from typeir.ops._declaration import Parameter
from typeir.ops._system import Operand
from typeir.promotion._declarations import is_specific
from typeir.promotion._witness import WIDE_DEFAULTS
from typeir.shapes._operator import Operator, axes_of, axis_of, one_or_more, whole_number

SCALARS: Final[dict[type, Number]] = {
    **{bool: n.bool_, int: n.weak_int, Dim: n.weak_int},
    **{float: n.weak_float, complex: n.weak_complex},
}
CHOICES: Final[dict[str, tuple[Any, ...]]] = {
    "flag": (False, True),
    "copy": (True, False),
    "order": ("C", "F", "A", "K"),
    "side": ("left", "right"),
    "norm": ("backward", "ortho", "forward"),
    "indexing": ("xy", "ij"),
    "kind": ("stable", "quicksort", "mergesort", "heapsort"),
    "edge_order": (1, 2),
    "UPLO": ("L", "U"),
    "qr": ("reduced", "complete"),
    "overlap": ("full", "same", "valid"),
    "padding": ("constant", "edge", "reflect", "symmetric", "wrap", "empty", "mean", "maximum"),
    "method": ("linear", "midpoint", "lower", "higher", "nearest"),
    "matrix_ord": ("fro", "nuc", 1, 2, -1, -2, float("inf"), float("-inf")),
}
"""The kinds of argument that are one of a few values."""


class NotKnownError(Exception):
    """An argument leaves a size, a rank or an element type open."""


class Use(Operator):
    """One call. The arguments are read into `values`, and their element types into `operands`."""

    element: Number
    """The element of the result, which is known by the time that the shape rule runs."""
    casts: tuple[Number, ...]
    computed: tuple[Number, ...]

    def __init__(self, entry: Any, sizes: shapes.Sizes | None, guess: Any = None) -> None:
        super().__init__(entry.name, sizes)
        self.entry, self.quirks, self._guess = entry, entry.quirks, guess
        self.values: dict[str, Any] = {}
        self.operands: list[Operand] = []
        self.shapes: list[Any] = []
        self.known: list[tuple[int, Any]] = []
        """Each Python scalar whose value is known, with its place in `operands`."""

    def by(self, rule: Callable[..., Any], *arguments: Any) -> Any:
        """Apply a rule of `typeir.shapes`."""
        return rule(*arguments, sizes=self._given)

    def need(self, holds: object, cause: str) -> None:
        """Refuse the shapes unless something holds."""
        if not holds:
            raise InferenceError(cause)

    def refuse_unless(self, holds: object, cause: str) -> None:
        """Refuse the element types unless something holds."""
        if not holds:
            raise PromotionError(cause)

    def in_range(self) -> None:
        """Require each Python integer to fit the integer type that it is cast to."""
        for place, x in self.known:
            if isinstance(t := self.casts[place], Int | UInt) and type(x) in (int, Dim):
                fits = type(x) is Dim or t.min <= x <= t.max
                self.refuse_unless(fits, f"{brief(x)} does not fit {t}; cast to a wider type")
                for relation, end in [(">=", t.min), ("<=", t.max)][
                    : (type(x) is Dim) * (1 + (t.bits < 64))
                ]:
                    self.require(x, relation, end, f"to fit {t}")

    def whole_powers(self) -> None:
        """Refuse a negative Python integer as the exponent of any integer."""
        for place, x in self.known:
            if place and isinstance(self.element, Int | UInt) and type(x) in (int, Dim):
                cause = "an integer has no negative power, so in the exponent"
                self.require_unless_empty(element_count(self.shapes[0]), x, ">=", 0, cause)

    def ranked(self, shape: Any, least: int, most: int = MAX_RANK) -> Any:
        """Return a shape, which must have so many axes."""
        if not least <= len(shape) <= most:
            wanted = least if len(shape) < least else most
            bound = "" if least == most else "at least " if wanted == least else "at most "
            raise InferenceError(f"{brief_shape(shape)} must have rank {bound}{wanted}")
        return shape

    def filled(self, shape: Any, axes: Sequence[int] | None = None) -> None:
        """Require an item along each of some axes, or else along all."""
        for axis in range(len(shape)) if axes is None else axes:
            self.require(shape[axis], ">=", 1, f"it needs an item, so on axis {axis}")

    def axis(self, axis: Any, shape: Any) -> int:
        """Return an axis of a shape, counted from the start."""
        return axis_of(axis, len(shape) or int("rank 0 has an axis" in self.quirks))

    def axes(self, axes: Any, shape: Any) -> Sequence[int]:
        """Return one or more distinct axes of a shape. None is all of them."""
        if axes is None or (axes == () and "no axes are all axes" in self.quirks):
            return range(len(shape))
        if type(axes) is int:
            return [self.axis(axes, shape)][: len(shape)]
        if "axes may repeat" in self.quirks:
            return [axis_of(axis, len(shape)) for axis in axes]
        return axes_of(axes, len(shape) or int("rank 0 has axes" in self.quirks))[: len(shape)]

    def same(self, a: Any, b: Any, where: str) -> Any:
        """Require two shapes to be equal, and return the first."""
        self.need(len(a) == len(b), f"{where}, {brief_shape(a)} must match {brief_shape(b)}")
        return tuple([self.merge(x, y, where) for x, y in zip(a, b, strict=True)])

    def some(self, shape: Any, least: int = 0) -> Any:
        """Return how many of an array's items the data picks: `least` or more, if it has any."""
        low, high = Dim.min(most := element_count(shape), least), most
        return high if low == high else None if self._given is None else self.sizes.fresh(low, high)

    def rebinds(self) -> bool:
        """Whether an operator in place makes a new array, as its target cannot be changed."""
        return self.operands[0][2] == "s" or self.entry.can_store is None

    def stored(self, result: Any, target: Any) -> Any:
        """Return a target, such as `out`, after checking that it can take a result."""
        if isinstance(target, tuple) and len(target) == 1:
            (target,) = target
        t, shape, *_ = self.read(self.entry.parameters[0], target)
        if not self.entry.can_store(result.element, t):
            cause = f"a result of {brief(result.element)} cannot be stored as {brief(t)}"
            raise PromotionError(f"{cause}; cast it, or assign it instead")
        if "UFUNC" in self.entry.keys:
            self.by(shapes.broadcast_to, result.shape, shape)
        else:
            self.same(result.shape, shape, "in the target")
        return target if isinstance(target, Tensor) else Tensor(t, shape)

    def indices(self, shape: Any) -> Tensor:
        """Return the type of positions or counts."""
        return Tensor(self.entry.rules._stand_in(n.weak_int), shape)

    def own(self, shape: Any) -> Any:
        """Return a type with the element of the first operand, as it was given."""
        return Tensor(self.entry.mix((), None).settled(self.operands[0][1]), shape)

    def real(self, shape: Any) -> Tensor:
        """Return the type of the result's real parts."""
        return Tensor(real_part(self.element), shape)

    def unknown(self, options: Sequence[Any] = ()) -> Any:
        """Return a guess at one of some options, or else a name for a size that is not known."""
        if self._guess is None:
            raise NotKnownError
        return self._guess(options) if options else self.sizes.fresh()

    def holds(self, a: Any, relation: str, b: Any) -> bool:
        """Whether a comparison holds. If that is not proven, the results of both cases join."""
        decided = self.sizes.decide(a, relation, b)
        return self.unknown((False, True)) if decided is None else decided

    def read(self, p: Parameter, value: Any) -> tuple[Number, Any, str, list[Any]]:
        """Return the element, the shape, the form and the known values of an array or a scalar."""
        if type(value) is Literal:
            value = value.value
        if type(value) in SCALARS:
            is_huge = (
                type(value) is int
                and value >> 63 == 1
                and "huge integers are unsigned" in self.quirks
            )
            return n.uint64 if is_huge else SCALARS[type(value)], (), "s", [value]
        if isinstance(value, list | tuple | range):
            return self._nested(p, value)
        if not isinstance(value, Type):
            value = type_of(value, rules=self.entry.rules)
        t, shape = (value.element, value.shape) if isinstance(value, Tensor) else (value, ())
        t = Number() if t is None else t._operand()
        if not (isinstance(t, Number) and is_specific(t)):
            if not (
                options := [x for x in self.entry.rules.types if not x.weak and is_subtype(x, t)]
            ):
                raise PromotionError(f"{brief(value)} holds no numbers; pass a Tensor of them")
            t = self.unknown(options)
        if shape is None:
            shape = (None,) * self.unknown(range(12))
        if None in shape:
            shape = tuple([self.unknown() if size is None else size for size in shape])
        form = "a" if shape else "s" if value in SCALARS.values() else "z"
        return self._narrowed(t), shape if self._given is None else self.shape(shape), form, []

    def _nested(
        self, p: Parameter, items: Any, depth: int = 0
    ) -> tuple[Number, Any, str, list[Any]]:
        if "takes lists" not in self.quirks:
            raise PromotionError("a list is no array here; convert it with asarray")
        if depth > MAX_RANK:
            raise InvalidTypeError(TOO_MANY_DIMENSIONS)
        listed = [*items[:1], *items[-1:]] if isinstance(items, range) else items
        rows = [
            self._nested(p, x, depth + 1) if isinstance(x, list | tuple) else self.read(p, x)
            for x in listed
        ] or [(n.weak_float, (), "s", [])]
        rules, (elements, parts, _, known) = self.entry.rules, zip(*rows, strict=True)
        t = rules.promote(*map(rules._stand_in, dict.fromkeys(elements)))
        shape = len(items), *self.by(shapes.stack, [*dict.fromkeys(parts)])[1:]
        return t, shape, "a", [x for row in known for x in row]

    def _narrowed(self, t: Number) -> Number:
        return self.entry.rules.try_promote(t) or t if "narrows" in self.quirks else t

    def _array(self, p: Parameter, value: Any) -> Any:
        t, shape, form, known = self.read(p, value)
        self.known += [(len(self.operands), x) for x in known]
        self.operands.append((p, t, form))
        self.shapes.append(shape)
        return shape

    def _arrays(self, p: Parameter, value: Any) -> list[Any]:
        if isinstance(value, Tensor) and "takes an array as a list" in self.quirks:
            count, *shape = self.ranked(self._array(p, value), 1)
            return [tuple(shape)] * whole_number(count, "the length of a list of arrays")
        if not isinstance(value, list | tuple):
            raise InvalidTypeError(f"expected a list of arrays, got {brief(value)}")
        self.need(value, "it needs at least one array")
        return [self._array(p, item) for item in value]

    def _matrices(self, p: Parameter, value: Any) -> Any:
        return self.ranked(self._array(p, value), 2)

    def _square(self, p: Parameter, value: Any) -> Any:
        *batch, rows, columns = self._matrices(p, value)
        return *batch, *[self.merge(rows, columns, "it needs a square, so in its sides")] * 2

    def _vector(self, p: Parameter, value: Any) -> Any:
        return self.ranked(self._array(p, value), 1, 1)

    def _indices(self, p: Parameter, value: Any) -> Any:
        """Give the shape, and what `shapes.index` takes, which keeps any values that are known."""
        shape = self._array(p, value)
        return shape, Tensor(n.int64, shape) if isinstance(value, Tensor | bool) else value

    def _number(self, p: Parameter, value: Any) -> Any:
        self.ranked(self._array(p, value), 0, 0)
        return next((x for place, x in self.known if place == len(self.operands) - 1), None)

    def _real(self, p: Parameter, value: Any) -> Any:
        return self.ranked(self.read(p, value)[1], 0, 0)

    def _tolerance(self, p: Parameter, value: Any) -> Any:
        return self.read(p, value)[1]

    def _repeats(self, p: Parameter, value: Any) -> Any:
        is_array = isinstance(value, Tensor | list | tuple | range)
        return self._array(p, value) if is_array else self._count(p, value)

    def _widths(self, p: Parameter, value: Any) -> Any:
        rows = value if isinstance(value, list | tuple) else [value]
        rows = rows if any(isinstance(row, list | tuple) for row in rows) else [rows]
        pairs = [self._shape(p, row) for row in rows]
        return [pair * 2 if len(pair) == 1 else pair for pair in pairs]

    def _mask(self, p: Parameter, value: Any) -> Any:
        t, shape, *_ = self.read(p, value)
        if t is not n.bool_:
            raise PromotionError(f"a mask must hold bools, got {brief(t)}; compare it with 0")
        return shape

    def _integer(self, p: Parameter, value: Any) -> Any:
        value = value.value if type(value) is Literal else value
        if isinstance(value, Type):
            t, shape, *_ = self.read(p, value)
            if shape or not isinstance(t, Int | UInt):
                raise InvalidTypeError(f"expected an integer, got {brief(value)}")
            return self.unknown() - self.unknown()
        size = self.integer(value)
        return self.unknown() if size is None else size

    def _count(self, p: Parameter, value: Any) -> Any:
        return self.at_least(self._integer(p, value), 0, f"in {p.name}")

    def _integers(self, p: Parameter, value: Any) -> Any:
        if not isinstance(value, list | tuple | range):
            self.need("needs a tuple" not in self.quirks, f"{p.name} must be a tuple")
        return tuple([self._integer(p, x) for x in one_or_more(value, "integers")])

    def _reshape(self, p: Parameter, value: Any) -> Any:
        is_loose = "any negative size is the rest" in self.quirks
        return tuple(
            [max(x, -1) if is_loose and type(x) is int else x for x in self._integers(p, value)]
        )

    def _shape(self, p: Parameter, value: Any) -> Any:
        return tuple([self.at_least(x, 0, f"in {p.name}") for x in self._integers(p, value)])

    def _axis(self, p: Parameter, value: Any) -> Any:
        value = value.value if type(value) is Literal else value
        return value if value is None or type(value) is int else whole_number(value, "an axis")

    def _axes(self, p: Parameter, value: Any) -> Any:
        if not (is_many := isinstance(value, list | tuple | range)):
            self.need(value is not None or p.kind == "axes", f"{p.name} cannot be None")
        return tuple([self._axis(p, x) for x in value]) if is_many else self._axis(p, value)

    def _dtype(self, p: Parameter, value: Any) -> Number:
        t = SCALARS.get(value, value) if isinstance(value, type) else value
        if not (isinstance(t, Number) and is_specific(t)):
            raise InvalidTypeError(f"expected a number type, such as float32, got {brief(value)}")
        if not self.entry.rules._knows(t := WIDE_DEFAULTS.get(t, t)):
            self.entry.rules.promote(t)  # It says what is wrong.
        return self._narrowed(t)

    def _key(self, p: Parameter, value: Any) -> tuple[Any, ...]:
        items = value if isinstance(value, tuple) else (value,)
        return tuple([self._key_item(p, item) for item in items])

    def _key_item(self, p: Parameter, item: Any) -> Any:
        item = item.value if type(item) is Literal else item
        if not isinstance(item, Type | float | complex):
            return item
        t, shape, form, _ = self.read(p, item)
        self.entry.mix((), None).taken(self.entry.rules._stand_in(t), ("key",), "an index")
        return t if form == "s" else Tensor(t, shape)

    def _choice(self, p: Parameter, value: Any) -> Any:
        value, choices = value.value if type(value) is Literal else value, CHOICES[p.kind]
        if value is n.bool_ and True in choices:
            return self.unknown(choices)
        if value not in choices:
            raise InvalidTypeError(f"expected {one_of(map(repr, choices))}, got {brief(value)}")
        return value

    def _other(self, p: Parameter, value: Any) -> Any:
        return value.value if type(value) is Literal else value


_READ_AS: Final = {
    **dict.fromkeys(("positive", "finite", "target", "condition", "sorter", "fraction"), "array"),
    **dict.fromkeys(("device", "out", "equation", "ord", "contraction"), "other"),
    **dict.fromkeys(("sections", "span"), "other"),
    **dict.fromkeys(("permutation", "places"), "axes"),
    **dict.fromkeys(("lengths",), "integers"),
    **dict.fromkeys(CHOICES, "choice"),
    "where": "mask",
    "bins": "repeats",
}


def reader_of(p: Parameter) -> Callable[[Use, Parameter, Any], Any]:
    """Return the method that checks an argument, and gives what the shape rule takes for it."""
    return getattr(Use, f"_{_READ_AS.get(p.kind, p.kind)}")  # type: ignore[no-any-return]
