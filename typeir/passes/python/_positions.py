"""What is known of the values in an array of integers, which says whether they fit as an index.

That the caller's own integers are in range is no matter of shapes. It is for those that the program
makes from sizes, as `argsort` does, so each has an upper bound or leaves a gap where it is used.
"""

from typing import Final

from typeir import Dim
from typeir.passes.python import _values as v
from typeir.passes.python._machine import Machine
from typeir.passes.python._values import Array, Value

_KEEPERS: Final = (
    *("getitem", "reshape", "flip", "sort", "transpose", "expand_dims", "squeeze"),
    *("broadcast_to", "repeat", "roll", "tile"),
)
"""The functions whose result has only values of their first argument."""
_SEARCHES: Final = {"argsort": -1, "argmax": None, "argmin": None}
"""Those that give positions along an axis, with its default."""
_COUNTERS: Final = ("arg", "nanarg", "searchsorted", "digitize", "nonzero", "count", "full", "ones")
"""How the names of those start whose values are not the caller's, whatever they are given."""


def limit_of(m: Machine, x: Array) -> Value:
    """Return a size that is above all of an array's values, which are from 0; or None."""
    return m.recall(("limit", x.number, None if x.is_scalar else m.epochs.slots["int"]))


def set_limit(m: Machine, x: Value, limit: Value) -> Value:
    """Note what `limit_of` gives until some integer is overwritten, and return the array."""
    if type(x) is Array and v.is_size(limit):
        m.write(m.known, ("limit", x.number, None if x.is_scalar else m.epochs.slots["int"]), limit)
    return x


def follow(m: Machine, x: Array, place: int, name: str, args: Value, kwargs: Value) -> None:
    """Note what is known of the integers at some place among a call's results."""
    arrays = [each for each in args if type(each) is Array]
    shape = arrays[0].type.shape if arrays else None
    if name == "arange" and len(args) == 1:
        set_limit(m, x, args[0])
    elif name in _SEARCHES and shape:
        axis = (*args[1:], kwargs.get("axis", _SEARCHES[name]))[0]
        set_limit(m, x, shape[axis] if type(axis) is int else arrays[0].type.size)
    elif name in ("nonzero", "where", "flatnonzero") and shape and len(args) == 1:
        set_limit(m, x, arrays[0].type.size if name == "flatnonzero" else shape[place])
    elif arrays:
        sources = arrays[:1] if name in _KEEPERS else arrays
        has_size = name not in _KEEPERS and Dim in map(type, (*args, *kwargs.values()))
        is_made = has_size or name.startswith(_COUNTERS)
        x.is_given = not is_made and all(source.is_given for source in sources)
        set_limit(m, x, limit_of(m, arrays[0]) if name in _KEEPERS else None)


def check_take(m: Machine, name: str, args: Value, kwargs: Value) -> None:
    """Do `check` for a call of `take` or `take_along_axis`."""
    given = dict(zip(("a", "indices", "axis"), args, strict=False)) | kwargs
    x, axis = given.get("a"), given.get("axis", None if name == "take" else -1)
    size = x.type.size if type(x) is Array and axis is None else None
    if type(x) is Array and x.type.shape and type(axis) is int:
        size = x.type.shape[axis]
    if given.get("mode", "raise") == "raise":
        check(m, given.get("indices"), size)


def check(m: Machine, index: Value, size: Value) -> None:
    """Leave a gap if the program has made an index that may be out of range for an axis."""
    if type(index) is v.Box:
        items = m.read(index)
        for item in items if isinstance(items, tuple) else [v.UNKNOWN]:
            check(m, item, size)
    elif type(index) is Array:
        if not (index.is_given or m.sizes.proves(limit_of(m, index), "<=", size)):
            m.drop("an index is not known to be in range")
    elif index is v.UNKNOWN or (type(index) is v.Scalar and index.cls is int):
        m.drop("an index is not known to be in range")
