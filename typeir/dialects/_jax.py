"""JAX's description of an array, with symbolic sizes."""

import importlib
import weakref
from typing import Any

from typeir._sizes.dims import Dim
from typeir._support.errors import UnsupportedTypeError, brief
from typeir._types import number_table as n
from typeir._types.base import Type, require_type
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir.dialects._numpy import to_numpy

_WEAK: dict[Type, type] = {n.weak_int: int, n.weak_float: float, n.weak_complex: complex}
_RESERVED = ("_", "floordiv", "max", "min", "mod")
# JAX will not mix the sizes of two scopes. A scope's caches only grow, so it lasts while in use.
_shared: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


def to_jax(t: Type, scope: Any = None) -> Any:
    """Return the `jax.ShapeDtypeStruct` of a tensor or a number. Imports JAX.

    Its symbolic sizes are in `scope`, a `jax.export.SymbolicScope`; calls without one share one.
    JAX takes every name to be 1 or more. Raises `UnsupportedTypeError` for an unknown element,
    rank or size, and for a name that is no identifier.
    """
    tensor = Tensor(t, ()) if isinstance(t, Number) else require_type(t, "the argument of to_jax")
    if not isinstance(tensor, Tensor) or tensor.element is None:
        raise _refusal(t, "it takes a number, or a tensor of numbers")
    if tensor.shape is None or None in tensor.shape:
        raise _refusal(t, "it needs the rank, and a number or a name for each size")
    names = sorted({name for s in tensor.shape if isinstance(s, Dim) for name in s.symbols})
    for name in names:
        if not name.isidentifier() or name in _RESERVED:
            cause = "is a word of its own" if name in _RESERVED else "is no identifier"
            raise _refusal(t, f"the name {brief(name)} {cause}; rename it with substitute")

    jax = importlib.import_module("jax")
    if scope is None:
        scope = _shared.setdefault("scope", jax.export.SymbolicScope())
    elif not isinstance(scope, jax.export.SymbolicScope):
        raise _refusal(t, f"a scope is a jax.export.SymbolicScope, got {brief(scope)}")
    values = {name: jax.export.symbolic_shape(name, scope=scope)[0] for name in names}
    shape = [
        s.evaluate(values, min=jax.core.min_dim, max=jax.core.max_dim) if isinstance(s, Dim) else s
        for s in tensor.shape
    ]
    literal = _WEAK.get(tensor.element)
    dtype = jax.dtypes.canonicalize_dtype(literal) if literal else to_numpy(tensor.element)
    return jax.ShapeDtypeStruct(shape, dtype, weak_type=bool(literal))


def _refusal(t: Type, cause: str) -> UnsupportedTypeError:
    return UnsupportedTypeError(f"JAX cannot describe {brief(t)}: {cause}")
