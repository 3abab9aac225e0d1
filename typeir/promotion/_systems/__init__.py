"""The built-in rule sets. Each is the `RULES` of the module of its name, loaded on first use."""

import pkgutil

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))
