"""`quantize` and `dequantize`."""

import array
import math
import struct
from typing import Any, Final, TypeVar, cast, overload

from typeir._support.errors import ConversionError
from typeir._support.tables import Table
from typeir._support.writer import brief
from typeir._types.affine import Affine, code_range, scales_shape
from typeir._types.blocked import Blocked
from typeir._types.number_table import bfloat16, float16, float32, float64, uint8, uint16
from typeir._types.numbers import Float, Number
from typeir._types.tensors import Tensor
from typeir.buffers._backends import active_scaler, warn_if_slow
from typeir.buffers._conversion import conversion_for
from typeir.buffers._convert import convert, decode
from typeir.buffers._dlpack.protocol import needs_dlpack
from typeir.buffers._memory import element_and_shape, writable_bytes
from typeir.buffers._reference.kernel import overlap
from typeir.buffers._sources import readable_bytes, resolved_view
from typeir.buffers._storage import storage_of
from typeir.quant import _systems as systems
from typeir.quant._quantized import (
    Quantized,
    assembled,
    checked_parts,
    checked_type,
    code_type,
    flat,
    with_scales,
)
from typeir.quant._scaling import Coding, Formula, Kernel

Out = TypeVar("Out")

_SOURCES: Final[dict[Number, Number]] = {
    float32: float32,
    float16: float16,
    bfloat16: bfloat16,
    uint8: float32,
}
_LEAST_TENSOR_SCALE: Final = 2.0**-100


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
    element, shape = checked_type(to, "to")
    number, count = _source_type(source), math.prod(shape)
    storage = storage_of(number, "source")
    with readable_bytes(source, storage, "source") as data:
        if len(data) != count * storage.size:
            raise ConversionError(
                f"source has {len(data)} bytes, but {brief(to)} needs exactly "
                f"{brief(count * storage.size)} ({brief(count)} of {storage.name})"
            )
        if isinstance(element, Blocked):
            if rules is not None:
                raise ConversionError(f"{brief(element)} has one definition, so it takes no rules")
            return _to_blocks(_kernel(number, float32), data, to, element, count, scaling)
        if scaling is not None:
            raise ConversionError("only the MX formats take scaling, and an Affine is none")
        return _to_affine(number, data, to, element, shape, rules)


def _source_type(source: object) -> Number:
    if needs_dlpack(source):
        held = resolved_view(source)._block.geometry.number
    else:
        held, _ = element_and_shape(source, "source")
    if held not in _SOURCES:
        remedy = "pass a TensorView that names its type" if held is uint16 else "convert it first"
        raise ConversionError(
            f"source holds {held.name}, not float32, float16 or bfloat16; {remedy}"
        )
    return _SOURCES[held]


def _kernel(from_type: Number, to_type: Number, overflow: str = "default") -> Kernel:
    return conversion_for(from_type, to_type, "nearest_even", overflow).kernel


def _to_affine(
    source: Number,
    data: memoryview,
    to: Tensor,
    element: Affine,
    shape: tuple[int, ...],
    rules: str | None,
) -> Quantized:
    coding, number = systems.affine_coding(element, rules), code_type(element)
    count, high = math.prod(shape), code_range(element)[1]
    if element.scale is not None:
        scales = _float32_scales(element)
    elif number.min >= 0 or high <= 0 or element.zero_point != 0:
        raise ConversionError(
            f"cannot choose scales for {brief(element)}: the storage must be signed, the range "
            "must reach above 0, and the zero point must be 0"
        )
    else:
        scales = array.array("f", [not count]) * math.prod(scales_shape(element, shape))
    codes = storage_of(number, "to").zeros(count)
    if count:
        warn_if_slow(count)
        scaler, grid = active_scaler(), systems.grid_of(element, shape)
        expressed: Any = element.expressed
        if element.scale is None:
            scaler.find_largest(_kernel(source, float32), data, grid, flat(scales))
            scaler.choose_scales(flat(scales), _nearest(high), expressed.smallest_normal)
            scales = convert(
                convert(scales, float32, expressed, overflow="saturate"), expressed, float32
            )
        divisors, points = flat(scales), _zero_points(element.zero_point)
        if expressed is not float32:  # ONNX divides in this type, and then only rounds.
            values, data = (
                flat(convert(data, source, expressed)),
                flat(array.array("H", [0]) * count),
            )
            source, divide = expressed, Coding(Formula.QUOTIENT, -math.inf, math.inf)
            reader, writer = _kernel(source, float32), _kernel(float32, source)
            scaler.quantize_affine(reader, values, grid, divisors, points, divide, writer, data)
            divisors = flat(array.array("f", [1]) * len(scales))
        reader, writer = _kernel(source, float32), _kernel(float32, number, "saturate")
        scaler.quantize_affine(reader, data, grid, divisors, points, coding, writer, flat(codes))
    return assembled(with_scales(to, scales) if element.scale is None else to, codes)


