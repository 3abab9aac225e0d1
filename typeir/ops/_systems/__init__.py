"""The built-in systems, each in the module of its name, and the one for users' rules."""

from typeir.ops._functions import creation, linalg, signals  # noqa: F401  # They load the others.
from typeir.ops._system import System
from typeir.ops._systems import array_api, jax, numpy, torch

SYSTEMS = {"numpy": numpy.SYSTEM, "torch": torch.SYSTEM, "jax": jax.SYSTEM, "jax32": jax.NARROW}
SYSTEMS["array_api"] = array_api.SYSTEM
USERS = System(quirks={"weak results": "* -RANGE -CONVERT", "takes lists": "CONVERT"})
