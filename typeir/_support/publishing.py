"""Public paths for public names."""

import inspect
from typing import Any, Self


class _PublicModule(str):
    """A class's `__module__`: it reads as the public path, but finds the defining module.

    Pickles and tracebacks write this text, while `inspect` looks it up in `sys.modules` to find
    the source. No plain string serves both, and no metaclass can change what a traceback writes.
    """

    home: str

    def __new__(cls, path: str, home: str) -> Self:
        module = super().__new__(cls, path)
        module.home = home
        return module

    def __hash__(self) -> int:
        return hash(self.home)

    def __eq__(self, other: object) -> bool:
        return other in (str(self), self.home)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def __get__(self, instance: object, owner: type) -> str:
        # An instance that pickles by name, as float32 does, is looked up in the public module.
        return self if instance is None else str(self)


def publish(namespace: dict[str, Any], *lazy: str) -> None:
    """Set a package's `__all__` to what it imports, and make it the `__module__` of each.

    Pickles, tracebacks and help then name the public path, so private modules can move.
    """
    names = [name for name, value in namespace.items() if not inspect.ismodule(value)]
    namespace["__all__"] = sorted(name for name in (*names, *lazy) if not name.startswith("_"))
    for name in namespace["__all__"]:
        value = namespace.get(name)  # One that loads lazily is published by its own package.
        if inspect.isfunction(value) and "._" in value.__module__:
            value.__module__ = namespace["__name__"]
        elif inspect.isclass(value) and "._" in value.__module__:
            line = vars(value).get("__firstlineno__")
            value.__module__ = _PublicModule(namespace["__name__"], value.__module__)
            if line:  # Python 3.13 finds the source by this, and drops it when the module is set.
                value.__firstlineno__ = line  # type: ignore[attr-defined]
