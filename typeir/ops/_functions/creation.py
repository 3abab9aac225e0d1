"""Functions that make arrays, or convert them."""

import math
from typing import Any

from typeir import shapes
from typeir._sizes.dims import Dim
from typeir._support.limits import MAX_RANK, TOO_MANY_DIMENSIONS
from typeir._types.number_table import float64
from typeir._types.tensors import Tensor
from typeir.ops._declaration import declare, declared
from typeir.ops._functions.layout import each, inserted, lifted
from typeir.ops._use import Use


def _like(op: Use, a: Any, fill_value: Any = (), shape: Any = None) -> Any:
    return op.by(shapes.assign, a if shape is None else shape, ..., fill_value)


def _matrix(op: Use, rows: Any, M: Any = None) -> Any:
    return Dim.max(rows, 0), Dim.max(rows if M is None else M, 0)


def _converted(op: Use, a: Any, ndmin: int = 0, copy: bool = True) -> Any:
    op.need(ndmin <= MAX_RANK, TOO_MANY_DIMENSIONS)
    is_new = op.element is not op.own or op.mix.forms == "s"
    op.need_type(copy or not is_new, "it must copy, to give this type; leave copy out")
    return lifted(a, ndmin)


_LIKE = "[dtype +order +subok +shape device]"
declare("empty ones zeros +ndarray", "shape [dtype +order device]", "NEW", lambda op, shape: shape)
declare("full", "shape fill_value [dtype +order device]", "FILL CONVERT MOVE", _like)
declare("empty_like ones_like zeros_like", f"a {_LIKE}", "FIRST", _like)
declare("full_like", f"a fill_value {_LIKE}", "FILL FIRST", _like)
declare("eye", "N [M / k dtype +order device]", "NEW", _matrix)
declare("+identity", "n [dtype]", "NEW", _matrix)
declare("+tri", "N:integer [M:integer k dtype]", "NEW", _matrix)
declare("tril triu", "m [k]", "MOVE", lambda op, m: m if m[1:] else op.ranked(m, 1) * 2)
declare("asarray +asanyarray", "a [dtype +order device copy]", "CONVERT MOVE", _converted)
declare("+array", "object:array [dtype copy order subok ndmin]", "CONVERT MOVE", _converted)
declare("+ascontiguousarray", "a [dtype]", "CONVERT MOVE", lambda op, a: lifted(a, 1))
declare("+copy", "a [order subok]", "MOVE", lambda op, a: a)
declare("astype", "x dtype [copy device]", "MOVE", lambda op, x: x)
declare("from_dlpack", "x:target [device copy]", "MOVE", lambda op, x: x)


@declared("arange", "start:number [stop:number step:number / dtype device]", "RANGE REAL")
def arange(op: Use, start: Any, stop: Any = ..., step: Any = 1) -> Any:
    """Beside a name, floats give a formula only if they are short binary fractions."""
    ends = [0, start, step] if stop is ... else [start, stop, step]
    floats = [x for x in ends if isinstance(x, float)]
    op.need(step != 0 and all(map(math.isfinite, floats)), "it needs finite ends, and a step")
    if floats and all(isinstance(x, int | float) for x in ends):
        return (max(math.ceil((ends[1] - ends[0]) / step), 0),)
    scale = max([1, *(x.as_integer_ratio()[1] for x in floats)])
    if None in ends or scale > 1024:
        return (op.fresh(None),)
    return (op.by(shapes.arange, *[x * scale if type(x) is Dim else int(x * scale) for x in ends]),)


@declared("+linspace", "start:array stop:array [num / endpoint retstep dtype axis device]", "SPACE")
@declared("linspace", "start:array stop:array num [endpoint dtype device]", "SPACE")
@declared("+logspace", "start:array stop:array [num endpoint base dtype axis]", "SPACE")
def _linspace(op: Use, num: Any = 50, axis: Any = 0, retstep: Any = 0, endpoint: Any = 1) -> Any:
    result = inserted(op, ends := op.broadcast(*op.shapes), axis, num)
    if not retstep:
        return result
    is_kept = "steps in the result's type" in op.quirks
    t = (op.mix.all_of(op.element) if is_kept else op.mix.only(0, 2)).outcome()[1]
    has_step = op.holds(num, ">", int(endpoint))
    return [result, Tensor(t, ends) if has_step else Tensor(t if is_kept else float64, ())]


@declared("meshgrid", "*xi:array [+copy +sparse indexing]", "EACH")
def _meshgrid(op: Use, arrays: Any, sparse: bool = False, indexing: str = "xy") -> Any:
    counts, order = list(map(op.count, arrays)), list(range(len(arrays)))
    order[:2] = order[1::-1] if indexing == "xy" else order[:2]
    grids = ([counts[n] if n == k or not sparse else 1 for n in order] for k in sorted(order))
    return each(op, grids)
