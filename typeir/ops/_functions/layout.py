"""Functions that index, store, reshape, move, join and cut."""

from typing import Any

from typeir import shapes
from typeir._sizes.dims import Dim
from typeir._sizes.shapes import element_count
from typeir._types.containers import Tuple
from typeir._types.tensors import Tensor
from typeir.ops._declaration import declare, declared
from typeir.ops._use import Use
from typeir.shapes._operator import axes_of, whole_number


def with_size(shape: Any, axis: int, *sizes: Any) -> Any:
    """Return a shape with other sizes, or none, in the place of one axis."""
    return *shape[:axis], *sizes, *shape[axis + 1 :]


def flat(op: Use, shape: Any, axis: Any) -> tuple[Any, int]:
    """Return a shape and its axis. With None for the axis, the shape is flattened first."""
    if axis is None:
        return (element_count(shape),), 0
    return shape or (1,), op.axis(axis, shape)


def inserted(op: Use, shape: Any, axis: Any, size: Any) -> Any:
    """Return a shape with one more size, at an axis of the result."""
    n = op.axis(axis, (*shape, size))
    return *shape[:n], size, *shape[n:]


def lifted(shape: Any, rank: int) -> Any:
    """Return a shape with 1s before it, up to a rank."""
    return (1,) * (rank - len(shape)) + shape


def _rule(function: Any) -> Any:
    return lambda op, *arguments: op.by(function, *arguments)


declare("getitem", "a key", "MOVE", _rule(shapes.index))
declare("setitem", "a:target key value:array", "STORE FIRST", _rule(shapes.assign))
declare("reshape", "a shape:reshape [+order copy]", "MOVE", _rule(shapes.reshape))
declare("+ravel", "a [order]", "MOVE", lambda op, a: (element_count(a),))
declare("broadcast_to", "array shape [+subok]", "MOVE", _rule(shapes.broadcast_to))
declare("expand_dims", "a axis:places", "MOVE", _rule(shapes.expand_dims))
declare("tile", "A:array reps:shape", "MOVE", _rule(shapes.tile))
declare("permute_dims", "a axes:permutation", "MOVE", _rule(shapes.transpose))
declare(
    "matrix_transpose=linalg.matrix_transpose",
    "x:matrices",
    "MOVE",
    lambda op, x: (*x[:-2], x[-1], x[-2]),
)
declare("+fliplr", "m:matrices", "MOVE", lambda op, m: m)
declare("+flipud", "m", "MOVE", lambda op, m: op.ranked(m, 1))


@declared("+permute_dims=+transpose", "a [axes:permutation /]")
def _transpose(op: Use, a: Any, axes: Any = None) -> Any:
    return op.by(shapes.transpose, a, axes)


@declared("+squeeze", "a [axis:axes /]")
@declared("squeeze", "a axis:places")
def _squeeze(op: Use, a: Any, axis: Any = None) -> Any:
    if axis is not None and "squeezes what it can" not in op.quirks:
        return op.by(shapes.squeeze, a, op.axes(axis, a))
    axes = op.axes(axis, a)
    return tuple([size for n, size in enumerate(a) if not (n in axes and op.holds(size, "==", 1))])


@declared("flip", "m [axis:axes]")
@declared("fft.fftshift fft.ifftshift", "x [axes]")
def _flip(op: Use, x: Any, axis: Any = None, axes: Any = None) -> Any:
    op.axes(axes if axis is None else axis, x)
    return x


@declared("roll", "a shift:integers [axis:axes]")
def _roll(op: Use, a: Any, shift: Any, axis: Any = None) -> Any:
    op.axes(axis, a)
    counts = len(shift), len(axis) if isinstance(axis, tuple) else 1
    op.need(counts[0] == counts[1] or 1 in counts, "it needs one shift, or one for each axis")
    return a


@declared("moveaxis", "a source:places destination:places")
def _moveaxis(op: Use, a: Any, source: Any, destination: Any) -> Any:
    source, destination = op.axes(source, a), op.axes(destination, a)
    op.need(len(source) == len(destination), "it needs one destination for each source")
    moved, rest = (
        dict(zip(destination, source, strict=True)),
        (n for n in range(len(a)) if n not in source),
    )
    return tuple([a[moved[n] if n in moved else next(rest)] for n in range(len(a))])


@declared("+swapaxes", "a axis1 axis2")
def _swapaxes(op: Use, a: Any, axis1: Any, axis2: Any) -> Any:
    first, second = op.axis(axis1, a), op.axis(axis2, a)
    return with_size(with_size(a, first, a[second]), second, a[first])


@declared("concat=+concatenate", "arrays [axis +out +dtype]", "JOIN MOVE")
def concat(op: Use, arrays: Any, axis: Any = 0) -> Any:
    """Join arrays along an axis, or with None their flattened items."""
    parts = [(element_count(a),) for a in arrays] if axis is None else arrays
    return op.by(shapes.concat, parts, axis or 0)


@declared("stack", "arrays [axis +out +dtype]", "JOIN MOVE")
def _stack(op: Use, arrays: Any, axis: Any = 0) -> Any:
    return op.by(shapes.stack, arrays, axis)


