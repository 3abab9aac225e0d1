"""The built-in rule sets. Each is the `RULES` of the module of its name, loaded on first use."""

NAMES = ("priority", "mindspore", "numpy", "torch", "jax", "jax32", "array_api", "c", "exact")
