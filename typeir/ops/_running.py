"""Running a call in a real namespace, on small arrays that suit it."""

import functools
import operator
import warnings
from collections.abc import Mapping
from typing import Any, Final

from typeir._sizes.dims import Dim
from typeir._support.errors import InvalidTypeError, UnsupportedTypeError
from typeir._types import number_table as n
from typeir._types.numbers import Number
from typeir._types.objects import Tuple
from typeir._types.tensors import Tensor
from typeir.ops._arguments import plain
from typeir.ops._declaration import NUMPY, STANDARD
from typeir.ops._samples import by_kind
from typeir.ops._torch import in_torch

_SCALARS: Final = {n.weak_int: 1, n.weak_float: 1.0, n.weak_complex: 1j, n.bool_: True}
_INDICES: Final = "indices", "key", "sorter", "condition"
_WEAK: Final = {"i": n.weak_int, "f": n.weak_float, "c": n.weak_complex}
_BY_NAME: Final = {t.name: t for t in n.NUMBER_TYPES}


class LackError(UnsupportedTypeError):
    """A namespace has no such function or dtype."""


def looked_up(xp: Any, name: str) -> Any:
    """Return a function or a dtype of a namespace, by the standard's name."""
    if name in ("getitem", "setitem") or (name in NUMPY and "IN_PLACE" in NUMPY[name].keys):
        return _store if name == "setitem" else getattr(operator, name)
    try:
        is_torch = getattr(xp, "__name__", None) == "torch" and name in STANDARD
        return in_torch(xp, name) if is_torch else operator.attrgetter(name)(xp)
    except AttributeError:
        raise LackError(f"{getattr(xp, '__name__', 'the namespace')} has no {name}") from None


def _store(a: Any, key: Any, value: Any) -> Any:
    if hasattr(a, "at"):  # JAX's arrays cannot be changed.
        return a.at[key].set(value)
    a[key] = value
    return a


def real_value(xp: Any, kind: str, x: Any) -> Any:
    """Return what stands for a type in an argument of this kind. Any other value is itself."""
    if isinstance(x := plain(x), slice):
        return slice(*[real_value(xp, "count", end) for end in (x.start, x.stop, x.step)])
    if isinstance(x, Number) and kind == "dtype":
        return looked_up(xp, x.name)
    if isinstance(x, Number) and x in _SCALARS:
        return 0 if x is n.weak_int and kind in _INDICES else _SCALARS[x]
    if not isinstance(x, Tensor | Number | Dim):
        return x
    t, shape = (x.element, x.shape) if isinstance(x, Tensor) else (x, ())
    if not isinstance(t, Number) or shape is None or {*map(type, shape)} - {int}:
        raise InvalidTypeError(f"to run, each element type and size must be fixed, got {x}")

    def items(*index: int) -> Any:
        if len(index) < len(shape):
            return [items(*index, k) for k in range(shape[len(index)])]  # type: ignore[arg-type]
        if kind in ("matrices", "square"):
            value = int(index[-2:] == index[-1:] * 2)
        elif kind in _INDICES:
            value = (sum(index) + 1) % 2 if t is n.bool_ and kind != "indices" else 0
        else:
            value = 1 + (sum(index) % 3 if kind in ("array", "arrays", "finite") else 0)
        return bool(value) if t is n.bool_ else value

    if t.weak:
        return xp.full(shape, _SCALARS[t])
    dtype = looked_up(xp, t.name)
    return xp.zeros(shape, dtype=dtype) if 0 in shape else xp.asarray(items(), dtype=dtype)


def run(xp: Any, name: str, args: Any, kwargs: Mapping[str, Any]) -> Any:
    function = looked_up(xp, name)
    with warnings.catch_warnings(action="ignore"):  # Such as that the mean of nothing is NaN.
        args, kwargs = by_kind(name, args, kwargs, functools.partial(real_value, xp))
        return function(*args, **kwargs)


def type_in(xp: Any, value: Any) -> Any:
    """Return the type of a namespace's result, in which a scalar has rank 0."""
    if isinstance(value, list | tuple):
        return Tuple([type_in(xp, item) for item in value])
    value = value if hasattr(value, "dtype") else xp.asarray(value)
    if (name := str(value.dtype).rpartition(".")[2]) not in _BY_NAME:  # It may have any name.
        name = next(k for k in _BY_NAME if getattr(xp, k, None) == value.dtype)
    is_weak = getattr(value, "weak_type", False) and name[0] in _WEAK
    return Tensor(_WEAK[name[0]] if is_weak else _BY_NAME[name], tuple(value.shape))
