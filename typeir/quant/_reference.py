"""Quantizing in plain Python: the functions that the C module has too.

All buffers are flat bytes, and lie apart. A `reader` is a kernel to float32, and a `writer` one
from float32. Scales are float32, zero points are int32, and each step rounds to float32.
A float64 holds a product of two float32s exactly, and a quotient closely enough to round again.
So each step is done in Python's floats, and then rounded by `_float32`.
"""

import array
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final

from typeir._formats.rounding import Encoding, Rounding
from typeir._types.number_table import float8_e4m3fn, float8_e8m0fnu, float32, float64
from typeir.buffers._reference import Kernel
from typeir.buffers._storage import encoding_of, flat, pieces
from typeir.quant._systems import Blocks, Coding, Formula, Grid, Recipe

_CHUNK: Final = 1 << 14
_GGUF_BLOCK: Final = 32
_OVERFLOW: Final = 2.0**128 - 2.0**103  # Halfway past the largest float32.
_FLOAT32, _FLOAT64 = encoding_of(float32), encoding_of(float64)
_chain = itertools.chain.from_iterable


def _read(data: memoryview, source: Encoding = _FLOAT32) -> Iterator[float]:
    blocks = Kernel(source, _FLOAT64, Rounding.NEAREST_EVEN, False, (1, 1)).converted(data)
    return _chain(array.array("d", block) for block in blocks)


def _write(
    out: memoryview, values: Iterable[float], target: Encoding = _FLOAT32, saturate: bool = False
) -> None:
    kernel, rest = Kernel(_FLOAT64, target, Rounding.NEAREST_EVEN, saturate, (1, 1)), iter(values)
    for room in pieces(out, _CHUNK * target.size):
        room[:] = b"".join(kernel.converted(flat(array.array("d", itertools.islice(rest, _CHUNK)))))


def _float32(x: float) -> float:
    """Round to nearest even, in exact steps that no setting of the processor affects."""
    if not abs(x) < _OVERFLOW:  # NaN stays NaN.
        return x * math.inf
    step = math.ulp(x) * 2**29 if abs(x) > 2**-126 else 2**-149
    return math.copysign(round(x / step) * step, x)


def _divide(x: float, scale: float) -> float:
    return x / scale if scale else x * math.copysign(math.inf, scale)


def _indexed(
    reader: Kernel, source: memoryview, grid: Grid, scale_count: int
) -> Iterator[tuple[float, int]]:
    """Pair each value with the index of its scale."""
    row, run, width = grid
    lengths = (min(run, row - start) for _ in itertools.count() for start in range(0, row, run))
    firsts = (at % scale_count for at in itertools.count(0, width))
    scales = (range(first, first + width) for first in firsts)
    lines = _chain(map(itertools.repeat, scales, lengths))  # Each line of a run has its scales.
    return zip(_read(source, reader.source), _chain(lines), strict=False)


def find_largest(reader: Kernel, source: memoryview, grid: Grid, out: memoryview, /) -> None:
    """Raise each float32 of `out` to the largest finite magnitude that its scale serves."""
    largest = array.array("d", _read(out))
    for x, at in _indexed(reader, source, grid, len(largest)):
        if largest[at] < abs(x) < math.inf:
            largest[at] = abs(x)
    _write(out, largest)


def choose_scales(scales: memoryview, high: float, least: float, /) -> None:
    """Divide each by `high`, to no less than `least`."""
    _write(scales, (max(x / high, least) if x else 1 for x in _read(scales)))


def quantize_affine(
    reader: Kernel,
    source: memoryview,
    grid: Grid,
    scales: memoryview,
    zero_points: memoryview,
    coding: Coding,
    writer: Kernel,
    out: memoryview,
    /,
) -> None:
    """Fill `out` with codes. There is one zero point, or one for each scale."""
    factors, points, code = array.array("d", _read(scales)), zero_points.cast("i"), _coder(coding)
    if not coding.formula.divides:
        factors = array.array("d", (_float32(_divide(1, scale)) for scale in factors))
    values = _indexed(reader, source, grid, len(factors))
    codes = (code(x, factors[at], points[at % len(points)]) for x, at in values)
    _write(out, codes, writer.target, writer.saturate)


def _coder(coding: Coding) -> Callable[[float, float, int], float]:
    """Return the function from a value, its scale or the reciprocal, and a zero point to a code."""
    formula, low, high = coding
    divides, to_integer = formula.divides, _TO_INTEGER.get(formula, round)

    def code(x: float, factor: float, point: int) -> float:
        exact = _divide(x, factor) if divides else x * factor
        if math.isnan(exact):
            return exact if formula is Formula.QUOTIENT else point
        match formula:
            case Formula.QUOTIENT | Formula.PRODUCT:
                return _float32(min(max(exact, low), high))
            case Formula.FUSED_SUM_EVEN:
                exact, point = _odd_sum(exact, _float32(point)), 0
            case Formula.SUM_EVEN:
                exact, point = _float32(exact) + _float32(point), 0
            case Formula.SUM_HALF_UP:
                exact, point = _float32(exact) + (point + 0.5), 0
            case Formula.SIXTY_FOURTHS:
                exact = 64 * _float32(exact)
        return to_integer(min(max(_float32(exact), low - point), high - point)) + point

    return code


