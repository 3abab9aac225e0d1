"""`type_of`: the type of a Python value, or of an array, whose package is never imported."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from typeir._reflect.walk import Walk
from typeir._sizes.dims import Dim, DimensionLike
from typeir._support.caches import Cache, memoized
from typeir._support.errors import UnsupportedTypeError, brief
from typeir._support.symbolic import family_of, is_symbolic_size, python_class
from typeir._types.base import Type
from typeir._types.meta_types import SCALARS, TypeType
from typeir._types.number_table import is_swapped, item_type, weak_complex, weak_float, weak_int
from typeir._types.numbers import Bool, Complex, Float, Int, UInt
from typeir._types.objects import Dictionary, List, Slice, Tuple
from typeir._types.tensors import Tensor, build_tensor

if TYPE_CHECKING:
    from typeir.promotion import RuleSet

# PyTorch treats `True` as a literal. There is no weak bool, and a tensor of rank 0 is closest.
_TORCH_SCALARS = SCALARS | {bool: Tensor(Bool(), ())}
# It treats a NumPy scalar as a literal too: as a float, unless it is an integer or a complex128.
_TORCH_LITERALS = {
    "numpy.integer": weak_int,
    "numpy.complex128": weak_complex,
    "numpy.inexact": weak_float,
    "numpy.bool_": weak_float,
}
_DENSE = ("numpy.ndarray", "jax.Array", "jax.ShapeDtypeStruct", "jax.core.ShapedArray")
CTYPES = [
    f"ctypes.{name}"
    for name in ("Structure", "Union", "Array", "_Pointer", "_CFuncPtr", "c_void_p", "c_char_p")
]
"""The classes of ctypes, but for its numbers. Their buffers do not say what they hold."""
_TYPED = ("typeir.buffers.TensorView", "typeir.quant.Quantized")
_WEAK: dict[type, Type] = {Int: weak_int, UInt: weak_int, Float: weak_float, Complex: weak_complex}
_BUILT_IN_DTYPES: dict[int, Type] = {}
"""By identity. NumPy has one object for each of its own dtypes, and never frees it."""
_JAX_SIZES: Cache[str, DimensionLike] = Cache()
_QUANTIZED = {
    "torch.qint8": Int(8),
    "torch.quint8": UInt(8),
    "torch.qint32": Int(32),
    "torch.quint4x2": UInt(4),
    "torch.quint2x4": UInt(2),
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
            return Walk(_torch_step, _TORCH_SCALARS)(value)
    if t := SCALARS.get(type(value)):
        return t
    # An array holds no other value, so it needs no walk.
    if is_a(value, *_DENSE):
        return _dense_type(value)
    return _torch_type(value) if is_a(value, "torch.Tensor") else Walk(_step, SCALARS)(value)


def _torch_step(value: Any, walk: Walk) -> Type:
    t = _step(value, walk)
    return next((weak for path, weak in _TORCH_LITERALS.items() if is_a(value, path)), t)


def _step(value: Any, walk: Walk) -> Type:
    match value:
        case tuple():
            return Tuple(walk.each(value))
        case list():
            return List(walk.each(value))
        case Mapping():
            return Dictionary(zip(value, walk.each(value.values()), strict=True))
        case slice():
            return Slice(*walk.each([value.start, value.stop, value.step]))
        case Type():
            return TypeType()
    if cls := int if isinstance(value, Dim) else python_class(value):
        return walk.leaves[cls]
    # This comes before the scalars, as NumPy's float64 is also a Python float.
    if is_a(value, "numpy.generic") and not isinstance(value, str | bytes):
        return read_dtype(value.dtype)
    if is_a(value, "torch.Tensor"):
        return _torch_type(value)
    if is_a(value, *_DENSE) or isinstance(value, loaded("jax.Array")):  # As a tracer is.
        return _dense_type(value)
    scalars = (t for cls, t in walk.leaves.items() if isinstance(value, cls))
    return value.type if is_a(value, *_TYPED) else next(scalars, None) or _memory_type(value)


def _memory_type(value: Any) -> Type:
    if is_record(value):
        return read_record(value)
    # Each class of ctypes has a metaclass, and this test is much the quicker.
    if type(type(value)) is not type and is_a(value, *CTYPES):
        return read_record(type(value))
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


def loaded(*paths: str) -> tuple[type, ...]:
    """Return classes such as `numpy.ndarray`, but not those of a package that is not imported."""
    names = (path.rpartition(".") for path in paths)
    found = [getattr(sys.modules.get(module), name, None) for module, _, name in names]
    return tuple(cls for cls in found if isinstance(cls, type))


def is_a(value: Any, *paths: str) -> bool:
    """Whether `value` is an instance of any of these classes."""
    return _derives(value.__class__, paths)


@memoized()  # A base's package is loaded, so the answer never changes.
def _derives(cls: type, paths: tuple[str, ...]) -> bool:
    return issubclass(cls, loaded(*paths))


def is_record(dtype: object) -> bool:
    """Whether this is a dtype of NumPy that has fields."""
    return getattr(dtype, "names", None) is not None and is_a(dtype, "numpy.dtype")


def read_record(record: object) -> Type:
    """Return the type of a structured dtype, or of the instances of a ctypes class."""
    from typeir._reflect.records import RecordReader  # Late, so that `import typeir` stays quick.

    return Walk(RecordReader().step, {})(record)


def read_dtype(dtype: object) -> Type:
    """Return the type of a dtype of NumPy, JAX or PyTorch, or of a NumPy scalar class."""
    if t := _BUILT_IN_DTYPES.get(id(dtype)):
        return t
    if is_record(dtype):
        return read_record(dtype)
    import typeir.dialects as dialects  # Late, so that `import typeir` stays quick.

    t = (dialects.torch if is_a(dtype, "torch.dtype") else dialects.numpy).read(dtype)
    if getattr(dtype, "isbuiltin", 0) == 1:
        _BUILT_IN_DTYPES[id(dtype)] = t
    return t


def _torch_type(tensor: Any) -> Tensor:
    if is_a(tensor, "torch.nn.parameter.UninitializedTensorMixin"):
        return Tensor(read_dtype(tensor.dtype))
    if tensor.is_nested or str(tensor.layout) != "torch.strided":
        kind = "is nested" if tensor.is_nested else f"has the layout {tensor.layout}"
        raise UnsupportedTypeError(f"type_of takes dense tensors, and this one {kind}")
    if tensor.is_quantized:
        return Tensor(_quantized_element(tensor), tuple(map(_dimension, tensor.shape)))
    return _dense_type(tensor)


def _dense_type(value: Any) -> Tensor:
    """Return the type of an array that its `dtype` and `shape` describe."""
    element = read_dtype(value.dtype)
    if getattr(value, "weak_type", False):
        element = next((t for cls, t in _WEAK.items() if isinstance(element, cls)), element)
    return build_tensor(element, tuple(map(_dimension, value.shape)))


def _quantized_element(tensor: Any) -> Type:
    from typeir._types.quantized import Affine  # Late, so that `import typeir` stays quick.

    storage, scheme = _QUANTIZED[str(tensor.dtype)], str(tensor.qscheme())
    if scheme == "torch.per_tensor_affine":
        return Affine(storage, scale=tensor.q_scale(), zero_point=tensor.q_zero_point())
    points = tensor.q_per_channel_zero_points()
    if points.is_floating_point():
        raise UnsupportedTypeError(f"type_of takes whole zero points, and {scheme} has floats")
    scales, axis = tensor.q_per_channel_scales(), tensor.q_per_channel_axis()
    return Affine(storage, scale=scales, zero_point=points, axis=axis)


def _dimension(size: object) -> DimensionLike:
    """Keep a tracer's formula. Asking for its value would fix it, or fail."""
    if isinstance(size, int):
        return size
    if family_of(size) == "jax._DimExpr":  # Its text says all of it.
        text = str(size)
        known = _JAX_SIZES.get(text)
        return _JAX_SIZES.keep(text, Dim.of(size), len(text)) if known is None else known
    if not is_symbolic_size(size):
        return None
    if (known := Dim.of(size)) is not None:
        return known
    text = str(size)  # A symbol that is a whole size is not negative, whatever its range says.
    return text if text.isidentifier() else None
