"""Functions that make arrays, or convert them."""

import math
from typing import Any

from typeir import shapes
from typeir._sizes.dims import Dim
from typeir._sizes.shapes import element_count
from typeir._types.number_table import float64
from typeir._types.tensors import Tensor
from typeir.ops._declaration import declare, declared
from typeir.ops._functions.layout import each, inserted, lifted
from typeir.ops._use import Use


def _like(op: Use, a: Any, fill: Any = (), shape: Any = None) -> Any:
    return op.by(shapes.assign, a if shape is None else shape, ..., fill)


def _matrix(op: Use, rows: Any, M: Any = None) -> Any:
    return rows, rows if M is None else M


_LIKE = "[dtype +order +subok +shape device]"
declare("empty ones zeros", "shape [dtype +order device]", "NEW", lambda op, shape: shape)
declare("+ndarray", "shape [dtype]", "NEW", lambda op, shape: shape)
declare("full", "shape fill_value [dtype +order device]", "FILL CONVERT MOVE", _like)
declare("empty_like ones_like zeros_like", f"a {_LIKE}", "LIKE FIRST", _like)
declare("full_like", f"a fill_value {_LIKE}", "FILL LIKE FIRST", _like)
declare("eye", "N [M / k dtype +order device]", "NEW", _matrix)
declare("+identity", "n [dtype]", "NEW", _matrix)
declare(
    "+tri",
    "N:integer [M:integer k dtype]",
    "NEW",
    lambda op, n, M=None: tuple([Dim.max(x, 0) for x in _matrix(op, n, M)]),
)
declare("tril triu", "m [k]", "MOVE", lambda op, m: m if m[1:] else op.ranked(m, 1) * 2)
declare("asarray=+asanyarray", "a [dtype +order device copy]", "CONVERT MOVE", lambda op, a: a)
declare("+ascontiguousarray", "a [dtype]", "CONVERT MOVE", lambda op, a: lifted(a, 1))
declare(
    "+array",
    "object:array [dtype copy order subok ndmin:axis]",
    "CONVERT MOVE",
    lambda op, a, ndmin=0: lifted(a, ndmin),
)
declare("+copy", "a [order subok]", "MOVE", lambda op, a: a)
declare("astype", "x dtype [copy device]", "MOVE", lambda op, x, dtype: x)
declare("from_dlpack", "x:finite [device copy]", "MOVE", lambda op, x: x)


@declared("arange", "start:number [stop:number step:number / dtype device]", "RANGE REAL")
def arange(op: Use, start: Any, stop: Any = ..., step: Any = 1) -> Any:
    """Give the length of a range. Floats count exactly among names only if they are dyadic."""
    ends = [0, start, step] if stop is ... else [start, stop, step]
    op.need(step != 0, "the step must not be 0")
    if all(isinstance(x, int | float) for x in ends) and any(isinstance(x, float) for x in ends):
        op.need(math.isfinite(length := (ends[1] - ends[0]) / step), "the length must be finite")
        return (max(math.ceil(length), 0),)
    scale = max(x.as_integer_ratio()[1] if isinstance(x, float) else 1 for x in ends)
    if None in ends or scale > 1024:
        return (op.fresh(None),)
    scaled = [x * scale if isinstance(x, Dim) else int(x * scale) for x in ends]
    return (op.by(shapes.arange, *scaled),)


@declared("+linspace", "start:array stop:array [num / endpoint retstep dtype axis device]", "SPACE")
@declared("linspace", "start:array stop:array num [endpoint dtype device]", "SPACE")
@declared("+logspace", "start:array stop:array [num endpoint base dtype axis]", "SPACE")
def _linspace(
    op: Use, start: Any, stop: Any, num: Any = 50, axis: Any = 0, retstep: Any = 0
) -> Any:
    result = inserted(op, ends := op.broadcast(start, stop), axis, num)
    if not retstep:
        return result
    step = op.entry.mix(op.operands, None).elements().result
    return [
        result,
        Tensor(step, ends)
        if op.holds(num, ">", int(op.values.get("endpoint", 1)))
        else Tensor(float64, ()),
    ]


@declared("meshgrid", "*xi:array [+copy +sparse indexing]", "EACH")
def _meshgrid(op: Use, arrays: Any, sparse: bool = False, indexing: str = "xy") -> Any:
    order = list(range(len(arrays)))
    if indexing == "xy":
        order[:2] = order[1::-1]
    sizes = [
        [element_count(arrays[n]) if n == k or not sparse else 1 for n in order]
        for k in sorted(order)
    ]
    return each(op, sizes)
