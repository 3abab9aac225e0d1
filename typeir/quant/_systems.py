"""Each system's and each block format's arithmetic, in the terms of `_scaling`."""

import math
from typing import Any, Final

from typeir._support.errors import ConversionError
from typeir._support.writer import brief
from typeir._types.affine import Affine, code_range
from typeir._types.base import Type
from typeir._types.blocked import Blocked, mxint8, nvfp4, q4_0, q8_0
from typeir._types.number_table import float32, int32, uint2, uint4
from typeir._types.numbers import Float
from typeir.buffers._options import choice
from typeir.quant._scaling import Blocks, Coding, Formula, Grid, Recipe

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
    if (is_float or t.block or t.expressed is not float32) and formulas is not _RULES["onnx"]:
        what = "float storage" if is_float else "blocks" if t.block else "scales of 16 bits"
        raise ConversionError(f"only the onnx rules take {what}, got {brief(rules)}")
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
