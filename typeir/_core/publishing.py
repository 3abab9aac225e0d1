"""Public paths for public names."""

import inspect
from typing import Any


def publish(namespace: dict[str, Any], *lazy: str) -> None:
    """Set a package's `__all__` to what it imports, and make it the `__module__` of each.

    Pickles, tracebacks and help then name the public path, so private modules can move.
    """
    names = [name for name, value in namespace.items() if not inspect.ismodule(value)]
    namespace["__all__"] = sorted(name for name in (*names, *lazy) if not name.startswith("_"))
    for name in namespace["__all__"]:
        value = namespace.get(name)  # One that loads lazily is published by its own package.
        if (inspect.isclass(value) or inspect.isfunction(value)) and "._" in value.__module__:
            if inspect.isclass(value) and inspect.get_annotations(value):
                # Postponed annotations are looked up in `__module__`, so they are settled first.
                value.__annotations__ = inspect.get_annotations(value, eval_str=True)
            value.__module__ = namespace["__name__"]
