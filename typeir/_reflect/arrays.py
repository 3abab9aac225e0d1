"""The types of other packages' arrays. None of the packages is imported."""

import functools
import sys
from typing import Any

from typeir._reflect.walk import Walk
from typeir._sizes.dims import Dim, DimensionLike
from typeir._support.caches import Cache
from typeir._support.errors import UnsupportedTypeError
from typeir._support.symbolic import family_of, is_symbolic_size
from typeir._types.base import Type
from typeir._types.number_table import weak_complex, weak_float, weak_int
from typeir._types.numbers import Complex, Float, Int, UInt
from typeir._types.tensors import Tensor, build_tensor

DENSE = ("numpy.ndarray", "jax.Array", "jax.ShapeDtypeStruct", "jax.core.ShapedArray")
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


def loaded(*paths: str) -> tuple[type, ...]:
    """Return classes such as `numpy.ndarray`, but not those of a package that is not imported."""
    names = (path.rpartition(".") for path in paths)
    found = [getattr(sys.modules.get(module), name, None) for module, _, name in names]
    return tuple(cls for cls in found if isinstance(cls, type))


def is_a(value: Any, *paths: str) -> bool:
    """Whether `value` is an instance of any of these classes."""
    return _derives(value.__class__, paths)


@functools.lru_cache(maxsize=512)
def _derives(cls: type, paths: tuple[str, ...]) -> bool:
    return issubclass(cls, loaded(*paths))  # A base's package is loaded, so this never changes.


def is_structured(dtype: object) -> bool:
    """Whether this is a dtype of NumPy that has fields."""
    return getattr(dtype, "names", None) is not None and is_a(dtype, "numpy.dtype")


def read_record(record: object) -> Type:
    """Return the type of a structured dtype, or of the instances of a ctypes class."""
    from typeir._reflect.records import RecordReader  # Late, so that `import typeir` stays quick.

    return Walk(RecordReader().step)(record)


def read_dtype(dtype: object) -> Type:
    """Return the type of a dtype of NumPy, JAX or PyTorch, or of a NumPy scalar class."""
    if t := _BUILT_IN_DTYPES.get(id(dtype)):
        return t
    if is_structured(dtype):
        return read_record(dtype)
    import typeir.dialects as dialects  # Late, so that `import typeir` stays quick.

    t = (dialects.torch if is_a(dtype, "torch.dtype") else dialects.numpy).read(dtype)
    if getattr(dtype, "isbuiltin", 0) == 1:
        _BUILT_IN_DTYPES[id(dtype)] = t
    return t


def array_type(value: Any) -> Type | None:
    """Return the type of an array or a NumPy scalar, or None for any other value."""
    if is_a(value, "numpy.generic") and not isinstance(value, str | bytes):
        return read_dtype(value.dtype)
    if is_a(value, "torch.Tensor"):
        if is_a(value, "torch.nn.parameter.UninitializedTensorMixin"):
            return Tensor(read_dtype(value.dtype))
        if value.is_nested or str(value.layout) != "torch.strided":
            kind = "is nested" if value.is_nested else f"has the layout {value.layout}"
            raise UnsupportedTypeError(f"type_of takes dense tensors, and this one {kind}")
        if value.is_quantized:
            return Tensor(_quantized_element(value), tuple(map(_dimension, value.shape)))
    elif not (is_a(value, *DENSE) or isinstance(value, loaded("jax.Array"))):  # As a tracer is.
        return value.type if is_a(value, *_TYPED) else None
    return dense_type(value)


def dense_type(value: Any) -> Tensor:
    """Return the type of an array that its `dtype` and `shape` describe."""
    element = read_dtype(value.dtype)
    if getattr(value, "weak_type", False):
        element = next((t for cls, t in _WEAK.items() if isinstance(element, cls)), element)
    return build_tensor(element, tuple(map(_dimension, value.shape)))


def _quantized_element(tensor: Any) -> Type:
    from typeir._types.affine import Affine  # Late, so that `import typeir` stays quick.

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
