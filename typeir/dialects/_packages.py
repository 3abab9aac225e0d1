"""Other systems' packages, which only the functions that return their objects import."""

import importlib
import sys
from typing import Any

from typeir._support.errors import UnsupportedTypeError


def is_dtype_of(package: str, value: object) -> bool:
    """Whether `value` is a dtype object of a package. If that is not imported, nothing is."""
    return isinstance(value, getattr(sys.modules.get(package), "dtype", ()))


def import_type(package: str, name: str) -> Any:
    """Import a package, and return its type of this name, which an old version may lack."""
    module = importlib.import_module(package)
    if not hasattr(module, name):
        raise UnsupportedTypeError(f"{package} {module.__version__} has no {name}; upgrade it")
    return getattr(module, name)
