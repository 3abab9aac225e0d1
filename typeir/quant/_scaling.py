"""The terms in which a backend is asked to quantize. `_reference.py` has its functions.

`buffers/_c/scaling.h` mirrors these numbers and tuples.
"""

import enum
from typing import NamedTuple


class Formula(enum.IntEnum):
    """How a value x becomes a code, given a scale s or its reciprocal r, and a zero point z."""

    QUOTIENT_EVEN = 0  # even(x / s) + z
    QUOTIENT_AWAY = 1  # away(x / s) + z
    PRODUCT_EVEN = 2  # even(x * r) + z
    PRODUCT_AWAY = 3  # away(x * r) + z
    FUSED_SUM_EVEN = 4  # even(fma(x, r, z))
    SUM_EVEN = 5  # even(x * r + z)
    SUM_HALF_UP = 6  # trunc(x * r + (z + 0.5))
    SIXTY_FOURTHS = 7  # even(x * r * 64)
    QUOTIENT = 8  # x / s, which the writer rounds to a float
    PRODUCT = 9  # x * r likewise, and 0 for NaN

    @property
    def divides(self) -> bool:
        """Whether it takes the scale, and not the reciprocal."""
        return self.name.startswith("QUOTIENT")


class Recipe(enum.IntEnum):
    """How a block gets its scale from its largest value. The first four are those of MX."""

    FLOOR = 0
    CEIL = 1
    RCEIL = 2
    EVEN = 3
    NVFP4 = 4
    Q8_0 = 5
    Q4_0 = 6


class Grid(NamedTuple):
    """Which scale serves each element, in C order.

    Elements come in lines of `width`, which take as many scales side by side. `run` lines share
    those, but a run also ends with each `row` of lines. After the last scale comes the first.
    """

    row: int
    run: int
    width: int


class Coding(NamedTuple):
    """A formula, and the range to which its results are clamped."""

    formula: Formula
    low: float
    high: float


class Blocks(NamedTuple):
    """A block format's arithmetic. `largest` is the greatest value of an element."""

    recipe: Recipe
    size: int
    largest: float
    mantissa_bits: int
    tensor_scale: float = 1.0
