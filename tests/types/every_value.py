"""Every value of a narrow number type, worked out from its parameters alone."""

import math

from typeir import Bool, Float, Int


def every_value(t):
    """Return the values as `float.hex` writes them, which tells -0 from 0 and finds NaN."""
    if isinstance(t, Float):
        return {x.hex() for x in _floats(t.format)}
    count = 2 if isinstance(t, Bool) else 2**t.bits
    lowest = -count // 2 if isinstance(t, Int) else 0
    return {float(lowest + n).hex() for n in range(count)}


def _floats(layout):
    fractions = 2**layout.mantissa_bits
    magnitudes = [
        (fraction / fractions, 1 - layout.bias)
        if exponent == 0 and fractions > 1
        else (1 + fraction / fractions, exponent - layout.bias)
        for exponent in range(2**layout.exponent_bits)
        for fraction in range(fractions)
    ]
    top = {
        "ieee": [math.inf] + [math.nan] * (fractions - 1),
        "fn": [math.nan],
        "p3109": [math.inf],
    }.get(layout.specials, [])
    finite = magnitudes[: len(magnitudes) - len(top)]
    positive = [math.ldexp(*x) for x in finite] + top
    negative = [-x for x in positive] if layout.signed else []
    if layout.specials in ("fnuz", "p3109"):
        negative[0] = math.nan
    return positive + negative
