"""Functions that reduce, scan, sort, search and count."""

from typing import Any

from typeir import shapes
from typeir._sizes.dims import Dim
from typeir._sizes.shapes import element_count
from typeir._types.number_table import float64
from typeir._types.tensors import Tensor
from typeir.ops._declaration import NUMPY, declare, declared
from typeir.ops._functions.layout import flat, with_size
from typeir.ops._use import Use
from typeir.shapes._operator import total


def reduce(op: Use, a: Any, axis: Any = None, keepdims: bool = False, where: Any = None) -> Any:
    """Give a shape without some axes. A `PICK` needs an item on each, or an initial value."""
    axes = op.axes(axis, a)
    if "PICK" in op.entry.keys and "initial" not in op.values:
        op.need(where is None, "with where, it needs an initial value")
        op.filled(a, axes)
    if where is not None:
        op.by(shapes.broadcast_to, where, a)
    if keepdims:
        return tuple([1 if n in axes else size for n, size in enumerate(a)])
    return tuple([size for n, size in enumerate(a) if n not in axes])


_SUM = "a [axis:axes dtype +out keepdims +initial:real +where]"
_SPREAD = "a [axis:axes +dtype +out +ddof keepdims +where correction]"
declare("sum prod +nansum +nanprod", _SUM, "SUM REDUCTION", reduce)
declare(
    "max=+amax min=+amin +nanmax +nanmin",
    _SUM.replace("dtype ", ""),
    "PICK ORDER REDUCTION",
    reduce,
)
declare("mean +nanmean", "a [axis:axes +dtype +out keepdims +where]", "MEAN REDUCTION", reduce)
declare("std var +nanstd +nanvar", _SPREAD, "SPREAD MEAN TO_REAL REDUCTION", reduce)
declare("all any", "a [axis:axes +out keepdims +where]", "TO_BOOL REDUCTION", reduce)
declare("count_nonzero", "a [axis:axes keepdims]", "TO_INDEX", reduce)
declare("+ptp", "a [axis:axes out keepdims]", "PICK ORDER", reduce)
declare("+median +nanmedian", "a [axis:axes out overwrite_input keepdims]", "MEDIAN MEAN", reduce)
_ARG = "argmax argmin +nanargmax +nanargmin"
declare(_ARG, "a:finite [axis +out keepdims]", "ARG PICK TO_INDEX ORDER", reduce)


@declared("+average", "a [axis:axes weights:positive returned keepdims]", "MEAN")
def _average(
    op: Use, a: Any, axis: Any = None, weights: Any = None, returned: Any = 0, keepdims: Any = 0
) -> Any:
    axes, result = op.axes(axis, a), reduce(op, a, axis, keepdims)
    if weights is None:
        op.filled(result)
    else:
        is_whole = len(weights) == len(a)
        op.same(weights, a if is_whole else [a[n] for n in axes], "in the weights")
        op.require_unless_empty(
            element_count(result), element_count(weights), ">=", 1, "in the weights"
        )
    return [result, result] if returned else result


declare(
    "+quantile +percentile",
    "a q:fraction [axis:axes out overwrite_input method keepdims]",
    "QUANTILE PICK REAL",
    lambda op, a, q, axis=None, keepdims=False: op.ranked(q, 0, 2) + reduce(op, a, axis, keepdims),
)


@declared("cumulative_sum cumulative_prod", "x [axis dtype +out include_initial]", "SUM SCAN")
def _cumulative(op: Use, x: Any, axis: Any = None, include_initial: bool = False) -> Any:
    x = x or (1,)
    op.need(axis is not None or len(x) == 1, "it needs an axis, unless the array is a vector")
    return with_size(x, n := op.axis(axis or 0, x), x[n] + include_initial)


@declared("+cumsum +cumprod +nancumsum +nancumprod", "a [axis dtype out]", "SUM SCAN")
def _scan(op: Use, a: Any, axis: Any = None) -> Any:
    return flat(op, a, axis)[0]


@declared("sort", "a [axis +kind descending stable]", "SORT ORDER")
@declared("argsort", "a [axis +kind descending stable]", "SORT TO_INDEX ORDER")
def _sort(op: Use, a: Any, axis: Any = -1) -> Any:
    return flat(op, a, axis)[0]


