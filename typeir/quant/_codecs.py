"""`Quantized`, a tensor's codes and scales, and the codecs to it and from it."""

import array
import contextlib
import math
import struct
from types import ModuleType
from typing import Any, Final, Self, cast

import attrs

from typeir._support.errors import ConversionError, InvalidTypeError, brief
from typeir._support.tables import Table
from typeir._types.base import require_type, storage_size
from typeir._types.number_table import bfloat16, float16, float32, float64, uint8, uint16
from typeir._types.numbers import Float, Number, is_concrete
from typeir._types.quantized import Affine, Blocked, code_range, nvfp4, q4_0, q8_0, scales_shape
from typeir._types.tensors import Tensor
from typeir.buffers import convert, decode, encode, pack, unpack
from typeir.buffers._backends import active_backend, backend, warn_if_slow
from typeir.buffers._conversion import conversion_for, described, readable_bytes
from typeir.buffers._convert import Out
from typeir.buffers._memory import check_count, shared_bytes
from typeir.buffers._reference import Kernel, overlap
from typeir.buffers._storage import flat, storage_of
from typeir.quant import _reference, _systems as systems
from typeir.quant._systems import Coding, Formula

_INTERLEAVED: Final = (q8_0, q4_0)
_DIVISION: Final = Coding(Formula.QUOTIENT, -math.inf, math.inf)
_LEAST_TENSOR_SCALE: Final = 2.0**-100


