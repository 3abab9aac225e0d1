"""The built-in rule sets. Each is the `RULES` of the module of its name, loaded on first use."""

from typing import TYPE_CHECKING

ADVISED = ("priority", "mindspore", "numpy", "torch", "jax", "jax32", "array_api", "c", "exact")
"""Those that an error may suggest. A kernel language's rules are of no use outside it."""
# Tables name the rule sets in this order.
NAMES = (*ADVISED, "triton")

# A tool that freezes a program, such as PyInstaller, takes only the modules that it sees imported.
if TYPE_CHECKING:
    from typeir.promotion._systems import (  # noqa: F401
        array_api,
        c,
        exact,
        jax,
        jax32,
        mindspore,
        numpy,
        priority,
        torch,
        triton,
    )
