"""Recognizing the symbolic values of PyTorch, JAX and SymPy, without importing those packages.

Reading, hashing or comparing such a value could specialize a traced program to one value.
"""

import functools
import sys
from typing import Any

WAY_OUT = "use a name such as 'N' for a size that varies, or int(...) to fix it on purpose"

_TORCH_SCALARS = {"torch.SymInt", "torch.SymFloat", "torch.SymBool"}
_CLASSES = {
    *_TORCH_SCALARS,
    "torch.Tensor",
    "torch.Proxy",
    "jax.Tracer",
    "jax._DimExpr",
    "sympy.Expr",
}


@functools.lru_cache(maxsize=256)
def _family(cls: type) -> str | None:
    names = (f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in cls.__mro__)
    return next((name for name in names if name in _CLASSES), None)


def is_torch_scalar(value: Any) -> bool:
    """Whether this is a `SymInt`, `SymFloat` or `SymBool`, which even hashing would specialize."""
    return _family(value.__class__) in _TORCH_SCALARS


def is_symbolic(value: Any) -> bool:
    """Whether this is a value of a program that is being traced, or a SymPy non-constant."""
    family = _family(value.__class__)
    if family == "torch.Tensor":
        torch = sys.modules["torch"]
        return bool(torch.jit.is_tracing() or torch._subclasses.fake_tensor.is_fake(value))
    if family == "jax.Tracer":
        return getattr(value, "to_concrete_value", lambda: None)() is None
    return not value.is_number if family == "sympy.Expr" else family is not None


def constant_of(value: Any) -> int | None:
    """Return the value of a `SymInt` that has only one, and None for any other symbolic value."""
    return value.node.maybe_as_int() if _family(value.__class__) == "torch.SymInt" else None
