"""Products and linear algebra."""

from typing import Any

from typeir import shapes
from typeir._sizes.dims import Dim
from typeir._support.errors import InvalidTypeError
from typeir._types.number_table import int32, weak_float
from typeir._types.tensors import Tensor
from typeir.ops._arguments import CHOICES
from typeir.ops._declaration import declare, declared
from typeir.ops._functions.layout import by, concat, inserted, lifted, swapped, with_size
from typeir.ops._functions.reductions import reduce
from typeir.ops._use import Use
from typeir.shapes._operator import axes_of


@declared("matmul", "x1 x2 [+out +dtype]", "PRODUCT")
@declared("linalg.matmul", "x1 x2", "matmul PRODUCT")
@declared("imatmul", "a:target b", "IN_PLACE matmul PRODUCT")
@declared("linalg.solve", "a:square b", "LINALG")
def matmul(op: Use, a: Any, b: Any) -> Any:
    is_plain = len(a) == len(b) == 2 and a[1] == b[0]
    return (a[0], b[1]) if is_plain else op.by(shapes.matmul, a, b)


@declared("+matvec", "x1:matrices x2", "PRODUCT")
def _matvec(op: Use, a: Any, b: Any) -> Any:
    return matmul(op, a, (*op.ranked(b, 1), 1))[:-1]


@declared("tensordot=linalg.tensordot", "a b [axes:contraction]", "PRODUCT")
def _tensordot(op: Use, a: Any, b: Any, axes: Any = 2) -> Any:
    pair = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    op.need(isinstance(pair, tuple) and len(pair) == 2, "axes must be a count or a pair")
    left, right = axes_of(pair[0], len(a)), axes_of(pair[1], len(b))
    op.need(len(left) == len(right), "it needs as many axes of each operand")
    relation = "broadcasts with" if "sums a size of 1 with any" in op.quirks else "=="
    for m, n in zip(left, right, strict=True):
        op.require(a[m], relation, b[n], f"on the axes {m} and {n}")
    return reduce(op, a, tuple(left)) + reduce(op, b, tuple(right))


@declared("+dot", "a b [out]", "PRODUCT")
@declared("+inner", "a b", "PRODUCT")
def _dot(op: Use, a: Any, b: Any) -> Any:
    axis = -2 if b[1:] and op.entry.name == "dot" else -1
    return _tensordot(op, a, b, (-1, axis) if a and b else 0)


@declared("vecdot=linalg.vecdot", "x1 x2 [axis]", "PRODUCT")
def vecdot(op: Use, a: Any, b: Any, axis: Any = -1) -> Any:
    m, n = op.axis(axis, a), op.axis(axis, b)
    op.merge(a[m], b[n], f"on axis {axis}")
    return op.broadcast(with_size(a, m), with_size(b, n))


@declared("+cross", "a b [axis]", "CROSS PRODUCT")
@declared("linalg.cross", "x1 x2 [axis]", "CROSS PRODUCT")
def _cross(op: Use, a: Any, b: Any, axis: Any = -1) -> Any:
    """NumPy's own also takes vectors in a plane. The product of two of those is one number."""
    axis = -1 if axis is None and op.entry.name == "cross" else axis
    m, n = op.axis(axis, a), op.axis(axis, b)
    for size in a[m], b[n]:
        op.require(size, "<=", 3, f"on axis {axis}")
        op.require(size, ">=", 2 if "takes planar vectors" in op.quirks else 3, f"on axis {axis}")
    rest = op.broadcast(with_size(a, m), with_size(b, n))
    return rest if op.holds(a[m] + b[n], "==", 4) else inserted(op, rest, axis, 3)


_EINSUM = "subscripts:equation *operands:array [out dtype optimize:device]"
declare("+einsum", _EINSUM, "PRODUCT", lambda op, text, xs: op.by(shapes.einsum, text, *xs))
declare("+vecmat", "x1 x2:matrices", "PRODUCT", lambda op, a, b: _matvec(op, swapped(b), a))
declare("linalg.outer", "x1:vector x2:vector", "TIMES PRODUCT", lambda op, a, b: a + b)
declare("+outer", "a b", "TIMES PRODUCT", lambda op, a, b: (op.count(a), op.count(b)))
declare("+kron", "a b", "TIMES PRODUCT", by(shapes.tile))
declare("+vdot", "a b", "PRODUCT", lambda op, a, b: matmul(op, (op.count(a),), (op.count(b),)))
declare("linalg.cholesky", "a:square [upper]", "HERMITIAN LINALG", lambda op, a: a)
declare("linalg.inv", "a:square", "LINALG", lambda op, a: a)
declare("linalg.matrix_power", "a:square n:integer", "LINALG", lambda op, a: a)
declare("linalg.det", "a:square", "LINALG", lambda op, a: a[:-2])
declare("linalg.slogdet", "a:square", "LINALG", lambda op, a: [a[:-2], op.real(a[:-2])])
declare("linalg.eigh", "a:square [+UPLO]", "HERMITIAN LINALG", lambda op, a: [op.real(a[:-1]), a])
declare("linalg.eigvalsh", "a:square [+UPLO]", "HERMITIAN LINALG", lambda op, a: op.real(a[:-1]))
declare("linalg.eig", "a:square", "EIG LINALG TO_COMPLEX", lambda op, a: [a[:-1], a])
declare("linalg.eigvals", "a:square", "EIG LINALG TO_COMPLEX", lambda op, a: a[:-1])
declare("linalg.svdvals", "x:matrices", "LINALG", lambda op, a: _svd(op, a, compute_uv=False))


