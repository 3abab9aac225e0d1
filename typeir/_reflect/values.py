"""`type_of`."""

import types
from collections.abc import Mapping
from typing import Any

from typeir._core.base import Type
from typeir._core.containers import Dictionary, List, Slice, Tuple
from typeir._core.errors import UnsupportedTypeError
from typeir._core.item_formats import is_swapped, item_type
from typeir._core.meta_types import EllipsisType, NoneType, TypeType
from typeir._core.number_table import bool_, weak_complex, weak_float, weak_int
from typeir._core.objects import String
from typeir._core.tensors import Tensor
from typeir._core.text import brief
from typeir._reflect.arrays import array_type
from typeir._reflect.walk import Walk

SCALARS: dict[type, Type] = {
    bool: bool_,
    int: weak_int,
    float: weak_float,
    complex: weak_complex,
    str: String(),
    types.NoneType: NoneType(),
    types.EllipsisType: EllipsisType(),
}


def type_of(value: object) -> Type:
    """Return the type of a Python scalar, container or buffer, or a NumPy, PyTorch or JAX array.

    Python's numbers are weak, as are the elements of JAX's weakly typed arrays. Raises
    `UnsupportedTypeError` for any other value.
    """
    return SCALARS.get(type(value)) or Walk(_step)(value)


def _step(value: Any, walk: Walk) -> Type:
    match value:
        case tuple():
            return Tuple(walk.each(value, SCALARS))
        case list():
            return List(walk.each(value, SCALARS))
        case Mapping():
            return Dictionary(zip(value, walk.each(value.values(), SCALARS), strict=True))
        case slice():
            return Slice(*walk.each([value.start, value.stop, value.step], SCALARS))
        case Type():
            return TypeType()
    # Arrays come first, as NumPy's float64 is also a Python float.
    scalars = (t for cls, t in SCALARS.items() if isinstance(value, cls))
    return array_type(value) or next(scalars, None) or _buffer_type(value)


def _buffer_type(value: Any) -> Tensor:
    try:
        with memoryview(value) as view:
            item_format, shape = view.format, view.shape
            element = None if is_swapped(view) else item_type(item_format, view.itemsize)
    except TypeError:
        raise UnsupportedTypeError(
            "type_of takes numbers, strings, None, tuples, lists, dictionaries, slices, buffers "
            f"and arrays, got {brief(value)}"
        ) from None
    except (BufferError, ValueError) as error:
        raise UnsupportedTypeError(f"{brief(value)} does not offer its memory ({error})") from None
    if element is None:
        raise UnsupportedTypeError(
            f"the items of this buffer have the format {brief(item_format)}, "
            "which is no number type in this machine's byte order"
        )
    return Tensor(element, shape)
