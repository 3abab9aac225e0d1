"""Public paths for public names."""

import contextlib
import inspect
from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Make a package the `__module__` of each class and function in its `__all__`.

    Pickles, tracebacks and help then name the public path, so private modules can move.
    """
    for name in namespace["__all__"]:
        value = namespace.get(name)  # One that loads lazily is not there yet.
        if (inspect.isfunction(value) or inspect.isclass(value)) and "._" in value.__module__:
            if inspect.isclass(value):  # Postponed annotations would be looked up in the package.
                with contextlib.suppress(NameError, TypeError):
                    value.__annotations__ = inspect.get_annotations(value, eval_str=True)
            value.__module__ = namespace["__name__"]
