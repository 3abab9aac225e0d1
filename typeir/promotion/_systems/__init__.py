"""The built-in rule sets. Each is the `RULES` of the module of its name, loaded on first use."""

import pkgutil

# Tables and advice name the rule sets in this order, and then any others.
_FIRST = ("priority", "mindspore", "numpy", "torch", "jax", "jax32")

NAMES = tuple(dict.fromkeys([*_FIRST, *(module.name for module in pkgutil.iter_modules(__path__))]))
