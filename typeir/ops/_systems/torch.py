"""PyTorch 2.13, on the CPU. A kernel that only a rare type lacks counts as present."""

from typing import Any

from typeir import shapes
from typeir._sizes.dims import Dim
from typeir._types import number_table as n
from typeir._types.numbers import Complex, Float
from typeir._types.tensors import Tensor
from typeir.ops._functions import creation, layout, linalg, reductions
from typeir.ops._system import ANY, INEXACT, INTEGER, NUMERIC, REAL, Mix, System
from typeir.ops._use import Use, has_axis, ranks, whole_powers, within
from typeir.promotion._operands import category, is_inexact
from typeir.shapes._indexing import Mask, Positions, read_key

_LITERALS = Tensor(n.bool_, ()), n.weak_int, n.weak_float, n.weak_complex


def _promoted(m: Mix) -> Any:
    """Promote, where True is below every tensor."""
    rest = [t for t, form in zip(m.types, m.forms, strict=True) if (t, form) != (_LITERALS[0], "s")]
    return m.promote(*rest or m.types)


def _with_numbers(m: Mix, first: int) -> Any:
    """Where Python scalars are wanted, a tensor of rank 0 is read as one."""
    literals = [_LITERALS[category(t) - 1] for t in m.numbers[first:]]
    return "a" not in m.forms[first:] and m.concrete(m.promote(*m.types[:first], *literals))


def _clamped(m: Mix) -> Any:
    t = m.numbers[1:] and (_with_numbers(m, 1) if "s" in m.forms else m.common)
    return t and (t is not n.bool_ or m.forms[1:] in ("a", "z")) and m.entry.taken(t)


def _spaced(m: Mix) -> Any:
    return n.complex64 if any(isinstance(t, Complex) for t in m.numbers) else n.float32


def _converts(op: Use) -> None:
    """A scalar must fit the type that it is converted to. An unsigned one wraps around once."""
    is_loose = op.entry.name in ("where", "asarray", "setitem") and isinstance(op.element, Float)
    for place, x in op.known:
        t: Any = op.casts[place]
        if not (t is n.bool_ or isinstance(t, Complex) or isinstance(x, Dim)):
            is_special = isinstance(t, Float) and not abs(x) < float("inf")
            fits = is_loose or is_special or (t.min or -t.max) <= x.real <= t.max
            op.need_type(fits and not x.imag, f"a scalar does not fit {t}; use a wider type")


def _exponent(op: Use) -> None:
    if op.mix.forms[1] == "s":
        _converts(op)
        whole_powers(op)


def _divides(op: Use, a: Any) -> None:
    if not isinstance(op.element, Float) and (x := dict(op.known).get(1)) is not None:
        op.require_unless_empty(op.count(a), x + 0, "!=", 0, "in a divisor")  # True is 1.


def _split_key(op: Use, shape: Any, key: Any) -> tuple[Any, Any]:
    """Apply a key's integers, which go first here, and return the shape and the key that remain."""
    key = [Tensor(n.bool_, x.shape) if getattr(x, "element", 0) is n.uint8 else x for x in key]
    items, first, rest, axis = read_key(tuple(key)), [], [], 0
    counts = [len(x.shape) if type(x) is Mask else x not in (None, ...) for x in items]
    for given, item, count in zip(key, items, counts, strict=True):
        if type(item) is slice and isinstance(item.step, int | Dim):
            op.require(item.step, ">", 0, "in the step")
        elif type(item) is Mask:
            op.same(item.shape, shape[axis : axis + count], "under the mask")
        is_integer = type(item) is Positions and item.shape == ()
        first += [given] if is_integer or item is ... else [slice(None)] * count
        rest += [] if is_integer else [given]
        axis += len(shape) - sum(counts) if item is ... else count
    return op.by(shapes.index, shape, tuple(first)), tuple(rest)


def _setitem(op: Use, a: Any, key: Any, value: Any) -> Any:
    shape, rest = _split_key(op, a, key)
    kinds = [type(x) for x in read_key(rest) if type(x) in (Positions, Mask)]
    is_filled = op.mix.forms[1] == "s" or not kinds or (kinds == [Mask] and op.count(value) == 1)
    op.need_type(is_filled or op.mix.alike(), "with an array in the key, cast the value first")
    op.by(shapes.assign, op.by(shapes.index, shape, rest), ..., value)
    return a


def _cat(op: Use, arrays: Any, axis: Any = 0) -> Any:
    rank = max([len(op.ranked(a, axis is not None)) for a in arrays])
    if axis is None or (rank == 1 and axis in (0, -1)):
        return layout.concat(op, arrays, axis)
    for (size,) in (a for a in arrays if len(a) == 1):
        op.require(size, "==", 0, "a vector is skipped only if it is empty, so")
    return layout.concat(op, [a for a in arrays if a[1:]], axis) if rank > 1 else (0,)


def _index_select(op: Use, a: Any, indices: Any, axis: Any = None) -> Any:
    if axis is None:
        return layout.take(op, a, indices)
    (count,), (whole, k) = op.ranked(indices[0], 0, 1) or (1,), layout.flat(op, a, axis)
    op.require_unless_empty(count, whole[k], ">=", 1, f"on axis {k}")
    return layout.with_size(a, k, count) if a else op.same((count,), (1,), "in the indices")[:0]


def _arange(op: Use, start: Any, stop: Any = ..., step: Any = 1) -> Any:
    ends = [0, start, step] if stop is ... else [start, stop, step]
    ends = [int(x) if isinstance(x, float) and op.element is n.int64 else x for x in ends]
    if None in ends or {float, Dim} <= set(map(type, ends)):
        op.sizes.drop("the step of a range may lead away from its stop")
    else:
        span = (ends[1] - ends[0]) * ends[2]
        op.at_least(-(span < 0) if type(span) is float else span, 0, "in the way to the stop")
    return creation.arange(op, *ends)