@declared("+partition", "a kth:integer [axis]", "PARTITION ORDER")
@declared("+argpartition", "a kth:integer [axis]", "PARTITION TO_INDEX ORDER")
def _partition(op: Use, a: Any, kth: Any, axis: Any = -1) -> Any:
    a, n = flat(op, a, axis)
    for relation, end in ("<", a[n]), (">=", -a[n]):
        op.require_unless_empty(element_count(a), kth, relation, end, "in kth")
    return a


_REDUCIBLE = "add multiply maximum minimum logaddexp bitwise_and bitwise_or bitwise_xor"
for name in f"{_REDUCIBLE} logical_and logical_or logical_xor".split():
    own = {"add": "SUM", "multiply": "SUM", "maximum": "PICK", "minimum": "PICK"}.get(name, "")
    keys = " ".join((own, *NUMPY[name].keys[:-3]))
    declare(
        f"+{name}.reduce",
        _SUM,
        f"METHOD REDUCTION {keys}",
        lambda op, a, axis=0, keepdims=False, where=None: reduce(op, a, axis, keepdims, where),
    )
    declare(
        f"+{name}.accumulate",
        "a [axis dtype out]",
        f"METHOD SCAN {keys}",
        lambda op, a, axis=0: flat(op, op.ranked(a, 1, 1 if axis is None else 64), axis)[0],
    )


@declared("diff", "a [n axis prepend:array append:array]", "ARITHMETIC")
def _diff(op: Use, a: Any, n: Any = 1, axis: Any = -1) -> Any:
    if n == 0:
        return op.own(a)
    at = op.axis(axis, op.ranked(a, 1))
    whole = op.by(shapes.concat, [part or with_size(a, at, 1) for part in op.shapes], at)
    return with_size(whole, at, Dim.max(whole[at] - n, 0))


@declared("searchsorted", "a:vector v [side sorter]", "TO_INDEX ORDER")
def _searchsorted(op: Use, a: Any, v: Any, sorter: Any = None) -> Any:
    op.same(a, a if sorter is None else sorter, "in the sorter")
    return v


declare(
    "isin",
    "element:array test_elements:array [+assume_unique invert]",
    "TO_BOOL",
    lambda op, a, b: a,
)
declare("+digitize", "x bins:vector [right]", "TO_INDEX REAL", lambda op, x, bins: x)


@declared("+unique", "ar [return_index return_inverse return_counts axis equal_nan]", "UNIQUE")
def _unique(
    op: Use,
    a: Any,
    return_index: Any = 0,
    return_inverse: Any = 0,
    return_counts: Any = 0,
    axis: Any = None,
) -> Any:
    whole, n = flat(op, a, axis)
    count = op.some(whole[n : n + 1], least=1)
    wanted = {0: return_index, 1: return_inverse, 2: return_counts}
    each = (count,), a if axis is None else (whole[n],), (count,)
    more = [op.indices(each[k]) for k in wanted if wanted[k]]
    return [with_size(whole, n, count), *more] if more else with_size(whole, n, count)


declare("unique_values", "x", "UNIQUE", lambda op, x: _unique(op, x))
declare("unique_counts", "x", "UNIQUE", lambda op, x: _unique(op, x, return_counts=True))
declare("unique_inverse", "x", "UNIQUE", lambda op, x: _unique(op, x, return_inverse=True))
declare("unique_all", "x", "UNIQUE", lambda op, x: _unique(op, x, True, True, True))


@declared("+bincount", "x:indices [weights:finite minlength]", "REAL")
def _bincount(op: Use, x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    (count,), length = op.ranked(x[0], 1, 1), total([op.fresh(None), minlength])
    if weights is None or ("counts nothing as integers" in op.quirks and op.holds(count, "==", 0)):
        return op.indices((minlength if count == 0 else length,))
    op.same(x[0], weights, "in the weights")
    return (length,)


@declared("+histogram", "a:finite [bins range:span density weights:positive]", "EACH")
def _histogram(op: Use, a: Any, bins: Any = 10, density: bool = False, weights: Any = None) -> Any:
    op.same(a, a if weights is None else weights, "in the weights")
    count: Any = (
        Dim.max(op.ranked(bins, 1, 1)[0] - 1, 0)
        if isinstance(bins, tuple)
        else op.at_least(bins, 1, "in bins")
    )
    edges = op.casts[1] if isinstance(bins, tuple) else op.computed[0]
    counts = op.indices(()).element if weights is None else op.computed[1]
    return [
        Tensor(op.entry.rules.promote(counts, float64) if density else counts, (count,)),
        Tensor(edges, (count + 1,)),
    ]
