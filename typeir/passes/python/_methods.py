"""The attributes and the methods of arrays and dtypes."""

import re
import types
from typing import Final

import typeir as ti
from typeir import Tensor
from typeir.passes.python import _arrays as arrays, _indexing as indexing, _values as v
from typeir.passes.python._calls import unknown_call
from typeir.passes.python._contents import is_mask, item_of, new_array, overwrite
from typeir.passes.python._machine import Machine, refuse
from typeir.passes.python._namespaces import measure
from typeir.passes.python._values import UNBOUND, UNKNOWN, Array, Namespace, Value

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


def dtype_attribute(dtype: Value, name: str) -> Value:
    if not getattr(dtype, "bits", None):
        return UNKNOWN
    facts = {"type": dtype, "name": dtype.name, "itemsize": ti.storage_size(dtype)}
    if name == "kind" and re.fullmatch(r"bool|(u?int|float|complex)(8|\d\d+)", dtype.name):
        return dtype.name[0]
    return facts.get(name, UNKNOWN)


def array_attribute(m: Machine, x: Array, name: str) -> Value:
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
            return dtype_attribute(x.type.element, name)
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


def set_shape(m: Machine, x: Array, shape: Value) -> None:
    """Do `x.shape = shape`, which every other name of the array sees."""
    reshaped = arrays.apply(m, "reshape", x, shape)
    if x.scope is not m.scope or type(reshaped) is not Array:
        refuse("a new shape for an array that may have another name, or is older than the branch")
    x.type, x.number, m.has_changed_inputs = reshaped.type, reshaped.number, True
