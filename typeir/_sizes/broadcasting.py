"""Broadcasting two sizes by what is known of them."""

from typing import Protocol

from typeir._sizes import polynomial
from typeir._sizes.conditions import Claim
from typeir._sizes.dims import Dim, Dimension, to_polynomial
from typeir._sizes.facts import Facts, History
from typeir._support.errors import InferenceError
from typeir._support.writer import brief

_SIZES_KEPT = 64


class _Sizes(Protocol):
    _facts: Facts
    _rigid: bool

    def proves(self, a: Dimension, relation: str, b: Dimension) -> bool: ...
    def require(self, a: Dimension, relation: str, b: Dimension) -> None: ...
    def _simple(self, size: Dim | int) -> Dim | int: ...
    def shorten(self, size: Dim | int) -> Dim | int: ...


def broadcast(sizes: _Sizes, a: Dimension, b: Dimension) -> Dimension:
    """Return the size that two sizes broadcast to, or raise `InferenceError`."""
    if a is None or b is None:
        size = b if a is None else a
        return size if sizes.proves(size, "!=", 1) else None
    (a_parts, a_met), (b_parts, b_met) = (_history(size, sizes) for size in (a, b))
    a, b = sizes._simple(a), sizes._simple(b)
    if a == b or b == 1 or a_met > b_met:
        return a
    if a == 1 or b_met > a_met:
        return b
    parts = a_parts | b_parts
    if sizes._facts.implies((_claim(a, "==", 1),), _claim(b, "==", 1)):
        stretch(sizes, b, a)
        result, parts = sizes._simple(a), a_parts
    elif sizes._facts.implies((_claim(b, "==", 1),), _claim(a, "==", 1)):
        stretch(sizes, a, b)
        result, parts = sizes._simple(b), b_parts
    else:
        _check_if_rigid(a, b, (_claim(a, "!=", 1), _claim(b, "!=", 1)), sizes)
        # One formula in the parts of both stays flat, however often they meet again.
        formula = sizes._simple(Dim.max(*parts) * Dim.min(*parts, 1))
        if (result := sizes.shorten(formula)) != formula:
            parts = frozenset([result])
    if isinstance(result, Dim) and len(met := a_met | b_met) <= _SIZES_KEPT:
        sizes._facts.broadcasts[result] = parts, met | {result}
    return result


def _history(size: Dim | int, sizes: _Sizes) -> History:
    return sizes._facts.broadcasts.get(size) or (frozenset([size]),) * 2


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
