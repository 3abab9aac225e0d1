"""`type_of`: the type of a Python value."""

import types
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from typeir._reflect import arrays
from typeir._reflect.arrays import CTYPES, DENSE, is_a
from typeir._reflect.walk import Walk
from typeir._sizes.dims import Dim
from typeir._support.errors import UnsupportedTypeError
from typeir._support.symbolic import python_class
from typeir._support.writer import brief
from typeir._types.base import Type
from typeir._types.containers import Dictionary, List, Slice, Tuple
from typeir._types.meta_types import EllipsisType, NoneType, TypeType
from typeir._types.number_table import bool_, weak_complex, weak_float, weak_int
from typeir._types.objects import String
from typeir._types.struct_codes import is_swapped, item_type
from typeir._types.tensors import Tensor

if TYPE_CHECKING:
    from typeir.promotion import RuleSet

SCALARS: dict[type, Type] = {
    bool: bool_,
    int: weak_int,
    float: weak_float,
    complex: weak_complex,
    str: String(),
    types.NoneType: NoneType(),
    types.EllipsisType: EllipsisType(),
}

# PyTorch treats `True` as a literal. There is no weak bool, and a tensor of rank 0 is closest.
_TORCH_SCALARS = SCALARS | {bool: Tensor(bool_, ())}
# It treats a NumPy scalar as a literal too: as a float, unless it is an integer or a complex128.
_TORCH_LITERALS = {
    "numpy.integer": weak_int,
    "numpy.complex128": weak_complex,
    "numpy.inexact": weak_float,
    "numpy.bool_": weak_float,
}


def type_of(value: object, *, rules: "str | RuleSet | None" = None) -> Type:
    """Return the type of a Python scalar, container or buffer, or a NumPy, PyTorch or JAX array.

    NumPy's structured dtypes, and ctypes' structures and pointers, give types of `typeir.kernel`.
    Python's numbers are weak, as are the elements of JAX's weakly typed arrays. With
    `rules`, it is the type as an operand under those rules. Only `torch` differs: a NumPy scalar
    is weak, and `True` has rank 0. Raises `UnsupportedTypeError` for any other value, and
    `PromotionError` for unknown rules.

    >>> type_of((1, 2.5))
    Tuple([weak_int, weak_float])
    """
    if rules is not None:
        from typeir.promotion import get_rules  # Late, so that `import typeir` stays quick.

        if get_rules(rules) is get_rules("torch"):
            return Walk(_torch_step)(value)
    if t := SCALARS.get(type(value)):
        return t
    # An array holds no other value, so it needs no walk.
    if is_a(value, *DENSE):
        return arrays.dense_type(value)
    return (is_a(value, "torch.Tensor") and arrays.array_type(value)) or Walk(_step)(value)


def _torch_step(value: Any, walk: Walk) -> Type:
    literals = (t for path, t in _TORCH_LITERALS.items() if is_a(value, path))
    t = _TORCH_SCALARS.get(type(value)) or _step(value, walk, _TORCH_SCALARS)
    return next(literals, t)


def _step(value: Any, walk: Walk, leaves: dict[type, Type] = SCALARS) -> Type:
    match value:
        case tuple():
            return Tuple(walk.each(value, leaves))
        case list():
            return List(walk.each(value, leaves))
        case Mapping():
            return Dictionary(zip(value, walk.each(value.values(), leaves), strict=True))
        case slice():
            return Slice(*walk.each([value.start, value.stop, value.step], leaves))
        case Type():
            return TypeType()
    if cls := int if isinstance(value, Dim) else python_class(value):
        return leaves[cls]
    # Arrays come first, as NumPy's float64 is also a Python float.
    scalars = (t for cls, t in SCALARS.items() if isinstance(value, cls))
    return arrays.array_type(value) or next(scalars, None) or _memory_type(value)


def _memory_type(value: Any) -> Type:
    if arrays.is_structured(value):
        return arrays.read_record(value)
    # Each class of ctypes has a metaclass, and this test is much the quicker.
    if type(type(value)) is not type and is_a(value, *CTYPES):
        return arrays.read_record(type(value))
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
