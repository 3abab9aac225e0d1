"""Converting and packing a block with a few calls. A way declines what it could get wrong."""

import array
import contextlib
import functools
import math
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any

from typeir._formats.rounding import Encoding, Kind, Rounding, ScalarCast
from typeir._support.caches import memoized
from typeir._types.number_table import bfloat16, float32
from typeir.buffers._storage import STRUCT_CODES, UNSIGNED_TYPECODES, encoding_of, unsigned_typecode

Bulk = Callable[[bytes], bytes | None]

_BFLOAT16, _FLOAT32 = encoding_of(bfloat16), encoding_of(float32)
_LOWEST, _HIGHEST = (0, -1) if sys.byteorder == "little" else (-1, 0)
# Eight codes fill as many bytes as each has bits. A block is this many such groups.
_GROUPS = 512
_SIGN_FILLS = bytes(128) + b"\xff" * 128
_SMALLEST_FLOAT32 = struct.pack("=I", 1)
_ROUNDERS: dict[Rounding, Callable[[float], int]] = {
    Rounding.NEAREST_EVEN: round,
    Rounding.TOWARD_ZERO: math.trunc,
    Rounding.TOWARD_POSITIVE: math.ceil,
    Rounding.TOWARD_NEGATIVE: math.floor,
}


def bulk_for(cast: ScalarCast, count: int) -> Bulk | None:
    """Return the quickest way to convert `count` values, if there is one."""
    source, target, rounding, saturate = cast
    is_wrap = source.kind is target.kind is Kind.INTEGER and not saturate
    if is_wrap and not (source.spare_bits or target.spare_bits):
        if target.size > source.size:
            return functools.partial(_extend, source=source, target=target)
        return functools.partial(_keep_part, source=source, target=target, which=_LOWEST)
    if source.size <= 2 and _earns_table(source, count):
        return _table(cast)
    if source.name not in STRUCT_CODES or not _fpu_is_default():
        return None
    if target.kind is Kind.INTEGER:
        has_rounder = source.kind is not Kind.FLOAT or rounding in _ROUNDERS
        return functools.partial(_to_integers, cast=cast) if has_rounder else None
    # Among the types of `struct` and bfloat16, a wider float holds every value, in any mode.
    nearest = rounding is Rounding.NEAREST_EVEN or target.size > source.size
    if target.kind is Kind.BOOL or (nearest and target.name in STRUCT_CODES):
        return functools.partial(_through_struct, cast=cast)
    if nearest and target == _BFLOAT16:
        finish: Bulk = _round_to_top_half
    elif _is_coarser_than_bfloat16(target) and _earns_table(_BFLOAT16, count):
        finish = functools.partial(_through_odd_top_half, _table(cast._replace(source=_BFLOAT16)))
    else:
        return None
    return finish if source == _FLOAT32 else functools.partial(_through_odd_float32, finish, source)


def _earns_table(source: Encoding, count: int) -> bool:
    """Whether the values are many enough to repay a table of every code, which is kept."""
    return 8 * count >= 1 << 8 * source.size


@memoized(count=16)
def _table(cast: ScalarCast) -> Bulk:
    size, typecode = cast.target.size, unsigned_typecode(cast.target)
    table = array.array(typecode, (cast.apply(code)[0] for code in range(256**cast.source.size)))
    if cast.source.size == 2:
        return lambda block: _write([table[code] for code in array.array("H", block)], typecode)
    planes = [table.tobytes()[byte::size] for byte in range(size)]
    return lambda block: _interleaved([block.translate(plane) for plane in planes])


def _interleaved(planes: Sequence[bytes]) -> bytes:
    """Return items whose first bytes are the first plane, and so on."""
    out = bytearray(len(planes) * len(planes[0]))
    for byte, plane in enumerate(planes):
        out[byte :: len(planes)] = plane
    return bytes(out)


def _is_coarser_than_bfloat16(target: Encoding) -> bool:
    """Whether a bfloat16 has two more bits at every size, as rounding to odd needs."""
    extra_bits = _BFLOAT16.mantissa_bits - target.mantissa_bits
    extra_subnormal_bits = extra_bits + target.min_exponent - _BFLOAT16.min_exponent
    return min(extra_bits, extra_subnormal_bits) >= 2


def _fpu_is_default() -> bool:
    """Whether this thread rounds to nearest and keeps subnormals. A library may change either."""
    (tiny,) = struct.unpack("=f", _SMALLEST_FLOAT32)
    return struct.pack("=2f", 0.75 * tiny, 1.25 * tiny) == 2 * _SMALLEST_FLOAT32


def _keep_part(block: bytes, source: Encoding, target: Encoding, which: int) -> bytes:
    step = source.size // target.size
    return array.array(unsigned_typecode(target), block)[which % step :: step].tobytes()


def _extend(block: bytes, source: Encoding, target: Encoding) -> bytes:
    planes = [block[byte :: source.size] for byte in range(source.size)]
    signs = planes[_HIGHEST].translate(_SIGN_FILLS if source.sign_bit else bytes(256))
    fill = [signs] * (target.size - source.size)
    return _interleaved(planes + fill if sys.byteorder == "little" else fill + planes)


