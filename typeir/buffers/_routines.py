"""Routines with C's calling convention: `(dst, src, count)`, writing the start of `dst`."""

from typing import SupportsIndex

from typeir._support.errors import ConversionError, brief
from typeir._types.number_table import float16, float32, float64, int16, int32, int64
from typeir._types.numbers import Number
from typeir.buffers._conversion import conversion_for, readable_bytes
from typeir.buffers._memory import check_length, checked_amount, count_elements, shared_bytes
from typeir.buffers._storage import STORAGES

_STORAGES_BY_ID = {int(number.type_id): storage for number, storage in STORAGES.items()}


def half_to_float(dst: object, src: object, count: SupportsIndex) -> None:
    """Write `count` float16s of `src` to `dst` as float32s, or raise `ConversionError`."""
    _convert_start(dst, src, count, float16, float32)


def float_to_half(dst: object, src: object, count: SupportsIndex) -> None:
    """Write `count` float32s of `src` to `dst` as float16s, or raise `ConversionError`."""
    _convert_start(dst, src, count, float32, float16)


def double_to_float(dst: object, src: object, count: SupportsIndex) -> None:
    """Write `count` float64s of `src` to `dst` as float32s, or raise `ConversionError`."""
    _convert_start(dst, src, count, float64, float32)


def float_to_double(dst: object, src: object, count: SupportsIndex) -> None:
    """Write `count` float32s of `src` to `dst` as float64s, or raise `ConversionError`."""
    _convert_start(dst, src, count, float32, float64)


def short_to_int(dst: object, src: object, count: SupportsIndex) -> None:
    """Write `count` int16s of `src` to `dst` as int32s, or raise `ConversionError`."""
    _convert_start(dst, src, count, int16, int32)


def int_to_short(dst: object, src: object, count: SupportsIndex) -> None:
    """Write `count` int32s of `src` to `dst` as int16s, or raise `ConversionError`."""
    _convert_start(dst, src, count, int32, int16)


def long_to_int(dst: object, src: object, count: SupportsIndex) -> None:
    """Write `count` int64s of `src` to `dst` as int32s, or raise `ConversionError`."""
    _convert_start(dst, src, count, int64, int32)


def int_to_long(dst: object, src: object, count: SupportsIndex) -> None:
    """Write `count` int32s of `src` to `dst` as int64s, or raise `ConversionError`."""
    _convert_start(dst, src, count, int32, int64)


def convert_same_type(dst: object, src: object, size_in_bytes: SupportsIndex, type_id: int) -> None:
    """Copy `size_in_bytes` bytes of elements of the number type `type_id`, bit for bit.

    It reads the start of `src` and writes that of `dst`. Raises `ConversionError` if one is short.
    """
    if dst is None or src is None:
        return
    if not isinstance(type_id, int) or not (storage := _STORAGES_BY_ID.get(type_id)):
        wanted = "the id of a concrete number type, such as TypeId.FLOAT32"
        raise ConversionError(f"type_id must be {wanted}, got {brief(type_id)}")
    size = checked_amount(size_in_bytes, "size_in_bytes")
    with readable_bytes(src, storage, "src") as data, shared_bytes(dst, storage, "dst") as room:
        check_length(data, size, "src")
        check_length(room, size, "dst")
        count_elements(size, storage, "size_in_bytes")
        room[:size] = data[:size]


def _convert_start(
    dst: object, src: object, count: SupportsIndex, from_type: Number, to_type: Number
) -> None:
    if dst is None or src is None:
        return
    conversion = conversion_for(from_type, to_type, None, "default")
    count = checked_amount(count, "count")
    if conversion.try_directly(src, dst, count):
        return
    stored, target = conversion.source, conversion.target
    with readable_bytes(src, stored, "src") as data, shared_bytes(dst, target, "dst") as room:
        check_length(data, count * stored.size, "src")
        check_length(room, count * target.size, "dst")
        conversion.run(data[: count * stored.size], room[: count * target.size])
