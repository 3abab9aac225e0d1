"""Functions that index, store, reshape, move, join and cut."""

import itertools
from typing import Any

from typeir import shapes
from typeir._sizes.dims import Dim
from typeir._types.objects import Tuple
from typeir._types.tensors import Tensor
from typeir.ops._declaration import Rule, declare, declared
from typeir.ops._use import Use
from typeir.shapes._operator import axes_of, axis_of, whole_number


def with_size(shape: Any, axis: int, *sizes: Any) -> Any:
    """Return a shape with other sizes, or none, in the place of one axis."""
    return *shape[:axis], *sizes, *shape[axis + 1 :]


def inserted(op: Use, shape: Any, axis: Any, size: Any) -> Any:
    return *shape[: (n := op.axis(axis, (*shape, size)))], size, *shape[n:]


def flat(op: Use, shape: Any, axis: Any) -> tuple[Any, int]:
    """Return a shape and its axis. With None for the axis, the shape is flattened first."""
    return ((op.count(shape),), 0) if axis is None else (shape or (1,), op.axis(axis, shape))


def lifted(shape: Any, rank: int) -> Any:
    return (1,) * (rank - len(shape)) + shape


def swapped(shape: Any, m: int = -2, n: int = -1) -> Any:
    m, n = axis_of(m, len(shape)), axis_of(n, len(shape))
    return tuple([shape[{m: n, n: m}.get(k, k)] for k in range(len(shape))])


def each(op: Use, results: Any) -> list[Any]:
    """Return the operands in other shapes, each with its own element."""
    return list(map(Tensor, op.computed, results))


def by(function: Rule, *options: str) -> Rule:
    """Make a rule of a shape rule, which takes the required arguments and then these options."""
    if not options:
        return lambda op, *xs: function(*xs, sizes=op._given)
    return lambda op, *xs: op.by(function, *xs, *[op.values[k] for k in options if k in op.values])


declare("getitem", "a key", "MOVE", by(shapes.index))
declare("setitem", "a:target key value", "STORE FIRST", by(shapes.assign))
declare("reshape", "a shape:reshape [+order copy]", "MOVE", by(shapes.reshape))
declare("+ravel", "a [order]", "MOVE", lambda op, a: (op.count(a),))
declare("broadcast_to", "array shape", "MOVE", by(shapes.broadcast_to))
declare("expand_dims", "a axis:places", "MOVE", by(shapes.expand_dims))
declare("tile", "A:array reps:shape", "MOVE", by(shapes.tile))
declare("permute_dims", "a axes:permutation", "MOVE", by(shapes.transpose))
declare("matrix_transpose=linalg.matrix_transpose", "x:matrices", "MOVE", lambda _, x: swapped(x))
declare("+transpose", "a [axes:permutation /]", "MOVE", by(shapes.transpose, "axes"))
declare("stack", "arrays [axis +out +dtype]", "JOIN MOVE", by(shapes.stack, "axis"))
declare("+swapaxes", "a axis1 axis2", "MOVE", lambda op, a, m, n: swapped(a, m, n))
declare("+fliplr", "m:matrices", "MOVE", lambda op, m: m)
declare("+flipud", "m", "MOVE", lambda op, m: op.ranked(m, 1))


@declared("+rot90", "m:matrices [k axes]")
def _rot90(op: Use, m: Any, k: Any = 1, axes: Any = (0, 1)) -> Any:
    op.need(isinstance(axes, tuple) and len(op.axes(axes, m)) == 2, "it needs two axes")
    return swapped(m, *axes) if op.holds(k % 2, "==", 1) else m


@declared("moveaxis", "a source:places destination:places")
def _moveaxis(op: Use, a: Any, source: Any, destination: Any) -> Any:
    counts = {len(x) if isinstance(x, tuple) else 1 for x in (source, destination)}
    op.need(len(counts) == 1, "it needs one destination for each source")
    moved = dict(zip(op.axes(destination, a), op.axes(source, a), strict=True))
    rest = (n for n in range(len(a)) if n not in moved.values())
    return tuple([a[moved[n] if n in moved else next(rest)] for n in range(len(a))])


@declared("+squeeze", "a [axis:axes /]")
@declared("squeeze", "a axis:places")
def _squeeze(op: Use, a: Any, axis: Any = None) -> Any:
    axes = op.axes(axis, a)
    if axis is not None and "squeezes what it can" not in op.quirks:
        return op.by(shapes.squeeze, a, axes)
    return tuple([size for n, size in enumerate(a) if not (n in axes and op.holds(size, "==", 1))])


@declared("flip", "m [axis:axes]")
@declared("fft.fftshift fft.ifftshift", "x [axes]", "FFT_SHIFT MOVE")
@declared("roll", "a shift:integers [axis:axes]")
def _reordered(op: Use, x: Any, axis: Any = None, axes: Any = None, shift: Any = (0,)) -> Any:
    op.axes(axes if axis is None else axis, x)
    counts = len(shift), len(axis) if isinstance(axis, tuple) else 1
    op.need(counts[0] == counts[1] or 1 in counts, "it needs one shift, or one for each axis")
    return x


@declared("concat=+concatenate", "arrays [axis +out +dtype]", "JOIN MOVE")
def concat(op: Use, arrays: Any, axis: Any = 0) -> Any:
    parts = [(op.count(a),) for a in arrays] if axis is None else arrays
    return op.by(shapes.concat, parts, axis or 0)


