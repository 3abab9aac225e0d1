"""Recognizing the symbolic values of PyTorch, JAX and SymPy, without importing those packages.

Reading, hashing or comparing such a value could specialize a traced program to one value.
"""

import sys
from typing import Any

from typeir._support.caches import memoized

TORCH_SCALARS = {"torch.SymInt", "torch.SymFloat", "torch.SymBool"}
_SIZES = {"torch.SymInt", "jax._DimExpr", "sympy.Expr"}
_CLASSES = {*TORCH_SCALARS, *_SIZES, "torch.Tensor", "torch.Proxy", "jax.Tracer"}
_STANDS_FOR: dict[str | None, type] = {
    "torch.SymInt": int,
    "torch.SymFloat": float,
    "torch.SymBool": bool,
    "jax._DimExpr": int,
}


@memoized()
def _family(cls: type) -> str | None:
    names = (f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in cls.__mro__)
    return next((name for name in names if name in _CLASSES), None)


def family_of(value: Any) -> str | None:
    """Return which of the classes that may be symbolic this is of, such as `"torch.SymInt"`."""
    return _family(value.__class__)


def is_symbolic_size(value: Any) -> bool:
    """Whether this is a formula of PyTorch, JAX or SymPy that may stand for a size."""
    return family_of(value) in _SIZES and is_symbolic(value)


def python_class(value: Any) -> type | None:
    """Return `int`, `float` or `bool` for a symbolic value that stands for one."""
    family = family_of(value)
    return int if family == "sympy.Expr" and value.is_integer else _STANDS_FOR.get(family)


def is_symbolic(value: Any) -> bool:
    """Whether this is a value of a program that is being traced, or a SymPy non-constant."""
    family = _family(value.__class__)
    if family == "torch.Tensor":
        torch = sys.modules["torch"]
        return bool(torch.jit.is_tracing() or torch._subclasses.fake_tensor.is_fake(value))
    if family == "jax.Tracer":
        return getattr(value, "to_concrete_value", lambda: None)() is None
    return not value.is_number if family == "sympy.Expr" else family is not None
