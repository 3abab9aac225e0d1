"""Users' formats beside the built-in of their storage width, and stochastic rounding."""

import functools
from collections.abc import Iterator

import numpy as np

from benchmarks.conversions.cases import worst
from benchmarks.harness import Comparison, best_times
from typeir import Float, Int, Number, UInt, bfloat16, float8_e4m3fn, float16, float32, int8, int16
from typeir.buffers import convert, loss

COUNT = 2048 * 2048
# Each kind of sign, specials and range, under the built-in that it is held to.
FORMATS = {
    float8_e4m3fn: [
        Float.of(4, 3, bias=8, specials="p3109"),
        Float.of(5, 3, signed=False, specials="fn"),
        Float.of(1, 6, specials="finite"),
        Float.of(3, 1),
        Float.of(7, 0, specials="fnuz"),
        Float.of(4, 3, bias=130, specials="fn"),
    ],
    float16: [
        Float.of(6, 9),
        Float.of(5, 6, specials="fn"),
        Float.of(8, 7, bias=120),
        Float.of(6, 10, signed=False),
        Float.of(3, 12, specials="fnuz"),
        Float.of(10, 5),
    ],
    int8: [Int(3), UInt(1), UInt(7)],
    int16: [Int(12), UInt(10)],
}


def measure() -> Iterator[Comparison]:
    generator = np.random.default_rng(0)
    values = generator.normal(size=COUNT).astype("float32")
    for built_in, formats in FORMATS.items():
        rows = [_beside_built_in(values, t, built_in) for t in formats]
        for direction, column in zip(("to", "from"), zip(*rows, strict=True), strict=True):
            yield worst(f"4M, float32 {direction} a user's format, worst", column, 0.5)

    plain = functools.partial(convert, values, float32, bfloat16, out=np.ones(COUNT, "uint16"))
    for source, random, target in [
        ("given bits", generator.integers(2**32, size=COUNT, dtype="uint32"), 0.4),
        ("a seed", 0, None),
    ]:
        ours, base = best_times(
            functools.partial(plain, rounding="stochastic", random=random), plain
        )
        yield Comparison(f"4M, stochastic to bfloat16, {source}", ours, "default", base, target)
    ours, base = best_times(lambda: loss(values, float32, bfloat16), plain)
    yield Comparison("4M, `loss` of float32 to bfloat16", ours, "`convert`", base, 0.25)


def _beside_built_in(values: np.ndarray, t: Number, built_in: Number) -> list[Comparison]:
    """Time the way there and the way back."""
    codes = np.ones(COUNT * built_in.bits // 8, "uint8")
    there = [functools.partial(convert, values, float32, u, out=codes) for u in (t, built_in)]
    times = [best_times(*there, rounds=8)]
    floats = np.ones_like(values)
    back = [
        functools.partial(convert, call(out=codes.copy()), u, float32, out=floats)
        for call, u in zip(there, (t, built_in), strict=True)
    ]
    times.append(best_times(*back, rounds=8))
    return [Comparison(f"`{t}`", ours, built_in.name, theirs) for ours, theirs in times]
