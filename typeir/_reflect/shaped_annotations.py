"""The types of jaxtyping's annotations, such as `Float32[Array, "batch 2*d"]`."""

import contextlib
from typing import Any

from typeir._reflect.arrays import read_dtype
from typeir._sizes.dims import Dim, DimensionLike
from typeir._support.errors import ParseError, UnsupportedTypeError
from typeir._types.base import Type
from typeir._types.meta_types import AnyType
from typeir._types.numbers import Complex, Float, Int, Number, UInt
from typeir._types.tensors import Tensor


def shaped_type(annotation: Any) -> Tensor:
    """Return the type that holds every array which the annotation accepts."""
    element = _element(getattr(annotation, "dtypes", None))
    if getattr(annotation, "index_variadic", 0) is None:
        return Tensor(element, map(_size, annotation.dims))
    return Tensor() if element is AnyType() else Tensor(element)


def _element(names: object) -> Type:
    # `Shaped` lists no names, and a user's own class may list patterns.
    if not (isinstance(names, tuple) and all(isinstance(name, str) for name in names)):
        return AnyType()
    try:
        choices = set(map(read_dtype, names))
    except UnsupportedTypeError:
        return AnyType()
    if len(choices) == 1:
        return choices.pop()
    kinds = (Int, UInt, Float, Complex)
    return next((k for k in kinds if all(isinstance(t, k) for t in choices)), Number)()


def _size(axis: Any) -> DimensionLike:
    fields = getattr(axis, "__dict__", {})  # In older versions, "_" is a bare `object()`.
    # "#n" may also be 1, and "?n" may differ between the leaves of a tree.
    if fields.get("broadcastable") or fields.get("treepath"):
        return 1 if fields.get("size") == 1 else None
    if "elem" in fields and "^" not in axis.elem:  # This is Python, where ^ is no power.
        with contextlib.suppress(ParseError):
            return Dim.parse(axis.elem)
    size: DimensionLike = fields.get("name") or fields.get("size")
    return size
