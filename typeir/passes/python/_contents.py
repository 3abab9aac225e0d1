"""What is known of an array's contents, such as whether they fit as an index.

A fact is kept under the array's value number, until any array of its kind is overwritten:

    item    the Python number in an array of rank 0
    count   how many items of a mask are true
    span    the range whose integers it holds
    limit   a size above all its integers, which are from 0

That the caller's own integers are in range is no matter of shapes. It is for those that the program
computes, as `argsort` does, so each has a limit or leaves a gap where it is used.
"""

from typing import Any, Final

import typeir as ti
from typeir import Tensor
from typeir.passes.python import _values as v
from typeir.passes.python._machine import Arm, Machine
from typeir.passes.python._values import UNKNOWN, Array, Value

DTYPES: Final = {bool: ti.bool_, int: ti.int64, float: ti.float64, complex: ti.complex128}

_KEEPERS: Final = (
    *("getitem", "reshape", "flip", "sort", "transpose", "expand_dims", "squeeze"),
    *("broadcast_to", "repeat", "roll", "tile", "take", "ravel", "array", "asarray", "astype"),
    *("copy", "swapaxes", "moveaxis", "atleast_1d", "ascontiguousarray"),
)
"""The functions whose result has only values of their first argument."""
_SEARCHES: Final = ("argsort", "argmax", "argmin", "flatnonzero", "nonzero")
"""Those that give positions along an axis."""


def kind_of(x: Array) -> type:
    """Return which arrays a store into this one may change: `real` is a view of complex numbers."""
    if x.type.element is ti.bool_:
        return bool
    return int if isinstance(x.type.element, ti.Int | ti.UInt) else float


def is_mask(x: Value) -> bool:
    return type(x) is Array and x.type.element is ti.bool_


def new_array(m: Machine, t: Tensor, is_scalar: bool = False, key: object = None) -> Array:
    """Return an array with a name for each unknown size. Equal keys give equal contents."""
    if t.shape and None in t.shape:
        t = Tensor(t.element, [m.fresh() if size is None else size for size in t.shape])
    x = Array(t, is_scalar and t.shape == (), scope=m.scope)
    if key:
        x.number = m.recall((key, m.epochs.slots[kind_of(x)]), v.new_number)
    return x


def number_of(m: Machine, x: Array) -> object:
    """Return what two arrays share only if their contents are equal now."""
    return x.number if x.is_scalar else (x.number, m.epochs.slots[kind_of(x)])


def fact(m: Machine, x: Array, name: str, make: Arm | None = None) -> Value:
    """Return a fact of an array. If it has none, that is what `make` gives, or None."""
    return m.recall((name, number_of(m, x)), make)


def note(m: Machine, x: Value, name: str, value: Value) -> Value:
    """Give an array a fact, unless that is None, and return the array."""
    if type(x) is Array and value is not None:
        m.write(m.known, (name, number_of(m, x)), value)
    return x


def overwrite(m: Machine, target: Array | None = None, source: Value = None) -> None:
    """Forget the contents of all arrays, or of those that a store of `source` may change."""
    for kind in [kind_of(target)] if target else list(m.epochs.slots):
        m.write(m.epochs, kind, v.Scalar(int))
        if target and not (target.is_apart or _is_given(m, source)):
            m.write(m.trusted, kind, False)


def _is_given(m: Machine, x: Value) -> bool:
    return type(x) is Array and x.is_given and (x.is_scalar or m.trusted.slots[kind_of(x)] is True)


def item_of(m: Machine, x: Value) -> Value:
    """Return the Python number that an array of rank 0 holds, and anything else as it is."""
    if type(x) is not Array or x.type.shape != ():
        return x
    if not getattr(x.type.element, "bits", None):
        return UNKNOWN
    cls = complex if isinstance(x.type.element, ti.Complex) else kind_of(x)
    return fact(m, x, "item", lambda: v.Scalar(cls))


def holding(m: Machine, x: Value, item: Value) -> Value:
    """Note the number that an array of rank 0 holds, if its element is as wide as Python's."""
    fits = type(x) is Array and x.type is Tensor(DTYPES.get(v.scalar_class(item), ti.Never()), ())
    return note(m, x, "item", item) if fits else x


def follow(m: Machine, x: Array, name: str, first: Value, given: dict[Any, Value]) -> None:
    """Note what is known of a function's result, from its first argument and all by name."""
    if name in ("sum", "count_nonzero") and x.type.shape == () and is_mask(first):
        count = fact(m, first, "count", lambda: m.fresh(0, first.type.size))
        holding(m, x, m.sizes.simplify(count))
    if kind_of(x) is not int:
        return
    if name == "arange" and v.is_size(first):
        note(m, x, "limit", None if given.keys() & {"stop", "step"} else first)
    elif name in _SEARCHES:
        note(m, x, "limit", extent(name, first, given))
    elif name in _KEEPERS and type(first) is Array:
        x.is_given = _is_given(m, first)
        note(m, x, "limit", fact(m, first, "limit"))


def extent(name: str, x: Value, given: dict[Any, Value]) -> Value:
    """Return the size of the axis along which a function works, or None."""
    axis = given.get("axis", -1 if name in ("argsort", "take_along_axis") else None)
    if type(x) is Array and axis is None:
        return x.type.size
    return x.type.shape[axis] if type(x) is Array and x.type.shape and type(axis) is int else None


def check_index(m: Machine, index: Value, size: Value) -> None:
    """Leave a gap if an index may be out of range for an axis, and `ops` cannot require that."""
    match index:
        case v.Box() | tuple() | v.Either():
            parts = m.read(index) if type(index) is v.Box else getattr(index, "options", index)
            for part in parts if isinstance(parts, tuple) else [UNKNOWN]:
                check_index(m, part, size)
            return
        case Array():
            is_safe = is_mask(index) or _is_given(m, index)
            is_safe = is_safe or m.sizes.proves(fact(m, index, "limit"), "<=", size)
        case v.Scalar(cls):
            is_safe = cls is not int
        case _:
            is_safe = index is not UNKNOWN and type(index) is not v.Span
    if not (is_safe or m.is_jax):
        m.drop("an index is not known to be in range")