def _read(block: bytes, source: Encoding) -> Sequence[Any]:
    return struct.unpack(f"={len(block) // source.size}{STRUCT_CODES[source.name]}", block)


def _write(values: Sequence[Any], code: str) -> bytes:
    return struct.pack(f"={len(values)}{code}", *values)


def _are_finite_floats(values: Sequence[Any], source: Encoding) -> bool:
    """Whether Python's floats hold the values exactly, and none is infinite or NaN."""
    if source.kind is Kind.FLOAT:
        return math.isfinite(sum(values))
    digits = sys.float_info.mant_dig
    return source.bits <= digits or bool(max(-min(values), max(values)) <= 1 << digits)


def _through_struct(block: bytes, cast: ScalarCast) -> bytes | None:
    values = _read(block, cast.source)
    keeps_infinity = cast.source.kind is Kind.FLOAT and not cast.saturate
    if (
        cast.target.kind is Kind.BOOL
        or _are_finite_floats(values, cast.source)
        or (keeps_infinity and not any(map(math.isnan, values)))
    ):
        with contextlib.suppress(OverflowError, struct.error):
            return _write(values, STRUCT_CODES[cast.target.name])
    return None


def _to_integers(block: bytes, cast: ScalarCast) -> bytes | None:
    source, target, rounding, saturate = cast
    values = _read(block, source)
    if source.kind is Kind.FLOAT:
        if not _are_finite_floats(values, source):
            return None
        values = list(map(_ROUNDERS[rounding], values))
    if target.name in STRUCT_CODES:
        with contextlib.suppress(struct.error):  # A value is out of range.
            return _write(values, STRUCT_CODES[target.name])
    if saturate or source.kind is Kind.FLOAT:
        low, high = -target.sign_bit, target.max_code
        values = [low if value < low else high if value > high else value for value in values]
    mask = (1 << target.bits) - 1
    return _write([value & mask for value in values], unsigned_typecode(target))


def repack(source: memoryview, from_bits: int, out: memoryview, to_bits: int, /) -> None:
    """Fill `out` with the codes of `source`. On the wider side they are not packed."""
    for group in range(0, -(-len(out) // to_bits), _GROUPS):
        block = _little_endian(
            source[group * from_bits :][: _GROUPS * from_bits], from_bits, to_bits
        )
        room = out[group * to_bits :][: _GROUPS * to_bits]
        count = -(-len(room) // to_bits) * 8
        # As binary digits, the codes' bits of one weight are a slice.
        digits = f"{int.from_bytes(block, 'little'):0{count * from_bits}b}".encode()
        moved = bytearray(b"0" * (count * to_bits))
        for bit in range(1, min(from_bits, to_bits) + 1):
            moved[to_bits - bit :: to_bits] = digits[from_bits - bit :: from_bits]
        results = int(moved, 2).to_bytes(len(moved) // 8, "little")
        room[:] = _little_endian(memoryview(results), to_bits, from_bits)[: len(room)]


def _little_endian(data: memoryview, bits: int, other_bits: int) -> bytes:
    """Swap the bytes of codes that are not packed, if the machine's order is not a stream's."""
    if sys.byteorder == "little" or bits < other_bits:
        return data.tobytes()
    codes = array.array(UNSIGNED_TYPECODES[bits // 8], data.tobytes())
    codes.byteswap()
    return codes.tobytes()


# Below, a block is one long integer, and each operation works on all of its lanes at once.


def _lanes(block: bytes, lane_size: int) -> tuple[int, int]:
    """Return the block, and the integer with 1 in each lane."""
    ones = (1).to_bytes(lane_size, sys.byteorder) * (len(block) // lane_size)
    return int.from_bytes(block, sys.byteorder), int.from_bytes(ones, sys.byteorder)


def _round_to_odd(block: bytes, lane_size: int, dropped: int) -> bytes:
    """Clear low bits, and set the next if any was set. Rounding again is then rounding once."""
    lanes, ones = _lanes(block, lane_size)
    low = ones * ((1 << dropped) - 1)
    return ((lanes | (lanes & low) + low) & ~low).to_bytes(len(block), sys.byteorder)


def _through_odd_float32(finish: Bulk, source: Encoding, block: bytes) -> bytes | None:
    if not _are_finite_floats(values := _read(block, source), source):
        return None
    doubles = array.array("d", _round_to_odd(_write(values, "d"), 8, 52 - 23)).tolist()
    floats = array.array("f", doubles)
    return finish(floats.tobytes()) if floats.tolist() == doubles else None


def _through_odd_top_half(finish: Bulk, floats: bytes) -> bytes | None:
    return finish(_keep_part(_round_to_odd(floats, 4, 16), _FLOAT32, _BFLOAT16, _HIGHEST))


def _round_to_top_half(floats: bytes) -> bytes | None:
    lanes, ones = _lanes(floats, 4)
    if (lanes & ones * 0x7F00_0000) + (ones << 24) & ones << 31:  # 2**127 or more, or NaN.
        return None
    lanes += ones * 0x7FFF + (lanes >> 16 & ones)
    return _keep_part(lanes.to_bytes(len(floats), sys.byteorder), _FLOAT32, _BFLOAT16, _HIGHEST)
