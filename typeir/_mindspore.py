"""MindSpore's tables of ids, labels and sizes, with their quirks."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Final, SupportsIndex, TypeVar

from typeir._support.coercion import exact_int
from typeir._support.errors import InvalidTypeError, brief, one_of
from typeir._types import number_table as n
from typeir._types.base import Object, Type, require_type
from typeir._types.declaration import CLASS_OF_ID
from typeir._types.ids import TypeId
from typeir._types.numbers import Number
from typeir._types.objects import EnvType, Function, JTagged, RefKey, SymbolicKey

Id = TypeVar("Id", bound=int)

PRIORITY_ORDER: Final[tuple[Number, ...]] = (
    *(n.bool_, n.weak_int, n.uint8, n.int8, n.int16, n.int32, n.int64),
    *(n.weak_float, n.float16, n.float32, n.float64, n.bfloat16),
)
"""From low to high: the whole of the `priority` rules."""

TYPE_PRIORITY: Final[Mapping[TypeId, int]] = MappingProxyType(
    {t.type_id: rank for rank, t in enumerate(t for t in PRIORITY_ORDER if not t.weak)}
)
"""The rank of each concrete type under the `priority` rules."""

TYPE_NAMES: Final[Mapping[TypeId, str]] = MappingProxyType(
    {t.type_id: repr(t) for t in (*PRIORITY_ORDER, n.int4) if not t.weak}
)
"""The types that MindSpore's promotion has names for."""

# MindSpore's families, which lack the types that came later.
_FAMILIES: Final[dict[TypeId, tuple[Number, ...]]] = {
    TypeId.INT: (n.int8, n.int16, n.int32, n.int64),
    TypeId.UINT: (n.uint8, n.uint16, n.uint32, n.uint64),
    TypeId.FLOAT: (n.float16, n.float32, n.float64),
    TypeId.COMPLEX: (n.complex64, n.complex128),
}
_NORMALIZED: Final[dict[int, TypeId]] = {
    t.type_id: family for family, members in _FAMILIES.items() for t in members
}

# The labels that are not the text of the type.
_LABELS: Final[dict[int, str]] = {
    **{c._id: c.__name__ for c in (Type, Object, Function, JTagged, SymbolicKey, EnvType, RefKey)},
    TypeId.INT4: "QInt4x2",
}

_NUMBERS: Final[dict[int, Type]] = {t.type_id: t for t in (*n.NUMBER_TYPES, *n.WEAK_TYPES)}


def _as_id(type_id: SupportsIndex) -> int:
    number = exact_int(type_id)
    if number is None:
        raise InvalidTypeError(f"expected a TypeId or an integer, got {brief(type_id)}")
    return number


def _find(number: int) -> Type | None:
    return _NUMBERS.get(number) or (CLASS_OF_ID[number]() if number in CLASS_OF_ID else None)


def type_from_id(type_id: SupportsIndex) -> Type:
    """Return the number type of an id, or the generic type of its class.

    Raises `InvalidTypeError` for a number that is no `TypeId`, and for the id of an abstract class.
    """
    number = _as_id(type_id)
    if t := _find(number):
        return t
    if number in (TypeId.TYPE, TypeId.OBJECT):
        raise InvalidTypeError(f"TypeId.{TypeId(number).name} is abstract, and has no type")
    raise InvalidTypeError(f"{brief(number)} is not the number of a TypeId")


def type_id_label(type_id: SupportsIndex) -> str:
    """Return MindSpore's label for an id, or `[Unknown Type Id]` if the integer is none."""
    number = _as_id(type_id)
    return _LABELS.get(number) or str(_find(number) or "[Unknown Type Id]")


def normalize_type_id(type_id: Id) -> Id | TypeId:
    """Return the id of a number's family: `INT` for `INT8`.

    As in MindSpore, `BFLOAT16`, `INT4` and every newer id stay as they are.
    """
    return _NORMALIZED.get(_as_id(type_id), type_id)


def is_same_object_type(a: Type | None, b: Type | None) -> bool:
    """Whether both are `Object`s of one kind. All numbers are one kind; a `Ref` is no `Tensor`."""
    for t in (a, b):
        if t is not None:
            require_type(t, "each argument of is_same_object_type")
    if isinstance(a, Number) and isinstance(b, Number):
        return True
    return isinstance(a, Object) and type(a) is type(b)


def type_byte(t: Type | None) -> int:
    """Return MindSpore's byte count: at least 1 for any number, and 0 for all else.

    For the bytes that a type's values take, use `storage_size`.
    """
    if t is not None:
        require_type(t, "the argument of type_byte")
    return max((t.bits or 0) // 8, 1) if isinstance(t, Number) else 0


def _id_of_width(bits: SupportsIndex, kind: str, *members: Number) -> TypeId:
    ids = {t.bits: t.type_id for t in members}
    type_id = ids.get(exact_int(bits))
    if type_id is None:
        raise InvalidTypeError(f"the width of {kind} must be {one_of(ids)}, got {brief(bits)}")
    return type_id


def int_bits_to_type_id(bits: SupportsIndex) -> TypeId:
    """Return the id of the Int of 4, 8, 16, 32 or 64 bits, or raise `InvalidTypeError`."""
    return _id_of_width(bits, "an Int", n.int4, *_FAMILIES[TypeId.INT])


def uint_bits_to_type_id(bits: SupportsIndex) -> TypeId:
    """Return the id of the UInt of 8, 16, 32 or 64 bits, or raise `InvalidTypeError`."""
    return _id_of_width(bits, "a UInt", *_FAMILIES[TypeId.UINT])


def float_bits_to_type_id(bits: SupportsIndex) -> TypeId:
    """Return the id of the float of 16, 32 or 64 bits, or raise `InvalidTypeError`."""
    return _id_of_width(bits, "a Float", *_FAMILIES[TypeId.FLOAT])


def bfloat_bits_to_type_id(bits: SupportsIndex) -> TypeId:
    """Return the id of the brain float of 16 bits, or raise `InvalidTypeError`."""
    return _id_of_width(bits, "a BFloat", n.bfloat16)


def complex_bits_to_type_id(bits: SupportsIndex) -> TypeId:
    """Return the id of the complex number of 64 or 128 bits, or raise `InvalidTypeError`."""
    return _id_of_width(bits, "a Complex", *_FAMILIES[TypeId.COMPLEX])
