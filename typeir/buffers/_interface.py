"""What a backend provides: the C module and the Python reference alike."""

from collections.abc import Callable
from typing import Protocol

from typeir._formats.encodings import Encoding
from typeir._formats.rounding import Rounding
from typeir.buffers._random import Random


class Kernel(Protocol):
    """One conversion, on flat bytes."""

    def try_convert(
        self, source: memoryview, out: memoryview, count: int, random: Random = 0, /
    ) -> bool:
        """Convert `count` elements. If `out` overlaps another buffer, only return false."""

    def find_out_of_range(self, source: memoryview, random: Random = 0, /) -> int | None:
        """Return the index of the first element that the target has no room for."""

    def count_out_of_range(self, source: memoryview, random: Random = 0, /) -> int:
        """Return how many elements the target has no room for."""


class Backend(Protocol):
    """A module that makes kernels."""

    @property
    def Kernel(self) -> Callable[[Encoding, Encoding, Rounding, bool, tuple[int, int]], Kernel]:
        """Make a kernel from a source, a target, a mode, whether to saturate, and their parts."""

    def repack(self, source: memoryview, from_bits: int, out: memoryview, to_bits: int, /) -> None:
        """Fill `out` with the codes of `source`. On the wider side they are not packed."""
