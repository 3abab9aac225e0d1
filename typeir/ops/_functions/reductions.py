"""Functions that reduce, scan, sort, search and count."""

from typing import Any

from typeir import shapes
from typeir._sizes.dims import Dim
from typeir._types.number_table import float64
from typeir._types.tensors import Tensor
from typeir.ops._declaration import declare, declared
from typeir.ops._functions.elementwise import REDUCIBLE, SIZED, like
from typeir.ops._functions.layout import flat, with_size
from typeir.ops._use import Use
from typeir.shapes._operator import total


def reduce(op: Use, a: Any, axis: Any = ..., keepdims: Any = False, where: Any = None) -> Any:
    """A `PICK` needs an item on each axis that goes, or an initial value."""
    axes = op.axes((0 if "METHOD" in op.entry.keys else None) if axis is ... else axis, a)
    if "PICK" in op.entry.keys and "initial" not in op.values:
        op.need(where is None, "with where, it needs an initial value")
        op.filled(a, axes)
    if where is not None and "broadcasts with the mask" in op.quirks:
        a = op.broadcast(a, where)
    elif where is not None:
        op.by(shapes.broadcast_to, where, a)
    if keepdims:
        ones = (1,) * (not a and "keeps an axis of rank 0" in op.quirks)
        return ones or tuple([1 if n in axes else size for n, size in enumerate(a)])
    return tuple([size for n, size in enumerate(a) if n not in axes])


def _accumulate(op: Use, a: Any, axis: Any = 0) -> Any:
    return flat(op, op.ranked(a, 1, 1 if axis is None else len(a)), axis)[0]


_SUM = "a [axis:axes dtype +out keepdims +initial +where]"
_MAX = "a [axis:axes +out keepdims +initial +where]"
_SPREAD = "a [axis:axes +dtype +out +ddof keepdims +where correction]"
_ARG = "a:finite [axis +out keepdims]"
declare("sum prod +nansum +nanprod", _SUM, "SUM REDUCTION", reduce)
declare("max=+amax min=+amin +nanmax +nanmin", _MAX, "PICK ORDER REDUCTION", reduce)
declare("mean +nanmean", "a [axis:axes +dtype +out keepdims +where]", "MEAN REDUCTION", reduce)
declare("std var +nanstd +nanvar", _SPREAD, "SPREAD MEAN TO_REAL REDUCTION", reduce)
declare("all any", "a [axis:axes +out keepdims +where]", "TO_BOOL REDUCTION", reduce)
declare("argmax argmin +nanargmax +nanargmin", _ARG, "ARG PICK TO_INDEX ORDER", reduce)
declare("count_nonzero", "a [axis:axes keepdims]", "TO_INDEX", reduce)
declare("+ptp", "a [axis:axes out keepdims]", "PICK ORDER", reduce)
declare("+median +nanmedian", "a [axis:axes out overwrite_input keepdims]", "MEDIAN MEAN", reduce)
declare("isin", "element test_elements [+assume_unique invert]", "TO_BOOL", lambda op, a: a)
declare("+digitize", "x bins:vector [right]", "TO_INDEX REAL", lambda op, x: x)
for name in REDUCIBLE:
    own = {"add": "SUM", "multiply": "SUM", "maximum": "PICK", "minimum": "PICK"}.get(name, "")
    keys = f"{own} METHOD {like(name)}"
    declare(f"+{name}.reduce", _SUM, f"REDUCTION {keys}", reduce)
    declare(f"+{name}.accumulate", "a [axis dtype out]", f"ACCUMULATE SCAN {keys}", _accumulate)

_QUANTILE = "a q:fraction [axis:axes out overwrite_input method keepdims]"


