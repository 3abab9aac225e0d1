"""What MindSpore Lite's Micro generator writes for data types, layouts and targets.

A data type is a type or its `TypeId`. Where the generator logs, so does this module's logger.
"""

import enum
import logging

from typeir._types.ids import TypeId
from typeir._types.layouts import Layout, optional_layout
from typeir.codegen._data_types import DataType, id_of, label_of

__all__ = [
    "Target",
    "enum_name_data_type",
    "enum_name_target",
    "enum_tensor_data_type",
    "enum_tensor_format",
    "tensor_data_type",
]

_log = logging.getLogger(__name__)


class Target(enum.Enum):
    """The processor that code is generated for."""

    X86 = "kX86"
    ARM32M = "kARM32M"
    ARM32A = "kARM32A"
    ARM64 = "kARM64"
    ALL = "kAllTargets"
    UNKNOWN = "kTargetUnknown"


_ENUM_NAMES: dict[int, str] = {
    TypeId.UNKNOWN: "kTypeUnknown",
    TypeId.INT: "kNumberTypeInt",
    TypeId.INT8: "kNumberTypeInt8",
    TypeId.INT16: "kNumberTypeInt16",
    TypeId.INT32: "kNumberTypeInt32",
    TypeId.INT64: "kNumberTypeInt64",
    TypeId.UINT: "kNumberTypeUInt",
    TypeId.UINT8: "kNumberTypeUInt8",
    TypeId.UINT16: "kNumberTypeUInt16",
    TypeId.UINT32: "kNumberTypeUInt32",
    TypeId.FLOAT: "kNumberTypeFloat32",
    TypeId.FLOAT16: "kNumberTypeFloat16",
    TypeId.FLOAT32: "kNumberTypeFloat32",
    TypeId.FLOAT64: "kNumberTypeFloat64",
}
_C_TYPES: dict[int, str] = {
    TypeId.INT: "int32_t ",
    TypeId.INT8: "int8_t ",
    TypeId.INT16: "int16_t ",
    TypeId.INT32: "int32_t ",
    TypeId.INT64: "int64_t ",
    TypeId.UINT8: "uint8_t ",
    TypeId.UINT32: "uint32_t ",
    TypeId.FLOAT: "float ",
    TypeId.FLOAT32: "float ",
}
_TENSOR_ENUMS: dict[int, str] = {
    TypeId.INT: "DataType_DT_INT32",
    TypeId.INT8: "DataType_DT_INT8",
    TypeId.INT16: "DataType_DT_INT16",
    TypeId.INT32: "DataType_DT_INT32",
    TypeId.INT64: "DataType_DT_INT64",
    TypeId.UINT8: "DataType_DT_UINT8",
    TypeId.UINT16: "DataType_DT_UINT16",
    TypeId.UINT32: "DataType_DT_UINT32",
    TypeId.FLOAT: "DataType_DT_FLOAT",
    TypeId.FLOAT16: "DataType_DT_FLOAT16",
    TypeId.FLOAT32: "DataType_DT_FLOAT",
}
_FORMATS = ("NHWC", "NCHW", "HWKC", "HWCK", "KCHW", "CKHW", "NC4HW4")


def enum_name_data_type(t: DataType) -> str:
    """Return a name such as `kNumberTypeInt8`, or else `unsupported`."""
    return _ENUM_NAMES.get(id_of(t), "unsupported")


def tensor_data_type(t: DataType) -> str:
    """Return a C type with a space after it, or else log an error and return the empty string."""
    type_id = id_of(t)
    if type_id not in _C_TYPES:
        _log.error("Micro has no C type for %s", label_of(t))
    return _C_TYPES.get(type_id, "")


def enum_tensor_data_type(t: DataType) -> str:
    """Return a name such as `DataType_DT_INT8`, or else `DataType_DT_UNDEFINED`.

    That placeholder logs a warning, and so does float16.
    """
    type_id = id_of(t)
    if type_id not in _TENSOR_ENUMS or type_id == TypeId.FLOAT16:
        _log.warning("Micro does not support tensors of %s", label_of(t))
    return _TENSOR_ENUMS.get(type_id, "DataType_DT_UNDEFINED")


def enum_tensor_format(layout: Layout | str | None) -> str:
    """Return a name such as `Format_NHWC`, or else log an error and return the placeholder."""
    member = optional_layout(layout)
    if member and member.name in _FORMATS:
        return f"Format_{member.name}"
    _log.error("Micro has no format for %r", member)
    return "Format_NUM_OF_FORMAT"


def enum_name_target(target: Target | str | None) -> str:
    """Return a name such as `kX86` for a `Target` or its name, or else `kTargetUnknown`."""
    if isinstance(target, str):
        target = Target.__members__.get(target.strip().upper())
    return (target if isinstance(target, Target) else Target.UNKNOWN).value
