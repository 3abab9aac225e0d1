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
OPERATORS = {
    **{"iadd": "add", "isub": "subtract", "imul": "multiply", "itruediv": "divide", "ipow": "pow"},
    **{"ifloordiv": "floor_divide", "imod": "remainder", "iand": "bitwise_and"},
    **{"ior": "bitwise_or", "ixor": "bitwise_xor"},
    **{"ilshift": "bitwise_left_shift", "irshift": "bitwise_right_shift"},
}
_OPTIONS = "[+out +where +dtype]"


def broadcast(op: Use, *_: Any, where: Any = ()) -> Any:
    """Give the shape that all the operands broadcast to."""
    return op.broadcast(*op.shapes, where) if where else op.broadcast(*op.shapes)


def _in_place(op: Use, target: Any, value: Any) -> Any:
    if op.rebinds():
        return op.broadcast(target, value)
    return op.by(shapes.broadcast_to, value, target)


for families, names in _UNARY.items():
    declare(names, f"x {_OPTIONS}", f"{families} UFUNC", broadcast)
for families, names in _BINARY.items():
    declare(names, f"x1 x2:positive {_OPTIONS}", f"{families} BINARY UFUNC", broadcast)
for name, f in list(NUMPY.items()):
    if "BINARY" in f.keys:
        keys = " ".join(("OUTER", *f.keys[:-1]))
        declare(f"+{name}.outer", "a b:positive [+out +dtype]", keys, lambda op, a, b: a + b)
for name, function in OPERATORS.items():
    keys = " ".join(("IN_PLACE", *NUMPY[function].keys[:-1]))
    declare(name, "a:target b:positive", keys, _in_place)

declare("+divmod", "x1 x2", "QUOTIENT REAL UFUNC", lambda op, *_: [broadcast(op)] * 2)
declare("+modf", "x", "MATH REAL UFUNC", lambda op, x: [x, x])
declare("+frexp", "x", "MATH REAL UFUNC", lambda op, x: [x, Tensor(int32, x)])
declare("real imag", "val", "TO_REAL", broadcast)
declare("round=+around", "a [+decimals +out]", "ARITHMETIC", broadcast)
declare("+angle", "z [deg]", "MATH TO_REAL", broadcast)
declare("+sinc", "x", "MEAN", broadcast)
declare("+nan_to_num", "x [copy nan posinf neginf]", "MOVE", broadcast)
declare("+isclose", "a b [rtol atol equal_nan]", "TO_BOOL", broadcast)
declare("+allclose", "a b [rtol atol equal_nan]", "TO_BOOL", lambda op, *_: broadcast(op)[:0])
declare("+array_equal", "a1 a2 [equal_nan]", "TO_BOOL", lambda op, *_: ())
declare("clip", "a [min max /]", "ORDER", broadcast)
declare("+clip", "a [a_min a_max / out min max]", "ORDER", broadcast)
declare("where", "condition x y", "SELECT", broadcast)


@declared("nonzero", "a", "TO_INDEX")
def nonzero(op: Use, a: Any) -> Any:
    """Give a vector for each axis, all of one length that depends on data."""
    return [op.indices((op.some(op.ranked(a, 1)),))] * len(a)


@declared("+where", "condition [x y /]", "SELECT")
def _where(op: Use, condition: Any, x: Any = None, y: Any = None) -> Any:
    op.need((x is None) == (y is None), "give both x and y, or neither")
    return nonzero(op, condition) if x is None else broadcast(op)


declare("+flatnonzero", "a", "TO_INDEX", lambda op, a: (op.some(a),))
declare("+argwhere", "a", "TO_INDEX", lambda op, a: (op.some(a), len(a)))
