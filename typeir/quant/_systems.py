"""Each system's and each block format's arithmetic, in the terms that a backend takes.

`buffers/_c/scaling.h` mirrors the numbers and tuples, and `_reference.py` has the functions.
"""

import enum
import math
from typing import Any, Final, NamedTuple

from typeir._support.errors import ConversionError, brief
from typeir._types.base import Type
from typeir._types.number_table import float32, int32, uint2, uint4
from typeir._types.numbers import Float
from typeir._types.quantized import Affine, Blocked, code_range, mxint8, nvfp4, q4_0, q8_0
from typeir.buffers._conversion import choice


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


# With one scale, and with an axis. XNNPACK has no kernel for an axis, so LiteRT uses its own.
_RULES: Final = {
    "onnx": (Formula.QUOTIENT_EVEN, Formula.QUOTIENT_EVEN),
    "tflite": (Formula.QUOTIENT_AWAY, Formula.QUOTIENT_AWAY),
    "xnnpack": (Formula.PRODUCT_EVEN, Formula.QUOTIENT_AWAY),
    "torch": (Formula.FUSED_SUM_EVEN, Formula.SUM_EVEN),
}
# With one scale, PyTorch has other kernels for qint32, quint4x2 and quint2x4.
_TORCH_EXCEPTIONS: Final[dict[Type, Formula]] = {
    int32: Formula.SUM_EVEN,
    uint4: Formula.PRODUCT_EVEN,
    uint2: Formula.PRODUCT_EVEN,
}
_MX_SCALINGS: Final = {recipe.name.lower(): recipe for recipe in Recipe if recipe < Recipe.NVFP4}
_OWN_RECIPES: Final = {nvfp4: Recipe.NVFP4, q8_0: Recipe.Q8_0, q4_0: Recipe.Q4_0}
# The formula, and the largest value and mantissa bits by which a scale is chosen.
_INTEGER_BLOCKS: Final = {
    mxint8: (Coding(Formula.SIXTY_FOURTHS, -128, 127), 127 / 64, 6),
    q8_0: (Coding(Formula.PRODUCT_AWAY, -127, 127), 127, 0),
    q4_0: (Coding(Formula.SUM_HALF_UP, 0, 15), 8, 0),
}
ZERO_POINTS: Final = {q4_0: 8}
UNITS: Final = {mxint8: 1 / 64}


def affine_coding(t: Affine, rules: str | None) -> Coding:
    """Return how a system makes the codes of an `Affine`, or refuse."""
    formulas = _RULES[choice(rules, _RULES, "no two systems quantize alike, so rules")]
    is_float = isinstance(t.storage, Float)
    is_narrow = t.expressed is not float32
    features = {"float storage": is_float, "blocks": t.block, "scales of 16 bits": is_narrow}
    for feature, is_used in features.items():
        if is_used and formulas is not _RULES["onnx"]:
            raise ConversionError(f"only the onnx rules take {feature}, got {brief(rules)}")
    if is_float:  # The writer saturates by itself.
        return Coding(Formula.QUOTIENT, *(t.range or (-math.inf, math.inf)))
    formula = formulas[t.axis is not None]
    if formula is Formula.FUSED_SUM_EVEN:
        formula = _TORCH_EXCEPTIONS.get(t.storage, formula)
    return Coding(formula, *code_range(t))


def block_coding(t: Blocked, scaling: str | None) -> tuple[Blocks, Coding]:
    """Return how a block format's scales and codes are made, or refuse."""
    if t in _OWN_RECIPES and scaling is not None:
        raise ConversionError(f"only the MX formats take scaling, and {brief(t)} is none")
    name = "floor" if scaling is None else choice(scaling, _MX_SCALINGS, "scaling")
    recipe = _OWN_RECIPES.get(t) or _MX_SCALINGS[name]
    element: Any = t.element
    coding, largest, mantissa_bits = _INTEGER_BLOCKS.get(t) or (
        Coding(Formula.PRODUCT, -math.inf, math.inf),
        element.max,
        element.format.mantissa_bits,
    )
    return Blocks(recipe, t.block, largest, mantissa_bits), coding


def grid_of(t: Affine | Blocked, shape: tuple[int, ...]) -> Grid:
    """Return which scale serves each element of a tensor that is not empty."""
    if isinstance(t, Blocked):
        return Grid(t.block, t.block, 1)
    if t.axis is None:
        return uniform(math.prod(shape))
    axis = t.axis % len(shape)
    outer, length, inner = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
    if t.block:
        return Grid(length, min(t.block, length), inner)
    return Grid(outer, outer, length) if inner == 1 else Grid(inner, inner, 1)


def uniform(count: int) -> Grid:
    """Return the grid of one scale for all."""
    return Grid(count, count, 1)
