"""From a caller's buffer to flat bytes, with every check on its layout and element format.

Use each view in a `with` block. Otherwise a traceback would keep the caller's buffer exported,
and an `mmap` could not be closed while the error passes.
"""

import array
import functools
import sys
from typing import Any, SupportsIndex

from typeir._core.coercion import exact_int
from typeir._core.errors import ConversionError, one_of
from typeir._core.text import brief
from typeir.buffers._storage import PLAIN_BYTES, STRUCT_CODES, Storage

_STANDARD_BUFFERS = frozenset({bytes, bytearray, array.array, memoryview})
_FOREIGN_ORDER = (">", "!") if sys.byteorder == "little" else ("<",)
# The type that an item format names. The width of a C integer is left to the item's size.
_ITEM_TYPES = (
    {code: name for name, code in STRUCT_CODES.items()}
    | dict.fromkeys("ln", "int{bits}")
    | dict.fromkeys("LNc", "uint{bits}")
    | dict.fromkeys(["Ze", "Zf", "Zd", "F", "D"], "complex{bits}")
)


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


def readable_bytes(buffer: object, storage: Storage, role: str) -> memoryview:
    """Return the bytes of a buffer of `storage`, in C order. A strided one is copied."""
    with _checked_view(buffer, storage, role) as view:
        if view.c_contiguous and view.nbytes:
            return view.cast("B")
        return memoryview(view.tobytes())


def writable_bytes(buffer: object, storage: Storage, role: str) -> memoryview:
    """Return the bytes of a buffer that is to receive elements of `storage`."""
    with _checked_view(buffer, storage, role) as view:
        if view.readonly:
            raise ConversionError(
                f"{role} is read-only; pass a writable buffer, such as a bytearray or an array"
            )
        if not view.nbytes:
            return memoryview(bytearray())
        if not view.c_contiguous:
            raise ConversionError(f"{role} is strided; pass a C-contiguous buffer")
        return view.cast("B")


def count_elements(size_in_bytes: int, storage: Storage, role: str) -> int:
    """Return how many elements fill that many bytes, and refuse a partial one."""
    count, extra = divmod(size_in_bytes, storage.size)
    if extra:
        raise ConversionError(
            f"{role} ends in a partial element: {storage.name} needs a multiple of "
            f"{storage.size} bytes, not {size_in_bytes}"
        )
    return count


def checked_amount(amount: SupportsIndex, role: str) -> int:
    """Return a count or a size as an int."""
    whole = amount if type(amount) is int else exact_int(amount)
    if whole is None or whole < 0:
        raise ConversionError(f"{role} must be an integer, 0 or more, got {brief(amount)}")
    return whole


def check_length(data: memoryview, needed: int, role: str) -> None:
    """Refuse flat bytes that are fewer than `needed`."""
    if len(data) < needed:
        raise ConversionError(
            f"{role} is too short: it has {len(data)} bytes, and needs at least {brief(needed)}"
        )


def _checked_view(buffer: Any, storage: Storage, role: str) -> memoryview:
    try:
        view, held = _view_and_item_type(buffer)
    except TypeError:
        raise ConversionError(
            f"{role} must be a buffer, such as bytes, an array or a NumPy array, "
            f"got {brief(buffer)}"
        ) from None
    except (BufferError, ValueError) as error:
        raise ConversionError(
            f"{role} does not offer its memory ({error}); pass a view of its bytes"
        ) from None
    if fault := _item_fault(view, held, storage):
        view.release()
        raise ConversionError(f"{role} {fault}")
    return view


def _is_ml_dtypes_array(buffer: Any) -> bool:
    numpy = sys.modules.get("numpy")  # Without it, there are no arrays.
    return (
        numpy is not None
        and isinstance(buffer, (numpy.ndarray, numpy.generic))
        and buffer.dtype.type.__module__ == "ml_dtypes"
    )


def _view_and_item_type(buffer: Any) -> tuple[memoryview, str]:
    if _is_ml_dtypes_array(buffer):
        # The buffer protocol has no format for these, so they come as unsigned integers.
        codes = buffer.view(f"{buffer.dtype.byteorder}u{buffer.dtype.itemsize}")
        return memoryview(codes), buffer.dtype.name
    view = memoryview(buffer)
    return view, _item_type(view.format, view.itemsize)


@functools.lru_cache(maxsize=256)
def _item_type(item_format: str, item_size: int) -> str:
    name = _ITEM_TYPES.get(item_format.lstrip("@=<>!"), "").format(bits=8 * item_size)
    return name or f"items of format {brief(item_format)}"


def _item_fault(view: memoryview, held: str, storage: Storage) -> str | None:
    """Say why the items of a view, of the type named `held`, cannot be taken as `storage`."""
    if held not in storage.item_types:
        return f"holds {held}, not {storage.name}; pass a buffer of {_accepted(storage)}"
    if view.itemsize > 1 and view.format.startswith(_FOREIGN_ORDER):
        return f"is not {sys.byteorder}-endian, as this machine is; swap its bytes first"
    return None


def _accepted(storage: Storage) -> str:
    return one_of("plain bytes" if name == PLAIN_BYTES else name for name in storage.item_types)
