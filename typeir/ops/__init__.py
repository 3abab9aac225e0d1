"""The type of each array function's result, in NumPy, PyTorch, JAX and the array API standard.

>>> from typeir import Tensor, int8, ops
>>> print(ops.numpy.infer("mean", Tensor(int8, ("N", 3)), axis=0))
Tensor[Float64,(3)]
"""

import types as _types

from typeir._support.publishing import publish as _publish
from typeir.ops._comparing import Difference, Report, compare, observed
from typeir.ops._library import Call, Library
from typeir.ops._systems import SYSTEMS as _SYSTEMS

LIBRARIES = _types.MappingProxyType({name: Library(name) for name in _SYSTEMS})
"""The built-in libraries, by name."""
numpy, torch, jax, jax32, array_api = LIBRARIES.values()

__all__ = [
    "LIBRARIES", "Call", "Difference", "Library", "Report", "array_api", "compare", "jax", "jax32",
    "numpy", "observed", "torch",
]  # fmt: skip
_publish(globals())