@declared("+hstack +vstack", "tup [dtype]", "JOIN MOVE")
def _side_by_side(op: Use, arrays: Any) -> Any:
    rank, axis = (1, int(len(arrays[0]) > 1)) if op.entry.name == "hstack" else (2, 0)
    return concat(op, [lifted(a, rank) for a in arrays], axis)


@declared("+dstack +column_stack", "tup", "JOIN MOVE")
def _in_layers(op: Use, arrays: Any) -> Any:
    axis = 2 if op.entry.name == "dstack" else 1
    return concat(op, [a if a[axis:] else (*lifted(a, axis), 1) for a in arrays], axis)


declare("+append", "arr values [axis]", "MOVE", lambda op, axis=None: concat(op, op.shapes, axis))
declare("broadcast_arrays", "*x", "EACH", lambda op, xs: each(op, [op.broadcast(*xs)] * len(xs)))


@declared("+atleast_1d +atleast_2d", "*arys:array", "EACH")
def _at_least(op: Use, arrays: Any) -> Any:
    results = each(op, [lifted(a, int(op.entry.name[-2])) for a in arrays])
    return results[0] if len(results) == 1 else results


@declared("unstack", "x [axis]")
def _unstack(op: Use, x: Any, axis: Any = 0) -> Any:
    part = Tensor(op.element, with_size(x, n := op.axis(axis, op.ranked(x, 1))))
    return Tuple(itertools.repeat(part, x[n])) if isinstance(x[n], int) else Tuple(repeated=part)


@declared("+split +array_split", "ary indices_or_sections:sections [axis]")
def _split(op: Use, a: Any, sections: Any, axis: Any = 0) -> Any:
    n = op.axis(axis, a)
    if isinstance(sections, tuple):
        cuts = map(slice, [None, *sections], [*sections, None])
        return [with_size(a, n, *op.by(shapes.index, (a[n],), cut)) for cut in cuts]
    count = whole_number(sections, "the number of parts")
    if op.entry.name == "split":
        return op.by(shapes.split, a, count, n)
    op.by(shapes.split, (0,), count)  # That checks the count.
    return [with_size(a, n, (a[n] + count - 1 - k) // count) for k in range(count)]


@declared("take", "a indices [axis +out +mode:outside]")
def take(op: Use, a: Any, indices: Any, axis: Any = None, mode: str = "raise") -> Any:
    (a, n), (shape, key) = flat(op, a, axis), indices
    with op.sizes.branch(op.count(with_size(a, n) if mode == "clip" else a[:n]), ">=", 1):
        shapes.index(a[n:], (key if mode == "raise" else op.indices(shape),), sizes=op.sizes)
    return with_size(a, n, *shape)


@declared("take_along_axis", "arr indices [axis]")
def _take_along_axis(op: Use, a: Any, indices: Any, axis: Any = -1) -> Any:
    a, n = flat(op, a, axis)
    result = op.broadcast(with_size(a, n, 1), op.ranked(indices[0], len(a), len(a)))
    if "fills what is missing" not in op.quirks:
        op.require_unless_empty(op.count(result), a[n], ">=", 1, f"on axis {n}")
    return result


@declared("repeat", "a repeats [axis]")
def _repeat(op: Use, a: Any, repeats: Any, axis: Any = None) -> Any:
    a, n = flat(op, a, axis)
    if not isinstance(repeats, tuple):
        return with_size(a, n, a[n] * repeats)
    op.by(shapes.broadcast_to, repeats, (a[n],))
    return with_size(a, n, 0 if a[n] == 0 else op.fresh(None))


@declared("+pad", "array pad_width:widths [mode:padding constant_values:tolerance]")
def pad(op: Use, a: Any, widths: Any, mode: str = "constant", constant_values: Any = None) -> Any:
    op.need(constant_values is None or mode == "constant", "constant_values needs mode='constant'")
    op.by(shapes.broadcast_to, constant_values or (), (len(a), 2))
    pairs = widths * len(a) if len(widths) == 1 else widths
    for size, pair in zip(a, pairs if mode not in ("constant", "empty") else (), strict=False):
        op.require_unless_empty(sum(pair), size, ">=", 1, "to extend an axis")
    return op.by(shapes.pad, a, pairs)


@declared("+diagonal", "a:matrices [offset axis1 axis2]")
@declared("+trace", "a:matrices [offset axis1 axis2 dtype out]", "TRACE SUM")
@declared("linalg.diagonal", "x:matrices [offset]")
@declared("linalg.trace", "x:matrices [offset dtype]", "TRACE SUM")
def _diagonal(op: Use, a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    m, n = axes_of((-2, -1) if "." in op.entry.name else (axis1, axis2), len(a))
    length = Dim.max(Dim.min(a[m] + Dim.min(offset, 0), a[n] - Dim.max(offset, 0)), 0)
    rest = tuple([size for k, size in enumerate(a) if k not in (m, n)])
    return rest if "TRACE" in op.entry.keys else (*rest, length)


@declared("+diag", "v [k]")
def _diag(op: Use, v: Any, k: Any = 0) -> Any:
    return _diagonal(op, v, k) if op.ranked(v, 1, 2)[1:] else (v[0] + Dim.max(k, -k),) * 2
