"""From a buffer to another, a tensor, a bit stream or Python numbers."""

import array
import typing
from typing import Any, SupportsIndex

from typeir._formats.rounding import Kind
from typeir._types.number_table import complex128, float64, int64, uint8, uint64
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir.buffers import _conversion as request, _memory as memory
from typeir.buffers._backends import active_backend
from typeir.buffers._dlpack import TensorView
from typeir.buffers._storage import STORAGES, storage_of

if typing.TYPE_CHECKING:  # Checkers know this package, and `typing` has defaults only from 3.13.
    import typing_extensions

    Out = typing_extensions.TypeVar("Out", default="array.array[Any]")
else:
    Out = typing.TypeVar("Out")


def convert(
    source: object,
    from_type: Number,
    to_type: Number,
    *,
    out: Out | None = None,
    rounding: str | None = None,
    overflow: str = "default",
    random: object = None,
) -> Out:
    """Convert each element of the buffer `source`, in C order, rounding its exact value once.

    Returns a new `array.array`, or fills and returns `out`: a writable, C-contiguous buffer of
    exactly the result's size, which may overlap the source and is untouched after an error.

    `rounding` is `nearest_even`, `nearest_away`, `toward_zero`, `toward_positive`,
    `toward_negative`, `odd` or `stochastic`; `None` means `nearest_even` to a float and
    `toward_zero` to an integer. `stochastic` needs `random`: an int seed, or a buffer of one uint32
    an element. `overflow` is `default`, `saturate` or `error`.

    Raises `ConversionError` if a buffer does not fit its type, `from_type` or `to_type` is no
    concrete number, or a value is out of range under `overflow="error"`.

    >>> from typeir import float32, int8
    >>> convert(array.array("f", [1.9, 300]), float32, int8, overflow="saturate")
    array('b', [1, 127])
    """
    conversion = request.conversion_for(from_type, to_type, rounding, overflow)
    if out is not None and random is None and conversion.try_directly(source, out):
        return out

    stored, target = conversion.source, conversion.target
    with request.readable_bytes(source, stored, "source") as data:
        count = memory.count_elements(len(data), stored, "source")
        result = typing.cast(Out, target.zeros(count)) if out is None else out
        with (
            request.checked_random(random, conversion.rounding, count) as bits,
            memory.shared_bytes(result, target, "out") as room,
        ):
            memory.check_count(room, count, target, "out", "the result")
            find = conversion.kernel.find_out_of_range
            if conversion.refuses_overflow and (index := find(data, bits)) is not None:
                (value,) = decode(data[index * stored.size :][: stored.size], from_type)
                raise request.overflow_error(index, value, to_type)
            conversion.run(data, room, bits)
    return result


def cast(
    x: object,
    to_type: Number,
    *,
    rounding: str | None = None,
    overflow: str = "default",
    random: object = None,
) -> TensorView:
    """Convert an array, a tensor or a typed buffer, and return a new padded view of its shape.

    The options and the errors are those of `convert`. Pass the result to `numpy.asarray`, or to
    the `from_dlpack` of a library that has the type. A vector's lanes become a last axis.

    >>> from array import array
    >>> from typeir import bfloat16
    >>> print(cast(array("f", [0.1, 2]), bfloat16).type)
    Tensor[BFloat16,(2)]
    """
    from_type, shape = request.described(x, "x")
    result = convert(x, from_type, to_type, rounding=rounding, overflow=overflow, random=random)
    return TensorView(result, Tensor(to_type, shape), padded=True)


def decode(buffer: object, t: Number) -> list[Any]:
    """Return the elements of a buffer of type `t` as Python numbers, exactly.

    Raises `ConversionError` if the buffer ends in a partial element.
    """
    stored = storage_of(t, "t")
    with request.readable_bytes(buffer, stored, "buffer") as data:
        memory.count_elements(len(data), stored, "buffer")
        if stored.parts == 2:
            parts = convert(data, t, complex128)
            return list(map(complex, parts[::2], parts[1::2]))
        if stored.encoding.kind is Kind.BOOL:
            return list(map(bool, data))
        if stored.encoding.kind is Kind.FLOAT:
            return convert(data, t, float64).tolist()
        return convert(data, t, int64 if stored.encoding.sign_bit else uint64).tolist()


def pack(buffer: object, t: Number) -> bytes:
    """Return the elements as a bit stream: lowest bits first, and padded with zeros to a byte.

    This is the layout of ONNX and DLPack. A type that fills its storage is copied as it is. Raises
    `ConversionError` if `buffer` does not hold whole elements of type `t`.
    """
    storage = storage_of(t, "t")
    with request.readable_bytes(buffer, storage, "buffer") as data:
        count = memory.count_elements(len(data), storage, "buffer")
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
    count = memory.checked_amount(count, "count")
    size = _packed_size(count, t)
    is_copy = not storage.encoding.spare_bits
    with request.readable_bytes(
        buffer, storage if is_copy else STORAGES[uint8], "buffer"
    ) as stream:
        memory.check_length(stream, size, "buffer")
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
