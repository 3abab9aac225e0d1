"""JAX 0.10."""

from typeir.ops._declaration import NUMPY
from typeir.ops._system import System

SYSTEM = NARROW = System(functions=NUMPY, quirks={"weak results": "*"})
