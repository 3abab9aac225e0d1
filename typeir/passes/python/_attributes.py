"""Reading and writing the attributes of any value, and calling the methods of arrays."""

import functools
import inspect
import re
import types
from typing import Any, Final

import typeir as ti
from typeir import InferenceError, Number, Tensor
from typeir.passes.python import _arrays as arrays, _indexing as indexing, _values as v
from typeir.passes.python._calls import BUILTINS, class_member, escape, special_method, unknown_call
from typeir.passes.python._containers import call_method, items_of
from typeir.passes.python._contents import is_mask, item_of, new_array, overwrite
from typeir.passes.python._machine import Machine, refuse
from typeir.passes.python._namespaces import measure, member
from typeir.passes.python._scalars import computed
from typeir.passes.python._values import UNBOUND, UNKNOWN, Array, Box, Namespace, Value

_MAX_ARGUMENT: Final = 10_000
"""The greatest integer with which `math.factorial`, or a string's method, is worked out."""
_NAMED_RESULTS: Final = (
    *("eigenvalues eigenvectors", "Q R", "sign logabsdet", "U S Vh"),
    *("values counts", "values inverse_indices", "values indices inverse_indices counts"),
)
"""The fields of the library's named tuples."""
_UPDATES: Final = ("set", "add", "subtract", "multiply", "mul", "divide", "power", "min", "max")
"""The methods of JAX's `x.at[key]` that give a changed copy."""
_METHODS: Final = {
    *("all", "any", "argmax", "argmin", "argpartition", "argsort", "astype", "clip", "conj"),
    *("conjugate", "copy", "cumprod", "cumsum", "diagonal", "dot", "max", "mean", "min", "nonzero"),
    *("partition", "prod", "ravel", "repeat", "reshape", "round", "searchsorted", "sort"),
    *("squeeze", "std", "sum", "swapaxes", "take", "trace", "transpose", "var", "view", "fill"),
    *("flatten", "item", "tolist", "to_device", "resize", "put", "choose", "compress", "byteswap"),
    *("dump", "dumps", "tobytes", "tofile", "getfield", "setfield", "setflags"),
}
"""The methods of NumPy's arrays."""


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
        return _of_array(m, x, name)
    if isinstance(x, Namespace | Number):
        return _of_dtype(x, name) if isinstance(x, Number) else member(x, name)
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
        _set_shape(m, x, value)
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


def _of_dtype(dtype: Value, name: str) -> Value:
    if not getattr(dtype, "bits", None):
        return UNKNOWN
    facts = {"type": dtype, "name": dtype.name, "itemsize": ti.storage_size(dtype)}
    if name == "kind" and re.fullmatch(r"bool|(u?int|float|complex)(8|\d\d+)", dtype.name):
        return dtype.name[0]
    return facts.get(name, UNKNOWN)


def _of_array(m: Machine, x: Array, name: str) -> Value:
    match name:
        case "size" if m.is_torch:
            return v.Builtin(
                lambda m, dim=None: measure(m, "shape" if dim is None else name, x, dim)
            )
        case "shape" | "ndim" | "size":
            return measure(m, name, x)
        case "dtype":
            return x.type.element if getattr(x.type.element, "bits", None) else UNKNOWN
        case "T":
            return _method(m, x, "transpose")
        case "mT" | "real" | "imag":
            return arrays.apply(m, {"mT": "matrix_transpose"}.get(name, name), x)
        case "device":
            return None
        case "itemsize":
            return _of_dtype(x.type.element, name)
        case "at" if m.is_jax:
            return v.Indexer(_at, (x,))
        case "__array_namespace__":
            return v.Builtin(lambda m, **_: Namespace(""))
        case "nbytes" | "strides" | "flags" | "flat" | "base" | "data" | "ctypes" | "at":
            return UNKNOWN
    if name in _METHODS or not (m.is_numpy or name.startswith("__")):
        return v.Builtin(_method, (x, name))
    is_of_number = x.is_scalar and (hasattr(int, name) or hasattr(float, name))
    return UNKNOWN if is_of_number or name.startswith("__") else UNBOUND


def _at(m: Machine, x: Array, key: Value) -> Value:
    methods = {name: v.Builtin(_at_method, (x, key, name)) for name in ("get", *_UPDATES)}
    return m.box(types.SimpleNamespace, methods)


def _at_method(
    m: Machine, x: Array, key: Value, name: str, /, values: Value = None, **options: Value
) -> Value:
    if name == "get":
        return indexing.index(m, x, key)
    has_bools = is_mask(x) and (is_mask(values) or v.scalar_class(values) is bool)
    if has_bools and name not in ("set", "min", "max"):
        raise ti.PromotionError(f"at.{name} takes no two bools; cast one to an integer type")
    # JAX casts the values to the array's element, and only then divides by them.
    t = m.library.infer(name, x.type, x.type) if name in ("divide", "power") else x.type
    indexing.update(m, x, key, values, "setitem" if name == "set" else f"at.{name}", t)
    return new_array(m, t)


def _differs_in_torch(name: str, args: tuple[Value, ...], kwargs: dict[str, Value]) -> bool:
    """Whether a call of a method means something else in PyTorch than the function of its name."""
    if name in ("equal", "flatten", "max", "min", "repeat", "transpose"):
        return bool(args or kwargs)
    if name in ("sum", "prod", "std", "var", "count_nonzero"):
        return len(args) > 1
    return name in ("nonzero", "sort", "split", "tile", "where") or (name == "squeeze" and not args)


def _method(m: Machine, x: Array, name: str, /, *args: Value, **kwargs: Value) -> Value:
    if m.is_torch and _differs_in_torch(name, args, kwargs):
        return unknown_call(m, f"torch.Tensor.{name}", args, kwargs)
    args = (args,) if name in ("reshape", "transpose") and args[1:] else args
    match name:
        case "copy" | "to_device":
            return Array(x.type, x.is_scalar, scope=m.scope, is_apart=name == "copy")
        case "item" if not args:
            m.require(x.type.size, "==", 1)
            return item_of(m, x if x.type.shape == () else Array(Tensor(x.type.element, ())))
        case "fill":
            return indexing.store(m, x, ..., *args)
        case "sort" | "partition" if not m.is_jax:
            m.call(Namespace(name), x, *args, **kwargs)
            return overwrite(m, x, x)
        case "astype" if x.is_scalar:
            dtype = m.call(Namespace("dtype"), args[0] if args else kwargs.get("dtype"))
            return m.call(dtype, x)
        case "tolist" if x.type.rank in (0, 1):
            item = item_of(m, Array(Tensor(x.type.element, ())) if x.type.rank else x)
            return m.new_list(v.Many(item, x.type.size)) if x.type.rank else item
        case "transpose" if x.type.rank is not None and name not in m.library.names:
            name, args = "permute_dims", args or (tuple(range(x.type.rank))[::-1],)
        case "flatten" | "ravel":
            name, args = "reshape", ((x.type.size,),)
        case _ if name == "resize" or name.endswith("_"):
            refuse(f"{name}, which may change an array's shape under another name")
    return m.call(Namespace(name, m.is_numpy), x, *args, **kwargs)


def _set_shape(m: Machine, x: Array, shape: Value) -> None:
    """Do `x.shape = shape`, which every other name of the array sees."""
    reshaped = arrays.apply(m, "reshape", x, shape)
    if x.scope is not m.scope or type(reshaped) is not Array:
        refuse("a new shape for an array that may have another name, or is older than the branch")
    x.type, x.number, m.has_changed_inputs = reshaped.type, reshaped.number, True
