"""What all rule sets share: taking operands apart, and putting the result together."""

from collections.abc import Sequence
from typing import TypeAlias

from typeir._support.errors import InferenceError
from typeir._types.base import Type
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor, Vector
from typeir.shapes._broadcasting import broadcast_shapes
from typeir.shapes._sizes import Sizes

Promoted: TypeAlias = Number | Tensor | Vector


def element_of(operand: Type) -> Type | None:
    """Return the type as which an operand is promoted: for a tensor or a vector, its elements'."""
    element = operand.element if isinstance(operand, Tensor | Vector) else operand
    return element and element._operand()


def has_rank_0(operand: Type) -> bool:
    """Whether an operand is a tensor that is known to have no dimensions."""
    return isinstance(operand, Tensor) and operand.shape == ()


def shaped_like(operands: Sequence[Type], element: Number, sizes: Sizes | None = None) -> Promoted:
    """Return `element` in the operands' lanes or broadcast shape, or raise `InferenceError`."""
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    if lanes := [operand.lanes for operand in operands if isinstance(operand, Vector)]:
        known = list(dict.fromkeys(filter(None, lanes)))
        if tensors:
            raise InferenceError("a vector mixes with vectors and numbers, and not with tensors")
        if len(known) > 1:
            raise InferenceError(f"vectors need equal lanes, got {known[0]} and {known[1]}")
        return Vector(element, *known)
    if not tensors:
        return element
    shape = broadcast_shapes(*(tensor.shape for tensor in tensors), sizes=sizes)
    # The layout of a tensor of lower rank, such as a bias, does not count.
    rank = 1 if shape is None else len(shape)
    layouts = {tensor.layout for tensor in tensors if tensor.rank is None or tensor.rank >= rank}
    return Tensor(element, shape, layouts.pop() if len(layouts) == 1 else None)
