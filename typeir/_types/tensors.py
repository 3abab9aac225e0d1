"""Vectors, and dense and sparse tensors."""

from typing import Any, ClassVar, SupportsIndex

import attrs

from typeir._sizes.dims import Dim, Dimension
from typeir._sizes.shapes import Shape, element_count, optional_shape
from typeir._support.coercion import bounded_int
from typeir._support.errors import InvalidTypeError, brief
from typeir._support.interning import find, intern, overflow
from typeir._types.base import NoSizeError, Object, Role, Sizer, Type
from typeir._types.declaration import builtin_type, optional_types, validate_type
from typeir._types.layouts import Layout, optional_layout
from typeir._types.numbers import Number


def _lanes(lanes: SupportsIndex | None) -> int | None:
    return None if lanes is None else bounded_int(lanes, "the lanes of a Vector", 1)


@builtin_type
class Vector(Object):
    """A short vector of `lanes` numbers of type `element`, as a SIMD register or a GPU holds it.

    Raises `InvalidTypeError` if the element is no number, or there is less than one lane.
    """

    _notation = ("Vector", "Vector[{element}]", "Vector[{element},{lanes:count}]")

    element: Type | None = attrs.field(default=None, validator=validate_type)
    lanes: int | None = attrs.field(default=None, converter=_lanes)

    def _bytes(self, count: int | Dim, sizer: Sizer) -> int | Dim:
        if self.element is None or self.lanes is None:
            raise NoSizeError("has no number of lanes")
        return sizer.bytes_of(self.element, count * self.lanes)

    def _check(self) -> None:
        super()._check()
        # What is no Object, such as a TypeVar, may yet stand for a number.
        if isinstance(self.element, Object) and not isinstance(self.element, Number):
            raise InvalidTypeError(
                f"the element of a Vector must be a number type, got {brief(self.element)}"
            )


@builtin_type
class Tensor(Object):
    """A dense array of `element`.

    Each size in `shape` is an integer, a `Dim`, a string that names a `Dim`, or None if it is
    unknown. A `shape` of None means that even the rank is unknown. `layout` is a `Layout` or its
    name. Raises `InvalidTypeError` for a negative size, or a rank above 64.

    >>> from typeir import float32
    >>> print(Tensor(float32, ("N", 3, None)))
    Tensor[Float32,(N,3,?)]
    """

    _notation: ClassVar[tuple[str, ...]] = (
        "Tensor",
        "Tensor[{element}]",
        "Tensor[{element},({shape:dims})]",
        "Tensor[{element},{layout:layout}]",
        "Tensor[{element},({shape:dims}),{layout:layout}]",
    )
    _roles: ClassVar = {"shape": Role.SHAPE}

    element: Type | None = attrs.field(default=None, validator=validate_type)
    shape: Shape | None = attrs.field(default=None, converter=optional_shape)
    layout: Layout | None = attrs.field(default=None, converter=optional_layout)

    @property
    def rank(self) -> int | None:
        """The number of dimensions, or None if it is not known."""
        return None if self.shape is None else len(self.shape)

    @property
    def size(self) -> Dimension:
        """The number of elements: a `Dim` for a symbolic shape, and None if it is not known."""
        return element_count(self.shape)

    def _bytes(self, count: int | Dim, sizer: Sizer) -> int | Dim:
        if self.element is None:
            raise NoSizeError("has no element type")
        if (size := self.size) is None:
            raise NoSizeError("has an unknown rank or dimension")
        each = sizer.bytes_of(self.element, size)
        return each if count == 1 else count * each

    def _admit(self) -> Type | None:
        if self.element is not None and self.element._is_quantized and self.shape is not None:
            self.element._check_shape(self.shape)
        return super()._admit()


def build_tensor(element: Any = None, shape: Any = None, layout: Any = None) -> Tensor:
    """Return `Tensor(element, shape, layout)`. Passes build these by the million."""
    if not (isinstance(element, Type) and layout is None):
        t = Tensor._schema.construct(element, shape, layout)
        return make_tensor(t.element, t.shape, t.layout)
    return make_tensor(element, optional_shape(shape), None)


def make_tensor(element: Type | None, shape: Shape | None, layout: Layout | None) -> Tensor:
    """Return the tensor type of fields that are already checked and converted."""
    key = Tensor, element, shape, layout
    if (entry := find(code := hash(key))) is not None and code not in overflow:
        known = entry()
        if type(known) is Tensor and _key_of(known) == key:
            return known
    t = _new(Tensor)
    _set_element(t, element)
    _set_shape(t, shape)
    _set_layout(t, layout)
    if element is None or element._depth or element._is_quantized:
        t._admit()
    else:
        _set_depth(t, 1)  # With a flat element there is nothing more to check.
    interned: Tensor = intern(t, key, code, _key_of)
    return interned


_new, _key_of, _set_depth = object.__new__, Tensor._schema.key, vars(Type)["_depth"].__set__
_set_element, _set_shape, _set_layout = (vars(Tensor)[f.name].__set__ for f in attrs.fields(Tensor))
build_tensor.__qualname__ = "Tensor"  # For Python's error about a wrong argument.
object.__setattr__(Tensor._schema, "build", build_tensor)


@builtin_type
class Ref(Tensor):
    """A tensor that can be assigned to, such as a parameter of a model.

    It takes the `element`, `shape` and `layout` of a `Tensor`, and raises as that does.
    """

    _notation = ("Ref", *(f"Ref[{template}]" for template in Tensor._notation[1:]))


@builtin_type
class Undetermined(Object):
    """A dense or a sparse tensor of `element`; which of them is not known."""

    _notation = ("Undetermined", "Undetermined[{element}]")

    element: Type | None = attrs.field(default=None, validator=validate_type)


@builtin_type
class RowTensor(Object):
    """A tensor of `element` that stores only some of its rows."""

    _notation = ("RowTensor", "RowTensor[{element}]")

    element: Type | None = attrs.field(default=None, validator=validate_type)


@builtin_type
class COOTensor(Object):
    """A sparse tensor in coordinate format. `elements` are the types of its parts."""

    _notation = ("COOTensor", "COOTensor[{elements:terminated}]")

    elements: tuple[Type, ...] | None = attrs.field(default=None, converter=optional_types)


@builtin_type
class CSRTensor(Object):
    """A sparse tensor in compressed-row format. `elements` are the types of its parts."""

    _notation = ("CSRTensor", "CSRTensor[{elements:terminated}]")

    elements: tuple[Type, ...] | None = attrs.field(default=None, converter=optional_types)


@builtin_type
class MapTensor(Object):
    """A hash table from `key` to rows of `value`.

    Raises `InvalidTypeError` if it is given only one of the two.
    """

    _notation = ("MapTensor", "MapTensor[{key}, {value}]")

    key: Type | None = attrs.field(default=None, validator=validate_type)
    value: Type | None = attrs.field(default=None, validator=validate_type)
