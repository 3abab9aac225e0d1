"""What TensorFlow Lite's GPU delegate writes for a data type, given as a type or its `TypeId`.

Nothing is checked against OpenCL or Metal; `typeir.dialects` does that.
"""

from typeir._support.coercion import exact_int
from typeir._support.errors import InvalidTypeError, brief
from typeir._types.ids import TypeId
from typeir._types.numbers import Number
from typeir.codegen._data_types import DataType, id_of
from typeir.dialects import opencl

__all__ = ["size_of", "to_cl_data_type", "to_metal_data_type", "to_string"]

# They are those of OpenCL, but for bool.
_NUMBERS: dict[int, Number] = {
    t.type_id: t for t in opencl.types if isinstance(t, Number) and t.type_id != TypeId.BOOL
}


def _placeholder(t: DataType) -> str:
    return "unknown" if id_of(t) == TypeId.UNKNOWN else "undefined"


def size_of(t: DataType) -> int:
    """Return the bytes of one value, or 0 for a type that the delegate lacks."""
    number = _NUMBERS.get(id_of(t))
    return number.bits // 8 if number else 0


def to_string(t: DataType) -> str:
    """Return a name such as `float16`, or else `unknown` or `undefined`."""
    number = _NUMBERS.get(id_of(t))
    return number.name if number else _placeholder(t)


def to_cl_data_type(t: DataType, vec_size: int = 1) -> str:
    """Return a name such as `half4`, or else `unknown` or `undefined`. Any size is appended."""
    lanes = exact_int(vec_size)
    if lanes is None:
        raise InvalidTypeError(f"vec_size must be an integer, such as 4, got {brief(vec_size)}")
    number = _NUMBERS.get(id_of(t))
    if number is None:
        return _placeholder(t)
    return opencl.spell(number) + ("" if lanes == 1 else str(lanes))


def to_metal_data_type(t: DataType, vec_size: int = 1) -> str:
    """Return the same as `to_cl_data_type`, even `double`, which Metal lacks."""
    return to_cl_data_type(t, vec_size)
