"""A request to convert: its options and its source checked, and the kernel that carries it out."""

import contextlib
import numbers
from collections.abc import Collection
from typing import Any

import attrs

from typeir._formats.rounding import MAX_SEED, Kind, Random, Rounding
from typeir._support.caches import Cache, memoized
from typeir._support.coercion import exact_int
from typeir._support.errors import ConversionError, brief, one_of
from typeir._types.number_table import uint32
from typeir._types.numbers import Number, real_part
from typeir.buffers import _memory as memory
from typeir.buffers._backends import active_backend, backend, warn_if_slow
from typeir.buffers._dlpack import TensorView, from_dlpack
from typeir.buffers._reference import Kernel
from typeir.buffers._storage import STORAGES, Storage, storage_of

ROUNDINGS = {mode.name.lower(): mode for mode in Rounding}
OVERFLOWS = ("default", "saturate", "error")
_NO_RANDOM = contextlib.nullcontext(0)


@attrs.frozen
class Conversion:
    """A kernel, and what its buffers must hold."""

    source: Storage
    target: Storage
    kernel: Kernel  # Or that of the C module.
    rounding: Rounding
    refuses_overflow: bool
    is_direct: bool  # The kernel can be handed the caller's own objects.

    def try_directly(self, source: Any, out: Any, count: int = -1) -> bool:
        """Convert `count` elements, or else all, if the buffers are plainly in order.

        Checking them by way of `memoryview` takes longer than converting thousands of elements.
        """
        return (
            self.is_direct
            and memory.plainly_holds(source, self.source)
            and memory.plainly_holds(out, self.target)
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


def checked_rounding(rounding: str | None, target: Storage) -> Rounding:
    """Return the mode of that name, or the default for the target."""
    if rounding is None:
        to_float = target.encoding.kind is Kind.FLOAT
        return Rounding.NEAREST_EVEN if to_float else Rounding.TOWARD_ZERO
    return ROUNDINGS[choice(rounding, ROUNDINGS, "rounding")]


def checked_random(
    random: object, mode: Rounding, count: int
) -> contextlib.AbstractContextManager[Random]:
    """Return the random bits of `count` elements, for use in a `with` block."""
    if mode is not Rounding.STOCHASTIC:
        if random is not None:
            raise ConversionError(f"random is for stochastic rounding, not {mode.name.lower()}")
        return _NO_RANDOM
    if random is None or isinstance(random, numbers.Number):
        seed = exact_int(random)
        if seed is None or not 0 <= seed <= MAX_SEED:
            raise ConversionError(
                "stochastic rounding needs random: a seed from 0 to 2**64 - 1, or a buffer of "
                f"one uint32 an element; got {brief(random)}"
            )
        return contextlib.nullcontext(seed)
    words = readable_bytes(random, STORAGES[uint32], "random")
    if (size := len(words)) != 4 * count:
        words.release()
        raise ConversionError(
            f"random has {size} bytes, but needs exactly {4 * count}: one uint32 an element"
        )
    return words


def choice(given: object, names: Collection[str], role: str) -> str:
    """Return which of the `names` was given, in any letter case."""
    if isinstance(given, str) and (name := given.strip().lower()) in names:
        return name
    raise ConversionError(f"{role} must be {one_of(names)}, got {brief(given)}")


def check_keeps_imaginary(role: str, target: Storage) -> None:
    """Refuse to take something complex to a target that would lose its imaginary part."""
    if target.parts == 1 and target.encoding.kind is not Kind.BOOL:
        raise ConversionError(
            f"converting {role} to {target.name} would drop the imaginary part; "
            "convert to a complex type or to bool"
        )


def overflow_error(index: int, value: complex | None, to_type: Number) -> ConversionError:
    """Return the error for the first element that `to_type` has no room for."""
    message = f"element {index} is {brief(value)}, which {does_not_fit(to_type)}"
    return ConversionError(message, index, value)


def does_not_fit(t: Number, count: int = 1) -> str:
    """Say of so many values that they are outside the range of `t`."""
    real_type: Any = real_part(t)
    return f"do{'es' * (count == 1)} not fit {t.name} ({real_type.min} to {real_type.max})"


def readable_bytes(source: object, storage: Storage, role: str) -> memoryview:
    """Return the elements of a buffer or a tensor of `storage` as flat bytes, in C order."""
    if (view := _exported(source)) is None:
        return memory.flat_bytes(source, storage, role)
    if (held := view._geometry.number.name) not in storage.item_types:
        raise ConversionError(
            f"{role} holds {held}, not {storage.name}; name that type, or view it as uint8"
        )
    return view._unpacked().data


def described(source: object, role: str) -> tuple[Number, tuple[int, ...]]:
    """Return the type of a buffer's or a tensor's numbers, and their shape."""
    if (view := _exported(source)) is None:
        return memory.element_and_shape(source, role)
    return view._geometry.number, view._geometry.shape_with_lanes


def _exported(source: object) -> TensorView | None:
    """Return a view of a tensor's values. NumPy's arrays are quicker to read as buffers."""
    if not memory.is_exporter(source) or memory.is_from_numpy(source):
        return None
    # PyTorch may put off these operations, and then its memory does not hold its values.
    for name in ("resolve_conj", "resolve_neg"):
        with contextlib.suppress(AttributeError, ValueError):  # `from_dlpack` words a refusal.
            source = getattr(source, name)()
    return from_dlpack(source)
