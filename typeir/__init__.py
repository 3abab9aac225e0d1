"""The type layer for compiler front-ends of array programs."""

import importlib as _importlib
import typing as _typing

from typeir._formats.float_format import FloatFormat as FloatFormat
from typeir._mindspore import (
    TYPE_NAMES as TYPE_NAMES,
    TYPE_PRIORITY as TYPE_PRIORITY,
    bfloat_bits_to_type_id as bfloat_bits_to_type_id,
    complex_bits_to_type_id as complex_bits_to_type_id,
    float_bits_to_type_id as float_bits_to_type_id,
    int_bits_to_type_id as int_bits_to_type_id,
    is_same_object_type as is_same_object_type,
    normalize_type_id as normalize_type_id,
    type_byte as type_byte,
    type_from_id as type_from_id,
    type_id_label as type_id_label,
    uint_bits_to_type_id as uint_bits_to_type_id,
)
from typeir._reflect.annotations import from_annotation as from_annotation
from typeir._reflect.values import type_of as type_of
from typeir._sizes.dims import Dim as Dim
from typeir._support.errors import (
    ConversionError as ConversionError,
    InferenceError as InferenceError,
    InvalidTypeError as InvalidTypeError,
    ParseError as ParseError,
    PromotionError as PromotionError,
    TypeIRError as TypeIRError,
    UnsupportedTypeError as UnsupportedTypeError,
)
from typeir._support.forks import survive_forks as _survive_forks
from typeir._support.publishing import publish as _publish
from typeir._text.parser import parse as parse
from typeir._text.pretty import pretty as pretty
from typeir._text.printing import format_types as format_types
from typeir._types.base import Object as Object, Type as Type
from typeir._types.casting import can_cast as can_cast
from typeir._types.containers import (
    Dictionary as Dictionary,
    Keyword as Keyword,
    List as List,
    Slice as Slice,
    Tuple as Tuple,
)
from typeir._types.ids import TypeId as TypeId
from typeir._types.layouts import Layout as Layout
from typeir._types.meta_types import (
    AnyType as AnyType,
    EllipsisType as EllipsisType,
    External as External,
    Never as Never,
    NoneType as NoneType,
    NullType as NullType,
    Problem as Problem,
    TypeType as TypeType,
    TypeVar as TypeVar,
    Unknown as Unknown,
)
from typeir._types.number_table import (
    NUMBER_TYPES as NUMBER_TYPES,
    bfloat16 as bfloat16,
    bool_ as bool_,
    complex32 as complex32,
    complex64 as complex64,
    complex128 as complex128,
    float4_e2m1fn as float4_e2m1fn,
    float6_e2m3fn as float6_e2m3fn,
    float6_e3m2fn as float6_e3m2fn,
    float8_e3m4 as float8_e3m4,
    float8_e4m3 as float8_e4m3,
    float8_e4m3b11fnuz as float8_e4m3b11fnuz,
    float8_e4m3fn as float8_e4m3fn,
    float8_e4m3fnuz as float8_e4m3fnuz,
    float8_e5m2 as float8_e5m2,
    float8_e5m2fnuz as float8_e5m2fnuz,
    float8_e8m0fnu as float8_e8m0fnu,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    int2 as int2,
    int4 as int4,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    uint2 as uint2,
    uint4 as uint4,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
    weak_complex as weak_complex,
    weak_float as weak_float,
    weak_int as weak_int,
)
from typeir._types.numbers import (
    BFloat as BFloat,
    Bool as Bool,
    Complex as Complex,
    Float as Float,
    GLUInt as GLUInt,
    Int as Int,
    Number as Number,
    UInt as UInt,
)
from typeir._types.objects import (
    Class as Class,
    EnvType as EnvType,
    Function as Function,
    IOMonad as IOMonad,
    JTagged as JTagged,
    Monad as Monad,
    RefKey as RefKey,
    String as String,
    SymbolicKey as SymbolicKey,
    UMonad as UMonad,
)
from typeir._types.rewriting import substitute as substitute
from typeir._types.storage import storage_size as storage_size
from typeir._types.tensors import (
    COOTensor as COOTensor,
    CSRTensor as CSRTensor,
    MapTensor as MapTensor,
    Ref as Ref,
    RowTensor as RowTensor,
    Tensor as Tensor,
    Undetermined as Undetermined,
    Vector as Vector,
)
from typeir._types.user_types import define_type as define_type

__version__ = "0.1.0"

if _typing.TYPE_CHECKING:  # PyInstaller reads these imports too.
    from typeir import (
        buffers as buffers,
        codegen as codegen,
        dialects as dialects,
        inference as inference,
        kernel as kernel,
        promotion as promotion,
        quant as quant,
        shapes as shapes,
    )
    from typeir.promotion import promote as promote
    from typeir.shapes import broadcast_shapes as broadcast_shapes, merge_dims as merge_dims
else:
    # These work after `import typeir`, but load only when they are used.
    _SUBPACKAGES = (
        "buffers",
        "codegen",
        "dialects",
        "inference",
        "promotion",
        "shapes",
        "kernel",
        "quant",
    )
    _HOMES = {"promote": "promotion", "broadcast_shapes": "shapes", "merge_dims": "shapes"}
    _publish(globals(), *_HOMES)
    _survive_forks()

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return _importlib.import_module(f"typeir.{name}")
        if name in _HOMES:
            return globals().setdefault(name, getattr(__getattr__(_HOMES[name]), name))
        raise AttributeError(f"module 'typeir' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES, *_SUBPACKAGES})