def _vecdot(op: Use, a: Any, b: Any, axis: Any = -1) -> Any:
    if len(a) == len(b) == 1:
        return linalg.vecdot(op, a, b, axis)
    return reductions.reduce(op, op.broadcast(a, b), axis)


def _solve(op: Use, a: Any, b: Any) -> Any:
    """`b` is also a batch of vectors if it has the shape of one."""
    if len(b) == len(a) - 1 > 1 and all(op.holds(x, "==", y) for x, y in zip(a, b, strict=False)):
        return b
    return linalg.matmul(op, a, b)


def _roll(op: Use, a: Any, shift: Any, axis: Any = None) -> Any:
    count = len(axis) if isinstance(axis, tuple) else 1
    op.need(len(shift) == (count or 1), "it needs one shift for each axis")
    with op.sizes.branch(op.count(a), ">=", 1):
        op.axes(axis, a)
    return a


def _vector_norm(op: Use, x: Any, axis: Any = None, ord: Any = 2) -> None:
    if isinstance(ord, int | float) and not 0 <= ord < float("inf"):
        op.filled(x, op.axes(axis, x))


def _matrix_power(op: Use, a: Any, power: Any) -> None:
    if op.holds(power, "<", 0):
        op.entry.taken(op.own, "svd")
    op.need_type(op.own is not n.bool_ or op.holds(power, "<", 2), "it multiplies no bools")


SYSTEM = System(
    undrawn="uint16 uint32 uint64",
    takes={
        "abs negative positive subtract PRODUCT SCAN.dtype SPACE.dtype": NUMERIC,
        "ROUNDING QUOTIENT round ARG RANGE.dtype isin searchsorted": "int uint float",
        "ORDER sign UNIQUE": REAL,
        "SHIFT": INTEGER,
        "hypot nextafter FREQUENCIES.dtype": "float",
        "logaddexp MEAN vecdot": INEXACT,
        "LINALG svd": "float32 float64 complex64 complex128",
        "linalg.matrix_power linalg.outer": ANY,
        "imag": "complex",
        "FFT": f"{ANY} -float16 -bfloat16",
        "TO_HALF": f"{REAL} -float16 -bfloat16",
        "condition": "bool uint8",
        "key": "bool uint8 int32 int64",
        "take.indices repeats": "int32 int64",
        "indices sorter": "int64",
    },
    scalars={
        "*": "a*",
        "add subtract multiply divide floor_divide asarray RANGE SPACE full": ".*",
        "pow remainder BITWISE isin": "a.?|sa",
        "COMPARISON copysign IN_PLACE STORE full_like clip searchsorted where": "a.*",
        "imatmul": "aa",
    },
    promotes={"JOIN": Mix.strongly, "BINARY where": _promoted},
    computes={
        "square": lambda m: m.promote(*m.types, n.weak_int),
        "reciprocal": lambda m: m.operator("float_math"),
        "pow": lambda m: (m.common is not n.bool_ or m.forms[1] == "s") and m.common,
        "clip": _clamped,
        "full": lambda m: _with_numbers(m, 0),
        "PRODUCT linalg.solve meshgrid": lambda m: m.common and m.alike(),
        "linalg.outer linalg.matrix_power": lambda m: m.common,
        "SPACE": _spaced,
        "RANGE": lambda m: n.float32 if is_inexact(m.common) else n.int64,
    },
    converts={"SPACE": lambda m, t: (isinstance(t, Complex) or _spaced(m) is n.float32) and t},
    gives={"all any": lambda m, t: t if t is n.uint8 else n.bool_},
    stores={"imatmul": None},
    checks={
        "clip where FILL asarray setitem": _converts,
        "*": lambda op: within(op, n.int64, n.uint64),
        "pow": _exponent,
        "QUOTIENT": _divides,
        "tril triu linalg.matrix_rank": ranks(2),
        "diff FFT_SHIFT CROSS take_along_axis": ranks(1),
        "diff CROSS": lambda op, a: ranks(len(a), len(a))(op),
        "SPACE": ranks(0, 0),
        "meshgrid": ranks(0, 1),
        "FILL": lambda op, a, value: op.ranked(value, 0, 0),
        "SCAN": lambda op, a, include_initial=False: op.ranked(a, include_initial),
        "FREQUENCIES": lambda op, k: op.at_least(k, 0, "in n"),
        "vecdot SORT take_along_axis": has_axis,
        "FFT_SHIFT": lambda op, axes=None: op.need(axes != (), "it needs an axis"),
        "linalg.vector_norm": _vector_norm,
        "linalg.matrix_power": _matrix_power,
    },
    shapes={
        "getitem": lambda op, a, key: op.by(shapes.index, *_split_key(op, a, key)),
        "nonzero": lambda op, a: [(op.some(a),)] * (len(a) or 1),
        "setitem": _setitem,
        "concat": _cat,
        "take": _index_select,
        "arange": _arange,
        "vecdot": _vecdot,
        "linalg.solve": _solve,
        "roll": _roll,
    },
    quirks={
        "takes lists": "asarray",
        "checks each operand": "subtract isin",
        "rank 0 has an axis": "* -FFT -repeat -roll",
        "rank 0 has axes": "* -FFT -tensordot",
        "keeps rank 0": "SCAN SORT",
        "no axes are all axes": "sum mean max min SPREAD count_nonzero NORM",
        "axes may repeat": "roll FFT_SHIFT",
        "squeezes what it can": "squeeze",
        "transforms no empty batch": "FFT",
        "searches batches": "searchsorted",
        "sums a size of 1 with any": "tensordot",
        "needs a tuple": "reshape tile broadcast_to",
    },
)