def _checked_type(tensor_type: Tensor, role: str) -> tuple[Affine | Blocked, tuple[int, ...]]:
    """Return the element and the shape of a type that the codecs can work with."""
    t = require_type(tensor_type, role)
    element, shape = (t.element, t.shape) if isinstance(t, Tensor) else (None, None)
    sizes = tuple(size for size in shape or () if isinstance(size, int))
    if (
        not isinstance(element, Affine | Blocked)
        or not is_concrete(_code_type(element))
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


def _code_type(element: Affine | Blocked) -> Any:
    return element.storage if isinstance(element, Affine) else element.element


def _scaler() -> ModuleType:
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
    `scales` are put there. Raises `ConversionError` if a buffer does not fit the type, and
    `InvalidTypeError` unless that is a tensor of a quantized element and a fixed shape.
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
        element, shape = _checked_type(tensor_type, "tensor_type")
        count = math.prod(shape)
        codes = _items(codes, _code_type(element), count, "codes")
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
        element, _ = _rechecked(self)
        if self.scales is None:
            return pack(self.codes, _code_type(element))
        if element in _INTERLEAVED:
            stream = bytearray(cast(int, storage_size(self.type, packed=True)))
            parts = flat(self.codes), flat(self.scales)
            _scaler().interleave(memoryview(stream), *parts, _code_type(element).bits, True)
            return bytes(stream)
        tensor_scale = encode([self.tensor_scale], float32) if self.tensor_scale else b""
        return b"".join([pack(self.codes, _code_type(element)), self.scales, tensor_scale])

    @classmethod
    def frombytes(cls, data: object, tensor_type: Tensor) -> Self:
        """Read what `tobytes` gives. Raises `ConversionError` if `data` has another length."""
        element, shape = _checked_type(tensor_type, "tensor_type")
        count, number, plain = math.prod(shape), _code_type(element), storage_of(uint8, "data")
        with readable_bytes(data, plain, "data") as stream:
            size = cast(int, storage_size(tensor_type, packed=True))
            check_count(stream, size, plain, "data", tensor_type)
            if isinstance(element, Affine):
                return cls(tensor_type, unpack(stream, number, count))
            blocks = count // element.block
            if element in _INTERLEAVED:
                codes = storage_of(number, "codes").zeros(count)
                scales = storage_of(element.scale, "scales").zeros(blocks)
                _scaler().interleave(stream, flat(codes), flat(scales), number.bits, False)
                return cls(tensor_type, codes, scales)
            codes, rest = unpack(stream, number, count), bytes(stream[count * number.bits // 8 :])
        return cls(tensor_type, codes, rest[:blocks], *decode(rest[blocks:], float32))


def _rechecked(q: Quantized) -> tuple[Affine | Blocked, tuple[int, ...]]:
    """Return the element and the shape, unless an array has been resized since `q` was made."""
    return _checked_type(Quantized(q.type, q.codes, q.scales).type, "type")


def quantize(
    source: object, to: Tensor, *, rules: str | None = None, scaling: str | None = None
) -> Quantized:
    """Quantize a buffer or tensor of float32, float16 or bfloat16 to the tensor type `to`.

    An `Affine` needs the `rules` of a system: `onnx`, `tflite`, `xnnpack` or `torch`. If it has no
    scales, each is the largest finite magnitude over the range's maximum. An MX format takes a
    `scaling`: `floor`, the default, `ceil`, `rceil` or `even`. Plain bytes are read as float32.

    Raises `InvalidTypeError` if `to` is no such type, and `ConversionError` for all else.

    >>> from array import array
    >>> from typeir import Tensor, int8
    >>> to = Tensor(Affine(int8, scale=0.5), (3,))
    >>> quantize(array("f", [1, -0.75, 99]), to, rules="onnx").codes
    array('b', [2, -2, 127])
    """
    element, shape = _checked_type(to, "to")
    held, _ = described(source, "source")
    if held not in (float32, float16, bfloat16, uint8):
        remedy = "pass a TensorView that names its type" if held is uint16 else "convert it first"
        raise ConversionError(
            f"source holds {held.name}, not float32, float16 or bfloat16; {remedy}"
        )
    number = float32 if held is uint8 else held
    count, storage = math.prod(shape), storage_of(number, "source")
    with readable_bytes(source, storage, "source") as data:
        check_count(data, count, storage, "source", to)
        warn_if_slow(count)
        codes = storage_of(_code_type(element), "to").zeros(count)
        if isinstance(element, Blocked):
            if rules is not None:
                raise ConversionError(f"{brief(element)} has one definition, so it takes no rules")
            return Quantized(to, codes, *_to_blocks(data, number, element, scaling, flat(codes)))
        if scaling is not None:
            raise ConversionError("only the MX formats take scaling, and an Affine is none")
        return Quantized(to, codes, _to_affine(data, number, element, shape, rules, flat(codes)))


def _kernel(from_type: Number, to_type: Number, overflow: str = "default") -> Kernel:
    return conversion_for(from_type, to_type, "nearest_even", overflow).kernel


def _given_scales(element: Affine) -> "array.array[Any]":
    """Return the scales as float32s, once they are rounded to the expressed type."""
    table, t = Table.of(element.scale, "d", "scale"), cast(Float, element.expressed)
    scales = convert(table.data, float64, t)
    if t is not float32 or not table.is_plainly_normal:
        for given, rounded in zip(table.flat, decode(scales, t), strict=True):
            if given and not 0 < abs(rounded) < math.inf:
                raise ConversionError(f"the scale {given} would be {rounded} as a {t.name}")
    return scales if t is float32 else convert(scales, t, float32)


def _choose_scales(
    data: memoryview, number: Number, element: Affine, shape: tuple[int, ...]
) -> "array.array[Any]":
    high, t = code_range(element)[1], cast(Float, element.expressed)
    if _code_type(element).min >= 0 or high <= 0 or element.zero_point != 0:
        raise ConversionError(
            f"cannot choose scales for {brief(element)}: the storage must be signed, the range "
            "must reach above 0, and the zero point must be 0"
        )
    scales = array.array("f", [not data]) * math.prod(scales_shape(element, shape))
    if data:
        (high,) = decode(encode([high], float32, overflow="saturate"), float32)
        grid = systems.grid_of(element, shape)
        _scaler().find_largest(_kernel(number, float32), data, grid, flat(scales))
        _scaler().choose_scales(flat(scales), high or float32.smallest_subnormal, t.smallest_normal)
    return convert(convert(scales, float32, t, overflow="saturate"), t, float32)


def _to_affine(
    data: memoryview,
    number: Number,
    element: Affine,
    shape: tuple[int, ...],
    rules: str | None,
    out: memoryview,
) -> "array.array[Any] | None":
    """Fill `out` with codes. Return the scales if they are chosen here."""
    coding, is_given = systems.affine_coding(element, rules), element.scale is not None
    scales = _given_scales(element) if is_given else _choose_scales(data, number, element, shape)
    chosen = None if is_given else scales
    if not data:
        return chosen
    grid, points = systems.grid_of(element, shape), _zero_points(element.zero_point)
    if (t := cast(Float, element.expressed)) is not float32:  # ONNX divides in it, and then rounds.
        values, data = flat(convert(data, number, t)), flat(bytearray(2 * math.prod(shape)))
        reader, writer = _kernel(t, float32), _kernel(float32, t)
        _scaler().quantize_affine(
            reader, values, grid, flat(scales), points, _DIVISION, writer, data
        )
        number, scales = t, array.array("f", [1]) * len(scales)
    reader, writer = _kernel(number, float32), _kernel(float32, _code_type(element), "saturate")
    _scaler().quantize_affine(reader, data, grid, flat(scales), points, coding, writer, out)
    return chosen


def _to_blocks(
    data: memoryview, number: Number, element: Blocked, scaling: str | None, out: memoryview
) -> "tuple[array.array[Any], float | None]":
    """Fill `out` with codes. Return the scales of the blocks, and any of the whole tensor."""
    blocks, coding = systems.block_coding(element, scaling)
    reader, writer = _kernel(number, float32), _kernel(float32, element.element, "saturate")
    tensor_scale = None
    if element is nvfp4:
        largest = array.array("f", [0])
        _scaler().find_largest(reader, data, systems.uniform(len(out) or 1), flat(largest))
        is_zero, highest = not any(flat(largest)), element.scale.max * blocks.largest
        _scaler().choose_scales(flat(largest), highest, _LEAST_TENSOR_SCALE)
        tensor_scale = _LEAST_TENSOR_SCALE if is_zero else largest[0]
        blocks = blocks._replace(tensor_scale=tensor_scale)
    # GGUF's codes come from a scale that is not yet rounded to float16.
    working = float32 if element.scale is float16 else element.scale
    scales = storage_of(working, "to").zeros(len(out) // element.block)
    _scaler().quantize_blocks(reader, data, blocks, flat(scales), coding, writer, out)
    if working is not element.scale:
        scales = convert(scales, working, element.scale)
    return scales, tensor_scale


def _zero_points(points: object) -> memoryview:
    return memoryview(points.data if isinstance(points, Table) else struct.pack("i", points))


def dequantize(q: Quantized, to_type: Float = float32, *, out: Out | None = None) -> Out:
    """Return the values of a quantized tensor, computed in float32 and rounded to `to_type`.

    They are a new `array.array` in C order, or fill `out` as in `convert`. Raises
    `ConversionError`, and leaves `out` untouched, if an argument does not fit.

    >>> from typeir import Tensor, int8
    >>> dequantize(Quantized(Tensor(Affine(int8, scale=0.5), (2,)), bytes([1, 7])))
    array('f', [0.5, 3.5])
    """
    if not isinstance(q, Quantized):
        raise ConversionError(f"q must be a Quantized, as quantize returns, got {brief(q)}")
    target = storage_of(to_type, "to_type")
    if not isinstance(to_type, Float):
        raise ConversionError(f"to_type must be a float, such as float32, got {brief(to_type)}")
    element, shape = _rechecked(q)
    result = cast(Out, target.zeros(len(q.codes))) if out is None else out
    with shared_bytes(result, target, "out") as room:
        check_count(room, len(q.codes), target, "out", "the result")
        if not room:
            return result
        warn_if_slow(len(q.codes))
        if isinstance(element, Affine):
            scales, points, factor = _given_scales(element), element.zero_point, 1.0
        else:
            scales = convert(q.scales, element.scale, float32)
            points = systems.ZERO_POINTS.get(element, 0)
            factor = q.tensor_scale or systems.UNITS.get(element, 1.0)
        is_overlapped = out is not None and overlap(flat(q.codes), room)
        codes = flat(bytes(q.codes) if is_overlapped else q.codes)
        reader, writer = _kernel(_code_type(element), float32), _kernel(float32, to_type)
        arguments = systems.grid_of(element, shape), flat(scales), _zero_points(points), factor
        _scaler().dequantize(reader, codes, *arguments, writer, room)
    return result
