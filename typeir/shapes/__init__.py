"""The shape rules of array operators, and `Sizes`, which holds what a pass knows of its names.

A rule takes shapes and gives a shape, as NumPy would. None is an unknown size, or in the place of
a shape an unknown rank. What a rule needs of the sizes is required of `sizes=`; without it, only
what is certain to fail is refused. A refusal is an `InferenceError` and leaves `sizes` unchanged,
and a malformed argument is an `InvalidTypeError`.
"""

from typeir._support.publishing import publish as _publish
from typeir.shapes._axes import (
    axis as axis,
    expand_dims as expand_dims,
    reduce as reduce,
    squeeze as squeeze,
    transpose as transpose,
)
from typeir.shapes._broadcasting import (
    broadcast_shapes as broadcast_shapes,
    merge_dims as merge_dims,
)
from typeir.shapes._conditions import Condition as Condition
from typeir.shapes._indexing import index as index
from typeir.shapes._joining import concat as concat, split as split, stack as stack
from typeir.shapes._products import einsum as einsum, matmul as matmul
from typeir.shapes._ranges import arange as arange
from typeir.shapes._resizing import (
    broadcast_to as broadcast_to,
    count as count,
    pad as pad,
    reshape as reshape,
    tile as tile,
)
from typeir.shapes._sizes import Sizes as Sizes
from typeir.shapes._windows import window as window, window_transpose as window_transpose

_publish(globals())
