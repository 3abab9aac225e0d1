"""NumPy 2.4."""

import contextlib
import math
from typing import Any

from typeir import shapes
from typeir._support.errors import PromotionError
from typeir._types import number_table as n
from typeir._types.numbers import Complex, Int, Number, UInt, real_part
from typeir.ops._declaration import NUMPY
from typeir.ops._functions.creation import arange
from typeir.ops._system import ANY, INTEGER, NUMERIC, Mix, System, complex_of
from typeir.ops._use import Use, in_range, ranks, whole_powers
from typeir.promotion import promote
from typeir.promotion._operands import category, is_inexact

_RIVALS = "kind stable, ddof correction, rcond rtol, tol rtol, a_min min, a_min max, a_max min"
"""The pairs of parameters that cannot both be given."""


def _float_loop(m: Mix) -> Any:
    """Give the first loop that holds each operand, which for int8 with uint8 is float16."""
    return m.common and m.promote(*[m.common if t.weak else t for t in m.numbers], n.float16)


def _as_floats(m: Mix, count: int | None = None) -> Any:
    """Promote the first operands, or all, where an integer counts as a float64."""
    each = [m.concrete(t) if is_inexact(t) else n.float64 for t in m.numbers[:count]]
    return m.promote(*map(m.entry.taken, each))


def _ldexp(m: Mix) -> Any:
    x, power = m.numbers
    is_bare = x is n.weak_int and isinstance(power, Int | UInt) and not power.weak
    x = n.bool_ if is_bare and "OUTER" not in m.entry.keys else m.concrete(x)
    least = n.int64 if x is n.bool_ and power is n.weak_int else n.int32
    casts = m.promote(m.entry.taken(x), n.float16), m.promote(power, least)
    return not is_inexact(casts[1]) and casts


def _compared(m: Mix) -> Any:
    """Signed integers compare with uint64 exactly."""
    is_mixed = is_inexact(m.common) and not any(map(is_inexact, m.numbers))
    return tuple([t if t is n.uint64 else n.int64 for t in m.numbers]) if is_mixed else m.common


def _same_kind(m: Mix, t: Number) -> Any:
    can_store = m.entry.computes_by._operators.can_store
    numbers = map(m.concrete, m.numbers) if m.forms == "s" or "OUTER" in m.entry.keys else m.numbers
    return all(category(x) <= category(t) if x.weak else can_store(x, t) for x in numbers) and t


def _loop_that_gives(m: Mix, dtype: Number) -> Any:
    for t in dtype, complex_of(dtype), m.concrete(m.weakly()):
        with contextlib.suppress(PromotionError):
            casts, result = m.all_of(t).outcome()
            if result is dtype and ("METHOD" in m.entry.keys or _same_kind(m, casts[0])):
                return casts
    return None


def consistent(op: Use) -> None:
    for one, other in map(str.split, _RIVALS.split(",")):
        op.need(not (one in op.values and other in op.values), f"give {one} or {other}, not both")


def convertible(op: Use) -> None:
    """A Python complex number becomes no real one, and NaN or infinity no integer."""
    if isinstance(op.element, Int | UInt) and "FILL" not in op.entry.keys:
        is_finite = all(math.isfinite(x) for _, x in op.known if type(x) is float)
        op.need_type(is_finite, "an integer is finite; use a float type")
    if op.operands[-1][:2] == (n.weak_complex, "s") and op.element is not n.bool_:
        op.need_type(isinstance(op.element, Complex), "a complex scalar needs a complex type")


def inverts(op: Use) -> None:
    """A power from 0, and the pseudo-inverse of nothing, keep their type."""
    if op.element is not op.own or op.own.bits == 16:
        case = (0, op.values["n"]) if "n" in op.values else (op.count(op.shapes[0][-2:]), 0)
        if op.holds(case[0], "<=", case[1]):
            op.element = op.own
        else:
            op.entry.taken(op.own, "svd")


def _no_bools(op: Use, unless: bool = False) -> None:
    op.need_type(unless or op.own is not n.bool_, "it takes no Bool here; cast to a float type")


