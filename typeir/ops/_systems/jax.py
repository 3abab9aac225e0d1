"""JAX 0.10, with and without 64-bit types. A result stays weak where JAX's does."""

from typing import Any

import attrs

from typeir import shapes
from typeir._sizes.dims import Dim
from typeir._types import number_table as n
from typeir._types.numbers import Complex
from typeir._types.tensors import Tensor
from typeir.ops._declaration import NUMPY, STANDARD
from typeir.ops._functions import layout, linalg, reductions
from typeir.ops._system import ANY, NUMERIC, REAL, Mix, System, complex_of
from typeir.ops._systems.numpy import consistent, convertible, inverts
from typeir.ops._use import Use, has_axis, ranks, whole_powers, within
from typeir.promotion._operands import category, is_inexact
from typeir.shapes._indexing import Positions, read_key


def _inexact(m: Mix) -> Any:
    return m.operator("float_math")


def _angle(m: Mix) -> Any:
    is_kept = isinstance(m.common, Complex) or (is_inexact(m.common) and m.forms == "a")
    return m.common if is_kept else m.concrete(n.weak_float)


def _power(m: Mix) -> Any:
    """An exponent is not promoted if it is one known integer, or integers beside floats."""
    x, power = m.numbers
    is_apart = m.forms[1] == "s" or (power is not n.bool_ and (m.forms[1] == "z" or is_inexact(x)))
    return (m.only(0, 1) if is_apart and not is_inexact(power) else m).not_bool(n.int32)


def _product(m: Mix) -> Any:
    """A weak operand keeps its default width, which the result's must reach."""
    t = m.concrete(m.common)
    kin = (m.concrete(x) for x in m.numbers if x.weak and category(x) == category(t))
    return (category(t) == category(n.float32) or all(x.bits <= t.bits for x in kin)) and m.common


def _clamped(key: Any) -> Any:
    """An index that is out of range is clamped, so its value does not count."""
    items = zip(key, read_key(key), strict=True)
    return tuple([Tensor(n.int32, at.shape) if type(at) is Positions else x for x, at in items])


def _setitem(op: Use, a: Any, key: Any, value: Any) -> Any:
    target = op.by(shapes.index, a, _clamped(key))
    with op.sizes.branch(op.count(target), ">=", 1):
        op.entry.rules.promote(*op.mix.numbers)
        shapes.broadcast_to(value, target, sizes=op.sizes)
    return a


def _take(op: Use, a: Any, indices: Any, axis: Any = None) -> Any:
    a, k = layout.flat(op, a, axis)
    op.require_unless_empty(op.count(indices[0]), a[k], ">=", 1, f"on axis {k}")
    return a if indices[0][1:] and op.holds(a[k], "==", 0) else layout.with_size(a, k, *indices[0])


def _pad(op: Use, a: Any, widths: Any, mode: str = "constant", constant_values: Any = None) -> Any:
    op.filled(a if mode in ("linear_ramp", "maximum", "minimum", "median") else ())
    op.need_type(mode != "median" or not isinstance(op.own, Complex), "a median needs real numbers")
    return layout.pad(op, a, widths, "empty" if mode == "mean" else mode, constant_values)


def _quantile(op: Use, method: str = "linear") -> None:
    is_known = method in ("linear", "midpoint", "lower", "higher", "nearest")
    op.need(is_known, "it lacks that method; use method='linear'")


def _nanmedian(op: Use, a: Any, axis: Any = None) -> None:
    """It needs an item only if its result has one."""
    with op.sizes.branch(op.count(reductions.reduce(op, a, axis)), ">=", 1):
        op.filled(a, op.axes(axis, a))


def _unique(op: Use, a: Any, size: Any = 0, fill_value: Any = None) -> None:
    if fill_value is None:
        op.require_unless_empty(size, op.count(a), ">=", 1, "to pad with no fill_value")


def _cuts(op: Use, a: Any, sections: Any, axis: Any = 0) -> None:
    if isinstance(sections, tuple):
        for low, high in zip([0, *sections], [*sections, a[op.axis(axis, a)]], strict=True):
            op.require(low, "<=", high, "in the order of the cuts")


def _vector_norm(op: Use, ord: Any = 2) -> None:
    """Integers stay integers, unless a square root is taken."""
    if not is_inexact(op.own) and isinstance(ord, int | float):
        op.need_type(ord > 0 or ord == float("-inf"), "that order needs floats; cast to float32")
        summed = op.mix.all_of(op.mix.operator("sum"))
        total = _inexact(summed) if ord == 2 else summed.common
        op.element = total if 0 < ord < float("inf") else op.own


def _lstsq(op: Use, a: Any, b: Any) -> Any:
    """Only the singular values stay weak or turn real, and only if there are any."""
    x, _, _, values = linalg.lstsq(op, a, b)
    op.element = op.mix.concrete(op.element)
    is_empty = values.element is not op.element and op.holds(values.shape[0], "==", 0)
    return [x, op.real(b[1:] or (1,)), op.indices(()), values.shape if is_empty else values]


