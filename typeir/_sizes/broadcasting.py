"""Broadcasting two sizes by what is known of them."""

from typing import Protocol

from typeir._sizes import polynomial
from typeir._sizes.conditions import Claim
from typeir._sizes.dims import Dim, Dimension, to_polynomial
from typeir._sizes.facts import Facts
from typeir._support.errors import InferenceError
from typeir._support.writer import brief


class _Sizes(Protocol):
    _facts: Facts
    _rigid: bool
    _operands: dict[Dim | int, frozenset[Dim | int]]

    def proves(self, a: Dimension, relation: str, b: Dimension) -> bool: ...
    def require(self, a: Dimension, relation: str, b: Dimension) -> None: ...
    def _simple(self, size: Dim | int) -> Dim | int: ...


def broadcast(sizes: _Sizes, a: Dimension, b: Dimension) -> Dimension:
    """Return the size that two sizes broadcast to, or raise `InferenceError`."""
    if a is None or b is None:
        size = b if a is None else a
        return size if sizes.proves(size, "!=", 1) else None
    operands = [sizes._operands.get(size, frozenset([size])) for size in (a, b)]
    a, b = sizes._simple(a), sizes._simple(b)
    if a == b or b == 1 or operands[0] > operands[1]:
        return a
    if a == 1 or operands[1] > operands[0]:
        return b
    for size, other in (a, b), (b, a):
        if sizes._facts.implies((_claim(size, "==", 1),), _claim(other, "==", 1)):
            stretch(sizes, other, size)
            return sizes._simple(size)
    _check_if_rigid(a, b, (_claim(a, "!=", 1), _claim(b, "!=", 1)), sizes)
    # A formula in all of the operands so far stays flat, however often they meet again.
    leaves = operands[0] | operands[1]
    result = sizes._simple(Dim.max(*leaves) * Dim.min(*leaves, 1))
    if isinstance(result, Dim) and result not in (a, b):
        sizes._operands[result] = leaves
    return result


def stretch(sizes: _Sizes, size: Dim | int, target: Dim | int) -> None:
    """Require a size to be 1 or the target, or raise `InferenceError`."""
    if size == target or sizes.proves(size, "==", 1):
        return
    if sizes._facts.implies((_claim(size, "==", 1),), _claim(target, "==", 1)):
        sizes.require(target, "==", size)
    elif sizes.proves(size, "!=", target):
        sizes.require(size, "==", 1)
    else:
        _check_if_rigid(size, target, (_claim(size, "!=", 1),), sizes)


def _check_if_rigid(a: Dim | int, b: Dim | int, premises: tuple[Claim, ...], sizes: _Sizes) -> None:
    if sizes._rigid and not sizes._facts.implies(premises, _claim(a, "==", b)):
        raise InferenceError(f"cannot prove that {brief(a)} and {brief(b)} broadcast")


def _claim(a: Dim | int, relation: str, b: Dim | int) -> Claim:
    return polynomial.subtract(to_polynomial(a), to_polynomial(b)), relation
