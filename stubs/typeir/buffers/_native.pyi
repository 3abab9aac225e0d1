from typing import Self, final

from _typeshed import ReadableBuffer, WriteableBuffer

from typeir._core.encodings import Encoding
from typeir._core.rounding import Rounding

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
    # `instruction_set` is for tests: only that set's tuned loops are considered.
    def __new__(
        cls,
        source: Encoding,
        target: Encoding,
        rounding: Rounding,
        saturate: bool,
        /,
        *,
        instruction_set: str | None = None,
    ) -> Self: ...
    # That of the tuned loop in use; None for the exact kernel.
    @property
    def instruction_set(self) -> str | None: ...
    def convert(self, source: ReadableBuffer, out: WriteableBuffer, /) -> None: ...
    def find_offender(self, source: ReadableBuffer, /) -> int | None: ...

def may_overlap(a: ReadableBuffer, b: ReadableBuffer, /) -> bool: ...