def _matrix_rank(op: Use, a: Any, tol: Any = None, rtol: Any = None) -> Any:
    if len(a) < 2:
        return Tensor(n.int32, ())
    op.entry.taken(op.own, "svd")
    op.filled(a[-2:] if tol is rtol is None else ())
    return linalg.square_if_hermitian(op, a)[:-2]


def _transformed(op: Use, a: Any, s: Any = None, axes: Any = None) -> None:
    """A real transform of no axes only casts its operand to the type that it takes."""
    if op.entry.name.endswith("n") and (() in (s, axes) or not a):
        t = op.own if op.own.bits == 16 and is_inexact(op.own) else op.casts[0]
        op.element = t if "TO_HALF" in op.entry.keys else complex_of(t)
    elif "TO_HALF" in op.entry.keys:
        op.entry.taken(op.own, "svd")


def _det(op: Use, a: Any) -> None:
    """The smallest matrices have formulas, which work on 16 bits."""
    if op.element.bits == 16:
        op.filled(a[-1:])
        most = 3 if op.entry.name == "linalg.det" else 2
        op.require(a[-1], "<=", most, f"in the sides of a matrix of {op.element}")


def _broadcasts_base(op: Use) -> bool:
    """A weak base is broadcast to the exponent's axes, or compared with its bools."""
    (base, power), forms, is_whole = op.mix.numbers, op.mix.forms, op.element is n.weak_int
    if power is n.bool_:
        return is_whole and forms[1] != "s"
    return forms[1] == "a" and (forms[0] == "s" or is_whole or (base.weak and not power.weak))


def _is_main_diagonal(op: Use, a: Any, offset: Any = 0, k: Any = 0) -> bool:
    return len(a) == 2 and op.holds(offset + k, "==", 0) and op.holds(a[0], "==", a[1])


def _is_spatial(op: Use, a: Any, b: Any, axis: Any = -1) -> bool:
    return op.holds(sum(x[op.axis(-1 if axis is None else axis, x)] for x in (a, b)), "!=", 4)