@declared("+quantile +percentile", _QUANTILE, "QUANTILE PICK REAL")
def _quantile(op: Use, a: Any, q: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return op.ranked(q, 0, 2) + reduce(op, a, axis, keepdims)


@declared("+average", "a [axis:axes weights returned keepdims]", "MEAN")
def _average(op: Use, a: Any, axis: Any = None, weights: Any = None, keepdims: Any = False) -> Any:
    result = reduce(op, a, axis, keepdims)
    if weights is not None:
        wanted = a if len(weights) == len(a) else [a[n] for n in op.axes(axis, a)]
        op.same(weights, wanted, "in the weights")
    return [result, result] if op.values.get("returned") else result


@declared("cumulative_sum cumulative_prod", "x [axis dtype +out include_initial]", "SCAN SUM")
def _cumulative(op: Use, x: Any, axis: Any = None, include_initial: bool = False) -> Any:
    op.need(axis is not None or len(x) < 2, "it needs an axis, unless the array is a vector")
    whole, n = flat(op, x, axis)
    is_kept = not x and "keeps rank 0" in op.quirks
    return () if is_kept else with_size(whole, n, whole[n] + int(include_initial))


@declared("+cumsum +cumprod +nancumsum +nancumprod", "a [axis dtype out]", "SCAN SUM")
@declared("sort", "a [axis +kind descending stable]", "SORT ORDER")
@declared("argsort", "a [axis +kind descending stable]", "SORT TO_INDEX ORDER")
def _along(op: Use, a: Any, axis: Any = ...) -> Any:
    whole, _ = flat(op, a, (-1 if "SORT" in op.entry.keys else None) if axis is ... else axis)
    return a if "keeps rank 0" in op.quirks else whole


@declared("+partition", "a kth [axis]", "PARTITION ORDER")
@declared("+argpartition", "a kth [axis]", "PARTITION TO_INDEX ORDER")
def _partition(op: Use, a: Any, kth: Any, axis: Any = -1) -> Any:
    a, n = flat(op, a, axis)
    op.require_unless_empty(op.count(a), Dim.max(kth, -1 - kth), "<", a[n], "in kth")
    return a


@declared("diff", "a [n axis prepend append]", "ARITHMETIC")
def _diff(op: Use, a: Any, n: Any = 1, axis: Any = -1) -> Any:
    if op.holds(n, "==", 0):
        return Tensor(op.own, a)
    at = op.axis(axis, op.ranked(a, 1))
    whole = op.by(shapes.concat, [part or with_size(a, at, 1) for part in op.shapes], at)
    return with_size(whole, at, Dim.max(total([whole[at], -n]), 0))


@declared("searchsorted", "a v [side sorter]", "TO_INDEX ORDER")
def _searchsorted(op: Use, a: Any, v: Any, sorter: Any = None) -> Any:
    op.same(a, a if sorter is None else sorter, "in the sorter")
    if len(op.ranked(a, 1, len(a) if "searches batches" in op.quirks else 1)) > 1:
        op.same(a[:-1], v[:-1], "in the batch")
    return v


_UNIQUE = f"ar [return_index return_inverse return_counts axis equal_nan {SIZED}]"


@declared("+unique", _UNIQUE, "SIZED UNIQUE")
@declared("unique_values unique_counts unique_inverse unique_all", f"x [{SIZED}]", "SIZED UNIQUE")
def _unique(op: Use, a: Any, axis: Any = None) -> Any:
    """The name or the flags say what it gives beside the values."""
    whole, n = flat(op, a, axis)
    count = op.some(whole[n : n + 1], least=int(axis is None))
    each = {"index": (count,), "inverse": a if axis is None else (whole[n],), "counts": (count,)}
    wanted = [k for k in each if op.entry.name.endswith((k, "all")) or op.values.get(f"return_{k}")]
    values = with_size(whole, n, count)
    return [values, *[op.indices(each[k]) for k in wanted]] if wanted else values


@declared("+bincount", "x:indices [weights minlength length]", "REAL")
def _bincount(op: Use, x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    (count,) = op.ranked(x[0], 1, 1)
    if "length" in op.values:
        result = (op.values["length"],)
    else:
        result = (minlength if count == 0 else total([op.fresh(None), minlength]),)
    if weights is None or ("counts nothing as integers" in op.quirks and op.holds(count, "==", 0)):
        return op.indices(result)
    op.same(x[0], weights, "in the weights")
    return result


@declared("+histogram", "a:finite [bins range:span density weights]", "EACH")
def _histogram(op: Use, a: Any, bins: Any = 10, density: bool = False, weights: Any = None) -> Any:
    op.same(a, a if weights is None else weights, "in the weights")
    edges, counts = op.computed[0], op.indices(()).element if weights is None else op.computed[1]
    if isinstance(bins, tuple):
        edges, bins = op.casts[1], op.ranked(bins, 1, 1)[0] - 1
    counts = op.entry.rules.promote(counts, float64) if density else counts
    op.require(bins, ">=", 1, "in the number of bins")
    if "counts in floats" in op.quirks:
        edges = counts = op.element
    return [Tensor(counts, (bins,)), Tensor(edges, (bins + 1,))]
