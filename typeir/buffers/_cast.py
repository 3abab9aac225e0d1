"""`cast`: `convert` for a tensor that knows its own type and shape."""

from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir.buffers._convert import convert
from typeir.buffers._dlpack.view import TensorView
from typeir.buffers._sources import described


def cast(
    x: object,
    to_type: Number,
    *,
    rounding: str | None = None,
    overflow: str = "default",
    random: object = None,
) -> TensorView:
    """Convert an array, a tensor or a typed buffer, and return a new padded view of its shape.

    The options and the errors are those of `convert`. Pass the result to `numpy.asarray`, or to
    any library's `from_dlpack`. The lanes of vector elements become a last axis.

    >>> from array import array
    >>> from typeir import bfloat16
    >>> print(cast(array("f", [0.1, 2]), bfloat16).type)
    Tensor[BFloat16,(2)]
    """
    from_type, shape = described(x, "x")
    result = convert(x, from_type, to_type, rounding=rounding, overflow=overflow, random=random)
    return TensorView(result, Tensor(to_type, shape), padded=True)
