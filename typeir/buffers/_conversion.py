"""A checked request to convert, carried out on flat bytes by the backend's kernel."""

import functools
from typing import Any

import attrs

from typeir._types.numbers import Number
from typeir.buffers._backends import active_backend, backend, warn_if_slow
from typeir.buffers._interface import Kernel
from typeir.buffers._memory import plainly_holds
from typeir.buffers._options import check_keeps_imaginary, checked_overflow, checked_rounding
from typeir.buffers._storage import Storage, storage_of

ALL = -1


@attrs.frozen
class Conversion:
    """A kernel, and what its buffers must hold."""

    source: Storage
    target: Storage
    kernel: Kernel
    refuses_overflow: bool
    is_direct: bool  # The kernel can be handed the caller's own objects.

    def try_directly(self, source: Any, out: Any, count: int) -> bool:
        """Convert `count` elements, or `ALL`, if the buffers are plainly in order.

        Checking them by way of `memoryview` takes longer than converting thousands of elements.
        """
        return (
            self.is_direct
            and plainly_holds(source, self.source)
            and plainly_holds(out, self.target)
            and self.kernel.try_convert(source, out, count)
        )

    def run(self, data: memoryview, out: memoryview) -> None:
        """Fill `out`, which has room for exactly the elements of `data`, and may overlap it."""
        count = len(data) // self.source.size
        warn_if_slow(count)
        if not self.kernel.try_convert(data, out, count):
            self.kernel.try_convert(memoryview(data.tobytes()), out, count)


def conversion_for(
    from_type: Number, to_type: Number, rounding: str | None, overflow: str
) -> Conversion:
    """Return the conversion that a caller's arguments ask for, or refuse them."""
    try:
        return _checked_conversion(from_type, to_type, rounding, overflow)
    except TypeError:  # An argument cannot be hashed, and so is not valid.
        pass
    return _checked_conversion.__wrapped__(from_type, to_type, rounding, overflow)


@functools.lru_cache(maxsize=512)
def _checked_conversion(
    from_type: Number, to_type: Number, rounding: str | None, overflow: str
) -> Conversion:
    source, target = storage_of(from_type, "from_type"), storage_of(to_type, "to_type")
    overflow = checked_overflow(overflow)
    mode = checked_rounding(rounding, target)
    if source.parts == 2:
        check_keeps_imaginary(source.name, target)
    kernel = active_backend().Kernel(
        source.encoding, target.encoding, mode, overflow == "saturate", (source.parts, target.parts)
    )
    refuses_overflow = overflow == "error"
    is_direct = backend() == "native" and not refuses_overflow
    return Conversion(source, target, kernel, refuses_overflow, is_direct)