_STACKS = {
    "+hstack": lambda op, xs: concat(op, [lifted(x, 1) for x in xs], int(len(xs[0]) > 1)),
    "+vstack": lambda op, xs: concat(op, [lifted(x, 2) for x in xs]),
}
for name, rule in _STACKS.items():
    declare(name, "tup [dtype]", "JOIN MOVE", rule)
declare(
    "+column_stack",
    "tup",
    "JOIN MOVE",
    lambda op, xs: concat(op, [x if x[1:] else (*lifted(x, 1), 1) for x in xs], 1),
)
declare(
    "+append", "arr values [axis]", "MOVE", lambda op, a, b, axis=None: concat(op, [a, b], axis)
)


def each(op: Use, results: Any) -> list[Any]:
    """Return the operands in other shapes, each with its own element."""
    return list(map(Tensor, op.computed, results))


declare(
    "broadcast_arrays",
    "*args:array",
    "EACH",
    lambda op, xs: each(op, [op.broadcast(*xs)] * len(xs)),
)


@declared("+atleast_1d +atleast_2d", "*arys:array", "EACH")
def _at_least(op: Use, arrays: Any) -> Any:
    results = each(op, [lifted(a, int(op.entry.name[-2])) for a in arrays])
    return results[0] if len(results) == 1 else results


@declared("unstack", "x [axis]")
def _unstack(op: Use, x: Any, axis: Any = 0) -> Any:
    part = Tensor(op.element, with_size(x, n := op.axis(axis, op.ranked(x, 1))))
    return [part] * x[n] if isinstance(x[n], int) else Tuple(repeated=part)


@declared("+split +array_split", "ary indices_or_sections:sections [axis]")
def _split(op: Use, a: Any, sections: Any, axis: Any = 0) -> Any:
    n = op.axis(axis, a)
    if isinstance(sections, list | tuple | range):
        cuts = map(slice, [None, *sections], [*sections, None])
        return [with_size(a, n, *op.by(shapes.index, (a[n],), cut)) for cut in cuts]
    count = whole_number(sections, "the number of parts")
    if op.entry.name == "split" or count < 1:
        return op.by(shapes.split, a, count, n)
    return [with_size(a, n, (a[n] + count - 1 - k) // count) for k in range(count)]


@declared("take", "a indices [axis +out]", "GATHER MOVE")
def take(op: Use, a: Any, indices: Any, axis: Any = None) -> Any:
    """Give `a[..., indices, ...]`."""
    a, n = flat(op, a, axis)
    with op.sizes.branch(element_count(a[:n]), ">=", 1):
        op.by(shapes.index, a[n:], (indices[1],))
    return with_size(a, n, *indices[0])


@declared("take_along_axis", "arr indices [axis]", "GATHER MOVE")
def _take_along_axis(op: Use, a: Any, indices: Any, axis: Any = -1) -> Any:
    a, n = flat(op, a, axis)
    result = op.broadcast(with_size(a, n, 1), op.ranked(indices[0], len(a), len(a)))
    op.require_unless_empty(element_count(result), a[n], ">=", 1, f"on axis {n}")
    return result


@declared("repeat", "a repeats [axis]")
def _repeat(op: Use, a: Any, repeats: Any, axis: Any = None) -> Any:
    a, n = flat(op, a, axis)
    if not isinstance(repeats, tuple):
        return with_size(a, n, a[n] * repeats)
    op.by(shapes.broadcast_to, repeats, (a[n],))
    return with_size(a, n, 0 if a[n] == 0 else op.fresh(None))


@declared("+pad", "array pad_width:widths [mode:padding constant_values:real]")
def _pad(op: Use, a: Any, widths: Any, mode: str = "constant", constant_values: Any = None) -> Any:
    op.need(constant_values is None or mode == "constant", "only that mode takes constant_values")
    op.need(len(widths) in (1, len(a)), "it needs one pair of widths, or one for each axis")
    pairs = (widths * len(a))[: len(a)]
    for size, pair in zip(a, pairs, strict=True):
        if mode not in ("constant", "empty"):
            op.require_unless_empty(sum(pair), size, ">=", 1, "to extend an axis")
    return op.by(shapes.pad, a, pairs)


def diagonal(op: Use, a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    """Give the other axes, and then the length of a diagonal."""
    rows, columns = axes_of((axis1, axis2), len(a))
    length = Dim.min(a[rows] + Dim.min(offset, 0), a[columns] - Dim.max(offset, 0))
    return *[size for n, size in enumerate(a) if n not in (rows, columns)], Dim.max(length, 0)


declare("+diagonal", "a:matrices [offset axis1 axis2]", "MOVE", diagonal)
declare(
    "linalg.diagonal",
    "x:matrices [offset]",
    "MOVE",
    lambda op, x, offset=0: diagonal(op, x, offset, -2, -1),
)
declare("linalg.trace", "x:matrices [offset dtype]", "TRACE SUM", lambda op, x: x[:-2])
declare(
    "+trace",
    "a:matrices [offset axis1 axis2 dtype out]",
    "TRACE SUM",
    lambda op, a, axis1=0, axis2=1: diagonal(op, a, 0, axis1, axis2)[:-1],
)


@declared("+diag", "v [k]")
def _diag(op: Use, v: Any, k: Any = 0) -> Any:
    return diagonal(op, v, k) if len(op.ranked(v, 1, 2)) == 2 else (v[0] + Dim.max(k, -k),) * 2
