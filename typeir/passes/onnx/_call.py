"""What a rule sees of one node."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final

import attrs

from typeir import Dim, InferenceError, Tensor, Type, broadcast_shapes, merge_dims, shapes
from typeir._sizes.claims import TESTS
from typeir.passes.onnx._errors import MalformedError, quoted
from typeir.passes.onnx._values import Item, Items, NotKnownError, Ratio, Shape, Size, Value

DEPENDS_ON_DATA: Final = "what it needs of the sizes depends on data"
UNCHECKED: Final = "its rule does not record all that a runtime checks"


@attrs.define(eq=False, repr=False)
class Call:
    """One use of an operator, as your own rule receives it.

    `attributes` has each attribute by name, as a number, a string, a list or a proto. `outputs`
    is the number of results, and `opset` the version of the operator's domain. Through `sizes`
    a rule proves, requires, and takes fresh names.
    """

    _values: Sequence[Value | None]
    attributes: dict[str, Any]
    outputs: int
    opset: int
    sizes: shapes.Sizes
    _delegate: Callable[..., list[Value]] | None
    _types: tuple[Type | None, ...] = attrs.field(default=(), init=False)

    @property
    def inputs(self) -> tuple[Type | None, ...]:
        """The type of each input, or None where one is omitted."""
        self._types = self._types or tuple(x.type if x else None for x in self._values)
        return self._types

    def delegate(
        self, name: str, inputs: Sequence[Type | int | None], **attributes: Any
    ) -> tuple[Type, ...]:
        """Return the types that a standard operator gives, and record its conditions.

        Each of `inputs` is a type, None, or the index of one of this call's inputs. The operator
        gets those of this call's attributes that it has, and then `attributes`. It gives as many
        results as this call has, if it can. Raises `InferenceError` if it refuses its inputs.
        """
        assert self._delegate
        values = self._values if inputs is self.inputs else [*map(self._value_of, inputs)]
        return tuple(value.type for value in self._delegate(name, values, attributes))

    def _value_of(self, given: Type | int | None) -> Value | None:
        if type(given) is int and given >= 0:
            return self._values[given] if given < len(self._values) else None
        if not isinstance(given, Type | None):
            raise MalformedError(f"delegate takes types and indices, and got {quoted(given)}")
        # The items of an input go with its type, unless another input has that type too.
        alike = {value for value in self._values if value and value.type is given}
        return alike.pop() if len(alike) == 1 else None if given is None else Value(given)

    def value(self, index: int) -> tuple[int | float | Dim | None, ...] | None:
        """Return the items of a small input, flat and with None for each that is not known.

        The result is None if no item is known, or the input is omitted.
        """
        value = self._values[index] if index < len(self._values) else None
        if value is None or value.known is None or not isinstance(value.type, Tensor):
            return None
        return tuple(None if isinstance(item, Ratio) else item for item in value.known)


@attrs.define(eq=False, repr=False)
class Node(Call):
    """A call, with the steps that the built-in rules share."""

    name: str
    proto: Any
    axes: dict[Dim, None]
    """The formulas that the model has read as the length of an axis."""
    fresh: Callable[..., Dim]

    @property
    def element(self) -> Type:
        """The element type of the first input."""
        return self._values[0].element  # type: ignore[union-attr]

    def proves(self, a: Item, relation: str, b: Item) -> bool:
        """Whether a comparison is certain. Most are of two numbers."""
        if type(a) is int is type(b):
            return TESTS[relation](a, b)  # type: ignore[no-any-return]
        return self.sizes.proves(a, relation, b)

    def __getitem__(self, name: str) -> Any:
        if name not in self.attributes:
            raise MalformedError(f"the attribute {name!r} is missing")
        return self.attributes[name]

    def get(self, name: str, default: Any = None) -> Any:
        """Return an attribute that the node need not have."""
        return self.attributes.get(name, default)

    def positive(self, name: str) -> int:
        """Return an attribute that counts something."""
        count: int = self[name]
        if count < 1:
            raise MalformedError(f"the attribute {name!r} must be positive, and is {count}")
        return count

    def integers(self, name: str, given: Value | None) -> Any:
        """Return constants that are an attribute in early opsets, and an input in later ones."""
        if given is None:
            return self.attributes.get(name)
        if not all(type(item) is int for item in self.vector(given)):
            raise NotKnownError
        return given.items

    def vector(self, x: Value) -> Items:
        """Return the items of an input that lists sizes or axes."""
        if x.rank != 1:  # Some kernels take any rank.
            self.sizes.drop(UNCHECKED)
        return x.items

    def axis(self, x: Value) -> int:
        """Return the attribute `axis`, counted from the start."""
        axis, rank = self["axis"], x.rank
        return axis % rank if -rank <= axis < rank else shapes.axis(axis, rank)  # Which refuses it.

    def size(self, item: Item) -> Size:
        """Return an item that is used as a size, and so is not negative."""
        self.require(item, ">=", 0)
        return self.fresh() if item is None else item

    def require(self, a: Item, relation: str, b: Item) -> None:
        """Record that the model fails unless the relation holds."""
        if a is None or b is None:  # It fits even under rigid sizes, as in `typeir.shapes`.
            self.sizes.drop(DEPENDS_ON_DATA)
        elif not ((a is b and relation in ("==", "<=", ">=")) or self.proves(a, relation, b)):
            self.sizes.require(a, relation, b)

    def unless_empty(self, shape: Iterable[Size]) -> contextlib.AbstractContextManager[Any]:
        """Return a block for what is required only if a tensor has items."""
        doubtful = [size for size in shape if not self.proves(size, ">", 0)]
        return self.sizes.branch(Dim.min(*doubtful, 1), ">", 0) if doubtful else self.sizes

    def divide(self, size: Size, parts: Size) -> Size:
        """Return a quotient that must be exact."""
        try:
            self.require(size % parts, "==", 0)
        except InferenceError:
            raise InferenceError(f"{size} must be a multiple of {parts}") from None
        return size // parts

    def merge(self, a: Size, b: Size) -> Size:
        """Return a size that must equal both."""
        return a if a == b else merge_dims(a, b, sizes=self.sizes)  # type: ignore[return-value]

    def expect(self, x: Value | None, *pattern: Size | None) -> Shape:
        """Return the shape of an input that must fit a pattern, where None fits any size."""
        if x is None or x.dims is None:
            return tuple(self.fresh() if size is None else size for size in pattern)
        if len(x.dims) != len(pattern):
            raise InferenceError(f"expected rank {len(pattern)}, got {x.type}")
        pairs = zip(x.dims, pattern, strict=True)
        return tuple([size if other is None else self.merge(size, other) for size, other in pairs])

    def usual(self, x: Value | None, *known: Shape | None) -> None:
        """Leave a gap unless an input has one of the shapes that are known to work."""
        if (
            x
            and x.dims not in known
            and self.sizes.simplify(x.dims) not in self.sizes.simplify(known)
        ):
            self.sizes.drop(UNCHECKED)

    def shape(self, x: Value, least_rank: int) -> Shape:
        """Return the shape of an input that must have at least this rank."""
        if x.rank < least_rank:
            raise InferenceError(f"expected rank {least_rank} or more, got {x.type}")
        return x.shape

    def broadcast(self, operands: Iterable[Shape]) -> Shape:
        """Return the shape to which all of these broadcast."""
        result: Any = ()
        for shape in operands:
            if len(shape) > len(result):
                result, shape = shape, result
            if shape and shape != result[len(result) - len(shape) :]:
                result = broadcast_shapes(result, shape, sizes=self.sizes)
        return result  # type: ignore[no-any-return]

    def stretch(self, x: Value | None, target: Shape) -> None:
        """Require that an input broadcasts to a shape, and cannot widen it."""
        if x is not None and x.dims and x.dims != target[-len(x.dims) :]:
            shapes.broadcast_to(x.dims, target, sizes=self.sizes)

    def per_channel(self, count: Size, *inputs: Value | None) -> None:
        """Require that each scale or zero point has one item, or one for each channel."""
        for x in inputs:
            if x and x.dims and x.rank > 1:
                self.sizes.drop(UNCHECKED)
            else:
                self.stretch(x, (count,))
