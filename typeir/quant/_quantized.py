"""`Quantized`: a tensor's codes and scales, and their packed bytes."""

import array
import contextlib
import math
from types import ModuleType
from typing import Any, Self, cast

import attrs

from typeir._support.errors import ConversionError, InvalidTypeError, brief
from typeir._support.tables import Table
from typeir._types.base import require_type, storage_size
from typeir._types.number_table import bfloat16, float16, float32, float64, uint8
from typeir._types.numbers import Number, is_concrete
from typeir._types.quantized import Affine, Blocked, nvfp4, q4_0, q8_0, scales_shape
from typeir._types.tensors import Tensor
from typeir.buffers import convert, decode, encode, pack, unpack
from typeir.buffers._backends import active_backend, backend
from typeir.buffers._memory import check_count
from typeir.buffers._sources import readable_bytes
from typeir.buffers._storage import flat, storage_of
from typeir.quant import _reference

_INTERLEAVED = (q8_0, q4_0)


def checked_type(tensor_type: Tensor, role: str) -> tuple[Affine | Blocked, tuple[int, ...]]:
    """Return the element and the shape of a type that the codecs can work with."""
    t = require_type(tensor_type, role)
    element, shape = (t.element, t.shape) if isinstance(t, Tensor) else (None, None)
    sizes = tuple(size for size in shape or () if isinstance(size, int))
    if (
        not isinstance(element, Affine | Blocked)
        or not is_concrete(code_type(element))
        or sizes != shape
    ):
        raise InvalidTypeError(
            f"{role} must be a Tensor of a quantized element and a shape of integers, "
            f"such as Tensor(mxfp4, (2, 32)), got {brief(t)}"
        )
    if isinstance(element, Affine) and element.expressed not in (float32, float16, bfloat16):
        raise ConversionError(
            f"the expressed type of {brief(element)} must be float32, float16 or bfloat16"
        )
    return element, sizes


def code_type(element: Affine | Blocked) -> Any:
    return element.storage if isinstance(element, Affine) else element.element


def scaler() -> ModuleType:
    """Return the backend's functions for quantizing."""
    return active_backend() if backend() == "native" else _reference


def _items(buffer: Any, t: Number, count: int, role: str) -> "array.array[Any]":
    """Return exactly `count` items as `convert` stores them. Any other buffer is copied."""
    storage = storage_of(t, role)
    if type(buffer) is array.array and (buffer.typecode, len(buffer)) == (storage.typecode, count):
        return buffer
    with readable_bytes(buffer, storage, role) as data:
        check_count(data, count, storage, role, "the type")
        return array.array(storage.typecode, data.tobytes())


def _tensor_scale(given: Any) -> float:
    with contextlib.suppress(TypeError, OverflowError):
        (rounded,) = decode(convert(array.array("d", [given]), float64, float32), float32)
        if 0 < rounded < math.inf:
            return float(rounded)
    raise ConversionError(f"tensor_scale must be a positive, finite float32, got {brief(given)}")


@attrs.frozen(init=False, repr=False, getstate_setstate=False)
class Quantized:
    """A quantized tensor: its `type`, and its `codes` as `convert` stores them, in C order.

    A block format also has `scales`, one for each block, and `nvfp4` a float `tensor_scale`, which
    is 1 unless it is given. An `Affine` has its scales in `type`; if it is given with none, float32
    `scales` are put there. Raises `ConversionError` if a buffer does not fit the type.
    """

    type: Tensor
    codes: "array.array[Any]"
    scales: "array.array[Any] | None"
    tensor_scale: float | None

    def __init__(
        self,
        tensor_type: Tensor,
        codes: object,
        scales: object = None,
        tensor_scale: float | None = None,
    ) -> None:
        element, shape = checked_type(tensor_type, "tensor_type")
        count = math.prod(shape)
        codes = _items(codes, code_type(element), count, "codes")
        if isinstance(element, Blocked):
            if scales is None:
                raise ConversionError(f"{brief(element)} needs scales, one for each block")
            scales = _items(scales, element.scale, count // element.block, "scales")
        elif scales is not None:
            if element.scale is not None:
                raise ConversionError(f"{brief(element)} has its scales, so pass no others")
            sizes = scales_shape(element, shape)
            given = convert(_items(scales, float32, math.prod(sizes), "scales"), float32, float64)
            table, scales = Table("d", sizes, given.tobytes()) if given else None, None
            tensor_type = attrs.evolve(tensor_type, element=attrs.evolve(element, scale=table))
        elif element.scale is None and count:
            raise ConversionError(f"{brief(element)} lacks its scales; use the type that has them")
        if element is nvfp4:
            tensor_scale = 1.0 if tensor_scale is None else _tensor_scale(tensor_scale)
        elif tensor_scale is not None:
            raise ConversionError(f"{brief(element)} has no tensor_scale; only nvfp4 does")
        self.__attrs_init__(tensor_type, codes, scales, tensor_scale)

    def __repr__(self) -> str:
        return f"<Quantized {brief(self.type)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Quantized, (self.type, self.codes, self.scales, self.tensor_scale)

    def tobytes(self) -> bytes:
        """Return the packed codes, then any scales of blocks, then any tensor scale as a float32.

        `q8_0` and `q4_0` have GGUF's layout instead, with each scale before its block.
        """
        element, _ = rechecked(self)
        if self.scales is None:
            return pack(self.codes, code_type(element))
        if element in _INTERLEAVED:
            stream = bytearray(cast(int, storage_size(self.type, packed=True)))
            parts = flat(self.codes), flat(self.scales)
            scaler().interleave(memoryview(stream), *parts, code_type(element).bits, True)
            return bytes(stream)
        tensor_scale = encode([self.tensor_scale], float32) if self.tensor_scale else b""
        return b"".join([pack(self.codes, code_type(element)), self.scales, tensor_scale])

    @classmethod
    def frombytes(cls, data: object, tensor_type: Tensor) -> Self:
        """Read what `tobytes` gives. Raises `ConversionError` if `data` has another length."""
        element, shape = checked_type(tensor_type, "tensor_type")
        count, number, plain = math.prod(shape), code_type(element), storage_of(uint8, "data")
        with readable_bytes(data, plain, "data") as stream:
            size = cast(int, storage_size(tensor_type, packed=True))
            check_count(stream, size, plain, "data", tensor_type)
            if isinstance(element, Affine):
                return cls(tensor_type, unpack(stream, number, count))
            blocks = count // element.block
            if element in _INTERLEAVED:
                codes = storage_of(number, "codes").zeros(count)
                scales = storage_of(element.scale, "scales").zeros(blocks)
                scaler().interleave(stream, flat(codes), flat(scales), number.bits, False)
                return cls(tensor_type, codes, scales)
            codes, rest = unpack(stream, number, count), bytes(stream[count * number.bits // 8 :])
        return cls(tensor_type, codes, rest[:blocks], *decode(rest[blocks:], float32))


def rechecked(q: Quantized) -> tuple[Affine | Blocked, tuple[int, ...]]:
    """Return the element and the shape, unless an array has been resized since `q` was made."""
    return checked_type(Quantized(q.type, q.codes, q.scales).type, "type")
