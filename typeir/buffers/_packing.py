"""`pack` and `unpack`: values with no spare bits between them."""

import array
from typing import Any, SupportsIndex

from typeir._types.number_table import uint8
from typeir._types.numbers import Number
from typeir.buffers._backends import active_backend
from typeir.buffers._memory import check_length, checked_amount, count_elements
from typeir.buffers._sources import readable_bytes
from typeir.buffers._storage import STORAGES, storage_of


def pack(buffer: object, t: Number) -> bytes:
    """Return the elements as a bit stream: lowest bits first, and padded with zeros to a byte.

    This is the layout of ONNX and DLPack. A type that fills its storage is copied as it is. Raises
    `ConversionError` if `buffer` does not hold whole elements of type `t`.
    """
    storage = storage_of(t, "t")
    with readable_bytes(buffer, storage, "buffer") as data:
        count = count_elements(len(data), storage, "buffer")
        if not storage.encoding.spare_bits:
            return data.tobytes()
        stream = bytearray(_packed_size(count, t))
        active_backend().repack(data, 8 * storage.size, memoryview(stream), t.bits)
    return bytes(stream)


def unpack(buffer: object, t: Number, count: SupportsIndex) -> "array.array[Any]":
    """Return the first `count` elements of a bit stream, each in bytes of its own.

    `t` is their type. Raises `ConversionError` if `buffer` is too short.
    """
    storage = storage_of(t, "t")
    count = checked_amount(count, "count")
    size = _packed_size(count, t)
    is_copy = not storage.encoding.spare_bits
    with readable_bytes(buffer, storage if is_copy else STORAGES[uint8], "buffer") as stream:
        check_length(stream, size, "buffer")
        result = storage.zeros(count)
        with memoryview(result).cast("B") as room:
            if is_copy:
                room[:] = stream[:size]
            else:
                active_backend().repack(stream[:size], t.bits, room, 8 * storage.size)
    return result


def _packed_size(count: int, t: Number) -> int:
    bits: int = t.bits
    return (count * bits + 7) // 8
