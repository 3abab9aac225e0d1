"""The choice between the C module and the Python reference, which have the same functions."""

import functools
import itertools
import os
import warnings
from types import ModuleType
from typing import Literal

from typeir._support.errors import ConversionError
from typeir._support.writer import brief
from typeir.buffers import _reference
from typeir.buffers._self_check import first_wrong_case

_LARGE_COUNT = 1 << 16
_slow_conversions = itertools.count()  # Counts atomically, with no lock for a fork to copy.


@functools.cache
def _choice() -> tuple[ModuleType, str | None]:
    """Return the backend, and why the C module is not it, if the user did not ask for that."""
    wanted = os.environ.get("TYPEIR_BACKEND", "").strip().lower()
    if wanted not in ("", "native", "python"):
        raise ConversionError(f"TYPEIR_BACKEND must be native or python, got {brief(wanted)}")
    if wanted == "python":
        return _reference, None
    try:
        import typeir.buffers._native as native
    except ImportError as error:
        fault = f"the C module cannot be loaded ({error}); reinstall typeir with a C compiler"
    else:
        if not (case := first_wrong_case(native)):
            return native, None
        fault = f"the C module converts {case} wrongly; rebuild typeir with other compiler flags"
    if wanted == "native":
        raise ConversionError(f"TYPEIR_BACKEND is native, but {fault}, or unset the variable")
    return _reference, fault


def active_backend() -> ModuleType:
    """Return the backend of this process, which is chosen on first use."""
    return _choice()[0]


def backend() -> Literal["native", "python"]:
    """Return `"native"` if the C module converts buffers, and `"python"` if the reference does."""
    return "python" if active_backend() is _reference else "native"


def warn_if_slow(count: int) -> None:
    """Before the first large conversion, tell a user who has lost the C module."""
    if count >= _LARGE_COUNT and (fault := _choice()[1]) and next(_slow_conversions) == 0:
        warnings.warn(
            f"typeir is converting in plain Python, which is far slower, because {fault}, "
            "or set TYPEIR_BACKEND=python to accept this",
            RuntimeWarning,
            stacklevel=4,  # The caller of `convert`.
        )