def _gradient(op: Use, f: Any, steps: Any, axis: Any = None) -> None:
    _no_bools(op, unless=not (axes := op.axes(axis, f)))
    op.need(len(steps) == len(axes) or not any(steps), "coordinates must be given for each axis")


def _quantile(op: Use, method: str = "linear") -> None:
    """Only a quantile that may lie between two items is a float."""
    is_whole = op.entry.name == "quantile" and not is_inexact(op.mix.numbers[1])
    is_picked = method in ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")
    if is_picked or (is_whole and method == "linear"):
        op.element = op.own
    else:
        _no_bools(op)


def _spread(op: Use, a: Any, axis: Any = None, keepdims: bool = False) -> None:
    op.need_type({op.own, op.element} != {n.bool_}, "bools do not subtract")
    if op.entry.name.endswith("std") and not is_inexact(op.element):
        is_scalar = not (keepdims and a) and len(op.axes(axis, a)) == len(a)
        op.need_type(is_scalar, f"the roots of an array cannot be {op.element}; use a float dtype")


def _arange(op: Use, start: Any, stop: Any = ..., step: Any = 1) -> None:
    """NumPy converts the first two items, and adds their difference for the rest."""
    (length,) = arange(op, start, stop, step)
    if op.element is n.bool_:
        op.require(length, "<=", 2, "in the length of a range of bools")
    elif isinstance(start, int) and stop is not ...:
        items = [start] if step is None else [start, start + step]
        op.known = tuple([(0, x) for x in items[: length if type(length) is int else 2]])
        in_range(op)


def _spaced(m: Mix, t: Number) -> Any:
    """Integers are made by `floor`, which takes no complex number."""
    is_floored = not is_inexact(t) and t is not n.bool_ and "logspace" not in m.entry.keys
    return not (is_floored and isinstance(m.common, Complex)) and t


def _average(op: Use, a: Any, axis: Any = None, weights: Any = None) -> None:
    kept = op.by(shapes.reduce, a, op.axes(axis, a))
    if weights is None:
        op.filled(kept)
    else:
        sums = op.count(kept) if len(weights) == len(a) else 1
        op.require_unless_empty(sums, op.count(weights), ">=", 1, "in the number of weights")


def _bounds(op: Use) -> None:
    """A bound that is too wide is dropped, but one that excludes every value must fit."""
    is_low = [name.endswith("min") for name in op.values if name != "out"]
    op.known = tuple([(k, x) for k, x in op.known if k and type(x) is int and (x > 0) == is_low[k]])
    in_range(op)


def _merged_axes(op: Use, a: Any, axis: Any = None) -> None:
    if isinstance(axis, tuple) and len(axis) != 1:
        op.filled(op.by(shapes.reduce, a, axis))


def _reshape(op: Use, a: Any, shape: Any) -> Any:
    """Any negative size stands for the rest."""
    return op.by(shapes.reshape, a, [max(x, -1) if type(x) is int else x for x in shape])


