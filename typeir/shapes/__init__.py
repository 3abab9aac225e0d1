"""The shape rules of array operators, and `Sizes`, which holds what a pass knows of its names.

A rule takes shapes and gives a shape, as NumPy would. None is an unknown size, or in the place of
a shape an unknown rank. What a rule needs of the sizes is required of `sizes=`; without it, only
what is certain to fail is refused. A refusal is an `InferenceError` and leaves `sizes` unchanged,
and a malformed argument is an `InvalidTypeError`.
"""

from typeir._support.publishing import publish as _publish
from typeir.shapes._axes import axis, expand_dims, reduce, squeeze, transpose
from typeir.shapes._broadcasting import broadcast_shapes, merge_dims
from typeir.shapes._conditions import Condition
from typeir.shapes._indexing import arange, assign, index
from typeir.shapes._joining import concat, split, stack
from typeir.shapes._products import einsum, matmul
from typeir.shapes._resizing import broadcast_to, count, pad, reshape, tile
from typeir.shapes._sizes import Sizes
from typeir.shapes._windows import window, window_transpose

__all__ = [
    "Condition", "Sizes", "arange", "assign", "axis", "broadcast_shapes", "broadcast_to", "concat",
    "count", "einsum", "expand_dims", "index", "matmul", "merge_dims", "pad", "reduce", "reshape",
    "split", "squeeze", "stack", "tile", "transpose", "window", "window_transpose",
]  # fmt: skip
_publish(globals())
