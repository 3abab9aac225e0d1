"""A checked request to convert, carried out on flat bytes by the backend's kernel."""

from typing import Any

import attrs

from typeir._formats.rounding import Rounding
from typeir._support.caches import Cache, memoized
from typeir._types.numbers import Number
from typeir.buffers._backends import active_backend, backend, warn_if_slow
from typeir.buffers._memory import plainly_holds
from typeir.buffers._options import OVERFLOWS, check_keeps_imaginary, checked_rounding, choice
from typeir.buffers._random import Random
from typeir.buffers._reference import Kernel
from typeir.buffers._storage import STORAGES, Storage, storage_of

ALL = -1


@attrs.frozen
class Conversion:
    """A kernel, and what its buffers must hold."""

    source: Storage
    target: Storage
    kernel: Kernel  # Or that of the C module.
    rounding: Rounding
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

    def run(self, data: memoryview, out: memoryview, random: Random = 0) -> None:
        """Fill `out`, which has room for exactly the elements of `data`, and may overlap it."""
        count = len(data) // self.source.size
        warn_if_slow(count)
        if not self.kernel.try_convert(data, out, count, random):
            copied = random if isinstance(random, int) else memoryview(random.tobytes())
            self.kernel.try_convert(memoryview(data.tobytes()), out, count, copied)


# By a caller's arguments, which makes it quick. It holds its types, so they are only built-in ones.
_BUILT_IN: Cache[tuple[Number, Number, str | None, str], Conversion] = Cache()


def conversion_for(
    from_type: Number, to_type: Number, rounding: str | None, overflow: str
) -> Conversion:
    """Return the conversion that a caller's arguments ask for, or refuse them."""
    arguments = from_type, to_type, rounding, overflow
    try:
        if conversion := _BUILT_IN.get(arguments):
            return conversion
    except TypeError:  # An argument cannot be hashed, and is refused below.
        pass
    source, target = storage_of(from_type, "from_type"), storage_of(to_type, "to_type")
    policy = choice(overflow, OVERFLOWS, "overflow")
    conversion = _conversion(source, target, checked_rounding(rounding, target), policy)
    if from_type in STORAGES and to_type in STORAGES:
        _BUILT_IN.keep(arguments, conversion)
    return conversion


@memoized(count=32)
def _conversion(source: Storage, target: Storage, mode: Rounding, overflow: str) -> Conversion:
    if source.parts == 2:
        check_keeps_imaginary(source.name, target)
    kernel = active_backend().Kernel(
        source.encoding, target.encoding, mode, overflow == "saturate", (source.parts, target.parts)
    )
    refuses_overflow = overflow == "error"
    is_direct = backend() == "native" and not refuses_overflow and mode is not Rounding.STOCHASTIC
    return Conversion(source, target, kernel, mode, refuses_overflow, is_direct)
