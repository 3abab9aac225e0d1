"""Quantizing in plain Python: the functions that the C module has too.

All buffers are flat bytes, and lie apart. A `reader` is a kernel to float32, and a `writer` one
from float32. Scales are float32, zero points are int32, and each step rounds to float32.
A float64 holds a product of two float32s exactly, and a quotient closely enough to round again.
So each step is done in Python's floats, and then rounded by a conversion.
"""

import array
import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

from typeir._formats.rounding import Encoding, Kind, Rounding
from typeir._types.number_table import float8_e4m3fn, float32, float64
from typeir.buffers._reference.kernel import Kernel
from typeir.buffers._storage import encoding_of, flat, unsigned_typecode
from typeir.quant._systems import Blocks, Coding, Formula, Grid, Recipe

_CHUNK: Final = 1 << 14
_GGUF_BLOCK: Final = 32
_FLOAT32, _FLOAT64, _E4M3 = map(encoding_of, (float32, float64, float8_e4m3fn))
_PLAINLY: Final = Rounding.NEAREST_EVEN, False, (1, 1)
_E8M0_BIAS, _E8M0_NAN = 127, 255

Floats = Sequence[float]


def _run(kernel: Kernel, data: Any) -> memoryview:
    count = len(flat(data)) // kernel.source.size
    out = memoryview(bytearray(count * kernel.target.size))
    kernel.try_convert(flat(data), out, count)
    return out


def _read(data: Any, source: Encoding = _FLOAT32) -> list[Any]:
    return _run(Kernel(source, _FLOAT64, *_PLAINLY), data).cast("d").tolist()


def _written(values: Iterable[float], target: Encoding = _FLOAT32) -> memoryview:
    return _run(Kernel(_FLOAT64, target, *_PLAINLY), array.array("d", values))


def _rounded(values: Iterable[float]) -> list[float]:
    return _read(_written(values))


