from typing import Final, Self, final

from _typeshed import ReadableBuffer, WriteableBuffer

from typeir._formats.rounding import Encoding, Rounding
from typeir.quant._systems import Blocks, Coding, Grid

# The size of a source in bytes, from which results bypass the cache.
STREAMING_SOURCE: Final[int]

# A version of (0, 0) gives the legacy capsule. The first element is `start` bytes into `memory`.
def export_dlpack(
    memory: ReadableBuffer,
    start: int,
    data_type: tuple[int, int, int],
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    version: tuple[int, int],
    flags: int,
    /,
) -> object: ...

@final
class Kernel:
    # The keywords are for tests. Without `tuned`, the exact scalar kernel does the work.
    def __new__(
        cls,
        source: Encoding,
        target: Encoding,
        rounding: Rounding,
        saturate: bool,
        parts: tuple[int, int],
        /,
        *,
        instruction_set: str | None = None,
        tuned: bool = True,
    ) -> Self: ...
    # That of the loops in use; None for the exact kernel.
    @property
    def instruction_set(self) -> str | None: ...
    # Converts `count` elements, or for -1 two buffers of one length. Does nothing and returns
    # False unless both are contiguous, long enough and apart. Item formats are not looked at.
    # `random` is a seed, or a uint32 for each element.
    def try_convert(
        self,
        source: ReadableBuffer,
        out: WriteableBuffer,
        count: int,
        random: ReadableBuffer | int = 0,
        /,
    ) -> bool: ...
    def find_out_of_range(
        self, source: ReadableBuffer, random: ReadableBuffer | int = 0, /
    ) -> int | None: ...
    def count_out_of_range(
        self, source: ReadableBuffer, random: ReadableBuffer | int = 0, /
    ) -> int: ...
    # The totals in `stage.h` of the values, which this kernel reads, and of the results, which
    # `reader` does. Raises ValueError unless both lead to float32, or both to float64.
    def compare(
        self, values: ReadableBuffer, reader: Kernel, results: ReadableBuffer, /
    ) -> tuple[int, int, int, float, float, float, float]: ...

# Those that this processor supports, fastest first.
def instruction_sets() -> list[str]: ...
def repack(
    source: ReadableBuffer, from_bits: int, out: WriteableBuffer, to_bits: int, /
) -> None: ...

# These are as in `quant/_reference.py`. They raise ValueError unless the arguments fit together.
def find_largest(
    reader: Kernel, source: ReadableBuffer, grid: Grid, out: WriteableBuffer, /
) -> None: ...
def choose_scales(scales: WriteableBuffer, high: float, least: float, /) -> None: ...
def quantize_affine(
    reader: Kernel,
    source: ReadableBuffer,
    grid: Grid,
    scales: ReadableBuffer,
    zero_points: ReadableBuffer,
    coding: Coding,
    writer: Kernel,
    out: WriteableBuffer,
    /,
) -> None: ...
def quantize_blocks(
    reader: Kernel,
    source: ReadableBuffer,
    blocks: Blocks,
    scales: WriteableBuffer,
    coding: Coding,
    writer: Kernel,
    out: WriteableBuffer,
    /,
) -> None: ...
def dequantize(
    reader: Kernel,
    source: ReadableBuffer,
    grid: Grid,
    scales: ReadableBuffer,
    zero_points: ReadableBuffer,
    factor: float,
    writer: Kernel,
    out: WriteableBuffer,
    /,
) -> None: ...
def interleave(
    stream: ReadableBuffer, codes: ReadableBuffer, scales: ReadableBuffer, bits: int, packs: bool, /
) -> None: ...
