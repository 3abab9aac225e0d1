"""What all rule sets see in an operand, and how they put the result together."""

import enum
from collections.abc import Sequence
from typing import TypeAlias

from typeir._support.errors import InferenceError
from typeir._types import number_table as n
from typeir._types.base import Type
from typeir._types.numbers import Bool, Complex, Float, Number
from typeir._types.tensors import Tensor, Vector
from typeir.shapes._broadcasting import broadcast_shapes
from typeir.shapes._sizes import Sizes

Promoted: TypeAlias = Number | Tensor | Vector
Category = enum.IntEnum("Category", ["BOOL", "INTEGER", "FLOAT", "COMPLEX"])

WIDE_DEFAULTS: dict[Number, Number] = {
    n.weak_int: n.int64,
    n.weak_float: n.float64,
    n.weak_complex: n.complex128,
}


def category(t: Number) -> Category:
    """Return the sort of a concrete or weak number. The sorts rise from bool to complex."""
    if isinstance(t, Complex):
        return Category.COMPLEX
    if isinstance(t, Float):
        return Category.FLOAT
    return Category.BOOL if isinstance(t, Bool) else Category.INTEGER


def is_inexact(t: Number) -> bool:
    """Whether `t` is a float or a complex number."""
    return isinstance(t, (Float, Complex))


def is_specific(t: object) -> bool:
    """Whether `t` is a number that is concrete, weak or a user's own, and not a generic."""
    return isinstance(t, Number) and (t.weak or t.bits is not None or t._schema.user_defined)


def width(t: Number) -> int:
    """Return the bits of a concrete number. A bool counts as one."""
    return 1 if isinstance(t, Bool) else t.bits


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
