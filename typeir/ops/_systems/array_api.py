"""The array API standard, 2025.12, as array-api-strict has it: NumPy behind many checks."""

from typing import Any

from typeir._sizes.dims import Dim
from typeir._types import number_table as n
from typeir._types.numbers import Complex
from typeir._types.tensors import Tensor
from typeir.ops._system import ANY, INEXACT, INTEGER, NUMERIC, Mix, System
from typeir.ops._systems import numpy
from typeir.ops._use import Use, in_range, ranks
from typeir.promotion import get_rules
from typeir.promotion._operands import category
from typeir.shapes._operator import axis_of


def _strictly(m: Mix) -> Any:
    return m.promote(*m.types, rules=m.entry.rules) and m.weakly()


def _clipped(m: Mix) -> Any:
    x, *bounds = m.numbers
    return all(t is n.weak_int or category(t) == category(x) for t in bounds) and x


def _check_key(op: Use, a: Any, key: Any) -> None:
    arrays, items = [x for x in key if isinstance(x, Tensor)], [x for x in key if x is not None]
    is_mask = any(x.element is n.bool_ for x in arrays)
    op.need({bool, list, range}.isdisjoint(map(type, key)), "a list or a bool is no index")
    if op.entry.name == "setitem":
        op.need(len(items) == len(key) and (is_mask or not arrays), "it takes no None or indices")
    op.need(not is_mask or len(key) == 1, "a mask must be the whole key")
    is_sliced = any(x is ... or type(x) is slice for x in key)
    op.need(not (arrays and is_sliced), "arrays of indices mix only with integers")
    op.need(is_mask or ... in items or len(items) >= len(a), "index each axis, or end with ...")
    for k, item in enumerate(items if len(items) - items.count(...) <= len(a) else ()):
        axis = k - len(items) if ... in items[:k] else k
        for end in (item.start, item.stop) if type(item) is slice else ():
            if isinstance(end, int | Dim):
                op.require(Dim.max(end, -end), "<=", a[axis], f"in the slice of axis {axis}")


def _check_vectors(op: Use, a: Any, axis: Any = -1) -> None:
    op.need(axis is not None and axis < 0, "the axis must be negative")
    if "CROSS" in op.entry.keys:
        op.require(a[op.axis(axis, a)], "==", 3, f"on axis {axis}")


def _check_shift(op: Use) -> None:
    if "IN_PLACE" not in op.entry.keys:
        op.at_least(dict(op.known).get(1, 0), 0, "in the shift")


SYSTEM = System(
    parent=numpy.SYSTEM,
    computes_by=get_rules("numpy"),
    takes={
        "ARITHMETIC ABS SUM PRODUCT real isfinite isinf isnan": NUMERIC,
        "MATH DIVIDE MEAN LINALG reciprocal FFT_SHIFT": INEXACT,
        "ORDER ROUNDING QUOTIENT": "int uint float",
        "atan2 copysign hypot logaddexp nextafter signbit SPREAD TO_HALF": "float",
        "FREQUENCIES.dtype": "float",
        "FULL FROM_HALF imag": "complex",
        "LOGICAL condition": "bool",
        "SHIFT isin repeats indices": INTEGER,
        "linalg.matrix_rank": ANY,
    },
    scalars={
        "*": "a*",
        "BINARY isin": "a.|sa",
        "IN_PLACE STORE clip searchsorted": "a.*",
        "where": "aa.|asa",
        "asarray RANGE SPACE": ".*",
        "FILL": "a?s",
    },
    promotes={
        "BINARY SELECT JOIN isin imatmul": _strictly,
        "searchsorted": lambda m: _strictly(m) if "s" in m.forms else m.weakly(),
    },
    computes={
        "clip": _clipped,
        "setitem": lambda m: _strictly(m) is m.numbers[0] and m.numbers[0],
        "meshgrid": lambda m: m.alike() or not m.numbers,
        "SPACE": lambda m: n.complex128 if n.weak_complex in m.numbers else n.float64,
    },
    converts={"astype": lambda m, t: isinstance(t, Complex) >= isinstance(m.common, Complex) and t},
    gives={"EIG": lambda m, t: m.promote(t, n.complex64)},
    stores={"IN_PLACE": lambda result, target: result is target},
    checks={
        "getitem setitem": _check_key,
        "vecdot CROSS": _check_vectors,
        "cumulative_sum": lambda op, a, include_initial=False: op.ranked(a, include_initial),
        "cumulative_prod": ranks(1),
        "diff": lambda op: op.entry.taken(op.own),
        "argsort": lambda op, a, axis=0, descending=0: descending and axis_of(axis, len(a)),
        "tril triu linalg.matrix_rank": ranks(2),
        "linalg.matrix_rank": lambda op, a: op.filled(a[-2:]),
        "take": lambda op, axis=None: [op.ranked(x, 1, 1) for x in op.shapes[axis is not None :]],
        "COMPARISON SELECT isin searchsorted": in_range,
        "SHIFT": _check_shift,
    },
    quirks={
        "checks each operand": "* -diff",
        "checks no result": "COMPARISON maximum minimum",
        "compares any integer": "-*",
        "keywords only": "*",
        "needs a tuple": "reshape tile",
        "takes lists": "asarray -*",
        "takes an array as a list": "-*",
        "takes planar vectors": "CROSS",
    },
)
