"""What all rule sets share: taking operands apart, and putting the result together."""

from collections.abc import Sequence

from typeir._sizes.shapes import broadcast_shapes
from typeir._types.base import Type
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor


def element_of(operand: Type) -> Type | None:
    """Return the type as which a tensor's elements, or any other operand, are promoted."""
    element = operand.element if isinstance(operand, Tensor) else operand
    return element and element._operand()


def has_rank_0(operand: Type) -> bool:
    """Whether an operand is a tensor that is known to have no dimensions."""
    return isinstance(operand, Tensor) and operand.shape == ()


def shaped_like(operands: Sequence[Type], element: Number) -> Number | Tensor:
    """Return `element`, as a tensor of the broadcast shape if any operand is a tensor."""
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    if not tensors:
        return element
    shape = broadcast_shapes(*(tensor.shape for tensor in tensors))
    # The layout of a tensor of lower rank, such as a bias, does not count.
    rank = 1 if shape is None else len(shape)
    layouts = {tensor.layout for tensor in tensors if tensor.rank is None or tensor.rank >= rank}
    return Tensor(element, shape, layouts.pop() if len(layouts) == 1 else None)
