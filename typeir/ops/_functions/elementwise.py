"""Functions that work element by element, with their in-place operators and `outer` methods."""

from typing import Any

from typeir import shapes
from typeir._types.number_table import int32
from typeir._types.tensors import Tensor
from typeir.ops._declaration import NUMPY, declare, declared
from typeir.ops._use import Use

_UNARY = {
    "MATH": "acos=+arccos acosh=+arccosh asin=+arcsin asinh=+arcsinh atan=+arctan atanh=+arctanh "
    "cos cosh exp +exp2 expm1 log log10 log1p log2 +rint sin sinh sqrt tan tanh",
    "MATH REAL": "+cbrt +deg2rad=+radians +rad2deg=+degrees +fabs +spacing",
    "ARITHMETIC": "conj=+conjugate negative positive reciprocal sign square",
    "ROUNDING REAL": "ceil floor trunc",
    "ABS": "abs=+absolute",
    "BITWISE": "bitwise_invert=+invert=+bitwise_not +bitwise_count",
    "TO_BOOL": "isfinite isinf isnan",
    "TO_BOOL REAL": "signbit",
    "TO_BOOL LOGICAL": "logical_not",
}
_BINARY = {
    "MATH REAL": "atan2=+arctan2 copysign +heaviside hypot logaddexp +logaddexp2 nextafter +ldexp",
    "ARITHMETIC": "add subtract multiply pow=+power +float_power",
    "DIVIDE": "divide=+true_divide",
    "QUOTIENT REAL": "floor_divide remainder=+mod +fmod",
    "ORDER": "maximum minimum +fmax +fmin",
    "BITWISE": "bitwise_and bitwise_or bitwise_xor +gcd +lcm",
    "SHIFT BITWISE": "bitwise_left_shift=+left_shift bitwise_right_shift=+right_shift",
    "COMPARISON TO_BOOL": "equal not_equal",
    "COMPARISON TO_BOOL ORDER": "greater greater_equal less less_equal",
    "TO_BOOL LOGICAL": "logical_and logical_or logical_xor",
}
_IN_PLACE = {
    "iadd": "add", "isub": "subtract", "imul": "multiply", "itruediv": "divide", "ipow": "pow",
    "ifloordiv": "floor_divide", "imod": "remainder", "iand": "bitwise_and", "ior": "bitwise_or",
    "ixor": "bitwise_xor", "ilshift": "left_shift", "irshift": "right_shift",
}  # fmt: skip
REDUCIBLE = [f"{kind}_{word}" for kind in ("bitwise", "logical") for word in ("and", "or", "xor")]
REDUCIBLE += ["add", "multiply", "maximum", "minimum", "logaddexp"]
SIZED = "+size +fill_value:filler"
"""The parameters with which JAX fixes a size that depends on data."""


def like(name: str) -> str:
    """Return the keys that give a function's elements, for one that derives from it."""
    return " ".join(key for key in NUMPY[name].keys if key not in ("BINARY", "UFUNC", "*"))


def broadcast(op: Use, where: Any = ()) -> Any:
    return op.broadcast(*op.shapes, where) if where else op.broadcast(*op.shapes)


def _in_place(op: Use, target: Any, value: Any) -> Any:
    return broadcast(op) if op.rebinds else op.by(shapes.broadcast_to, value, target)


for families, names in _UNARY.items():
    declare(names, "x [+out +where +dtype]", f"{families} UFUNC", broadcast)
for families, names in _BINARY.items():
    declare(names, "x1 x2:positive [+out +where +dtype]", f"{families} BINARY UFUNC", broadcast)
for name in [name for name, f in NUMPY.items() if "BINARY" in f.keys]:
    rarity = "" if name in (*REDUCIBLE, "subtract", "logaddexp2") else "RARE_OUTER"
    families = f"OUTER {like(name)} BINARY UFUNC {rarity}"
    declare(f"+{name}.outer", "a b:positive [out dtype]", families, lambda op, a, b: a + b)
for name, function in _IN_PLACE.items():
    declare(name, "a:target b:positive", f"IN_PLACE {like(function)} BINARY UFUNC", _in_place)

declare("+divmod", "x1 x2:positive", "QUOTIENT REAL UFUNC", lambda op: [broadcast(op)] * 2)
declare("+modf", "x", "MATH REAL UFUNC", lambda op, x: [x, x])
declare("+frexp", "x", "MATH REAL UFUNC", lambda op, x: [x, Tensor(int32, x)])
declare("real imag", "val", "TO_REAL TO_PYTHON", broadcast)
declare("round=+around", "a [+decimals +out]", "ARITHMETIC", broadcast)
declare("+angle", "z [deg]", "MATH TO_REAL", broadcast)
declare("+sinc", "x", "MEAN", broadcast)
declare("+nan_to_num", "x [copy nan posinf neginf]", "MOVE", broadcast)
declare("+isclose", "a b [rtol atol equal_nan]", "TO_BOOL", broadcast)
declare("+allclose", "a b [rtol atol equal_nan]", "TO_BOOL TO_PYTHON", lambda op: broadcast(op)[:0])
declare("+array_equal", "a1 a2 [equal_nan]", "TO_BOOL TO_PYTHON", lambda op: ())
declare("clip", "a [min max /]", "ORDER", broadcast)
declare("+clip", "a [a_min a_max / out min max]", "BOUNDED ORDER", broadcast)
declare("where", "condition x y", "SELECT", broadcast)
declare("+flatnonzero", f"a [{SIZED}]", "SIZED TO_INDEX", lambda op, a: (op.some(a),))
declare("+argwhere", f"a [{SIZED}]", "SIZED TO_INDEX", lambda op, a: (op.some(a), len(a)))


@declared("nonzero", f"a [{SIZED}]", "SIZED TO_INDEX")
def _nonzero(op: Use, a: Any) -> Any:
    return [op.indices((op.some(op.ranked(a, 1)),))] * len(a)


@declared("+where", f"condition [x y / {SIZED}]", "SIZED SELECT")
def _where(op: Use, condition: Any, x: Any = None, y: Any = None) -> Any:
    op.need((x is None) == (y is None), "give both x and y, or neither")
    op.need(x is None or not op.values.keys() & {"size", "fill_value"}, "x and y take no size")
    return _nonzero(op, condition) if x is None else broadcast(op)
