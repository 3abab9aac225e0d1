"""The types of other packages' arrays. None of the packages is imported."""

import sys
from typing import Any

from typeir._sizes.dims import Dim, DimensionLike
from typeir._support.errors import UnsupportedTypeError
from typeir._support.symbolic import is_symbolic_size
from typeir._types.base import Type
from typeir._types.number_table import weak_complex, weak_float, weak_int
from typeir._types.numbers import Complex, Float, Int, UInt
from typeir._types.tensors import Tensor

_DENSE = ("numpy.ndarray", "jax.Array", "jax.ShapeDtypeStruct", "jax.core.ShapedArray")
CTYPES = [
    f"ctypes.{name}"
    for name in ("Structure", "Union", "Array", "_Pointer", "_CFuncPtr", "c_void_p", "c_char_p")
]
"""The classes of ctypes, but for its numbers. Their buffers do not say what they hold."""
_WEAK: dict[type, Type] = {Int: weak_int, UInt: weak_int, Float: weak_float, Complex: weak_complex}


def loaded(*paths: str) -> tuple[type, ...]:
    """Return classes such as `numpy.ndarray`, but not those of a package that is not imported."""
    names = (path.rpartition(".") for path in paths)
    found = [getattr(sys.modules.get(module), name, None) for module, _, name in names]
    return tuple(cls for cls in found if isinstance(cls, type))


def is_a(value: object, *paths: str) -> bool:
    """Whether `value` is an instance of any of these classes."""
    return isinstance(value, loaded(*paths))


def is_structured(dtype: object) -> bool:
    """Whether this is a dtype of NumPy that has fields."""
    return getattr(dtype, "names", None) is not None and is_a(dtype, "numpy.dtype")


def read_record(record: object) -> Type:
    """Return the type of a structured dtype, or of the instances of a ctypes class."""
    from typeir._reflect.records import record_type  # Late, so that `import typeir` stays quick.

    return record_type(record)


def read_dtype(dtype: object) -> Type:
    """Return the type of a dtype of NumPy, JAX or PyTorch, or of a NumPy scalar class."""
    if is_structured(dtype):
        return read_record(dtype)
    from typeir.dialects import numpy, torch  # Late, so that `import typeir` stays quick.

    return (torch if is_a(dtype, "torch.dtype") else numpy).read(dtype)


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
    elif not is_a(value, *_DENSE):
        return value.type if is_a(value, "typeir.buffers.TensorView") else None
    element = read_dtype(value.dtype)
    if getattr(value, "weak_type", False):
        element = next((t for cls, t in _WEAK.items() if isinstance(element, cls)), element)
    return Tensor(element, tuple(map(_dimension, value.shape)))


def _dimension(size: object) -> DimensionLike:
    """Keep a tracer's formula. Asking for its value would fix it, or fail."""
    if isinstance(size, int):
        return size
    if not is_symbolic_size(size):
        return None
    if (known := Dim.of(size)) is not None:
        return known
    text = str(size)  # A symbol that is a whole size is not negative, whatever its range says.
    return text if text.isidentifier() else None
