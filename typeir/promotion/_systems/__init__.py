"""The built-in rule sets. Each is the `RULES` of the module of its name, loaded on first use."""

from typing import TYPE_CHECKING

# Tables name the rule sets in this order.
NAMES = (
    *("widening", "priority", "mindspore", "numpy", "torch", "jax", "jax32"),
    *("array_api", "c", "exact", "triton"),
)
ADVISED = tuple(name for name in NAMES if name not in ("priority", "triton"))
"""Those that an error may suggest. One loses precision, and one serves only its own language."""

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
        widening,
    )