SYSTEM = System(
    functions=NUMPY | {"clip": STANDARD["clip"]},
    # These go wrong on some small or broadcast operands. An integer mean even kills the process.
    undrawn="from_dlpack.copy unique.axis mean.dtype nanmean.dtype cov.dtype corrcoef.dtype "
    "nanmean.where nanstd.where nanvar.where logaddexp.reduce.where linspace.axis logspace.axis "
    "linalg.svd.hermitian linalg.pinv.hermitian linalg.matrix_rank.hermitian",
    lacks="asanyarray ascontiguousarray ndarray RARE_OUTER out= subok= kind= edge_order= "
    "overwrite_input= NEW.order= FIRST.order= CONVERT.order= copy.order= UFUNC.where= "
    "UFUNC.dtype= PRODUCT.dtype= concat.dtype= ORDER.dtype= LOGICAL.dtype= BITWISE.dtype= "
    "MATH.dtype= MATH.initial= nanstd.correction= nanvar.correction=",
    takes={
        "subtract negative sign round ptp CROSS kron MEAN.dtype RANGE.dtype": NUMERIC,
        "atan2 logaddexp logaddexp2 deg2rad rad2deg digitize": ANY,
        "linalg.matrix_power linalg.matrix_rank linalg.det linalg.slogdet": ANY,
        "clip MEDIAN ARG": REAL,
        "PARTITION": "int uint float",
        "LINALG svd": f"{ANY} -float16 -bfloat16",
        "SPREAD.dtype FREQUENCIES.dtype": "float",
        "bincount.indices take.indices repeats": "bool int uint",
    },
    scalars={"from_dlpack": "a"},
    computes={
        "square QUOTIENT SHIFT": lambda m: m.not_bool(n.int32),
        "reciprocal float_power SLIDING histogram gradient": _inexact,
        "pow": _power,
        "PRODUCT": _product,
        "TIMES CROSS": lambda m: m.common,
        "inner": lambda m: _product(m) if m.forms == "aa" else m.common,
        "ldexp": lambda m: not is_inexact(m.numbers[1]) and _inexact(m.only(0, 1)),
        "rint": lambda m: m.common if is_inexact(m.common) else m.concrete(n.weak_float),
        "angle": _angle,
        "SCAN": lambda m: m.not_bool(m.concrete(n.weak_int) if "SUM" in m.entry.keys else n.bool_),
        "logaddexp.accumulate": _inexact,
        "cumulative_sum": lambda m: m.operator("sum"),
        "tri": lambda m: n.float32,
        "quantile": lambda m: is_inexact(m.numbers[1]) and _inexact(m.only(0, 1)),
        "percentile": lambda m: _inexact(m.only(0, 1)),
        "interp": lambda m: m.promote(_inexact(m.only(0, 2)), _inexact(m.only(2, 3))),
        "FFT": lambda m: m.promote(_inexact(m) or m.common, n.float32),
    },
    converts={"SPREAD": lambda m, t: not isinstance(m.common, Complex) and t},
    gives={
        "searchsorted digitize": lambda m, t: n.int32,
        "argpartition": lambda m, t: n.weak_int if t.weak else n.int32,
    },
    # On these paths JAX builds the result from an array of constants.
    firms={
        "gcd lcm hypot logaddexp2 sinc deg2rad rad2deg": lambda op: any(op.shapes),
        "logaddexp": lambda op: any(op.shapes) and op.element is n.weak_complex,
        "UNIQUE": lambda op: op.element is n.weak_complex,
        "nan_to_num": lambda op: is_inexact(op.element),
        "heaviside": lambda op, x: x,
        "full_like": lambda op, a, fill_value: fill_value,
        "angle": lambda op, z, deg=False: z and deg,
        "round": lambda op, a, decimals=0: a and is_inexact(op.own) and op.holds(decimals, "!=", 0),
        "pow": _broadcasts_base,
        "diag diagonal linalg.diagonal": _is_main_diagonal,
        "cross": _is_spatial,
        "linalg.matrix_power": lambda op, a, power: op.holds(power, "<=", 0),
        "linalg.det": lambda op, a: op.holds(a[-1], "<", 2) or op.holds(a[-1], ">", 3),
        "linalg.slogdet": lambda op, a: op.holds(a[-1], "<", 1) or op.holds(a[-1], ">", 2),
        "ipow logaddexp.outer logaddexp2.outer": lambda op: False,
    },
    stores={"*": None},
    checks={
        "*": lambda op: within(op, op.mix.concrete(n.weak_int)),
        "tril triu": ranks(2),
        "cumulative_sum cumulative_prod": ranks(1),
        "meshgrid SLIDING": ranks(1, 1),
        "FILL": lambda op, a, x, shape=None: op.ranked(x, 0, len(a if shape is None else shape)),
        "FILL CONVERT": lambda op: None if op.element.weak else convertible(op),
        "SPREAD linalg.pinv linalg.matrix_rank": consistent,
        "pow": whole_powers,
        "split array_split": _cuts,
        "linalg.vector_norm": _vector_norm,
        "linalg.matrix_power": inverts,
        "linalg.det linalg.slogdet": _det,
        "take": lambda op, mode=None: op.need(mode != "raise", "it cannot raise; use mode='clip'"),
        "WINDOW tri": lambda op, size, M=0: op.at_least(Dim.min(size, M), 0, "in a size"),
        "round": lambda op, decimals=0: is_inexact(op.own) or op.at_least(decimals, 0, "to round"),
        "PARTITION": lambda op, a, kth, axis=-1: op.by(shapes.index, (a[op.axis(axis, a)],), kth),
        "ACCUMULATE": has_axis,
        "QUANTILE": _quantile,
        "UNIQUE": _unique,
        "TO_HALF FROM_HALF": _transformed,
        "median": lambda op, a, axis=None: op.filled(a, op.axes(axis, a)),
        "nanmedian": _nanmedian,
        "histogram": lambda op, a, bins=1, range=None: range or type(bins) is tuple or op.filled(a),
        "PLANE": lambda op, axes=(0, 1): op.need(
            type(axes) is tuple and len(axes) == 2, "give 2 axes"
        ),
    },
    shapes={
        "getitem": lambda op, a, key: op.by(shapes.index, a, _clamped(key)),
        "setitem": _setitem,
        "take": _take,
        "pad": _pad,
        "linalg.lstsq": _lstsq,
        "linalg.matrix_rank": _matrix_rank,
    },
    quirks={
        "weak results": "* -REDUCTION -SCAN -MEAN -QUANTILE -ptp -RANGE -SPACE -COVARIANCE -FFT "
        "-log2 -log10 -spacing -frexp -ldexp -linalg.cross -linalg.inv -linalg.pinv -histogram "
        "sinc gradient",
        "takes lists": "CONVERT STORE pad",
        "takes no list as a key": "getitem",
        "steps in the result's type": "linspace",
        "takes an array as a list": "*",
        "axes may repeat": "roll FFT_SHIFT",
        "rank 0 has an axis": "repeat",
        "takes a scalar as a vector": "add.accumulate multiply.accumulate cumsum cumprod",
        "transforms nothing": "FFT gradient",
        "keeps an axis of rank 0": "MEDIAN QUANTILE",
        "adds the transpose": "HERMITIAN",
        "takes planar vectors": "cross",
        "fills what is missing": "take_along_axis",
        "counts in floats": "histogram",
        "broadcasts with the mask": "REDUCTION -MEAN nanmean nanstd nanvar",
    },
)
_WIDE = f"{SYSTEM.undrawn} int64 uint64 float64 complex128"
NARROW = attrs.evolve(SYSTEM, undrawn=_WIDE, quirks={**SYSTEM.quirks, "narrows": "*"})
