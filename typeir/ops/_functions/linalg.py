"""Products and linear algebra."""

from typing import Any

from typeir import shapes
from typeir._sizes.dims import Dim
from typeir._sizes.shapes import element_count
from typeir._support.errors import UnsupportedTypeError
from typeir._types.number_table import int32
from typeir._types.tensors import Tensor
from typeir.ops._declaration import declare, declared
from typeir.ops._functions.layout import inserted, with_size
from typeir.ops._functions.reductions import reduce
from typeir.ops._use import CHOICES, Use
from typeir.shapes._operator import axes_of


@declared("matmul", "x1 x2 [+out +dtype]", "PRODUCT")
@declared("linalg.matmul", "x1 x2", "matmul PRODUCT")
def matmul(op: Use, a: Any, b: Any) -> Any:
    """Give the shape of `a @ b`."""
    return op.by(shapes.matmul, a, b)


@declared("imatmul", "a:target b", "IN_PLACE matmul PRODUCT")
def _imatmul(op: Use, a: Any, b: Any) -> Any:
    return (
        matmul(op, a, b)
        if op.rebinds()
        else op.same(a, matmul(op, a, op.ranked(b, 2)), "in the target")
    )


declare(
    "+matvec",
    "x1:matrices x2",
    "PRODUCT",
    lambda op, a, b: matmul(op, a, (*op.ranked(b, 1), 1))[:-1],
)
declare(
    "+vecmat",
    "x1 x2:matrices",
    "PRODUCT",
    lambda op, a, b: matmul(op, (*b[:-2], b[-1], b[-2]), (*op.ranked(a, 1), 1))[:-1],
)
declare("linalg.outer", "x1:vector x2:vector", "PRODUCT", lambda op, a, b: a + b)
declare("+outer", "a b", "PRODUCT", lambda op, a, b: (element_count(a), element_count(b)))
declare(
    "+vdot", "a b", "PRODUCT", lambda op, a, b: matmul(op, (element_count(a),), (element_count(b),))
)
declare(
    "+dot",
    "a b [out]",
    "PRODUCT",
    lambda op, a, b: tensordot(op, a, b, (-1, -min(len(b), 2)) if a and b else 0),
)
declare(
    "+inner", "a b", "PRODUCT", lambda op, a, b: tensordot(op, a, b, (-1, -1) if a and b else 0)
)
declare("+kron", "a b", "PRODUCT", lambda op, a, b: op.by(shapes.tile, a, b))
declare(
    "+einsum",
    "subscripts:equation *operands:array [out dtype optimize:device]",
    "PRODUCT",
    lambda op, text, xs: op.by(shapes.einsum, text, *xs),
)


@declared("tensordot=linalg.tensordot", "a b [axes:contraction]", "PRODUCT")
def tensordot(op: Use, a: Any, b: Any, axes: Any = 2) -> Any:
    """Sum over the last and the first few axes, or over a pair of lists of them."""
    pair = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    op.need(isinstance(pair, list | tuple) and len(pair) == 2, "axes must be a count or a pair")
    left, right = axes_of(pair[0], len(a)), axes_of(pair[1], len(b))
    op.same([a[n] for n in left], [b[n] for n in right], "on the axes that are summed")
    return tuple(
        [size for x, gone in ((a, left), (b, right)) for n, size in enumerate(x) if n not in gone]
    )


@declared("vecdot=linalg.vecdot", "x1 x2 [axis]", "PRODUCT")
def vecdot(op: Use, a: Any, b: Any, axis: Any = -1) -> Any:
    """Sum over an axis of each operand, and broadcast the others."""
    m, n = op.axis(axis, a), op.axis(axis, b)
    op.merge(a[m], b[n], f"on axis {axis}")
    return op.broadcast(with_size(a, m), with_size(b, n))


