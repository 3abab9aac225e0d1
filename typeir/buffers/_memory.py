"""From a caller's buffer to flat bytes, with every check on its layout and element format.

Use each view in a `with` block. Otherwise a traceback would keep the caller's buffer exported,
and an `mmap` could not be closed while the error passes.
"""

import array
import sys
from typing import Any, SupportsIndex

from typeir._support.coercion import exact_int
from typeir._support.errors import ConversionError, TypeIRError, brief, one_of
from typeir._types.number_table import is_swapped, item_type
from typeir._types.numbers import Number, require_concrete
from typeir.buffers._storage import PLAIN_BYTES, Storage
from typeir.dialects import numpy as numpy_dialect

_STANDARD_BUFFERS = frozenset({bytes, bytearray, array.array, memoryview})


def plainly_holds(buffer: Any, storage: Storage) -> bool:
    """Whether a glance shows that a buffer's items are right. False says nothing."""
    cls = type(buffer)
    if cls not in _STANDARD_BUFFERS:
        try:
            return buffer.dtype in storage.known_dtypes or _learn_dtype(buffer.dtype, storage)
        except (AttributeError, TypeError):  # It has no dtype, or not one of NumPy's.
            return False
    if cls is array.array:
        return bool(buffer.typecode == storage.typecode)
    try:
        return cls is not memoryview or buffer.format in ("B", storage.typecode)
    except ValueError:  # It is released.
        return False


def _learn_dtype(dtype: Any, storage: Storage) -> bool:
    if dtype.isnative and dtype.name in storage.item_types:
        storage.known_dtypes.add(dtype)  # NumPy takes a microsecond to spell a name.
        return True
    return False


def flat_bytes(buffer: Any, storage: Storage, role: str) -> memoryview:
    """Return the bytes of a buffer of `storage`, in C order. A strided one is copied."""
    with _checked_view(buffer, storage, role) as view:
        if view.c_contiguous and view.nbytes:
            return view.cast("B")
        if view.nbytes and is_from_numpy(buffer):  # Its copy is ten times as fast.
            return memoryview(buffer.__array__().flatten().view("uint8"))
        return memoryview(view.tobytes())


def shared_bytes(buffer: object, storage: Storage, role: str, writes: bool = True) -> memoryview:
    """Return the bytes of a buffer of `storage` themselves, and never a copy."""
    with _checked_view(buffer, storage, role) as view:
        if writes and view.readonly:
            raise ConversionError(
                f"{role} is read-only; pass a writable buffer, such as a bytearray or an array"
            )
        if view.nbytes and not view.c_contiguous:
            raise ConversionError(f"{role} is strided; pass a C-contiguous buffer")
        return view.cast("B") if view.nbytes else memoryview(bytearray())


def count_elements(size_in_bytes: int, storage: Storage, role: str) -> int:
    """Return how many elements fill that many bytes, and refuse a partial one."""
    count, extra = divmod(size_in_bytes, storage.size)
    if extra:
        raise ConversionError(
            f"{role} ends in a partial element: {storage.name} needs a multiple of "
            f"{storage.size} bytes, not {size_in_bytes}"
        )
    return count


def check_count(data: memoryview, count: int, storage: Storage, role: str, owner: object) -> None:
    """Refuse flat bytes that are not exactly the `count` elements that their `owner` needs."""
    if len(data) != count * storage.size:
        name = owner if isinstance(owner, str) else brief(owner)
        raise ConversionError(
            f"{role} has {len(data)} bytes, but {name} needs exactly "
            f"{brief(count * storage.size)} ({brief(count)} of {storage.name})"
        )


def checked_amount(amount: SupportsIndex, role: str) -> int:
    whole = amount if type(amount) is int else exact_int(amount)
    if whole is None or whole < 0:
        raise ConversionError(f"{role} must be an integer, 0 or more, got {brief(amount)}")
    return whole


def check_length(data: memoryview, needed: int, role: str) -> None:
    if len(data) < needed:
        raise ConversionError(
            f"{role} is too short: it has {len(data)} bytes, and needs at least {brief(needed)}"
        )


def element_and_shape(buffer: object, role: str) -> tuple[Number, tuple[int, ...]]:
    """Return what a buffer says of itself. Plain bytes are uint8."""
    view, held = _offered_view(buffer, role)
    with view:
        try:
            return require_concrete(numpy_dialect.read(held), role), view.shape or ()
        except TypeIRError:
            raise ConversionError(f"{role} holds {held}, which are not numbers") from None


def _checked_view(buffer: Any, storage: Storage, role: str) -> memoryview:
    view, held = _offered_view(buffer, role)
    if held not in storage.item_types:
        accepted = ("plain bytes" if name == PLAIN_BYTES else name for name in storage.item_types)
        fault = f"holds {held}, not {storage.name}; pass a buffer of {one_of(accepted)}"
    elif is_swapped(view):
        fault = f"is not {sys.byteorder}-endian, as this machine is; swap its bytes first"
    else:
        return view
    view.release()
    raise ConversionError(f"{role} {fault}")


def _offered_view(buffer: Any, role: str) -> tuple[memoryview, str]:
    """Return a view, and the name of its items' type."""
    try:
        if is_from_numpy(buffer) and buffer.dtype.type.__module__ == "ml_dtypes":
            # The buffer protocol has no format for these, so they come as unsigned integers.
            codes = buffer.view(f"{buffer.dtype.byteorder}u{buffer.dtype.itemsize}")
            return memoryview(codes), buffer.dtype.name
        view = memoryview(buffer)
    except TypeError:
        hint = "; for a tensor's memory, pass from_dlpack(tensor).data"
        raise ConversionError(
            f"{role} must be a buffer, such as bytes, an array or a NumPy array, "
            f"got {brief(buffer)}{hint if is_exporter(buffer) else ''}"
        ) from None
    except (BufferError, ValueError) as error:
        raise ConversionError(
            f"{role} does not offer its memory ({error}); pass a view of its bytes"
        ) from None
    held = item_type(view.format, view.itemsize)
    return view, held.name if held else f"items of format {brief(view.format)}"


def is_exporter(value: object) -> bool:
    """Whether `value` is a tensor that speaks the protocol, and not the class of one."""
    return hasattr(value, "__dlpack__") and not isinstance(value, type)


def is_from_numpy(buffer: object) -> bool:
    numpy = sys.modules.get("numpy")  # Without it, there are no arrays.
    return numpy is not None and isinstance(buffer, (numpy.ndarray, numpy.generic))
