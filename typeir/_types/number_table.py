"""The built-in number types, each with its constant, its id, and its names in text and buffers."""

import copyreg
import sys
from typing import Any, Final, TypeVar

from typeir._formats.float_format import FloatFormat, checked_format
from typeir._types import numbers
from typeir._types.ids import TypeId
from typeir._types.numbers import BFloat, Bool, Complex, Float, Int, Number, Row, UInt
from typeir._types.vocabulary import add_constant

N = TypeVar("N", bound=Number)
F = TypeVar("F", bound=Float)

# What people write for the name of a class, as in f32 or bf16.
_SHORT_NAMES: Final[dict[type[Number], tuple[str, ...]]] = {
    Int: ("i", "si"),
    UInt: ("u", "ui"),
    Float: ("f", "fp"),
    BFloat: ("bf",),
    Complex: ("c",),
}

_concrete: list[Number] = []


def _row(cls: type[N], bits: int, type_id: TypeId, format: FloatFormat | None = None) -> N:
    """Declare a concrete type, which takes its name and its variant from its id."""
    name = type_id.name.lower()
    variant = name.partition("_")[2] or None
    suffix = name.removeprefix(cls.__name__.lower())
    text = cls.__name__ + suffix.replace("_", "").upper()
    aliases = [variant] if variant else []
    aliases += [short + suffix for short in _SHORT_NAMES.get(cls, ())]
    if f"{type_id.name}FN" in TypeId.__members__:
        aliases = []  # Most tools mean the format with `fn` by these.
    numbers.ROWS[cls, bits, variant, False] = Row(name, text, [*aliases, name][0], type_id, format)
    facts: dict[str, Any] = {"bits": bits, "variant": variant, "weak": False}
    t = cls(**{field.name: facts[field.name] for field in cls._schema.fields})
    add_constant(t, [text, *aliases])
    _concrete.append(t)
    return t


def _float(cls: type[F], type_id: TypeId, exponent: int, mantissa: int, **options: Any) -> F:
    """Declare the type that `Float.of` gives for these parameters."""
    layout = checked_format(exponent, mantissa, **options)
    t = numbers.BUILT_IN_FLOATS[layout] = _row(cls, layout.bits, type_id, layout)
    return t


def _weak(cls: type[N], type_id: TypeId) -> N:
    name, text = type_id.name.lower(), f"Weak{cls.__name__}"
    numbers.ROWS[cls, None, None, True] = Row(name, text, f"{_SHORT_NAMES[cls][0]}*", type_id)
    fields: dict[str, Any] = {"weak": True}
    t = cls(**fields)
    add_constant(t, [text])
    return t


bool_: Final = _row(Bool, 8, TypeId.BOOL)
int2: Final = _row(Int, 2, TypeId.INT2)
int4: Final = _row(Int, 4, TypeId.INT4)
int8: Final = _row(Int, 8, TypeId.INT8)
int16: Final = _row(Int, 16, TypeId.INT16)
int32: Final = _row(Int, 32, TypeId.INT32)
int64: Final = _row(Int, 64, TypeId.INT64)
uint2: Final = _row(UInt, 2, TypeId.UINT2)
uint4: Final = _row(UInt, 4, TypeId.UINT4)
uint8: Final = _row(UInt, 8, TypeId.UINT8)
uint16: Final = _row(UInt, 16, TypeId.UINT16)
uint32: Final = _row(UInt, 32, TypeId.UINT32)
uint64: Final = _row(UInt, 64, TypeId.UINT64)
float16: Final = _float(Float, TypeId.FLOAT16, 5, 10)
float32: Final = _float(Float, TypeId.FLOAT32, 8, 23)
float64: Final = _float(Float, TypeId.FLOAT64, 11, 52)
bfloat16: Final = _float(BFloat, TypeId.BFLOAT16, 8, 7)
float8_e3m4: Final = _float(Float, TypeId.FLOAT8_E3M4, 3, 4)
float8_e4m3: Final = _float(Float, TypeId.FLOAT8_E4M3, 4, 3)
float8_e4m3fn: Final = _float(Float, TypeId.FLOAT8_E4M3FN, 4, 3, specials="fn")
float8_e4m3fnuz: Final = _float(Float, TypeId.FLOAT8_E4M3FNUZ, 4, 3, specials="fnuz", bias=8)
float8_e4m3b11fnuz: Final = _float(Float, TypeId.FLOAT8_E4M3B11FNUZ, 4, 3, specials="fnuz", bias=11)
float8_e5m2: Final = _float(Float, TypeId.FLOAT8_E5M2, 5, 2)
float8_e5m2fnuz: Final = _float(Float, TypeId.FLOAT8_E5M2FNUZ, 5, 2, specials="fnuz", bias=16)
float8_e8m0fnu: Final = _float(Float, TypeId.FLOAT8_E8M0FNU, 8, 0, specials="fn", signed=False)
float6_e2m3fn: Final = _float(Float, TypeId.FLOAT6_E2M3FN, 2, 3, specials="finite")
float6_e3m2fn: Final = _float(Float, TypeId.FLOAT6_E3M2FN, 3, 2, specials="finite")
float4_e2m1fn: Final = _float(Float, TypeId.FLOAT4_E2M1FN, 2, 1, specials="finite")
complex32: Final = _row(Complex, 32, TypeId.COMPLEX32)
complex64: Final = _row(Complex, 64, TypeId.COMPLEX64)
complex128: Final = _row(Complex, 128, TypeId.COMPLEX128)

NUMBER_TYPES: Final[tuple[Number, ...]] = tuple(_concrete)
"""The built-in concrete number types. `Int(n)`, `UInt(n)` and `Float.of` give others."""

weak_int: Final = _weak(Int, TypeId.WEAK_INT)
weak_float: Final = _weak(Float, TypeId.WEAK_FLOAT)
weak_complex: Final = _weak(Complex, TypeId.WEAK_COMPLEX)

WEAK_TYPES: Final[tuple[Number, ...]] = (weak_int, weak_float, weak_complex)

# A format pickles as an attribute of its type, since its constructor is not public.
copyreg.pickle(FloatFormat, lambda layout: (getattr, (numbers.float_of(layout), "format")))


# By the buffer protocol's `struct` format.
# The width is left to the item's size, as a C integer's depends on the platform.
_STRUCT_CODES: dict[str, type[Number]] = {
    "?": Bool,
    **dict.fromkeys("bhilqn", Int),
    **dict.fromkeys("BHILQNc", UInt),
    **dict.fromkeys("efd", Float),
    **dict.fromkeys(["Ze", "Zf", "Zd", "F", "D"], Complex),
}
_BY_WIDTH: dict[object, Number] = {(type(t), t.bits): t for t in reversed(NUMBER_TYPES)}
_FOREIGN_ORDER = (">", "!") if sys.byteorder == "little" else ("<",)


def item_type(item_format: str, item_size: int) -> Number | None:
    """Return the type of a buffer's items, whatever their byte order, or None if no numbers."""
    return _BY_WIDTH.get((_STRUCT_CODES.get(item_format.lstrip("@=<>!")), 8 * item_size))


def is_swapped(view: memoryview) -> bool:
    """Whether a buffer's items are not in this machine's byte order."""
    return view.itemsize > 1 and view.format.startswith(_FOREIGN_ORDER)