@declared("+cross", "a b [axis]", "PRODUCT")
def cross(op: Use, a: Any, b: Any, axis: Any = -1) -> Any:
    """Give a cross product. Of two vectors in a plane, it is one number."""
    m, n = op.axis(axis := -1 if axis is None else axis, a), op.axis(axis, b)
    for size in a[m], b[n]:
        op.require(size // 2, "==", 1, "a vector has 2 or 3 items, so in half its length")
    rest = op.broadcast(with_size(a, m), with_size(b, n))
    return rest if op.holds(a[m] + b[n], "==", 4) else inserted(op, rest, axis, 3)


@declared("linalg.cross", "x1 x2 [axis]", "PRODUCT")
def _cross(op: Use, a: Any, b: Any, axis: Any = -1) -> Any:
    op.same((a[op.axis(axis, a)], b[op.axis(axis, b)]), (3, 3), f"on axis {axis}")
    return cross(op, a, b, axis)


_SQUARE: dict[str, Any] = {
    "linalg.cholesky": ("a:square [upper]", lambda op, a: a),
    "linalg.inv": ("a:square", lambda op, a: a),
    "linalg.matrix_power": ("a:square n:integer", lambda op, a, n: a),
    "linalg.det": ("a:square", lambda op, a: a[:-2]),
    "linalg.slogdet": ("a:square", lambda op, a: [a[:-2], op.real(a[:-2])]),
    "linalg.eigh": ("a:square [+UPLO]", lambda op, a: [op.real(a[:-1]), a]),
    "linalg.eigvalsh": ("a:square [+UPLO]", lambda op, a: op.real(a[:-1])),
    "linalg.svdvals": ("x:matrices", lambda op, a: _svd(op, a, compute_uv=False)),
}
for name, (parameters, rule) in _SQUARE.items():
    declare(name, parameters, "LINALG", rule)
declare("linalg.eig", "a:square", "EIG LINALG TO_COMPLEX", lambda op, a: [a[:-1], a])
declare("linalg.eigvals", "a:square", "EIG LINALG TO_COMPLEX", lambda op, a: a[:-1])


@declared("linalg.svd", "a:matrices [full_matrices +compute_uv]", "LINALG")
def _svd(op: Use, a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    *batch, m, n = a
    values = op.real((*batch, k := Dim.min(m, n)))
    left, right = (m, n) if full_matrices else (k, k)
    return [(*batch, m, left), values, (*batch, right, n)] if compute_uv else values


@declared("linalg.qr", "a:matrices [mode:qr]", "LINALG")
def _qr(op: Use, a: Any, mode: str = "reduced") -> Any:
    *batch, m, n = a
    k = m if mode == "complete" else Dim.min(m, n)
    return [(*batch, m, k), (*batch, k, n)]


@declared("linalg.pinv", "a:matrices [+rcond:real rtol:tolerance]", "LINALG")
def _pinv(op: Use, a: Any, rtol: Any = ()) -> Any:
    return *op.by(shapes.broadcast_to, rtol, a[:-2]), a[-1], a[-2]


declare(
    "linalg.matrix_rank",
    "A:finite [+tol:real rtol:tolerance]",
    "LINALG TO_INDEX",
    lambda op, a, rtol=(): op.broadcast(a[:-2], rtol),
)


@declared("linalg.solve", "a:square b", "LINALG")
def solve(op: Use, a: Any, b: Any) -> Any:
    """Give the shape of `x` in `a @ x == b`, where `b` is a vector only if its rank is 1."""
    return matmul(op, a, b)


@declared("+linalg.lstsq", "a:matrices b:finite [rcond:real]", "LINALG")
def _lstsq(op: Use, a: Any, b: Any) -> Any:
    x = matmul(op, op.ranked(a, 2, 2)[::-1], op.ranked(b, 1, 2))
    return [x, op.real((op.some(b[1:]),)), Tensor(int32, ()), op.real((Dim.min(*a),))]


@declared("linalg.vector_norm", "x [axis:axes keepdims ord]", "NORM MEAN TO_REAL")
def vector_norm(op: Use, x: Any, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    """Give a reduction, which for the least item needs one."""
    if ord == float("-inf"):
        op.filled(x, op.axes(axis, x))
    return reduce(op, x, axis, keepdims)


@declared("linalg.matrix_norm", "x:matrices [keepdims ord:matrix_ord]", "NORM MEAN TO_REAL")
def _matrix_norm(
    op: Use, x: Any, keepdims: bool = False, ord: Any = "fro", axis: Any = (-2, -1)
) -> Any:
    rows, columns = op.axes(axis, x)
    op.filled(x, {-1: [columns], -2: [rows, columns], float("-inf"): [rows]}.get(ord, []))
    return reduce(op, x, axis, keepdims)


@declared("+linalg.norm", "x:finite [ord axis:axes keepdims]", "NORM MEAN TO_REAL")
def _norm(op: Use, x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = op.axes(axis, x)
    op.need(len(axes) in (1, 2) or ord is axis is None, "it takes one axis or two")
    is_known = ord in CHOICES["matrix_ord"] if len(axes) == 2 else not isinstance(ord, str)
    op.need(ord is None or is_known, "that order is no norm over so many axes")
    return (_matrix_norm if len(axes) == 2 else vector_norm)(
        op, x, axis=axis, keepdims=keepdims, ord=ord
    )


@declared("+cov", "m [y rowvar bias ddof dtype]", "COVARIANCE")
@declared("+corrcoef", "x [y rowvar dtype]", "COVARIANCE")
def _cov(op: Use, m: Any, y: Any = None, rowvar: bool = True) -> Any:
    if y is not None and (len(m), len(y)) != (1, 1):
        raise UnsupportedTypeError("y is supported only for two vectors; stack the arrays instead")
    count = len(op.same(m, y, "in y")) * 2 if y else op.ranked(m, 0, 2)[not rowvar] if m[1:] else 1
    return () if op.holds(count, "==", 1) else (count, count)