def square_if_hermitian(op: Use, a: Any) -> Any:
    if op.values.get("hermitian") and a[1:]:
        count = op.count(a[-2:]) if op.entry.name == "linalg.pinv" else 1
        op.require_unless_empty(count, a[-2], "==", a[-1], "in the sides of a Hermitian matrix")
    return a


@declared("linalg.svd", "a:matrices [full_matrices +compute_uv +hermitian]", "LINALG")
def _svd(op: Use, a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    *batch, m, n = square_if_hermitian(op, a)
    values = op.real((*batch, k := Dim.min(m, n)))
    left, right = (m, n) if full_matrices else (k, k)
    return [(*batch, m, left), values, (*batch, right, n)] if compute_uv else values


@declared("+linalg.qr", "a:matrices [mode:factors]", "LINALG")
@declared("linalg.qr", "a:matrices [mode:qr]", "LINALG")
def _qr(op: Use, a: Any, mode: str = "reduced") -> Any:
    k = a[-2] if mode == "complete" else Dim.min(*a[-2:])
    q, r = (*a[:-1], k), (*a[:-2], k, a[-1])
    return r if mode == "r" else [q, r]


@declared("linalg.pinv", "a:matrices [+rcond +hermitian rtol:tolerance]", "LINALG")
@declared("linalg.matrix_rank", "A [+tol +hermitian rtol:tolerance]", "LINALG TO_INDEX TO_PYTHON")
def _with_tolerance(op: Use, a: Any, rtol: Any = ()) -> Any:
    batch = op.by(shapes.broadcast_to, rtol, square_if_hermitian(op, a)[:-2])
    return batch if "TO_INDEX" in op.entry.keys else swapped(a)


@declared("+linalg.lstsq", "a:matrices b:finite [rcond]", "LINALG")
def lstsq(op: Use, a: Any, b: Any) -> Any:
    x = matmul(op, op.ranked(a, 2, 2)[::-1], op.ranked(b, 1, 2))
    return [x, op.real((op.some(b[1:]),)), Tensor(int32, ()), op.real((Dim.min(*a),))]


@declared("linalg.vector_norm", "x [axis:axes keepdims ord]", "NORM MEAN TO_REAL")
@declared("linalg.matrix_norm", "x:matrices [keepdims ord:matrix_ord]", "NORM MEAN TO_REAL")
@declared("+linalg.norm", "x:finite [ord axis:axes keepdims]", "NORM MEAN TO_REAL")
def _norm(op: Use, x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    name, least = op.entry.name, float("-inf")
    axes = op.axes(axis := (-2, -1) if name == "linalg.matrix_norm" else axis, x)
    if name == "linalg.norm":
        op.need(len(axes) in (1, 2) or ord is axis is None, "it takes one axis or two")
    if len(axes) == 2 and name != "linalg.vector_norm":
        op.need(ord in (None, *CHOICES["matrix_ord"]), "no matrix has that ord", InvalidTypeError)
        op.filled(x, {-1: axes[1:], -2: axes, least: axes[:1]}.get(ord, ()))
        if ord in (2, -2, "nuc"):
            op.entry.taken(op.own, "svd")
    else:
        op.need(isinstance(ord, int | float | None), "ord must be a known number", InvalidTypeError)
        op.filled(x, axes if ord == least else ())
    return reduce(op, x, axis, keepdims)


@declared("+cov", "m [y rowvar bias ddof dtype]", "COVARIANCE")
@declared("+corrcoef", "x [y rowvar dtype]", "COVARIANCE")
def _cov(op: Use, m: Any, y: Any = None, rowvar: bool = True) -> Any:
    """A row is a variable, and those of `y` follow. For one variable the result is a scalar."""
    rows = lifted(op.ranked(m, 0, 2), 2)[:: 1 if rowvar or len(m) == 1 else -1]
    if op.holds(rows[0], "==", 0):
        return Tensor(op.entry.rules.concrete(weak_float), (0, 0))
    if y is not None:
        more = lifted(op.ranked(y, 0, 2), 2)
        rows = concat(op, [rows, more if rowvar or op.holds(more[0], "==", 1) else more[::-1]])
    return () if op.holds(rows[0], "==", 1) else (rows[0], rows[0])
