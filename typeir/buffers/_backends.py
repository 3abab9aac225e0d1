"""The choice between the C module and the Python reference, and what both provide."""

import functools
import os
from collections.abc import Callable
from typing import Literal, Protocol

from typeir._core.encodings import Encoding
from typeir._core.errors import ConversionError
from typeir._core.rounding import Rounding
from typeir._core.text import brief
from typeir.buffers import _reference


class Kernel(Protocol):
    """One conversion, on flat bytes."""

    def try_convert(self, source: memoryview, out: memoryview, count: int, /) -> bool:
        """Convert buffers of `count` elements. If they overlap, do nothing and return false."""

    def find_offender(self, source: memoryview, /) -> int | None:
        """Return the index of the first element that the target has no room for."""


class Backend(Protocol):
    """A module that makes kernels."""

    @property
    def Kernel(self) -> Callable[[Encoding, Encoding, Rounding, bool, tuple[int, int]], Kernel]:
        """Make a kernel from a source, a target, a mode, whether to saturate, and their parts."""

    def repack(self, source: memoryview, from_bits: int, out: memoryview, to_bits: int, /) -> None:
        """Fill `out` with the codes of `source`. On one side they are 8 bits apart."""


@functools.cache
def active_backend() -> Backend:
    """Return the backend of this process, which is chosen on first use."""
    wanted = os.environ.get("TYPEIR_BACKEND", "").strip().lower()
    if wanted not in ("", "native", "python"):
        raise ConversionError(f"TYPEIR_BACKEND must be native or python, got {brief(wanted)}")
    if wanted == "python":
        return _reference
    try:
        import typeir.buffers._native as native
    except ImportError as error:
        if wanted == "native":
            raise ConversionError(
                f"TYPEIR_BACKEND is native, but the C module cannot be loaded ({error}); "
                "reinstall typeir with a C compiler, or unset the variable"
            ) from error
        return _reference
    return native


def backend() -> Literal["native", "python"]:
    """Return `"native"` if the C module converts buffers, and `"python"` if the reference does."""
    return "python" if active_backend() is _reference else "native"