SYSTEM = System(
    functions=NUMPY,
    lacks="ldexp.dtype= ndarray.device= size= SIZED.fill_value= length=",
    undrawn="sort.descending argsort.descending fft.fftfreq.dtype fft.rfftfreq.dtype",
    takes={
        "subtract negative positive sign ptp CROSS": NUMERIC,
        "take_along_axis.indices": INTEGER,
        "LINALG svd": f"{ANY} -float16",
        "linalg.matrix_power linalg.pinv linalg.matrix_rank": ANY,
        "repeats": "bool int uint -uint64",
        "indices": "bool int uint",
    },
    scalars={"astype from_dlpack take_along_axis": "a*"},
    promotes={
        "* OUTER": Mix.strongly,
        "UFUNC SELECT concat SPACE RANGE": Mix.weakly,
        "clip": lambda m: m.promote(m.concrete(m.numbers[0]), *m.numbers[1:]),
        "FIRST": lambda m: m.numbers[0],
    },
    computes={
        "MATH signbit": _float_loop,
        "LINALG FFT": _as_floats,
        "COMPARISON": _compared,
        "LOGICAL": lambda m: m.common if len({*m.numbers, m.common}) == 1 else n.bool_,
        "conj reciprocal square pow bitwise_count QUOTIENT SHIFT": lambda m: m.not_bool(n.int8),
        "round": lambda m: m.not_bool(n.float16),
        "angle": lambda m: n.float64 if m.common is n.bool_ else _float_loop(m),
        "clip": lambda m: (m.numbers[1:] or m.common is not n.bool_) and m.common,
        "real imag": lambda m: m.not_bool(n.int64) if m.forms == "s" else m.common,
        "float_power COVARIANCE bincount": lambda m: m.promote(m.common, n.float64),
        "ldexp": _ldexp,
        "gradient": lambda m: _as_floats(m, 1),
        "average": lambda m: m.promote(_as_floats(m, 1), m.common),
        "histogram": lambda m: (_as_floats(m, 1), *map(m.concrete, m.numbers[1:])),
        "QUANTILE": lambda m: m.promote(_as_floats(m, 1), m.numbers[1]),
        "interp": lambda m: m.promote(m.numbers[2], n.float64),
        "RANGE": lambda m: m.promote(m.common, n.int64),
    },
    converts={
        "UFUNC METHOD": _loop_that_gives,
        "SUM": lambda m, t: t,
        "JOIN matmul": _same_kind,
        "einsum": lambda m, t: m.promote(m.common, t) is t and t,
        "SPACE": _spaced,
        "nanmean nanstd nanvar": lambda m, t: is_inexact(t) >= is_inexact(m.common) and t,
    },
    gives={
        "SPREAD": lambda m, t: m.dtype or real_part(t),
        "EIG": lambda m, t: t if isinstance(t, Complex) else Number(),  # The values decide.
    },
    stores={
        "REDUCTION SCAN TRACE MEDIAN": lambda result, target: True,
        "std nanstd nanvar nanmean": lambda result, target: is_inexact(target),
        "ARG take": lambda result, target: promote(result, target, rules="numpy") is result,
        "dot": lambda result, target: result is target,
    },
    checks={
        "SORT SPREAD clip linalg.pinv linalg.matrix_rank": consistent,
        "UFUNC CONVERT STORE FILL": in_range,
        "asarray asanyarray array ascontiguousarray STORE": convertible,
        "pow": lambda op, a: whole_powers(op, count=op.count(a)),
        "round": lambda op, decimals=0: _no_bools(op, unless=decimals == 0),
        "linalg.matrix_power linalg.pinv": inverts,
        "QUANTILE": _quantile,
        "arange": _arange,
        "average": _average,
        "BOUNDED": _bounds,
        "median QUANTILE": _merged_axes,
        "gradient": _gradient,
        "linalg.matrix_rank": lambda op, a: a[1:] and op.entry.taken(op.own, "svd"),
        "SPREAD": _spread,
        "take": lambda op, mode=None: op.need(mode != "fill", "it cannot fill; use mode='clip'"),
        "FFT_SHIFT": ranks(1),
        "roll": lambda op, a, axis=None: op.ranked(a, axis is not None),
        "fft.fftfreq": lambda op, k: op.require(k, ">", 0, "in n"),
        "fft.rfftfreq": lambda op, k: op.require(k, "!=", 0, "in n"),
    },
    shapes={"reshape": _reshape},
    quirks={
        "takes lists": "*",
        "takes an array as a list": "*",
        "rank 0 has an axis": "REDUCTION -MEAN ARG SCAN squeeze count_nonzero argsort "
        "argpartition take repeat ptp",
        "axes may repeat": "roll FFT_SHIFT FFT",
        "has huge integers": "* -BINARY -divmod -SELECT -STORE OUTER",
        "compares any integer": "TO_BOOL",
        "counts nothing as integers": "bincount",
        "keeps what has no axes": "FFT",
        "takes planar vectors": "cross",
    },
)
