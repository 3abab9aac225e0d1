"""The type layer for compiler front-ends of array programs."""

import importlib as _importlib
import typing as _typing

from typeir._formats.float_format import FloatFormat
from typeir._mindspore import (
    TYPE_NAMES,
    TYPE_PRIORITY,
    bfloat_bits_to_type_id,
    complex_bits_to_type_id,
    float_bits_to_type_id,
    int_bits_to_type_id,
    is_same_object_type,
    normalize_type_id,
    type_byte,
    type_from_id,
    type_id_label,
    uint_bits_to_type_id,
)
from typeir._reflect.annotations import from_annotation
from typeir._reflect.values import type_of
from typeir._sizes.dims import Dim
from typeir._support.errors import (
    ConversionError,
    InferenceError,
    InvalidTypeError,
    ParseError,
    PromotionError,
    TypeIRError,
    UnsupportedTypeError,
)
from typeir._support.publishing import publish as _publish
from typeir._text.parser import parse
from typeir._text.pretty import pretty
from typeir._text.printing import format_types
from typeir._types.base import Object, Type, storage_size
from typeir._types.casting import can_cast
from typeir._types.ids import TypeId
from typeir._types.layouts import Layout
from typeir._types.meta_types import (
    AnyType,
    EllipsisType,
    External,
    Never,
    NoneType,
    NullType,
    Problem,
    TypeType,
    TypeVar,
    Unknown,
)
from typeir._types.number_table import (
    NUMBER_TYPES,
    bfloat16,
    bool_,
    complex32,
    complex64,
    complex128,
    float4_e2m1fn,
    float6_e2m3fn,
    float6_e3m2fn,
    float8_e3m4,
    float8_e4m3,
    float8_e4m3b11fnuz,
    float8_e4m3fn,
    float8_e4m3fnuz,
    float8_e5m2,
    float8_e5m2fnuz,
    float8_e8m0fnu,
    float16,
    float32,
    float64,
    int2,
    int4,
    int8,
    int16,
    int32,
    int64,
    uint2,
    uint4,
    uint8,
    uint16,
    uint32,
    uint64,
    weak_complex,
    weak_float,
    weak_int,
)
from typeir._types.numbers import BFloat, Bool, Complex, Float, GLUInt, Int, Number, UInt
from typeir._types.objects import (
    Class,
    Dictionary,
    EnvType,
    Function,
    IOMonad,
    JTagged,
    Keyword,
    List,
    Monad,
    RefKey,
    Slice,
    String,
    SymbolicKey,
    Tuple,
    UMonad,
)
from typeir._types.rewriting import substitute
from typeir._types.tensors import (
    COOTensor,
    CSRTensor,
    MapTensor,
    Ref,
    RowTensor,
    Tensor,
    Undetermined,
    Vector,
)
from typeir._types.user_types import define_type

__version__ = "0.1.0"
__all__ = [
    "NUMBER_TYPES", "TYPE_NAMES", "TYPE_PRIORITY", "AnyType", "BFloat", "Bool", "COOTensor",
    "CSRTensor", "Class", "Complex", "ConversionError", "Dictionary", "Dim", "EllipsisType",
    "EnvType", "External", "Float", "FloatFormat", "Function", "GLUInt", "IOMonad",
    "InferenceError", "Int", "InvalidTypeError", "JTagged", "Keyword", "Layout", "List",
    "MapTensor", "Monad", "Never", "NoneType", "NullType", "Number", "Object", "ParseError",
    "Problem", "PromotionError", "Ref", "RefKey", "RowTensor", "Slice", "String", "SymbolicKey",
    "Tensor", "Tuple", "Type", "TypeIRError", "TypeId", "TypeType", "TypeVar", "UInt", "UMonad",
    "Undetermined", "Unknown", "UnsupportedTypeError", "Vector", "bfloat16",
    "bfloat_bits_to_type_id", "bool_", "broadcast_shapes", "can_cast", "complex32", "complex64",
    "complex128", "complex_bits_to_type_id", "define_type", "float4_e2m1fn", "float6_e2m3fn",
    "float6_e3m2fn", "float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz", "float8_e4m3fn",
    "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu", "float16", "float32",
    "float64", "float_bits_to_type_id", "format_types", "from_annotation", "int2", "int4", "int8",
    "int16", "int32", "int64", "int_bits_to_type_id", "is_same_object_type", "merge_dims",
    "normalize_type_id", "parse", "pretty", "promote", "storage_size", "substitute", "type_byte",
    "type_from_id", "type_id_label", "type_of", "uint2", "uint4", "uint8", "uint16", "uint32",
    "uint64", "uint_bits_to_type_id", "weak_complex", "weak_float", "weak_int",
]  # fmt: skip
_publish(globals())

# These work after `import typeir`, but load only when they are used.
_SUBPACKAGES = (
    "buffers",
    "codegen",
    "dialects",
    "inference",
    "kernel",
    "ops",
    "promotion",
    "quant",
    "shapes",
)
_HOMES = {"promote": "promotion", "broadcast_shapes": "shapes", "merge_dims": "shapes"}

if _typing.TYPE_CHECKING:  # PyInstaller reads these imports too.
    from typeir import (
        buffers as buffers,
        codegen as codegen,
        dialects as dialects,
        inference as inference,
        kernel as kernel,
        ops as ops,
        promotion as promotion,
        quant as quant,
        shapes as shapes,
    )
    from typeir.promotion import promote
    from typeir.shapes import broadcast_shapes, merge_dims
else:

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return _importlib.import_module(f"typeir.{name}")
        if name in _HOMES:
            return globals().setdefault(name, getattr(__getattr__(_HOMES[name]), name))
        raise AttributeError(f"module 'typeir' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, *_SUBPACKAGES})
