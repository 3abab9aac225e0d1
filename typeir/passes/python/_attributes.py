"""Reading and writing the attributes of any value."""

import functools
import inspect
from typing import Any, Final

from typeir import InferenceError, Number
from typeir.passes.python import _indexing as indexing, _values as v
from typeir.passes.python._calls import BUILTINS, class_member, escape, special_method, unknown_call
from typeir.passes.python._containers import call_method, items_of
from typeir.passes.python._contents import item_of
from typeir.passes.python._machine import Machine, refuse
from typeir.passes.python._methods import array_attribute, dtype_attribute, set_shape
from typeir.passes.python._namespaces import member
from typeir.passes.python._scalars import computed
from typeir.passes.python._values import UNBOUND, UNKNOWN, Array, Box, Namespace, Value

_MAX_ARGUMENT: Final = 10_000
"""The greatest integer with which `math.factorial`, or a string's method, is worked out."""
_NAMED_RESULTS: Final = (
    *("eigenvalues eigenvectors", "Q R", "sign logabsdet", "U S Vh"),
    *("values counts", "values inverse_indices", "values indices inverse_indices counts"),
)
"""The fields of the library's named tuples."""


def pure(cls: type | None, function: Any, m: Machine, /, *args: Value, **kwargs: Value) -> Value:
    """Call a function that has no effects. If an argument is not known, it gives some `cls`."""
    if cls is not str:
        args = tuple([items_of(m, x) or item_of(m, x) for x in args])
    may_be_slow = cls is None or function.__name__ in ("factorial", "comb", "perm")
    is_slow = may_be_slow and any(isinstance(x, int) and x > _MAX_ARGUMENT for x in args)
    if v.is_concrete((*args, *kwargs.values())) and not is_slow:
        return m.lift(computed(function, *args, **kwargs))
    return UNKNOWN if cls is None else v.Scalar(cls)


def _has_scope(x: Value) -> bool:
    return inspect.ismodule(x) or inspect.isfunction(x) or isinstance(x, v.Closure | type)


def find_attribute(m: Machine, x: Value, name: str) -> Value:
    """Return `x.name`, or `UNBOUND` if it is certain to have none."""
    if type(x) is Array:
        return array_attribute(m, x, name)
    if isinstance(x, Namespace | Number):
        return dtype_attribute(x, name) if isinstance(x, Number) else member(x, name)
    if v.class_of(x) in (list, dict):
        if hasattr(x.cls, name):
            return v.Builtin(call_method, (x, name))
        return UNKNOWN if x.cls not in (list, dict) and m.read(x) is UNKNOWN else m.read(x, name)
    if type(x) is Box:
        return _of_object(m, x, name)
    if isinstance(x, type):
        return x.__name__ if name == "__name__" else class_member(m, x.__mro__, name, x)
    if _has_scope(x):
        return UNKNOWN if (own := m.read(m.lift.scope(x), name)) is UNBOUND else own
    if isinstance(x, slice | v.Span) and name in ("start", "stop", "step"):
        return getattr(x, name)
    for fields in map(str.split, _NAMED_RESULTS) if type(x) is tuple else ():
        if len(fields) == len(x) and name in fields:
            return x[fields.index(name)]
    if type(x) is frozenset and not hasattr(x, name):
        refuse("a change to a set")
    if v.is_concrete(x):
        own = getattr(x, name, UNBOUND)
        return v.Builtin(functools.partial(pure, None, own)) if callable(own) else own
    cls = tuple if isinstance(x, tuple) else v.scalar_class(x)
    return UNBOUND if cls and not hasattr(cls, name) else UNKNOWN


def _of_object(m: Machine, x: Box, name: str) -> Value:
    if x.cls is super:
        return class_member(m, x.slots["classes"], name, x.slots["instance"])
    if name == "__dict__" or inspect.isfunction(x.cls.__getattribute__):
        return unknown_call(m, None, x)
    if v.class_of(x) is tuple and name in (fields := getattr(x.cls, "_fields", ())):
        return m.read(x)[fields.index(name)]
    if m.read(x) is UNKNOWN:
        return UNKNOWN
    if (own := x.cls if name == "__class__" else m.read(x, name)) is UNBOUND:
        own = class_member(m, x.cls.__mro__, name, x)
    if own is UNBOUND and (hook := special_method(m, x, "getattr")):
        return m.call(hook, name)
    return UNKNOWN if own is UNBOUND and not m.sources.has(x.cls) else own


def attribute(m: Machine, x: Value, name: str) -> Value:
    if type(x) is v.Either:
        return m.each(lambda option: attribute(m, option, name), x)
    if (value := find_attribute(m, x, name)) is UNBOUND:
        raise InferenceError(f"AttributeError: there is no attribute {name}")
    return value


def set_attribute(m: Machine, x: Value, name: str, value: Value) -> None:
    if type(x) is v.Either:
        m.each(lambda option: set_attribute(m, option, name, value), x)
    elif type(x) is Array and name == "shape":
        set_shape(m, x, value)
    elif type(x) is Array and name in ("real", "imag"):
        indexing.store(m, attribute(m, x, name), ..., value)
    elif x is UNKNOWN or (type(x) is Box and (name == "__dict__" or m.read(x) is UNKNOWN)):
        escape(m, x, value)
    elif hook := special_method(m, x, "setattr"):
        m.call(hook, name, value)
    elif _has_scope(x):
        m.write(m.lift.scope(x), name, value)
    else:
        _store(m, x, name, value)


@BUILTINS.under(object.__setattr__)
def _store(m: Machine, x: Value, name: str, value: Value) -> None:
    if type(x) is not Box or name == "__class__":
        refuse(f"a store into the attribute {name} of this value")
    if type(raw := inspect.getattr_static(x.cls, name, None)) is property:
        m.call(m.lift(raw.fset), x, value)
    elif m.sources.has(type(raw)) and (setter := special_method(m, m.lift(raw), "set")):
        m.call(setter, x, value)
    else:
        m.write(x, name, value)
