"""Public paths for public names."""

import inspect
from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Make a package the `__module__` of the classes and functions in its `__all__`.

    Pickles, tracebacks and help then name the public path, so private modules can move.
    """
    for name in namespace["__all__"]:
        value = namespace.get(name)  # One that loads lazily is published by its own package.
        if (inspect.isclass(value) or inspect.isfunction(value)) and "._" in value.__module__:
            if inspect.isclass(value) and inspect.get_annotations(value):
                # Postponed annotations are looked up in `__module__`, so they are settled first.
                value.__annotations__ = inspect.get_annotations(value, eval_str=True)
            value.__module__ = namespace["__name__"]