def _away(x: float) -> int:
    return math.trunc(x + math.copysign(0.5, x))


_TO_INTEGER: Final[dict[Formula, Callable[[float], int]]] = {
    Formula.QUOTIENT_AWAY: _away,
    Formula.PRODUCT_AWAY: _away,
    Formula.SUM_HALF_UP: math.trunc,
}


def _odd_sum(a: float, b: float) -> float:
    """Add, and round to odd, so that rounding again is as good as rounding once."""
    total = a + b
    if math.isfinite(total) and not math.frexp(total)[0] * 2**53 % 2:
        error = math.fsum((a, b, -total))
        return math.nextafter(total, error * math.inf) if error else total
    return total


def quantize_blocks(
    reader: Kernel,
    source: memoryview,
    blocks: Blocks,
    scales: memoryview,
    coding: Coding,
    writer: Kernel,
    out: memoryview,
    /,
) -> None:
    """Fill `out` with codes, and `scales` with e8m0 or e4m3fn codes, or GGUF's float32s."""
    choose, scale_type = _SCALES.get(blocks.recipe, (_mx_scale, float8_e8m0fnu))
    runs = zip(*[_read(source, reader.source)] * blocks.size, strict=True)
    _write(scales, (choose(_peak(run), blocks) for run in runs), encoding_of(scale_type))
    inverse, point = _float32(1 / blocks.tensor_scale), 8 * (blocks.recipe is Recipe.Q4_0)
    reciprocals = (_float32(_divide(inverse, s)) for s in _read(scales, encoding_of(scale_type)))
    factors = _chain([0 if math.isinf(r) else r] * blocks.size for r in reciprocals)
    codes = map(_coder(coding), _read(source, reader.source), factors, itertools.repeat(point))
    _write(out, codes, writer.target, writer.saturate)


def _peak(block: Sequence[float]) -> float:
    """Return the first value of the largest magnitude, or NaN if there is one."""
    return math.nan if any(map(math.isnan, block)) else max(block, key=abs) or 0.0


def _mx_scale(peak: float, blocks: Blocks) -> float:
    if not math.isfinite(peak):
        return math.nan
    size, top = abs(peak), math.frexp(blocks.largest)[1]
    if blocks.recipe is Recipe.RCEIL:
        size, top = _float32(size / blocks.largest), 1
    # From this fraction on, a size counts as the next power of two.
    thresholds = {Recipe.FLOOR: 1, Recipe.EVEN: 1 - 2 ** -(blocks.mantissa_bits + 2)}
    fraction, exponent = math.frexp(size)
    exponent += fraction >= thresholds.get(blocks.recipe, math.nextafter(0.5, 1))
    return math.ldexp(1, min(max(exponent - top, -127), 127) if size else -127)


def _nvfp4_scale(peak: float, blocks: Blocks) -> float:
    ratio = _float32(_float32(abs(peak) / blocks.largest) / blocks.tensor_scale)
    clamped = min(max(ratio, float8_e4m3fn.smallest_normal), float8_e4m3fn.max)
    return clamped if math.isfinite(peak) else math.nan


def _gguf_scale(peak: float, blocks: Blocks) -> float:
    signed = -peak if blocks.recipe is Recipe.Q4_0 else abs(peak)
    return math.nan if math.isnan(peak) else signed / blocks.largest


_SCALES: Final = {
    Recipe.NVFP4: (_nvfp4_scale, float8_e4m3fn),
    Recipe.Q8_0: (_gguf_scale, float32),
    Recipe.Q4_0: (_gguf_scale, float32),
}


def dequantize(
    reader: Kernel,
    source: memoryview,
    grid: Grid,
    scales: memoryview,
    zero_points: memoryview,
    factor: float,
    writer: Kernel,
    out: memoryview,
    /,
) -> None:
    """Fill `out` with `(code - zero point) * (scale * factor)`. Every NaN is the same."""
    factors = array.array("d", (_float32(scale * factor) for scale in _read(scales)))
    points = zero_points.cast("i")

    def value(code: float, at: int) -> float:
        point = points[at % len(points)]
        # Under a directed rounding mode, x - x would be -0.
        product = _float32((code - point or 0) if point else code) * factors[at]
        return math.nan if math.isnan(product) else _float32(product)

    codes = _indexed(reader, source, grid, len(factors))
    _write(out, itertools.starmap(value, codes), writer.target)


def interleave(
    stream: memoryview, codes: memoryview, scales: memoryview, bits: int, packs: bool, /
) -> None:
    """Fill GGUF's `stream` from codes of 8 or 4 bits and their scales, or else the reverse."""
    size = _GGUF_BLOCK * bits // 8
    blocks = pieces(stream, 2 + size), pieces(scales, 2), pieces(codes, _GGUF_BLOCK)
    for block, scale, own in zip(*blocks, strict=True):
        if packs:
            pairs = zip(own[:size], own[size:], strict=True)
            packed = own if bits == 8 else bytes(low & 15 | (high & 15) << 4 for low, high in pairs)
            block[:2], block[2:] = scale, packed
        else:
            halves = (byte >> shift & 15 for shift in (0, 4) for byte in block[2:])
            scale[:], own[:] = block[:2], block[2:] if bits == 8 else bytes(halves)
