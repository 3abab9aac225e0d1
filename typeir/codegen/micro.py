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


# By id: the ends of the names after `kNumberType` and `DataType_DT_`, and the C type.
_NAMES: dict[int, tuple[str, str, str]] = {
    TypeId.INT: ("Int", "INT32", "int32_t "),
    TypeId.INT8: ("Int8", "INT8", "int8_t "),
    TypeId.INT16: ("Int16", "INT16", "int16_t "),
    TypeId.INT32: ("Int32", "INT32", "int32_t "),
    TypeId.INT64: ("Int64", "INT64", "int64_t "),
    TypeId.UINT: ("UInt", "", ""),
    TypeId.UINT8: ("UInt8", "UINT8", "uint8_t "),
    TypeId.UINT16: ("UInt16", "UINT16", ""),
    TypeId.UINT32: ("UInt32", "UINT32", "uint32_t "),
    TypeId.FLOAT: ("Float32", "FLOAT", "float "),
    TypeId.FLOAT16: ("Float16", "FLOAT16", ""),
    TypeId.FLOAT32: ("Float32", "FLOAT", "float "),
    TypeId.FLOAT64: ("Float64", "", ""),
}
_NO_NAMES = "", "", ""
_FORMATS = ("NHWC", "NCHW", "HWKC", "HWCK", "KCHW", "CKHW", "NC4HW4")


def enum_name_data_type(t: DataType) -> str:
    """Return a name such as `kNumberTypeInt8`, or else `unsupported`."""
    if name := _NAMES.get(id_of(t), _NO_NAMES)[0]:
        return f"kNumberType{name}"
    return "kTypeUnknown" if id_of(t) == TypeId.UNKNOWN else "unsupported"


def tensor_data_type(t: DataType) -> str:
    """Return a C type with a space after it, or else log an error and return the empty string."""
    if not (name := _NAMES.get(id_of(t), _NO_NAMES)[2]):
        _log.error("Micro has no C type for %s", label_of(t))
    return name


def enum_tensor_data_type(t: DataType) -> str:
    """Return a name such as `DataType_DT_INT8`, or else `DataType_DT_UNDEFINED`.

    That placeholder logs a warning, and so does float16.
    """
    if (name := _NAMES.get(id_of(t), _NO_NAMES)[1]) in ("", "FLOAT16"):
        _log.warning("Micro does not support tensors of %s", label_of(t))
    return f"DataType_DT_{name or 'UNDEFINED'}"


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