def _chunks(reader: Kernel, source: memoryview) -> Iterator[tuple[int, list[float]]]:
    size = reader.source.size
    for start in range(0, len(source) // size, _CHUNK):
        yield start, _read(source[start * size :][: _CHUNK * size], reader.source)


def _indices(grid: Grid, scale_count: int, start: int, count: int) -> list[int]:
    """Return the index of the scale of each of `count` elements."""
    row, run, width = grid
    runs = -(-row // run)
    places = (divmod(index, width) for index in range(start, start + count))
    return [
        ((line // row * runs + line % row // run) * width + lane) % scale_count
        for line, lane in places
    ]


def _picked(table: Sequence[Any], indices: list[int]) -> list[Any]:
    return [table[0]] * len(indices) if len(table) == 1 else [table[i] for i in indices]


def find_largest(reader: Kernel, source: memoryview, grid: Grid, out: memoryview, /) -> None:
    """Raise each float32 of `out` to the largest finite magnitude that its scale serves."""
    largest = _read(out)
    for start, values in _chunks(reader, source):
        indices = _indices(grid, len(largest), start, len(values))
        for index, magnitude in zip(indices, map(abs, values), strict=True):
            if largest[index] < magnitude < math.inf:
                largest[index] = magnitude
    out[:] = _written(largest)


def choose_scales(scales: memoryview, high: float, least: float, /) -> None:
    """Divide each by `high`, to no less than `least`."""
    scales[:] = _written(max(x / high, least) if x else 1 for x in _read(scales))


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
    factors = _read(scales)
    if not coding.formula.divides:
        factors = _rounded(_divide(1, scale) for scale in factors)
    for start, values in _chunks(reader, source):
        indices = _indices(grid, len(factors), start, len(values))
        points = _picked(zero_points.cast("i"), indices)
        _put(out, start, writer, _codes(values, _picked(factors, indices), points, coding, writer))


def _divide(x: float, scale: float) -> float:
    return x / scale if scale else x * math.copysign(math.inf, scale)


def _put(out: memoryview, start: int, writer: Kernel, data: memoryview) -> None:
    out[start * writer.target.size :][: len(data)] = data


def _codes(
    xs: Floats, factors: Floats, zs: list[int], coding: Coding, writer: Kernel
) -> memoryview:
    formula, low, high = coding
    exact = list(map(_divide if formula.divides else operator.mul, xs, factors))
    if writer.target.kind is Kind.FLOAT:
        if formula is Formula.PRODUCT:
            exact = [x if x == x else 0 for x in exact]
        return _run(writer, _written(low if x < low else high if x > high else x for x in exact))

    values, added = _rounded(exact), zs
    if formula is Formula.FUSED_SUM_EVEN:
        values, added = _rounded(map(_odd_sum, exact, _rounded(zs))), [0] * len(zs)
    elif formula in (Formula.SUM_EVEN, Formula.SUM_HALF_UP):
        half = 0.5 * (formula is Formula.SUM_HALF_UP)
        sums = map(operator.add, values, _rounded(z + half for z in zs))
        values, added = _rounded(sums), [0] * len(zs)
    elif formula is Formula.SIXTY_FOURTHS:
        values = [64 * x for x in values]
    to_int = _TO_INTEGER.get(formula, round)
    mask, low, high = (1 << writer.target.bits) - 1, int(low), int(high)
    codes = [
        (z if x != x else low if x + a < low else high if x + a > high else to_int(x) + a) & mask
        for x, z, a in zip(values, zs, added, strict=True)
    ]
    return flat(array.array(unsigned_typecode(writer.target), codes))


def _away(x: float) -> int:
    return math.trunc(x + math.copysign(0.5, x))


_TO_INTEGER: Final[dict[Formula, Any]] = {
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
    size, done = blocks.size, 0
    for start, values in _chunks(reader, source):
        peaks = [_peak(values[at : at + size]) for at in range(0, len(values), size)]
        stored, reciprocals = _SCALES.get(blocks.recipe, _mx_scales)(peaks, blocks)
        scales[done : done + len(stored)] = stored
        done += len(stored)
        factors = list(itertools.chain.from_iterable([r] * size for r in reciprocals))
        points = [8 * (blocks.recipe is Recipe.Q4_0)] * len(values)
        _put(out, start, writer, _codes(values, factors, points, coding, writer))


def _peak(block: Floats) -> float:
    """Return the first value of the largest magnitude, or NaN if there is one."""
    return math.nan if any(map(math.isnan, block)) else max(block, key=abs) or 0.0


def _mx_scales(peaks: Floats, blocks: Blocks) -> tuple[Any, Floats]:
    recipe, sizes = blocks.recipe, [abs(peak) for peak in peaks]
    top = math.frexp(blocks.largest)[1]
    if recipe is Recipe.RCEIL:
        sizes, top = _rounded(size / blocks.largest for size in sizes), 1
    # From this fraction on, a size counts as the next power of two.
    threshold = {Recipe.FLOOR: 1, Recipe.EVEN: 1 - 2 ** -(blocks.mantissa_bits + 2)}.get(
        recipe, math.nextafter(0.5, 1)
    )

    def code(size: float) -> int:
        if not math.isfinite(size):
            return _E8M0_NAN
        fraction, exponent = math.frexp(size)
        biased = exponent + (fraction >= threshold) - top + _E8M0_BIAS
        return min(max(biased, 0), _E8M0_NAN - 1) if size else 0

    codes = bytes(map(code, sizes))
    return codes, [math.nan if c == _E8M0_NAN else 2.0 ** (_E8M0_BIAS - c) for c in codes]


def _nvfp4_scales(peaks: Floats, blocks: Blocks) -> tuple[Any, Floats]:
    wanted = _rounded(abs(peak) / blocks.largest for peak in peaks)
    ratios = _rounded(scale / blocks.tensor_scale for scale in wanted)
    least, most = float8_e4m3fn.smallest_normal, float8_e4m3fn.max
    clamped = (
        min(max(ratio, least), most) if math.isfinite(peak) else math.nan
        for ratio, peak in zip(ratios, peaks, strict=True)
    )
    codes = _written(clamped, _E4M3)
    (inverse,) = _rounded([1 / blocks.tensor_scale])
    return codes, _rounded(inverse / scale for scale in _read(codes, _E4M3))


def _gguf_scales(peaks: Floats, blocks: Blocks) -> tuple[Any, Floats]:
    signed = (-peak if blocks.recipe is Recipe.Q4_0 else abs(peak) for peak in peaks)
    scales = _rounded(x / blocks.largest if x == x else math.nan for x in signed)
    reciprocals = _rounded(1 / scale if scale else 0 for scale in scales)
    return _written(scales), [0 if math.isinf(r) else r for r in reciprocals]


_SCALES: Final = {Recipe.NVFP4: _nvfp4_scales, Recipe.Q8_0: _gguf_scales, Recipe.Q4_0: _gguf_scales}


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
    factors = _rounded(scale * factor for scale in _read(scales))
    for start, codes in _chunks(reader, source):
        indices = _indices(grid, len(factors), start, len(codes))
        points = _picked(zero_points.cast("i"), indices)
        # Under a directed rounding mode, x - x would be -0.
        steps = _rounded((x - z or 0) if z else x for x, z in zip(codes, points, strict=True))
        values = map(operator.mul, steps, _picked(factors, indices))
        _put(out, start, writer, _run(writer, _written(x if x == x else math.nan for x in values)))


def interleave(
    stream: memoryview, codes: memoryview, scales: memoryview, bits: int, packs: bool, /
) -> None:
    """Fill GGUF's `stream` from codes of 8 or 4 bits and their scales, or else the reverse."""
    lanes = _GGUF_BLOCK * bits // 8
    columns = [stream[byte :: 2 + lanes] for byte in range(2 + lanes)]
    for byte, column in enumerate(columns):
        if byte < 2 or bits == 8:
            own = scales[byte::2] if byte < 2 else codes[byte - 2 :: _GGUF_BLOCK]
            (column if packs else own)[:] = own if packs else column
            continue
        lows, highs = codes[byte - 2 :: _GGUF_BLOCK], codes[byte - 2 + lanes :: _GGUF_BLOCK]
        if packs:
            column[:] = bytes(a & 15 | (b & 15) << 4 for a, b in zip(lows, highs, strict=True))
        else:
            lows[:], highs[:] = bytes(x & 15 for x in column), bytes(x >> 4 for x in column)