def _to_blocks(
    reader: Kernel, data: memoryview, to: Tensor, element: Blocked, count: int, scaling: str | None
) -> Quantized:
    (blocks, coding), scaler = systems.block_coding(element, scaling), active_scaler()
    warn_if_slow(count)
    whole = None
    if element._tensor_scale:
        largest = array.array("f", [0])
        scaler.find_largest(reader, data, systems.uniform(count or 1), flat(largest))
        is_zero = not any(flat(largest))
        scaler.choose_scales(flat(largest), element.scale.max * blocks.largest, _LEAST_TENSOR_SCALE)
        whole = _LEAST_TENSOR_SCALE if is_zero else largest[0]
        blocks = blocks._replace(tensor_scale=whole)
    # GGUF's codes come from a scale that is not yet rounded to float16.
    working = float32 if element.scale is float16 else element.scale
    scales = storage_of(working, "to").zeros(count // element.block)
    codes = storage_of(element.element, "to").zeros(count)
    writer = _kernel(float32, element.element, "saturate")
    scaler.quantize_blocks(reader, data, blocks, flat(scales), coding, writer, flat(codes))
    if working is not element.scale:
        scales = convert(scales, working, element.scale)
    return assembled(to, codes, scales, whole)


def _nearest(value: float) -> Any:
    single = convert(array.array("d", [value]), float64, float32, overflow="saturate")
    return max(decode(single, float32)[0], float32.smallest_subnormal)


def _float32_scales(element: Affine) -> "array.array[Any]":
    """Return the scales, rounded to the expressed type."""
    table, t = Table.of(element.scale, "d", "scale"), cast(Float, element.expressed)
    scales = convert(table.data, float64, t)
    if t is not float32 or not table.is_plainly_normal:
        for given, rounded in zip(table.flat, decode(scales, t), strict=True):
            if given and not 0 < abs(rounded) < math.inf:
                raise ConversionError(f"the scale {given} would be {rounded} as a {t.name}")
    return scales if t is float32 else convert(scales, t, float32)


def _zero_points(points: object) -> memoryview:
    return memoryview(points.data if isinstance(points, Table) else struct.pack("i", points))


@overload
def dequantize(q: Quantized, to_type: Float = ..., *, out: None = None) -> "array.array[Any]": ...
@overload
def dequantize(q: Quantized, to_type: Float = ..., *, out: Out) -> Out: ...
def dequantize(q: Quantized, to_type: Float = float32, *, out: object = None) -> object:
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
    element, shape = checked_parts(q)
    count = len(q.codes)
    result = target.zeros(count) if out is None else out
    with writable_bytes(result, target, "out") as room:
        if len(room) != count * target.size:
            raise ConversionError(
                f"out has {len(room)} bytes, but the result needs exactly "
                f"{count * target.size} ({count} of {target.name})"
            )
        if count:
            _fill(room, q, element, shape, _kernel(float32, to_type), may_overlap=out is not None)
    return result


def _fill(
    room: memoryview,
    q: Quantized,
    element: Affine | Blocked,
    shape: tuple[int, ...],
    writer: Kernel,
    may_overlap: bool,
) -> None:
    warn_if_slow(len(q.codes))
    if isinstance(element, Affine):
        scales, points, factor = _float32_scales(element), element.zero_point, 1.0
    else:
        scales = convert(q.scales, element.scale, float32)
        points = systems.ZERO_POINTS.get(element, 0)
        factor = q.tensor_scale or systems.UNITS.get(element, 1.0)
    codes = flat(q.codes)
    if may_overlap and overlap(codes, room):
        codes = memoryview(codes.tobytes())
    reader, grid = _kernel(code_type(element), float32), systems.grid_of(element, shape)
    arguments = flat(scales), _zero_points(points), factor
    active_scaler().dequantize(reader, codes, grid, *arguments, writer, room)
